//! Starts each operation as soon as what it follows allows.
//!
//! A device does its own waiting, so an operation for it can be issued once all that it follows have
//! been issued to that device. Anything else that it follows must have ended. Until then it is held,
//! as a follower of the first operation that stands in its way.

use std::mem;
use std::sync::Arc;

use super::Locked;
use super::op::{Action, Needs, Op, Outcome, Pending, Stage, inherited};
use super::site::SiteId;

impl Action {
    fn device(&self) -> Option<SiteId> {
        match self {
            Self::Device(site, ..) | Self::Stream(site, ..) => Some(site.device_id),
            Self::Host(..)
            | Self::Join
            | Self::Fail(_)
            | Self::FailQuietly(_)
            | Self::Fallback { .. } => None,
        }
    }
}

impl Locked<'_> {
    /// Adds an operation, and starts it if it can be.
    pub(super) fn enqueue(&mut self, action: Action, needs: Needs) -> Arc<Op> {
        self.enqueue_as(Op::new(), action, needs)
    }

    pub(super) fn enqueue_as(&mut self, op: Arc<Op>, action: Action, needs: Needs) -> Arc<Op> {
        let weight = action.weight();
        self.window.push(&op, weight);
        let met = 0;
        self.advance(&op, Pending { action, needs, met });
        op
    }

    /// Tries again each held operation whose way may have cleared.
    pub(super) fn release_followers(&mut self) {
        while let Some(op) = self.unblocked.pop_front() {
            let stage = mem::replace(&mut op.progress.lock().stage, Stage::Away);
            let Stage::Held(pending) = stage else {
                unreachable!("only a held operation follows, and only one other at a time")
            };
            self.advance(&op, *pending);
        }
    }

    pub(super) fn advance(&mut self, op: &Arc<Op>, mut pending: Pending) {
        let device = pending.action.device();
        let obstacle = (pending.needs.ops_from(pending.met).enumerate())
            .find(|(_, earlier)| !self.is_out_of_the_way(earlier, device));
        if let Some((passed, earlier)) = obstacle {
            earlier.progress.lock().followers.push(Arc::clone(op));
            pending.met += passed;
            op.progress.lock().stage = Stage::Held(Box::new(pending));
            return;
        }
        let Pending { action, needs, .. } = pending;
        let outcome = match action {
            Action::Device(site, label, command) => {
                return self.issue(op, &site, label, command, needs);
            }
            Action::Stream(site, label, body, uses, spans) => {
                return self.start_stream_task(op, site, label, body, (uses, spans), needs);
            }
            Action::Host(label, body, spans) => {
                return self.start_host_task(op, label, body, spans, inherited(&needs.inputs));
            }
            Action::Join => Outcome::of(inherited(&needs.inputs)),
            Action::Fail(error) => Outcome::Failed(inherited(&needs.inputs).unwrap_or(error)),
            Action::FailQuietly(error) => {
                let error = inherited(&needs.inputs).unwrap_or(error);
                return self.settle_quietly(op, Outcome::Failed(error));
            }
            Action::Fallback { looped, earlier } => match looped.outcome.get() {
                Some(Outcome::Idle) => Outcome::of(earlier.error().cloned()),
                _ => Outcome::of(inherited(&needs.inputs)),
            },
        };
        self.settle(op, outcome);
    }

    /// Whether an operation for `device`, or for the host, can start after `earlier`. If not, the
    /// followers of `earlier` are sure to be told when that may have changed.
    fn is_out_of_the_way(&mut self, earlier: &Arc<Op>, device: Option<SiteId>) -> bool {
        if earlier.is_settled() {
            return true;
        }
        let mut progress = earlier.progress.lock();
        let Stage::Issued(issued) = &mut progress.stage else {
            return false;
        };
        if Some(issued.device) == device {
            return true;
        }
        if issued.is_watched {
            return false;
        }
        let (flow, ended) = (Arc::downgrade(self.flow), Arc::clone(earlier));
        issued.is_watched = issued.event.on_done(Box::new(move || {
            if let Some(flow) = flow.upgrade() {
                flow.lock().conclude(&ended);
            }
        }));
        if issued.is_watched {
            self.counters.waits += 1;
            return false;
        }
        drop(progress);
        self.conclude(earlier);
        true
    }

    /// Moves an operation on to `stage`, and tells those who wait for it.
    pub(super) fn move_on(&mut self, op: &Op, stage: Stage) {
        let mut progress = op.progress.lock();
        progress.stage = stage;
        self.unblocked.extend(mem::take(&mut progress.followers));
        self.flow.progressed.notify_all();
    }
}
