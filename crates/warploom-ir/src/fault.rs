//! What a failed check says.

use crate::{Constant, Location, Type};

/// The most values that one check may report.
pub const MAX_FAULT_VALUES: usize = 8;

/// A part of a fault's message.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Piece {
    /// Fixed text.
    Text(String),
    /// The check's next value.
    Value(Type),
    /// The rank of the block that failed.
    Block,
    /// The rank of the thread that failed, within its block.
    Thread,
}

/// The fixed part of a fault. A device records only the site's index and the values.
#[derive(Clone, Debug)]
pub struct FaultSite {
    /// The source of the check.
    pub location: Location,
    /// The message.
    pub message: Vec<Piece>,
}

impl FaultSite {
    /// The types of the values that the message shows, in order.
    pub fn value_types(&self) -> impl Iterator<Item = Type> {
        self.message.iter().filter_map(|piece| match piece {
            Piece::Value(ty) => Some(*ty),
            _ => None,
        })
    }

    /// The message for one failure. Bits of `values` above each type's width are ignored.
    pub fn describe(&self, block: u64, thread: u32, values: &[u64]) -> String {
        let mut values = values.iter().copied();
        let show = |piece: &Piece| match piece {
            Piece::Text(text) => text.clone(),
            Piece::Value(ty) => Constant::from_bits(*ty, values.next().unwrap_or(0)).to_string(),
            Piece::Block => block.to_string(),
            Piece::Thread => thread.to_string(),
        };
        self.message.iter().map(show).collect()
    }
}
