//! Runs a brief launch as it is submitted, if nothing is in its way. One that succeeds needs no
//! operation, since nothing can ever have to wait for it.

use smallvec::SmallVec;
use warploom_hal::{Concurrency, Invocation, Timing, View};

use super::op::{Action, Needs, inherited};
use super::replica::ReplicaId;
use super::{Locked, Task, Work};

impl Locked<'_> {
    /// Gives `None` if the task is not brief, and so is still to be [lowered](Self::lower).
    pub(super) fn run_if_brief(&mut self, task: &Task) -> Option<()> {
        let (Work::Launch(call), site) = (&task.work, &*task.site) else {
            return None;
        };
        let brief = site.device.brief()?;
        let invocation = Invocation {
            program: call.program.compiled.get()?.as_ref().ok()?,
            blocks: call.blocks,
            params: &call.params,
        };
        let is_plain = site.unit.is_none()
            && call.seat.is_none()
            && call.concurrency == Concurrency::Independent
            && [task.label.timing, self.observer.timing()] == [Timing::Off; 2];
        if !is_plain || !brief.is_brief(invocation) {
            return None;
        }
        let _span = task.span().entered();
        let (placed, needs) = self.prepare_all(task);
        let Some(views) = self.views_if_ready(task, &placed[..call.program.views], &needs) else {
            self.lower_prepared(task, task.label.clone(), (placed, needs));
            return Some(());
        };
        // SAFETY: as in `issue`, and all that `coherence` named has ended.
        if let Some(fault) = unsafe { brief.run(invocation, &views) } {
            let failure = Action::Fail(self.flow.describe(&fault));
            let op = self.enqueue(failure, Needs::default());
            self.commit_all(task, &placed, &op);
            return Some(());
        }
        for (used, &replica) in task.uses.iter().zip(&placed) {
            if used.access.writes() {
                self.note_written(replica, &used.part.region, None);
            }
        }
        Some(())
    }

    /// None if the task must wait, or is to fail.
    fn views_if_ready(
        &mut self,
        task: &Task,
        placed: &[ReplicaId],
        needs: &Needs,
    ) -> Option<SmallVec<[View; 8]>> {
        if !needs.ops_from(0).all(|op| self.has_ended(op)) || inherited(&needs.inputs).is_some() {
            return None;
        }
        let mut views = SmallVec::new();
        for (used, &replica) in task.uses.iter().zip(placed) {
            views.push(self.view(replica, &used.part.region).ok()?);
        }
        Some(views)
    }
}
