//! The flow's lock.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;
use std::time::Instant;

use parking_lot::MutexGuard;

use super::{Flow, State, Task};

/// The flow's state. When the lock is let go, all operations that can be started have been.
pub(super) struct Locked<'f> {
    pub flow: &'f Arc<Flow>,
    state: MutexGuard<'f, State>,
    /// Dropped after `state`, since dropping a datum takes the lock.
    pub spent: Vec<Task>,
}

impl Flow {
    pub(super) fn lock(self: &Arc<Self>) -> Locked<'_> {
        Locked {
            flow: self,
            state: self.state.lock(),
            spent: Vec::new(),
        }
    }
}

impl Locked<'_> {
    pub fn unlocked<T>(&mut self, f: impl FnOnce() -> T) -> T {
        self.release_followers();
        MutexGuard::unlocked(&mut self.state, f)
    }

    /// Lets go of the lock until an operation moves on. None is waiting to be tried again.
    pub fn sleep(&mut self) {
        self.flow.progressed.wait(&mut self.state);
    }

    /// The same, but no longer than until `deadline`.
    pub fn sleep_until(&mut self, deadline: Instant) {
        self.flow.progressed.wait_until(&mut self.state, deadline);
    }
}

impl Deref for Locked<'_> {
    type Target = State;

    fn deref(&self) -> &State {
        &self.state
    }
}

impl DerefMut for Locked<'_> {
    fn deref_mut(&mut self) -> &mut State {
        &mut self.state
    }
}

impl Drop for Locked<'_> {
    fn drop(&mut self) {
        self.release_followers();
    }
}
