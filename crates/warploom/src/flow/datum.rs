//! One datum: where its contents are, and what must finish before they are used.

use std::sync::Arc;

use parking_lot::Mutex;
use warploom_hal::{Buffer, Device, Event, HostMemory};
use warploom_ir::Access;

use super::FlowId;
use crate::Error;

/// Below this many readers, finished ones are not worth looking for.
const MIN_READERS_TO_PRUNE: usize = 64;

pub(crate) struct Datum {
    pub flow: FlowId,
    pub bytes: usize,
    pub(super) state: Mutex<State>,
}

impl Datum {
    pub fn holding(flow: FlowId, memory: HostMemory) -> Arc<Self> {
        Self::new(flow, memory.len(), Home::Host(Arc::new(memory)))
    }

    /// A datum with no contents yet.
    pub fn scratch(flow: FlowId, bytes: usize) -> Arc<Self> {
        Self::new(flow, bytes, Home::Nowhere)
    }

    fn new(flow: FlowId, bytes: usize, home: Home) -> Arc<Self> {
        let state = Mutex::new(State {
            home,
            failure: None,
            writer: None,
            readers: Vec::new(),
            holds: Holds::default(),
            host_readers: 0,
        });
        Arc::new(Self { flow, bytes, state })
    }
}

/// The memory that holds a datum's contents.
#[derive(Clone)]
pub(super) enum Home {
    Nowhere,
    Host(Arc<HostMemory>),
    Device(Buffer),
}

/// What held jobs are waiting to do to a datum.
#[derive(Clone, Copy, Default)]
pub(super) struct Holds {
    read: bool,
    write: bool,
}

pub(super) struct State {
    pub home: Home,
    /// Why the last task to write this was never issued. A fault in one that was is on the device.
    pub failure: Option<Error>,
    /// The last issued task that writes this.
    pub writer: Option<Event>,
    /// The tasks issued since then, which read it.
    readers: Vec<Event>,
    pub holds: Holds,
    /// How many host threads are copying the contents out.
    pub host_readers: usize,
}

impl State {
    /// Whether a job with this access must stay behind a held job or a host read.
    pub fn blocks(&self, access: Access) -> bool {
        self.holds.write || access.writes() && (self.holds.read || self.host_readers > 0)
    }

    pub fn hold(&mut self, access: Access) {
        self.holds.read = true;
        self.holds.write |= access.writes();
    }

    /// The datum's buffer on the device, to which the contents move if `access` needs them.
    pub fn buffer(
        &mut self,
        device: &dyn Device,
        bytes: usize,
        access: Access,
    ) -> warploom_hal::Result<Buffer> {
        let buffer = match &self.home {
            Home::Device(buffer) => return Ok(buffer.clone()),
            Home::Host(memory) if access.reads() => device.upload(memory)?,
            _ => device.allocate(bytes)?,
        };
        self.home = Home::Device(buffer.clone());
        Ok(buffer)
    }

    /// The events that a task with this access must follow. Readers follow the writer, so a task
    /// that follows them need not name it.
    pub fn dependencies(&self, access: Access) -> &[Event] {
        if access.writes() && !self.readers.is_empty() {
            &self.readers
        } else {
            self.writer.as_slice()
        }
    }

    /// Notes that a task has been issued.
    pub fn record(&mut self, access: Access, done: &Event) {
        if access.writes() {
            self.failure = None;
            self.writer = Some(done.clone());
            self.readers.clear();
            return;
        }
        // Pruning only in place of growing costs a constant for each task.
        if self.readers.len() == self.readers.capacity().max(MIN_READERS_TO_PRUNE) {
            self.readers.retain(|reader| !reader.is_done());
            self.readers.reserve(self.readers.len());
        }
        self.readers.push(done.clone());
    }
}
