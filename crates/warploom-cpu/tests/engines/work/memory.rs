//! Views, transfers and simulated devices.

use warploom_hal::{
    Device, Direction, Error, KernelId, Launch, Memory, Rows, Transfer, Venue, View,
};
use warploom_ir::BinaryOp::{Add, Rem};
use warploom_ir::{Address, Builder, CompareOp, Operand, Type};

use super::rig::*;
use crate::harness::{contents, finish, optimised, view_of};
use crate::writing::*;

/// Adds 1 to each element whose index has this remainder by 2, with one lane for each element.
fn bump_alternate(ty: Type, remainder: u64) -> Builder {
    let mut b = Builder::new("bump_alternate", 32);
    let (memory, index) = (b.buffer_of(ty), b.rank());
    let parity = b.binary(Rem, index, word(2));
    let is_mine = b.compare(CompareOp::Eq, parity, word(remainder));
    b.when(is_mine, |b| {
        let element = Address { memory, ty, index };
        let (old, one) = (b.load(element), b.cast(ty, Operand::constant(true)));
        let new = b.binary(Add, old, one);
        b.store(element, new);
    });
    b
}

/// A store that wrote back its neighbours' old values would lose some of the other chain's counts.
#[test]
fn concurrent_launches_interleave_in_a_view_that_is_aligned_only_for_its_elements() {
    const LEN: usize = 256;
    const ROUNDS: u8 = 250;
    for rig in rigs(&[2]) {
        for ty in [Type::U8, Type::U16, Type::U32, Type::U64] {
            let whole = zeros(LEN + 2);
            let view = View {
                offset: ty.size(),
                bytes: LEN * ty.size(),
                ..whole.clone()
            };
            let (rendezvous, held) = rig.hold();
            let ends = [0, 1].map(|remainder| {
                let kernel = optimised(bump_alternate(ty, remainder));
                let launch = Launch {
                    program: rig.device.compile(&kernel, KernelId(0)).unwrap(),
                    blocks: LEN as u64 / 32,
                    params: Vec::new(),
                    views: vec![view.clone()],
                    venue: Venue::default(),
                };
                (0..ROUNDS).fold(held.clone(), |last, _| {
                    rig.queue(launch.clone(), after(&[last]))
                })
            });
            rendezvous.join();
            ends.iter().for_each(|end| _ = finish(end));
            let mut expected = vec![0; whole.bytes];
            (1..=LEN).for_each(|element| expected[element * ty.size()] = ROUNDS);
            assert_eq!(contents::<u8>(&whole), expected, "{ty:?}");
        }
    }
}

#[test]
fn transfers_copy_rows_in_order_and_leave_the_gaps() {
    for mut rig in rigs(&[2]) {
        assert_eq!(rig.device.info().memory, Memory::Host);
        rig.device = rig.device.with_own_memory();
        assert_eq!(rig.device.info().memory, Memory::Own { bytes: usize::MAX });
        let (source, target) = (view_of(&Vec::from_iter(0..16_u8)), view_of(&[99_u8; 16]));
        let buffer = rig.device.allocate(20).unwrap();
        let rows = Rows {
            bytes: 2,
            counts: [2, 2],
            pitches: [8, 3],
        };
        let copy = |direction, host: &View, offset, earlier| {
            let (host, device) = ((host.buffer.clone(), offset), (buffer.clone(), 7));
            let transfer = Transfer {
                direction,
                host,
                device,
                rows,
            };
            // SAFETY: the rows span 13 bytes, and each copy follows the one before.
            unsafe { rig.device.transfer(transfer, after(&[earlier])) }.unwrap()
        };
        let (rendezvous, held) = rig.hold();
        let upload = copy(Direction::Upload, &source, 3, held);
        let download = copy(Direction::Download, &target, 1, upload);
        assert!(!download.is_done());
        rendezvous.join();
        finish(&download);
        let expected = [99, 3, 4, 99, 6, 7, 99, 99, 99, 11, 12, 99, 14, 15, 99, 99];
        assert_eq!(contents::<u8>(&target), expected);
    }
}

#[test]
fn a_program_outlives_its_device_and_runs_on_another() {
    for (compiler, runner) in rigs(&[1]).zip(rigs(&[2])) {
        let out = zeros(1);
        let launch = compiler.add(&zeros(1), &out, 5);
        drop(compiler);
        finish(&runner.queue(launch, after(&[])));
        assert_eq!(first(&out), 5);
    }
}

#[test]
fn a_buffer_too_large_for_the_host_is_an_error() {
    for rig in rigs(&[1]) {
        let (bytes, refusal) = (usize::MAX, rig.device.allocate(usize::MAX).unwrap_err());
        assert_eq!(refusal, Error::OutOfMemory { bytes });
    }
}
