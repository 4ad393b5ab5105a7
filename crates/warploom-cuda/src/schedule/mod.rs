//! Puts work on streams in order, and sees it end.
//!
//! Work is *held*, then *queued* on a [lane](lanes), and then *ended*. Most is queued at once by
//! the thread that submits it, at the cost of its own driver calls and one marker.
//!
//! Streams share hardware queues, so one that waited for the host could hold up the very work that
//! the host is waiting for. No stream ever does: it waits only for markers that are already
//! recorded. Work that needs something of the host first, such as a large upload, is held instead,
//! and so is all that follows it. Held work is parked on one thing that it lacks, and looked at
//! again when that comes. It lacks only earlier work, so there is no cycle.
//!
//! | Thread | Job |
//! |---|---|
//! | The dispatcher | Queues work that was held |
//! | The [watcher](flight) | Ends work that the device has finished |
//! | The caller of callbacks | Runs code that is not ours. Nothing waits for it, not even a drop. |

mod dispatch;
mod flight;
mod lanes;
mod loan;
mod operation;
mod stopwatch;
mod tracks;
mod work;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use warploom_hal::{Direction, Result, Timing};

use flight::Flight;
use lanes::Lanes;
pub(crate) use lanes::{DEVICE_LANES, DEVICE_STREAMS, GREEN_STREAMS};
pub(crate) use loan::Loan;
pub(crate) use operation::{Operation, Route, Slot};
use stopwatch::Stopwatch;
use tracks::{Tenants, Track};
pub(crate) use work::Work;

use crate::crew::Crew;
use crate::driver::{Allocation, Allocator, Context, Current, Markers, PinnedPool, Stream, WORD};
use crate::faults::Helpers;
use crate::prints::Turns;

pub(crate) struct Scheduler {
    pub context: Context,
    pub pinned: Arc<PinnedPool>,
    pub helpers: Helpers,
    pub markers: Arc<Markers>,
    pub callbacks: Arc<Crew>,
    /// Those of the lanes for copies.
    copy_tracks: [Arc<Track>; 2],
    /// Held while work is queued, so that its driver calls stay together.
    lanes: Mutex<Lanes>,
    tenants: Mutex<Tenants>,
    alarm: Allocation,
    stopwatch: Stopwatch,
    log_turns: Turns,
    flight: Flight,
    dispatcher: Crew,
    waits: AtomicU64,
}

impl Scheduler {
    pub fn new(current: Current, allocator: &Arc<Allocator>, helpers: Helpers) -> Result<Self> {
        let track = |_| Track::new(current, allocator, Stream::new(current)?, None);
        let tracks = (0..DEVICE_STREAMS + 2)
            .map(track)
            .collect::<Result<Vec<_>>>()?;
        let idle = &tracks[0].stream;
        Ok(Self {
            context: current.context,
            pinned: PinnedPool::new(current.context),
            helpers,
            markers: Markers::new(current.context, Timing::Off),
            callbacks: Arc::new(Crew::new("cuda-callbacks", 1)?),
            stopwatch: Stopwatch::new(current, idle)?,
            alarm: tracks::zeroed(current, allocator, idle, WORD)?,
            copy_tracks: [0, 1].map(|lane| Arc::clone(&tracks[DEVICE_STREAMS + lane])),
            lanes: Mutex::new(Lanes::new(tracks)),
            tenants: Mutex::default(),
            log_turns: Turns::default(),
            flight: Flight::default(),
            dispatcher: Crew::new("cuda-dispatcher", 1)?,
            waits: AtomicU64::new(0),
        })
    }

    pub fn waits(&self) -> u64 {
        self.waits.load(Ordering::Relaxed)
    }

    pub fn alarm(&self) -> u64 {
        self.alarm.address
    }

    /// The stream for copies that wait for nothing.
    pub fn copy_stream(&self, direction: Direction) -> &Stream {
        &self.copy_tracks[lanes::for_copies(direction) - DEVICE_STREAMS].stream
    }

    /// Ends finished work until [`Self::close`] has been called and none is left.
    pub fn watch(&self) {
        self.flight.watch(self);
        self.dispatcher.join();
    }

    pub fn close(&self) {
        self.flight.close();
    }
}
