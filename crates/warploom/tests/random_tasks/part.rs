//! The data of a program, and parts of them.

use std::fmt;
use std::ops::{Range, RangeInclusive};

/// A program's name for a datum. It names another once the first is dropped and remade.
pub type Slot = usize;

pub const WORDS: RangeInclusive<Slot> = 0..=5;
pub const PAIRS: RangeInclusive<Slot> = 6..=7;
pub const FLAGS: RangeInclusive<Slot> = 8..=9;
pub const TOKENS: RangeInclusive<Slot> = 10..=11;
/// Words that only loops use, one for each recording.
pub const COUNTERS: Slot = 12;
pub const SLOTS: usize = 13;

/// The type of a datum's elements. The model holds each as a word.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Word,
    Pair,
    Flag,
    Token,
}

impl Kind {
    pub fn of(slot: Slot) -> Self {
        let others = [
            (PAIRS, Self::Pair),
            (FLAGS, Self::Flag),
            (TOKENS, Self::Token),
        ];
        let found = others.into_iter().find(|(slots, _)| slots.contains(&slot));
        found.map_or(Self::Word, |(_, kind)| kind)
    }

    /// What is left of a word once it has been an element.
    pub fn narrow(self, word: u32) -> u32 {
        match self {
            Self::Word | Self::Token => word,
            Self::Pair => word & 0xff_ffff,
            Self::Flag => word & 1,
        }
    }
}

/// What a handle to a part holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Scalar,
    Row,
    Plane,
    Cuboid,
}

/// The elements from `start` on are seen in `shape`, and this is a window on those.
#[derive(Clone)]
pub struct Part {
    pub slot: Slot,
    pub form: Form,
    pub start: usize,
    pub shape: [usize; 3],
    pub window: [Range<usize>; 3],
}

impl Part {
    pub fn row(slot: Slot, range: Range<usize>) -> Self {
        Self {
            slot,
            form: Form::Row,
            start: 0,
            shape: [1, 1, range.end],
            window: [0..1, 0..1, range],
        }
    }

    pub fn scalar(slot: Slot, index: usize) -> Self {
        let form = Form::Scalar;
        Self {
            form,
            ..Self::row(slot, index..index + 1)
        }
    }

    /// The elements that are seen in its shape.
    pub fn base(&self) -> Range<usize> {
        self.start..self.start + self.shape.iter().product::<usize>()
    }

    pub fn len(&self) -> usize {
        self.window.iter().map(Range::len).product()
    }

    /// Where its `n`th element, row by row, is in the datum.
    pub fn index(&self, n: usize) -> usize {
        let ([_, height, width], [planes, rows, columns]) = (self.shape, &self.window);
        let z = planes.start + n / columns.len() / rows.len();
        let y = rows.start + n / columns.len() % rows.len();
        self.start + (z * height + y) * width + columns.start + n % columns.len()
    }

    pub fn indices(&self) -> impl Iterator<Item = usize> {
        (0..self.len()).map(|n| self.index(n))
    }

    /// From its first element to its last.
    pub fn span(&self) -> Range<usize> {
        self.index(0)..self.index(self.len() - 1) + 1
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.slot == other.slot && {
            let ours: Vec<_> = self.indices().collect();
            other.indices().any(|i| ours.binary_search(&i).is_ok())
        }
    }
}

impl fmt::Debug for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            slot,
            start,
            shape,
            window,
            ..
        } = self;
        match self.form {
            Form::Scalar => write!(f, "d{slot}[{}]", self.index(0)),
            Form::Row => write!(f, "d{slot}[{:?}]", self.span()),
            Form::Plane => write!(
                f,
                "d{slot}[{start}.. as {:?}]{:?}",
                &shape[1..],
                &window[1..]
            ),
            Form::Cuboid => write!(f, "d{slot}[{start}.. as {shape:?}]{window:?}"),
        }
    }
}
