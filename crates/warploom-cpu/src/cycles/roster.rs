//! A queue's stays, and which of its keepers are on duty.

use std::num::NonZero;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;
use std::{io, thread};

use parking_lot::{Condvar, Mutex};

use super::clock::{self, MICROSECOND, Nanos, Pulse};
use super::keeper;
use super::load::LONG_VISIT;
use super::stay::Stay;
use crate::pool::STACK_BYTES;

/// How often the lookout wakes. Each time it may take a core from the host for some microseconds.
const LOOKOUT_PERIOD: Duration = Duration::from_micros(500);

/// A keeper that was between cycles this recently can take over from another.
const BRISK: Nanos = 20 * MICROSECOND;

/// Counts the stays that have been admitted.
pub(super) type Edition = u64;

pub(super) struct Roster {
    most_keepers: NonZero<usize>,
    state: Mutex<State>,
    /// Lets a keeper go on with its own copy of the list. Relaxed, since it changes under the lock,
    /// which a keeper takes in order to copy the list or to sleep.
    edition: AtomicU64,
    /// Wakes keepers that are off duty.
    needed: Condvar,
    /// Wakes those that nap on duty.
    admitted: Condvar,
}

#[derive(Default)]
struct State {
    stays: Vec<Arc<Stay>>,
    /// The threads that have been started.
    keepers: usize,
    on_duty: Vec<Arc<Pulse>>,
    has_lookout: bool,
    is_help_wanted: bool,
    is_closed: bool,
}

impl State {
    /// Whether one more keeper on duty would have a block to itself.
    fn has_spare_block(&self) -> bool {
        self.stays.iter().map(|stay| stay.blocks()).sum::<usize>() > self.on_duty.len()
    }

    /// With none on duty, all are stuck.
    fn needs_keeper(&self) -> bool {
        let now = clock::now();
        let is_stuck = |pulse: &Arc<Pulse>| pulse.silence(now) >= LONG_VISIT;
        self.has_spare_block() && (self.is_help_wanted || self.on_duty.iter().all(is_stuck))
    }

    fn needs_lookout(&self) -> bool {
        self.has_spare_block() && !self.has_lookout
    }

    fn relieve(&mut self, pulse: &Arc<Pulse>) {
        self.on_duty.retain(|other| !Arc::ptr_eq(pulse, other));
        self.is_help_wanted = false;
    }
}

impl Roster {
    pub fn new(most_keepers: NonZero<usize>) -> Self {
        Self {
            most_keepers,
            state: Mutex::default(),
            edition: AtomicU64::new(0),
            needed: Condvar::new(),
            admitted: Condvar::new(),
        }
    }

    pub fn edition(&self) -> Edition {
        self.edition.load(Relaxed)
    }

    pub fn admit(self: &Arc<Self>, stay: Arc<Stay>) -> io::Result<()> {
        let mut state = self.state.lock();
        if state.keepers == 0 {
            self.start_keeper(&mut state)?;
            state.stays.push(stay);
        } else {
            state.stays.push(stay);
            self.fill_vacancy(&mut state);
        }
        self.edition.fetch_add(1, Relaxed);
        self.admitted.notify_all();
        Ok(())
    }

    /// Says that no more stays will come.
    pub fn close(&self) {
        self.state.lock().is_closed = true;
        self.needed.notify_all();
    }

    /// Sleeps, or keeps a lookout, until the caller is on duty. False if it never will be.
    pub fn wait_for_duty(self: &Arc<Self>, pulse: &Arc<Pulse>) -> bool {
        let mut state = self.state.lock();
        while !state.needs_keeper() {
            if state.is_closed && state.stays.is_empty() {
                self.needed.notify_all();
                return false;
            }
            if state.needs_lookout() {
                state.has_lookout = true;
                self.needed.wait_for(&mut state, LOOKOUT_PERIOD);
                state.has_lookout = false;
            } else {
                self.needed.wait(&mut state);
            }
        }
        pulse.beat(clock::now());
        state.on_duty.push(Arc::clone(pulse));
        state.is_help_wanted = false;
        self.fill_vacancy(&mut state);
        true
    }

    /// The stays that have not ended. If there are none it breaks, and the caller is off duty.
    pub fn stays_or_leave(&self, pulse: &Arc<Pulse>) -> ControlFlow<(), (Edition, Vec<Arc<Stay>>)> {
        let mut state = self.state.lock();
        state.stays.retain(|stay| !stay.has_ended());
        if state.stays.is_empty() {
            state.relieve(pulse);
            return ControlFlow::Break(());
        }
        ControlFlow::Continue((self.edition(), state.stays.clone()))
    }

    /// Takes the caller off duty, and breaks, if another can take over.
    pub fn leave_if_spare(&self, pulse: &Arc<Pulse>) -> ControlFlow<()> {
        let (mut state, now) = (self.state.lock(), clock::now());
        let mut others = (state.on_duty.iter()).filter(|other| !Arc::ptr_eq(pulse, other));
        if !others.any(|other| other.silence(now) <= BRISK) {
            return ControlFlow::Continue(());
        }
        state.relieve(pulse);
        ControlFlow::Break(())
    }

    pub fn call_for_help(self: &Arc<Self>) {
        let mut state = self.state.lock();
        state.is_help_wanted = state.has_spare_block();
        self.fill_vacancy(&mut state);
    }

    /// Sleeps for this long, unless there is or comes to be a stay that `edition` lacks.
    pub fn nap(&self, length: Duration, edition: Edition) {
        let mut state = self.state.lock();
        if self.edition() == edition {
            self.admitted.wait_for(&mut state, length);
        }
    }

    /// Finds one keeper, if one is needed. That one finds the next. A keeper that is neither asleep
    /// nor on duty is about to look for itself.
    fn fill_vacancy(self: &Arc<Self>, state: &mut State) {
        let is_vacant = state.needs_lookout() || state.needs_keeper();
        if is_vacant && !self.needed.notify_one() && state.keepers < self.most_keepers.get() {
            // One keeper can do it all, if more slowly.
            let _ = self.start_keeper(state);
        }
    }

    fn start_keeper(self: &Arc<Self>, state: &mut State) -> io::Result<()> {
        let roster = Arc::clone(self);
        let builder = thread::Builder::new().name(format!("warploom-k{}", state.keepers));
        (builder.stack_size(STACK_BYTES)).spawn(move || keeper::serve(&roster))?;
        state.keepers += 1;
        Ok(())
    }
}
