//! A copy of one chunk. An upload reads the host's rows when it is queued, and a download writes
//! them when it lands.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use warploom_hal::{Direction, Report, Result, Transfer};

use super::chunks::Chunk;
use crate::driver::Pinned;
use crate::faults::Verdicts;
use crate::schedule::{Operation, Route, Slot};

/// Counts the downloads that have yet to write the host's memory. No other work of a device does,
/// so while there are none, an upload may read its rows ahead of its turn.
#[derive(Debug, Default)]
pub(super) struct Downloads(Arc<AtomicUsize>);

impl Downloads {
    pub fn enter(&self, direction: Direction) -> Presence {
        match direction {
            Direction::Download => {
                self.0.fetch_add(1, Ordering::Relaxed);
                Presence::Download(Arc::clone(&self.0))
            }
            // Acquires what the downloads wrote.
            Direction::Upload if self.0.load(Ordering::Acquire) == 0 => Presence::UploadAlone,
            Direction::Upload => Presence::UploadAmongDownloads,
        }
    }
}

/// How a transfer stands to the unfinished downloads.
#[derive(Debug)]
pub(super) enum Presence {
    /// It is counted until this is dropped.
    Download(Arc<AtomicUsize>),
    UploadAlone,
    UploadAmongDownloads,
}

impl Drop for Presence {
    fn drop(&mut self) {
        if let Self::Download(count) = self {
            count.fetch_sub(1, Ordering::Release);
        }
    }
}

pub(super) struct SmallCopy {
    transfer: Transfer,
    chunk: Chunk,
    presence: Presence,
    staging: Option<Pinned>,
}

impl SmallCopy {
    /// # Safety
    ///
    /// The chunk is one of `transfer`, which is queued in an order that
    /// [`Device::transfer`](warploom_hal::Device::transfer) accepts.
    pub unsafe fn new(transfer: Transfer, chunk: Chunk, presence: Presence) -> Self {
        Self {
            transfer,
            chunk,
            presence,
            staging: None,
        }
    }
}

impl Operation for SmallCopy {
    fn route(&self) -> Route {
        Route::Copy(self.transfer.direction)
    }

    fn must_await_order(&self) -> bool {
        matches!(self.presence, Presence::UploadAmongDownloads)
    }

    fn queue(&mut self, slot: &Slot<'_>) -> Result<Verdicts> {
        let Self {
            transfer, chunk, ..
        } = self;
        let staging = self
            .staging
            .insert(slot.pinned.take(slot.current, chunk.bytes)?);
        // SAFETY: no download that an upload follows is unfinished, the stream waits for the rest of
        // the order, and `self` is kept until the end.
        unsafe {
            if transfer.direction == Direction::Upload {
                chunk.copy_on_host(transfer, staging);
            }
            chunk.queue(transfer, staging, slot.current, slot.stream)?;
        }
        Ok(Verdicts::SOUND)
    }

    unsafe fn finish(&mut self) -> Report {
        if let (Direction::Download, Some(staging)) = (self.transfer.direction, &self.staging) {
            // SAFETY: the device has filled the staging, and all that this follows has ended.
            unsafe { self.chunk.copy_on_host(&self.transfer, staging) };
        }
        Report::default()
    }
}
