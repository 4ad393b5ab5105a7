//! One line of the body.

use std::num::IntErrorKind;

use super::header::{Header, Layout, Meaning, Symmetry};
use super::lines::Line;
use crate::Entry;
use crate::error::{Axis, Cause};

/// Parses the entry on `line`. `implied` is its position, if the file is an array.
pub(super) fn parse_entry(
    line: &Line,
    header: &Header,
    implied: Option<(u32, u32)>,
) -> Result<Entry, Cause> {
    let malformed = || Cause::Entry {
        expected: match header.layout {
            Layout::Array => "VALUE",
            Layout::Coordinate => "ROW COLUMN VALUE",
            Layout::Pattern => "ROW COLUMN",
            Layout::Complex => "ROW COLUMN REAL IMAGINARY",
        },
        found: line.text.as_ref().into(),
    };
    let mut fields = line.fields();
    let mut field = || fields.next().ok_or_else(malformed);
    let (row, column) = match implied {
        Some(position) => position,
        None => (
            parse_index(field()?, Axis::Row, header.rows)?,
            parse_index(field()?, Axis::Column, header.columns)?,
        ),
    };
    let mut number = || parse_value(field()?, header.meaning);
    let value = match header.layout {
        Layout::Pattern => 1.0,
        Layout::Array | Layout::Coordinate => number()?,
        Layout::Complex => number()?.hypot(number()?),
    };
    if fields.next().is_some() {
        return Err(malformed());
    }
    let is_skew = header.meaning == Meaning::Matrix && header.symmetry == Symmetry::Skew;
    if is_skew && row == column && value != 0.0 {
        return Err(Cause::SkewDiagonal);
    }
    Ok(Entry { row, column, value })
}

/// Whether the file stops in `line`, and the line is only the beginning of an entry.
///
/// A cut between two digits of the last value looks like a file with no final line end.
pub(super) fn is_cut_short(line: &Line, layout: Layout) -> bool {
    let needed = match layout {
        Layout::Array => 1,
        Layout::Pattern => 2,
        Layout::Coordinate => 3,
        Layout::Complex => 4,
    };
    let lacks_digits =
        |field| parse_number(field).is_none() && parse_number(&format!("{field}0")).is_some();
    line.unterminated
        && (line.fields().count() < needed || line.fields().last().is_some_and(lacks_digits))
}

/// Parses an index that counts from 1 into one that counts from 0.
fn parse_index(field: &str, axis: Axis, size: u32) -> Result<u32, Cause> {
    use IntErrorKind::{NegOverflow, PosOverflow};
    match field.parse::<i64>() {
        Ok(index) if (1..=i64::from(size)).contains(&index) => Ok(index as u32 - 1),
        Err(error) if !matches!(error.kind(), PosOverflow | NegOverflow) => Err(Cause::Index {
            axis,
            found: field.into(),
        }),
        _ => Err(Cause::OutOfRange {
            axis,
            found: field.into(),
            size,
        }),
    }
}

fn parse_value(field: &str, meaning: Meaning) -> Result<f64, Cause> {
    match parse_number(field) {
        Some(value) if value.is_finite() || meaning == Meaning::Graph => Ok(value),
        Some(_) => Err(Cause::NotFinite(field.into())),
        None => Err(Cause::Number(field.into())),
    }
}

fn parse_number(field: &str) -> Option<f64> {
    field.parse().ok().or_else(|| parse_fortran(field))
}

/// Fortran writes `1.5D+02`, and leaves the letter out of a three-digit exponent: `1.5-102`.
fn parse_fortran(field: &str) -> Option<f64> {
    let (mantissa, exponent) = field.split_once(['D', 'd']).or_else(|| {
        let (mantissa, exponent) = field.split_at(field.rfind(['+', '-'])?);
        (mantissa.contains('.') && exponent.len() == "+100".len()).then_some((mantissa, exponent))
    })?;
    format!("{mantissa}e{exponent}").parse().ok()
}
