//! A warp, and what its lanes can do together.

use warploom_ir::{Expr, Input, Op, Operand, WARP};

use super::in_kernels_only;
use crate::front::GroupOf;
use crate::front::lower::{Lowered, Lowering};
use crate::front::value::Val;
use crate::{Block, Element, Operator, device};

/// 32 consecutive threads of a block, called lanes, as one of them sees it. A block's last warp
/// may have fewer.
///
/// Each operation is among the *active* lanes: those that reach the call together. Lanes that part
/// at a branch, `break`, `continue` or a helper's `return` are together again where that construct
/// ends. Asking for the value of a lane that is elsewhere, has returned or does not exist gives
/// the caller's own, but the [checker](crate::Place::check) reports the first two.
///
/// ```
/// # use warploom::prelude::*;
/// #[kernel]
/// fn swap_neighbours(t: Thread, x: &mut [f32]) {
///     x[t.rank()] = t.warp().shuffle_xor(x[t.rank()], 1);
/// }
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Warp(());

#[device]
impl Warp {
    /// This thread's lane, from 0.
    #[intrinsic(|_, _| Ok(Val::Scalar(Input::Lane.into())))]
    #[must_use]
    pub fn rank(self) -> usize {
        in_kernels_only()
    }

    /// The number of lanes in the warp, active or not.
    #[must_use]
    pub fn size(self) -> usize {
        let threads = self.block().size();
        if threads.is_multiple_of(WARP) {
            WARP
        } else {
            WARP.min(threads - self.index() * WARP)
        }
    }

    /// This warp's number in its block, from 0.
    #[intrinsic(|_, _| Ok(Val::Scalar(Input::Warp.into())))]
    #[must_use]
    pub fn index(self) -> usize {
        in_kernels_only()
    }

