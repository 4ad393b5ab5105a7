//! The threads that make the cycles, as the formatter of a print sees them.

use std::cell::RefCell;
use std::collections::HashSet;
use std::sync::{Arc, Mutex, RwLock};
use std::thread;

use warploom_hal::{Cut, Share};

use super::*;

/// Counts its cycles, and calls `spy` with the block's rank in each. They all work.
fn spied_on(spy: impl Fn(u64) + Send + Sync + 'static) -> Kernel {
    let formatter = Arc::new(move |values: &[u64]| {
        spy(values[0]);
        String::new()
    });
    solo(|b, words| {
        words.count(b);
        let site = b.kernel.print_sites.push(PrintSite {
            stream: Stream::Stdout,
            message: Message(vec![Piece::Formatted(vec![Type::U64], formatter)]),
        });
        let values = vec![BLOCK];
        b.push(Op::Print { site, values });
        words.end(b, CycleEnd::Worked);
    })
}

#[test]
fn long_cycles_hold_up_no_other_block_while_there_is_a_worker() {
    for device in devices(3) {
        let gate = Arc::new(RwLock::new(()));
        let (shut, held) = (gate.write().unwrap(), Arc::clone(&gate));
        let kernel = spied_on(move |block| {
            if block < 2 {
                drop(held.read());
            }
        });
        let host = Host::new(&device, &kernel, 5);
        let residency = host.reside(&device);
        (2..5).for_each(|block| host.see_count_rise(block, 100));
        assert_eq!(host.row(Count)[..2], [1, 1]);
        residency.abort();
        assert!(!has_ended(&*residency));
        drop(shut);
        see_end(&*residency);
    }
}

#[test]
fn busy_blocks_get_as_many_threads_as_their_unit_has_workers() {
    for device in devices(3) {
        let mut earlier = HashSet::new();
        for (part, workers) in [(0, 2), (1, 1)] {
            let threads = Arc::new(Mutex::new(HashSet::new()));
            let seen = Arc::clone(&threads);
            let kernel = spied_on(move |_| _ = seen.lock().unwrap().insert(thread::current().id()));
            let mut host = Host::new(&device, &kernel, 16);
            // SAFETY: the share is no stream.
            let unit = unsafe { device.unit(&[Share::Part(Cut::Split(2), part)]) };
            host.launch.venue.unit = Some(unit.unwrap());
            let residency = host.reside(&device);
            eventually(|| threads.lock().unwrap().len() >= workers);
            host.see_count_rise(15, 200);
            residency.park();
            see_end(&*residency);
            let threads = threads.lock().unwrap();
            assert_eq!(threads.len(), workers);
            assert!(threads.is_disjoint(&earlier));
            earlier.clone_from(&threads);
        }
    }
}

#[test]
fn a_drop_in_flight_ends_it_and_the_threads_go_with_the_device() {
    thread_local! {
        static TOKEN: RefCell<Arc<()>> = RefCell::default();
    }
    on_each_device(|device| {
        let token = Arc::new(());
        let watched = Arc::downgrade(&token);
        let kernel = spied_on(move |_| TOKEN.set(Arc::clone(&token)));
        let host = Host::new(&device, &kernel, 8);
        let residency = host.reside(&device);
        host.see_count_rise(7, 200);
        assert!(watched.strong_count() > 1);
        drop((kernel, host, device, residency));
        eventually(|| watched.strong_count() == 0);
    });
}
