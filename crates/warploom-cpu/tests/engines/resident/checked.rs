//! The checker sees what resident blocks do to each other. Handlers share only their mailboxes, so only
//! hand-built IR can show that.

use warploom_hal::Cause;

use super::faults::next_fault;
use super::*;
use crate::harness::settings;

/// Block 0 leaves a word for block 1, and then tells it so with this order.
fn handover(order: MemoryOrder) -> Kernel {
    solo(|b, words| {
        let (flag, letter) = (words.of(b, Asked, word(0)), words.of(b, Asked, word(1)));
        let (is_sender, is_receiver) = (b.equals(BLOCK, 0), b.equals(BLOCK, 1));
        let cycles = words.count(b);
        let is_first = b.equals(cycles, 1);
        b.when(is_first, |b| {
            b.when(is_sender, |b| {
                b.store(letter, word(7));
                let scope = MemoryScope::Device;
                b.push(Op::Store(flag, word(1), Some(Atomicity { order, scope })));
            });
            b.when(is_receiver, |b| {
                b.wait_for(flag, word(1));
                let read = b.load(letter);
                words.set(b, Answered, read);
            });
        });
        words.end(b, CycleEnd::Idle);
    })
}

#[test]
fn a_handover_between_resident_blocks_needs_a_release() {
    let device = CpuDevice::checker(0, &settings(2)).unwrap();
    let sound = Host::new(&device, &handover(MemoryOrder::Release), 2);
    see_end(&*sound.reside(&device));
    assert_eq!(sound.get(Answered, 1), 7);

    let racy = Host::new(&device, &handover(MemoryOrder::Relaxed), 2);
    let fault = next_fault(&*racy.reside(&device));
    assert_eq!((fault.cause, fault.block), (Cause::Findings, 1));
    assert!(fault.text.unwrap().contains("data race"));
}
