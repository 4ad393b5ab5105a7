// Template: the logarithms, and the inverse hyperbolic functions.
//
// With `s = f / (2 + f)`, `ln(1 + f)` is `2 atanh(s)`, whose series is `2s + 2s^3/3 + ...`.

// `2^doublings * (1 + f)`, where `1 + f` is within a factor of the square root of 2 of 1.
struct NearOne {
    doublings: Float,
    f: Float,
}

// The magnitude of a finite `x` that is not zero.
fn near_one(x: Float) -> NearOne {
    let parts = scientific(x);
    let halve = parts.mantissa > 1.4142135;
    let mantissa = select(parts.mantissa, 0.5 * parts.mantissa, halve);
    return NearOne(Float(parts.exponent + i32(halve)), pinned(mantissa - 1.0));
}

// `ln(x) + small` for a positive `x`, to a fraction of a float's last place.
fn ln_plus(x: Float, small: Float) -> Wide {
    let parts = near_one(x);
    let f = parts.f;
    let s = f / (2.0 + f);
    let z = s * s;
    // `2s` is `f - (1 - s) f^2/2`. In that form the error of the division hardly counts.
    let half_square = 0.5 * f * f;
    let beyond_f = s * (half_square + z * (TWO_THIRDS.x + z * ln_series(z))) - half_square;
    let head = ordered_sum(pinned(parts.doublings * LN_2_PARTS[0]), f);
    let tail = pinned(head.y + parts.doublings * LN_2_PARTS[1] + small);
    return ordered_sum(head.x, pinned(tail + beyond_f));
}

fn wide_ln(x: Wide) -> Wide {
    return ln_plus(x.x, x.y / x.x);
}

// `ln |x|`, with enough bits to spare that `powf` can multiply its error by `EXP_LIMIT`.
fn precise_ln(x: Float) -> Wide {
    let parts = near_one(x);
    let s = wide_div(wide(parts.f), ordered_sum(2.0, parts.f));
    let z = wide_mul(s, s);
    let factor = ordered_sum(TWO_THIRDS.x, pinned(TWO_THIRDS.y + z.x * ln_series(z.x)));
    let series = wide_add(2.0 * s, wide_mul(wide_mul(s, z), factor));
    let head = pinned(parts.doublings * LN_2_PARTS[0]);
    return wide_add(Wide(head, parts.doublings * LN_2_PARTS[1]), series);
}

// `value` if `x` is positive and finite, or else what every logarithm of `x` is.
fn logarithm(x: Float, value: Float) -> Float {
    let beyond = select(NAN, INFINITY, bitcast<Bits>(x) == INFINITY);
    return select(hidden(select(beyond, SIGN | INFINITY, is_zero(x))), value, is_positive(x));
}

fn ln(x: Float) -> Float {
    return logarithm(x, ln_plus(x, 0.0).x);
}

fn log2(x: Float) -> Float {
    return logarithm(x, wide_mul(ln_plus(x, 0.0), LOG2_E).x);
}

fn log10(x: Float) -> Float {
    return logarithm(x, wide_mul(ln_plus(x, 0.0), LOG10_E).x);
}

fn ln_1p(x: Float) -> Float {
    // Here the result would be little but the quotient in `wide_ln`, which may be loose.
    if is_below(x, TINY) {
        return select(x - pinned(0.5 * x * x), x, is_below(x, TINY * TINY));
    }
    let sum = wide_sum(1.0, x);
    return logarithm(select(x, sum.x, is_finite(x)), wide_ln(sum).x);
}

// `ln(x + sqrt(x^2 + offset))`, for an offset of 1 or -1 and a positive `x` that gives it a value.
fn ln_of_root_sum(x: Float, offset: Float) -> Float {
    if !is_below(x, 1.0 / TINY) {
        return logarithm(x, wide_add(ln_plus(x, 0.0), LN_2).x);
    }
    let root = wide_sqrt(wide_add(wide_square(x), wide(offset)));
    return wide_ln(wide_add(root, wide(x))).x;
}

fn asinh(x: Float) -> Float {
    return select(copy_sign(ln_of_root_sum(magnitude(x), 1.0), x), x, is_below(x, TINY));
}

fn acosh(x: Float) -> Float {
    return select(ln_of_root_sum(x, -1.0), hidden(NAN), has_sign(x) | is_below(x, 1.0));
}

// This is `ln(1 + 2x / (1 - x)) / 2`.
fn atanh(x: Float) -> Float {
    if is_below(x, TINY) {
        return x;
    }
    if !is_below(x, 1.0) {
        return copy_sign(hidden(select(INFINITY, NAN, is_below(1.0, x))), x);
    }
    let size = magnitude(x);
    let ratio = wide_div(wide(2.0 * size), ordered_sum(1.0, -size));
    return copy_sign(0.5 * wide_ln(wide_add(ratio, wide(1.0))).x, x);
}
