//! Atomics of each type, ordering and scope, in buffers and in shared memory, and fences.

use warploom_ir::{
    Access, AtomicOp, Atomicity, Builder, CompareOp, Constant, Expr, Input, Memory, MemoryOrder,
    MemoryScope, Op, Operand, Type, eval,
};

use crate::build::{Build, THREAD, index};
use crate::harness::{Gpu, bytes};
use crate::source::after_prelude;

const THREADS: usize = 70;

const TYPES: [Type; 6] = {
    use Type::*;
    [I32, U32, I64, U64, F32, F64]
};

const ORDERS: [MemoryOrder; 5] = {
    use MemoryOrder::*;
    [Relaxed, Acquire, Release, AcqRel, SeqCst]
};

const SCOPES: [MemoryScope; 4] = {
    use MemoryScope::*;
    [Thread, Block, Device, System]
};

fn number(ty: Type, n: i64) -> Constant {
    eval::fold(&Expr::Cast(ty, Operand::constant(n))).unwrap()
}

/// Each thread folds its operand into one cell for each operator and each scope that holds them
/// all, once in each kind of memory.
fn folds_like_eval(ty: Type) {
    let ops = {
        use AtomicOp::*;
        [Add, Min, Max, And, Or, Xor, Swap].into_iter()
    };
    let cases: Vec<_> = ops
        .filter(|op| op.binary().is_none_or(|op| op.accepts(ty)))
        .flat_map(|op| SCOPES[1..].iter().map(move |&scope| (op, scope)))
        .collect();
    let (first, swapped) = (number(ty, 5), number(ty, -9));

    let mut builder = Builder::new("fold", THREADS as u32);
    let operands = builder.buffer("operands", ty, Access::Read);
    let [direct, copied] = ["direct", "copied"].map(|n| builder.buffer(n, ty, Access::ReadWrite));
    let shared = builder.shared(ty, Operand::constant(cases.len()));
    let operand = builder.load(operands, THREAD);
    for (cell, (&(op, scope), order)) in cases.iter().zip(ORDERS.into_iter().cycle()).enumerate() {
        let [direct, copied, shared] =
            [direct, copied, shared].map(|memory| builder.at(memory, index(cell as u64)));
        let value = match op {
            AtomicOp::Swap => swapped.into(),
            _ => operand,
        };
        builder.atomic_store(shared, first.into(), MemoryOrder::SeqCst);
        builder.push(Op::BLOCK_BARRIER);
        for address in [direct, shared] {
            let order = Atomicity { order, scope };
            builder.compute(Expr::Atomic {
                op,
                address,
                value,
                order,
            });
        }
        builder.push(Op::BLOCK_BARRIER);
        let total = builder.atomic_load(shared, MemoryOrder::SeqCst);
        builder.atomic_store(copied, total, MemoryOrder::Release);
    }
    let Some((gpu, [kernel])) = Gpu::with([&builder.finish()]) else {
        return;
    };

    let values: Vec<_> = (0..THREADS as i64)
        .map(|i| number(ty, (i - 30) * 6 + 1))
        .collect();
    let fold = |op, a: Constant, b: Constant| eval::fold(&Expr::Binary(op, a.into(), b.into()));
    let expected = bytes(cases.iter().map(|(op, _)| match op.binary() {
        Some(op) => values.iter().fold(first, |a, &b| fold(op, a, b).unwrap()),
        None => swapped,
    }));
    let mut operands = gpu.upload(&bytes(values));
    let [mut direct, mut copied] = [(); 2].map(|()| gpu.upload(&bytes(vec![first; cases.len()])));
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
    TYPES.into_iter().for_each(folds_like_eval);
}

/// One thread takes a cell through each kind of access, and checks what each gives.
fn walk_through(builder: &mut Builder, memory: Memory, atomicity: Atomicity) {
    use MemoryOrder::{AcqRel, Acquire, Relaxed, Release};

    let address = builder.at(memory, index(0));
    let n = |n| Operand::from(number(address.ty, n));
    let expect = |builder: &mut Builder, expr, expected| {
        let found = builder.compute(expr);
        let holds = builder.compare(CompareOp::Eq, found, expected);
        builder.check(holds, &[found, expected]);
    };
    let [store, load] = match atomicity.order {
        Acquire => [Relaxed, Acquire],
        Release => [Release, Relaxed],
        AcqRel => [Release, Acquire],
        order => [order; 2],
    }
    .map(|order| Atomicity { order, ..atomicity });

    builder.atomic_store(address, n(-3), store);
    let (op, value, order) = (AtomicOp::Add, n(10), atomicity);
    expect(
        builder,
        Expr::Atomic {
            op,
            address,
            value,
            order,
        },
        n(-3),
    );
    if address.ty.is_int() {
        for (expected, new, old) in [(1, 2, 7), (7, -8, 7), (-8, 7, -8)] {
            let (expected, new) = (n(expected), n(new));
            expect(
                builder,
                Expr::CompareExchange {
                    address,
                    expected,
                    new,
                    order,
                },
                n(old),
            );
        }
    }
    if atomicity.order != Relaxed {
        builder.push(Op::Fence(atomicity));
    }
    expect(builder, Expr::Load(address, Some(load)), n(7));
}

