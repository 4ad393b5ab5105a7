//! The shape of a type: a tree of scalars, and where each lies in memory.
//!
//! Parts lie in order, each aligned to its largest scalar, as in a `repr(C)` struct. An enum is its
//! tag and then the fields of every variant, so each byte only ever holds one type of scalar.

use std::sync::Arc;

use warploom_ir::{Element, Type};

use super::syntax::End;

/// The scalars of a type.
#[derive(Clone, Debug, PartialEq)]
pub enum Layout {
    /// One scalar.
    Scalar(Type),
    /// A tuple, a struct or an enum.
    Parts(Form, Arc<[Layout]>),
    /// An array, and its length.
    Array(Arc<Layout>, usize),
    /// The reference in an `Option<&T>`. It has no scalars, and is never in memory.
    Reference,
}

/// What kind of thing a list of parts makes up.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    /// A tuple.
    Tuple,
    /// An array.
    Array,
    /// A struct or a variant, and its fields' names.
    Struct(&'static [&'static str]),
    /// An enum: the position of the current variant, then a struct for each variant.
    Enum(&'static Variants),
    /// A start and an end.
    Range(End),
}

/// The variants of an enum.
#[derive(Debug, PartialEq)]
pub struct Variants {
    /// In order of declaration.
    pub names: &'static [&'static str],
    /// What `as` gives for each, and what a derived order goes by. If empty, their positions.
    pub discriminants: &'static [i64],
}

impl Variants {
    /// The type of the enum's tag.
    pub(crate) fn tag(&self) -> Type {
        match self.names.len() {
            ..=2 => Type::Bool,
            3..=256 => Type::U8,
            _ => Type::U32,
        }
    }
}

impl Form {
    /// The position of the field, or of the variant's struct, with this name.
    pub(crate) fn position(self, name: &str) -> Option<usize> {
        let among = |names: &[&str]| names.iter().position(|&known| known == name);
        match self {
            Self::Tuple | Self::Array => name.parse().ok(),
            Self::Struct(fields) => among(fields),
            Self::Enum(variants) => among(variants.names).map(|tag| tag + 1),
            Self::Range(_) => among(&["start", "end"]),
        }
    }
}

impl Layout {
    /// The layout of a struct or a variant.
    pub fn record<const N: usize>(names: &'static [&'static str], fields: [Self; N]) -> Self {
        Self::Parts(Form::Struct(names), fields.into())
    }

    /// The layout of an enum, from that of each variant.
    pub fn enumeration<const N: usize>(variants: &'static Variants, each: [Self; N]) -> Self {
        let tag = Self::Scalar(variants.tag());
        Self::Parts(
            Form::Enum(variants),
            std::iter::once(tag).chain(each).collect(),
        )
    }

    /// The number of scalars, or `usize::MAX` if there are more.
    pub(crate) fn scalars(&self) -> usize {
        match self {
            Self::Scalar(_) => 1,
            Self::Parts(_, parts) => parts
                .iter()
                .map(Self::scalars)
                .fold(0, usize::saturating_add),
            Self::Array(element, len) => element.scalars().saturating_mul(*len),
            Self::Reference => 0,
        }
    }

    pub(crate) fn alignment(&self) -> usize {
        match self {
            Self::Scalar(ty) => ty.size(),
            Self::Parts(_, parts) => parts.iter().map(Self::alignment).max().unwrap_or(1),
            Self::Array(element, _) => element.alignment(),
            Self::Reference => 1,
        }
    }

    /// The size in bytes.
    pub(crate) fn size(&self) -> usize {
        match self {
            Self::Scalar(ty) => ty.size(),
            Self::Parts(_, parts) => {
                let end = placed(parts)
                    .last()
                    .map_or(0, |(at, last)| at + last.size());
                end.next_multiple_of(self.alignment())
            }
            Self::Array(element, len) => element.size() * len,
            Self::Reference => 0,
        }
    }

    /// What the IR calls an element of an array with this layout. It takes at least a byte, so
    /// that an array's size gives its length.
    pub(crate) fn element(&self) -> Element {
        match self {
            Self::Scalar(ty) => Element::Scalar(*ty),
            _ => Element::Record(self.size().max(1)),
        }
    }

    /// The offset in bytes and the type of each scalar, in order.
    pub(crate) fn offsets(&self) -> Vec<(usize, Type)> {
        let moved = |at: usize, part: &Self| {
            let offsets = part.offsets().into_iter();
            offsets.map(move |(offset, ty)| (at + offset, ty))
        };
        match self {
            Self::Scalar(ty) => vec![(0, *ty)],
            Self::Parts(_, parts) => placed(parts)
                .flat_map(|(at, part)| moved(at, part))
                .collect(),
            Self::Array(element, len) => {
                let starts = (0..*len).map(|n| n * element.size());
                starts.flat_map(|at| moved(at, element)).collect()
            }
            Self::Reference => Vec::new(),
        }
    }
}

/// Each part, after its offset in bytes.
pub(crate) fn placed(parts: &[Layout]) -> impl Iterator<Item = (usize, &Layout)> {
    parts.iter().scan(0_usize, |end, part| {
        let at = end.next_multiple_of(part.alignment());
        *end = at + part.size();
        Some((at, part))
    })
}
