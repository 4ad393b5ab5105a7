//! A sparse matrix as a list of entries.

use crate::{Csr, TooLarge};

/// One stored value of a matrix. Rows and columns count from 0.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Entry {
    /// The row.
    pub row: u32,
    /// The column.
    pub column: u32,
    /// The value, which may be an explicit zero.
    pub value: f64,
}

impl Entry {
    pub(crate) fn position(&self) -> (u32, u32) {
        (self.row, self.column)
    }
}

/// A sparse matrix in coordinate form: its entries in row-major order, one to a position.
#[derive(Clone, Debug, PartialEq)]
pub struct Coo {
    rows: u32,
    columns: u32,
    entries: Vec<Entry>,
}

impl Coo {
    /// Orders `entries`, which must lie within the matrix, and sums those that share a position.
    pub(crate) fn new(rows: u32, columns: u32, mut entries: Vec<Entry>) -> Self {
        // A stable sort adds duplicates up in the order given.
        entries.sort_by_key(Entry::position);
        entries.dedup_by(|later, kept| {
            let duplicate = later.position() == kept.position();
            if duplicate {
                kept.value += later.value;
            }
            duplicate
        });
        Self {
            rows,
            columns,
            entries,
        }
    }

    /// The five-point Laplacian of a `side` by `side` grid with a zero boundary.
    ///
    /// It is symmetric positive definite, and has a row for each point of the grid.
    pub fn poisson(side: u16) -> Self {
        let side = u32::from(side);
        let points = side * side;
        let stencil = |row: u32| {
            let (y, x) = (row / side, row % side);
            let neighbours = [
                (y > 0).then(|| (row - side, -1.0)),
                (x > 0).then(|| (row - 1, -1.0)),
                Some((row, 4.0)),
                (x + 1 < side).then(|| (row + 1, -1.0)),
                (y + 1 < side).then(|| (row + side, -1.0)),
            ];
            let entry = move |(column, value)| Entry { row, column, value };
            neighbours.into_iter().flatten().map(entry)
        };
        Self::new(points, points, (0..points).flat_map(stencil).collect())
    }

    /// The adjacency matrix of an undirected graph: 1 at both positions of each edge.
    ///
    /// Self-loops and repeats are dropped.
    ///
    /// # Panics
    ///
    /// If an edge has an end that is not below `vertices`.
    pub fn adjacency(vertices: u32, edges: impl IntoIterator<Item = (u32, u32)>) -> Self {
        let mut positions = Vec::new();
        for (a, b) in edges {
            assert!(a.max(b) < vertices, "({a}, {b}) is outside the graph");
            if a != b {
                positions.extend([(a, b), (b, a)]);
            }
        }
        positions.sort_unstable();
        positions.dedup();
        let value = 1.0;
        let entry = |(row, column)| Entry { row, column, value };
        Self {
            rows: vertices,
            columns: vertices,
            entries: positions.into_iter().map(entry).collect(),
        }
    }

    /// The number of rows.
    pub fn rows(&self) -> u32 {
        self.rows
    }

    /// The number of columns.
    pub fn columns(&self) -> u32 {
        self.columns
    }

    /// The entries in row-major order, with both triangles of a symmetric matrix.
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// The value stored at a position, if there is one.
    pub fn get(&self, row: u32, column: u32) -> Option<f64> {
        let found = self
            .entries
            .binary_search_by_key(&(row, column), Entry::position);
        found.ok().map(|index| self.entries[index].value)
    }

    /// The same matrix in compressed rows.
    ///
    /// # Errors
    ///
    /// If its entries cannot be counted in a `u32`, or if it has vastly more rows than entries.
    pub fn to_csr(&self) -> Result<Csr, TooLarge> {
        Csr::compress(self)
    }

    /// The matrix as a dense vector, if it is a single column or row of exactly `length` values.
    ///
    /// The caller names the length so that a file cannot choose the size of the allocation.
    pub fn to_vector(&self, length: usize) -> Option<Vec<f64>> {
        let shape = (self.rows as usize, self.columns as usize);
        (shape == (length, 1) || shape == (1, length)).then(|| {
            let mut vector = vec![0.0; length];
            for entry in &self.entries {
                vector[entry.row.max(entry.column) as usize] = entry.value;
            }
            vector
        })
    }
}
