//! The threads of one level of a hierarchy.

use std::iter::StepBy;
use std::ops::Range;
use std::rc::Rc;

use warploom_ir::Op;

use super::{in_kernels_only, relay};
use crate::front::GroupOf;
use crate::front::lower::{Lowered, Lowering, Walk};
use crate::front::place::Place;
use crate::front::value::{Static, Val};
use crate::{Block, Element, Operator, Shared, SharedElement, device};

/// The threads of one level of a hierarchy, as one of them sees it: a block, or a place's blocks.
/// [`Thread::inner`](crate::Thread::inner) and [`Thread::grid`](crate::Thread::grid) give one, and the
/// `Thread` itself stands for the outermost level.
///
/// [`sync`](Self::sync) and [`reduce`](Self::reduce) need this level, and each inside it, to be
/// `con`. They are among the threads that have not returned from the kernel, and all of those must
/// reach the same call in the same round of any loop.
///
/// A call that does not suit the hierarchy makes the launch an error, and nothing runs.
///
/// ```
/// # use warploom::prelude::*;
/// #[kernel]
/// fn normalise(t: Thread, x: &mut [f32]) {
///     let grid = t.grid();
///     let own: f32 = grid.share(0..x.len()).map(|i| x[i]).sum();
///     let total = grid.reduce(own, Sum);
///     for i in grid.share(0..x.len()) {
///         x[i] /= total;
///     }
/// }
///
/// let ctx = Context::new()?;
/// let x = ctx.data(vec![3.0; 256]);
/// ctx.launch(con(2).con(32), normalise(&x))?;
/// assert_eq!(x.to_vec()?, [1.0 / 256.0; 256]);
/// # Ok::<(), warploom::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Group(());

#[device]
impl Group {
    /// This thread's number in the group, from 0. The threads of each inner group are consecutive.
    #[intrinsic(|cx, arguments| Ok(cx.rank_in(group_of(&arguments[0])).into()))]
    #[must_use]
    pub fn rank(self) -> usize {
        in_kernels_only()
    }

    /// The number of threads in the group.
    #[must_use]
    pub fn size(self) -> usize {
        self.blocks() * self.block().size()
    }

    /// This group's number among its siblings, from 0.
    #[intrinsic(|cx, arguments| Ok(match group_of(&arguments[0]) {
        GroupOf::Block => cx.block_in(cx.levels.around_block()),
        GroupOf::Grid | GroupOf::Launch => cx.own_place(),
    }.into()))]
    #[must_use]
    pub fn index(self) -> usize {
        in_kernels_only()
    }

    /// The number of its siblings, itself included: the width of the level around it.
    #[intrinsic(|cx, arguments| Ok(match group_of(&arguments[0]) {
        GroupOf::Block => cx.blocks_in(cx.levels.around_block()),
        GroupOf::Grid | GroupOf::Launch => cx.place_count(),
    }.into()))]
    #[must_use]
    pub fn count(self) -> usize {
        in_kernels_only()
    }

    /// This thread's group at the next level in.
    #[intrinsic(|cx, arguments| cx.inner(group_of(&arguments[0])).map(Val::from))]
    #[must_use]
    pub fn inner(self) -> Self {
        in_kernels_only()
    }

    /// Waits for the other threads. Each then sees what the others wrote before it.
    pub fn sync(self) {
        self.require_con("sync");
        self.meet();
    }

    /// The level's scratch memory, with as many elements as the hierarchy gives it. They are
    /// unspecified at first. Every call gives the same memory, and must name the same `T`.
    #[intrinsic(|cx, arguments| cx.storage::<T>(group_of(&arguments[0])))]
    #[must_use]
    pub fn storage<T: SharedElement>(self) -> Shared<[T]> {
        in_kernels_only()
    }

    /// This thread's part of a range, of which each index goes to one of the group's threads.
    ///
    /// Each block takes a run of it, and the first few runs are longer by one if they must be. The
    /// block's threads then take its indices in turn, so that neighbours access neighbours.
    pub fn share(self, range: Range<usize>) -> StepBy<Range<usize>> {
        let (len, own) = (range.end.saturating_sub(range.start), self.own_block());
        let (least, longer) = (len / self.blocks(), len % self.blocks());
        let run = least + usize::from(own < longer);
        let offsets = (self.block().rank()..run).step_by(self.block().size());
        shifted(offsets, range.start + own * least + own.min(longer))
    }

    /// Gives every thread the combination of all their values, in order of rank. All get the same
    /// bits, on every run with the same widths.
    #[must_use]
    pub fn reduce<T: Element, Op: Operator<T>>(self, value: T, op: Op) -> T {
        self.require_con("reduce");
        relay::reduce(self, value, op)
    }

    /// The number of this thread's block in the group.
    #[intrinsic(|cx, arguments| Ok(cx.block_in(group_of(&arguments[0])).into()))]
    pub(super) fn own_block(self) -> usize {
        in_kernels_only()
    }

    #[intrinsic(|cx, arguments| Ok(cx.blocks_in(group_of(&arguments[0])).into()))]
    pub(super) fn blocks(self) -> usize {
        in_kernels_only()
    }

    #[intrinsic(|_, _| Ok(GroupOf::Block.into()))]
    pub(super) fn block(self) -> Block {
        in_kernels_only()
    }

    /// The barrier, whatever the hierarchy says.
    #[intrinsic(|cx, arguments| {
        cx.builder.push(Op::Barrier(cx.levels.reach(group_of(&arguments[0]))));
        Ok(Val::unit())
    })]
    pub(super) fn meet(self) {
        in_kernels_only()
    }

    #[intrinsic(require_con)]
    pub(super) fn require_con(self, method: &'static str) {
        in_kernels_only()
    }
}

/// The threads that a `Thread`, a `Group` or a `Block` stands for.
pub(super) fn group_of(group: &Val) -> GroupOf {
    match group.pointee() {
        Place::Fixed(Val::Static(Static::Group(group))) => group,
        // It is unset, so no thread gets here.
        _ => GroupOf::Block,
    }
}

fn require_con(cx: &mut Lowering, arguments: &[Val]) -> Lowered<Val> {
    let [group, Val::Static(Static::Text(method))] = arguments else {
        unreachable!("each caller names itself with a literal");
    };
    cx.require_con(group_of(group), method)
        .map(|()| Val::unit())
}

/// Adds `by` to each item. Adding it to the range's start could wrap, in a thread with no items.
#[device]
#[intrinsic(|cx, arguments| {
    let (offsets, by) = (cx.items(&arguments[0])?.walk, cx.scalar(&arguments[1])?);
    Ok(Walk::Shifted(Rc::new(offsets), by).into())
})]
fn shifted(offsets: StepBy<Range<usize>>, by: usize) -> StepBy<Range<usize>> {
    in_kernels_only()
}
