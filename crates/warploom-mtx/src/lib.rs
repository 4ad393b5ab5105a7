//! [Matrix Market] files and sparse matrices, for Warploom's examples and benchmarks.
//!
//! [`read()`] gives a [`Coo`], whose memory follows the entries that a file holds and not the size
//! that it claims. Check its shape, then turn it into the [`Csr`] that kernels take.
//! [`read_graph`] takes a file's entries as the edges of a graph.
//!
//! ```
//! let text = "%%MatrixMarket matrix coordinate real symmetric\n2 2 2\n1 1 4.0D0\n2 1 -1\n";
//! let matrix = warploom_mtx::parse(text.as_bytes())?.to_csr()?;
//! assert_eq!(matrix.multiply(&[1.0, 1.0]), [3.0, -1.0]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Why not an existing reader
//!
//! `sprs` 0.11 reserves room for as many entries as the header claims, reads no array files, and
//! has one error, with no line, for every kind of damage. The grammar of `nalgebra-sparse` 0.12
//! has no Fortran exponents, and it needs the whole file in memory as valid UTF-8.
//!
//! [Matrix Market]: https://math.nist.gov/MatrixMarket/formats.html

#![forbid(unsafe_code)]

mod coo;
mod csr;
mod error;
mod read;
mod write;

pub use coo::{Coo, Entry};
pub use csr::{Csr, TooLarge};
pub use error::ReadError;
pub use read::{parse, parse_graph, read, read_graph};
pub use write::{write_matrix, write_vector};
