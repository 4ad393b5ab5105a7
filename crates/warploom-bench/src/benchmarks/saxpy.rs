//! `y += a * x`, which is bound by memory bandwidth.

use anyhow::Result;
use warploom::prelude::*;

use super::{Size, check, random};
use crate::peers::rayon;
use crate::race::{Race, Times};

const A: f32 = 0.3;

#[kernel]
fn saxpy(i: usize, a: f32, x: &[f32], y: &mut [f32]) {
    y[i] += a * x[i];
}

pub fn against_rayon(ctx: &Context, size: Size) -> Result<Times> {
    let (length, repeats) = size.pick((1 << 24, 10), (20_011, 2));
    let race = Race { repeats };
    let x = random(length, 1, fastrand::Rng::f32);
    let mut y = random(length, 2, fastrand::Rng::f32);
    let total_a = f64::from(A) * f64::from(race.total_repeats());
    let exact = |(&x, &y): (&f32, &f32)| total_a * f64::from(x) + f64::from(y);
    let expected: Vec<f64> = x.iter().zip(&y).map(exact).collect();

    let (our_x, our_y) = (ctx.data(x.clone()), ctx.data(y.clone()));
    let times = race.run(
        |repeats| {
            for _ in 0..repeats {
                ctx.parallel_for(length, saxpy(A, &our_x, &our_y))?;
            }
            Ok(ctx.finish()?)
        },
        |repeats| {
            (0..repeats).for_each(|_| rayon::saxpy(A, &x, &mut y));
            Ok(())
        },
    )?;
    check("Warploom's y", &our_y.to_vec()?, &expected, 1e-4)?;
    check("rayon's y", &y, &expected, 1e-4)?;
    Ok(times)
}
