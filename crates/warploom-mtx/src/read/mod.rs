//! The reader.

mod entry;
mod header;
mod lines;

use std::fs::File;
use std::io::Read;
use std::path::Path;

use self::entry::{is_cut_short, parse_entry};
use self::header::{Header, Layout, Meaning, Symmetry};
use self::lines::Lines;
use crate::error::{Cause, ReadError};
use crate::{Coo, Entry};

/// Reads the Matrix Market file at `path`, as [`parse`] does.
///
/// # Errors
///
/// If the file cannot be opened, and those of [`parse`]. Each names the file.
pub fn read(path: impl AsRef<Path>) -> Result<Coo, ReadError> {
    read_with(path.as_ref(), parse)
}

/// Reads the Matrix Market file at `path`, as [`parse_graph`] does.
///
/// # Errors
///
/// If the file cannot be opened, and those of [`parse_graph`]. Each names the file.
pub fn read_graph(path: impl AsRef<Path>) -> Result<Coo, ReadError> {
    read_with(path.as_ref(), parse_graph)
}

fn read_with(path: &Path, parse: fn(File) -> Result<Coo, ReadError>) -> Result<Coo, ReadError> {
    let file = File::open(path).map_err(|error| Cause::Io(error).into());
    file.and_then(parse).map_err(|error| error.in_file(path))
}

/// Parses a real, integer or pattern matrix in Matrix Market's coordinate or array form.
///
/// Duplicates are summed, and the entries of a pattern are 1. A coordinate file keeps its explicit
/// zeros, while those of an array are dropped. A symmetric or skew-symmetric file may store an
/// entry in either triangle, or in both if the two agree.
///
/// # Errors
///
/// If the matrix is complex, has a value that is not finite, or does not match its header.
pub fn parse(input: impl Read) -> Result<Coo, ReadError> {
    let mut lines = Lines::new(input);
    let header = Header::read(&mut lines, Meaning::Matrix)?;
    let stored = Coo::new(header.rows, header.columns, read_body(&mut lines, &header)?);
    if let Some(entry) = stored
        .entries()
        .iter()
        .find(|entry| !entry.value.is_finite())
    {
        return Err(Cause::SumOverflow {
            row: entry.row + 1,
            column: entry.column + 1,
        }
        .into());
    }
    Ok(mirror(stored, header.symmetry)?)
}

/// Parses a coordinate file into the [adjacency matrix](Coo::adjacency) of an undirected graph.
///
/// Each entry is an edge, whatever the file's symmetry, and even if its value is zero, complex or
/// not finite.
///
/// # Errors
///
/// If the file is an array, is not square, or does not match its header.
pub fn parse_graph(input: impl Read) -> Result<Coo, ReadError> {
    let mut lines = Lines::new(input);
    let header = Header::read(&mut lines, Meaning::Graph)?;
    let entries = read_body(&mut lines, &header)?;
    Ok(Coo::adjacency(
        header.rows,
        entries.iter().map(Entry::position),
    ))
}

fn read_body(lines: &mut Lines<impl Read>, header: &Header) -> Result<Vec<Entry>, ReadError> {
    let Header {
        layout, promised, ..
    } = *header;
    let mut positions = (layout == Layout::Array).then(|| header.array_positions());
    let mut entries = Vec::new();
    let mut found = 0;
    while let Some(line) = lines.next()? {
        if line.fields().next().is_none() {
            continue;
        }
        if found == promised {
            return Err(Cause::TooMany(promised).at(line.number));
        }
        found += 1;
        if is_cut_short(&line, layout) {
            return Err(Cause::CutEntry {
                entry: found,
                promised,
            }
            .at(line.number));
        }
        let implied = positions.as_mut().and_then(Iterator::next);
        let entry = parse_entry(&line, header, implied).map_err(|cause| cause.at(line.number))?;
        if layout != Layout::Array || entry.value != 0.0 {
            entries.push(entry);
        }
    }
    if found < promised {
        return Err(Cause::TooFew { promised, found }.at(lines.count()));
    }
    Ok(entries)
}

/// Adds the entries that the symmetry implies and the file leaves out.
fn mirror(stored: Coo, symmetry: Symmetry) -> Result<Coo, Cause> {
    let (sign, symmetry) = match symmetry {
        Symmetry::General => return Ok(stored),
        Symmetry::Symmetric => (1.0, "symmetric"),
        Symmetry::Skew => (-1.0, "skew-symmetric"),
    };
    let mut entries = stored.entries().to_vec();
    for &Entry { row, column, value } in stored.entries() {
        match stored.get(column, row) {
            None => entries.push(Entry {
                row: column,
                column: row,
                value: sign * value,
            }),
            Some(opposite) if opposite == sign * value => {}
            Some(opposite) => {
                let (row, column) = (row + 1, column + 1);
                return Err(Cause::Contradiction {
                    symmetry,
                    row,
                    column,
                    value,
                    opposite,
                });
            }
        }
    }
    Ok(Coo::new(stored.rows(), stored.columns(), entries))
}
