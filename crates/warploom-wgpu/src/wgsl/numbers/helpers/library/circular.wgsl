// Template: the circular functions and their inverses.

// `quarters * pi/2 + rest`, where the rest is within about pi/4 of zero. Only the last two bits of
// `quarters` count.
struct Angle {
    quarters: u32,
    rest: Wide,
}

// The magnitude of a finite `x` that is at least `TINY`.
fn reduce_angle(x: Float) -> Angle {
    let size = magnitude(x);
    // Cody and Waite's method: the products with the first two parts are exact.
    let quarters = round(size * (1.0 / HALF_PI.x));
    let first = pinned(size - quarters * HALF_PI_PARTS[0]);
    let second = wide_sum(first, pinned(-quarters * HALF_PI_PARTS[1]));
    let rest = ordered_sum(second.x, second.y - quarters * HALF_PI_PARTS[2]);
    if is_below(size, 0.5 / TINY) & is_below(4.0 * EPSILON * size, rest.x) {
        return Angle(u32(quarters), rest);
    }
    // The products were not exact, or so much cancelled that three parts are too few.
    let parts = unpack(x);
    let turns = quarter_turns(u64(parts.significand), parts.exponent);
    let spare = 63u - FRACTION_BITS;
    let head = (turns.fraction >> spare) << spare;
    let fraction = ordered_sum(Float(head), Float(turns.fraction - head));
    let angle = wide_mul(fraction * 0x1p-64, HALF_PI) * power_of_two(-i32(turns.zeros));
    return Angle(turns.nearest, select(angle, -angle, turns.falls_short));
}

fn small_sin(angle: Wide) -> Wide {
    let z = angle.x * angle.x;
    return ordered_sum(angle.x, pinned(angle.y * (1.0 - 0.5 * z) + angle.x * z * sin_series(z)));
}

fn small_cos(angle: Wide) -> Wide {
    let z = pinned(angle.x * angle.x);
    let head = ordered_sum(1.0, -0.5 * z);
    return ordered_sum(head.x, pinned(head.y + z * z * cos_series(z) - angle.x * angle.y));
}

// The sine of `|x| + ahead * pi/2`.
fn shifted_sin(x: Float, ahead: u32) -> Float {
    let angle = reduce_angle(x);
    let quarters = angle.quarters + ahead;
    let value = select(small_sin(angle.rest).x, small_cos(angle.rest).x, (quarters & 1u) != 0u);
    return select(value, -value, (quarters & 2u) != 0u);
}

fn sin(x: Float) -> Float {
    if is_below(x, TINY) | !is_finite(x) {
        return select(hidden(NAN), x, is_finite(x));
    }
    return shifted_sin(x, select(0u, 2u, has_sign(x)));
}

fn cos(x: Float) -> Float {
    if is_below(x, TINY) | !is_finite(x) {
        return select(hidden(NAN), 1.0, is_finite(x));
    }
    return shifted_sin(x, 1u);
}

fn tan(x: Float) -> Float {
    if is_below(x, TINY) | !is_finite(x) {
        return select(hidden(NAN), x, is_finite(x));
    }
    let angle = reduce_angle(x);
    let sine = small_sin(angle.rest);
    let cosine = small_cos(angle.rest);
    let is_odd = (angle.quarters & 1u) != 0u;
    let value = wide_div(select(sine, -cosine, is_odd), select(cosine, sine, is_odd)).x;
    return select(value, -value, has_sign(x));
}

// The angle of the point at (`run`, `rise`), or at (`-run`, `rise`) if `mirrored`. Neither is
// negative, and one is positive.
fn direction(rise: Wide, run: Wide, mirrored: bool) -> Float {
    // Measure from the nearest of 0, pi/4 and pi/2, which leaves a slope within tan(pi/8) of zero.
    const TAN_EIGHTH = 0.4142136;
    var base = wide(0.0);
    var above = rise;
    var along = run;
    if run.x < TAN_EIGHTH * rise.x {
        base = HALF_PI;
        above = -run;
        along = rise;
    } else if rise.x > TAN_EIGHTH * run.x {
        base = 0.5 * HALF_PI;
        above = wide_add(rise, -run);
        along = wide_add(rise, run);
    }
    let slope = wide_div(above, along);
    let z = slope.x * slope.x;
    let tail = pinned(slope.y * (1.0 - z) + slope.x * z * atan_series(z));
    let angle = wide_add(base, ordered_sum(slope.x, tail));
    return select(angle.x, wide_add(2.0 * HALF_PI, -angle).x, mirrored);
}

// `sqrt(1 - x^2)`.
fn other_leg(x: Float) -> Wide {
    return wide_sqrt(wide_mul(ordered_sum(1.0, -x), ordered_sum(1.0, x)));
}

fn asin(x: Float) -> Float {
    let angle = copy_sign(direction(wide(abs(x)), other_leg(x), false), x);
    return select(select(angle, x, is_below(x, TINY)), hidden(NAN), is_below(1.0, x));
}

fn acos(x: Float) -> Float {
    let angle = direction(other_leg(x), wide(abs(x)), has_sign(x));
    return select(magnitude(angle), hidden(NAN), is_below(1.0, x));
}

fn atan(x: Float) -> Float {
    let angle = copy_sign(direction(wide(abs(limited(x, 0x1p60))), wide(1.0), false), x);
    return select(angle, x, is_below(x, TINY) | is_nan(x));
}

fn atan2(y: Float, x: Float) -> Float {
    let rise = scientific_or_extreme(y);
    let run = scientific_or_extreme(x);
    let steepness = select(rise.exponent - run.exponent, -8 * BIAS, is_zero(y));
    var angle: Float;
    if (steepness < -40) & !has_sign(x) {
        // The angle is the slope, which may be subnormal.
        angle = scale(rise.mantissa / run.mantissa, steepness);
    } else {
        let scaled = rise.mantissa * power_of_two(clamp(steepness, -60, 60));
        angle = direction(wide(scaled), wide(run.mantissa), has_sign(x));
    }
    return unless_nan(x, unless_nan(y, copy_sign(angle, y)));
}