    /// Waits for the active lanes. Each then sees what the others wrote before it.
    #[intrinsic(|cx, _| {
        cx.builder.push(Op::WarpBarrier);
        Ok(Val::unit())
    })]
    pub fn sync(self) {
        in_kernels_only()
    }

    /// The `value` of the lane numbered `lane`.
    #[must_use]
    pub fn shuffle<T: Element>(self, value: T, lane: usize) -> T {
        self.exchange(value, narrow(lane))
    }

    /// The `value` of the lane `delta` above this one.
    #[must_use]
    pub fn shuffle_down<T: Element>(self, value: T, delta: usize) -> T {
        self.exchange(value, self.rank() as u32 + narrow(delta))
    }

    /// The `value` of the lane `delta` below this one.
    #[must_use]
    pub fn shuffle_up<T: Element>(self, value: T, delta: usize) -> T {
        self.exchange(value, (self.rank() as u32).wrapping_sub(narrow(delta)))
    }

    /// The `value` of the lane whose number differs from this one's in the bits of `mask`.
    #[must_use]
    pub fn shuffle_xor<T: Element>(self, value: T, mask: usize) -> T {
        self.exchange(value, self.rank() as u32 ^ narrow(mask))
    }

    /// A bit for each active lane whose `condition` holds. Lane 0 has the lowest.
    #[intrinsic(|cx, arguments| {
        let condition = cx.scalar(&arguments[1])?;
        Ok(cx.builder.compute(Expr::Ballot(condition)).into())
    })]
    #[must_use]
    pub fn ballot(self, condition: bool) -> u32 {
        in_kernels_only()
    }

    /// A bit for each active lane.
    #[must_use]
    pub fn active_mask(self) -> u32 {
        self.ballot(true)
    }

    /// Whether `condition` holds in every active lane.
    #[must_use]
    pub fn all(self, condition: bool) -> bool {
        self.ballot(!condition) == 0
    }

    /// Whether `condition` holds in some active lane.
    #[must_use]
    pub fn any(self, condition: bool) -> bool {
        self.ballot(condition) != 0
    }

    /// The `value` of the lane numbered `rank`, which is the same number in every lane.
    #[must_use]
    pub fn broadcast<T: Element>(self, value: T, rank: usize) -> T {
        self.shuffle(value, rank)
    }

    /// Gives every active lane the combination of all their values, in order of rank.
    #[must_use]
    pub fn reduce<T: Element, Op: Operator<T>>(self, value: T, op: Op) -> T {
        let active = self.active_mask();
        if active == u32::MAX {
            self.shuffle(self.reduce_to_first::<T, Op>(value, WARP), 0)
        } else {
            self.exchange(self.scan_some(value, op, active), highest(active))
        }
    }

    /// Combines the values of the active lanes up to this one, itself included.
    #[must_use]
    pub fn scan<T: Element, Op: Operator<T>>(self, mut value: T, op: Op) -> T {
        let active = self.active_mask();
        if active != u32::MAX {
            return self.scan_some(value, op, active);
        }
        for step in 0..WARP.ilog2() {
            let earlier = self.shuffle_up(value, 1 << step);
            if self.rank() >= 1 << step {
                value = Op::combine(earlier, value);
            }
        }
        value
    }

    /// Combines the values of the active lanes before this one. The first gets the identity.
    #[must_use]
    pub fn exclusive_scan<T: Element, Op: Operator<T>>(self, value: T, op: Op) -> T {
        self.shift(self.scan(value, op), Op::identity())
    }

    /// Holds in exactly one of the active lanes.
    pub(super) fn is_last_active(self) -> bool {
        self.rank() as u32 == highest(self.active_mask())
    }

    /// The `value` of the active lane before this one, or `first` if there is none.
    pub(super) fn shift<T: Element>(self, value: T, first: T) -> T {
        let previous = self.previous(self.active_mask());
        let shifted = self.exchange(value, previous);
        if previous < WARP as u32 {
            shifted
        } else {
            first
        }
    }

    /// Gives lane 0 the combination of the values of the first `lanes` lanes, which are active.
    pub(super) fn reduce_to_first<T: Element, Op: Operator<T>>(
        self,
        mut value: T,
        lanes: usize,
    ) -> T {
        for step in 0..WARP.ilog2() {
            let later = self.shuffle_down(value, 1 << step);
            // Lane 0 would not see a value combined with itself, but the operator could fault on it.
            if self.rank() + (1 << step) < lanes {
                value = Op::combine(value, later);
            }
        }
        value
    }

    /// A scan over any lanes. Each points at the one before all that it has combined so far.
    fn scan_some<T: Element, Op: Operator<T>>(self, mut value: T, _: Op, active: u32) -> T {
        let mut before = self.previous(active);
        for _ in 0..WARP.ilog2() {
            let (earlier, further) = self.exchange((value, before), before);
            if before < WARP as u32 {
                (value, before) = (Op::combine(earlier, value), further);
            }
        }
        value
    }

    /// The nearest of the lanes in `mask` below this one. If there is none, no lane.
    fn previous(self, mask: u32) -> u32 {
        highest(mask & ((1 << self.rank()) - 1))
    }

    #[intrinsic(|cx, arguments| {
        let lane = cx.scalar(&arguments[2])?;
        shuffled(cx, &arguments[1], lane)
    })]
    fn exchange<T: Element>(self, value: T, lane: u32) -> T {
        in_kernels_only()
    }

    #[intrinsic(|_, _| Ok(GroupOf::Block.into()))]
    fn block(self) -> Block {
        in_kernels_only()
    }
}

/// 32 names no lane in any shuffle, as a greater operand does, and it cannot wrap.
#[device]
fn narrow(operand: usize) -> u32 {
    operand.min(WARP) as u32
}

/// The last lane in a mask, or no lane if it is empty.
#[device]
fn highest(mask: u32) -> u32 {
    31_u32.wrapping_sub(mask.leading_zeros())
}

fn shuffled(cx: &mut Lowering, value: &Val, lane: Operand) -> Lowered<Val> {
    match value {
        &Val::Scalar(value) => Ok(cx.builder.compute(Expr::Shuffle { value, lane }).into()),
        Val::Parts(form, parts) => {
            let parts = parts.iter().map(|part| shuffled(cx, part, lane));
            Ok(Val::Parts(*form, parts.collect::<Lowered<_>>()?))
        }
        _ => cx.unreachable(),
    }
}
