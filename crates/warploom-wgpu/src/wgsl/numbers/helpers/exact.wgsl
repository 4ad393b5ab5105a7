// Template: the operations on floats that have one right answer.

fn minimum(a: Float, b: Float) -> Float {
    return select(a, b, is_nan(a) | ((ordinal(b) < ordinal(a)) & !is_nan(b)));
}

fn maximum(a: Float, b: Float) -> Float {
    return select(a, b, is_nan(a) | ((ordinal(a) < ordinal(b)) & !is_nan(b)));
}

// `x`, or for a subnormal a small normal number of its sign.
fn unflushable(x: Float) -> Float {
    let is_subnormal = magnitude_bits(x) - 1 < LEADING_BIT - 1;
    return select(x, bitcast<Float>(bitcast<Bits>(x) | LEADING_BIT), is_subnormal);
}

// Rounding keeps the sign, which a driver may drop from a zero.
fn round_down(x: Float) -> Float {
    return copy_sign(floor(unflushable(x)), x);
}

fn round_up(x: Float) -> Float {
    return copy_sign(ceil(unflushable(x)), x);
}

fn round_inwards(x: Float) -> Float {
    return copy_sign(trunc(x), x);
}

fn round_ties_even(x: Float) -> Float {
    return copy_sign(round(x), x);
}

fn round_ties_away(x: Float) -> Float {
    let size = magnitude(x);
    let whole = trunc(size);
    return copy_sign(select(whole, whole + 1.0, size - whole >= 0.5), x);
}

// C's `fmod`, by long division of the significands. WGSL's `%` rounds the quotient.
fn remainder(a: Float, b: Float) -> Float {
    if !is_finite(a) | is_nan(b) | is_zero(b) {
        return hidden(NAN);
    }
    if is_below(a, b) {
        return a;
    }
    let dividend = unpack(a);
    let divisor = unpack(b);
    var rest = u64(dividend.significand);
    var places = u32(dividend.exponent - divisor.exponent);
    loop {
        let stride = min(places, 63u - FRACTION_BITS);
        rest = (rest << stride) % u64(divisor.significand);
        places -= stride;
        if places == 0u {
            break;
        }
    }
    return copy_sign(select(scale(Float(rest), divisor.exponent), 0.0, rest == 0), a);
}

// WGSL's conversions stop at the greatest integer that is also a float, and leave a NaN open.
fn as_i32(x: Float) -> i32 {
    return select(select(i32(x), 0x7fffffffi, x >= 0x1p31), 0i, is_nan(x));
}

fn as_u32(x: Float) -> u32 {
    return select(select(u32(x), 0xffffffffu, x >= 0x1p32), 0u, is_nan(x));
}

fn as_i64(x: Float) -> i64 {
    return select(select(i64(x), 0x7fffffffffffffffli, x >= 0x1p63), 0li, is_nan(x));
}

fn as_u64(x: Float) -> u64 {
    return select(select(u64(x), 0xfffffffffffffffflu, x >= 0x1p64), 0lu, is_nan(x));
}
