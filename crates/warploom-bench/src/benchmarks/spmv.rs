//! A sparse matrix times a vector, with compressed rows and a thread for each.

use anyhow::Result;
use bytemuck::cast_slice;
use warploom::prelude::*;

use super::{Size, check, random, repeated};
use crate::peers::pocl::{self, Job, Tuning};
use crate::race::{Race, Times};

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
}

pub fn against_pocl(ctx: &Context, size: Size, tuning: Tuning) -> Result<Times> {
    let (rows, repeats) = size.pick((1 << 18, 5), (1_011, 1));
    let (a, x) = (Matrix::random(rows), random(rows, 3, fastrand::Rng::f32));
    let expected = a.exact_product(&x);
    let job = Job {
        source: pocl::SPMV,
        kernels: &["spmv"],
        buffers: &[
            cast_slice(&a.row_starts),
            cast_slice(&a.columns),
            cast_slice(&a.values),
            cast_slice(&x),
            &pocl::zeros(rows),
        ],
        words: &[rows as u32],
        groups: pocl::ROWS,
        items: &|_| [rows, 1],
    };
    let mut peer = job.prepare(tuning)?;
    let (row_starts, columns) = (ctx.data(a.row_starts), ctx.data(a.columns));
    let (values, x, y) = (ctx.data(a.values), ctx.data(x), ctx.empty(rows)?);
    let multiply = || ctx.parallel_for(rows, spmv(&row_starts, &columns, &values, &x, &y));
    let times = Race { repeats }.run(repeated(ctx, multiply), |repeats| peer.pocl.run(repeats))?;
    check("Warploom's y", &y.to_vec()?, &expected, 1e-5)?;
    check("PoCL's y", &peer.output::<f32>()?, &expected, 1e-5).map(|()| times)
}
