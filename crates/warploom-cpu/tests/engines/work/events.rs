//! The order of work, and what its events say.

use std::sync::mpsc;
use std::time::Instant;

use warploom_hal::{Device, Order, Timing};

use super::rig::*;
use crate::harness::{contents, finish};

#[test]
fn launches_with_no_order_between_them_overlap() {
    for rig in rigs(&[2]) {
        let rendezvous = Rendezvous::new();
        for event in [(); 2].map(|()| rig.queue(rig.meet(&rendezvous), after(&[]))) {
            assert_eq!(finish(&event).faults, []);
        }
    }
}

#[test]
fn a_long_chain_runs_in_order() {
    for rig in rigs(&[1, 3]) {
        let ((rendezvous, mut last), pair) = (rig.hold(), [zeros(5), zeros(5)]);
        for n in 0..20_000 {
            last = rig.queue(rig.add(&pair[n % 2], &pair[1 - n % 2], 1), after(&[last]));
        }
        rendezvous.join();
        last.wait();
        assert_eq!(contents::<u64>(&pair[0]), [20_000; 5]);
    }
}

#[test]
fn only_edges_to_unfinished_work_are_waits() {
    for rig in rigs(&[2]) {
        let some_work = |order: Order<'_>| rig.queue(rig.require(&zeros(1), 1), order);
        let done = some_work(after(&[]));
        finish(&done);
        let (rendezvous, held) = rig.hold();
        let last = some_work(after(&[done, held.clone(), held]));
        assert_eq!((rig.device.waits(), last.is_done()), (1, false));
        rendezvous.join();
        finish(&last);
    }
}

#[test]
fn timed_work_says_when_it_ran_and_not_when_it_waited() {
    for rig in rigs(&[2]) {
        let (rendezvous, held) = rig.hold();
        let held = [held];
        let order = Order {
            timing: Timing::On,
            ..after(&held)
        };
        let timed = rig.queue(rig.require(&zeros(1), 1), order);
        let released = Instant::now();
        rendezvous.join();
        let time = finish(&timed).time.unwrap();
        assert!([released, time.start, time.end, Instant::now()].is_sorted());
        assert_eq!(finish(&held[0]).time, None);
    }
}

#[test]
fn a_slow_callback_holds_up_no_successor() {
    for rig in rigs(&[2]) {
        let ((rendezvous, held), (tell, told)) = (rig.hold(), mpsc::channel());
        let successor = rig.queue(
            rig.require(&zeros(1), 1),
            after(std::slice::from_ref(&held)),
        );
        let own = held.clone();
        assert!(held.on_done(Box::new(move || {
            let was_done = own.is_done();
            finish(&successor);
            tell.send(was_done).unwrap();
        })));
        rendezvous.join();
        assert_eq!(told.recv(), Ok(true));
        assert!(!held.on_done(Box::new(|| ())));
    }
}

#[test]
fn a_callback_may_queue_work_and_drop_the_device() {
    for rig in rigs(&[1]) {
        let ((rendezvous, held), (tell, told)) = (rig.hold(), mpsc::channel());
        let out = zeros(1);
        let launch = rig.add(&zeros(1), &out, 7);
        assert!(held.on_done(Box::new(move || {
            tell.send(rig.queue(launch, after(&[]))).unwrap();
            drop(rig);
        })));
        rendezvous.join();
        finish(&told.recv().unwrap());
        assert_eq!(first(&out), 7);
    }
}

#[test]
fn a_callback_that_panics_costs_no_worker() {
    for rig in rigs(&[1]) {
        let (rendezvous, held) = rig.hold();
        assert!(held.on_done(Box::new(|| panic!("on purpose"))));
        let successor = rig.queue(rig.require(&zeros(1), 1), after(&[held]));
        rendezvous.join();
        finish(&successor);
    }
}

#[test]
fn a_dropped_device_keeps_all_its_workers_for_the_work_in_flight() {
    for rig in rigs(&[2]) {
        let ((rendezvous, held), later) = (rig.hold(), Rendezvous::new());
        let held = [held];
        let pair = [(); 2].map(|()| rig.queue(rig.meet(&later), after(&held)));
        drop(rig);
        rendezvous.join();
        for event in &pair {
            assert_eq!(finish(event).faults, []);
        }
    }
}
