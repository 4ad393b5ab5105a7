//! Atomics of each type and ordering, in buffers and in shared memory.

use warploom_ir::{
    Access, AtomicOp, BinaryOp, Builder, CompareOp, Constant, Expr, MemoryOrder, Op, Operand, Type,
    eval,
};

use crate::build::{Build, THREAD, at, index};
use crate::harness::Gpu;

const THREADS: usize = 70;

const ORDERS: [MemoryOrder; 5] = {
    use MemoryOrder::*;
    [Relaxed, Acquire, Release, AcqRel, SeqCst]
};

fn bytes(values: impl IntoIterator<Item = Constant>) -> Vec<u8> {
    let bytes = |value: Constant| value.bits().to_le_bytes()[..value.ty().size()].to_vec();
    values.into_iter().flat_map(bytes).collect()
}

/// Each thread folds its operand into one cell for each operator, once in each kind of memory.
fn folds_like_eval(ty: Type) {
    let number = |n: i64| eval::fold(&Expr::Cast(ty, Operand::constant(n))).unwrap();
    let ops = {
        use AtomicOp::*;
        [Add, Min, Max, And, Or, Xor, Swap].into_iter()
    };
    let ops: Vec<_> = ops
        .filter(|op| op.binary().is_none_or(|op| op.accepts(ty)))
        .collect();
    let (first, swapped) = (number(5), number(-9));

    let mut builder = Builder::new("fold", THREADS as u32);
    let operands = builder.buffer("operands", ty, Access::Read);
    let [direct, copied] = ["direct", "copied"].map(|n| builder.buffer(n, ty, Access::ReadWrite));
    let shared = builder.shared(ty, ops.len());
    let operand = builder.load(operands, THREAD);
    for (cell, (&op, order)) in ops.iter().zip(ORDERS.into_iter().cycle()).enumerate() {
        let (cell, seq_cst) = (index(cell as u64), Some(MemoryOrder::SeqCst));
        let value = if op == AtomicOp::Swap {
            swapped.into()
        } else {
            operand
        };
        builder.push(Op::Store(at(shared, cell), first.into(), seq_cst));
        builder.push(Op::Barrier);
        for address in [at(direct, cell), at(shared, cell)] {
            builder.compute(Expr::Atomic {
                op,
                address,
                value,
                order,
            });
        }
        builder.push(Op::Barrier);
        let total = builder.compute(Expr::Load(at(shared, cell), seq_cst));
        builder.push(Op::Store(
            at(copied, cell),
            total,
            Some(MemoryOrder::Release),
        ));
    }
    let Some((gpu, [kernel])) = Gpu::with([&builder.finish()]) else {
        return;
    };

    let values: Vec<_> = (0..THREADS as i64)
        .map(|i| number((i - 30) * 6 + 1))
        .collect();
    let fold = |op, a: Constant, b: Constant| eval::fold(&Expr::Binary(op, a.into(), b.into()));
    let expected = bytes(ops.iter().map(|op| match op.binary() {
        Some(op) => values.iter().fold(first, |a, &b| fold(op, a, b).unwrap()),
        None => swapped,
    }));
    let mut operands = gpu.upload(&bytes(values));
    let [mut direct, mut copied] = [(); 2].map(|()| gpu.upload(&bytes(vec![first; ops.len()])));
    gpu.launch(
        &kernel,
        1,
        &[],
        &mut [&mut operands, &mut direct, &mut copied],
    );
    assert_eq!(
        gpu.read::<u8>(&direct).unwrap(),
        expected,
        "{ty} in a buffer"
    );
    assert_eq!(
        gpu.read::<u8>(&copied).unwrap(),
        expected,
        "{ty} in shared memory"
    );
}

#[test]
fn every_operator_folds_like_eval() {
    use Type::*;
    [I32, U32, I64, U64, F32, F64]
        .into_iter()
        .for_each(folds_like_eval);
}

#[test]
fn a_lock_excludes_lanes_warps_and_blocks() {
    for ty in [Type::U32, Type::I64] {
        let [free, held] = [0, !0].map(|bits| Operand::from(Constant::from_bits(ty, bits)));
        let mut builder = Builder::new("lock", THREADS as u32);
        let lock = builder.buffer("lock", ty, Access::ReadWrite);
        let count = builder.buffer("count", Type::U64, Access::ReadWrite);
        let (lock, done) = (builder.checked(lock, index(0)), builder.label());
        let attempt = builder.block(|builder| {
            let old = builder.compute(Expr::CompareExchange {
                address: lock,
                expected: free,
                new: held,
                order: MemoryOrder::Acquire,
            });
            let won = builder.compare(CompareOp::Eq, old, free);
            builder.when(won, |builder| {
                let before = builder.load(count, index(0));
                // The emulator switches threads at an atomic access.
                builder.compute(Expr::Load(lock, Some(MemoryOrder::Relaxed)));
                let after = builder.binary(BinaryOp::Add, before, index(1));
                builder.store(count, index(0), after);
                builder.push(Op::Store(lock, free, Some(MemoryOrder::Release)));
                builder.push(Op::Break(done));
            });
        });
        let spin = builder.block(|builder| builder.push(Op::Loop(attempt)));
        builder.push(Op::Scope(done, spin));
        let Some((gpu, [kernel])) = Gpu::with([&builder.finish()]) else {
            continue;
        };
        let [mut lock, mut count] = [(); 2].map(|()| gpu.upload(&[0u64]));
        gpu.launch(&kernel, 3, &[], &mut [&mut lock, &mut count]);
        assert_eq!(gpu.read::<u64>(&count).unwrap(), [3 * THREADS as u64]);
    }
}
