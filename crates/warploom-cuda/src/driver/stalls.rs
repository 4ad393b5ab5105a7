//! Keeps the calls that wait for every running kernel out of the way of meetings.
//!
//! Such a call, a *stall*, can hold up the launches of other threads. If it came between two
//! launches that are to meet, it would wait for the first, which waits for the second, and the
//! roll-call would fail. So stalls and *musters*, in which a meeting's launches are queued, take
//! turns. Any number of either kind go at once, and stalls go first.
//!
//! The turns are the process's, as devices share contexts. No wait outlasts a roll-call, so they
//! add no deadlock. Before its turn, a stall has the resident launches [park](crate::parking).

use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use crate::meeting::PATIENCE_MS;
use crate::parking::Vacancy;

static TURNS: Turns = Turns::new(Duration::from_millis(PATIENCE_MS));

/// Makes driver calls that may wait for every running kernel.
pub(super) fn stall<T>(calls: impl FnOnce() -> T) -> T {
    let _turns = (Vacancy::begin(), TURNS.stall());
    calls()
}

/// The same for calls that only give something back. If a resident launch is stuck, that is leaked.
pub(super) fn stall_or_leak(calls: impl FnOnce()) {
    if let Some(_vacancy) = Vacancy::unless_stuck() {
        let _stall = TURNS.stall();
        calls();
    }
}

/// Stalls wait until this is dropped.
pub(crate) struct Muster(&'static Turns);

impl Muster {
    pub fn begin() -> Self {
        TURNS.muster()
    }
}

impl Drop for Muster {
    fn drop(&mut self) {
        self.0.counts.lock().musters -= 1;
        self.0.ended.notify_all();
    }
}

struct Stall(&'static Turns);

impl Drop for Stall {
    fn drop(&mut self) {
        self.0.counts.lock().stalls -= 1;
        self.0.ended.notify_all();
    }
}

struct Counts {
    /// With those that wait for their turn.
    stalls: usize,
    musters: usize,
}

struct Turns {
    counts: Mutex<Counts>,
    ended: Condvar,
    patience: Duration,
}

impl Turns {
    const fn new(patience: Duration) -> Self {
        let (stalls, musters) = (0, 0);
        Self {
            counts: Mutex::new(Counts { stalls, musters }),
            ended: Condvar::new(),
            patience,
        }
    }

    fn stall(&'static self) -> Stall {
        let mut counts = self.counts.lock();
        counts.stalls += 1;
        (self.ended).wait_while_for(&mut counts, |counts| counts.musters > 0, self.patience);
        Stall(self)
    }

    fn muster(&'static self) -> Muster {
        let mut counts = self.counts.lock();
        (self.ended).wait_while_for(&mut counts, |counts| counts.stalls > 0, self.patience);
        counts.musters += 1;
        Muster(self)
    }
}

#[cfg(test)]
mod tests {
    use std::thread;

    use super::*;

    #[test]
    fn a_stall_goes_after_the_muster_under_way_and_before_the_next() {
        static TURNS: Turns = Turns::new(Duration::from_secs(3600));
        let order = Mutex::new(Vec::new());
        thread::scope(|scope| {
            let first = TURNS.muster();
            scope.spawn(|| {
                let _stall = TURNS.stall();
                order.lock().push("stall");
            });
            while TURNS.counts.lock().stalls == 0 && order.lock().is_empty() {
                thread::yield_now();
            }
            order.lock().push("first");
            drop(first);
            let _next = TURNS.muster();
            order.lock().push("next");
        });
        assert_eq!(*order.lock(), ["first", "stall", "next"]);
    }

    #[test]
    fn neither_kind_waits_for_ever() {
        static TURNS: Turns = Turns::new(Duration::from_millis(1));
        let _all = (TURNS.muster(), TURNS.stall(), TURNS.muster());
        let counts = TURNS.counts.lock();
        assert_eq!((counts.musters, counts.stalls), (2, 1));
    }
}
