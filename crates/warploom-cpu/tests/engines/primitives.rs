//! What random kernels cannot show: prints, limits and costs.

use std::sync::{Arc, Mutex};

use warploom_hal::{Cause, Device, Error, KernelId};
use warploom_ir::*;

use crate::harness::{devices, launch, optimised, runners};
use crate::writing::*;

#[test]
fn each_active_thread_prints_its_values_in_order() {
    let printed = Arc::new(Mutex::new(Vec::new()));
    let sink = Arc::clone(&printed);
    let keep: Formatter = Arc::new(move |values| {
        sink.lock().unwrap().push(values.to_vec());
        String::new()
    });
    let mut b = Builder::new("print", 40);
    let site = b.kernel.print_sites.push(PrintSite {
        stream: Stream::Stdout,
        message: Message(vec![Piece::Formatted(
            vec![Type::U64, Type::I8, Type::F16],
            keep,
        )]),
    });
    let (rank, rounds) = (b.rank(), b.modulo(THREAD, 3));
    b.times(rounds, |b, round| {
        let small = b.cast(Type::I8, round);
        let half = Constant::from_bits(Type::F16, 0xBC00).into();
        let values = vec![rank, b.unary(UnaryOp::Neg, small), half];
        b.push(Op::Print { site, values });
    });
    let lines = |rank: u64| (0..rank % 40 % 3).map(move |n| vec![rank, n.wrapping_neg(), 0xBC00]);
    launch(b, 2, &[], |_| {
        let mut printed = std::mem::take(&mut *printed.lock().unwrap());
        printed.sort_by_key(|values| values[0]);
        assert_eq!(printed, (0..80).flat_map(lines).collect::<Vec<_>>());
    });
}

#[test]
fn a_check_shows_as_many_values_as_a_message_may_have() {
    let mut b = Builder::new("check", 32);
    b.buffer();
    let site = b.kernel.fault_sites.push(FaultSite {
        location: Location::default(),
        message: Message(vec![Piece::Value(Type::U64); MAX_MESSAGE_VALUES]),
    });
    let value = |n| b.binary(BinaryOp::Add, THREAD, Operand::constant(n));
    let values = (0..MAX_MESSAGE_VALUES).map(value).collect();
    let holds = b.below(THREAD, 7);
    b.push(Op::Check {
        holds,
        site,
        values,
    });
    launch(b, 1, &[1], |out| {
        let fault = out.unwrap_err();
        assert_eq!(fault.cause, Cause::Check(0));
        assert_eq!(fault.values, std::array::from_fn(|n| 7 + n as u64));
    });
}

#[test]
fn a_buffers_length_counts_whole_records() {
    let mut b = Builder::new("len", 1);
    let records @ Memory::Buffer(handle) = b.buffer_of(Element::Record(24)) else {
        unreachable!("it is a buffer");
    };
    b.store(at(records, word(5)), Input::Len(handle).into());
    launch(b, 1, &[6], |out| assert_eq!(out.unwrap()[0][5], 2));
}

#[test]
fn one_program_takes_shared_arrays_of_any_size() {
    let mut b = Builder::new("sized", 1);
    let (out, name, ty) = (b.buffer(), "len".to_owned(), Type::U64);
    let param = b.kernel.params.push(Param { name, ty });
    let (element, len) = (ty.into(), SharedLen::Param(param));
    let arrays = [1, 2].map(|fill| {
        let array = Memory::Shared(b.kernel.shared.push(SharedArray { element, len }));
        b.times(Input::Param(param).into(), |b, i| {
            b.store(at(array, i), word(fill))
        });
        array
    });
    for array in arrays {
        b.times(Input::Param(param).into(), |b, i| {
            let value = b.load(at(array, i));
            b.fetch(AtomicOp::Add, at(out, word(0)), value);
        });
    }
    for runner in runners(&optimised(b), &[1]) {
        for len in [3, (227 << 10) / 16, 0, 100] {
            assert_eq!(runner.run(1, &[len], &[vec![0]]).unwrap(), [[3 * len]]);
        }
    }
}

fn huge_private_array(b: &mut Builder) -> Address {
    let array = b.kernel.private.push(PrivateArray {
        name: "huge".to_owned(),
        element: Type::U64.into(),
        len: 1 << 40,
    });
    at(Memory::Private(array), THREAD)
}

#[test]
fn arrays_that_nothing_reads_cost_nothing() {
    let mut b = Builder::new("unused", 32);
    let (out, private) = (b.buffer(), huge_private_array(&mut b));
    let (element, bytes) = (Type::U64.into(), vec![1; 256]);
    let table = Memory::Table(b.kernel.tables.push(Table { element, bytes }));
    b.load(at(table, THREAD));
    b.store(private, word(1));
    b.store(at(out, THREAD), word(2));
    let kernel = optimised(b);
    let source = warploom_cpu::source(&kernel);
    assert!(
        !source.contains("table") && !source.contains("private"),
        "{source}"
    );
    for runner in runners(&kernel, &[1]) {
        assert_eq!(runner.run(1, &[], &[vec![0; 32]]).unwrap(), [[2; 32]]);
    }
}

#[test]
fn too_large_a_private_array_is_refused() {
    let mut b = Builder::new("greedy", 32);
    let (out, private) = (b.buffer(), huge_private_array(&mut b));
    b.store(private, word(1));
    let value = b.load(private);
    b.store(at(out, THREAD), value);
    let why = "its local arrays need 8796093022208 bytes, and a thread has 524288";
    for device in devices(1) {
        let refusal = device.compile(&b.kernel, KernelId(0)).unwrap_err();
        assert_eq!(refusal, Error::Compile(why.to_owned()));
    }
}
