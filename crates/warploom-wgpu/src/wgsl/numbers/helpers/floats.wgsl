// Template: a float's sign, class, exponent and significand. All go by bits, so they hold whatever
// the driver assumes of NaNs, infinities, zeros and subnormals.

// The float with these bits, of which no compiler knows anything.
fn hidden(bits: Bits) -> Float {
    return bitcast<Float>(bits | Bits(args.zero));
}

// These are in the order of the magnitudes, with the NaNs last.
fn magnitude_bits(x: Float) -> Bits {
    return bitcast<Bits>(x) & ~SIGN;
}

fn is_nan(x: Float) -> bool {
    return magnitude_bits(x) > INFINITY;
}

fn is_finite(x: Float) -> bool {
    return magnitude_bits(x) < INFINITY;
}

fn is_infinite(x: Float) -> bool {
    return magnitude_bits(x) == INFINITY;
}

// Whether `x` is above zero and finite.
fn is_positive(x: Float) -> bool {
    return bitcast<Bits>(x) - 1 < INFINITY - 1;
}

fn is_zero(x: Float) -> bool {
    return magnitude_bits(x) == 0;
}

// Whether `|x| < |limit|`, which is false for a NaN.
fn is_below(x: Float, limit: Float) -> bool {
    return magnitude_bits(x) < magnitude_bits(limit);
}

fn has_sign(x: Float) -> bool {
    return bitcast<Bits>(x) >= SIGN;
}

// An integer in the order of the floats that are not NaNs, and the same for both zeros.
fn ordinal(x: Float) -> Bits {
    return select(bitcast<Bits>(x) | SIGN, SIGN - magnitude_bits(x), has_sign(x));
}

fn magnitude(x: Float) -> Float {
    return bitcast<Float>(magnitude_bits(x));
}

fn negate(x: Float) -> Float {
    return bitcast<Float>(bitcast<Bits>(x) ^ SIGN);
}

fn copy_sign(x: Float, source: Float) -> Float {
    return bitcast<Float>(magnitude_bits(x) | (bitcast<Bits>(source) & SIGN));
}

// `significand * 2^exponent`, where the significand has `LEADING_BIT` as its highest.
struct Unpacked {
    significand: Bits,
    exponent: i32,
}

// The magnitude of a finite `x` that is not zero.
fn unpack(x: Float) -> Unpacked {
    var bits = magnitude_bits(x);
    var bias = BIAS + i32(FRACTION_BITS);
    if bits < LEADING_BIT {
        // A subnormal is its bits times the least subnormal.
        bits = bitcast<Bits>(Float(bits));
        bias = 2 * bias - 1;
    }
    return Unpacked((bits & (LEADING_BIT - 1)) | LEADING_BIT, i32(bits >> FRACTION_BITS) - bias);
}

// `x * 2^power` for a positive normal `x`. It may overflow, or round to a subnormal or zero,
// with ties away from zero.
fn scale(x: Float, power: i32) -> Float {
    let bits = bitcast<Bits>(x);
    let fraction = bits & (LEADING_BIT - 1);
    let exponent = i32(bits >> FRACTION_BITS) + power;
    let repacked = (Bits(exponent) << FRACTION_BITS) | fraction;
    var scaled = select(repacked, INFINITY, exponent > 2 * BIAS);
    if exponent < 1 {
        let places = min(u32(1 - exponent), FRACTION_BITS + 2u);
        scaled = ((fraction | LEADING_BIT) + (Bits(1) << (places - 1u))) >> places;
    }
    return bitcast<Float>(scaled);
}

// `power` is a normal number's exponent.
fn power_of_two(power: i32) -> Float {
    return bitcast<Float>(Bits(power + BIAS) << FRACTION_BITS);
}

// `mantissa * 2^exponent`, where the mantissa is at least 1 and below 2.
struct Scientific {
    mantissa: Float,
    exponent: i32,
}

// The magnitude of a finite `x` that is not zero.
fn scientific(x: Float) -> Scientific {
    let parts = unpack(x);
    let mantissa = bitcast<Float>(parts.significand + (Bits(BIAS - 1) << FRACTION_BITS));
    return Scientific(mantissa, parts.exponent + i32(FRACTION_BITS));
}

// Also takes zero and infinity, as powers of two far beyond the type's range.
fn scientific_or_extreme(x: Float) -> Scientific {
    let parts = scientific(x);
    let exponent = select(8 * BIAS, parts.exponent, is_finite(x));
    return Scientific(parts.mantissa, select(exponent, -8 * BIAS, is_zero(x)));
}

// `x`, brought to within `limit` of zero. A NaN becomes one of the ends.
fn limited(x: Float, limit: Float) -> Float {
    return select(copy_sign(limit, x), x, is_below(x, limit));
}

// `x` if it is a NaN, or else `value`.
fn unless_nan(x: Float, value: Float) -> Float {
    return select(value, x, is_nan(x));
}
