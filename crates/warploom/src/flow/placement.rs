//! Chooses the replicas that a task is to use.

use std::ops::Range;

use smallvec::SmallVec;

use super::datum::DatumId;
use super::memory::{Choice, MemoryId};
use super::region::{covers, join_spans};
use super::replica::{Replica, ReplicaId};
use super::{Datum, Locked, Part, Site, State};

/// A replica for each of a task's parts.
pub(super) type Placed = SmallVec<[ReplicaId; 8]>;

/// How much of its datum a new replica has room for.
#[derive(Clone, Copy)]
enum Reach {
    Whole,
    /// The rows that the part lies in, so that the tiles beside it can share them.
    Rows,
    Span,
}

/// Which of the replicas that there are a task may use.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reuse {
    Any,
    /// Those that take up their room in any case.
    Unevictable,
}

/// The ways to place a task, from the best for later tasks to the one that needs the least room.
const WAYS: [(Reuse, Reach); 4] = [
    (Reuse::Any, Reach::Whole),
    (Reuse::Any, Reach::Rows),
    (Reuse::Any, Reach::Span),
    (Reuse::Unevictable, Reach::Span),
];

/// One way to place a task.
struct Plan<'p> {
    reused: Vec<ReplicaId>,
    new: Vec<(&'p Datum, Range<usize>)>,
    /// Of all those that could be evicted.
    bytes: usize,
}

impl Reach {
    fn of(self, part: &Part) -> Range<usize> {
        let (span, len, row) = (part.span(), part.datum.size.len, part.region.strides[1]);
        match self {
            Self::Whole => 0..len,
            Self::Rows if part.region.has_gaps() => {
                span.start / row * row..span.end.next_multiple_of(row).min(len)
            }
            Self::Rows | Self::Span => span,
        }
    }
}

impl State {
    /// The best replica in `memory` that has room for a span, among those that pass `test`.
    fn find(
        &self,
        (datum, span): (DatumId, &Range<usize>),
        memory: MemoryId,
        test: impl Fn(&Replica) -> bool,
    ) -> Option<ReplicaId> {
        let ids = self.data[datum.0].replicas.iter();
        ids.map(|&id| (id, &self.replicas[id.0]))
            .filter(|(_, replica)| replica.memory == memory && covers(&replica.span, span))
            .filter(|(_, replica)| test(replica))
            .max_by_key(|(_, replica)| (!replica.is_evictable(), replica.last_used))
            .map(|(id, _)| id)
    }

    fn plan<'p>(
        &self,
        memory: MemoryId,
        parts: impl Iterator<Item = &'p Part>,
        (reuse, reach): (Reuse, Reach),
    ) -> Plan<'p> {
        let (mut reused, mut new) = (Vec::new(), Vec::new());
        let may_use = |replica: &Replica| reuse == Reuse::Any || !replica.is_evictable();
        for part in parts {
            match self.find((part.datum.id, &part.span()), memory, may_use) {
                Some(id) => reused.push(id),
                None => new.push((&*part.datum, reach.of(part))),
            }
        }
        reused.sort_unstable();
        reused.dedup();
        join_spans(&mut new, |datum| datum.serial);
        let replicas = reused.iter().map(|id| &self.replicas[id.0]);
        let bytes = (replicas.filter(|r| r.is_evictable()).map(|r| r.counted))
            .chain(new.iter().map(|(datum, span)| datum.size.of(span.len())))
            .fold(0, usize::saturating_add);
        Plan { reused, new, bytes }
    }

    /// If `parts` cannot all be on `site` at once: the bytes that they need, and those that
    /// recordings keep there.
    pub(super) fn excess<'p>(
        &self,
        site: &Site,
        parts: impl Iterator<Item = &'p Part> + Clone,
    ) -> Option<(usize, usize)> {
        let pinned = self.memories[site.memory.0].pinned;
        let sizes = parts
            .clone()
            .map(|part| part.datum.size.of(part.datum.size.len));
        if sizes.fold(pinned, usize::saturating_add) <= site.limit {
            return None;
        }
        // The host's replicas are in no books, so there a task is counted in full.
        let memory = if site.memory == MemoryId::HOST {
            MemoryId::NOWHERE
        } else {
            site.memory
        };
        let needed = self.plan(memory, parts, WAYS[WAYS.len() - 1]).bytes;
        (needed.saturating_add(pinned) > site.limit).then_some((needed, pinned))
    }

    fn touch(&mut self, id: ReplicaId) {
        self.replicas[id.0].last_used = self.tick();
    }
}

impl Locked<'_> {
    /// Gives each part a replica in `memory`. If one cannot be allocated, its users fail.
    pub(super) fn place<'p>(
        &mut self,
        memory: MemoryId,
        parts: impl Iterator<Item = &'p Part> + Clone,
        choice: Choice,
    ) -> Placed {
        let since = self.tick();
        let find = |part: &Part| self.find((part.datum.id, &part.span()), memory, |_| true);
        let is_refused = |id: &ReplicaId| self.replicas[id.0].is_refused();
        let found = parts.clone().map(find).collect::<Option<Placed>>();
        if let Some(placed) = found.filter(|placed| !placed.iter().any(is_refused)) {
            placed.iter().for_each(|&id| self.touch(id));
            return placed;
        }
        let found = parts.clone().filter_map(find).collect();
        self.evict_refused(found);

        let books = &self.memories[memory.0];
        let room = books.limit().saturating_sub(books.pinned);
        let mut plans = WAYS
            .into_iter()
            .map(|way| self.plan(memory, parts.clone(), way));
        let plan = plans.find(|plan| plan.bytes <= room);
        let Plan { reused, new, .. } =
            plan.unwrap_or_else(|| self.plan(memory, parts.clone(), WAYS[3]));
        reused.into_iter().for_each(|id| self.touch(id));
        for (datum, span) in new {
            self.allocate((datum.id, span), memory, choice, since);
        }
        let chosen = |part: &Part| {
            let ids = self.data[part.datum.id.0].replicas.iter().copied();
            let mut ours = ids.filter(|id| {
                let replica = &self.replicas[id.0];
                replica.last_used > since
                    && replica.memory == memory
                    && covers(&replica.span, &part.span())
            });
            ours.next().expect("the plan has room for each part")
        };
        parts.map(chosen).collect()
    }

    /// The datum's replica on the host, which has room for all of it.
    pub(super) fn host_replica(&mut self, datum: DatumId) -> ReplicaId {
        let whole = 0..self.data[datum.0].size.len;
        let found = self.find((datum, &whole), MemoryId::HOST, |_| true);
        found.unwrap_or_else(|| self.allocate((datum, whole), MemoryId::HOST, Choice::Idle, 0))
    }
}
