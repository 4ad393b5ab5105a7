// Template: `rsqrt`, `cbrt` and `hypot`. Each works on mantissas, so nothing overflows on the way.

fn rsqrt(x: Float) -> Float {
    let parts = scientific(x);
    let reduced = parts.mantissa * power_of_two(parts.exponent & 1);
    var root = inverseSqrt(reduced);
    // WGSL promises 2 in the last place of an `f32`, and Vulkan no more for a wider float.
    if FRACTION_BITS > 23u {
        root = pinned(root);
        let error = residual(wide(1.0), wide_mul(wide_square(root), wide(reduced)));
        root += pinned(root * error * (0.5 + 0.375 * error));
    }
    let beyond = select(NAN, Bits(0), bitcast<Bits>(x) == INFINITY);
    let special = hidden(select(beyond, bitcast<Bits>(x) | INFINITY, is_zero(x)));
    return select(special, root * power_of_two(-(parts.exponent >> 1u)), is_positive(x));
}

// Two of Newton's steps from WGSL's loose `pow`, the last with a wide residual.
fn cbrt(x: Float) -> Float {
    let parts = scientific(x);
    // The offset makes the division round down.
    let third = (parts.exponent + 3 * BIAS) / 3 - BIAS;
    let reduced = parts.mantissa * power_of_two(parts.exponent - 3 * third);
    var root = Float(pow(f32(reduced), 1.0 / 3.0));
    root = pinned(root + (reduced / (root * root) - root) / 3.0);
    let square = wide_square(root);
    root += pinned(residual(wide(reduced), wide_mul(square, wide(root))) / (3.0 * square.x));
    return select(x, copy_sign(scale(root, third), x), is_positive(magnitude(x)));
}

// `(parts / 2^exponent)^2`, or something else that is negligible beside 1 if that is.
fn scaled_square(parts: Scientific, exponent: i32) -> Wide {
    return wide_square(parts.mantissa * power_of_two(max(parts.exponent - exponent, -40)));
}

fn hypot(x: Float, y: Float) -> Float {
    let a = scientific_or_extreme(x);
    let b = scientific_or_extreme(y);
    let exponent = max(a.exponent, b.exponent);
    let root = wide_sqrt(wide_add(scaled_square(a, exponent), scaled_square(b, exponent)));
    let length = unless_nan(x, unless_nan(y, scale(root.x, exponent)));
    return select(length, hidden(INFINITY), is_infinite(x) | is_infinite(y));
}
