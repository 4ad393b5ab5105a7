//! Decides whether the threads of a block could wait at two different barriers.
//!
//! Every barrier is `barrier.sync 0`, without the `.aligned` of `__syncthreads`. So threads may
//! come to it apart and from anywhere in the code, and those that have exited count as there. A
//! split therefore never hangs, but nor does the hardware notice it.
//!
//! Where one is possible, each barrier waits twice. At the first wait the threads elect one of the
//! barriers that they are at, and those at any other fail. The second holds the rest back until
//! that fault is recorded, so that nothing which follows from it is reported in its place.

use warploom_ir::analysis::{Lockstep, Shape, Shapes};
use warploom_ir::{
    BinaryOp, Block, Expr, Input, Kernel, Location, Op, Operand, Stmt, Type, Value, WARP,
};

use super::masks::breaks_from;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Barriers {
    /// There is at most one, or all the threads that have not exited reach each together.
    Whole,
    /// Each must check that the others wait at the same one.
    MaySplit,
}

impl Barriers {
    pub fn of(kernel: &Kernel) -> Self {
        if kernel.barriers().len() > 1
            && has_divergent_barrier(&block_shapes(kernel), &kernel.body, false)
        {
            Self::MaySplit
        } else {
            Self::Whole
        }
    }
}

/// Whether only some of a block's threads may reach a barrier in `block`. They are `apart` if that
/// holds at its start.
fn has_divergent_barrier(shapes: &Shapes, block: &Block, mut apart: bool) -> bool {
    block.iter().any(|Stmt { op, .. }| {
        let some_leave = breaks_from(op).any(|scope| shapes.is_divergent(scope));
        let apart_inside = match op {
            Op::Barrier(_) => return apart,
            Op::If(condition, ..) => apart || shapes.operand(*condition) != Shape::Uniform,
            Op::Loop(_) => apart || some_leave,
            _ => apart,
        };
        apart |= some_leave;
        op.blocks()
            .any(|inner| has_divergent_barrier(shapes, inner, apart_inside))
    })
}

/// The shapes of a kernel's scalars across a block. They are its shapes across one wide warp, once
/// all that tells a warp from its neighbours is hidden behind a value of no known shape.
fn block_shapes(kernel: &Kernel) -> Shapes {
    let mut kernel = kernel.clone();
    let unknown = kernel.values.push(Value { ty: Type::U64 });
    hide_warps(&mut kernel.body, Operand::Value(unknown));
    let lane = Expr::Binary(
        BinaryOp::Rem,
        Input::ThreadRank.into(),
        Operand::constant(WARP),
    );
    let (op, location) = (Op::Let(unknown, lane), Location::default());
    kernel.body.insert(0, Stmt { op, location });
    Shapes::of(&kernel, Lockstep::No)
}

fn hide_warps(block: &mut Block, unknown: Operand) {
    for Stmt { op, .. } in block {
        if let Op::Let(_, expr @ Expr::Ballot(_)) = op {
            *expr = Expr::Cast(Type::U32, unknown);
        }
        op.map_operands(|operand| match operand {
            Operand::Input(Input::Lane | Input::Warp) => unknown,
            _ => operand,
        });
        op.blocks_mut().for_each(|inner| hide_warps(inner, unknown));
    }
}
