//! A thread, and where it stands in its launch.

use warploom_ir::BinaryOp::{Div, Rem};
use warploom_ir::{Input, Operand, WARP};

use super::in_kernels_only;
use crate::front::lower::Lowering;
use crate::front::value::{Static, Val};
use crate::{Block, Element, Warp, device};

/// A position or an extent. `x` is the fastest axis, and so the last of a launch's widths.
#[device]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Element)]
#[allow(missing_docs, reason = "each is the axis of that name")]
pub struct Dim3 {
    pub x: usize,
    pub y: usize,
    pub z: usize,
}

/// One thread of a launch: the first parameter of a thread kernel.
#[derive(Clone, Copy, Debug)]
pub struct Thread(());

#[device]
impl Thread {
    /// This thread's number in the whole launch, from 0. A block's threads are consecutive.
    #[intrinsic(|cx, _| Ok(thread_rank(cx).into()))]
    pub fn rank(self) -> usize {
        in_kernels_only()
    }

    /// The number of threads in the whole launch.
    pub fn size(self) -> usize {
        self.blocks() * self.block().size()
    }

    /// This thread's block.
    #[intrinsic(|_, _| Ok(Val::Static(Static::Group)))]
    pub fn block(self) -> Block {
        in_kernels_only()
    }

    /// This thread's warp.
    #[intrinsic(|_, _| Ok(Val::Static(Static::Group)))]
    pub fn warp(self) -> Warp {
        in_kernels_only()
    }

    /// This thread's position in its block.
    #[intrinsic(|cx, _| Ok(dim3(thread_idx(cx))))]
    pub fn thread_idx(self) -> Dim3 {
        in_kernels_only()
    }

    /// The position of this thread's block in the launch.
    #[intrinsic(|cx, _| Ok(dim3(position(cx, Input::BlockRank.into(), cx.grid))))]
    pub fn block_idx(self) -> Dim3 {
        in_kernels_only()
    }

    /// The extent of a block, in threads.
    #[intrinsic(|cx, _| Ok(dim3(block_dim(cx))))]
    pub fn block_dim(self) -> Dim3 {
        in_kernels_only()
    }

    /// The extent of the launch, in blocks.
    #[intrinsic(|cx, _| Ok(dim3(cx.grid)))]
    pub fn grid_dim(self) -> Dim3 {
        in_kernels_only()
    }

    /// This thread's position in the whole launch: `block_idx * block_dim + thread_idx`.
    pub fn global_idx(self) -> Dim3 {
        let (block, width, thread) = (self.block_idx(), self.block_dim(), self.thread_idx());
        Dim3 {
            x: block.x * width.x + thread.x,
            y: block.y * width.y + thread.y,
            z: block.z * width.z + thread.z,
        }
    }

    #[intrinsic(|_, _| Ok(Val::Scalar(Input::BlockCount.into())))]
    fn blocks(self) -> usize {
        in_kernels_only()
    }
}

/// The thread's rank in the launch.
pub(crate) fn thread_rank(cx: &mut Lowering) -> Operand {
    let block_size = Operand::constant(u64::from(cx.builder.kernel.block_size));
    cx.offset(
        Input::ThreadRank.into(),
        Input::BlockRank.into(),
        block_size,
    )
}

fn dim3(axes: [Operand; 3]) -> Val {
    Val::of(&Dim3::__layout(), axes)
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
