//! A sparse matrix times a vector, with compressed rows and a thread for each.

use anyhow::Result;
use bytemuck::cast_slice;
use warploom::prelude::*;

use super::problem::{Problem, Work};
use super::{Size, check, random, repeated};
use crate::peers::pocl::{self, Job, Tuning};
use crate::peers::{bare, zeros};
use crate::race::{Race, Times};

const SMALL: (usize, u32) = (1_011, 1);

#[kernel]
pub fn spmv(
    row: usize,
    row_starts: &[u32],
    columns: &[u32],
    values: &[f32],
    x: &[f32],
    y: Out<[f32]>,
) {
    let mut sum = 0.0;
    for entry in row_starts[row] as usize..row_starts[row + 1] as usize {
        sum += values[entry] * x[columns[entry] as usize];
    }
    y[row] = sum;
}

/// A square matrix with up to 32 entries in each row, in random columns.
pub struct Matrix {
    pub row_starts: Vec<u32>,
    pub columns: Vec<u32>,
    pub values: Vec<f32>,
}

impl Matrix {
    pub fn random(rows: usize) -> Self {
        let mut generator = fastrand::Rng::with_seed(1);
        let (mut row_starts, mut columns) = (vec![0], Vec::new());
        for _ in 0..rows {
            let (start, length) = (columns.len(), generator.usize(..=32));
            columns.extend((0..length).map(|_| generator.u32(..rows as u32)));
            columns[start..].sort_unstable();
            row_starts.push(columns.len() as u32);
        }
        Self {
            values: random(columns.len(), 2, fastrand::Rng::f32),
            row_starts,
            columns,
        }
    }

    pub fn exact_product(&self, x: &[f32]) -> Vec<f64> {
        let term = |entry: u32| {
            let (value, column) = (self.values[entry as usize], self.columns[entry as usize]);
            f64::from(value) * f64::from(x[column as usize])
        };
        let row = |bounds: &[u32]| (bounds[0]..bounds[1]).map(term).sum();
        self.row_starts.windows(2).map(row).collect()
    }

    fn as_bytes(&self) -> [&[u8]; 3] {
        [
            cast_slice(&self.row_starts),
            cast_slice(&self.columns),
            cast_slice(&self.values),
        ]
    }
}

pub struct Spmv {
    rows: usize,
    repeats: u32,
}

impl Spmv {
    pub fn new((rows, repeats): (usize, u32)) -> Self {
        Self { rows, repeats }
    }

    fn a_and_x(&self) -> (Matrix, Vec<f32>) {
        let x = random(self.rows, 3, fastrand::Rng::f32);
        (Matrix::random(self.rows), x)
    }
}

impl Problem for Spmv {
    type Value = f32;

    fn race(&self) -> Race {
        Race::of(self.repeats)
    }

    fn solve(&self, ctx: &Context, drive: impl FnOnce(Work<'_>) -> Result<()>) -> Result<Vec<f32>> {
        let (rows, (a, x)) = (self.rows, self.a_and_x());
        let (row_starts, columns) = (ctx.data(a.row_starts), ctx.data(a.columns));
        let (values, x, y) = (ctx.data(a.values), ctx.data(x), ctx.empty(rows)?);
        let submit = || ctx.parallel_for(rows, spmv(&row_starts, &columns, &values, &x, &y));
        drive(&mut repeated(ctx, submit))?;
        Ok(y.to_vec()?)
    }

    fn check(&self, found: &[f32]) -> Result<()> {
        let (a, x) = self.a_and_x();
        check("y", found, &a.exact_product(&x), 1e-5)
    }
}

pub fn against_pocl(ctx: &Context, size: Size, tuning: Tuning) -> Result<Times> {
    let problem = Spmv::new(size.pick((1 << 18, 5), SMALL));
    let (rows, (a, x)) = (problem.rows, problem.a_and_x());
    let [row_starts, columns, values] = a.as_bytes();
    let job = Job {
        source: pocl::SPMV,
        kernels: &["spmv"],
        buffers: &[row_starts, columns, values, cast_slice(&x), &zeros(rows)],
        words: &[rows as u32],
        groups: pocl::ROWS,
        items: &|_| [rows, 1],
    };
    problem.against(ctx, job.prepare(tuning)?)
}

pub fn against_cuda(ctx: &Context, size: Size) -> Result<Times> {
    let problem = Spmv::new(size.pick((1 << 22, 20), SMALL));
    let (rows, (a, x)) = (problem.rows, problem.a_and_x());
    let [row_starts, columns, values] = a.as_bytes();
    let job = bare::Job {
        kernel: c"spmv",
        buffers: &[row_starts, columns, values, cast_slice(&x), &zeros(rows)],
        words: &[rows as u32],
        blocks: bare::ROWS,
        threads: [rows, 1],
    };
    // SAFETY: those are its parameters, the matrix's indices are in range, and spare threads return.
    problem.against(ctx, unsafe { job.prepare(ctx)? })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::benchmarks::problem::assert_right_alone;

    #[test]
    fn one_wrong_element_is_caught() {
        assert_right_alone(&Spmv::new(SMALL), |y| y[1_010] += 0.001);
    }
}
