//! A dot product, whose every result is read by the host.

use anyhow::Result;
use warploom::prelude::*;

use super::{Size, check, random};
use crate::peers::rayon;
use crate::race::{Race, Times};

#[kernel]
fn dot(i: usize, x: &[f64], y: &[f64], total: Reduce<f64, Sum>) {
    total.push(x[i] * y[i]);
}

pub fn against_rayon(ctx: &Context, size: Size) -> Result<Times> {
    let (length, repeats) = size.pick((1 << 23, 10), (20_011, 2));
    let race = Race::of(repeats);
    let x = random(length, 1, fastrand::Rng::f64);
    let y = random(length, 2, fastrand::Rng::f64);
    let expected = vec![x.iter().zip(&y).map(|(x, y)| x * y).sum(); race.total_repeats() as usize];

    let (our_x, our_y, total) = (ctx.data(x.clone()), ctx.data(y.clone()), ctx.scalar(0.0));
    let (mut our_totals, mut peer_totals) = (Vec::new(), Vec::new());
    let times = race.run(
        |repeats| {
            for _ in 0..repeats {
                ctx.parallel_for(length, dot(&our_x, &our_y, &total))?;
                our_totals.push(total.get()?);
            }
            Ok(())
        },
        |repeats| {
            peer_totals.extend((0..repeats).map(|_| rayon::dot(&x, &y)));
            Ok(())
        },
    )?;
    check("Warploom's total", &our_totals, &expected, 1e-10)?;
    check("rayon's total", &peer_totals, &expected, 1e-10)?;
    Ok(times)
}
