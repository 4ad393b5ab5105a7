//! One datum: its fixed facts, and what the flow knows of it.

use std::fmt;
use std::ops::Range;
use std::panic::Location;
use std::sync::Arc;

use parking_lot::Mutex;
use smallvec::SmallVec;
use warploom_hal::{Buffer, HostMemory};

use super::coherence::Cell;
use super::history::History;
use super::memory::MemoryId;
use super::replica::ReplicaId;
use super::tiling::Tiling;
use super::unwritten::Unwritten;
use super::{Flow, Region, Site};

pub struct Datum {
    pub(crate) flow: Arc<Flow>,
    /// Where its own tasks run, such as a fill.
    pub(crate) home: Arc<Site>,
    pub(crate) size: Size,
    pub(crate) name: Arc<Name>,
    pub(super) id: DatumId,
    /// Greater for each later datum, and never reused.
    pub(super) serial: u64,
}

/// The key of a datum's [`Record`].
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct DatumId(pub usize);

#[derive(Clone, Copy)]
pub(crate) struct Size {
    /// At least 1.
    pub len: usize,
    /// The bytes of each element.
    pub element: usize,
}

impl Size {
    /// Of a token, or of a datum with no elements. It has one cell, to order tasks and carry errors.
    pub const WEIGHTLESS: Self = Self { len: 1, element: 0 };

    pub fn new(len: usize, element: usize) -> Self {
        match len {
            0 => Self::WEIGHTLESS,
            _ => Self { len, element },
        }
    }

    /// The bytes of `len` of its elements, or `usize::MAX` if there are more.
    pub fn of(self, len: usize) -> usize {
        len.saturating_mul(self.element)
    }

    pub fn whole(self) -> Region {
        Region::row(0..self.len)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Origin {
    /// The user made it, here.
    User(&'static Location<'static>),
    /// It passes values between the tasks of one call.
    Scratch,
    /// It is scratch memory that holds one task's nested launches.
    Queue,
    /// It is the launch history, which is wanted most after a fault. So it carries no writer's error.
    History,
}

impl Origin {
    pub fn is_scratch(self) -> bool {
        matches!(self, Self::Scratch | Self::Queue)
    }
}

/// What a datum starts with.
pub(crate) enum Initial {
    /// Nothing, and it is an error to read it.
    Unwritten,
    /// Nothing that matters.
    Unspecified,
    Host(HostMemory),
    /// The same, in a buffer that nothing else is using.
    Copied(Buffer),
    /// Memory on its home that the user lends us, and what to drop when we are done with it.
    Adopted(Buffer, Box<dyn Send>),
}

/// The flow's side of a datum.
pub(super) struct Record {
    pub name: Arc<Name>,
    pub size: Size,
    pub cells: Tiling<Cell>,
    pub replicas: SmallVec<[ReplicaId; 2]>,
    pub unwritten: Option<Box<Unwritten>>,
    /// Kept only for a picture of the task graph.
    pub history: Option<Box<Tiling<History>>>,
}

impl Datum {
    pub(crate) fn new(
        flow: &Arc<Flow>,
        home: &Arc<Site>,
        size: Size,
        origin: Origin,
        initial: Initial,
    ) -> Arc<Self> {
        let mut locked = flow.lock();
        let is_unwritten = matches!(initial, Initial::Unwritten) && size.element > 0;
        let datum = Arc::new(Self {
            flow: Arc::clone(flow),
            home: Arc::clone(home),
            size,
            name: Arc::new(Name {
                origin,
                given: Mutex::default(),
            }),
            id: DatumId(locked.data.vacant_key()),
            serial: locked.tick(),
        });
        locked.data.insert(Record {
            name: Arc::clone(&datum.name),
            size,
            cells: Tiling::new(size.len, Cell::default()),
            replicas: SmallVec::new(),
            unwritten: is_unwritten.then(|| Box::new(Unwritten::all(size.len))),
            history: None,
        });
        match initial {
            Initial::Unwritten | Initial::Unspecified => {}
            Initial::Host(memory) => {
                locked.take_over(datum.id, MemoryId::HOST, Buffer::new(memory), None);
            }
            Initial::Copied(buffer) => locked.take_over(datum.id, MemoryId::HOST, buffer, None),
            Initial::Adopted(buffer, owner) => {
                locked.take_over(datum.id, home.memory, buffer, Some(owner));
            }
        }
        datum
    }
}

/// What messages and pictures call a datum.
pub(crate) struct Name {
    pub origin: Origin,
    /// By the user.
    pub given: Mutex<Option<String>>,
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&*self.given.lock(), self.origin) {
            (Some(name), _) => write!(f, "`{name}`"),
            (None, Origin::User(location)) => write!(f, "the data made at {location}"),
            (None, Origin::Scratch | Origin::Queue) => f.write_str("scratch memory"),
            (None, Origin::History) => f.write_str("the launch history"),
        }
    }
}

impl Drop for Datum {
    fn drop(&mut self) {
        self.flow.lock().forget(self.id);
    }
}

/// Some of a datum's elements, and at least one.
#[derive(Clone)]
pub struct Part {
    pub(crate) datum: Arc<Datum>,
    pub(crate) region: Region,
}

impl Part {
    pub(crate) fn whole(datum: Arc<Datum>) -> Self {
        let region = datum.size.whole();
        Self { datum, region }
    }

    /// The number of elements that take up memory.
    pub(crate) fn len(&self) -> usize {
        self.region.len() * self.datum.size.element.min(1)
    }

    pub(crate) fn bytes(&self) -> usize {
        self.datum.size.of(self.region.len())
    }

    pub(crate) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.datum, &other.datum) && self.span() == other.span()
    }

    pub(crate) fn overlaps(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.datum, &other.datum) && self.region.overlaps(&other.region)
    }

    pub(super) fn span(&self) -> Range<usize> {
        self.region.span()
    }
}
