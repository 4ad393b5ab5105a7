// Template: the exponential and hyperbolic functions, and `powf`.

// Beyond this, `e^x` has overflowed or reached zero.
const EXP_LIMIT = Float(BIAS + 1);

// `2^exponent * (1 + excess)`, where the excess is between -0.3 and 0.42.
struct Exponential {
    exponent: i32,
    excess: Wide,
}

// `e^x`, for `x` within `EXP_LIMIT` of zero.
fn exponential(x: Wide) -> Exponential {
    let doublings = round(x.x * LOG2_E.x);
    let head = pinned(x.x - doublings * LN_2_PARTS[0]);
    let tail = pinned(x.y - doublings * LN_2_PARTS[1]);
    let rest = head + tail;
    return Exponential(i32(doublings), ordered_sum(head, tail + rest * rest * exp_series(rest)));
}

// The value, less its factor of `2^exponent`.
fn unscaled(power: Exponential) -> Wide {
    let sum = ordered_sum(1.0, power.excess.x);
    return ordered_sum(sum.x, sum.y + power.excess.y);
}

// 1 on the scale of `unscaled`, or something else that is negligible if that is.
fn unscaled_one(power: Exponential) -> Float {
    return power_of_two(-min(power.exponent, 60));
}

// The value minus 1, on the scale of `unscaled`.
fn unscaled_m1(power: Exponential) -> Wide {
    return wide_add(wide_sum(1.0, -unscaled_one(power)), power.excess);
}

fn exp(x: Float) -> Float {
    let power = exponential(wide(limited(x, EXP_LIMIT)));
    return unless_nan(x, scale(1.0 + power.excess.x, power.exponent));
}

fn exp2(x: Float) -> Float {
    let bounded = limited(x, 2.0 * EXP_LIMIT);
    let whole = round(bounded);
    let power = exponential(wide_mul(wide(pinned(bounded - whole)), LN_2));
    return unless_nan(x, scale(1.0 + power.excess.x, power.exponent + i32(whole)));
}

fn exp_m1(x: Float) -> Float {
    if is_below(x, TINY * TINY) | is_nan(x) {
        return x;
    }
    let power = exponential(wide(max(limited(x, EXP_LIMIT), -40.0)));
    return copy_sign(scale(abs(unscaled_m1(power).x), power.exponent), x);
}

// With `m = e^x - 1` this is `(m + m / e^x) / 2`, in which nothing cancels.
fn sinh(x: Float) -> Float {
    if is_below(x, TINY) | is_nan(x) {
        return x;
    }
    let power = exponential(wide(abs(limited(x, EXP_LIMIT))));
    let m = unscaled_m1(power);
    let twice = wide_add(m, wide_div(m, unscaled(power)) * unscaled_one(power));
    return copy_sign(scale(twice.x, power.exponent - 1), x);
}

fn cosh(x: Float) -> Float {
    let power = exponential(wide(abs(limited(x, EXP_LIMIT))));
    let one = unscaled_one(power);
    let twice = wide_add(unscaled(power), wide_div(wide(one * one), unscaled(power)));
    return unless_nan(x, scale(twice.x, power.exponent - 1));
}

// With `m = e^2x - 1` this is `m / (m + 2)`.
fn tanh(x: Float) -> Float {
    if is_below(x, TINY) | is_nan(x) {
        return x;
    }
    let power = exponential(wide(2.0 * abs(limited(x, 20.0))));
    let m = unscaled_m1(power);
    return copy_sign(wide_div(m, wide_add(m, wide(2.0 * unscaled_one(power)))).x, x);
}

// Infinity counts as whole.
fn is_whole(x: Float) -> bool {
    return bitcast<Bits>(round_inwards(x)) == bitcast<Bits>(x);
}

// The special cases are those of C's `pow`.
fn powf(x: Float, y: Float) -> Float {
    if is_zero(y) | (bitcast<Bits>(x) == bitcast<Bits>(Float(1.0))) {
        return 1.0;
    }
    if is_nan(x) | is_nan(y) | (is_positive(negate(x)) & !is_whole(y)) {
        return hidden(NAN);
    }
    // Any greater `y` is also even, and also sends every base but 1 out of range.
    let bounded = limited(y, 0x1p70);
    var size = hidden(select(Bits(0), INFINITY, is_zero(x) == has_sign(y)));
    if is_positive(magnitude(x)) {
        let product = wide_mul(precise_ln(x), wide(bounded));
        let in_range = is_below(product.x, EXP_LIMIT);
        let power = exponential(select(wide(copy_sign(EXP_LIMIT, product.x)), product, in_range));
        size = scale(unscaled(power).x, power.exponent);
    }
    let is_odd = is_whole(y) & !is_whole(0.5 * bounded);
    return select(size, copy_sign(size, x), is_odd);
}
