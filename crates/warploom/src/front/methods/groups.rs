//! The methods of `Thread`, `Block`, `Warp` and `Reduce`.

use std::marker::PhantomData;

use warploom_ir::BinaryOp::{Add, Min, Mul, Sub, Xor};
use warploom_ir::{Builder, Expr, Input, Memory, Op, Operand, SharedArray, Type, WARP};

use super::scalar;
use crate::front::lower::{Lowered, Lowering};
use crate::front::twin::{Called, Callee, Twin};
use crate::front::value::{Place, Slice, Storage, Val};
use crate::lang::Stored;
use crate::{Block, Reduce, Shared, SharedElement, Thread, Warp};

siblings! {
    trait __Threads: Sized in threads for [] Thread {
        fn __kernel_rank(self) -> usize = |cx, _| scalar(thread_rank(&mut cx.builder));
        fn __kernel_size(self) -> usize = |cx, _| {
            let block_size = block_size(&cx.builder);
            scalar(cx.builder.binary(Mul, Input::BlockCount.into(), block_size))
        };
        fn __kernel_block(self) -> Block = |_, _| Ok(Val::Group);
        fn __kernel_warp(self) -> Warp = |_, _| Ok(Val::Group);
    }
}

siblings! {
    trait __Blocks: Sized in blocks for [] Block {
        fn __kernel_rank(self) -> usize = |_, _| scalar(Input::ThreadRank);
        fn __kernel_size(self) -> usize = |cx, _| scalar(block_size(&cx.builder));
        fn __kernel_sync(self) -> () = |cx, _| {
            cx.builder.push(Op::Barrier);
            Ok(Val::UNIT)
        };
    }
}

siblings! {
    trait __Warps: Sized in warps for [] Warp {
        fn __kernel_rank(self) -> usize = |_, _| scalar(Input::Lane);
        fn __kernel_size(self) -> usize = |cx, _| scalar(warp_size(&mut cx.builder));
        fn __kernel_shuffle[T](self, _: T, _: usize) -> T = |cx, a| shuffle(cx, a, None);
        fn __kernel_shuffle_down[T](self, _: T, _: usize) -> T = |cx, a| shuffle(cx, a, Some(Add));
        fn __kernel_shuffle_up[T](self, _: T, _: usize) -> T = |cx, a| shuffle(cx, a, Some(Sub));
        fn __kernel_shuffle_xor[T](self, _: T, _: usize) -> T = |cx, a| shuffle(cx, a, Some(Xor));
    }
}

siblings! {
    trait __Reducers<T>: Sized in reducers for [T, Operator] Reduce<T, Operator> {
        fn __kernel_push(self, _: T) -> () = push;
    }
}

/// Apart from `__Blocks`, because its marker carries the method's generic arguments.
pub trait __SharedMemory {
    fn __kernel_shared<T, const N: usize>(&self) -> Called<Shared<T, N>, NewShared<T, N>> {
        Called::NEW
    }
}

impl __SharedMemory for Block {}

pub struct NewShared<T, const N: usize>(PhantomData<T>);

impl<T: SharedElement, const N: usize> Twin for NewShared<T, N> {
    fn callee() -> Callee {
        Callee::intrinsic(|cx, _| {
            let element = <T as Stored>::TYPE.into();
            let len = warploom_ir::SharedLen::Fixed(N);
            let array = (cx.builder.kernel.shared).push(SharedArray { element, len });
            let storage = Storage::Memory(Memory::Shared(array), T::CELL);
            Ok(Place::Slice(Slice::whole(storage, Operand::constant(N))).borrow())
        })
    }
}

fn block_size(builder: &Builder) -> Operand {
    Operand::constant(u64::from(builder.kernel.block_size))
}

/// The thread's rank in the launch.
pub(crate) fn thread_rank(builder: &mut Builder) -> Operand {
    let earlier = builder.binary(Mul, Input::BlockRank.into(), block_size(builder));
    builder.binary(Add, earlier, Input::ThreadRank.into())
}

fn warp_size(builder: &mut Builder) -> Operand {
    let full = Operand::constant(WARP);
    if (builder.kernel.block_size as usize).is_multiple_of(WARP) {
        return full;
    }
    let earlier = builder.binary(Mul, Input::Warp.into(), full);
    let rest = builder.binary(Sub, block_size(builder), earlier);
    builder.binary(Min, rest, full)
}

/// The source lane is `own lane op operand`, or the operand itself if there is no `op`.
fn shuffle(
    cx: &mut Lowering,
    arguments: &[Val],
    op: Option<warploom_ir::BinaryOp>,
) -> Lowered<Val> {
    let [value, operand] = cx.scalars(&arguments[1..]);
    let builder = &mut cx.builder;
    // 32 names no lane under any `op`, as a greater operand does, and it cannot wrap.
    let operand = builder.binary(Min, operand, Operand::constant(WARP));
    let mut lane = builder.cast(Type::U32, operand);
    if let Some(op) = op {
        let own = builder.cast(Type::U32, Input::Lane.into());
        lane = builder.binary(op, own, lane);
    }
    scalar(builder.compute(Expr::Shuffle { value, lane }))
}

fn push(cx: &mut Lowering, arguments: &[Val]) -> Lowered<Val> {
    let Place::Fixed(Val::Reducer(accumulator, op)) = arguments[0].clone().pointee() else {
        unreachable!("the receiver is a `Reduce`");
    };
    let [value] = cx.scalars(&arguments[1..]);
    let old = cx.builder.read(accumulator);
    let new = cx.builder.binary(op, old, value);
    cx.builder.push(Op::Assign(accumulator, new));
    Ok(Val::UNIT)
}
