// Conversions between `f32` and the other floats. WGSL's own may flush subnormals, and its
// `pack2x16float` may round either way. A NaN becomes quiet, as in the `half` crate.

fn convert_f32_f64(x: f32) -> f64 {
    let size = magnitude_bits_f32(x);
    if size < LEADING_BIT_f32 {
        let sign = u64(bitcast<u32>(x) & SIGN_f32) << 32u;
        return bitcast<f64>(bitcast<u64>(f64(size) * 0x1p-149) | sign);
    }
    return f64(x);
}

fn convert_f64_f32(x: f64) -> f32 {
    if is_below_f64(x, 0x1p-126) {
        let sign = u32(bitcast<u64>(x) >> 32u) & SIGN_f32;
        return bitcast<f32>(u32(round(abs(x) * 0x1p149)) | sign);
    }
    return f32(x);
}

// The difference between the exponent biases of `f32` and `f16`, in an `f32`'s exponent field.
const HALF_REBIAS = 112u << 23u;

fn widen_f16(bits: u32) -> f32 {
    let size = bits & 0x7fffu;
    var widened = (size << 13u) + HALF_REBIAS;
    if size < 0x400u {
        widened = bitcast<u32>(f32(size) * 0x1p-24f);
    } else if size >= 0x7c00u {
        widened |= select(INFINITY_f32, NAN_f32, size > 0x7c00u);
    }
    return bitcast<f32>(widened | ((bits & 0x8000u) << 16u));
}

fn narrow_f16(x: f32) -> u32 {
    let size = magnitude_bits_f32(x);
    let exponent = size >> 23u;
    var narrowed: u32;
    if is_nan_f32(x) {
        narrowed = 0x7e00u | ((size >> 13u) & 0x3ffu);
    } else if exponent > 112u {
        // A carry out of the fraction raises the exponent, at most to that of infinity.
        narrowed = min(shift_rounding(size - HALF_REBIAS, 13u), 0x7c00u);
    } else {
        narrowed = shift_rounding((size & 0x7fffffu) | 0x800000u, min(126u - exponent, 31u));
    }
    return narrowed | ((bitcast<u32>(x) >> 16u) & 0x8000u);
}

fn widen_bf16(bits: u32) -> f32 {
    let quiet = select(0u, 0x40u, (bits & 0x7fffu) > 0x7f80u);
    return bitcast<f32>((bits | quiet) << 16u);
}

fn narrow_bf16(x: f32) -> u32 {
    let high = bitcast<u32>(x) >> 16u;
    let rounded = shift_rounding(magnitude_bits_f32(x), 16u) | (high & 0x8000u);
    return select(rounded, high | 0x40u, is_nan_f32(x));
}
