//! The pull of every body on every other, which is bound by arithmetic.

use anyhow::Result;
use bytemuck::cast_slice;
use warploom::prelude::*;

use super::{Size, check, random, repeated};
use crate::peers::pocl::{self, Job, Tuning};
use crate::race::{Race, Times};

/// Added to each squared distance, so that a body may meet itself.
pub const SOFTENING: f32 = 0.01;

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

pub fn exact_accelerations([x, y, z, mass]: &[Vec<f32>; 4]) -> Vec<f64> {
    let n = mass.len();
    let mut accelerations = vec![0.0; 3 * n];
    for i in 0..n {
        for (j, &mass) in mass.iter().enumerate() {
            let offset = [x, y, z].map(|axis| f64::from(axis[j]) - f64::from(axis[i]));
            let squared = offset.iter().map(|d| d * d).sum::<f64>() + f64::from(SOFTENING);
            let pull = f64::from(mass) / (squared * squared.sqrt());
            for (axis, d) in offset.into_iter().enumerate() {
                accelerations[axis * n + i] += pull * d;
            }
        }
    }
    accelerations
}

pub fn against_pocl(ctx: &Context, size: Size, tuning: Tuning) -> Result<Times> {
    let n = size.pick(4096, 301);
    let bodies = [1, 2, 3, 4].map(|seed| random(n, seed, fastrand::Rng::f32));
    let expected = exact_accelerations(&bodies);
    let [x, y, z, mass] = bodies.each_ref().map(|values| cast_slice(values));
    let job = Job {
        source: pocl::NBODY,
        kernels: &["accelerate"],
        buffers: &[x, y, z, mass, &pocl::zeros(3 * n)],
        words: &[SOFTENING.to_bits(), n as u32],
        groups: &[[256, 1], [16, 1], [64, 1], [1024, 1]],
        items: &|_| [n, 1],
    };
    let mut peer = job.prepare(tuning)?;
    let ([x, y, z, mass], out) = (bodies.map(|values| ctx.data(values)), ctx.empty(3 * n)?);
    let times = Race { repeats: 1 }.run(
        repeated(ctx, || {
            ctx.parallel_for(n, accelerate(&x, &y, &z, &mass, &out))
        }),
        |repeats| peer.pocl.run(repeats),
    )?;
    check("Warploom's acceleration", &out.to_vec()?, &expected, 1e-4)?;
    check(
        "PoCL's acceleration",
        &peer.output::<f32>()?,
        &expected,
        1e-4,
    )
    .map(|()| times)
}
