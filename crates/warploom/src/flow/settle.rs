//! Works out how operations that have ended went.

use std::mem;
use std::sync::Arc;

use super::Locked;
use super::op::{Audience, Issued, Kind, Op, Outcome, Stage, inherited};
use crate::Error;

impl Locked<'_> {
    /// Settles an operation that its device has finished, unless that has been done.
    pub(super) fn conclude(&mut self, op: &Arc<Op>) {
        // Its inputs have ended too, and come first. Their chain may be as long as the window.
        let mut unsettled = smallvec::SmallVec::<[_; 8]>::from_elem(Arc::clone(op), 1);
        while let Some(op) = unsettled.pop() {
            let mut progress = op.progress.lock();
            let Stage::Issued(issued) = &progress.stage else {
                continue;
            };
            let inputs = issued.inputs.iter().map(|(_, input)| &input.op);
            let mut open = inputs.filter(|input| !input.is_settled()).peekable();
            if open.peek().is_some() {
                unsettled.push(Arc::clone(&op));
                unsettled.extend(open.cloned());
            } else if let Stage::Issued(issued) = mem::replace(&mut progress.stage, Stage::Away) {
                drop(progress);
                let is_transfer = matches!(issued.kind, Kind::Transfer);
                let outcome = self.outcome(issued);
                match is_transfer {
                    // Its failure matters only to the tasks that needed it, which inherit it.
                    true => self.settle_quietly(&op, outcome),
                    false => self.settle(&op, outcome),
                }
            }
        }
    }

    fn outcome(&mut self, issued: Issued) -> Outcome {
        let place = |locked: &Self| locked.places[issued.site.0].clone();
        let report = match issued.event.report() {
            Ok(report) => report,
            Err(error) => {
                let failure = Error::from_device(format_args!("{} failed", place(self)), &error);
                return Outcome::Failed(inherited(&issued.inputs).unwrap_or(failure));
            }
        };
        if let Some((label, time)) = issued.label.as_ref().zip(report.time) {
            let place = place(self).to_string();
            match issued.kind {
                Kind::Transfer => self.observer.copy_ran(&place, &label.name, time),
                _ => self.observer.task_ran(&place, &label.name, time),
            }
        }
        let faults = report.faults.iter();
        let faults = faults.map(|(step, fault)| (*step, self.flow.compiler.describe(fault)));
        let refusals = report.refusals.iter().map(|refusal| {
            let name = self.flow.kernel_name(refusal.kernel).unwrap_or_default();
            let doing = format!("cannot run `{name}` on {}", place(self));
            (refusal.step, Error::from_device(doing, &refusal.error))
        });
        let mut faults = faults.chain(refusals);
        if let Kind::Graph(evaluation) = issued.kind {
            return evaluation.outcome(&issued.inputs, faults);
        }
        match inherited(&issued.inputs).or_else(|| Some(faults.next()?.1)) {
            None if matches!(issued.kind, Kind::Loop) && report.rounds == 0 => Outcome::Idle,
            error => Outcome::of(error),
        }
    }

    pub(super) fn settle(&mut self, op: &Op, outcome: Outcome) {
        match &outcome {
            _ if op.audience == Audience::Gang => {}
            Outcome::Sound | Outcome::Idle => {}
            Outcome::Failed(error) => self.unread.add(op.serial, error),
            Outcome::Mixed(errors) => errors
                .iter()
                .flatten()
                .for_each(|e| self.unread.add(op.serial, e)),
        }
        self.settle_quietly(op, outcome);
    }

    pub(super) fn settle_quietly(&mut self, op: &Op, outcome: Outcome) {
        op.outcome.get_or_init(|| outcome);
        self.move_on(op, Stage::Away);
    }
}
