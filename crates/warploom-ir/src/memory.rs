//! The arrays that a kernel accesses.

use std::fmt;

use crate::{Handle, Operand, Param, Type};

/// What an array is made of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Element {
    /// Scalars of one type.
    Scalar(Type),
    /// Records of this many bytes, never 0. They hold scalars of any types, each aligned to its
    /// size, and a kernel accesses any one byte with one type only.
    Record(usize),
}

impl Element {
    /// The size in bytes.
    pub fn size(self) -> usize {
        match self {
            Self::Scalar(ty) => ty.size(),
            Self::Record(bytes) => bytes,
        }
    }
}

impl From<Type> for Element {
    fn from(ty: Type) -> Self {
        Self::Scalar(ty)
    }
}

impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Scalar(ty) => ty.fmt(f),
            Self::Record(bytes) => write!(f, "{bytes} bytes"),
        }
    }
}

/// What a kernel does to a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Access {
    /// Never writes it.
    Read,
    /// May read and write it.
    ReadWrite,
    /// May read and write it, but has no use for the contents from before the launch.
    Overwrite,
}

impl Access {
    /// Whether the contents from before the launch matter.
    pub fn reads(self) -> bool {
        self != Self::Overwrite
    }

    /// Whether the launch may change the contents.
    pub fn writes(self) -> bool {
        self != Self::Read
    }
}

/// An array in device memory that the launch passes. One that is written aliases no other.
#[derive(Clone, Debug)]
pub struct Buffer {
    /// Its name in the source: any text, and not unique.
    pub name: String,
    /// What it is made of.
    pub element: Element,
    /// What the kernel does to it.
    pub access: Access,
}

/// An array that each block has to itself. It starts with unspecified contents.
#[derive(Clone, Debug)]
pub struct SharedArray {
    /// What it is made of.
    pub element: Element,
    /// The number of elements, which may be 0.
    pub len: SharedLen,
}

/// The number of elements in a [`SharedArray`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SharedLen {
    /// The same in every launch.
    Fixed(usize),
    /// The value of a `U64` param.
    Param(Handle<Param>),
}

impl SharedArray {
    /// The size in a launch with these params, padded to 8 bytes, or `usize::MAX` if it is more.
    pub fn bytes(&self, params: &[u64]) -> usize {
        let len = match self.len {
            SharedLen::Fixed(len) => len,
            SharedLen::Param(param) => params[param.index()] as usize,
        };
        let bytes = len.saturating_mul(self.element.size());
        bytes.checked_next_multiple_of(8).unwrap_or(usize::MAX)
    }
}

/// An array that each thread has to itself. The thread writes each scalar before reading it, and
/// never atomically.
#[derive(Clone, Debug)]
pub struct PrivateArray {
    /// Its name in the source: any text, and not unique.
    pub name: String,
    /// What it is made of.
    pub element: Element,
    /// The number of elements, never 0.
    pub len: usize,
}

impl PrivateArray {
    /// The size of one thread's copy, or `usize::MAX` if it is more.
    pub fn bytes(&self) -> usize {
        self.len.saturating_mul(self.element.size())
    }
}

/// A read-only array whose contents are part of the kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Table {
    /// What it is made of.
    pub element: Element,
    /// The contents, little-endian and never empty.
    pub bytes: Vec<u8>,
}

/// An array.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Memory {
    /// One for the whole launch.
    Buffer(Handle<Buffer>),
    /// One for each block.
    Shared(Handle<SharedArray>),
    /// One for each thread.
    Private(Handle<PrivateArray>),
    /// One for every launch.
    Table(Handle<Table>),
}

/// One scalar in an array.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Address {
    /// The array.
    pub memory: Memory,
    /// The scalar's type.
    pub ty: Type,
    /// A `U64` that counts `ty`s from the array's start, and is in range for every active lane.
    pub index: Operand,
}
