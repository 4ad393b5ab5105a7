// Template: the library's constants and polynomials for `f32`.
//
// Each polynomial interpolates the function in its comment at the Chebyshev nodes of the range of
// `x` given there, as mpmath's `chebyfit` does. It has the fewest terms that keep its share of the
// result's error to a small fraction of the last place.

const EPSILON: Float = 0x1p-23;
// Below this, a square is negligible beside 1.
const TINY: Float = 0x1p-13;
// Beyond this, `erfc` has reached zero.
const ERFC_LIMIT: Float = 10.5;

const LN_2 = Wide(0.6931472, -1.9046542e-9);
const LOG2_E = Wide(1.442695, 1.925963e-8);
const LOG10_E = Wide(0.4342945, -1.010305e-8);
const HALF_PI = Wide(1.5707964, -4.371139e-8);
const TWO_THIRDS = Wide(0.6666667, -1.9868216e-8);

// Sums whose parts, all but the last, are so short that their small multiples are exact. That of
// ln 2 has 15 bits, and those of pi/2 have 12.
const LN_2_PARTS = array<Float, 2>(0.69314575, 1.4286068e-6);
const HALF_PI_PARTS = array<Float, 3>(1.5708008, -4.4535846e-6, -8.705516e-10);

// (e^x - 1 - x) / x^2, from -0.35 to 0.35.
fn exp_series(x: Float) -> Float {
    var sum: Float = 0.0001989197;
    sum = sum * x + 0.0013934532;
    sum = sum * x + 0.0083333105;
    sum = sum * x + 0.041666456;
    sum = sum * x + 0.16666667;
    return sum * x + 0.5;
}

// (2 atanh s - 2s - 2s^3/3) / s^5, where x = s^2, from 0 to 0.03.
fn ln_series(x: Float) -> Float {
    var sum: Float = 0.23064405;
    sum = sum * x + 0.28561875;
    return sum * x + 0.40000015;
}

// (sin r - r) / r^3, where x = r^2, from 0 to 0.62.
fn sin_series(x: Float) -> Float {
    var sum: Float = 2.7248366e-6;
    sum = sum * x - 0.00019840074;
    sum = sum * x + 0.008333332;
    return sum * x - 0.16666667;
}

// (cos r - 1 + r^2/2) / r^4, where x = r^2, from 0 to 0.62.
fn cos_series(x: Float) -> Float {
    var sum: Float = 2.4546654e-5;
    sum = sum * x - 0.0013888297;
    return sum * x + 0.041666664;
}

// (atan r - r) / r^3, where x = r^2, from 0 to 0.172.
fn atan_series(x: Float) -> Float {
    var sum: Float = -0.06446719;
    sum = sum * x + 0.10742158;
    sum = sum * x - 0.1426381;
    sum = sum * x + 0.19999537;
    return sum * x - 0.3333333;
}

// erf(r) / r - 1, where x = r^2, from 0 to 1.
fn erf_series(x: Float) -> Float {
    var sum: Float = 7.875875e-5;
    sum = sum * x - 0.00080168643;
    sum = sum * x + 0.0051890872;
    sum = sum * x - 0.026854211;
    sum = sum * x + 0.11283594;
    sum = sum * x - 0.37612626;
    return sum * x + 0.12837917;
}

// (r + 1/2) e^(r^2) erfc(r), where x = (r - 3) / (r + 3), from -0.72 to 0.56.
fn erfc_series(x: Float) -> Float {
    var sum: Float = -0.00027513644;
    sum = sum * x + 0.00090664567;
    sum = sum * x + 0.0012004051;
    sum = sum * x - 0.011875109;
    sum = sum * x + 0.034168467;
    sum = sum * x - 0.05963809;
    sum = sum * x + 0.06482131;
    sum = sum * x - 0.023781082;
    sum = sum * x - 0.06781052;
    return sum * x + 0.626504;
}
