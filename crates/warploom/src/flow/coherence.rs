//! Which replicas of each cell are valid, and what must finish before they are used.
//!
//! A writer follows every earlier use of its cells, in any memory, and leaves only its own replica
//! valid. So a copy into another replica need follow nothing but the copy's source. Data passes
//! between two devices by way of the host.

use std::sync::Arc;

use smallvec::{SmallVec, smallvec};
use warploom_hal::Direction;
use warploom_ir::Access;

use super::memory::MemoryId;
use super::op::{Action, Command, Link, Needs, Op};
use super::replica::ReplicaId;
use super::{Label, Locked, Origin, Region, State};

/// Below this many readers, finished ones are not worth looking for.
const MIN_READERS_TO_PRUNE: usize = 16;

#[derive(Clone, Default)]
pub(super) struct Cell {
    writer: Option<Link>,
    /// The operations since the writer, copies among them.
    readers: Vec<Arc<Op>>,
    /// The writer's own comes first, until it is evicted.
    valid: SmallVec<[Valid; 2]>,
}

#[derive(Clone)]
struct Valid {
    replica: ReplicaId,
    /// What brings the contents there, if the writer does not.
    copy: Option<Link>,
}

impl Cell {
    fn valid_in(&self, replica: ReplicaId) -> Option<&Valid> {
        self.valid.iter().find(|valid| valid.replica == replica)
    }

    /// Makes a cell that nothing has written seem to be spoilt.
    pub fn blame(&mut self, writer: Link) {
        self.writer = Some(writer);
    }

    /// Whether a reader in `replica` has nothing to fetch. A copy that has failed is tried again.
    fn is_ready_in(&mut self, replica: ReplicaId) -> bool {
        let has_failed = |valid: &Valid| valid.copy.as_ref().is_some_and(|c| c.error().is_some());
        if !self.valid.iter().all(has_failed) {
            self.valid.retain(|valid| !has_failed(valid));
        }
        self.valid.is_empty() || self.valid_in(replica).is_some()
    }

    fn add_reader(&mut self, op: &Arc<Op>) {
        // Pruning only in place of growing costs a constant for each task.
        if self.readers.len() >= self.readers.capacity().max(MIN_READERS_TO_PRUNE) {
            self.readers.retain(|reader| !reader.is_settled());
            self.readers.reserve(self.readers.len());
        }
        self.readers.push(Arc::clone(op));
    }

    /// Adds what a writer must follow. Readers follow the last writer, so it need not be named.
    fn all_users(&self, needs: &mut Needs) {
        match &self.writer {
            Some(writer) if self.readers.is_empty() => needs.follow(&writer.op),
            _ => self.readers.iter().for_each(|reader| needs.follow(reader)),
        }
    }

    /// Adds what a reader in `replica` must follow.
    fn source(&self, replica: ReplicaId, needs: &mut Needs) {
        let copy = self.valid_in(replica).and_then(|valid| valid.copy.as_ref());
        if let Some(source) = copy.or(self.writer.as_ref()) {
            needs.follow(&source.op);
        }
    }
}

impl State {
    /// Calls `f` on each cell of `region`, in the datum that `replica` is of.
    fn cells(&mut self, replica: ReplicaId, region: &Region, f: impl FnMut(&Region, &mut Cell)) {
        let datum = self.replicas[replica.0].datum;
        self.data[datum.0].cells.visit(region, f);
    }

    /// Adds what any use of a replica's block must follow.
    fn block_needs(&mut self, replica: ReplicaId, needs: &mut Needs) {
        let after = &mut self.replicas[replica.0].after;
        after.retain(|op| !op.is_settled());
        after.iter().for_each(|op| needs.follow(op));
    }

    pub(super) fn note_read(&mut self, replica: ReplicaId, region: &Region, op: &Arc<Op>) {
        self.cells(replica, region, |_, cell| cell.add_reader(op));
    }

    pub(super) fn note_written(
        &mut self,
        replica: ReplicaId,
        region: &Region,
        writer: Option<Link>,
    ) {
        let written = &mut self.replicas[replica.0];
        if region.len() == written.span.len() {
            // Each later use follows this writer.
            written.after.clear();
        }
        let cell = Cell {
            writer,
            readers: Vec::new(),
            valid: smallvec![Valid {
                replica,
                copy: None
            }],
        };
        self.data[written.datum.0].cells.assign(region, cell);
    }

