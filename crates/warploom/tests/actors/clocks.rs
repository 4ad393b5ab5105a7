//! Hybrid logical clocks, on the host and in actors.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::{Duration, SystemTime};

use warploom::Result;
use warploom::actor::{Clock, Skew, Timestamp};
use warploom::prelude::*;

use crate::cases::Case;
use crate::waiting::PATIENCE;

const SECOND: u64 = 1_000_000;

/// A clock of node 7, and the microseconds that its wall clock shows.
fn clock_at(micros: u64) -> (Clock, Arc<AtomicU64>) {
    let wall = Arc::new(AtomicU64::new(micros));
    let shown = Arc::clone(&wall);
    let read = move || SystemTime::UNIX_EPOCH + Duration::from_micros(shown.load(Relaxed));
    (Clock::new(7).wall_clock(read), wall)
}

fn wall_now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap().as_micros() as u64
}

#[test]
fn stamps_are_ordered_by_time_then_counter_then_node() {
    let stamps =
        [(1, 9, 9), (2, 0, 9), (2, 1, 0), (2, 1, 1)].map(|(p, c, n)| Timestamp::new(p, c, n));
    assert!(stamps.is_sorted_by(|a, b| a < b));
    assert_eq!(
        Timestamp::new(3 * SECOND + 40, 5, 6).to_string(),
        "3.000040+5@6"
    );
    let last = Timestamp::new(u64::MAX, u32::MAX, 1);
    assert_eq!(
        (last.physical(), last.counter(), last.node()),
        ((1 << 52) - 1, 4095, 1)
    );
}

#[test]
fn a_clock_follows_the_wall_forward_but_not_back() {
    let (clock, wall) = clock_at(100);
    assert_eq!(
        [clock.tick(), clock.now(), clock.tick()],
        [0, 0, 1].map(|c| Timestamp::new(100, c, 7))
    );
    wall.store(50, Relaxed);
    assert_eq!(
        [clock.now(), clock.tick()],
        [1, 2].map(|c| Timestamp::new(100, c, 7))
    );
    wall.store(200, Relaxed);
    assert_eq!(clock.now(), Timestamp::new(200, 0, 7));
    wall.store(0, Relaxed);
    assert_eq!(clock.tick(), Timestamp::new(200, 1, 7));
}

#[test]
fn a_full_counter_carries_into_the_time() {
    let (clock, _) = clock_at(100);
    let stamps = Vec::from_iter((0..4097).map(|_| clock.tick()));
    assert_eq!(
        stamps[4095..],
        [Timestamp::new(100, 4095, 7), Timestamp::new(101, 0, 7)]
    );
}

#[test]
fn a_wall_clock_out_of_range_still_gives_rising_stamps() {
    let (before, after) = (Duration::from_secs(5), Duration::from_secs(1 << 40));
    for wall in [
        SystemTime::UNIX_EPOCH - before,
        SystemTime::UNIX_EPOCH + after,
    ] {
        let clock = Clock::new(1)
            .max_skew(Duration::MAX)
            .wall_clock(move || wall);
        assert!(clock.update(Timestamp::new(u64::MAX, u32::MAX, 2)).is_err());
        assert!(clock.tick() < clock.tick());
    }
}

#[test]
fn an_update_passes_a_stamp_unless_that_is_too_far_ahead() {
    let (clock, _) = clock_at(SECOND);
    assert_eq!(
        clock.update(Timestamp::new(5, 5, 9)),
        Ok(Timestamp::new(SECOND, 0, 7))
    );
    let skew = clock.update(Timestamp::new(61 * SECOND + 1, 0, 9));
    assert_eq!(
        skew.unwrap_err().to_string(),
        "a timestamp is 60.000001s ahead of the wall clock, and at most 60s is allowed; mend the \
         clock that gave it, or raise `max_skew`",
    );
    assert_eq!(clock.tick(), Timestamp::new(SECOND, 1, 7));
    let edge = Timestamp::new(61 * SECOND, 3, 9);
    assert_eq!(clock.update(edge), Ok(Timestamp::new(61 * SECOND, 4, 7)));

    let strict = clock_at(SECOND).0.max_skew(Duration::ZERO);
    let skew = strict.update(Timestamp::new(SECOND + 1, 0, 9)).unwrap_err();
    assert_eq!((skew.ahead, skew.allowed), (1, 0));
}

