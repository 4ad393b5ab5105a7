//! A product of square matrices, by tiles in shared memory.

use anyhow::Result;
use bytemuck::cast_slice;
use warploom::prelude::*;

use super::{Size, check, random, repeated};
use crate::peers::pocl::{self, Job, Tuning};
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

/// The same inputs, whatever the peer.
struct Problem {
    n: usize,
    a: Vec<f32>,
    b: Vec<f32>,
    expected: Vec<f64>,
}

impl Problem {
    fn new(size: Size) -> Self {
        let n = size.pick(512, 48);
        let [a, b] = [1, 2].map(|seed| random(n * n, seed, fastrand::Rng::f32));
        let expected = exact_product(n, &a, &b);
        Self { n, a, b, expected }
    }

    fn check(&self, what: &str, found: &[f32]) -> Result<()> {
        check(what, found, &self.expected, 1e-5)
    }

    fn race(
        &self,
        ctx: &Context,
        repeats: u32,
        peer: impl FnMut(u32) -> Result<()>,
    ) -> Result<Times> {
        let (n, a, b) = (self.n, ctx.data(self.a.clone()), ctx.data(self.b.clone()));
        let (shape, c) = (par([n / TILE; 2]).con([TILE; 2]), ctx.empty(n * n)?);
        let ours = repeated(ctx, || ctx.launch(shape, tiled_product(n, &a, &b, &c)));
        let times = Race { repeats }.run(ours, peer)?;
        self.check("Warploom's c", &c.to_vec()?).map(|()| times)
    }
}

pub fn against_wgsl(ctx: &Context, size: Size) -> Result<Times> {
    let problem = Problem::new(size);
    let n = problem.n;
    let peer = Shader::new(
        ctx,
        SGEMM,
        (n as u32).to_le_bytes(),
        &[&problem.a, &problem.b, &vec![0.0; n * n]],
        [n / TILE; 2],
    )?;
    let times = problem.race(ctx, size.pick(2, 1), |repeats| peer.run(repeats))?;
    problem.check("WGSL's c", &peer.output()?).map(|()| times)
}

pub fn against_pocl(ctx: &Context, size: Size, tuning: Tuning) -> Result<Times> {
    let problem = Problem::new(size);
    let (n, c) = (problem.n, vec![0f32; problem.expected.len()]);
    let tiles = [TILE, 8, 32, 64].into_iter().filter(|tile| n % tile == 0);
    let job = Job {
        source: pocl::SGEMM,
        kernels: &["tiled_product"],
        buffers: &[
            cast_slice(&problem.a),
            cast_slice(&problem.b),
            cast_slice(&c),
        ],
        words: &[n as u32],
        groups: &Vec::from_iter(tiles.map(|tile| [tile; 2])),
        items: &|_| [n; 2],
    };
    let mut peer = job.prepare(tuning)?;
    let times = problem.race(ctx, 1, |repeats| peer.pocl.run(repeats))?;
    problem.check("PoCL's c", &peer.output()?).map(|()| times)
}
