//! What work takes from the heap, and when it gives it back. The counts are the whole process's, so
//! there is one test.

#![allow(dead_code, reason = "the shared modules have more than this needs")]

#[path = "engines/harness.rs"]
mod harness;
#[path = "engines/work/rig.rs"]
mod rig;
#[path = "engines/writing.rs"]
mod writing;

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use warploom_hal::{Device, Engine};

use harness::{eventually, finish, view_of};
use rig::*;

static ALLOCATIONS: AtomicUsize = AtomicUsize::new(0);
static LIVE_BYTES: AtomicUsize = AtomicUsize::new(0);
static PEAK_BYTES: AtomicUsize = AtomicUsize::new(0);

/// More than the pool's lists and the workers' frames grow by here.
const SLACK: usize = 64 << 10;

struct Counting;

#[global_allocator]
static COUNTING: Counting = Counting;

// SAFETY: it passes each call on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.fetch_add(1, SeqCst);
        let live = LIVE_BYTES.fetch_add(layout.size(), SeqCst) + layout.size();
        PEAK_BYTES.fetch_max(live, SeqCst);
        // SAFETY: the caller's promises are the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        LIVE_BYTES.fetch_sub(layout.size(), SeqCst);
        // SAFETY: the caller's promises are the same.
        unsafe { System.dealloc(block, layout) }
    }
}

#[test]
fn work_holds_little_and_not_for_long() {
    for rig in rigs(&[1, 3]) {
        buffers_are_held_until_work_is_done_and_no_longer(&rig);
        an_event_keeps_no_earlier_event(&rig);
        a_loop_runs_in_constant_memory(&rig);
    }
}

fn buffers_are_held_until_work_is_done_and_no_longer(rig: &Rig) {
    const WORDS: usize = 1 << 17;
    let before = LIVE_BYTES.load(SeqCst);
    for in_graph in [false, true].repeat(10) {
        let ((rendezvous, held), from, to) = (rig.hold(), zeros(WORDS), zeros(64));
        let steps = [step(rig.add(&from, &to, 1), &[], &[])];
        let graph = rig.device.build_graph(&steps, None).unwrap();
        let event = match in_graph {
            true => rig.run(&graph, &[&from, &to], after(&[held])),
            false => rig.queue(rig.add(&from, &to, 1), after(&[held])),
        };
        drop((steps, from));
        assert!(LIVE_BYTES.load(SeqCst) + SLACK > before + WORDS * 8);
        rendezvous.join();
        event.wait();
        assert!(LIVE_BYTES.load(SeqCst) < before + SLACK);
    }
}

fn an_event_keeps_no_earlier_event(rig: &Rig) {
    let before = LIVE_BYTES.load(SeqCst);
    let ((rendezvous, mut last), word) = (rig.hold(), zeros(1));
    for _ in 0..10_000 {
        let guards = [guard(0, &last, 0)];
        last = rig.queue(rig.require(&word, 1), guarded(&[last], &guards));
    }
    rendezvous.join();
    finish(&last);
    eventually(|| LIVE_BYTES.load(SeqCst) < before + SLACK);
}

fn a_loop_runs_in_constant_memory(rig: &Rig) {
    const ROUNDS: usize = 30_000;
    let (count, next, flag) = (zeros(1), zeros(1), view_of(&[1_u8]));
    let steps = [
        step(rig.add(&count, &next, 1), &[], &[]),
        step(rig.add(&next, &count, 0), &[0], &[0]),
        step(rig.flag_below(&next, ROUNDS as u64, &flag), &[0], &[0]),
    ];
    let graph = rig.device.build_graph(&steps, Some(&flag)).unwrap();
    let (before, allocations) = (LIVE_BYTES.load(SeqCst), ALLOCATIONS.load(SeqCst));
    PEAK_BYTES.store(before, SeqCst);
    let report = finish(&rig.run(&graph, &[&count, &next, &flag], after(&[])));
    assert_eq!(report.rounds, ROUNDS as u64);
    assert!(PEAK_BYTES.load(SeqCst) < before + SLACK);
    // The interpreter allocates its registers for each batch.
    if rig.device.info().engine == Engine::Jit {
        assert!(ALLOCATIONS.load(SeqCst) - allocations < 20);
    }
}
