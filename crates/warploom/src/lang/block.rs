//! A block, and what its threads can do together.
//!
//! A collective cannot know which threads have returned, so those that are left first agree to
//! clear a word of flags, and then raise their own.

use std::iter::StepBy;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use warploom_ir::{Input, Operand, Purpose, WARP};

use super::in_kernels_only;
use crate::front::GroupOf;
use crate::front::value::{Static, Val};
use crate::{Atomic, Element, Group, Operator, Shared, SharedElement, Warp, device};

/// The threads that share memory and a barrier, as one of them sees it.
///
/// [`sync`](Self::sync) and the collectives are among the threads that have not returned from the
/// kernel, and all of those must reach the same call. They must also reach a collective in the same
/// round of any loop around it. They need the innermost level to be `con`.
///
/// ```
/// # use warploom::prelude::*;
/// #[kernel]
/// fn block_sums(t: Thread, x: &[f32], sums: Out<[f32]>) {
///     let sum = t.block().reduce(x[t.rank()], Sum);
///     if t.block().rank() == 0 {
///         sums[t.block().index()] = sum;
///     }
/// }
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Block(());

#[device]
impl Block {
    /// This thread's number in the block, from 0.
    #[intrinsic(|_, _| Ok(Val::Scalar(Input::ThreadRank.into())))]
    #[must_use]
    pub fn rank(self) -> usize {
        in_kernels_only()
    }

    /// The number of threads in the block.
    #[intrinsic(|cx, _| Ok(Operand::constant(u64::from(cx.builder.kernel.block_size)).into()))]
    #[must_use]
    pub fn size(self) -> usize {
        in_kernels_only()
    }

    /// This block's number in the whole launch, from 0.
    #[intrinsic(|cx, _| Ok(cx.block_in(GroupOf::Launch).into()))]
    #[must_use]
    pub fn index(self) -> usize {
        in_kernels_only()
    }

    /// Waits for the other threads. Each then sees what the others wrote before it.
    pub fn sync(self) {
        self.group().sync();
    }

    /// The innermost level's scratch memory. See [`Group::storage`].
    #[must_use]
    pub fn storage<T: SharedElement>(self) -> Shared<[T]> {
        self.group().storage::<T>()
    }

    /// This thread's part of a range, whose indices the block's threads take in turn. See [`Group::share`].
    pub fn share(self, range: Range<usize>) -> StepBy<Range<usize>> {
        self.group().share(range)
    }

    /// An array that the block's threads share, with unspecified contents. Each call in the
    /// source is a different array, and so is each call of a `#[device]` function that makes one.
    #[intrinsic(|cx, _| {
        let array = cx.shared_array::<T>(N);
        let purpose = if cx.is_in_library() { Purpose::Collective } else { Purpose::Scratch };
        cx.remark(&array.pointee(), None, purpose);
        Ok(array)
    })]
    #[must_use]
    pub fn shared<T: SharedElement, const N: usize>(self) -> Shared<[T; N]> {
        in_kernels_only()
    }

    /// The `value` of the thread numbered `rank`, which is the same number in every thread. If
    /// that thread has returned or does not exist, the caller's own.
    #[must_use]
    pub fn broadcast<T: Element>(self, value: T, rank: usize) -> T {
        self.group().require_con("broadcast");
        let (sent, mut slot) = (self.shared::<Atomic<u32>, 1>(), self.shared::<T, 1>());
        self.clear(&sent[0]);
        if self.rank() == rank {
            slot[0] = value;
            sent[0].store(1, Relaxed);
        }
        self.meet();
        let received = if sent[0].load(Relaxed) == 1 {
            slot[0]
        } else {
            value
        };
        self.meet();
        received
    }

    /// Gives every thread the combination of all their values, in order of rank.
    #[must_use]
    pub fn reduce<T: Element, Op: Operator<T>>(self, value: T, op: Op) -> T {
        self.group().require_con("reduce");
        let in_warp = self.warp().reduce(value, op);
        self.combine_warps::<T, Op>(in_warp, WARP)
            .unwrap_or(in_warp)
    }

    /// Combines the values of the threads up to this one, itself included.
    #[must_use]
    pub fn scan<T: Element, Op: Operator<T>>(self, value: T, op: Op) -> T {
        self.group().require_con("scan");
        let in_warp = self.warp().scan(value, op);
        let earlier = self.combine_warps::<T, Op>(in_warp, self.warp().index());
        earlier.map_or(in_warp, |earlier| Op::combine(earlier, in_warp))
    }

    /// Combines the values of the threads before this one. The first gets the identity.
    #[must_use]
    pub fn exclusive_scan<T: Element, Op: Operator<T>>(self, value: T, op: Op) -> T {
        self.group().require_con("exclusive_scan");
        let in_warp = self.warp().scan(value, op);
        let earlier = self.combine_warps::<T, Op>(in_warp, self.warp().index());
        let inclusive = earlier.map_or(in_warp, |earlier| Op::combine(earlier, in_warp));
        self.warp()
            .shift(inclusive, earlier.unwrap_or(Op::identity()))
    }

    /// Combines the last active lane's `value` from each warp below `end`. A block of one warp has
    /// nothing to add to what its lanes know.
    fn combine_warps<T: Element, Op: Operator<T>>(self, value: T, end: usize) -> Option<T> {
        if self.size() <= WARP {
            self.meet();
            return None;
        }
        let (warp, present, mut totals) = (
            self.warp(),
            self.shared::<Atomic<u32>, 1>(),
            self.shared::<T, WARP>(),
        );
        self.clear(&present[0]);
        if warp.is_last_active() {
            totals[warp.index()] = value;
            present[0].fetch_or(1 << warp.index(), Relaxed);
        }
        self.meet();
        let (present, mut combined) = (present[0].load(Relaxed), None);
        for index in 0..end.min(self.size().div_ceil(WARP)) {
            if present >> index & 1 == 1 {
                combined =
                    Some(combined.map_or(totals[index], |all| Op::combine(all, totals[index])));
            }
        }
        self.meet();
        combined
    }

    fn clear(self, flags: &Atomic<u32>) {
        if self.warp().is_last_active() {
            flags.store(0, Relaxed);
        }
        self.meet();
    }

    /// The barrier, whatever the hierarchy says.
    pub(super) fn meet(self) {
        self.group().meet();
    }

    #[intrinsic(|_, _| Ok(GroupOf::Block.into()))]
    fn group(self) -> Group {
        in_kernels_only()
    }

    #[intrinsic(|_, _| Ok(Val::Static(Static::Warp)))]
    pub(super) fn warp(self) -> Warp {
        in_kernels_only()
    }
}
