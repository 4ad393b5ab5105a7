//! Records, shared memory of any size, private arrays and tables.

use std::thread;

use warploom_hal::{Device, Error};
use warploom_ir::{
    Access, Address, AtomicOp, BinaryOp, Builder, CompareOp, Constant, Element, Expr, Kernel,
    Memory, MemoryOrder, Op, Operand, Type,
};

use crate::build::{Build, THREAD, index};
use crate::harness::{Gpu, KERNEL_ID, bytes};

/// A record with no padding, as each scalar's type and offset.
const FIELDS: [(Type, u64); 7] = {
    use Type::*;
    [
        (F64, 0),
        (I32, 8),
        (F16, 12),
        (Bool, 14),
        (I8, 15),
        (F32, 16),
        (U32, 20),
    ]
};
const RECORD_BYTES: u64 = 24;
const RECORD: Element = Element::Record(RECORD_BYTES as usize);

fn record(n: u64) -> Vec<u8> {
    let bits = (n + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    bytes(FIELDS.map(|(ty, offset)| Constant::from_bits(ty, bits >> offset)))
}

fn field(
    builder: &mut Builder,
    memory: Memory,
    record: Operand,
    (ty, offset): (Type, u64),
) -> Address {
    let size = ty.size() as u64;
    let start = builder.binary(BinaryOp::Mul, record, index(RECORD_BYTES / size));
    let index = builder.binary(BinaryOp::Add, start, index(offset / size));
    Address { memory, ty, index }
}

fn copy_record(builder: &mut Builder, from: (Memory, Operand), to: (Memory, Operand)) {
    for scalar in FIELDS {
        let [from, to] = [from, to].map(|(memory, record)| field(builder, memory, record, scalar));
        let value = builder.compute(Expr::Load(from, None));
        builder.push(Op::Store(to, value, None));
    }
}

#[test]
fn records_pass_through_every_kind_of_memory() {
    const LEN: u64 = 5;
    let records = |range: std::ops::Range<u64>| range.flat_map(record).collect::<Vec<_>>();
    for is_sized_at_launch in [false, true] {
        let mut builder = Builder::new("records", 8);
        let len = builder.param("len", Type::U64);
        let input = builder.buffer("input", RECORD, Access::Read);
        let out = builder.buffer("out", RECORD, Access::Overwrite);
        // Each odd byte would misalign the array after it.
        let odd_table = builder.table(Type::U8, &[0]);
        let table = builder.table(RECORD, &records(LEN..2 * LEN));
        let odd_shared = builder.shared(Type::U8, index(1));
        let shared = builder.shared(RECORD, if is_sized_at_launch { len } else { index(LEN) });
        let private = builder.private("pair", RECORD, 2);

        let is_spare = builder.compare(CompareOp::Le, builder.len(input), THREAD);
        builder.when(is_spare, |builder| builder.push(Op::Return));
        let byte = builder.load(odd_table, index(0));
        builder.store(odd_shared, index(0), byte);
        copy_record(&mut builder, (input, THREAD), (shared, THREAD));
        copy_record(&mut builder, (shared, THREAD), (private, index(0)));
        copy_record(&mut builder, (table, THREAD), (private, index(1)));
        builder.count_to(index(2), |builder, half| {
            let start = builder.binary(BinaryOp::Mul, half, index(LEN));
            let position = builder.binary(BinaryOp::Add, start, THREAD);
            copy_record(builder, (private, half), (out, position));
        });
        if let Some((gpu, [kernel])) = Gpu::with([&builder.finish()]) {
            let mut input = gpu.upload(&records(0..LEN));
            let mut out = gpu.allocate::<[u8; RECORD_BYTES as usize]>(2 * LEN as usize);
            gpu.launch(&kernel, 1, &[LEN], &mut [&mut input, &mut out]);
            assert_eq!(gpu.read(&out), Ok(records(0..2 * LEN)));
        }
    }
}

#[test]
fn a_field_of_a_record_may_be_atomic() {
    let mut builder = Builder::new("tally", 40);
    let tallies = builder.buffer("tallies", RECORD, Access::ReadWrite);
    for (scalar, value) in [
        (FIELDS[5], 0.5f32.into()),
        (FIELDS[6], Constant::from(3u32)),
    ] {
        let address = field(&mut builder, tallies, index(1), scalar);
        let (op, value, order) = (AtomicOp::Add, value.into(), MemoryOrder::Relaxed.into());
        builder.compute(Expr::Atomic {
            op,
            address,
            value,
            order,
        });
    }
    let Some((gpu, [kernel])) = Gpu::with([&builder.finish()]) else {
        return;
    };
    let mut tallies = gpu.upload(&[[0u32; 6]; 2]);
    gpu.launch(&kernel, 1, &[], &mut [&mut tallies]);
    assert_eq!(
        gpu.read(&tallies),
        Ok(vec![[0; 6], [0, 0, 0, 0, 20f32.to_bits(), 120]])
    );
}

/// Fills shared arrays of these types and lengths, and then checks that none has spoilt another.
/// A length of `None` is the next param.
fn fill_shared(arrays: &[(Type, Option<u64>)]) -> Kernel {
    const THREADS: u64 = 1024;
    let mut builder = Builder::new("fill_shared", THREADS as u32);
    let out = builder.buffer("out", Type::U64, Access::ReadWrite);
    let mut declare = |&(ty, len): &(Type, Option<u64>)| {
        let len = len.map_or_else(|| builder.param("len", Type::U64), index);
        (builder.shared(ty, len), ty)
    };
    let arrays: Vec<_> = arrays.iter().map(&mut declare).collect();
    let each_element = |builder: &mut Builder, first, visit: fn(&mut Builder, _, _, _)| {
        for (salt, &(array, ty)) in (1..).zip(&arrays) {
            let position = builder.declare("position", first);
            builder.repeat(|builder, done| {
                let i = builder.read(position);
                let in_range = builder.compare(CompareOp::Lt, i, builder.len(array));
                builder.break_unless(in_range, done);
                let value = builder.binary(BinaryOp::Add, i, index(salt));
                let value = builder.cast(ty, value);
                visit(builder, array, i, value);
                let next = builder.binary(BinaryOp::Add, i, index(THREADS));
                builder.push(Op::Assign(position, next));
            });
        }
    };
    each_element(&mut builder, THREAD, Builder::store);
    // These could split, so the back end needs its own shared memory too.
    let always = builder.compare(CompareOp::Lt, THREAD, index(THREADS));
    builder.either(
        always,
        |b| b.push(Op::BLOCK_BARRIER),
        |b| b.push(Op::BLOCK_BARRIER),
    );
    let mirror = builder.binary(BinaryOp::Xor, THREAD, index(THREADS - 1));
    each_element(&mut builder, mirror, |builder, array, i, expected| {
        let found = builder.load(array, i);
        let holds = builder.compare(CompareOp::Eq, found, expected);
        builder.check(holds, &[i, found]);
    });
    builder.store(out, index(0), index(1));
    builder.finish()
}

#[test]
fn fixed_shared_memory_may_be_any_size_up_to_the_limit() {
    let limit = Gpu::open().map_or(100 << 10, |gpu| gpu.0.info().limits.shared_bytes as u64);
    assert!(limit > 48 << 10);
    // Each side of the most that can be static.
    for total in [(48 << 10) - 16, (48 << 10) - 8, 48 << 10, limit] {
        let arrays = [(Type::U8, 3), (Type::U64, total / 8 - 1), (Type::F64, 0)];
        let kernel = fill_shared(&arrays.map(|(ty, len)| (ty, Some(len))));
        assert_eq!(kernel.shared_bytes(&[]) as u64, total);
        if let Some((gpu, [kernel])) = Gpu::with([&kernel]) {
            let mut out = gpu.upload(&[0u64]);
            gpu.launch(&kernel, 2, &[], &mut [&mut out]);
            assert_eq!(gpu.read(&out), Ok(vec![1u64]), "with {total} bytes");
        }
    }
}

#[test]
fn threads_launch_one_program_with_different_amounts_of_shared_memory() {
    let kernel = fill_shared(&[(Type::U8, None), (Type::U16, Some(3)), (Type::U64, None)]);
    let Some((gpu, [kernel])) = Gpu::with([&kernel]) else {
        return;
    };
    let most = gpu.0.info().limits.shared_bytes as u64 / 8 - 2;
    thread::scope(|scope| {
        for lens in [[0, 0], [1, most], [50_001, 7], [9, 1]] {
            let (gpu, kernel) = (&gpu, &kernel);
            scope.spawn(move || {
                for _ in 0..5 {
                    let mut out = gpu.upload(&[0u64]);
                    gpu.launch(kernel, 2, &lens, &mut [&mut out]);
                    assert_eq!(gpu.read(&out), Ok(vec![1u64]), "with lengths {lens:?}");
                }
            });
        }
    });
}

/// Each thread fills an array with multiples of its rank, waits, and then looks one up.
fn multiples(len: usize) -> Kernel {
    let mut builder = Builder::new("multiples", 40);
    let out = builder.buffer("out", Type::U64, Access::Overwrite);
    let multiples = builder.private("multiples", Type::U64, len);
    builder.count_to(builder.len(multiples), |builder, i| {
        let multiple = builder.binary(BinaryOp::Mul, i, THREAD);
        builder.store(multiples, i, multiple);
    });
    builder.push(Op::BLOCK_BARRIER);
    let square = builder.load(multiples, THREAD);
    builder.store(out, THREAD, square);
    builder.finish()
}

#[test]
fn each_thread_has_a_private_array_to_itself() {
    let Some((gpu, [kernel])) = Gpu::with([&multiples(100)]) else {
        return;
    };
    let mut out = gpu.allocate::<u64>(40);
    gpu.launch(&kernel, 1, &[], &mut [&mut out]);
    assert_eq!(gpu.read(&out), Ok((0..40u64).map(|n| n * n).collect()));
}

#[test]
fn too_much_private_memory_is_an_error_with_the_numbers() {
    let Some(gpu) = Gpu::open() else { return };
    let Err(Error::Compile(text)) = gpu.0.compile(&multiples(100_000), KERNEL_ID) else {
        panic!("a thread has only 512 KiB");
    };
    assert!(
        text.contains("800000 bytes") && text.contains("524288"),
        "{text}"
    );
}

#[test]
fn a_table_keeps_every_bit_and_may_be_larger_than_constant_memory() {
    let contents: Vec<u32> = (0..20_000)
        .map(|n: u32| n.wrapping_mul(0x9e37_79b9))
        .collect();
    assert!(contents.iter().any(|&bits| f32::from_bits(bits).is_nan()));
    let mut builder = Builder::new("look_up", 100);
    let out = builder.buffer("out", Type::F32, Access::Overwrite);
    let table = builder.table(Type::F32, bytemuck::cast_slice(&contents));
    let rank = builder.rank();
    let entry = builder.load(table, rank);
    builder.store(out, rank, entry);
    let Some((gpu, [kernel])) = Gpu::with([&builder.finish()]) else {
        return;
    };
    let mut out = gpu.allocate::<u32>(contents.len());
    gpu.launch(&kernel, 200, &[], &mut [&mut out]);
    assert_eq!(gpu.read(&out), Ok(contents));
}

#[test]
fn unused_private_arrays_and_tables_leave_no_trace() {
    let plain = multiples(100);
    let mut builder = Builder::new("", 1);
    builder.kernel = plain.clone();
    builder.private("unused", Type::U64, 1 << 40);
    builder.table(Type::U8, &[1, 2, 3]);
    let cluttered = builder.finish();
    assert_eq!(
        warploom_cuda::source(&cluttered),
        warploom_cuda::source(&plain)
    );
    if let Some(gpu) = Gpu::open() {
        assert_eq!(gpu.0.compile(&cluttered, KERNEL_ID).map(drop), Ok(()));
    }
}
