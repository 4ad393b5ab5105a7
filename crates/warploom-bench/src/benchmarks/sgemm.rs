//! A product of square matrices, by tiles in shared memory.

use anyhow::Result;
use warploom::prelude::*;

use super::{Size, check, random};
use crate::peers::wgsl::{SGEMM, Shader};
use crate::race::{Race, Times};

pub const TILE: usize = 16;

#[kernel]
pub fn tiled_product(t: Thread, n: usize, a: &[f32], b: &[f32], c: Out<[f32]>) {
    let mut a_tile = t.block().shared::<[f32; TILE], TILE>();
    let mut b_tile = t.block().shared::<[f32; TILE], TILE>();
    let (x, y) = (t.thread_idx().x, t.thread_idx().y);
    let (column, row, mut sum) = (t.global_idx().x, t.global_idx().y, 0.0);
    for first in (0..n).step_by(TILE) {
        a_tile[y][x] = a[row * n + first + x];
        b_tile[y][x] = b[(first + y) * n + column];
        t.block().sync();
        for k in 0..TILE {
            sum += a_tile[y][k] * b_tile[k][x];
        }
        t.block().sync();
    }
    c[row * n + column] = sum;
}

pub fn exact_product(n: usize, a: &[f32], b: &[f32]) -> Vec<f64> {
    let mut c = vec![0.0; n * n];
    for (c_row, a_row) in c.chunks_mut(n).zip(a.chunks(n)) {
        for (&a, b_row) in a_row.iter().zip(b.chunks(n)) {
            (c_row.iter_mut().zip(b_row)).for_each(|(c, &b)| *c += f64::from(a) * f64::from(b));
        }
    }
    c
}

pub fn against_wgsl(ctx: &Context, size: Size) -> Result<Times> {
    let (n, repeats) = size.pick((512, 2), (48, 1));
    let [a, b] = [1, 2].map(|seed| random(n * n, seed, fastrand::Rng::f32));
    let peer = Shader::new(
        ctx,
        SGEMM,
        (n as u32).to_le_bytes(),
        &[&a, &b, &vec![0.0; n * n]],
        [n / TILE; 2],
    )?;
    let (our_a, our_b, our_c) = (ctx.data(a.clone()), ctx.data(b.clone()), ctx.empty(n * n)?);
    let shape = par([n / TILE; 2]).con([TILE; 2]);
    let times = Race { repeats }.run(
        |repeats| {
            (0..repeats)
                .try_for_each(|_| ctx.launch(shape, tiled_product(n, &our_a, &our_b, &our_c)))?;
            Ok(ctx.finish()?)
        },
        |repeats| peer.run(repeats),
    )?;
    let expected = exact_product(n, &a, &b);
    check("Warploom's c", &our_c.to_vec()?, &expected, 1e-5)?;
    check("WGSL's c", &peer.output()?, &expected, 1e-5)?;
    Ok(times)
}
