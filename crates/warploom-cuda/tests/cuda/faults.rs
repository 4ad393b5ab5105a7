//! Faults are reported whole, and never hang a launch.

use warploom_hal::Cause;
use warploom_ir::{
    Access, Builder, CompareOp, Constant, Expr, MAX_MESSAGE_VALUES, Memory, MemoryOrder, Op,
    Operand, Type,
};

use crate::build::{Build, THREAD, index};
use crate::harness::{Gpu, KERNEL_ID, faults};

const THREADS: u32 = 64;
const BLOCKS: u64 = 40;
const LEN: u64 = THREADS as u64 * BLOCKS;

#[test]
fn a_kernel_that_writes_nothing_reports_one_whole_fault() {
    let mut builder = Builder::new("many_fail", THREADS);
    let first_to_fail = builder.param("first_to_fail", Type::U64);
    let rank = builder.rank();
    let holds = builder.compare(CompareOp::Lt, rank, first_to_fail);
    builder.check(holds, &[rank; MAX_MESSAGE_VALUES]);
    builder.push(Op::BLOCK_BARRIER);
    let Some((gpu, [kernel])) = Gpu::with([&builder.finish()]) else {
        return;
    };
    for first_to_fail in [0, 1000, LEN - 1] {
        let [(step, ref found)] =
            faults(&gpu.launch(&kernel, BLOCKS, &[first_to_fail], &mut []))[..]
        else {
            panic!("expected one fault");
        };
        let rank = found.block * u64::from(THREADS) + u64::from(found.thread);
        assert!(rank >= first_to_fail);
        assert_eq!(
            (step, found.kernel, found.cause, found.values),
            (0, KERNEL_ID, Cause::Check(0), [rank; MAX_MESSAGE_VALUES])
        );
        // This reuses the ledger and the claim.
        assert_eq!(faults(&gpu.launch(&kernel, BLOCKS, &[LEN], &mut [])), []);
    }
}

#[test]
fn a_fault_shows_values_of_any_type() {
    let values: [Constant; 4] = [true.into(), (-3i8).into(), 0.1f32.into(), (-0.1f64).into()];
    let mut builder = Builder::new("report", 1);
    builder.buffer("out", Type::U8, Access::Overwrite);
    builder.check(Operand::constant(true), &[]);
    builder.check(Operand::constant(false), &values.map(Operand::from));
    let kernel = builder.finish();
    let Some((gpu, [report])) = Gpu::with([&kernel]) else {
        return;
    };
    let mut out = gpu.allocate::<u8>(0);
    gpu.launch(&report, 1, &[], &mut [&mut out]);
    let found = gpu.fault(&out);
    assert_eq!(found.cause, Cause::Check(1));
    let site = kernel.fault_sites.get(1).unwrap();
    assert_eq!(site.message.describe(0, 0, &found.values), "true-30.1-0.1");
}

/// The first thread fails, and the others then repeat a loop that only it could have ended.
fn abandoned(setup: impl FnOnce(&mut Builder), round: impl FnOnce(&mut Builder, Memory)) {
    let mut builder = Builder::new("abandoned", THREADS);
    let flag = builder.buffer("flag", Type::U32, Access::ReadWrite);
    let rank = builder.rank();
    let holds = builder.compare(CompareOp::Ne, rank, index(0));
    builder.check(holds, &[]);
    setup(&mut builder);
    let round = builder.block(|builder| round(builder, flag));
    builder.push(Op::Loop(round));
    let Some((gpu, [kernel])) = Gpu::with([&builder.finish()]) else {
        return;
    };
    let mut flag = gpu.upload(&[0u32]);
    gpu.launch(&kernel, 2, &[], &mut [&mut flag]);
    let found = gpu.fault(&flag);
    assert_eq!(
        (found.cause, found.block, found.thread),
        (Cause::Check(0), 0, 0)
    );
}

#[test]
fn a_fault_ends_a_spin_on_an_atomic() {
    abandoned(
        |_| {},
        |builder, flag| {
            let value = builder.atomic_load(builder.at(flag, index(0)), MemoryOrder::Acquire);
            let is_set = builder.compare(CompareOp::Ne, value, Operand::constant(0u32));
            builder.when(is_set, |builder| builder.push(Op::Return));
        },
    );
}

#[test]
fn a_fault_ends_a_loop_of_barriers_or_collectives() {
    abandoned(|_| {}, |builder, _| builder.push(Op::WarpBarrier));
    abandoned(|_| {}, |builder, _| builder.push(Op::BLOCK_BARRIER));
    abandoned(
        |_| {},
        |builder, _| {
            let lane = Operand::constant(0u32);
            builder.compute(Expr::Shuffle {
                value: THREAD,
                lane,
            });
        },
    );
}

#[test]
fn a_fault_ends_a_plain_loop_after_a_barrier() {
    abandoned(|builder| builder.push(Op::BLOCK_BARRIER), |_, _| {});
}
