//! What a block sees from one cycle to the next.

use std::cell::RefCell;
use std::time::Instant;

use warploom_hal::Error;

use super::*;
use crate::harness::contents;

#[test]
fn blocks_answer_the_host_once_each_time() {
    let echo = solo(|b, words| {
        let (asked, answered) = (words.get(b, Asked), words.get(b, Answered));
        let is_old = b.compare(CompareOp::Eq, asked, answered);
        let answer = |b: &mut Builder| {
            words.count(b);
            words.set(b, Answered, asked);
            words.end(b, CycleEnd::Worked);
        };
        b.either(is_old, |b| words.end(b, CycleEnd::Idle), answer);
    });
    on_each_device(|device| {
        let host = Host::new(&device, &echo, 5);
        let residency = RefCell::new(host.reside(&device));
        for value in 1..=20 {
            (0..5).for_each(|block| host.ask(block, value));
            eventually(|| {
                if has_ended(&**residency.borrow()) {
                    residency.replace(host.reside(&device));
                }
                host.row(Answered) == [value; 5]
            });
        }
        assert_eq!(host.row(Count), [20; 5]);
    });
}

#[test]
fn elapsed_time_counts_from_the_launch_and_never_goes_back() {
    let timer = solo(|b, words| {
        let elapsed = words.of_cycle(b, Cycles::ELAPSED);
        let (now, before) = (b.load(elapsed), words.get(b, Count));
        let is_in_order = b.compare(CompareOp::Le, before, now);
        b.check(is_in_order);
        words.set(b, Count, now);
        words.end(b, CycleEnd::Worked);
    });
    on_each_device(|device| {
        let (host, start) = (Host::new(&device, &timer, 4), Instant::now());
        let residency = host.reside(&device);
        host.see_count_rise(3, 5_000_000);
        residency.park();
        see_end(&*residency);
        let most = start.elapsed().as_nanos() as u64;
        assert!(host.row(Count).iter().all(|&elapsed| elapsed <= most));
    });
}

#[test]
fn threads_that_return_early_are_back_for_the_next_cycle() {
    const THREADS: u64 = 70;
    const CYCLES: u64 = 40;
    // In cycle `n`, threads up to `n` pass a barrier and are counted, with or without a lock.
    let kernel = |is_locked: bool| {
        resident(THREADS as u32, |b, words| {
            let (shared, cycle) = (b.shared_zeros(2), words.get(b, Count));
            let (lock, total) = (at(shared, word(0)), at(shared, word(1)));
            let (is_first, is_over) = (b.equals(THREAD, 0), b.equals(cycle, CYCLES));
            b.when(is_first, |b| words.end(b, CycleEnd::Idle));
            b.when(is_over, |b| b.push(Op::Return));
            let leaves = b.compare(CompareOp::Lt, cycle, THREAD);
            b.when(leaves, |b| b.push(Op::Return));
            match is_locked {
                true => b.locked(lock, |b| b.bump(total)),
                false => _ = b.fetch(AtomicOp::Add, total, word(1)),
            }
            b.push(Op::BLOCK_BARRIER);
            b.when(is_first, |b| {
                let (counted, earlier) = (b.load(total), words.get(b, Answered));
                let sum = b.binary(Add, counted, earlier);
                words.set(b, Answered, sum);
                words.count(b);
                words.end(b, CycleEnd::Worked);
            });
        })
    };
    for kernel in [false, true].map(kernel) {
        on_each_device(|device| {
            let host = Host::new(&device, &kernel, 3);
            see_end(&*host.reside(&device));
            assert_eq!(host.row(Answered), [(1..=CYCLES).sum::<u64>(); 3]);
        });
    }
}

#[test]
fn busy_blocks_starve_no_other_and_lose_no_write() {
    const OWN: usize = 2;
    let kernel = solo(|b, words| {
        let own = words.of_cycle(b, OWN);
        b.bump(own);
        words.count(b);
        words.end(b, CycleEnd::Worked);
    });
    on_each_device(|device| {
        let host = Host::new(&device, &kernel, MAX_BLOCKS);
        let residency = host.reside(&device);
        (0..MAX_BLOCKS).for_each(|block| host.see_count_rise(block, 100));
        residency.park();
        see_end(&*residency);
        let words = contents::<u64>(&host.launch.views[0]);
        let bumps = words.chunks(Cycles::STRIDE).map(|words| words[OWN] + 1);
        assert_eq!(Vec::from_iter(bumps), host.row(Count));
    });
}

#[test]
fn a_launch_that_cannot_make_cycles_is_refused() {
    let device = devices(1).next().unwrap();
    let refusal = |host: Host| match host.try_reside(&device) {
        Err(Error::Invalid(text)) => text,
        _ => panic!("it is not refused as invalid"),
    };
    let mut crowded = Host::new(&device, &tireless(), 2);
    crowded.launch.blocks = 3;
    assert_eq!(
        refusal(crowded),
        "3 resident blocks need 48 words for their cycles, and have 32"
    );
    let mut ordinary = tireless();
    ordinary.cycles = None;
    assert_eq!(
        refusal(Host::new(&device, &ordinary, 1)),
        "a kernel that makes no cycles cannot be resident"
    );
}
