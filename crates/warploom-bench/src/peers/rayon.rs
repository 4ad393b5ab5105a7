//! Safe Rust with rayon: parallel over chunks, with iterators inside that need no bounds checks.

use rayon::prelude::*;
use warploom_mtx::Csr;

/// Enough elements to make a job's overhead vanish, and few enough to balance the load.
const CHUNK: usize = 1 << 13;

pub fn saxpy(a: f32, x: &[f32], y: &mut [f32]) {
    y.par_chunks_mut(CHUNK)
        .zip(x.par_chunks(CHUNK))
        .for_each(|(y, x)| {
            for (y, x) in y.iter_mut().zip(x) {
                *y += a * x;
            }
        });
}

/// A five-point stencil on a square grid, whose border is left alone.
pub fn diffuse(rate: f32, side: usize, old: &[f32], new: &mut [f32]) {
    let inner_rows = new[side..side * (side - 1)].par_chunks_mut(side);
    inner_rows.enumerate().for_each(|(y, new)| {
        let [above, row, below] = [y, y + 1, y + 2].map(|y| &old[y * side..][..side]);
        let neighbours = above[1..].iter().zip(&below[1..]).zip(row.windows(3));
        for (new, ((above, below), row)) in new[1..].iter_mut().zip(neighbours) {
            *new = row[1] + rate * (above + below + row[0] + row[2] - 4.0 * row[1]);
        }
    });
}

pub fn dot(x: &[f64], y: &[f64]) -> f64 {
    x.par_chunks(CHUNK)
        .zip(y.par_chunks(CHUNK))
        .map(|(x, y)| serial_dot(x, y))
        .sum()
}

/// Keeps several sums, since the compiler may not reorder one sum to vectorise it.
fn serial_dot(x: &[f64], y: &[f64]) -> f64 {
    const LANES: usize = 8;
    let ((x, x_rest), (y, y_rest)) = (x.as_chunks::<LANES>(), y.as_chunks::<LANES>());
    let mut sums = [0.0; LANES];
    for (x, y) in x.iter().zip(y) {
        for lane in 0..LANES {
            sums[lane] += x[lane] * y[lane];
        }
    }
    let rest = x_rest.iter().zip(y_rest).map(|(x, y)| x * y);
    sums.into_iter().chain(rest).sum()
}

pub fn sum(x: &[f32]) -> f32 {
    // As in `serial_dot`.
    const LANES: usize = 32;
    let serial_sum = |x: &[f32]| {
        let ((rows, rest), mut sums) = (x.as_chunks::<LANES>(), [0.0; LANES]);
        for row in rows {
            (sums.iter_mut().zip(row)).for_each(|(sum, x)| *sum += x);
        }
        sums.iter().chain(rest).sum::<f32>()
    };
    x.par_chunks(CHUNK).map(serial_sum).sum()
}

/// Adds up each chunk, and then scans each from the total of those before it.
pub fn inclusive_scan(x: &[u32], sums: &mut [u32]) {
    let total = |x: &[u32]| x.iter().copied().fold(0, u32::wrapping_add);
    let mut starts: Vec<u32> = x.par_chunks(CHUNK).map(total).collect();
    let mut before = 0_u32;
    for start in &mut starts {
        (*start, before) = (before, before.wrapping_add(*start));
    }
    let chunks = (sums.par_chunks_mut(CHUNK), x.par_chunks(CHUNK), starts);
    chunks.into_par_iter().for_each(|(sums, x, mut running)| {
        for (sum, &x) in sums.iter_mut().zip(x) {
            running = running.wrapping_add(x);
            *sum = running;
        }
    });
}

pub fn sorted_copy(keys: &[u32], sorted: &mut [u32]) {
    let chunks = sorted.par_chunks_mut(CHUNK).zip(keys.par_chunks(CHUNK));
    chunks.for_each(|(sorted, keys)| sorted.copy_from_slice(keys));
    sorted.par_sort_unstable();
}

