//! The blocks of one launch meet.

use warploom_hal::{Cause, Device, Order};
use warploom_ir::analysis::{Shape, Shapes};
use warploom_ir::passes::make_resumable;
use warploom_ir::*;

use super::*;
use crate::harness::{contents, finish, launch, runners};
use crate::work::rig::{after, rigs, step, zeros};

fn assert_rotates(block_size: u32, blocks: u64, rounds: u64, barrier: &Op, workers: &[u16]) {
    let len = u64::from(block_size) * blocks;
    for runner in runners(&optimised(rotate(block_size, barrier)), workers) {
        let found = runner.run(blocks, &[0, len, rounds], &[rotated(len, 0)]);
        assert!(found.unwrap() == [rotated(len, rounds)], "{}", runner.name);
    }
}

#[test]
fn a_thousand_blocks_pass_on_one_worker_or_two() {
    assert_rotates(256, 1024, 3, &GRID_BARRIER, &[1, 2]);
}

#[test]
fn a_few_blocks_pass_many_times() {
    assert_rotates(32, 8, 2000, &GRID_BARRIER, &[2, 5]);
    assert_rotates(45, 1, 7, &GRID_BARRIER, &[3]);
}

#[test]
fn with_no_meeting_a_barrier_across_places_is_a_grid_barrier() {
    assert_rotates(33, 5, 4, &PLACES_BARRIER, &[2]);
}

#[test]
fn a_parked_block_keeps_its_shared_and_private_arrays() {
    let mut b = Builder::new("keep", 70);
    let (out, shared, rank) = (b.buffer(), b.shared_zeros(70), b.rank());
    let private = Memory::Private(b.kernel.private.push(PrivateArray {
        name: "own".to_owned(),
        element: Type::U64.into(),
        len: 3,
    }));
    let slot = b.modulo(rank, 3);
    b.store(at(private, slot), rank);
    b.store(at(shared, THREAD), BLOCK);
    b.push(GRID_BARRIER);
    b.push(Op::BLOCK_BARRIER);
    let (own, last) = (b.load(at(private, slot)), b.load(at(shared, word(69))));
    b.push(GRID_BARRIER);
    let sum = b.binary(Add, own, last);
    b.store(at(out, rank), sum);
    let expected = Vec::from_iter((0..20 * 70).map(|rank| rank + rank / 70));
    launch(b, 20, &[20 * 70], |out| {
        assert_eq!(out.unwrap()[0], expected)
    });
}

#[test]
fn threads_and_blocks_that_have_returned_are_not_waited_for() {
    let mut b = Builder::new("leave", 40);
    let (counts, rank) = (b.buffer(), b.rank());
    let remainder = b.modulo(THREAD, 3);
    let rounds = b.binary(BinaryOp::Mul, remainder, BLOCK);
    b.times(rounds, |b, _| {
        b.bump(at(counts, rank));
        b.push(GRID_BARRIER);
    });
    let expected = Vec::from_iter((0..6 * 40).map(|rank| rank % 40 % 3 * (rank / 40)));
    launch(b, 6, &[6 * 40], |out| assert_eq!(out.unwrap()[0], expected));
}

#[test]
fn a_fault_ends_the_launch_and_the_lowest_is_reported() {
    let mut b = Builder::new("fail", 64);
    b.times(word(u64::MAX), |b, round| {
        b.push(GRID_BARRIER);
        let sum = b.binary(Add, round, BLOCK);
        let (is_low, is_early) = (b.below(sum, 12), b.below(round, 5));
        let holds = b.binary(BinaryOp::Or, is_low, is_early);
        b.check(holds);
    });
    launch(b, 30, &[], |out| {
        let fault = out.unwrap_err();
        assert_eq!((fault.cause, fault.block), (Cause::Check(0), 7));
    });
}

