// Template: the library's constants and polynomials for `f64`.
//
// Each polynomial interpolates the function in its comment at the Chebyshev nodes of the range of
// `x` given there, as mpmath's `chebyfit` does. It has the fewest terms that keep its share of the
// result's error to a small fraction of the last place.

const EPSILON: Float = 0x1p-52;
// Below this, a square is negligible beside 1.
const TINY: Float = 0x1p-27;
// Beyond this, `erfc` has reached zero.
const ERFC_LIMIT: Float = 28.0;

const LN_2 = Wide(0.6931471805599453, 2.3190468138462996e-17);
const LOG2_E = Wide(1.4426950408889634, 2.0355273740931033e-17);
const LOG10_E = Wide(0.4342944819032518, 1.098319650216765e-17);
const HALF_PI = Wide(1.5707963267948966, 6.123233995736766e-17);
const TWO_THIRDS = Wide(0.6666666666666666, 3.700743415417188e-17);

// Sums whose parts, all but the last, are so short that their small multiples are exact. That of
// ln 2 has 41 bits, and those of pi/2 have 26.
const LN_2_PARTS = array<Float, 2>(0.6931471805601177, -1.7239444525614835e-13);
const HALF_PI_PARTS = array<Float, 3>(
    1.5707963407039642, -1.3909067675399456e-8, 6.123233995736766e-17,
);

// (e^x - 1 - x) / x^2, from -0.35 to 0.35.
fn exp_series(x: Float) -> Float {
    var sum: Float = 2.0915433598076003e-9;
    sum = sum * x + 2.5106262550879078e-8;
    sum = sum * x + 2.755727183153613e-7;
    sum = sum * x + 2.755725286336732e-6;
    sum = sum * x + 2.480158732699005e-5;
    sum = sum * x + 0.00019841269876840357;
    sum = sum * x + 0.0013888888888883332;
    sum = sum * x + 0.008333333333325551;
    sum = sum * x + 0.04166666666666667;
    sum = sum * x + 0.1666666666666667;
    return sum * x + 0.5;
}

// (2 atanh s - 2s - 2s^3/3) / s^5, where x = s^2, from 0 to 0.03.
fn ln_series(x: Float) -> Float {
    var sum: Float = 0.11747473670849902;
    sum = sum * x + 0.1170389090696686;
    sum = sum * x + 0.13334893115781868;
    sum = sum * x + 0.1538459332117001;
    sum = sum * x + 0.18181818350901904;
    sum = sum * x + 0.22222222221586813;
    sum = sum * x + 0.2857142857142948;
    return sum * x + 0.4;
}

// (sin r - r) / r^3, where x = r^2, from 0 to 0.62.
fn sin_series(x: Float) -> Float {
    var sum: Float = 1.5917412836707387e-10;
    sum = sum * x - 2.5051121875169608e-8;
    sum = sum * x + 2.755731605459391e-6;
    sum = sum * x - 0.0001984126983666588;
    sum = sum * x + 0.008333333333330887;
    return sum * x - 0.16666666666666666;
}

// (cos r - 1 + r^2/2) / r^4, where x = r^2, from 0 to 0.62.
fn cos_series(x: Float) -> Float {
    var sum: Float = -1.138218421447753e-11;
    sum = sum * x + 2.0876140031390975e-9;
    sum = sum * x - 2.755731724172776e-7;
    sum = sum * x + 2.48015872987077e-5;
    sum = sum * x - 0.0013888888888887359;
    return sum * x + 0.041666666666666664;
}

// (atan r - r) / r^3, where x = r^2, from 0 to 0.172.
fn atan_series(x: Float) -> Float {
    var sum: Float = -0.019140021905694565;
    sum = sum * x + 0.03920151873355892;
    sum = sum * x - 0.050844051701967326;
    sum = sum * x + 0.05857949051651406;
    sum = sum * x - 0.06664488411798739;
    sum = sum * x + 0.07692181553432291;
    sum = sum * x - 0.0909090450755384;
    sum = sum * x + 0.11111111013517383;
    sum = sum * x - 0.14285714284644896;
    sum = sum * x + 0.19999999999995416;
    return sum * x - 0.3333333333333333;
}

// erf(r) / r - 1, where x = r^2, from 0 to 1.
fn erf_series(x: Float) -> Float {
    var sum: Float = -7.795898827002142e-10;
    sum = sum * x + 1.3720064546777686e-8;
    sum = sum * x - 1.6208483801871705e-7;
    sum = sum * x + 1.6447424703317362e-6;
    sum = sum * x - 1.492473690741966e-5;
    sum = sum * x + 0.00012055294904839707;
    sum = sum * x - 0.0008548325975389692;
    sum = sum * x + 0.0052239776071164225;
    sum = sum * x - 0.02686617064323777;
    sum = sum * x + 0.11283791670945006;
    sum = sum * x - 0.37612638903183543;
    return sum * x + 0.12837916709551256;
}

// (r + 1/2) e^(r^2) erfc(r), where x = (r - 3) / (r + 3), from -0.72 to 0.81.
fn erfc_series(x: Float) -> Float {
    var sum: Float = 4.411428200870585e-9;
    sum = sum * x + 3.5278964836793374e-8;
    sum = sum * x - 4.213864946234938e-8;
    sum = sum * x - 2.912433986294016e-7;
    sum = sum * x + 1.512871507661141e-7;
    sum = sum * x + 1.7254830779655262e-6;
    sum = sum * x - 3.50306149374275e-7;
    sum = sum * x - 1.0046074893138044e-5;
    sum = sum * x + 2.4692193732952925e-6;
    sum = sum * x + 6.254861202456472e-5;
    sum = sum * x - 5.2578651820007254e-5;
    sum = sum * x - 0.00038991596340222926;
    sum = sum * x + 0.0009443450056164514;
    sum = sum * x + 0.0012646958907136737;
    sum = sum * x - 0.01188525744527089;
    sum = sum * x + 0.03415401367297572;
    sum = sum * x - 0.05963683170823376;
    sum = sum * x + 0.06482257935135362;
    sum = sum * x - 0.023781147176716092;
    sum = sum * x - 0.06781055306229036;
    return sum * x + 0.6265040291348648;
}
