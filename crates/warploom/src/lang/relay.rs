//! A group's `reduce`: values pass from lanes to warps to blocks, and the total comes back.
//!
//! Each warp, and then each block, *posts* what it has combined, with the number of the call. One that
//! has returned posts no more, so its old number tells the others to pass over it. The numbers are
//! cleared before the kernel's own code, while every thread is still there.
//!
//! There are two posts for each, used in turn. So one barrier a level is enough: nobody overwrites a
//! post until the next call's barrier, which its readers reach only when they have done with it.
//!
//! Every block then folds all the blocks' posts, by a tree that does not depend on which of its own
//! threads are left. No atomic is involved, and all lanes read the total from the same addresses. So
//! the CPU sees a loop that ends on the total as one that a warp leaves together, and not as a wait.

use warploom_ir::{Operand, Reach, WARP};

use super::group::group_of;
use super::in_kernels_only;
use crate::front::extras::Cells;
use crate::front::lower::{Lowered, Lowering};
use crate::front::place::Place;
use crate::front::probe::any;
use crate::front::twin::twin_of;
use crate::front::value::Val;
use crate::front::{ExtraLen, GroupOf};
use crate::{Element, Group, Operator, Warp, device};

/// The posts of one warp or block: the number of a call, counted from 1, and a value.
type Posts<T> = [(usize, T); 2];

#[device]
pub(super) fn reduce<T: Element, Op: Operator<T>>(group: Group, value: T, op: Op) -> T {
    let (block, warp) = (group.block(), group.block().warp());
    let (calls, warps, blocks, runs) = boards::<T>(group);
    *calls += 1;
    let call = *calls;

    let (in_warp, speaks) = (warp.reduce(value, op), warp.is_last_active());
    if speaks {
        warps[warp.index()][call % 2] = (call, in_warp);
    }
    block.meet();
    let in_block = fold::<T, Op>(warps, call);
    if is_one_block(group) {
        in_block
    } else {
        let leads = first_to_post(warps, call) == warp.index();
        if leads && speaks {
            blocks[group.own_block()][call % 2] = (call, in_block);
        }
        group.meet();
        let run = blocks.len().div_ceil(WARP);
        let runs = &mut runs[..blocks.len().div_ceil(run)];
        if leads {
            for n in share_among_active(warp, runs.len()) {
                let end = blocks.len().min((n + 1) * run);
                runs[n] = fold::<T, Op>(&blocks[n * run..end], call);
            }
        }
        block.meet();
        (runs.iter()).fold(Op::identity(), |all, &more| Op::combine(all, more))
    }
}

/// Combines what was posted for a call. It has no branch, so that a GPU's loads overlap.
#[device]
fn fold<T: Element, Op: Operator<T>>(board: &[Posts<T>], call: usize) -> T {
    let mut all = Op::identity();
    for posts in board {
        let (number, value) = posts[call % 2];
        let more = if number == call {
            value
        } else {
            Op::identity()
        };
        all = Op::combine(all, more);
    }
    all
}

#[device]
fn first_to_post<T: Element>(board: &[Posts<T>], call: usize) -> usize {
    let first = board.iter().position(|posts| posts[call % 2].0 == call);
    first.unwrap_or(0)
}

#[device]
fn share_among_active(warp: Warp, len: usize) -> std::iter::StepBy<std::ops::Range<usize>> {
    let active = warp.active_mask();
    let earlier = active & ((1 << warp.rank()) - 1);
    (earlier.count_ones() as usize..len).step_by(active.count_ones() as usize)
}

#[device]
#[intrinsic(|cx, arguments| Ok(Val::constant(cx.levels.reach(group_of(&arguments[0])) == Reach::Block)))]
fn is_one_block(group: Group) -> bool {
    in_kernels_only()
}

/// The thread's count of calls, the posts of its block's warps and of its group's blocks, and room in
/// shared memory for the totals of runs of those. All calls for a group and a `T` have the same.
type Boards<T> = (
    &'static mut usize,
    &'static mut [Posts<T>],
    &'static mut [Posts<T>],
    &'static mut [T],
);

#[device]
#[intrinsic(|cx, arguments| {
    let group = group_of(&arguments[0]);
    cx.once::<Boards<T>>(cx.levels.reach(group), |cx| declare::<T>(cx, group))
})]
fn boards<T: Element>(group: Group) -> Boards<T> {
    in_kernels_only()
}

/// A stale post's value is read and then dropped, so a checker is not told of these arrays.
fn declare<T: Element>(cx: &mut Lowering, group: GroupOf) -> Lowered<Val> {
    let calls = Place::Local(cx.builder.declare("calls", Operand::constant(0_usize)));
    let warps = cx.shared_array::<Posts<T>>(cx.builder.kernel.warps());
    let (blocks, runs) = match cx.levels.reach(group) {
        Reach::Block => (Val::array([]), Val::array([])),
        reach => {
            let cells = Cells::of::<Posts<T>>();
            let blocks = cx.extra_buffer("posts", cells, ExtraLen::PerBlock, reach);
            (Place::View(blocks).borrow(), cx.shared_array::<T>(WARP))
        }
    };
    let clear = twin_of(|| clear::<T>::__kernel_call(any(), any(), any()));
    cx.call(clear(), vec![group.into(), warps.clone(), blocks.clone()])?;
    Ok(Val::tuple([calls.borrow(), warps, blocks, runs]))
}

#[device]
#[allow(dead_code, reason = "only its twin is used")]
fn clear<T: Element>(group: Group, warps: &mut [Posts<T>], blocks: &mut [Posts<T>]) {
    let (block, warp) = (group.block(), group.block().warp());
    if warp.rank() == 0 {
        retract(&mut warps[warp.index()]);
    }
    if !is_one_block(group) && block.rank() == 0 {
        retract(&mut blocks[group.own_block()]);
    }
    // Another thread than the one that cleared a post may be the next to write it.
    block.meet();
}

#[device]
fn retract<T: Element>(posts: &mut Posts<T>) {
    (posts[0].0, posts[1].0) = (0, 0);
}
