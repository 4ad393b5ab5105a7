//! The pull of every body on every other, which is bound by arithmetic.

use anyhow::{Result, ensure};
use bytemuck::cast_slice;
use warploom::prelude::*;

use super::problem::{Problem, Work};
use super::{Size, check, random, repeated};
use crate::peers::pocl::{self, Job, Tuning};
use crate::peers::{bare, zeros};
use crate::race::{Race, Times};

/// Added to each squared distance, so that a body may meet itself.
pub const SOFTENING: f32 = 0.01;
const SMALL: usize = 301;
/// The most pairs that the host checks.
const CHECKED_PAIRS: usize = 1 << 25;

/// Writes all the accelerations along x, then those along y, then those along z.
#[kernel]
pub fn accelerate(i: usize, x: &[f32], y: &[f32], z: &[f32], mass: &[f32], out: Out<[f32]>) {
    let (n, own_x, own_y, own_z) = (mass.len(), x[i], y[i], z[i]);
    let (mut ax, mut ay, mut az) = (0.0, 0.0, 0.0);
    for j in 0..n {
        let (dx, dy, dz) = (x[j] - own_x, y[j] - own_y, z[j] - own_z);
        let inverse = 1.0 / (dx * dx + dy * dy + dz * dz + SOFTENING).sqrt();
        let pull = mass[j] * inverse * inverse * inverse;
        ax += pull * dx;
        ay += pull * dy;
        az += pull * dz;
    }
    out[i] = ax;
    out[n + i] = ay;
    out[2 * n + i] = az;
}

fn exact_acceleration([x, y, z, mass]: &[Vec<f32>; 4], i: usize) -> [f64; 3] {
    let mut acceleration = [0.0; 3];
    for (j, &mass) in mass.iter().enumerate() {
        let offset = [x, y, z].map(|axis| f64::from(axis[j]) - f64::from(axis[i]));
        let squared = offset.iter().map(|d| d * d).sum::<f64>() + f64::from(SOFTENING);
        let pull = f64::from(mass) / (squared * squared.sqrt());
        (acceleration.iter_mut().zip(offset)).for_each(|(a, d)| *a += pull * d);
    }
    acceleration
}

struct Nbody {
    n: usize,
}

impl Nbody {
    fn bodies(&self) -> [Vec<f32>; 4] {
        [1, 2, 3, 4].map(|seed| random(self.n, seed, fastrand::Rng::f32))
    }
}

impl Problem for Nbody {
    type Value = f32;

    fn race(&self) -> Race {
        Race::of(1)
    }

    fn solve(&self, ctx: &Context, drive: impl FnOnce(Work<'_>) -> Result<()>) -> Result<Vec<f32>> {
        let [x, y, z, mass] = self.bodies().map(|values| ctx.data(values));
        let out = ctx.empty(3 * self.n)?;
        let submit = || ctx.parallel_for(self.n, accelerate(&x, &y, &z, &mass, &out));
        drive(&mut repeated(ctx, submit))?;
        Ok(out.to_vec()?)
    }

    /// Of many bodies it takes a sample, from the last down, by an odd stride that meets every lane.
    fn check(&self, found: &[f32]) -> Result<()> {
        let (n, bodies) = (self.n, self.bodies());
        ensure!(found.len() == 3 * n, "it does not have 3 x {n} values");
        let sample = (0..n).rev().step_by((n * n / CHECKED_PAIRS) | 1);
        let of_body = |i| [0, 1, 2].map(|axis| found[axis * n + i]);
        let found = Vec::from_iter(sample.clone().flat_map(of_body));
        let expected = Vec::from_iter(sample.flat_map(|i| exact_acceleration(&bodies, i)));
        check("the sample of accelerations", &found, &expected, 1e-4)
    }
}

pub fn against_pocl(ctx: &Context, size: Size, tuning: Tuning) -> Result<Times> {
    let n = size.pick(4096, SMALL);
    let bodies = Nbody { n }.bodies();
    let [x, y, z, mass] = bodies.each_ref().map(|values| cast_slice(values));
    let job = Job {
        source: pocl::NBODY,
        kernels: &["accelerate"],
        buffers: &[x, y, z, mass, &zeros(3 * n)],
        words: &[SOFTENING.to_bits(), n as u32],
        groups: &[[256, 1], [16, 1], [64, 1], [1024, 1]],
        items: &|_| [n, 1],
    };
    Nbody { n }.against(ctx, job.prepare(tuning)?)
}

pub fn against_cuda(ctx: &Context, size: Size) -> Result<Times> {
    let n = size.pick(1 << 17, SMALL);
    let bodies = Nbody { n }.bodies();
    let [x, y, z, mass] = bodies.each_ref().map(|values| cast_slice(values));
    let job = bare::Job {
        kernel: c"accelerate",
        buffers: &[x, y, z, mass, &zeros(3 * n)],
        words: &[SOFTENING.to_bits(), n as u32],
        blocks: bare::ROWS,
        threads: [n, 1],
    };
    // SAFETY: those are its parameters, and threads beyond the last body return.
    Nbody { n }.against(ctx, unsafe { job.prepare(ctx)? })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::benchmarks::problem::assert_right_alone;

    #[test]
    fn one_wrong_element_is_caught() {
        assert_right_alone(&Nbody { n: SMALL }, |out| out[500] += 1.0);
    }
}
