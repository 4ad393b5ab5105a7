// Template: the error function and its complement.

// `erfc |x|`, for a magnitude of at least 1/2.
fn erfc_tail(x: Float) -> Float {
    let size = abs(limited(x, ERFC_LIMIT));
    let bell = exponential(-wide_square(size));
    let factor = erfc_series((size - 3.0) / (size + 3.0));
    let value = wide_div(wide_mul(unscaled(bell), wide(factor)), ordered_sum(size, 0.5));
    return scale(value.x, bell.exponent);
}

fn erf(x: Float) -> Float {
    if !is_below(x, 1.0) {
        return unless_nan(x, copy_sign(1.0 - erfc_tail(x), x));
    }
    // On the mantissa, so that a small product is not flushed.
    let parts = scientific_or_extreme(x);
    let value = parts.mantissa + pinned(parts.mantissa * erf_series(x * x));
    return copy_sign(scale(value, parts.exponent), x);
}

fn erfc(x: Float) -> Float {
    if is_below(x, 0.5) {
        let head = ordered_sum(1.0, -x);
        return head.x + pinned(head.y - x * erf_series(x * x));
    }
    let tail = erfc_tail(x);
    return unless_nan(x, select(tail, 2.0 - tail, has_sign(x)));
}
