//! One resident launch: its blocks, and when it ends.

use std::mem;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use parking_lot::Mutex;
use warploom_hal::{Buffer, Error, Fault, Launch, Result};
use warploom_ir::Cycles;

use super::clock::{self, Clock, MICROSECOND, Nanos};
use super::load::Tour;
use super::parking::Parking;
use super::tenant::Tenant;
use crate::check::watch_stay;
use crate::engine::{Report, Span};
use crate::launch::CpuLaunch;
use crate::runner::Runner;

/// How long all the blocks are seen to be idle before the stay parks: some ten times what it costs to
/// start another.
const LINGER: Nanos = 200 * MICROSECOND;

pub(super) struct Stay {
    launch: CpuLaunch,
    rooms: Box<[Room]>,
    /// Keeps the addresses in the launch valid, until every block is gone.
    buffers: Mutex<Vec<Buffer>>,
    parking: Parking,
    /// Relaxed, since it carries no data.
    is_aborted: AtomicBool,
    faults: Mutex<Vec<Fault>>,
    /// Lets a host that polls leave the lock alone. Relaxed, since the lock carries the faults, and
    /// `has_ended` orders the last change.
    has_faults: AtomicBool,
    /// Released by one that has acquired every block's claim.
    has_ended: AtomicBool,
}

/// A block, on cache lines of its own. To *claim* it is to try the lock, for which nobody ever waits.
/// That carries the frame, and all that the block wrote, from one keeper to the next.
#[repr(align(128))]
struct Room(Mutex<Tenant>);

/// One keeper's means to run a stay.
pub(super) struct Round<'a> {
    stay: &'a Stay,
    runner: Runner<'a>,
}

impl Stay {
    /// # Safety
    ///
    /// As for [`warploom_hal::Device::reside`].
    pub unsafe fn new(request: &Launch) -> Result<Self> {
        let (program, params) = (request.program.clone(), request.params.clone());
        let (blocks, views) = (request.blocks, &request.views);
        let launch = CpuLaunch::new(program, blocks, params, views, &request.venue);
        // SAFETY: the caller vouches for the buffers.
        let launch = unsafe { watch_stay(launch) }?;
        let (words, launched_at) = (cycle_words(&launch)?, clock::now());
        let room = |rank| {
            let offset = rank as usize * size_of::<[u64; Cycles::STRIDE]>();
            let (start, len) = (words.start.wrapping_add(offset), Cycles::STRIDE);
            // SAFETY: the view has this many aligned words for each block, and `buffers` keeps it.
            let tenant = unsafe { Tenant::new(rank, Span { start, len }, launched_at) };
            Room(Mutex::new(tenant))
        };
        Ok(Self {
            launch,
            rooms: (0..blocks).map(room).collect(),
            buffers: Mutex::new(views.iter().map(|view| view.buffer.clone()).collect()),
            parking: Parking::new(),
            is_aborted: AtomicBool::new(false),
            faults: Mutex::default(),
            has_faults: AtomicBool::new(false),
            has_ended: AtomicBool::new(false),
        })
    }

    pub fn blocks(&self) -> usize {
        self.rooms.len()
    }

    pub fn has_ended(&self) -> bool {
        self.has_ended.load(Acquire)
    }

    /// Like [`Self::abort`], this ends the stay at once if it can, as the keepers may be elsewhere.
    pub fn park(&self) {
        if !self.parking.is_asked() {
            self.parking.ask();
            self.try_to_end();
        }
    }

    pub fn abort(&self) {
        if !self.is_aborted.load(Relaxed) {
            self.is_aborted.store(true, Relaxed);
            self.try_to_end();
        }
    }

    pub fn take_faults(&self) -> Vec<Fault> {
        if !self.has_faults.load(Relaxed) {
            return Vec::new();
        }
        let mut faults = self.faults.lock();
        self.has_faults.store(false, Relaxed);
        mem::take(&mut faults)
    }

    #[cold]
    fn report(&self, report: &Report) {
        let mut faults = self.faults.lock();
        faults.push(self.launch.fault_of(report));
        self.has_faults.store(true, Relaxed);
    }

    /// If this is in another's way, or another in its, a keeper tries again after its next tour.
    #[cold]
    fn try_to_end(&self) {
        let is_aborted = self.is_aborted.load(Relaxed);
        let claims = self.rooms.iter().map(|room| {
            let claim = room.0.try_lock();
            claim.filter(|tenant| is_aborted || !tenant.is_under_way())
        });
        if let Some(mut tenants) = claims.collect::<Option<Vec<_>>>() {
            (tenants.iter_mut()).for_each(|tenant| tenant.evict(&self.parking));
            self.buffers.lock().clear();
            self.has_ended.store(true, Release);
        }
    }
}

/// The view of [`Cycles::words`], if it is long enough.
fn cycle_words(launch: &CpuLaunch) -> Result<Span> {
    let Some(cycles) = launch.program().cycles else {
        let why = "a kernel that makes no cycles cannot be resident";
        return Err(Error::Invalid(why.to_owned()));
    };
    let (words, blocks) = (
        launch.arguments().buffers[cycles.words.index()],
        launch.blocks(),
    );
    let (len, needed) = (words.len, blocks as usize * Cycles::STRIDE);
    if len < needed {
        return Err(Error::Invalid(format!(
            "{blocks} resident blocks need {needed} words for their cycles, and have {len}"
        )));
    }
    Ok(words)
}

impl<'a> Round<'a> {
    pub fn new(stay: &'a Stay) -> Self {
        // SAFETY: it is given only this stay's blocks. One runs only while it is claimed and not gone,
        // and the buffers are held until all are gone. `Stay::new` was promised the rest.
        let runner = unsafe { Runner::new(&stay.launch) };
        Self { stay, runner }
    }

    pub fn has_ended(&self) -> bool {
        self.stay.has_ended()
    }

    /// Visits each block that is not claimed, and ends the stay if it is time.
    pub fn make(&mut self, clock: &mut Clock<'_>, tour: &mut Tour) {
        let stay = self.stay;
        // The time for which every block has been seen to be idle. It goes by their cycles and not by
        // the clock, so that a keeper which has lost its core for a while looks at each again.
        let (mut lull, mut all_are_free) = (0..Nanos::MAX, true);
        for room in &stay.rooms {
            if stay.is_aborted.load(Relaxed) {
                return stay.try_to_end();
            }
            let Some(mut tenant) = room.0.try_lock() else {
                (lull.end, all_are_free) = (0, false);
                continue;
            };
            let arrived_at = clock.now();
            match tenant.visit(&mut self.runner, &stay.parking, clock) {
                Ok(activity) => tour.add(activity, clock.now() - arrived_at),
                Err(report) => {
                    tenant.evict(&stay.parking);
                    stay.report(&report);
                    clock.read();
                }
            }
            lull = lull.start.max(tenant.idle().start)..lull.end.min(tenant.idle().end);
            all_are_free &= !tenant.is_under_way();
        }
        // An idle cycle may take several turns, so the blocks may never be free together by chance.
        if lull.end.saturating_sub(lull.start) >= LINGER {
            stay.parking.ask();
        }
        if all_are_free && stay.parking.is_asked() {
            stay.try_to_end();
        }
    }
}
