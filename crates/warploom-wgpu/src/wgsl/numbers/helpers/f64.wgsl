// Template: the constants of `f64`.

const FRACTION_BITS = 52u;
const LEADING_BIT = 0x10000000000000lu;
const BIAS = 1023i;
const SIGN = 0x8000000000000000lu;
const INFINITY = 0x7ff0000000000000lu;
const NAN = 0x7ff8000000000000lu;
