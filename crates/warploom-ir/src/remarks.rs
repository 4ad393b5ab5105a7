//! What a checker needs to know of the source, beyond the code that runs.

use rustc_hash::FxHashMap;

use crate::{FaultSite, Handle, Memory, MemoryOrder, Operand};

/// The most values that one [`Note`](crate::Op::Note) has.
pub const MAX_NOTE_VALUES: usize = 3;

/// What a thread tells a checker as it runs. Each value is a `U64`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Note {
    /// It begins the work for an index, which has a value for each axis. To the user it is now
    /// another thread.
    Index,
    /// It has launched the child whose record has the given number.
    Launch,
    /// The same, for a continuation.
    LaunchAfter,
    /// It begins in the launch with the given record, in the block of the given rank there.
    Enter,
    /// It returns from a function that has a barrier. If it does nothing more, no barrier expects it.
    Leave,
    /// The compare-and-exchange that comes next has these orders, for success and for failure.
    Orders([MemoryOrder; 2]),
    /// The checker's own, with values of any type.
    Probe(u16),
}

/// Facts about a whole kernel. Passes and other back ends take no notice of them.
#[derive(Clone, Debug, Default)]
pub struct Remarks {
    /// An array that is not here is the runtime's own, such as a queue, and may be read while unwritten.
    pub variables: FxHashMap<Memory, Variable>,
    /// The checks that stand for what `unsafe` code has promised.
    pub promises: Vec<Handle<FaultSite>>,
    /// Whether the places of its launch are sure to run at the same time.
    pub places_meet: bool,
}

/// An array, as the source knows it.
#[derive(Clone, Debug)]
pub struct Variable {
    /// None until the source gives it one.
    pub name: Option<&'static str>,
    /// What it is for.
    pub purpose: Purpose,
    /// How the source names its elements.
    pub indexing: Indexing,
    /// If each element is an array, the size in bytes of that one's elements, and so on inwards.
    pub inner_sizes: Vec<usize>,
    /// If the launch passes only a window, which has no gaps, the position of its first element.
    pub window_start: Option<Operand>,
}

/// What a [`Variable`] is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// It is an argument's data.
    Data,
    /// It is shared or scratch memory.
    Scratch,
    /// It is a collective's shared memory, which carries nothing from one call to the next.
    Collective,
    /// Each element is one thread's, whichever index that is working on.
    Partials,
}

/// How the source names the elements of a [`Variable`].
#[derive(Clone, Debug)]
pub enum Indexing {
    /// There is just one.
    One,
    /// By their positions.
    Slice,
    /// By a position on each axis. These are the length and the stride of each, outermost first, as
    /// params or constants.
    Axes(Vec<[Operand; 2]>),
}
