//! Makes a task into operations.

use std::sync::Arc;

use warploom_hal::Timing;
use warploom_ir::Access;

use super::graph::Run;
use super::memory::Choice;
use super::op::{Action, Command, Link, Needs, Op};
use super::placement::Placed;
use super::replica::ReplicaId;
use super::schedule::Replay;
use super::{Label, Locked, Region, Span, Task, Use, Work};

/// The only step of what is not a graph.
const ONLY_STEP: &[usize] = &[0];

impl Locked<'_> {
    /// Returns the task's own operation.
    pub(super) fn lower(&mut self, task: &Task) -> Arc<Op> {
        let _span = task.span().entered();
        let mut label = task.label.clone();
        if self.observer.timing() == Timing::On {
            label.timing = Timing::On;
        }
        match &task.work {
            Work::Replay(replay) => self.lower_replay(task, label, replay),
            Work::Gang(gang) => self.lower_gang(task, &label, gang),
            _ => {
                let prepared = self.prepare_all(task);
                self.lower_prepared(task, label, prepared)
            }
        }
    }

    /// The rest of [`lower`](Self::lower), after [`prepare_all`](Self::prepare_all).
    pub(super) fn lower_prepared(
        &mut self,
        task: &Task,
        label: Label,
        (placed, mut needs): (Placed, Needs),
    ) -> Arc<Op> {
        let site = Arc::clone(&task.site);
        let action = match &task.work {
            Work::Launch(call) => {
                needs.follow(&call.program.op);
                Action::Device(
                    site,
                    label,
                    Command::Launch(call.clone(), self.spans(task, &placed)),
                )
            }
            Work::Host(body) => Action::Host(label, Arc::clone(body), self.spans(task, &placed)),
            Work::Stream(body) => Action::Stream(
                site,
                label,
                Arc::clone(body),
                task.uses.clone(),
                self.spans(task, &placed),
            ),
            Work::Replay(_) | Work::Gang(_) | Work::Loan(_) => {
                unreachable!("each has a way of its own")
            }
        };
        let op = self.enqueue(action, needs);
        self.commit_all(task, &placed, &op);
        op
    }

    /// Places and fetches the data of a task that has one step.
    pub(super) fn prepare_all(&mut self, task: &Task) -> (Placed, Needs) {
        let placed = self.place(task.memory(), task.footprint(), Choice::Idle);
        let needs = self.needs(task, &placed);
        (placed, needs)
    }

    /// Fetches the data of a task that has one step.
    pub(super) fn needs(&mut self, task: &Task, placed: &Placed) -> Needs {
        let mut needs = Needs::default();
        for (used, &replica) in task.uses.iter().zip(placed) {
            self.prepare(
                (replica, &used.part.region),
                used.access,
                ONLY_STEP,
                &mut needs,
            );
        }
        needs
    }

    pub(super) fn spans<C: FromIterator<Span>>(&self, task: &Task, placed: &Placed) -> C {
        let parts = task.footprint().zip(placed);
        parts
            .map(|(part, &replica)| self.span(replica, &part.region))
            .collect()
    }

    pub(super) fn commit_all(&mut self, task: &Task, placed: &Placed, op: &Arc<Op>) {
        for (used, &replica) in task.uses.iter().zip(placed) {
            self.commit(used, replica, Link::to(op));
        }
    }

    fn commit(&mut self, used: &Use, replica: ReplicaId, by: Link) {
        match used.access.writes() {
            true => self.note_written(replica, &used.part.region, Some(by)),
            false => self.note_read(replica, &used.part.region, &by.op),
        }
    }

    fn lower_replay(&mut self, task: &Task, label: Label, replay: &Replay) -> Arc<Op> {
        let placed = self.place(task.memory(), task.footprint(), Choice::Repeatable);
        let (mut needs, mut in_doubt) = (Needs::default(), Vec::new());
        let is_loop = replay.flag.is_some();
        let (flag, uses) = task.uses.split_at(usize::from(is_loop));
        let flag = replay.flag.zip(flag.first()).map(|(span, flag)| {
            let (replica, region) = (placed[span], &flag.part.region);
            self.prepare((replica, region), Access::Read, ONLY_STEP, &mut needs);
            self.span(replica, region)
        });
        let pieces = uses.iter().zip(&replay.schedule.pieces);
        for (Use { part, access, .. }, piece) in pieces.clone() {
            let (replica, region) = (placed[piece.span], &part.region);
            if is_loop && !access.reads() && !part.datum.name.origin.is_scratch() {
                // The loop may make no round, and then this must be as it was.
                self.fetch(replica, region);
                in_doubt.extend(
                    self.doubts(replica, region)
                        .into_iter()
                        .map(|d| (replica, d)),
                );
            }
            let readers = if is_loop {
                ONLY_STEP
            } else {
                &piece.first_readers
            };
            self.prepare((replica, region), *access, readers, &mut needs);
        }
        (replay.schedule.programs.iter()).for_each(|program| needs.follow(&program.op));

        let run = Run {
            schedule: Arc::clone(&replay.schedule),
            calls: Arc::clone(&replay.calls),
            spans: self.spans(task, &placed),
            flag,
        };
        let action = Action::Device(Arc::clone(&task.site), label, Command::Graph(run));
        let op = self.enqueue(action, needs);
        for (used, piece) in pieces {
            let (op, step) = (
                Arc::clone(&op),
                piece.writer.filter(|_| !is_loop).unwrap_or(0),
            );
            self.commit(used, placed[piece.span], Link { op, step });
        }
        for (replica, (region, earlier)) in in_doubt {
            self.fall_back(replica, &region, &op, earlier);
        }
        op
    }

    fn fall_back(&mut self, replica: ReplicaId, region: &Region, looped: &Arc<Op>, earlier: Link) {
        let mut needs = Needs::default();
        needs.consume(&Link::to(looped), ONLY_STEP);
        needs.follow(&earlier.op);
        let looped = Arc::clone(looped);
        let writer = self.enqueue(Action::Fallback { looped, earlier }, needs);
        self.note_written(replica, region, Some(Link::to(&writer)));
    }
}
