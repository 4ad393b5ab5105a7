//! A fault ends only its own block.

use std::cell::RefCell;

use warploom_hal::{Cause, Fault};

use super::*;

pub fn next_fault(residency: &dyn Residency) -> Fault {
    let faults = RefCell::new(Vec::new());
    eventually(|| {
        faults.replace(residency.take_faults());
        !faults.borrow().is_empty()
    });
    let Ok([fault]) = <[_; 1]>::try_from(faults.take()) else {
        panic!("more than one block has failed");
    };
    fault
}

/// A block that is asked for 1 fails a check, and one that is asked for 2 splits at a barrier.
fn fragile(prelude: fn(&mut Builder, Words)) -> Kernel {
    resident(64, |b, words| {
        let (order, is_first) = (at(b.shared_zeros(1), word(0)), b.equals(THREAD, 0));
        prelude(b, words);
        b.when(is_first, |b| {
            let asked = words.get(b, Asked);
            b.store(order, asked);
            words.count(b);
            words.end(b, CycleEnd::Worked);
        });
        b.push(Op::BLOCK_BARRIER);
        let (asked, is_chosen) = (b.load(order), b.equals(THREAD, 37));
        let holds = b.compare(CompareOp::Ne, asked, word(1));
        b.when(is_chosen, |b| b.check(holds));
        let (splits, is_early) = (b.equals(asked, 2), b.below(THREAD, 32));
        b.when(splits, |b| {
            b.when(is_early, |b| b.push(Op::BLOCK_BARRIER));
            b.push(Op::BLOCK_BARRIER);
        });
    })
}

#[test]
fn the_other_blocks_go_on_until_all_have_failed() {
    let may_wait = |b: &mut Builder, words: Words| {
        let zero = words.of(b, Answered, BLOCK);
        b.wait_for(zero, word(0));
    };
    for kernel in [fragile(|_, _| {}), fragile(may_wait)] {
        on_each_device(|device| {
            let host = Host::new(&device, &kernel, 3);
            let residency = host.reside(&device);
            host.ask(1, 1);
            let fault = next_fault(&*residency);
            assert_eq!(
                (fault.kernel, fault.cause, fault.block, fault.thread),
                (KERNEL, Cause::Check(0), 1, 37)
            );
            let last_count = host.get(Count, 1);

            host.ask(0, 2);
            let fault = next_fault(&*residency);
            assert_eq!((fault.cause, fault.block), (Cause::SplitBarrier, 0));
            host.see_count_rise(2, 100);

            host.ask(2, 1);
            eventually(|| has_ended(&*residency));
            assert_eq!(residency.take_faults()[0].block, 2);
            assert_eq!(residency.take_faults(), []);
            assert_eq!(host.get(Count, 1), last_count);
        });
    }
}
