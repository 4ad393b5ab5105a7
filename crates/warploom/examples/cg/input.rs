//! Loads the system, and turns away matrices that conjugate gradients cannot solve.
//!
//! Messages count rows and columns from 1, as the files do.

use std::path::Path;

use anyhow::{Context as _, Result, ensure};
use warploom_mtx::{Coo, Csr, Entry};

/// The side of the grid that is solved when no file is given.
const POISSON_SIDE: u16 = 350;
/// How far mirrored entries may differ, relative to themselves or to their diagonal entries.
const ROUNDING: f64 = 1e-12;

/// The matrix in `file`, or else a Poisson problem.
pub fn matrix(file: Option<&Path>) -> Result<Csr> {
    let Some(path) = file else {
        return Ok(Coo::poisson(POISSON_SIDE).to_csr()?);
    };
    let matrix = warploom_mtx::read(path)?;
    admit(&matrix).with_context(|| path.display().to_string())
}

/// The vector in `file`, or else all ones.
pub fn right_hand_side(file: Option<&Path>, rows: usize) -> Result<Vec<f64>> {
    let Some(path) = file else {
        return Ok(vec![1.0; rows]);
    };
    let b = warploom_mtx::read(path)?;
    b.to_vector(rows).with_context(|| {
        let (path, shape) = (path.display(), format!("{} x {}", b.rows(), b.columns()));
        format!("{path}: the right-hand side is {shape}, but the matrix needs {rows} x 1")
    })
}

/// Nothing is allocated for each row until the file has shown an entry in each.
fn admit(matrix: &Coo) -> Result<Csr> {
    let (rows, columns) = (matrix.rows(), matrix.columns());
    ensure!(
        rows == columns,
        "the matrix is not square: it is {rows} x {columns}"
    );
    ensure!(rows > 0, "the matrix is empty: it is 0 x 0");
    check_symmetry(matrix)?;
    let diagonal = positive_diagonal(matrix).context("the matrix is not positive definite")?;
    check_minors(matrix, &diagonal).context("the matrix is not positive definite")?;
    Ok(matrix.to_csr()?)
}

fn check_symmetry(matrix: &Coo) -> Result<()> {
    let at = |row, column| matrix.get(row, column).unwrap_or(0.0);
    let root_of_diagonal = |i| at(i, i).abs().sqrt();
    for &Entry { row, column, value } in matrix.entries() {
        let mirrored = at(column, row);
        if value != mirrored {
            let scale = value
                .abs()
                .max(root_of_diagonal(row) * root_of_diagonal(column));
            let (i, j) = (row + 1, column + 1);
            ensure!(
                (value - mirrored).abs() <= ROUNDING * scale,
                "the matrix is not symmetric: entry ({i}, {j}) is {value:?}, but ({j}, {i}) is \
                 {mirrored:?}"
            );
        }
    }
    Ok(())
}

fn positive_diagonal(matrix: &Coo) -> Result<Vec<f64>> {
    let entry = |row: u32| {
        let i = row + 1;
        let value = matrix.get(row, row);
        let value = value.with_context(|| format!("diagonal entry ({i}, {i}) is missing"))?;
        ensure!(value > 0.0, "diagonal entry ({i}, {i}) is {value:?}");
        Ok(value)
    };
    (0..matrix.rows()).map(entry).collect()
}

/// Checks each 2 x 2 principal minor. The solve can miss these: it never sees that `[1 2; 2 1]`
/// is indefinite, because a b of all ones lies along the positive eigenvector.
fn check_minors(matrix: &Coo, diagonal: &[f64]) -> Result<()> {
    for &Entry { row, column, value } in matrix.entries() {
        let coupling = (value / diagonal[row as usize]) * (value / diagonal[column as usize]);
        let (i, j) = (row + 1, column + 1);
        ensure!(
            row == column || coupling < 1.0 - f64::EPSILON,
            "the square of entry ({i}, {j}) is not less than the product of ({i}, {i}) and \
             ({j}, {j})"
        );
    }
    Ok(())
}
