//! Idleness, parking and aborts.

use super::*;

#[test]
fn it_ends_once_each_block_has_been_idle() {
    // The bounded wait takes each block a different number of turns.
    let kernel = |waits: bool| {
        solo(|b, words| {
            words.count(b);
            if waits {
                let (tries, most) = (b.declare("tries", word(0)), b.binary(Mul, BLOCK, word(8)));
                b.until(|b| {
                    let (made, asked) = (b.increment(tries), words.get(b, Asked));
                    let sum = b.binary(Add, made, asked);
                    b.compare(CompareOp::Le, most, sum)
                });
            }
            words.end(b, CycleEnd::Idle);
        })
    };
    for kernel in [false, true].map(kernel) {
        on_each_device(|device| {
            let host = Host::new(&device, &kernel, 24);
            see_end(&*host.reside(&device));
            assert!(!host.row(Count).contains(&0));
        });
    }
}

#[test]
fn each_block_makes_a_cycle_however_soon_it_is_asked_to_park() {
    let kernel = tireless();
    on_each_device(|device| {
        let host = Host::new(&device, &kernel, 24);
        let residency = host.reside(&device);
        residency.park();
        see_end(&*residency);
        assert!(!host.row(Count).contains(&0));
    });
}

#[test]
fn it_parks_between_cycles_in_spite_of_endless_work() {
    // A cycle takes longer than parking waits for it, and counts at its start and its end.
    let kernel = solo(|b, words| {
        words.count(b);
        let tries = b.declare("tries", word(0));
        b.until(|b| {
            let (made, asked) = (b.increment(tries), words.get(b, Asked));
            b.compare(CompareOp::Le, asked, made)
        });
        words.count(b);
        words.end(b, CycleEnd::Worked);
    });
    on_each_device(|device| {
        let host = Host::new(&device, &kernel, 4);
        for tries in [0, 300] {
            (0..4).for_each(|block| host.ask(block, tries * (block + 1)));
            let residency = host.reside(&device);
            host.see_count_rise(3, 4);
            assert!(!has_ended(&*residency));
            residency.park();
            see_end(&*residency);
            assert!(host.row(Count).iter().all(|count| count % 2 == 0));
        }
    });
}

#[test]
fn parking_lets_blocks_work_for_one_that_waits_for_them() {
    const NEEDED: u64 = 1000;
    // Once it is asked, block 0 waits for many more of block 1's cycles.
    let kernel = solo(|b, words| {
        let is_first = b.equals(BLOCK, 0);
        words.count(b);
        b.when(is_first, |b| {
            words.wait_to_be_asked(b);
            let others = words.of(b, Count, word(1));
            let before = b.acquire(others);
            let wanted = b.binary(Add, before, word(NEEDED));
            b.until(|b| {
                let now = b.acquire(others);
                b.compare(CompareOp::Le, wanted, now)
            });
            words.set(b, Answered, word(1));
        });
        words.end(b, CycleEnd::Worked);
    });
    on_each_device(|device| {
        let host = Host::new(&device, &kernel, 2);
        let residency = host.reside(&device);
        host.see_each_block_begin();
        residency.park();
        host.see_count_rise(1, NEEDED);
        assert!(!has_ended(&*residency));
        host.ask(0, 1);
        see_end(&*residency);
        assert_eq!((host.get(Count, 0), host.get(Answered, 0)), (1, 1));
    });
}

#[test]
fn an_unfinished_cycle_is_followed_by_another_until_an_abort() {
    let kernel = solo(|b, words| {
        words.count(b);
        let asked = words.get(b, Asked);
        let goes_on = b.equals(asked, 0);
        let finish = |b: &mut Builder| {
            words.set(b, Answered, asked);
            words.end(b, CycleEnd::Worked);
        };
        b.either(goes_on, |b| words.end(b, CycleEnd::Unfinished), finish);
    });
    on_each_device(|device| {
        for answer in [0, 1] {
            let host = Host::new(&device, &kernel, 2);
            let residency = host.reside(&device);
            host.see_each_block_begin();
            residency.park();
            host.ask(0, 1);
            host.see_count_rise(1, 100);
            eventually(|| host.get(Answered, 0) == 1);
            assert!(!has_ended(&*residency));
            match answer {
                0 => residency.abort(),
                _ => host.ask(1, answer),
            }
            see_end(&*residency);
            assert_eq!(host.row(Answered), [1, answer]);
        }
    });
}

#[test]
fn an_abort_leaves_a_spin_half_done() {
    on_each_device(|device| {
        let host = Host::new(&device, &spinner(), 3);
        let residency = host.reside(&device);
        host.see_each_block_begin();
        residency.abort();
        see_end(&*residency);
        assert_eq!([host.row(Count), host.row(Answered)], [[1; 3], [0; 3]]);
    });
}

#[test]
fn it_outlives_its_device_program_and_views() {
    on_each_device(|device| {
        let host = Host::new(&device, &spinner(), 1);
        let (residency, mapped) = (host.reside(&device), host.mapped.clone());
        drop((host, device));
        let first_of = |row: Row| &mapped.words()[row as usize * MAX_BLOCKS as usize];
        first_of(Asked).store(1, SeqCst);
        see_end(&*residency);
        assert_eq!(first_of(Answered).load(SeqCst), 1);
    });
}
