//! One run of a cooperative launch, from phase to phase.

mod attendance;

use std::mem;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};

use parking_lot::Mutex;
use warploom_ir::Reach;

use super::band::Band;
use super::meeting::{Arrival, CpuMeeting};
use super::tally::{Standing, Tally};
use super::{Barrier, Host};
use crate::engine::Report;
use crate::launch::Verdict;

/// Enough for a worker that is ahead to relieve one that is behind.
const BANDS_PER_WORKER: u64 = 4;

/// The phase of a launch that has ended.
const OVER: u64 = u64::MAX;

/// The holder of a band that has yet to run.
const NOBODY: usize = usize::MAX;

pub(crate) struct Grid {
    host: Box<dyn Host>,
    meeting: Arc<CpuMeeting>,
    rank: usize,
    bands: Box<[Padded<Slot>]>,
    /// The worker that last ran each band. Relaxed, since it is only a preference.
    holders: Box<[AtomicUsize]>,
    phase: Padded<Phase>,
    state: Padded<Mutex<State>>,
}

/// Keeps what one worker writes out of the cache lines that others use.
#[derive(Default)]
#[repr(align(128))]
struct Padded<T>(T);

struct Slot {
    /// The last phase for which the band was claimed. Relaxed, since claims only divide the bands.
    claimed: AtomicU64,
    band: Mutex<Band>,
}

/// Written under the state's lock.
#[derive(Default)]
struct Phase {
    /// From 1. Whoever acquires it sees all that the earlier phases wrote.
    number: AtomicU64,
    /// It cannot change while a worker has a claim, so relaxed accesses are enough.
    is_open: AtomicBool,
}

#[derive(Default)]
struct State {
    /// The bands that have finished this phase, and what they came to.
    finished: usize,
    tally: Tally,
    /// The workers that are here or have been summoned.
    attendants: usize,
    /// For the first worker to find that the launch is over.
    verdict: Option<Verdict>,
}

impl Grid {
    /// Takes the launch's seat at its meeting. The caller goes on to [attend](Self::attend).
    pub fn begin(host: Box<dyn Host>) -> Arc<Self> {
        let blocks = host.launch().blocks();
        let count = blocks.min(host.workers() as u64 * BANDS_PER_WORKER);
        let slot = |band: u64| {
            let blocks = band * blocks / count..(band + 1) * blocks / count;
            Padded(Slot {
                claimed: AtomicU64::new(0),
                band: Mutex::new(Band::new(blocks)),
            })
        };
        let (meeting, rank) = CpuMeeting::of(host.launch().seat());
        let state = State {
            attendants: 1,
            ..State::default()
        };
        let grid = Arc::new(Self {
            host,
            meeting,
            rank,
            bands: (0..count).map(slot).collect(),
            holders: (0..count).map(|_| AtomicUsize::new(NOBODY)).collect(),
            phase: Padded::default(),
            state: Padded(Mutex::new(state)),
        });
        // Launches start together as if from a barrier.
        grid.report(Some(Reach::Places), true);
        grid
    }

    fn phase(&self) -> u64 {
        self.phase.0.number.load(Acquire)
    }

    /// Counts bands that have finished the phase, and concludes it if they are the last.
    fn hand_in(self: &Arc<Self>, bands: usize, tally: Tally) {
        let mut state = self.state.0.lock();
        state.tally.add(tally);
        state.finished += bands;
        if state.finished < self.bands.len() {
            return;
        }
        state.finished = 0;
        let standing = mem::take(&mut state.tally).standing();
        drop(state);
        match standing {
            Ok(Some(standing)) => self.go_on(standing),
            Ok(None) => {
                self.meeting.depart();
                self.end(Verdict::Sound);
            }
            Err(report) => {
                self.meeting.break_up();
                self.fail(*report);
            }
        }
    }

    fn go_on(self: &Arc<Self>, standing: Standing) {
        let program = self.host.launch().program();
        let reach = standing.barrier.map(|position| program.barriers[position]);
        let concerns_others = reach == Some(Reach::Places) && !self.meeting.is_solitary();
        // Only the meeting can tell whether threads that may spin are deadlocked.
        if concerns_others || program.rules.is_some() || self.meeting.has_broken_up() {
            self.report(reach, standing.is_stirred);
        } else {
            self.begin_phase(Barrier::Open);
        }
    }

    fn report(self: &Arc<Self>, reach: Option<Reach>, is_stirred: bool) {
        self.meeting.arrive(Arrival {
            grid: Arc::clone(self),
            rank: self.rank,
            reach,
            is_stirred,
        });
    }

    /// Any thread may call this, or [`Self::end`], once for each phase that has been concluded.
    pub(super) fn begin_phase(self: &Arc<Self>, barrier: Barrier) {
        let (state, phase) = (self.state.0.lock(), &self.phase.0);
        phase.is_open.store(barrier == Barrier::Open, Relaxed);
        phase.number.store(self.phase() + 1, Release);
        self.muster(state, self.host.workers().min(self.bands.len()));
    }

    pub(super) fn end(self: &Arc<Self>, verdict: Verdict) {
        let mut state = self.state.0.lock();
        state.verdict = Some(verdict);
        self.phase.0.number.store(OVER, Release);
        self.muster(state, 1);
    }

    /// Ends a launch whose spinning blocks can never go on.
    pub(super) fn end_in_deadlock(self: &Arc<Self>) {
        let rules = self.host.launch().program().rules.as_ref();
        let report = (self.bands.iter()).find_map(|slot| slot.0.band.lock().deadlock(rules?));
        self.fail(*report.expect("a launch that is not at a barrier has a block that spins"));
    }

    fn fail(self: &Arc<Self>, report: Report) {
        let fault = report.to_fault(self.host.launch().program().id);
        self.end(Verdict::Failed(Box::new(fault)));
    }
}
