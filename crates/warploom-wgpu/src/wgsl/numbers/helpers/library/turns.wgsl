// Divides an angle of any size by pi/2, in integers, by Payne and Hanek's method.

// The binary digits of 2/pi. The point comes after the first word.
const TWO_OVER_PI = array<u64, 20>(
    0x0000000000000000lu, 0xa2f9836e4e441529lu, 0xfc2757d1f534ddc0lu, 0xdb6295993c439041lu,
    0xfe5163abdebbc561lu, 0xb7246e3a424dd2e0lu, 0x06492eea09d1921clu, 0xfe1deb1cb129a73elu,
    0xe88235f52ebb4484lu, 0xe99c7026b45f7e41lu, 0x3991d639835339f4lu, 0x9c845f8bbdf9283blu,
    0x1ff897ffde05980flu, 0xef2f118b5a0a6d1flu, 0x6d367ecf27cb09b7lu, 0x4f463f669e5fea2dlu,
    0x7527bac7ebe5f17blu, 0x3d0739f78a5292ealu, 0x6bfb5fb11f8d5d08lu, 0x56033046fc7b6bablu,
);

// The 64 digits that follow the first `skipped`.
fn digits_of_two_over_pi(skipped: u32) -> u64 {
    let word = skipped / 64u;
    let bit = skipped % 64u;
    return (TWO_OVER_PI[word] << bit) | ((TWO_OVER_PI[word + 1u] >> 1u) >> (63u - bit));
}

// The upper half of the 128-bit product.
fn upper_product(a: u64, b: u64) -> u64 {
    let low = 0xfffffffflu;
    let first = (a >> 32u) * (b & low) + (((a & low) * (b & low)) >> 32u);
    let second = (a & low) * (b >> 32u) + (first & low);
    return (a >> 32u) * (b >> 32u) + (first >> 32u) + (second >> 32u);
}

// `nearest`, modulo 4, plus `fraction / 2^(64 + zeros)`, or minus that if it `falls_short`.
struct QuarterTurns {
    nearest: u32,
    falls_short: bool,
    fraction: u64,
    zeros: u32,
}

// `significand * 2^exponent / (pi/2)`, for a float of at least 1/2.
fn quarter_turns(significand: u64, exponent: i32) -> QuarterTurns {
    // Earlier digits add only whole turns.
    let skipped = u32(exponent + 62);
    let first = digits_of_two_over_pi(skipped);
    let second = digits_of_two_over_pi(skipped + 64u);
    let third = digits_of_two_over_pi(skipped + 128u);

    // The product in two words, with two bits before the point.
    let carried = upper_product(significand, third);
    let low = significand * second + carried;
    let high = significand * first + upper_product(significand, second) + u64(low < carried);

    let falls_short = ((high >> 61u) & 1) != 0;
    let flip = 0 - u64(falls_short);
    let upper = ((high << 2u) | (low >> 62u)) ^ flip;
    let lower = (low << 2u) ^ flip;
    // No float is within 2^-63 of a whole number of quarter turns, so `upper` is not zero.
    let zeros = leading_zeros_u64(upper);
    let fraction = (upper << zeros) | (lower >> (64u - zeros));
    return QuarterTurns(u32(high >> 62u) + u32(falls_short), falls_short, fraction, zeros);
}