/// Threads below `bound` in the launch wait at `first`, and the others at `second`, with and
/// without a lock to make them take turns.
fn assert_split(bound: u64, [first, second]: [Op; 2]) {
    for has_lock in [false, true] {
        let mut b = Builder::new("split", 64);
        let (lock, rank) = (at(b.buffer(), word(0)), b.rank());
        if has_lock {
            b.locked(lock, |_| {});
        }
        let is_low = b.below(rank, bound);
        b.either(
            is_low,
            |b| b.push(first.clone()),
            |b| b.push(second.clone()),
        );
        launch(b, 20, &[1], |out| {
            let fault = out.unwrap_err();
            assert_eq!(fault.cause, Cause::SplitBarrier);
            // A lock decides which threads have come by then.
            let culprit = fault.block * 64 + u64::from(fault.thread);
            assert!(culprit == bound || (has_lock && culprit > bound));
            assert_eq!(fault.values[..2], [1, 0]);
        });
    }
}

#[test]
fn blocks_at_different_barriers_are_a_fault() {
    assert_split(13 * 64, [GRID_BARRIER, GRID_BARRIER]);
    assert_split(64, [PLACES_BARRIER, GRID_BARRIER]);
}

#[test]
fn threads_split_between_a_block_barrier_and_a_grid_barrier_are_a_fault() {
    assert_split(40, [Op::BLOCK_BARRIER, GRID_BARRIER]);
    assert_split(32, [GRID_BARRIER, Op::BLOCK_BARRIER]);
}

#[test]
fn launches_that_share_workers_all_finish() {
    for rig in rigs(&[1, 3]) {
        let program = compile(&rig.device, rotate(32, &GRID_BARRIER));
        let runs = [(); 5].map(|()| {
            let ring = ring(9 * 32);
            let launch = cooperative(&program, None, 9, &[0, 9 * 32, 100], &ring);
            (queue(&rig.device, launch, Order::default()), ring)
        });
        for (event, ring) in runs {
            assert_eq!(finish(&event).faults, []);
            assert_eq!(contents::<u64>(&ring), rotated(9 * 32, 100));
        }
    }
}

#[test]
fn a_loop_of_a_graph_runs_cooperative_steps() {
    for rig in rigs(&[1, 3]) {
        let program = compile(&rig.device, rotate(32, &GRID_BARRIER));
        let (left, right, flag) = (ring(160), ring(160), view_of(&[1_u8]));
        let (turn, copy) = (
            |ring, by| cooperative(&program, None, 5, &[0, 160, by], ring),
            zeros(1),
        );
        let steps = [
            step(turn(&left, 2), &[], &[]),
            step(turn(&right, 3), &[], &[]),
            step(rig.add(&left, &copy, 0), &[0, 1], &[0, 1]),
            step(rig.flag_below(&copy, 40, &flag), &[2], &[2]),
        ];
        let graph = rig.device.build_graph(&steps, Some(&flag)).unwrap();
        let report = finish(&rig.run(&graph, &[&left, &right, &copy, &flag], after(&[])));
        assert_eq!((report.rounds, report.faults), (20, Vec::new()));
        assert_eq!(contents::<u64>(&left), rotated(160, 40));
        assert_eq!(contents::<u64>(&right), rotated(160, 60));
    }
}

#[test]
fn an_index_stays_consecutive_across_a_loop_that_lanes_may_leave_apart() {
    let mut b = Builder::new("solver", 32);
    let (words, len) = (b.buffer(), b.param());
    // A division by an input is saved, and not computed afresh.
    let share = b.binary(BinaryOp::Div, len, Input::BlockCount.into());
    let own = b.binary(Add, share, THREAD);
    b.repeat(|b, exit| {
        let seen = b.load(at(words, own));
        let goes_on = b.below(seen, 9);
        b.break_unless(goes_on, exit);
        b.push(GRID_BARRIER);
        b.bump(at(words, own));
    });
    let resumable = make_resumable(&optimised(b));
    let shapes = Shapes::of_resumable(&resumable);
    let saved = Vec::from_iter(resumable.saved.iter().map(|&local| shapes.local(local)));
    assert_eq!(saved, [Shape::Strided(1)]);
}
