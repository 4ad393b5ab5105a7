//! The loops over blocks, segments and warps, and what a block keeps between segments.

use std::collections::{BTreeMap, BTreeSet};

use warploom_ir::analysis::{Shape, Shapes, assigned_locals, contains, walk};
use warploom_ir::passes::{Resumable, Segment};
use warploom_ir::{Block, Handle, Local, Op, Type, WARP};

use super::lanes::{Active, BITS};
use super::text::{Odds, Ptr, Reg, Ty, Variable};
use super::{Emitter, register_type, signature};
use crate::engine::{Report, initial_lanes};
use crate::frame::{Line, PrivateLayout, reserve};

/// Where things are in a block's frame, up to its shared arrays.
pub(super) struct FrameLayout {
    pub private: PrivateLayout,
    /// The offset of the first warp's record. A record starts with the mask of its live lanes.
    pub records: usize,
    record_bytes: usize,
    /// The offset of each saved local within a record.
    saved: BTreeMap<Handle<Local>, (usize, Ty)>,
    pub bytes: usize,
}

impl FrameLayout {
    pub fn new(resumable: &Resumable, shapes: &Shapes) -> Self {
        let (kernel, private) = (&resumable.kernel, PrivateLayout::new(resumable));
        let (mut record_end, mut bytes) = (BITS.bytes(), private.bytes);
        let saved = resumable.saved.iter().map(|&local| {
            let ty = register_type(kernel.locals[local].ty, shapes.local(local));
            (local, (reserve(&mut record_end, ty.bytes()), ty))
        });
        let saved = saved.collect();
        let record_bytes = record_end.next_multiple_of(size_of::<Line>());
        Self {
            private,
            records: reserve(&mut bytes, record_bytes * kernel.warps()),
            record_bytes,
            saved,
            bytes,
        }
    }
}

/// What the threads of a block note as they suspend.
#[derive(Clone)]
pub(super) struct Barrier {
    /// The segment that they wait for, or 0, which none can, if none has suspended.
    pub next_segment: Variable,
    /// The current warp's lanes that have suspended.
    waiting: Variable,
    /// The first thread to have suspended, in a kernel whose blocks may be parked.
    pub first_waiter: Option<Variable>,
}

