//! A thread, and where it stands in its launch.

use std::iter::StepBy;
use std::ops::Range;

use warploom_ir::BinaryOp::{Div, Rem};
use warploom_ir::{Input, Operand, WARP};

use super::in_kernels_only;
use crate::front::GroupOf;
use crate::front::lower::Lowering;
use crate::front::value::Val;
use crate::{Block, Element, Group, Operator, Shared, SharedElement, Warp, device};

/// A position or an extent. `x` is the fastest axis, and so the last of a launch's widths.
#[device]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Element)]
pub struct Dim3 {
    /// Along a row.
    pub x: usize,
    /// From row to row.
    pub y: usize,
    /// From plane to plane.
    pub z: usize,
}

/// One thread of a launch: the first parameter of a thread kernel.
///
/// It also stands for the outermost level of the hierarchy, which has all the launch's threads, on
/// every place. Its methods for that are those of a [`Group`].
///
/// ```
/// # use warploom::prelude::*;
/// #[kernel]
/// fn clear(t: Thread, x: &mut [f32]) {
///     for i in t.share(0..x.len()) {
///         x[i] = 0.0;
///     }
/// }
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Thread(());

#[device]
impl Thread {
    /// This thread's number in the whole launch, from 0. A block's threads are consecutive.
    #[must_use]
    pub fn rank(self) -> usize {
        self.launch().rank()
    }

    /// The number of threads in the whole launch.
    #[must_use]
    pub fn size(self) -> usize {
        self.launch().size()
    }

    /// Waits for the launch's other threads. Each then sees what the others wrote before it.
    pub fn sync(self) {
        self.launch().sync();
    }

    /// The outermost level's scratch memory. See [`Group::storage`].
    #[must_use]
    pub fn storage<T: SharedElement>(self) -> Shared<[T]> {
        self.launch().storage::<T>()
    }

    /// This thread's part of a range that the whole launch divides. See [`Group::share`].
    pub fn share(self, range: Range<usize>) -> StepBy<Range<usize>> {
        self.launch().share(range)
    }

    /// Gives every thread of the launch the combination of all their values. See [`Group::reduce`].
    #[must_use]
    pub fn reduce<T: Element, Op: Operator<T>>(self, value: T, op: Op) -> T {
        self.launch().reduce(value, op)
    }

    /// This thread's group at the second level from the outside.
    #[must_use]
    pub fn inner(self) -> Group {
        self.launch().inner()
    }

    /// The blocks on this thread's place, however many levels there are.
    #[intrinsic(|_, _| Ok(GroupOf::Grid.into()))]
    #[must_use]
    pub fn grid(self) -> Group {
        in_kernels_only()
    }

    /// This thread's block.
    #[must_use]
    pub fn block(self) -> Block {
        self.launch().block()
    }

    /// This thread's warp.
    #[must_use]
    pub fn warp(self) -> Warp {
        self.block().warp()
    }

    /// The number of this thread's place among those of the launch, from 0.
    #[must_use]
    pub fn place(self) -> usize {
        self.grid().index()
    }

    /// This thread's position in its block.
    #[intrinsic(|cx, _| Ok(dim3(thread_idx(cx))))]
    #[must_use]
    pub fn thread_idx(self) -> Dim3 {
        in_kernels_only()
    }

    /// The position of this thread's block in the launch or, with three levels, in its place.
    #[intrinsic(|cx, _| Ok(dim3(block_idx(cx))))]
    #[must_use]
    pub fn block_idx(self) -> Dim3 {
        in_kernels_only()
    }

    /// The extent of a block, in threads.
    #[intrinsic(|cx, _| Ok(dim3(block_dim(cx))))]
    #[must_use]
    pub fn block_dim(self) -> Dim3 {
        in_kernels_only()
    }

    /// The extent in blocks of the launch or, with three levels, of each place.
    #[intrinsic(|cx, _| Ok(dim3(grid_dim(cx))))]
    #[must_use]
    pub fn grid_dim(self) -> Dim3 {
        in_kernels_only()
    }

    /// This thread's position in the whole launch: `block_idx * block_dim + thread_idx`. With three
    /// levels, the places lie side by side along `x`.
    #[must_use]
    pub fn global_idx(self) -> Dim3 {
        let (block, width, thread) = (self.launch_idx(), self.block_dim(), self.thread_idx());
        Dim3 {
            x: block.x * width.x + thread.x,
            y: block.y * width.y + thread.y,
            z: block.z * width.z + thread.z,
        }
    }

    /// The position of this thread's block in the whole launch.
    #[intrinsic(|cx, _| Ok(dim3(launch_idx(cx))))]
    fn launch_idx(self) -> Dim3 {
        in_kernels_only()
    }

    #[intrinsic(|_, _| Ok(GroupOf::Launch.into()))]
    fn launch(self) -> Group {
        in_kernels_only()
    }
}

fn dim3(axes: [Operand; 3]) -> Val {
    Val::of(&Dim3::__layout(), axes)
}

fn grid_dim(cx: &mut Lowering) -> [Operand; 3] {
    let one = Operand::constant(1_usize);
    (cx.cuboid).unwrap_or_else(|| [cx.blocks_in(cx.levels.around_block()), one, one])
}

fn block_idx(cx: &mut Lowering) -> [Operand; 3] {
    let (rank, extent) = (cx.block_in(cx.levels.around_block()), grid_dim(cx));
    position(cx, rank, extent)
}

fn launch_idx(cx: &mut Lowering) -> [Operand; 3] {
    let [mut x, y, z] = block_idx(cx);
    if cx.levels.around_block() == GroupOf::Grid {
        let (place, [width, ..]) = (cx.own_place(), grid_dim(cx));
        x = cx.offset(x, place, width);
    }
    [x, y, z]
}

fn block_dim(cx: &Lowering) -> [Operand; 3] {
    cx.block.map(|width| Operand::constant(u64::from(width)))
}

fn thread_idx(cx: &mut Lowering) -> [Operand; 3] {
    let ([x, y, z], width) = (block_dim(cx), cx.block[0] as usize);
    if !width.is_multiple_of(WARP) || width == cx.builder.kernel.block_size as usize {
        return position(cx, Input::ThreadRank.into(), [x, y, z]);
    }
    // A warp lies within a row. Said this way, the back ends can see that its lanes are consecutive.
    let [run, y, z] = position(
        cx,
        Input::Warp.into(),
        [Operand::constant(width / WARP), y, z],
    );
    [
        cx.offset(Input::Lane.into(), run, Operand::constant(WARP)),
        y,
        z,
    ]
}

/// Where a rank lies in a box of this extent, none of whose widths is 0.
fn position(cx: &mut Lowering, rank: Operand, [x, y, z]: [Operand; 3]) -> [Operand; 3] {
    let [zero, one] = [0_usize, 1].map(Operand::constant);
    if [y, z] == [one, one] {
        return [rank, zero, zero];
    }
    let row = cx.binary(Div, rank, x);
    [
        cx.binary(Rem, rank, x),
        cx.binary(Rem, row, y),
        cx.binary(Div, row, y),
    ]
}