#[test]
fn every_access_works_with_every_ordering_and_scope() {
    for ty in TYPES {
        let mut builder = Builder::new("walk", 1);
        let memories = [
            builder.buffer("cell", ty, Access::Overwrite),
            builder.shared(ty, index(1)),
        ];
        for (order, scope) in ORDERS
            .into_iter()
            .flat_map(|order| SCOPES.map(|scope| (order, scope)))
        {
            for memory in memories {
                walk_through(&mut builder, memory, Atomicity { order, scope });
            }
        }
        if let Some((gpu, [kernel])) = Gpu::with([&builder.finish()]) {
            let mut cell = gpu.allocate::<u8>(ty.size());
            gpu.launch(&kernel, 1, &[], &mut [&mut cell]);
            assert_eq!(gpu.read(&cell), Ok(bytes([number(ty, 7)])));
        }
    }
}

/// No run can be relied on to show a missing fence, so this reads the text.
#[test]
fn fences_have_the_strength_and_scope_of_their_access() {
    use MemoryOrder::*;
    use MemoryScope::*;

    let mut builder = Builder::new("fences", 1);
    let memories = [
        builder.buffer("x", Type::U32, Access::Overwrite),
        builder.shared(Type::U32, index(1)),
    ];
    let [global, shared] = memories.map(|memory| builder.at(memory, index(0)));
    let (op, value) = (AtomicOp::Or, Operand::constant(1u32));
    for (address, order, scope) in [
        (global, Relaxed, Device),
        (global, Acquire, Block),
        (global, Release, Device),
        (global, AcqRel, System),
        (global, SeqCst, Device),
        (global, SeqCst, Thread),
        (shared, AcqRel, System),
    ] {
        let order = Atomicity { order, scope };
        builder.compute(Expr::Atomic {
            op,
            address,
            value,
            order,
        });
    }
    builder.atomic_load(global, Acquire);
    builder.atomic_store(global, value, SeqCst);
    for (order, scope) in [
        (SeqCst, Thread),
        (Acquire, Block),
        (Release, Device),
        (SeqCst, System),
    ] {
        builder.push(Op::Fence(Atomicity { order, scope }));
    }
    let source = after_prelude(&builder.finish());
    let lines: Vec<_> = source.lines().map(str::trim).collect();
    assert_eq!(
        lines[lines.len() - 13..],
        [
            "const u32 v0 = atomicOr(&b0_x[0ull], 1u);",
            "const u32 v1 = atomicOr_block(&b0_x[0ull], 1u); fence_block();",
            "fence_device(); const u32 v2 = atomicOr(&b0_x[0ull], 1u);",
            "fence_system(); const u32 v3 = atomicOr_system(&b0_x[0ull], 1u); fence_system();",
            "fence_device_seq_cst(); const u32 v4 = atomicOr(&b0_x[0ull], 1u); fence_device();",
            "const u32 v5 = atomicOr_block(&b0_x[0ull], 1u);",
            "fence_block(); const u32 v6 = atomicOr_block(&s0[0ull], 1u); fence_block();",
            "const u32 v7 = load_relaxed(&b0_x[0ull]); fence_device();",
            "fence_device_seq_cst(); store_relaxed(&b0_x[0ull], 1u);",
            "fence_block();",
            "fence_device();",
            "fence_system_seq_cst();",
            "}",
        ]
    );
}

#[test]
fn an_add_of_f32_keeps_subnormals() {
    let mut builder = Builder::new("add", 1);
    let [cells, terms] =
        ["cells", "terms"].map(|n| builder.buffer(n, Type::F32, Access::ReadWrite));
    let case = Input::BlockRank.into();
    let (address, value) = (builder.checked(cells, case), builder.load(terms, case));
    let (op, order) = (AtomicOp::Add, MemoryOrder::Relaxed.into());
    let old = builder.compute(Expr::Atomic {
        op,
        address,
        value,
        order,
    });
    builder.store(terms, case, old);
    let Some((gpu, [kernel])) = Gpu::with([&builder.finish()]) else {
        return;
    };

    // Each power of two round the least normal and round 2^-101, with its neighbours.
    let exponents = [0u32, 1, 2, 23, 24, 25, 26, 27, 127];
    let magnitudes = exponents.map(|e| [(e << 23).saturating_sub(1), e << 23, (e << 23) + 1]);
    let edges: Vec<_> = magnitudes
        .as_flattened()
        .iter()
        .flat_map(|m| [*m, m | 1 << 31])
        .collect();
    let pairs = edges
        .iter()
        .flat_map(|&a| edges.iter().map(move |&b| (a, b)));
    let (olds, addends): (Vec<u32>, Vec<u32>) = pairs.unzip();
    let (mut cells, mut terms) = (gpu.upload(&olds), gpu.upload(&addends));
    gpu.launch(
        &kernel,
        olds.len() as u64,
        &[],
        &mut [&mut cells, &mut terms],
    );
    assert_eq!(gpu.read::<u32>(&terms).unwrap(), olds);
    for (case, found) in gpu.read::<f32>(&cells).unwrap().into_iter().enumerate() {
        let [a, b] = [olds[case], addends[case]].map(f32::from_bits);
        assert_eq!(found.to_bits(), (a + b).to_bits(), "{a:e} + {b:e}");
    }
}
