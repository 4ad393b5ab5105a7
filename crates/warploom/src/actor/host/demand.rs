//! Whether a group needs a launch, as its senders and the thread that tends it agree.
//!
//! A sender fills a ring under its post's lock, and afterwards asks for a launch unless there is one.
//! Whoever notices an end records that, and afterwards looks at each ring under its post's lock. Whichever
//! of them has that lock second sees what the other did, so the flags may be relaxed.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::Word;

#[derive(Default)]
pub(super) struct Demand<W = AtomicU64> {
    /// Whether the end of a launch is yet to be noticed.
    is_launched: W,
    /// Whether there may be work that no launch has seen.
    is_wanted: W,
}

impl<W: Word> Demand<W> {
    pub fn is_wanted(&self) -> bool {
        self.is_wanted.load(Relaxed) != 0
    }

    /// Asks for a launch, after any that is running.
    pub fn want(&self) {
        self.is_wanted.store(1, Relaxed);
    }

    /// Follows a push, and says whether it has asked for a launch.
    pub fn want_unless_launched(&self) -> bool {
        let is_parked = self.is_launched.load(Relaxed) == 0;
        if is_parked {
            self.want();
        }
        is_parked
    }

    /// Comes before a launch, which then sees all that it was wanted for.
    pub fn forget(&self) {
        self.is_wanted.store(0, Relaxed);
    }

    pub fn note_launch(&self) {
        self.is_launched.store(1, Relaxed);
    }

    /// `has_work` takes the lock of each post.
    pub fn note_end(&self, has_work: impl FnOnce() -> bool) {
        self.is_launched.store(0, Relaxed);
        if has_work() {
            self.want();
        }
    }
}

#[cfg(test)]
mod tests {
    use loom::sync::atomic::AtomicU64;
    use loom::sync::{Arc, Mutex};
    use loom::thread;

    use super::*;

    #[derive(Default)]
    struct Group {
        demand: Demand<AtomicU64>,
        given: Mutex<u64>,
        ring: AtomicU64,
    }

    impl Group {
        fn send(&self) {
            let mut given = self.given.lock().unwrap();
            *given += 1;
            self.ring.store(*given, Relaxed);
            drop(given);
            self.demand.want_unless_launched();
        }

        /// Makes a launch that looks at its ring once, and gives how many messages it found.
        fn launch_to_its_end(&self) -> u64 {
            self.demand.forget();
            let taken = self.ring.load(Relaxed);
            self.demand.note_launch();
            self.demand.note_end(|| taken < *self.given.lock().unwrap());
            taken
        }
    }

    #[test]
    fn a_message_that_races_a_launch_is_taken_or_wants_another() {
        let mut model = loom::model::Builder::new();
        model.preemption_bound = Some(2);
        model.check(|| {
            let group = Arc::new(Group::default());
            let senders = [Arc::clone(&group), Arc::clone(&group)];
            let senders = senders.map(|group| thread::spawn(move || group.send()));
            let taken = group.launch_to_its_end();
            for sender in senders {
                sender.join().unwrap();
            }
            assert!(taken == 2 || group.demand.is_wanted());
        });
    }
}
