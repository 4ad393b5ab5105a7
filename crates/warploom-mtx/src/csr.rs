//! A sparse matrix in compressed rows.

use crate::Coo;

/// How many more rows than entries a matrix may have. Their row starts take 64 MiB.
const MAX_SURPLUS_ROWS: usize = 1 << 24;

/// Why a matrix cannot be held as a [`Csr`].
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum TooLarge {
    /// Row starts are `u32`.
    #[error("the matrix has {0} entries, and at most {max} are supported", max = u32::MAX)]
    Entries(usize),
    /// A small file would need a huge array of row starts.
    #[error("the matrix claims {rows} rows for only {entries} entries; check its size line")]
    EmptyRows {
        /// The number of rows.
        rows: usize,
        /// The number of entries.
        entries: usize,
    },
}

/// A sparse matrix in compressed sparse row form, with each row's columns in rising order.
#[derive(Clone, Debug, PartialEq)]
pub struct Csr {
    row_starts: Vec<u32>,
    columns: Vec<u32>,
    values: Vec<f64>,
}

impl Csr {
    pub(crate) fn compress(matrix: &Coo) -> Result<Self, TooLarge> {
        let (rows, entries) = (matrix.rows() as usize, matrix.entries());
        if u32::try_from(entries.len()).is_err() {
            return Err(TooLarge::Entries(entries.len()));
        }
        if rows.saturating_sub(entries.len()) > MAX_SURPLUS_ROWS {
            return Err(TooLarge::EmptyRows {
                rows,
                entries: entries.len(),
            });
        }
        let mut row_starts = vec![0; rows + 1];
        for entry in entries {
            row_starts[entry.row as usize + 1] += 1;
        }
        for row in 0..rows {
            row_starts[row + 1] += row_starts[row];
        }
        Ok(Self {
            row_starts,
            columns: entries.iter().map(|entry| entry.column).collect(),
            values: entries.iter().map(|entry| entry.value).collect(),
        })
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.row_starts.len() - 1
    }

    /// Row `i` has the entries `row_starts[i]..row_starts[i + 1]`.
    pub fn row_starts(&self) -> &[u32] {
        &self.row_starts
    }

    /// The column of each entry.
    pub fn columns(&self) -> &[u32] {
        &self.columns
    }

    /// The value of each entry.
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// The value on the diagonal in each row, or zero where none is stored.
    pub fn diagonal(&self) -> Vec<f64> {
        let on_diagonal = |i| self.row(i).find(|&(column, _)| column == i);
        (0..self.rows())
            .map(|i| on_diagonal(i).map_or(0.0, |(_, value)| value))
            .collect()
    }

    /// The product with `x`, computed plainly on one thread, as a reference for faster code.
    ///
    /// # Panics
    ///
    /// If `x` has no element for some entry's column.
    pub fn multiply(&self, x: &[f64]) -> Vec<f64> {
        let dot = |i| self.row(i).map(|(column, value)| value * x[column]).sum();
        (0..self.rows()).map(dot).collect()
    }

    fn row(&self, i: usize) -> impl Iterator<Item = (usize, f64)> {
        let entries = self.row_starts[i] as usize..self.row_starts[i + 1] as usize;
        entries.map(|k| (self.columns[k] as usize, self.values[k]))
    }
}
