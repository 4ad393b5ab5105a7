//! Copies between the host and the device, through pinned memory.
//!
//! A [small] one goes on a stream like a launch, so a scalar is back as soon as its kernel ends. A
//! [large] one is work for the host, which starts when all that it follows has ended, and so holds
//! up nothing while it waits.

mod chunks;
mod large;
mod small;

use std::sync::Arc;
use std::thread;

use warploom_hal::{Direction, Event, Order, Result, Transfer};

use crate::crew::Crew;
use crate::schedule::Scheduler;
use chunks::Chunks;
use large::LargeCopy;
use small::{Downloads, SmallCopy};

/// The most bytes, and driver calls, of a small copy.
const SMALL_BYTES: usize = 32 << 10;
const SMALL_CALLS: usize = 4;

pub(crate) struct Transfers {
    scheduler: Arc<Scheduler>,
    uploaders: Arc<Crew>,
    downloaders: Arc<Crew>,
    crew_size: usize,
    downloads: Downloads,
}

impl Transfers {
    pub fn new(scheduler: Arc<Scheduler>) -> Result<Self> {
        // With two threads, one stages a chunk while the other's is on the bus. It takes about four
        // to keep up with the bus.
        let crew_size =
            thread::available_parallelism().map_or(2, |cores| (cores.get() / 2).clamp(2, 4));
        Ok(Self {
            scheduler,
            uploaders: Arc::new(Crew::new("cuda-upload", crew_size)?),
            downloaders: Arc::new(Crew::new("cuda-download", crew_size)?),
            crew_size,
            downloads: Downloads::default(),
        })
    }

    /// # Safety
    ///
    /// As for [`Device::transfer`](warploom_hal::Device::transfer).
    pub unsafe fn submit(&self, transfer: Transfer, order: Order<'_>) -> Result<Event> {
        let presence = self.downloads.enter(transfer.direction);
        if transfer.rows.total_bytes() <= SMALL_BYTES
            && let Some(chunk) = Chunks::new(transfer.rows, SMALL_BYTES).next()
            && chunk.calls() <= SMALL_CALLS
        {
            // SAFETY: the one chunk is the whole transfer, and the caller vouches for the order.
            let copy = unsafe { SmallCopy::new(transfer, chunk, presence) };
            return self.scheduler.submit(copy, order);
        }
        let crew = Arc::clone(match transfer.direction {
            Direction::Upload => &self.uploaders,
            Direction::Download => &self.downloaders,
        });
        let (scheduler, hands, timing) =
            (Arc::clone(&self.scheduler), self.crew_size, order.timing);
        Ok(self.scheduler.on_host(order.after, move |event| {
            // SAFETY: all that the transfer follows has ended, and the caller vouches for the rest.
            unsafe { LargeCopy::new(transfer, presence, scheduler, event, timing) }
                .start(&crew, hands);
        }))
    }

    /// Ends the threads, once no transfer is left.
    pub fn join(&self) {
        self.uploaders.join();
        self.downloaders.join();
    }
}
