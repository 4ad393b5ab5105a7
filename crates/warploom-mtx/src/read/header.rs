//! The banner and the size line.

use std::io::Read;

use super::lines::{Line, Lines};
use crate::error::{Cause, ReadError};

/// What a file is read as.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Meaning {
    Matrix,
    /// Only the positions count, so the values may be any numbers.
    Graph,
}

/// What each line of the body holds.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Layout {
    /// A value. The positions are implied, column by column.
    Array,
    /// A position and a value.
    Coordinate,
    /// A position, whose value is 1.
    Pattern,
    /// A position and two parts of a value, which only a graph may have.
    Complex,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Symmetry {
    General,
    Symmetric,
    Skew,
}

pub(super) struct Header {
    pub meaning: Meaning,
    pub layout: Layout,
    pub symmetry: Symmetry,
    pub rows: u32,
    pub columns: u32,
    /// How many entries the body is said to hold. Nothing may be allocated on its word.
    pub promised: u64,
}

impl Header {
    pub fn read(lines: &mut Lines<impl Read>, meaning: Meaning) -> Result<Self, ReadError> {
        let (layout, symmetry) = loop {
            let line = lines.next()?.ok_or(Cause::Empty)?;
            if line.text.contains('\0') {
                return Err(Cause::Binary.into());
            }
            if !line.text.trim().is_empty() {
                break parse_banner(&line.text, meaning).map_err(|cause| cause.at(line.number))?;
            }
        };
        while let Some(line) = lines.next()? {
            if line.fields().next().is_some() {
                return Self::parse_size(&line, meaning, layout, symmetry)
                    .map_err(|cause| cause.at(line.number));
            }
        }
        Err(Cause::NoSize.at(lines.count()))
    }

    fn parse_size(
        line: &Line,
        meaning: Meaning,
        layout: Layout,
        symmetry: Symmetry,
    ) -> Result<Self, Cause> {
        let malformed = |expected| Cause::Size {
            expected,
            found: line.text.as_ref().into(),
        };
        let numbers: Option<Vec<u64>> = line.fields().map(|field| field.parse().ok()).collect();
        let (rows, columns, listed) = match (layout, numbers.as_deref()) {
            (Layout::Array, Some(&[rows, columns])) => (rows, columns, None),
            (Layout::Array, _) => return Err(malformed("ROWS COLUMNS")),
            (_, Some(&[rows, columns, entries])) => (rows, columns, Some(entries)),
            _ => return Err(malformed("ROWS COLUMNS ENTRIES")),
        };
        let dimension = |size| u32::try_from(size).map_err(|_| Cause::Dimension(size));
        let (rows, columns) = (dimension(rows)?, dimension(columns)?);
        if meaning == Meaning::Graph && rows != columns {
            return Err(Cause::OblongGraph { rows, columns });
        }
        if symmetry != Symmetry::General && rows != columns {
            return Err(Cause::NotSquare { rows, columns });
        }
        let all = u64::from(rows) * u64::from(columns);
        let promised = listed.unwrap_or_else(|| match symmetry {
            Symmetry::General => all,
            Symmetry::Symmetric => (all + u64::from(rows)) / 2,
            Symmetry::Skew => (all - u64::from(rows)) / 2,
        });
        Ok(Self {
            meaning,
            layout,
            symmetry,
            rows,
            columns,
            promised,
        })
    }

    /// The positions of an array's values, in the order of the file.
    pub fn array_positions(&self) -> impl Iterator<Item = (u32, u32)> {
        (0..self.columns).flat_map(|column| {
            let first_row = match self.symmetry {
                Symmetry::General => 0,
                Symmetry::Symmetric => column,
                Symmetry::Skew => column + 1,
            };
            (first_row..self.rows).map(move |row| (row, column))
        })
    }
}

fn parse_banner(text: &str, meaning: Meaning) -> Result<(Layout, Symmetry), Cause> {
    let lowercase = text.trim_start().to_lowercase();
    // The format asks for two percent signs, but some collections write one.
    let words: Vec<&str> = lowercase
        .trim_start_matches('%')
        .split_whitespace()
        .collect();
    let ["matrixmarket", object, format, field, symmetry, ..] = words[..] else {
        return Err(Cause::Banner(text.into()));
    };
    let unknown = |word: &str, expected| Cause::BannerWord {
        found: word.into(),
        expected,
    };
    if object != "matrix" {
        return Err(unknown(object, "`matrix`"));
    }
    let layout = match format {
        "array" if meaning == Meaning::Graph => return Err(Cause::DenseGraph),
        "array" => Layout::Array,
        "coordinate" => Layout::Coordinate,
        _ => return Err(unknown(format, "`coordinate` or `array`")),
    };
    let layout = match field {
        "real" | "double" | "integer" | "unsigned-integer" => layout,
        "pattern" if layout == Layout::Array => return Err(Cause::PatternArray),
        "pattern" => Layout::Pattern,
        "complex" if meaning == Meaning::Graph => Layout::Complex,
        "complex" => return Err(Cause::Complex),
        _ => return Err(unknown(field, "`real`, `integer` or `pattern`")),
    };
    let symmetry = match symmetry {
        "general" => Symmetry::General,
        // A real Hermitian matrix is symmetric.
        "symmetric" | "hermitian" => Symmetry::Symmetric,
        "skew-symmetric" => Symmetry::Skew,
        _ => {
            return Err(unknown(
                symmetry,
                "`general`, `symmetric` or `skew-symmetric`",
            ));
        }
    };
    Ok((layout, symmetry))
}
