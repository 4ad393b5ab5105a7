//! Launches on several places meet.

use std::sync::Arc;

use warploom_cpu::CpuDevice;
use warploom_hal::{Cause, Cut, Error, Meeting, Seat, Share};
use warploom_ir::*;

use super::*;
use crate::harness::{contents, devices, finish};
use crate::work::rig::{Rig, after, rigs, spoils, zeros};

const PLACES: usize = 3;

/// Where each launch of a meeting runs.
type Places<'a> = [(&'a CpuDevice, Option<Unit>); PLACES];

/// Calls `test` with one place repeated, with the parts of a split, and with several devices.
fn for_each_layout(test: impl Fn(&Places<'_>)) {
    for workers in [1, 3] {
        for ((a, b), c) in devices(workers).zip(devices(1)).zip(devices(2)) {
            let part = |part| unit(&a, &[Share::Part(Cut::Split(3), part)]);
            test(&[(); PLACES].map(|()| (&a, None)));
            test(&[0, 1, 2].map(|number| (&a, Some(part(number).unwrap()))));
            test(&[(&a, None), (&b, None), (&c, None)]);
        }
    }
}

fn seated(mut launch: Launch, meeting: &Arc<dyn Meeting>, rank: usize) -> Launch {
    let meeting = Arc::clone(meeting);
    launch.venue.seat = Some(Seat { meeting, rank });
    launch
}

/// Runs 4 blocks on each place, and returns the cause of each launch's fault.
fn meet(
    places: &Places<'_>,
    kernel: Builder,
    params: impl Fn(u64) -> Vec<u64>,
    view: &View,
) -> [Option<Cause>; PLACES] {
    let (first, _) = places[0];
    let (program, meeting) = (compile(first, kernel), first.meeting(PLACES).unwrap());
    let events = [0, 1, 2].map(|rank| {
        let (device, unit) = &places[rank];
        let launch = cooperative(&program, unit.as_ref(), 4, &params(rank as u64), view);
        queue(*device, seated(launch, &meeting, rank), after(&[]))
    });
    events.map(|event| finish(&event).faults.first().map(|(_, fault)| fault.cause))
}

/// A kernel that is given a buffer and the rank of its place.
fn on_each_place(write: impl FnOnce(&mut Builder, Memory, Operand)) -> Builder {
    let mut b = Builder::new("place", 33);
    let (words, place) = (b.buffer(), b.param());
    write(&mut b, words, place);
    b
}

fn rank_of_place(place: u64) -> Vec<u64> {
    vec![place]
}

#[test]
fn a_ring_turns_across_places() {
    for_each_layout(|places| {
        let (ring, kernel) = (ring(3 * 160), rotate(40, &PLACES_BARRIER));
        let faults = meet(
            places,
            kernel,
            |place| vec![place * 160, 3 * 160, 50],
            &ring,
        );
        assert_eq!(faults, [None; PLACES]);
        assert_eq!(contents::<u64>(&ring), rotated(3 * 160, 50));
    });
}

#[test]
fn places_pass_their_own_grid_barriers_and_return_when_they_like() {
    for_each_layout(|places| {
        let kernel = on_each_place(|b, counts, place| {
            let rank = b.rank();
            let is_first = b.equals(rank, 0);
            b.times(place, |b, _| {
                b.times(place, |b, _| {
                    b.push(GRID_BARRIER);
                    b.when(is_first, |b| b.bump(at(counts, place)));
                });
                b.push(PLACES_BARRIER);
                let seen = b.load(at(counts, word(1)));
                let has_counted = b.equals(seen, 1);
                b.check(has_counted);
            });
        });
        let counts = zeros(3);
        assert_eq!(meet(places, kernel, rank_of_place, &counts), [None; PLACES]);
        assert_eq!(contents::<u64>(&counts), [0, 1, 4]);
    });
}

#[test]
fn a_fault_on_one_place_ends_the_others() {
    for_each_layout(|places| {
        let kernel = on_each_place(|b, _, place| {
            let (is_first, is_not_last) = (b.equals(place, 0), b.below(place, 2));
            b.push(PLACES_BARRIER);
            b.check(is_not_last);
            b.times(word(u64::MAX), |b, _| {
                b.either(
                    is_first,
                    |b| b.push(GRID_BARRIER),
                    |b| b.push(PLACES_BARRIER),
                );
            });
        });
        let faults = meet(places, kernel, rank_of_place, &zeros(1));
        assert_eq!(faults, [None, None, Some(Cause::Check(0))]);
    });
}

#[test]
fn a_thread_may_spin_for_another_place() {
    for_each_layout(|places| {
        let kernel = on_each_place(|b, words, place| {
            let (baton, rank) = (at(words, word(0)), b.rank());
            let (runs, offset) = (b.equals(rank, 70), b.binary(BinaryOp::Sub, word(2), place));
            b.times(word(10), |b, lap| {
                let laps = b.binary(BinaryOp::Mul, lap, word(3));
                let turn = b.binary(Add, laps, offset);
                b.when(runs, |b| {
                    b.wait_for(baton, turn);
                    b.fetch(AtomicOp::Add, baton, word(1));
                });
                b.push(GRID_BARRIER);
            });
        });
        let baton = zeros(1);
        assert_eq!(meet(places, kernel, rank_of_place, &baton), [None; PLACES]);
        assert_eq!(contents::<u64>(&baton), [30]);
    });
}

#[test]
fn a_spin_for_a_place_that_is_at_the_barrier_is_a_deadlock() {
    for_each_layout(|places| {
        let kernel = on_each_place(|b, words, place| {
            let (flag, is_first) = (at(words, word(0)), b.equals(place, 0));
            b.either(is_first, |_| {}, |b| b.wait_for(flag, word(1)));
            b.push(PLACES_BARRIER);
            b.release(flag, word(1));
        });
        let faults = meet(places, kernel, rank_of_place, &zeros(1));
        assert_eq!(faults, [None, Some(Cause::Deadlock), None]);
    });
}

/// Seats the first of two launches, which has no barrier, and sees that it does not run.
fn wait_alone(rig: &Rig, meeting: &Arc<dyn Meeting>, out: &View) -> Event {
    let event = rig.queue(seated(rig.add(&zeros(1), out, 7), meeting, 0), after(&[]));
    // The one worker takes its jobs in order, so it has been to the meeting and is free again.
    finish(&rig.queue(rig.add(&zeros(1), &zeros(1), 1), after(&[])));
    assert!(!event.is_done());
    assert_eq!(contents::<u64>(out), [0]);
    event
}

#[test]
fn no_launch_runs_until_all_are_ready() {
    for rig in rigs(&[1]) {
        let (meeting, outs) = (rig.device.meeting(2).unwrap(), [zeros(1), zeros(1)]);
        let first = wait_alone(&rig, &meeting, &outs[0]);
        let second = seated(rig.add(&zeros(1), &outs[1], 8), &meeting, 1);
        for event in [first, rig.queue(second, after(&[]))] {
            assert_eq!(finish(&event).faults, []);
        }
        assert_eq!(outs.map(|out| contents::<u64>(&out)), [[7], [8]]);
    }
}

#[test]
fn a_withdrawal_spoils_those_that_have_come_and_those_yet_to() {
    for rig in rigs(&[1]) {
        let (meeting, out) = (rig.device.meeting(3).unwrap(), zeros(1));
        let early = wait_alone(&rig, &meeting, &out);
        meeting.withdraw(1);
        let late = seated(rig.add(&zeros(1), &out, 7), &meeting, 2);
        for event in [early, rig.queue(late, after(&[]))] {
            assert_eq!(finish(&event).faults, []);
            assert!(spoils(&rig, &event, 0));
        }
        assert_eq!(contents::<u64>(&out), [0]);
    }
}

#[test]
fn a_meeting_of_one_is_refused() {
    let refusal = devices(1).next().unwrap().meeting(1).err();
    let message = "a meeting needs at least 2 launches, not 1";
    assert_eq!(refusal, Some(Error::Invalid(message.to_owned())));
}