    /// The cells of `region` whose writers have failed or still may, with those writers.
    pub(super) fn doubts(&mut self, replica: ReplicaId, region: &Region) -> Vec<(Region, Link)> {
        let mut doubts = Vec::new();
        self.cells(replica, region, |region, cell| {
            let writer = cell.writer.clone().filter(Link::is_in_doubt);
            doubts.extend(writer.map(|writer| (*region, writer)));
        });
        doubts
    }

    /// Makes a replica valid for no cell, and returns all that may still be using it.
    pub(super) fn invalidate(&mut self, replica: ReplicaId) -> Needs {
        let mut users = Needs::default();
        self.block_needs(replica, &mut users);
        let span = Region::row(self.replicas[replica.0].span.clone());
        self.cells(replica, &span, |_, cell| {
            cell.all_users(&mut users);
            cell.valid.retain(|valid| valid.replica != replica);
        });
        users
    }
}

impl Locked<'_> {
    /// Adds to `needs` what an access to a replica must follow, and fetches what that lacks. If it
    /// reads, the contents are an input of each of `steps`.
    pub(super) fn prepare(
        &mut self,
        (replica, region): (ReplicaId, &Region),
        access: Access,
        steps: &[usize],
        needs: &mut Needs,
    ) {
        if access.reads() {
            self.fetch(replica, region);
        }
        self.block_needs(replica, needs);
        let origin = self.data[self.replicas[replica.0].datum.0].name.origin;
        self.cells(replica, region, |_, cell| {
            match access.writes() {
                true => cell.all_users(needs),
                false => cell.source(replica, needs),
            }
            let copy = cell.valid_in(replica).and_then(|valid| valid.copy.as_ref());
            let writer = cell.writer.iter().filter(|_| origin != Origin::History);
            for source in writer.chain(copy).filter(|_| access.reads()) {
                needs.consume(source, steps);
            }
        });
    }

    /// Makes a replica valid for each cell of `region` that is valid anywhere.
    pub(super) fn fetch(&mut self, replica: ReplicaId, region: &Region) {
        let mut missing = Vec::new();
        self.cells(replica, region, |region, cell| {
            if !cell.is_ready_in(replica) {
                missing.push((*region, cell.valid[0].replica));
            }
        });
        let Some(datum) = missing.first().map(|_| self.replicas[replica.0].datum) else {
            return;
        };
        let host = self.host_replica(datum);
        for (region, source) in missing {
            if replica == host {
                self.copy(source, host, &region);
            } else {
                self.fetch(host, &region);
                self.copy(host, replica, &region);
            }
        }
    }

    /// Makes the host's replica valid wherever `replica` is. Fails if the host has no room.
    pub(super) fn write_back(&mut self, replica: ReplicaId) -> warploom_hal::Result<()> {
        let mut held = Vec::new();
        let span = Region::row(self.replicas[replica.0].span.clone());
        self.cells(replica, &span, |region, cell| {
            held.extend(cell.valid_in(replica).map(|_| *region));
        });
        for region in held {
            let host = self.host_replica(self.replicas[replica.0].datum);
            self.replicas[host.0].block.buffer()?;
            self.fetch(host, &region);
        }
        Ok(())
    }

    /// Copies a region from or to the host.
    fn copy(&mut self, from: ReplicaId, to: ReplicaId, region: &Region) {
        let mut needs = Needs::default();
        self.block_needs(to, &mut needs);
        self.cells(from, region, |_, cell| {
            cell.source(from, &mut needs);
            if let Some(Valid {
                copy: Some(copy), ..
            }) = cell.valid_in(from)
            {
                needs.consume(copy, &[0]);
            }
        });
        let (direction, host, device) = match self.replicas[from.0].memory {
            MemoryId::HOST => (Direction::Upload, from, to),
            _ => (Direction::Download, to, from),
        };
        let (ours, theirs) = (self.span(host, region), self.span(device, region));
        let site = self.memories[self.replicas[device.0].memory.0].site.clone();
        let op = site.filter(|_| ours.rows().bytes > 0).map(|site| {
            let label = self.copy_label(to, direction);
            let command = Command::Transfer(direction, ours, theirs);
            self.enqueue(Action::Device(site, label, command), needs)
        });
        self.cells(to, region, |_, cell| {
            op.iter().for_each(|op| cell.add_reader(op));
            let copy = op.as_ref().map(Link::to);
            cell.valid.push(Valid { replica: to, copy });
        });
    }

    fn copy_label(&self, replica: ReplicaId, direction: Direction) -> Label {
        let name = &self.data[self.replicas[replica.0].datum.0].name;
        let way = match direction {
            Direction::Upload => "to",
            Direction::Download => "from",
        };
        Label {
            name: format!("copy {name} {way}").into(),
            timing: self.observer.timing(),
        }
    }
}
