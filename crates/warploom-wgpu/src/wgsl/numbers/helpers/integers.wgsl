// What WGSL lacks for narrow and 64-bit integers.

fn wrap_i8(x: i32) -> i32 {
    return (x << 24u) >> 24u;
}

fn wrap_i16(x: i32) -> i32 {
    return (x << 16u) >> 16u;
}

// A call hides a constant divisor of zero from naga, which would refuse it even in dead code.
fn divide_i32(a: i32, b: i32) -> i32 {
    return a / b;
}

fn divide_u32(a: u32, b: u32) -> u32 {
    return a / b;
}

fn divide_i64(a: i64, b: i64) -> i64 {
    return a / b;
}

fn divide_u64(a: u64, b: u64) -> u64 {
    return a / b;
}

// Vulkan counts bits only in 32-bit words.
fn count_ones_u64(x: u64) -> u32 {
    return countOneBits(u32(x)) + countOneBits(u32(x >> 32u));
}

fn leading_zeros_u64(x: u64) -> u32 {
    let high = u32(x >> 32u);
    return select(countLeadingZeros(high), 32u + countLeadingZeros(u32(x)), high == 0u);
}

fn trailing_zeros_u64(x: u64) -> u32 {
    let low = u32(x);
    return select(countTrailingZeros(low), 32u + countTrailingZeros(u32(x >> 32u)), low == 0u);
}

// `x / 2^places`, rounded to nearest with ties to even. `places` is from 1 to 31, and `x` is below
// 2^31.
fn shift_rounding(x: u32, places: u32) -> u32 {
    let odd = (x >> places) & 1u;
    return (x + (1u << (places - 1u)) - 1u + odd) >> places;
}
