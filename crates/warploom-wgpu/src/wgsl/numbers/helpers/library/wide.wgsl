// Template: arithmetic with about one and a half times a float's precision.
//
// A `Wide` is the sum of its two floats. `x` is that sum rounded, and `y` is what the rounding
// lost. Nothing here needs a fused `fma`, or a division or square root that rounds correctly.
// Callers keep their values far from overflow and underflow.

// `x`, as a value that the driver must compute and cannot merge with what uses it. Without this it
// may simplify `(a + b) - a` to `b`.
fn pinned(x: Float) -> Float {
    return hidden(bitcast<Bits>(x));
}

fn wide(x: Float) -> Wide {
    return Wide(x, 0.0);
}

// The exact sum, by Knuth's method.
fn wide_sum(a: Float, b: Float) -> Wide {
    let sum = pinned(a + b);
    let from_b = pinned(sum - a);
    let from_a = pinned(sum - from_b);
    return Wide(sum, pinned(a - from_a) + pinned(b - from_b));
}

// The exact sum, by Dekker's method. `large` is zero, or no smaller in magnitude than `small`.
fn ordered_sum(large: Float, small: Float) -> Wide {
    let sum = pinned(large + small);
    return Wide(sum, pinned(small - pinned(sum - large)));
}

// `x` with half of its significand, so that the product of two is exact.
fn upper_half(x: Float) -> Float {
    let places = FRACTION_BITS / 2u + 1u;
    return bitcast<Float>((bitcast<Bits>(x) >> places) << places);
}

fn wide_add(a: Wide, b: Wide) -> Wide {
    let sum = wide_sum(a.x, b.x);
    return ordered_sum(sum.x, sum.y + a.y + b.y);
}

fn wide_mul(a: Wide, b: Wide) -> Wide {
    let upper = Wide(upper_half(a.x), upper_half(b.x));
    let rest_of_a = pinned(a.x - upper.x) + a.y;
    let rest_of_b = pinned(b.x - upper.y) + b.y;
    return ordered_sum(pinned(upper.x * upper.y), upper.x * rest_of_b + rest_of_a * b.x);
}

fn wide_square(x: Float) -> Wide {
    return wide_mul(wide(x), wide(x));
}

// `a - b`, where the two are close.
fn residual(a: Wide, b: Wide) -> Float {
    return pinned(a.x - b.x) + (a.y - b.y);
}

fn wide_div(a: Wide, b: Wide) -> Wide {
    let inverse = 1.0 / b.x;
    let guess = pinned(a.x * inverse);
    return ordered_sum(guess, residual(a, wide_mul(wide(guess), b)) * inverse);
}

// `a` is zero, or at least `EPSILON` squared.
fn wide_sqrt(a: Wide) -> Wide {
    let guess = pinned(sqrt(a.x));
    return ordered_sum(guess, 0.5 * residual(a, wide_square(guess)) / max(guess, EPSILON));
}
