//! What a failed check or a print says. A device records only a site's index and the values.

use std::fmt;
use std::sync::Arc;

use crate::{Constant, Location, Type};

/// The most values that one check or print may show.
pub const MAX_MESSAGE_VALUES: usize = 32;

/// Makes text on the host from the bits of some values, each extended by [`Type::wrap`].
pub type Formatter = Arc<dyn Fn(&[u64]) -> String + Send + Sync>;

/// A part of a message.
#[derive(Clone)]
pub enum Piece {
    /// Fixed text.
    Text(String),
    /// The next value.
    Value(Type),
    /// The next values, as a function shows them.
    Formatted(Vec<Type>, Formatter),
    /// The rank of the block.
    Block,
    /// The rank of the thread in its block.
    Thread,
}

impl Piece {
    fn value_types(&self) -> &[Type] {
        match self {
            Self::Value(ty) => std::slice::from_ref(ty),
            Self::Formatted(types, _) => types,
            Self::Text(_) | Self::Block | Self::Thread => &[],
        }
    }
}

impl fmt::Debug for Piece {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(text) => text.fmt(f),
            Self::Value(_) | Self::Formatted(..) => self.value_types().fmt(f),
            Self::Block => f.write_str("Block"),
            Self::Thread => f.write_str("Thread"),
        }
    }
}

/// Text with holes for a thread's values.
#[derive(Clone, Debug)]
pub struct Message(pub Vec<Piece>);

impl Message {
    /// The types of the values that it shows, in order.
    pub fn value_types(&self) -> impl Iterator<Item = Type> {
        self.0.iter().flat_map(Piece::value_types).copied()
    }

    /// The text for one thread. Bits of `values` above each type's width are ignored.
    pub fn describe(&self, block: u64, thread: u32, values: &[u64]) -> String {
        let mut values = values.iter().copied();
        let mut next = |ty: &Type| Constant::from_bits(*ty, values.next().unwrap_or(0));
        let show = |piece: &Piece| match piece {
            Piece::Text(text) => text.clone(),
            Piece::Value(ty) => next(ty).to_string(),
            Piece::Formatted(types, format) => {
                format(&types.iter().map(|ty| next(ty).bits()).collect::<Vec<_>>())
            }
            Piece::Block => block.to_string(),
            Piece::Thread => thread.to_string(),
        };
        self.0.iter().map(show).collect()
    }
}

/// The fixed part of a [`Check`](crate::Op::Check).
#[derive(Clone, Debug)]
pub struct FaultSite {
    /// The source of the check.
    pub location: Location,
    /// What it says when it fails.
    pub message: Message,
}

/// The fixed part of a [`Print`](crate::Op::Print).
#[derive(Clone, Debug)]
pub struct PrintSite {
    /// Where the text goes.
    pub stream: Stream,
    /// The text, with its line ending if it has one.
    pub message: Message,
}

/// One of the process's output streams.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    /// Standard output.
    Stdout,
    /// Standard error.
    Stderr,
}
