// Template: the constants of `f32`.

const FRACTION_BITS = 23u;
// The bit that a normal number's significand has above its fraction.
const LEADING_BIT = 0x800000u;
const BIAS = 127i;
const SIGN = 0x80000000u;
const INFINITY = 0x7f800000u;
const NAN = 0x7fc00000u;
