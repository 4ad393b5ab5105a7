//! The kernels that carry out a kernel's nested launches.

use crate::{Buffer, Handle, Kernel};

/// What a launch runs besides its own kernel, the *root*, if that launches others.
///
/// A nested launch is ordinary code that writes a record to a queue, and a *wave* runs many records
/// at once. A back end needs to know only this order, in which each kernel ends before the next
/// begins, and sees all that the earlier ones wrote:
///
/// ```text
/// open; root; steer
/// while queue[MORE] != 0 {
///     each child n, with queue[BLOCKS + n] blocks, in any order or together
///     steer
/// }
/// ```
///
/// The root has the launch's blocks, and `open` and `steer` one each. A child may have none, or up to
/// [`MOST_BLOCKS`](Self::MOST_BLOCKS), and they are independent. After a fault nothing more begins,
/// other than children of the same wave.
///
/// These are the launch's [members](Kernel::members). All have the root's params, buffers and print
/// sites, and a child has one buffer more: the queue again, for words that no child writes in that
/// wave. None but the root has waves, a barrier beyond the block, a shared array whose length is a
/// param, or a use for [`BlockCount`](crate::Input::BlockCount).
#[derive(Clone, Debug)]
pub struct Waves {
    /// A buffer of `U64`s.
    pub queue: Handle<Buffer>,
    /// Empties the queue.
    pub open: Kernel,
    /// Chooses the next wave.
    pub steer: Kernel,
    /// At least one.
    pub children: Vec<Kernel>,
}

impl Waves {
    /// The word of the queue that says whether there is another wave. Only `steer` writes it.
    pub const MORE: usize = 0;
    /// The first of the words that give each child's blocks. Only `steer` writes them.
    pub const BLOCKS: usize = 1;
    /// The most blocks that one child has in a wave.
    pub const MOST_BLOCKS: u64 = (1 << 39) - 1;
    /// The position of the root among the members.
    pub const ROOT: usize = 0;
    /// The position of `open`.
    pub const OPEN: usize = 1;
    /// The position of `steer`.
    pub const STEER: usize = 2;
    /// The position of the first child.
    pub const FIRST_CHILD: usize = 3;

    /// All the members but the root, in order, to change.
    pub fn members_mut(&mut self) -> impl Iterator<Item = &mut Kernel> {
        [&mut self.open, &mut self.steer]
            .into_iter()
            .chain(&mut self.children)
    }
}

impl Kernel {
    /// Each kernel that a launch of this one may run: itself and then, if it has [`Waves`], `open`,
    /// `steer` and the children.
    pub fn members(&self) -> impl Iterator<Item = &Self> {
        let waves = self.waves.iter();
        let others = waves.flat_map(|w| [&w.open, &w.steer].into_iter().chain(&w.children));
        std::iter::once(self).chain(others)
    }
}
