//! Faults travel with buffers, and never hang a launch.

use warploom_hal::Cause;
use warploom_ir::{
    Access, BinaryOp, Builder, CompareOp, Constant, Expr, Kernel, MAX_MESSAGE_VALUES, Memory,
    MemoryOrder, Op, Operand, Type,
};

use crate::build::{Build, THREAD, index};
use crate::harness::{Gpu, KERNEL_ID};

const THREADS: u32 = 64;
const BLOCKS: u64 = 40;
const LEN: usize = THREADS as usize * BLOCKS as usize;
const NOBODY: u64 = u64::MAX;

/// Adds 1 to `source`, giving `updated` and `fresh`. Threads fail from the param's rank up.
fn step() -> Kernel {
    let mut builder = Builder::new("step", THREADS);
    let first_to_fail = builder.param("first_to_fail", Type::U64);
    let source = builder.buffer("source", Type::U64, Access::Read);
    let updated = builder.buffer("updated", Type::U64, Access::ReadWrite);
    let fresh = builder.buffer("fresh", Type::U64, Access::Overwrite);
    let rank = builder.rank();
    let holds = builder.compare(CompareOp::Lt, rank, first_to_fail);
    builder.check(holds, &[rank; MAX_MESSAGE_VALUES]);
    builder.push(Op::Barrier);
    let value = builder.load(source, rank);
    let value = builder.binary(BinaryOp::Add, value, index(1));
    builder.store(updated, rank, value);
    builder.store(fresh, rank, value);
    builder.finish()
}

#[test]
fn a_fault_reaches_each_output_whole_and_no_input() {
    let Some((gpu, [step])) = Gpu::with([&step()]) else {
        return;
    };
    let mut source = gpu.upload(&[0u64; LEN]);
    // `fresh` is reused, so each round must also replace the fault of the last.
    let mut fresh = gpu.allocate::<u64>(LEN);
    for first_to_fail in [0, 1000, LEN as u64 - 1] {
        let mut updated = gpu.upload(&[0u64; LEN]);
        gpu.launch(
            &step,
            BLOCKS,
            &[first_to_fail],
            &mut [&mut source, &mut updated, &mut fresh],
        );
        let found = gpu.fault(&updated);
        let rank = found.block * u64::from(THREADS) + u64::from(found.thread);
        assert!(rank >= first_to_fail);
        assert_eq!(
            (found.kernel, found.cause, found.values),
            (KERNEL_ID, Cause::Check(0), [rank; MAX_MESSAGE_VALUES])
        );
        assert_eq!(gpu.fault(&fresh), found);
    }
    assert_eq!(gpu.read::<u64>(&source).unwrap(), [0; LEN]);
}

#[test]
fn a_fault_spreads_to_readers_until_it_is_overwritten() {
    let Some((gpu, [step])) = Gpu::with([&step()]) else {
        return;
    };
    let [mut a, mut b, mut c, mut d, mut e, mut f] = [(); 6].map(|()| gpu.upload(&[0u64; LEN]));
    let last = LEN as u64 - 1;
    gpu.launch(&step, BLOCKS, &[last], &mut [&mut a, &mut b, &mut c]);
    // These would fail at once if they ran: one reads the fault, and one updates it.
    gpu.launch(&step, BLOCKS, &[0], &mut [&mut c, &mut d, &mut e]);
    gpu.launch(&step, BLOCKS, &[0], &mut [&mut a, &mut d, &mut c]);
    for array in [&b, &c, &d, &e] {
        assert_eq!(gpu.fault(array).values[0], last);
    }

    gpu.launch(&step, BLOCKS, &[NOBODY], &mut [&mut a, &mut f, &mut c]);
    assert_eq!(gpu.read::<u64>(&c).unwrap(), [1; LEN]);
}

#[test]
fn clearing_an_old_fault_never_loses_a_new_one() {
    let mut builder = Builder::new("lone_failure", THREADS);
    let culprit = builder.param("culprit", Type::U64);
    builder.buffer("out", Type::U8, Access::Overwrite);
    let rank = builder.rank();
    let holds = builder.compare(CompareOp::Ne, rank, culprit);
    builder.check(holds, &[rank]);
    let Some((gpu, [kernel])) = Gpu::with([&builder.finish()]) else {
        return;
    };
    let mut out = gpu.allocate::<u8>(1);
    for culprit in (0..3 * u64::from(THREADS)).step_by(7) {
        gpu.launch(&kernel, 3, &[culprit], &mut [&mut out]);
        assert_eq!(gpu.fault(&out).values[0], culprit);
    }
}

#[test]
fn reused_memory_does_not_keep_a_fault() {
    let Some((gpu, [step])) = Gpu::with([&step()]) else {
        return;
    };
    let zeros = || gpu.upload(&[0u64; LEN]);
    for role in 0..4 {
        let mut doomed = gpu.allocate::<u64>(LEN);
        gpu.launch(
            &step,
            BLOCKS,
            &[0],
            &mut [&mut zeros(), &mut zeros(), &mut doomed],
        );
        drop(doomed);

        // The last of the four takes no part in the launch.
        let mut arrays = [(); 4].map(|()| zeros());
        arrays[role] = gpu.allocate::<u64>(LEN);
        gpu.launch(&step, BLOCKS, &[NOBODY], &mut arrays.each_mut()[..3]);
        for array in &arrays {
            assert_eq!(gpu.read::<u64>(array).map(drop), Ok(()), "in role {role}");
        }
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
    abandoned(|_| {}, |builder, _| builder.push(Op::Barrier));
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
    abandoned(|builder| builder.push(Op::Barrier), |_, _| {});
}