impl Emitter<'_> {
    /// Runs a batch of whole blocks.
    pub(super) fn run_blocks(&mut self, resumable: &Resumable) {
        let (first, end) = signature::batch();
        self.count(&first, &end, |this, block_rank| {
            this.block_rank = block_rank;
            this.run_block(resumable);
        });
    }

    /// Runs the one segment, for the lanes of one warp, that the [`Step`](crate::engine::Step) names.
    pub(super) fn run_step(&mut self, resumable: &Resumable) {
        let [warp, wanted, lanes] = self.step();
        (self.block_rank, self.warp) = (signature::batch().0, warp);
        let (record, lanes) = (self.record(), self.cast(&lanes, Type::U32));
        let done = self.text.target();
        for (index, Segment { body }) in (0_u64..).zip(&resumable.segments) {
            let is_wanted = self.text.test("icmp eq", &wanted, &Reg::constant(index));
            let another = self.text.target();
            self.text.proceed_if(&is_wanted, Odds::Unknown, another);
            let homes = self.restore(body, &record);
            // A warp starts whole, but seldom resumes so.
            match index {
                0 => self.run_warp(body, &lanes, self.has_partial_warp()),
                _ => self.run_masked(body, &lanes),
            }
            self.save(body, &homes);
            self.text.jump(done);
            self.text.begin(another);
        }
        self.text.enter(done);
    }

    /// The words of the [`Step`](crate::engine::Step).
    pub(super) fn step(&mut self) -> [Reg; 3] {
        [0_u64, 1, 2].map(|position| {
            let field = (self.text).offset(&signature::step(), Type::U64, &Reg::constant(position));
            self.text.load(Ty::scalar(Type::U64), &field)
        })
    }

    fn has_partial_warp(&self) -> bool {
        !(self.kernel.block_size as usize).is_multiple_of(WARP)
    }

    /// The current warp's record.
    fn record(&mut self) -> Ptr {
        let offset = (self.text).op("mul", &self.warp, &Reg::constant(self.frame.record_bytes));
        self.text.offset(&signature::records(), Type::U8, &offset)
    }

    /// A loop of at least one round.
    fn count(&mut self, first: &Reg, end: &Reg, emit: impl FnOnce(&mut Self, Reg)) {
        let (counter, head) = (self.text.variable(first), self.text.target());
        self.text.enter(head);
        let now = self.text.get(&counter);
        emit(self, now.clone());
        let next = self.text.op("add", &now, &Reg::int(now.ty, 1));
        self.text.set(&counter, &next);
        let more = self.text.test("icmp ult", &next, end);
        self.text.jump_if(&more, Odds::Unknown, head);
    }

    fn run_block(&mut self, resumable: &Resumable) {
        let has_partial_warp = self.has_partial_warp();
        let [entry, resumed @ ..] = &resumable.segments[..] else {
            unreachable!("a kernel has a first segment");
        };
        let none = Reg::zero(BITS);
        self.barrier = (!resumed.is_empty()).then(|| Barrier {
            next_segment: self.text.variable(&none),
            waiting: self.text.variable(&none),
            first_waiter: (resumable.has_wide_barrier())
                .then(|| self.text.variable(&Reg::constant(0_u64))),
        });
        let unparked = self.unpark();
        self.run_segment(&entry.body, has_partial_warp, Self::initial_lanes);
        let Some(barrier) = self.barrier.clone() else {
            return;
        };

        let bodies = || resumable.segments.iter().map(|segment| &segment.body);
        let may_be_partial = has_partial_warp || bodies().any(|body| self.may_part_lanes(body));
        let dispatch = self.text.target();
        self.text.enter(dispatch);
        if let Some(unparked) = unparked {
            self.park(&resumable.barriers);
            self.text.enter(unparked);
        }
        let next = self.text.get(&barrier.next_segment);
        self.text.set(&barrier.next_segment, &none);
        for (index, segment) in (1..).zip(resumed) {
            let is_next = self.text.test("icmp eq", &next, &Reg::int(BITS, index));
            let another = self.text.target();
            self.text.proceed_if(&is_next, Odds::Unknown, another);
            self.run_segment(&segment.body, may_be_partial, |this, record| {
                this.text.load(BITS, record)
            });
            self.text.jump(dispatch);
            self.text.begin(another);
        }
    }

    /// Whether some lanes of a warp may end in this segment while others suspend.
    fn may_part_lanes(&self, segment: &Block) -> bool {
        let suspends = |op: &Op| op.contains(&|op| matches!(op, Op::Suspend(_)));
        contains(segment, |op| match *op {
            Op::Return => true,
            Op::If(condition, ..) => self.shape(condition) != Shape::Uniform && suspends(op),
            Op::Scope(label, _) => self.shapes.is_divergent(label) && suspends(op),
            _ => false,
        })
    }

    fn initial_lanes(&mut self, _record: &Ptr) -> Reg {
        let last = self.kernel.warps() - 1;
        let is_last = self.text.test("icmp eq", &self.warp, &Reg::constant(last));
        let lanes = Reg::constant(initial_lanes(self.kernel.block_size, last));
        self.text.select(&is_last, &lanes, &Reg::int(BITS, -1))
    }

    /// Runs a segment for each warp that has live lanes.
    fn run_segment(
        &mut self,
        body: &Block,
        may_be_partial: bool,
        live_lanes: impl FnOnce(&mut Self, &Ptr) -> Reg,
    ) {
        let warps = Reg::constant(self.kernel.warps());
        self.count(&Reg::constant(0_u64), &warps, |this, warp| {
            this.warp = warp;
            let record = this.record();
            let (live, done) = (live_lanes(this, &record), this.text.target());
            let any_live = this.text.test("icmp ne", &live, &Reg::zero(BITS));
            this.text.proceed_if(&any_live, Odds::Likely, done);

            let homes = this.restore(body, &record);
            this.run_warp(body, &live, may_be_partial);
            if let Some(barrier) = this.barrier.clone() {
                let waiting = this.text.get(&barrier.waiting);
                this.text.store(&waiting, &record);
                this.text.set(&barrier.waiting, &Reg::zero(BITS));
            }
            this.save(body, &homes);
            this.text.enter(done);
        });
    }

    /// Stores the saved locals that a segment assigns.
    fn save(&mut self, body: &Block, homes: &BTreeMap<Handle<Local>, Ptr>) {
        for local in assigned_locals(body) {
            if let Some(home) = homes.get(&local) {
                let value = self.text.get(&self.locals[&local].0);
                self.text.store(&value, home);
            }
        }
    }

    /// Loads the saved locals that a segment mentions, and returns their addresses.
    fn restore(&mut self, body: &Block, record: &Ptr) -> BTreeMap<Handle<Local>, Ptr> {
        let mut mentioned = BTreeSet::new();
        walk(body, |op| mentioned.extend(op.local()));
        let saved = self
            .frame
            .saved
            .iter()
            .filter(|(l, _)| mentioned.contains(l));
        let load = |(&local, &(offset, ty)): (_, &(usize, Ty))| {
            let home = self.text.offset(record, Type::U8, &Reg::constant(offset));
            let value = self.text.load(ty, &home);
            let variable = self.text.variable(&value);
            self.locals
                .insert(local, (variable, self.shapes.local(local)));
            (local, home)
        };
        saved.map(load).collect()
    }

    /// A copy of the segment for a full warp, and one for a partial warp, where each can occur.
    fn run_warp(&mut self, body: &Block, live: &Reg, may_be_partial: bool) {
        let done = self.text.target();
        if self.kernel.block_size as usize >= WARP {
            let partial = self.text.target();
            if may_be_partial {
                let is_full = self.text.test("icmp eq", live, &Reg::int(BITS, -1));
                self.text.proceed_if(&is_full, Odds::Unknown, partial);
            }
            self.active = Some(Active::All);
            self.isolated(|this| this.block(body));
            if !may_be_partial {
                return;
            }
            self.text.jump(done);
            self.text.begin(partial);
        }
        self.run_masked(body, live);
        self.text.enter(done);
    }

    fn run_masked(&mut self, body: &Block, live: &Reg) {
        self.active = Some(Active::Some(self.text.convert("bitcast", live, Ty::MASK)));
        self.isolated(|this| this.block(body));
    }

    /// Notes that the active lanes wait for `segment`. It is a fault if others wait for another.
    pub(super) fn suspend(&mut self, segment: usize) {
        // Under a schedule, the lanes have left notes of their own.
        let Some(barrier) = self.barrier.clone() else {
            return;
        };
        let (wanted, agreed) = (Reg::constant(segment as u32), self.text.target());
        let earlier = self.text.get(&barrier.next_segment);
        let is_first = self.text.test("icmp eq", &earlier, &Reg::zero(BITS));
        let is_same = self.text.test("icmp eq", &earlier, &wanted);
        let agrees = self.text.op("or", &is_first, &is_same);
        self.text.jump_if(&agrees, Odds::Likely, agreed);
        let lane = self.first_active();
        let one = Reg::int(BITS, 1);
        let barriers = [&wanted, &earlier].map(|segment| self.text.op("sub", segment, &one));
        self.fail(Report::SPLIT_BARRIER, &lane, &barriers);

        self.text.begin(agreed);
        self.note_waiter(&is_first);
        self.text.set(&barrier.next_segment, &wanted);
        let (waiting, active) = (self.text.get(&barrier.waiting), self.bits(&self.mask()));
        let waiting = self.text.op("or", &waiting, &active);
        self.text.set(&barrier.waiting, &waiting);
    }
}
