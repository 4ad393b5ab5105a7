//! A product of square matrices, by tiles in shared memory.

use anyhow::{Result, ensure};
use bytemuck::cast_slice;
use warploom::prelude::*;

use super::problem::{Problem, Work};
use super::values::small_whole;
use super::{Size, check, random, repeated};
use crate::peers::pocl::{self, Job, Tuning};
use crate::peers::wgsl::{SGEMM, Shader};
use crate::peers::{bare, zeros};
use crate::race::{Race, Times};

pub const TILE: usize = 16;
const SMALL: (usize, u32) = (48, 1);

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

struct Sgemm {
    /// A multiple of the tile.
    n: usize,
    repeats: u32,
}

impl Sgemm {
    fn new((n, repeats): (usize, u32)) -> Self {
        Self { n, repeats }
    }

    fn a_and_b(&self) -> [Vec<f32>; 2] {
        [1, 2].map(|seed| random(self.n * self.n, seed, small_whole))
    }
}

impl Problem for Sgemm {
    type Value = f32;

    fn race(&self) -> Race {
        Race::of(self.repeats)
    }

    fn solve(&self, ctx: &Context, drive: impl FnOnce(Work<'_>) -> Result<()>) -> Result<Vec<f32>> {
        let (n, [a, b]) = (self.n, self.a_and_b().map(|values| ctx.data(values)));
        let (shape, c) = (par([n / TILE; 2]).con([TILE; 2]), ctx.empty(n * n)?);
        let submit = || ctx.launch(shape, tiled_product(n, &a, &b, &c));
        drive(&mut repeated(ctx, submit))?;
        Ok(c.to_vec()?)
    }

    /// Freivalds's test, that `cv = a(bv)` for a random `v`. It is exact, as all the numbers are whole.
    fn check(&self, c: &[f32]) -> Result<()> {
        let (n, [a, b]) = (self.n, self.a_and_b());
        ensure!(c.len() == n * n, "c does not have {n} x {n} values");
        let times = |matrix: &[f32], v: &[f64]| {
            let dot = |row: &[f32]| row.iter().zip(v).map(|(&m, v)| f64::from(m) * v).sum();
            matrix.chunks(n).map(dot).collect::<Vec<f64>>()
        };
        let v = random(n, 3, |generator| f64::from(generator.u16(1..)));
        let expected = times(&a, &times(&b, &v));
        check("c times a vector", &times(c, &v), &expected, 0.0)
    }
}

pub fn against_wgsl(ctx: &Context, size: Size) -> Result<Times> {
    let problem = Sgemm::new(size.pick((512, 2), SMALL));
    let (n, [a, b]) = (problem.n, problem.a_and_b());
    let peer = Shader::new(
        ctx,
        SGEMM,
        (n as u32).to_le_bytes(),
        &[&a, &b, &vec![0.0; n * n]],
        [n / TILE; 2],
    )?;
    problem.against(ctx, peer)
}

pub fn against_pocl(ctx: &Context, size: Size, tuning: Tuning) -> Result<Times> {
    let problem = Sgemm::new(size.pick((512, 1), SMALL));
    let (n, [a, b]) = (problem.n, problem.a_and_b());
    let tiles = [TILE, 8, 32, 64].into_iter().filter(|tile| n % tile == 0);
    let job = Job {
        source: pocl::SGEMM,
        kernels: &["tiled_product"],
        buffers: &[cast_slice(&a), cast_slice(&b), &zeros(n * n)],
        words: &[n as u32],
        groups: &Vec::from_iter(tiles.map(|tile| [tile; 2])),
        items: &|_| [n; 2],
    };
    problem.against(ctx, job.prepare(tuning)?)
}

pub fn against_cuda(ctx: &Context, size: Size) -> Result<Times> {
    let problem = Sgemm::new(size.pick((4096, 2), SMALL));
    let (n, [a, b]) = (problem.n, problem.a_and_b());
    let job = bare::Job {
        kernel: c"tiled_product",
        buffers: &[cast_slice(&a), cast_slice(&b), &zeros(n * n)],
        words: &[n as u32],
        blocks: &[[TILE; 2]],
        threads: [n; 2],
    };
    // SAFETY: those are its parameters, and whole tiles cover the matrices.
    problem.against(ctx, unsafe { job.prepare(ctx)? })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::benchmarks::problem::assert_right_alone;

    #[test]
    fn one_wrong_element_is_caught() {
        assert_right_alone(&Sgemm::new(SMALL), |c| c[1000] += 1.0);
    }
}
