//! Heat spreading through a square plate whose edge is held cold, by explicit finite differences.
//!
//! Lengths are in cells and the diffusivity is 1, so a time step is stable up to 1/4.

use warploom::prelude::*;
use warploom::{Partitioner, Recording};

#[kernel]
fn diffuse([y, x]: [usize; 2], dt: &f64, old: &Array<f64, 2>, new: &mut Array<f64, 2>) {
    let around = old[[y - 1, x]] + old[[y + 1, x]] + old[[y, x - 1]] + old[[y, x + 1]];
    new[[y, x]] = old[[y, x]] + *dt * (around - 4.0 * old[[y, x]]);
}

/// The temperatures on a place, and the one recording that advances them.
pub struct Plate {
    temperatures: Data<Array<f64, 2>>,
    dt: Data<f64>,
    two_steps: Recording,
}

impl Plate {
    pub fn new(ctx: &Context, start: &[f64], size: usize) -> warploom::Result<Self> {
        let buffer = |name| ctx.data(start.to_vec()).named(name).reshape([size, size]);
        let (even, odd) = (buffer("even")?, buffer("odd")?);
        let dt = ctx.empty(())?.named("dt");
        dt.set(0.0)?;
        let inside = || [1..size - 1, 1..size - 1];
        // On a grid, each place keeps a band of rows, and borrows one row from each neighbour.
        let ctx = ctx.partitioned(Partitioner::blocked().halo(1));

        // A recording fixes its handles, so it goes there and back where a loop would swap them. It
        // also fixes values, so the time step is data.
        let two_steps = ctx.named("two steps").record(|ctx| {
            ctx.parallel_for(inside(), diffuse(&dt, &even, &odd))?;
            ctx.parallel_for(inside(), diffuse(&dt, &odd, &even))
        })?;
        Ok(Self {
            temperatures: even,
            dt,
            two_steps,
        })
    }

    /// Submits two steps of `dt` each, and does not wait.
    pub fn step_twice(&self, dt: f64) -> warploom::Result<()> {
        self.dt.set(dt)?;
        self.two_steps.replay()
    }

    pub fn temperatures(&self) -> warploom::Result<Vec<f64>> {
        self.temperatures.to_vec()
    }
}
