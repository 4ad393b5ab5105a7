//! Threads that wait at different barriers are a fault, and kernels that cannot do so pay nothing.

use warploom_hal::Cause;
use warploom_ir::{Access, BinaryOp, Builder, CompareOp, Expr, Input, Kernel, Op, Operand, Type};

use crate::build::{Build, LANE, THREAD, index};
use crate::harness::Gpu;
use crate::source::after_prelude;

const THREADS: u32 = 256;

fn barrier(builder: &mut Builder) {
    builder.push(Op::BLOCK_BARRIER);
}

/// In block 1, threads below `split` wait at barrier 1 and the rest at barrier 2, unless they are
/// from `first_to_return` up. Then those that are left go through three more rounds of barriers.
fn two_ways() -> Kernel {
    let mut builder = Builder::new("two_ways", THREADS);
    let [split, first_to_return] =
        ["split", "first_to_return"].map(|n| builder.param(n, Type::U64));
    let out = builder.buffer("out", Type::U64, Access::ReadWrite);
    barrier(&mut builder);
    let returns = builder.compare(CompareOp::Le, first_to_return, THREAD);
    builder.when(returns, |builder| builder.push(Op::Return));
    let split = builder.binary(BinaryOp::Mul, split, Input::BlockRank.into());
    let is_low = builder.compare(CompareOp::Lt, THREAD, split);
    builder.either(is_low, barrier, barrier);
    builder.count_to(index(3), |builder, round| {
        barrier(builder);
        let rank = builder.rank();
        builder.store(out, rank, round);
    });
    builder.finish()
}

#[test]
fn a_split_is_a_fault_that_names_both_barriers() {
    let Some((gpu, [kernel])) = Gpu::with([&two_ways()]) else {
        return;
    };
    // Whole warps apart, one warp cut, a lone thread, and one warp cut with all others gone.
    for (split, first_to_return) in [(64, 256), (70, 256), (255, 256), (1, 256), (5, 20)] {
        let mut out = gpu.upload(&[0u64; 2 * THREADS as usize]);
        gpu.launch(&kernel, 2, &[split, first_to_return], &mut [&mut out]);
        let fault = gpu.fault(&out);
        let own_first = if u64::from(fault.thread) < split {
            [1, 2]
        } else {
            [2, 1]
        };
        assert_eq!((fault.cause, fault.block), (Cause::SplitBarrier, 1));
        assert_eq!(fault.values[..2], own_first, "with a split at {split}");
    }
}

#[test]
fn threads_that_agree_or_have_returned_are_no_split() {
    let Some((gpu, [kernel])) = Gpu::with([&two_ways()]) else {
        return;
    };
    for (split, first_to_return) in [(0, 256), (256, 256), (70, 70)] {
        let mut out = gpu.upload(&[0u64; 2 * THREADS as usize]);
        gpu.launch(&kernel, 2, &[split, first_to_return], &mut [&mut out]);
        let rounds = |rank: u64| {
            if rank % 256 < first_to_return {
                2u64
            } else {
                0
            }
        };
        assert_eq!(gpu.read(&out), Ok((0..512).map(rounds).collect()));
    }
}

#[test]
fn a_split_is_reported_and_not_what_follows_from_it() {
    let mut builder = Builder::new("then_fail", THREADS);
    builder.buffer("out", Type::U8, Access::Overwrite);
    let is_low = builder.compare(CompareOp::Lt, THREAD, index(64));
    builder.either(is_low, barrier, barrier);
    builder.check(Operand::constant(false), &[]);
    let Some((gpu, [kernel])) = Gpu::with([&builder.finish()]) else {
        return;
    };
    let mut out = gpu.allocate::<u8>(0);
    gpu.launch(&kernel, 4, &[], &mut [&mut out]);
    assert_eq!(gpu.fault(&out).cause, Cause::SplitBarrier);
}

fn looks_for_a_split(body: impl FnOnce(&mut Builder)) -> bool {
    let mut builder = Builder::new("barriers", THREADS);
    builder.buffer("out", Type::U64, Access::ReadWrite);
    body(&mut builder);
    after_prelude(&builder.finish()).contains("elect_barrier")
}

#[test]
fn only_a_value_that_may_differ_in_a_block_can_split_it() {
    let in_a_loop_to = |end: fn(&mut Builder) -> Operand| {
        looks_for_a_split(|builder| {
            let end = end(builder);
            builder.count_to(end, |builder, _| barrier(builder));
            barrier(builder);
        })
    };
    assert!(!in_a_loop_to(|_| Input::BlockRank.into()));
    assert!(!in_a_loop_to(|builder| builder.param("n", Type::U64)));
    assert!(in_a_loop_to(|_| THREAD));
    // The rest are the same across a warp.
    assert!(in_a_loop_to(|builder| builder.binary(
        BinaryOp::Div,
        THREAD,
        index(64)
    )));
    assert!(in_a_loop_to(|_| Input::Warp.into()));
    assert!(in_a_loop_to(|builder| builder.binary(
        BinaryOp::Sub,
        THREAD,
        LANE
    )));
    assert!(in_a_loop_to(|builder| {
        let active = builder.compute(Expr::Ballot(Operand::constant(true)));
        builder.cast(Type::U64, active)
    }));
}

#[test]
fn a_lone_barrier_a_return_or_a_later_break_costs_nothing() {
    let is_low = |builder: &mut Builder| builder.compare(CompareOp::Lt, THREAD, index(64));
    let with_jump = |jumps_first: bool, jump: fn(_) -> Op| {
        looks_for_a_split(|builder| {
            builder.scope(|builder, end| {
                let is_low = is_low(builder);
                if !jumps_first {
                    barrier(builder);
                }
                builder.when(is_low, |builder| builder.push(jump(end)));
                if jumps_first {
                    barrier(builder);
                }
            });
            barrier(builder);
        })
    };
    assert!(with_jump(true, Op::Break));
    assert!(!with_jump(false, Op::Break));
    assert!(!with_jump(true, |_| Op::Return));
    assert!(!looks_for_a_split(|builder| {
        let is_low = is_low(builder);
        builder.when(is_low, barrier);
    }));
}
