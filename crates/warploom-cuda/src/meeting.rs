//! Launches on several places that run together. `prelude/meeting.cuh` is the device's side.
//!
//! Each launch has a *seat* in pinned memory, which every GPU can reach. Atomics are not safe across
//! the bus, so a seat has one writer: its launch, or the host if that is not running.
//!
//! **The roll-call** comes before any of the kernel's code.
//!
//! 1. A launch says that it is *present* once its blocks are running.
//! 2. It votes *aye* on seeing that none is absent, and *no* if it first sees a no or runs out of
//!    time. A vote is never changed.
//! 3. After an aye it waits for all the votes, and runs if they are all ayes. This needs no time
//!    limit, as the others have been seen to run.
//!
//! All read the same votes, so all run or none does, however late one comes. A kernel that cannot
//! wait for another place has no such code, and a helper just before it answers instead.
//!
//! **A barrier** is two of the grid's. Between them one block, the *herald*, writes the number of
//! barriers that its launch has come to, and waits until each seat has as many. A launch that has
//! ended has infinitely many.
//!
//! **A fault** sets one more word, which heralds and spinning threads read. Any launch may store to
//! it, but only ever the same value. A launch that sees it ends spoilt, with no fault of its own.

use std::any::Any;
use std::mem;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use bytemuck::{Pod, Zeroable};
use parking_lot::Mutex;
use warploom_hal::{Error, Event, Meeting, Result, Seat};

use crate::driver::{Muster, Pinned, WORD};
use crate::schedule::Scheduler;

/// How long a launch waits for the others to start.
pub(crate) const PATIENCE_MS: u64 = 3000;

const AYE: u64 = 2;
const NO: u64 = 3;
const GONE: u64 = u64::MAX;

/// The word for faults comes first, and then each seat's answer and its count of barriers.
const HAS_FAILED: usize = 0;
const fn seat_word(rank: usize) -> usize {
    1 + 2 * rank
}

/// The twin of the prelude's `Meeting`. The default is that of a launch with no seat.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Invitation {
    seats: u64,
    has_failed: u64,
    size: u64,
    rank: u64,
    quorum: u64,
    patience_ms: u64,
}

impl Invitation {
    pub const WORDS: usize = size_of::<Self>() / WORD;

    pub fn words(&self) -> &[u64] {
        bytemuck::cast_slice(std::slice::from_ref(self))
    }
}

/// What a [`Meeting`] is on CUDA.
pub(crate) struct Table {
    /// It is dropped first, as the last block of a pool is freed in a stall.
    seating: Mutex<Seating>,
    seats: usize,
    words: Pinned,
    /// The launches that are on streams.
    queued: Mutex<Vec<Event>>,
}

struct Seating {
    /// Whether each seat has been given to a launch, or withdrawn.
    is_taken: Vec<bool>,
    /// From when the first launch comes until no seat is free.
    muster: Option<Arc<Muster>>,
}

impl Seating {
    /// Says whether the seat was there to be taken.
    fn take(&mut self, rank: usize) -> bool {
        let was_free =
            (self.is_taken.get_mut(rank)).is_some_and(|is_taken| !mem::replace(is_taken, true));
        if !self.is_taken.contains(&false) {
            self.muster = None;
        }
        was_free
    }

    /// Takes the seat for a launch, and gives the muster to keep until that is queued.
    fn admit(&mut self, rank: usize) -> Option<Arc<Muster>> {
        let begin = || Arc::new(Muster::begin());
        let muster = Arc::clone(self.muster.get_or_insert_with(begin));
        self.take(rank).then_some(muster)
    }
}

impl Table {
    pub fn new(scheduler: &Scheduler, launches: usize) -> Result<Self> {
        let zeros = vec![0; seat_word(launches)];
        Ok(Self {
            words: (scheduler.pinned).holding(scheduler.context.enter()?, &zeros)?,
            seating: Mutex::new(Seating {
                is_taken: vec![false; launches],
                muster: None,
            }),
            seats: launches,
            queued: Mutex::default(),
        })
    }

    /// Writes what a launch that is not running has left unsaid, so that none waits for it.
    fn vacate(&self, rank: usize) {
        let [answer, rounds] = [0, 1].map(|field| self.word(seat_word(rank) + field));
        if answer.load(Ordering::Acquire) != AYE {
            answer.store(NO, Ordering::Release);
        } else if rounds.load(Ordering::Acquire) != GONE {
            // Its device was lost on the way.
            self.word(HAS_FAILED).store(1, Ordering::Release);
            rounds.store(GONE, Ordering::Release);
        }
    }

    fn word(&self, index: usize) -> &AtomicU64 {
        // SAFETY: every access to the words since `new` is atomic.
        unsafe { self.words.atomic(index) }
    }
}

impl Meeting for Table {
    fn withdraw(&self, rank: usize) {
        if self.seating.lock().take(rank) {
            self.vacate(rank);
        }
    }
}

/// A launch's hold on its seat. It is dropped once the launch has ended, or will never start.
pub(crate) struct Attendance {
    /// Until the launch is on its stream.
    muster: Option<Arc<Muster>>,
    table: Arc<Table>,
    rank: usize,
}

impl Attendance {
    pub fn new(Seat { meeting, rank }: Seat) -> Result<Self> {
        let meeting: Arc<dyn Any + Send + Sync> = meeting;
        let table: Arc<Table> = (meeting.downcast())
            .map_err(|_| Error::Invalid("a launch on CUDA can meet only others".to_owned()))?;
        let muster = table.seating.lock().admit(rank);
        if muster.is_none() {
            let seats = table.seats;
            return Err(Error::Invalid(format!(
                "a meeting of {seats} launches has no free seat {rank}"
            )));
        }
        Ok(Self {
            muster,
            table,
            rank,
        })
    }

    /// For a launch that is present once `quorum` of its blocks are running.
    pub fn invitation(&self, quorum: u64) -> Invitation {
        Invitation {
            seats: self.table.words.address(seat_word(0)),
            has_failed: self.table.words.address(HAS_FAILED),
            size: self.table.seats as u64,
            rank: self.rank as u64,
            quorum,
            patience_ms: PATIENCE_MS,
        }
    }

    /// The meeting's launches that are on streams, of any device.
    pub fn companions(&self) -> Vec<Event> {
        self.table.queued.lock().clone()
    }

    /// Is called once the driver has the launch.
    pub fn note_queued(&mut self, event: &Event) {
        self.table.queued.lock().push(event.clone());
        self.muster = None;
    }
}

impl Drop for Attendance {
    fn drop(&mut self) {
        self.table.vacate(self.rank);
    }
}