#[test]
fn threads_get_unique_stamps_while_the_wall_jumps_about() {
    let (clock, wall) = clock_at(0);
    let stamp = |n: u64| {
        wall.store(n * 7919 % 1000 + n / 10, Relaxed);
        match n % 3 {
            0 => clock.update(Timestamp::new(n / 9, 2, 1)).unwrap(),
            _ => clock.tick(),
        }
    };
    let runs = thread::scope(|scope| {
        let threads = [(); 4].map(|()| scope.spawn(|| Vec::from_iter((0..10_000).map(stamp))));
        threads.map(|thread| thread.join().unwrap())
    });
    assert!(runs.iter().all(|run| run.is_sorted()));
    assert_eq!(
        HashSet::<&Timestamp>::from_iter(runs.iter().flatten()).len(),
        40_000
    );
}

const THREADS: usize = 40;

/// Each thread keeps a tick, after the first has taken in a stamp.
#[actor]
fn timekeeper(
    me: Actor<Timestamp>,
    ticks: &mut [Timestamp],
    remote: Timestamp,
) -> Result<Timestamp, Skew> {
    let (block, before) = (me.thread().block(), me.now());
    let updated = if block.rank() == 0 {
        me.update(remote)
    } else {
        Ok(before)
    };
    block.sync();
    let tick = me.tick();
    assert!(me.envelope().timestamp < before && before < tick && tick <= me.now());
    ticks[block.rank()] = tick;
    updated
}

fn an_actors_clock_keeps_the_same_rules(case: &Case) -> Result<()> {
    const HOUR: u64 = 3600 * SECOND;
    let ctx = case
        .builder()
        .max_skew(Duration::from_micros(2 * HOUR))
        .build()?;
    let (long_ago, began) = (Timestamp::new(0, 0, 0), wall_now());
    let ticks = ctx
        .data(vec![long_ago; 2 * THREADS])
        .reshape([2, THREADS])?;
    let actors = ctx.spawn(con(THREADS), timekeeper(&ticks))?;

    let first = actors[0].ask(long_ago, PATIENCE)?.unwrap();
    assert!((began..began + HOUR).contains(&first.physical()), "{first}");
    let skew = actors[0]
        .ask(Timestamp::new(began + 3 * HOUR, 0, 9), PATIENCE)?
        .unwrap_err();
    assert!(
        skew.allowed == 2 * HOUR && skew.ahead > skew.allowed,
        "{skew}"
    );
    assert!(ctx.clock().now().physical() < began + HOUR);

    // From here on the wall clock is behind, as if it had gone back.
    let ahead = began + HOUR;
    let updated = actors[0].ask(Timestamp::new(ahead, 4095, 9), PATIENCE)?;
    assert_eq!(updated, Ok(Timestamp::new(ahead + 1, 0, 1)));
    let heard = ctx.clock().now();
    actors[1].ask(long_ago, PATIENCE)?.unwrap();
    let mut ticks = actors.state(PATIENCE)?.to_vec()?;
    ticks.sort_unstable();
    let expected = (1..=THREADS as u32).map(|counter| Timestamp::new(ahead + 1, counter, 1));
    assert_eq!(ticks[..THREADS], Vec::from_iter(expected));
    assert!(ticks[THREADS - 1] < heard && heard < ticks[THREADS]);
    assert!(ticks.is_sorted_by(|a, b| a < b));
    assert!(
        ctx.clock()
            .update(Timestamp::new(began + 3 * HOUR, 0, 9))
            .is_err()
    );
    Ok(())
}

run!([cpu_stream interp_stream cuda_stream]: an_actors_clock_keeps_the_same_rules);