/// The solver of the `cg` example, with the same three fused passes and the same names.
pub struct Cg<'a> {
    a: &'a Csr,
    inverse_diagonal: Vec<f64>,
    x: Vec<f64>,
    r: Vec<f64>,
    p: Vec<f64>,
    ap: Vec<f64>,
    rz: f64,
}

impl<'a> Cg<'a> {
    pub fn new(a: &'a Csr, b: &[f64]) -> Self {
        let inverse_diagonal: Vec<f64> = a.diagonal().into_iter().map(f64::recip).collect();
        let p: Vec<f64> = b
            .iter()
            .zip(&inverse_diagonal)
            .map(|(r, d)| d * r)
            .collect();
        let (x, ap) = (vec![0.0; b.len()], vec![0.0; b.len()]);
        Self {
            a,
            inverse_diagonal,
            x,
            r: b.to_vec(),
            rz: dot(b, &p),
            p,
            ap,
        }
    }

    /// Runs one iteration, and returns the norm of the residual.
    pub fn step(&mut self) -> f64 {
        let alpha = self.rz / self.multiply();
        let (next_rz, rr) = self.advance(alpha);
        self.turn(next_rz / self.rz);
        self.rz = next_rz;
        rr.sqrt()
    }

    pub fn solution(&self) -> &[f64] {
        &self.x
    }

    /// Returns p.Ap.
    fn multiply(&mut self) -> f64 {
        let (columns, values, p) = (self.a.columns(), self.a.values(), &self.p[..]);
        let row_starts = self.a.row_starts();
        let multiply_rows = |(chunk, ap): (usize, &mut [f64])| {
            let rows = row_starts[chunk * CHUNK..]
                .windows(2)
                .zip(&p[chunk * CHUNK..]);
            let mut pap = 0.0;
            for (ap, (bounds, p_row)) in ap.iter_mut().zip(rows) {
                let entries = bounds[0] as usize..bounds[1] as usize;
                let row = values[entries.clone()].iter().zip(&columns[entries]);
                *ap = row.map(|(value, &column)| value * p[column as usize]).sum();
                pap += p_row * *ap;
            }
            pap
        };
        self.ap
            .par_chunks_mut(CHUNK)
            .enumerate()
            .map(multiply_rows)
            .sum()
    }

    /// Returns r.z and r.r.
    fn advance(&mut self, alpha: f64) -> (f64, f64) {
        let chunks = (
            self.x.par_chunks_mut(CHUNK),
            self.r.par_chunks_mut(CHUNK),
            self.p.par_chunks(CHUNK),
            self.ap.par_chunks(CHUNK),
            self.inverse_diagonal.par_chunks(CHUNK),
        );
        let sums = chunks
            .into_par_iter()
            .map(|(x, r, p, ap, inverse_diagonal)| {
                let (mut rz, mut rr) = (0.0, 0.0);
                let inputs = p.iter().zip(ap).zip(inverse_diagonal);
                for ((x, r), ((p, ap), d)) in x.iter_mut().zip(r).zip(inputs) {
                    *x += alpha * p;
                    *r -= alpha * ap;
                    rz += *r * (d * *r);
                    rr += *r * *r;
                }
                (rz, rr)
            });
        sums.reduce(|| (0.0, 0.0), |a, b| (a.0 + b.0, a.1 + b.1))
    }

    fn turn(&mut self, beta: f64) {
        let chunks = (
            self.p.par_chunks_mut(CHUNK),
            self.r.par_chunks(CHUNK),
            self.inverse_diagonal.par_chunks(CHUNK),
        );
        chunks.into_par_iter().for_each(|(p, r, inverse_diagonal)| {
            for ((p, r), d) in p.iter_mut().zip(r).zip(inverse_diagonal) {
                *p = d * r + beta * *p;
            }
        });
    }
}
