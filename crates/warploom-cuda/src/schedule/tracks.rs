//! The stream of each lane, and how a unit gets lanes of its own.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use warploom_hal::{Direction, Result};

use super::Scheduler;
use super::lanes::GREEN_STREAMS;
use crate::codegen::GRID_BYTES;
use crate::driver::{Allocation, Allocator, Current, Green, Stream, WORD};
use crate::waves::OPENING_BYTES;

/// A stream, and words of device memory that only its work uses, one piece at a time.
#[derive(Debug)]
pub(super) struct Track {
    pub stream: Stream,
    words: Allocation,
}

impl Track {
    const CLAIM: usize = 0;
    const LOG_COUNTS: usize = Self::CLAIM + WORD;
    const GRID: usize = Self::LOG_COUNTS + 2 * WORD;
    const OPENING: usize = Self::GRID + GRID_BYTES;
    const BYTES: usize = Self::OPENING + OPENING_BYTES;

    /// The words are cleared on `prompt`, if the stream itself might wait for kernels.
    pub fn new(
        current: Current,
        allocator: &Arc<Allocator>,
        stream: Stream,
        prompt: Option<&Stream>,
    ) -> Result<Arc<Self>> {
        let words = zeroed(current, allocator, prompt.unwrap_or(&stream), Self::BYTES)?;
        Ok(Arc::new(Self { stream, words }))
    }

    pub fn claim(&self) -> u64 {
        self.words.address + Self::CLAIM as u64
    }

    pub fn log_counts(&self) -> u64 {
        self.words.address + Self::LOG_COUNTS as u64
    }

    pub fn grid(&self) -> u64 {
        self.words.address + Self::GRID as u64
    }

    pub fn opening(&self) -> u64 {
        self.words.address + Self::OPENING as u64
    }
}

/// Gives memory that is zero by the time this returns.
pub(super) fn zeroed(
    current: Current,
    allocator: &Arc<Allocator>,
    stream: &Stream,
    bytes: usize,
) -> Result<Allocation> {
    let words = allocator.allocate(bytes)?;
    // SAFETY: the words are new, and outlive the wait.
    unsafe { stream.clear(current, words.address, bytes) }?;
    stream.synchronize(current)?;
    Ok(words)
}

/// Whose lanes were added, by the address of the driver's object.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(super) enum Tenant {
    Green(usize),
    CallersStream(usize),
}

pub(super) type Tenants = HashMap<Tenant, Range<usize>>;

impl Scheduler {
    /// Gives memory that is zero, with no wait for any kernel.
    pub fn zeroed(&self, allocator: &Arc<Allocator>, bytes: usize) -> Result<Allocation> {
        let prompt = self.copy_stream(Direction::Upload);
        zeroed(self.context.enter()?, allocator, prompt, bytes)
    }

    /// The pool of a green context. It is made whole, as making a stream can wait for kernels.
    pub fn green_lanes(&self, allocator: &Arc<Allocator>, green: Green) -> Result<Range<usize>> {
        let tenant = Tenant::Green(green.address());
        self.lanes_for(tenant, allocator, GREEN_STREAMS, |current| {
            Ok(Stream::on_green(current, green)?)
        })
    }

    pub fn callers_lane(&self, allocator: &Arc<Allocator>, address: usize) -> Result<Range<usize>> {
        let tenant = Tenant::CallersStream(address);
        self.lanes_for(tenant, allocator, 1, |_| Ok(Stream::callers(address)))
    }

    fn lanes_for(
        &self,
        tenant: Tenant,
        allocator: &Arc<Allocator>,
        count: usize,
        stream: impl Fn(Current) -> Result<Stream>,
    ) -> Result<Range<usize>> {
        let mut tenants = self.tenants.lock();
        if let Some(lanes) = tenants.get(&tenant) {
            return Ok(lanes.clone());
        }
        let (current, prompt) = (self.context.enter()?, self.copy_stream(Direction::Upload));
        let track = |_| Track::new(current, allocator, stream(current)?, Some(prompt));
        let tracks = (0..count).map(track).collect::<Result<_>>()?;
        let lanes = self.lanes.lock().add(tracks);
        tenants.insert(tenant, lanes.clone());
        Ok(lanes)
    }
}
