//! What goes on beside a resident launch.

use warploom_hal::{Concurrency, Order};

use super::*;
use crate::harness::{contents, finish};

#[test]
fn ordinary_and_cooperative_launches_go_on() {
    // Each block counts itself, and then takes the count.
    let census = |barrier: &Op| {
        let mut b = Builder::new("census", 1);
        let (count, seen) = (at(b.buffer(), word(0)), b.buffer());
        b.fetch(AtomicOp::Add, count, word(1));
        b.push(barrier.clone());
        let now = b.acquire(count);
        b.store(at(seen, BLOCK), now);
        optimised(b)
    };
    on_each_device(|device| {
        let hosts = [tireless(), spinner()].map(|kernel| Host::new(&device, &kernel, 8));
        let residencies = hosts.each_ref().map(|host| host.reside(&device));
        hosts.iter().for_each(Host::see_each_block_begin);
        for (barrier, concurrency) in [
            (Op::BLOCK_BARRIER, Concurrency::Independent),
            (Op::Barrier(Reach::Grid), Concurrency::Cooperative),
        ] {
            let program = device.compile(&census(&barrier), KernelId(0)).unwrap();
            let occupancy = device.occupancy(&program, None, 1, 0).unwrap();
            let blocks = u64::from(occupancy.processors * occupancy.blocks_per_processor);
            let views = vec![view_of(&[0_u64]), view_of(&vec![0_u64; blocks as usize])];
            let launch = Launch {
                program,
                blocks,
                params: Vec::new(),
                views: views.clone(),
                venue: Venue {
                    concurrency,
                    ..Venue::default()
                },
            };
            // SAFETY: the buffers are new, and have a word for each block.
            let done = unsafe { device.launch(launch, Order::default()) }.unwrap();
            assert_eq!(finish(&done).faults, []);
            assert_eq!(contents::<u64>(&views[1]).iter().max(), Some(&blocks));
        }
        assert!(!residencies.iter().any(|residency| has_ended(&**residency)));
    });
}

#[test]
fn a_block_may_wait_for_another_launch() {
    // It asks the spinner for 1, once that has begun.
    let asker = solo(|b, words| {
        let count = words.of(b, Count, BLOCK);
        b.until(|b| {
            let cycles = b.acquire(count);
            b.compare(CompareOp::Ne, cycles, word(0))
        });
        words.set(b, Asked, word(1));
        words.end(b, CycleEnd::Idle);
    });
    on_each_device(|device| {
        let (mut first, second) = (
            Host::new(&device, &asker, 4),
            Host::new(&device, &spinner(), 4),
        );
        first.launch.views[1] = second.mapped.view();
        for residency in [first.reside(&device), second.reside(&device)] {
            see_end(&*residency);
        }
        assert_eq!(second.row(Answered), [1; 4]);
    });
}
