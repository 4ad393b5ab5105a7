//! What can be wrong with a file, in words for its owner.

use std::fmt;
use std::io;
use std::path::{Path, PathBuf};

/// Why a file could not be read. It displays as one line: the file, the line if any, the cause.
#[derive(Debug)]
pub struct ReadError {
    path: Option<PathBuf>,
    line: Option<u64>,
    cause: Cause,
}

impl ReadError {
    pub(crate) fn in_file(self, path: &Path) -> Self {
        Self {
            path: Some(path.to_owned()),
            ..self
        }
    }
}

impl From<Cause> for ReadError {
    fn from(cause: Cause) -> Self {
        Self {
            path: None,
            line: None,
            cause,
        }
    }
}

impl fmt::Display for ReadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(path) = &self.path {
            write!(f, "{}: ", path.display())?;
        }
        if let Some(line) = self.line {
            write!(f, "line {line}: ")?;
        }
        self.cause.fmt(f)
    }
}

impl std::error::Error for ReadError {}

/// Rows and columns in these messages count from 1, as the file does.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Cause {
    #[error("cannot read the file: {0}")]
    Io(#[from] io::Error),
    #[error("the file is empty")]
    Empty,
    #[error("the file is compressed with gzip; unpack it first")]
    Gzip,
    #[error("the file is binary, not Matrix Market text; if it is an archive, unpack it first")]
    Binary,
    #[error("the line is longer than {0} bytes, so this is not Matrix Market text")]
    LongLine(usize),
    #[error(
        "expected a Matrix Market banner such as `%%MatrixMarket matrix coordinate real general`, \
         found {0}"
    )]
    Banner(Quote),
    #[error("the banner has {found} in place of {expected}")]
    BannerWord {
        found: Quote,
        expected: &'static str,
    },
    #[error("the matrix is complex; only real, integer and pattern matrices are supported")]
    Complex,
    #[error("the banner says `array` and `pattern`, but an array must have values")]
    PatternArray,
    #[error("the file is truncated: it ends before its size line")]
    NoSize,
    #[error("expected the size line `{expected}` in whole numbers, found {found}")]
    Size {
        expected: &'static str,
        found: Quote,
    },
    #[error("the matrix is too large: {0} rows or columns, and at most {max} are supported", max = u32::MAX)]
    Dimension(u64),
    #[error(
        "the matrix is not square ({rows} x {columns}), so it cannot have the banner's symmetry"
    )]
    NotSquare { rows: u32, columns: u32 },
    #[error("the matrix is not square ({rows} x {columns}), so it is not a graph")]
    OblongGraph { rows: u32, columns: u32 },
    #[error("the file is a dense `array`; list the edges of a graph in `coordinate` form")]
    DenseGraph,
    #[error("expected an entry `{expected}`, found {found}")]
    Entry {
        expected: &'static str,
        found: Quote,
    },
    #[error("the {axis} index {found} is not a whole number")]
    Index { axis: Axis, found: Quote },
    #[error("the {axis} index {found} is out of range: {axis}s run from 1 to {size}")]
    OutOfRange { axis: Axis, found: Quote, size: u32 },
    #[error("the value {0} is not a number such as 1.5 or -2e-3")]
    Number(Quote),
    #[error("the value {0} is not a finite number in double precision")]
    NotFinite(Quote),
    #[error("the diagonal of a skew-symmetric matrix must be zero")]
    SkewDiagonal,
    #[error("the file is truncated: it ends in the middle of entry {entry} of {promised}")]
    CutEntry { entry: u64, promised: u64 },
    #[error("the file is truncated: its header promises {promised} entries, but it holds {found}")]
    TooFew { promised: u64, found: u64 },
    #[error("the file holds more entries than the {0} that its header promises")]
    TooMany(u64),
    #[error("the duplicates of entry ({row}, {column}) overflow when summed")]
    SumOverflow { row: u32, column: u32 },
    #[error(
        "the matrix is not {symmetry}, as its banner says: entry ({row}, {column}) is {value:?}, \
         but ({column}, {row}) is {opposite:?}; store one triangle, or say `general`"
    )]
    Contradiction {
        symmetry: &'static str,
        row: u32,
        column: u32,
        value: f64,
        opposite: f64,
    },
}

impl Cause {
    pub(crate) fn at(self, line: u64) -> ReadError {
        ReadError {
            path: None,
            line: Some(line),
            cause: self,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Axis {
    Row,
    Column,
}

impl fmt::Display for Axis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Row => "row",
            Self::Column => "column",
        })
    }
}

/// Text from a file, made short and safe to print.
#[derive(Debug)]
pub(crate) struct Quote(Box<str>);

impl From<&str> for Quote {
    fn from(text: &str) -> Self {
        const MAX_CHARS: usize = 60;
        let mut chars = text.trim().chars();
        let head = chars.by_ref().take(MAX_CHARS);
        let mut quote: String = head.flat_map(char::escape_debug).collect();
        if chars.next().is_some() {
            quote.push_str("...");
        }
        Self(quote.into())
    }
}

impl fmt::Display for Quote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}`", self.0)
    }
}
