//! The writer. Values take the fewest digits that read back to the same bits.

use std::io::{self, BufWriter, Write};

use crate::{Coo, Entry};

/// Writes `vector` as a Matrix Market array of one column.
///
/// # Errors
///
/// Those of `output`.
pub fn write_vector(output: impl Write, vector: &[f64]) -> io::Result<()> {
    let mut output = BufWriter::new(output);
    writeln!(output, "%%MatrixMarket matrix array real general")?;
    writeln!(output, "{} 1", vector.len())?;
    for value in vector {
        writeln!(output, "{value:e}")?;
    }
    output.flush()
}

/// Writes `matrix` as a general Matrix Market coordinate file.
///
/// # Errors
///
/// Those of `output`.
pub fn write_matrix(output: impl Write, matrix: &Coo) -> io::Result<()> {
    let mut output = BufWriter::new(output);
    let entries = matrix.entries();
    writeln!(output, "%%MatrixMarket matrix coordinate real general")?;
    writeln!(
        output,
        "{} {} {}",
        matrix.rows(),
        matrix.columns(),
        entries.len()
    )?;
    for Entry { row, column, value } in entries {
        writeln!(output, "{} {} {value:e}", row + 1, column + 1)?;
    }
    output.flush()
}
