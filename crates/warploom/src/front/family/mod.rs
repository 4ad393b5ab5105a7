//! Builds the kernels that a root's nested launches need. [`crate::nested`] says how they run.
//!
//! Lowering a [`launch`] finds a kind of child, whose [`arguments`] are scalars and positions in the
//! root's buffers. Once the root is built, [`members`] builds each kind, which may find more.

mod ancestry;
mod arguments;
mod launch;
mod members;
mod shape;

use warploom_hal::{self as hal, KernelId};
use warploom_ir::{Access, Buffer, Handle, Input, Memory, Operand, Type};

use super::extras::Cells;
use super::lower::{Lowered, Lowering};
use super::shape::{ExtraBuffer, ExtraLen, Sharers};
use super::twin::Callee;
use super::value::Val;
use crate::nested::{Limits, queue};
use crate::{Element, MemoryScope, SharedElement, device};
use ancestry::Ancestry;
pub use arguments::Parameter;
use arguments::Passed;
pub(crate) use members::{Offspring, build_members};
use shape::BlockShape;
pub(crate) use shape::{outermost_level, with_level, with_scratch};

/// All that a kernel and its nested launches depend on, beyond their code and their entry.
#[derive(Clone, Copy)]
pub(crate) struct Rules {
    pub limits: Limits,
    pub device: hal::Limits,
    /// The root's.
    pub id: KernelId,
    /// Whether it is for a checker.
    pub is_checked: bool,
}

/// When a nested launch may begin.
#[device]
#[derive(Clone, Copy, PartialEq, Eq, Element)]
pub(crate) enum When {
    /// In the next wave: it is a child.
    Next,
    /// After the launching grid and its descendants: it is a continuation.
    After,
}

/// A kernel, as kernel code names it in a launch.
pub(crate) struct ChildKernel {
    pub callee: fn() -> Callee,
    /// All but the first.
    pub parameters: Vec<Parameter>,
}

/// What the members of one family have found so far. Each hands it to the next.
pub(crate) struct Family {
    pub rules: Rules,
    kinds: Vec<Kind>,
    ancestry: Ancestry,
    /// They are declared when the root first needs them.
    buffers: Option<Buffers>,
    /// If the member being built is a child, its read-only view of the queue.
    settled: Option<Handle<Buffer>>,
    /// And its own launch, once it has found that.
    own: Option<Own>,
}

/// A kernel that has its own member, for all the launches that are alike in these ways.
#[derive(Clone)]
struct Kind {
    callee: fn() -> Callee,
    shape: BlockShape,
    arguments: Vec<Passed>,
    records: queue::Kind,
}

#[derive(Clone, Copy)]
struct Buffers {
    queue: Handle<Buffer>,
    history: Option<Handle<Buffer>>,
}

/// What a child knows of its own launch.
#[derive(Clone, Copy)]
struct Own {
    block: Operand,
    blocks: Operand,
    depth: Operand,
    lineage: Operand,
    id: Operand,
}

/// The buffer through which the kernel code of [`crate::nested`] makes an access.
#[derive(Clone, Copy)]
pub(crate) enum Through {
    Queue,
    /// Back ends know that all of a block's threads read the same from this one.
    SettledQueue,
    History,
}

impl Family {
    pub fn new(rules: Rules) -> Self {
        Self {
            rules,
            kinds: Vec::new(),
            ancestry: Ancestry::default(),
            buffers: None,
            settled: None,
            own: None,
        }
    }

    /// Whether the member being built is a child.
    pub fn is_in_child(&self) -> bool {
        self.own.is_some()
    }

    /// The size of the queue so far.
    fn queue_words(&self) -> usize {
        let sides = |kind: &Kind| 2 * self.rules.limits.pending * kind.records.words;
        queue::HEADER + self.kinds.iter().map(sides).sum::<usize>()
    }
}

impl Lowering {
    /// The rank of this thread's block in its place's grid.
    pub fn own_block(&self) -> Operand {
        (self.family.own).map_or(Input::BlockRank.into(), |own| own.block)
    }

    /// The number of blocks in that grid.
    pub fn own_blocks(&self) -> Operand {
        (self.family.own).map_or(Input::BlockCount.into(), |own| own.blocks)
    }

    pub fn launch_depth(&self) -> Operand {
        (self.family.own).map_or(Operand::constant(0_usize), |own| own.depth)
    }

    /// A reference to the `T` at a word, which is known to be within the buffer.
    pub fn overlay<T: SharedElement>(&mut self, through: Through, word: &Val) -> Lowered<Val> {
        let (word, cells) = (self.scalar(word)?, Cells::of::<T>());
        let scope = match through {
            Through::Queue | Through::SettledQueue => MemoryScope::Device,
            Through::History => MemoryScope::System,
        };
        Ok(cells.at_word(self.memory_of(through), scope, word))
    }

    fn memory_of(&mut self, through: Through) -> Memory {
        let buffers = self.family_buffers();
        Memory::Buffer(match (through, self.family.settled) {
            (Through::History, _) => buffers.history.expect("the history is on"),
            (Through::SettledQueue, Some(settled)) => settled,
            (Through::Queue | Through::SettledQueue, _) => buffers.queue,
        })
    }

    fn family_buffers(&mut self) -> Buffers {
        if let Some(buffers) = self.family.buffers {
            return buffers;
        }
        let has_history = self.family.rules.limits.history > 0;
        let mut declare = |name, len, sharers, access| {
            let wanted = ExtraBuffer {
                element_size: Type::U64.size(),
                len,
                sharers,
            };
            self.declare_extra(name, Type::U64.into(), access, wanted)
        };
        let queue = declare("queue", ExtraLen::Queue, Sharers::Place, Access::Overwrite);
        let history = has_history.then(|| {
            declare(
                "history",
                ExtraLen::History,
                Sharers::Launch,
                Access::ReadWrite,
            )
        });
        *self.family.buffers.insert(Buffers { queue, history })
    }
}
