//! A copy of many chunks, by a crew of threads.
//!
//! Each errand copies one chunk and then goes to the back of the crew's queue, so a short copy
//! never waits for all of a long one.

use std::sync::{Arc, OnceLock};
use std::time::Instant;

use parking_lot::Mutex;
use warploom_hal::{Direction, Error, Event, Report, Result, Timing, Transfer};

use super::chunks::{Chunk, Chunks};
use super::small::Presence;
use crate::crew::Crew;
use crate::faults::Verdicts;
use crate::schedule::{Scheduler, Work};

/// It takes the bus about 50 µs, against 10 µs for a wait, and fits in a core's cache.
const CHUNK_BYTES: usize = 2 << 20;

pub(super) struct LargeCopy {
    transfer: Transfer,
    presence: Presence,
    scheduler: Arc<Scheduler>,
    event: Event,
    started: Option<Instant>,
    chunks: Mutex<Chunks>,
    error: OnceLock<Error>,
}

impl LargeCopy {
    /// # Safety
    ///
    /// The rows are inside both buffers, and have no conflicting use until `event` is done.
    pub unsafe fn new(
        transfer: Transfer,
        presence: Presence,
        scheduler: Arc<Scheduler>,
        event: Event,
        timing: Timing,
    ) -> Self {
        Self {
            chunks: Mutex::new(Chunks::new(transfer.rows, CHUNK_BYTES)),
            transfer,
            presence,
            scheduler,
            event,
            started: (timing == Timing::On).then(Instant::now),
            error: OnceLock::new(),
        }
    }

    /// Sets up to `hands` of the crew to work.
    pub fn start(self, crew: &Arc<Crew>, hands: usize) {
        let hands = hands.min(self.transfer.rows.total_bytes().div_ceil(CHUNK_BYTES));
        for copy in std::iter::repeat_n(Arc::new(self), hands) {
            copy.post(crew);
        }
    }

    fn post(self: Arc<Self>, crew: &Arc<Crew>) {
        let same = Arc::clone(crew);
        crew.post(Box::new(move || {
            let next = self.chunks.lock().next();
            match next.map(|chunk| self.copy(&chunk)) {
                Some(Ok(())) => return self.post(&same),
                Some(Err(error)) => drop(self.error.set(error)),
                None => {}
            }
            if let Some(last) = Arc::into_inner(self) {
                last.end();
            }
        }));
    }

    fn copy(&self, chunk: &Chunk) -> Result<()> {
        let (
            Self {
                scheduler,
                transfer,
                ..
            },
            direction,
        ) = (self, self.transfer.direction);
        let (current, stream) = (scheduler.context.enter()?, scheduler.copy_stream(direction));
        let staging = scheduler.pinned.take(current, CHUNK_BYTES)?;
        let mut marker = scheduler.markers.take(current)?;
        // SAFETY: the chunk and the staging are this thread's alone, and outlive the device's part,
        // which is waited for even if it could be queued only in part.
        unsafe {
            if direction == Direction::Upload {
                chunk.copy_on_host(transfer, &staging);
            }
            let queued = chunk.queue(transfer, &staging, current, stream);
            match stream.record(current, &mut marker) {
                Ok(()) => marker.wait()?,
                Err(_) => stream.synchronize(current)?,
            }
            queued?;
            if direction == Direction::Download {
                chunk.copy_on_host(transfer, &staging);
            }
        }
        Ok(())
    }

    fn end(self) {
        drop((self.transfer, self.presence));
        let report = Report {
            time: self.started.map(|started| started..Instant::now()),
            ..Report::default()
        };
        let report = self.error.into_inner().map_or(Ok(report), Err);
        Work::of(&self.event).end(&self.scheduler, report, Verdicts::SOUND);
    }
}
