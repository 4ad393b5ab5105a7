//! Replicas: the room that a datum, or a run of its elements, has in one memory.

use std::ops::Range;
use std::sync::Arc;

use parking_lot::Mutex;
use warploom_hal::{self as hal, Buffer, HostMemory, Rows, View};

use super::datum::DatumId;
use super::memory::{Block, Grant, MemoryId};
use super::op::{Action, Needs, Ops};
use super::{Label, Locked, Region};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct ReplicaId(pub usize);

pub(super) struct Replica {
    pub datum: DatumId,
    pub memory: MemoryId,
    /// The elements that it has room for. Each cell says whether it is valid here.
    pub span: Range<usize>,
    pub block: Arc<Block>,
    /// What any use of the block must follow.
    pub after: Ops,
    pub tenure: Tenure,
    /// The bytes that it counts for in its memory's books.
    pub counted: usize,
    /// How many recordings keep it from being evicted.
    pub pins: usize,
    pub last_used: u64,
    /// Its key in its memory's list by age.
    pub filed: u64,
}

/// Whose a replica's block is.
pub(super) enum Tenure {
    /// Ours, to reuse and to count against the limit.
    Allocated,
    /// It was the user's vector, and is aligned only for its elements.
    Given,
    /// The user's, until this is dropped.
    Adopted(Box<dyn Send>),
}

impl Replica {
    pub fn is_evictable(&self) -> bool {
        self.pins == 0 && matches!(self.tenure, Tenure::Allocated)
    }

    /// Whether its device had no memory for it, and nothing keeps it.
    pub fn is_refused(&self) -> bool {
        self.block.is_refused() && self.is_evictable()
    }
}

/// Where a region lies in a block.
#[derive(Clone)]
pub struct Span {
    pub(super) block: Arc<Block>,
    pub(super) offset: usize,
    region: Region,
    element_size: usize,
}

impl Span {
    pub(crate) fn rows(&self) -> Rows {
        self.region.rows(self.element_size)
    }

    pub(crate) fn view(&self) -> hal::Result<View> {
        self.view_of(&self.region)
    }

    /// The view of a region that is within this one's span.
    pub(super) fn view_of(&self, inner: &Region) -> hal::Result<View> {
        Ok(View {
            buffer: self.block.buffer()?.clone(),
            offset: self.offset + (inner.start - self.region.start) * self.element_size,
            bytes: inner.span().len() * self.element_size,
        })
    }

    /// Its rows, which stay allocated while it lives.
    ///
    /// # Panics
    ///
    /// Unless it is in the host's memory, and has been handed to a task.
    pub(crate) fn host_rows(&self) -> impl Iterator<Item = *mut [u8]> + use<> {
        let buffer = self
            .block
            .buffer()
            .expect("a task with no memory does not run");
        let (first, rows) = (buffer.get::<HostMemory>().as_ptr(), self.rows());
        let first = first.wrapping_add(self.offset);
        let row = move |at| std::ptr::slice_from_raw_parts_mut(first.wrapping_add(at), rows.bytes);
        rows.offsets().map(row)
    }
}

impl Locked<'_> {
    pub(super) fn span(&self, id: ReplicaId, region: &Region) -> Span {
        let replica = &self.replicas[id.0];
        let size = self.data[replica.datum.0].size;
        Span {
            block: Arc::clone(&replica.block),
            offset: size.of(region.start - replica.span.start),
            region: *region,
            element_size: size.element,
        }
    }

    /// That of the region's [span](Self::span).
    pub(super) fn view(&self, id: ReplicaId, region: &Region) -> hal::Result<View> {
        let replica = &self.replicas[id.0];
        let size = self.data[replica.datum.0].size;
        Ok(View {
            buffer: replica.block.buffer()?.clone(),
            offset: size.of(region.start - replica.span.start),
            bytes: size.of(region.span().len()),
        })
    }

    pub(super) fn add_replica(
        &mut self,
        datum: DatumId,
        memory: MemoryId,
        span: Range<usize>,
        Grant { block, after }: Grant,
        tenure: Tenure,
    ) -> ReplicaId {
        let (now, id) = (self.tick(), ReplicaId(self.replicas.vacant_key()));
        let counts = matches!(tenure, Tenure::Allocated) && memory != MemoryId::HOST;
        let (books, counted) = (
            &mut self.memories[memory.0],
            block.bytes * usize::from(counts),
        );
        books.live += counted;
        if counted > 0 {
            books.by_age.insert(now, id);
        }
        self.replicas.insert(Replica {
            datum,
            memory,
            span,
            block,
            after,
            tenure,
            counted,
            pins: 0,
            last_used: now,
            filed: now,
        });
        self.data[datum.0].replicas.push(id);
        id
    }

    /// Makes a buffer of the user's the first replica of a new datum.
    pub(super) fn take_over(
        &mut self,
        datum: DatumId,
        memory: MemoryId,
        buffer: Buffer,
        owner: Option<Box<dyn Send>>,
    ) {
        let size = self.data[datum.0].size;
        let grant = Grant {
            block: Block::holding(self.tick(), size.of(size.len), buffer),
            after: Ops::new(),
        };
        let tenure = owner.map_or(Tenure::Given, Tenure::Adopted);
        let replica = self.add_replica(datum, memory, 0..size.len, grant, tenure);
        self.note_written(replica, &size.whole(), None);
    }

    /// Gives up a replica, whatever it holds.
    pub(super) fn discard(&mut self, id: ReplicaId) {
        let users = self.invalidate(id);
        let (now, replica) = (self.tick(), self.replicas.remove(id.0));
        self.data[replica.datum.0]
            .replicas
            .retain(|other| *other != id);
        match replica.tenure {
            Tenure::Given => {}
            Tenure::Adopted(owner) => self.hand_back(owner, users),
            Tenure::Allocated => {
                let (books, block) = (&mut self.memories[replica.memory.0], replica.block);
                books.by_age.remove(&replica.filed);
                books.live -= replica.counted;
                let after = users.after;
                books.keep_spare(now, Grant { block, after });
            }
        }
    }

    /// Drops the owner of adopted memory, on a host thread, once its last users have ended.
    fn hand_back(&mut self, owner: Box<dyn Send>, users: Needs) {
        let owner = Mutex::new(Some(owner));
        let body = Arc::new(move |_: crate::Result<&[Span]>| {
            drop(owner.lock().take());
            Ok(())
        });
        let label = Label::untimed("drop".into());
        self.enqueue(Action::Host(label, body, Vec::new()), users);
    }

    /// Forgets a datum to which there are no more handles.
    pub(super) fn forget(&mut self, datum: DatumId) {
        let whole = self.data[datum.0].size.whole();
        for id in self.data[datum.0].replicas.clone() {
            if let Tenure::Adopted(_) = self.replicas[id.0].tenure {
                self.fetch(id, &whole);
            }
        }
        while let Some(&id) = self.data[datum.0].replicas.last() {
            let memory = self.replicas[id.0].memory;
            self.discard(id);
            self.memories[memory.0].trim();
        }
        self.data.remove(datum.0);
    }
}
