//! The steps that make recordings and replay them.

use std::sync::Arc;

use warploom::{LoopDriver, Recording};

use super::Run;
use crate::census::Subject;
use crate::ledger::Cause;
use crate::model::{Expected, Names};
use crate::part::Part;
use crate::program::{Task, Work};
use crate::store::Store;

pub(super) struct Recorded {
    recording: Recording,
    tasks: Vec<Task>,
    names: Names,
    /// Kept only if it can loop, so that other recordings alone keep their data alive.
    store: Option<Store>,
}

/// The counter and the flag of tasks that can loop.
fn controls(tasks: &[Task]) -> Option<(&Part, &Part)> {
    match &tasks.last()?.work {
        Work::CountDown { counter, flag } => Some((counter, flag)),
        _ => None,
    }
}

impl Run<'_> {
    pub(super) fn record(&mut self, number: usize, tasks: &[Task]) {
        self.recordings[number] = None;
        let recorded = self.rig.ctx.record(|ctx| {
            (tasks.iter())
                .try_for_each(|task| self.store.submit(&self.on_place_of(ctx, task), task))
        });
        match recorded {
            Ok(recording) => {
                self.recordings[number] = Some(Arc::new(Recorded {
                    recording,
                    tasks: tasks.to_vec(),
                    names: self.model.names,
                    store: controls(tasks).map(|_| self.store.clone()),
                }));
            }
            Err(error) if self.excuses(&error, tasks) => {}
            Err(error) => assert!(
                self.has_mishaps && Cause::of(&error) == Cause::Mishap,
                "{error:?}"
            ),
        }
    }

    pub(super) fn with_recording(
        &mut self,
        number: usize,
        step: impl FnOnce(&mut Self, &Recorded),
    ) {
        if let Some(recorded) = self.recordings[number].clone() {
            step(self, &recorded);
        }
    }

    pub(super) fn replay(&mut self, recorded: &Recorded, times: usize) {
        let Recorded {
            recording,
            tasks,
            names,
            ..
        } = recorded;
        let replayed = match times {
            0 => return recording.replay_times(0).unwrap(),
            1 => recording.replay(),
            _ => recording.replay_times(times),
        };
        if self.check_admission(replayed, &self.model.inputs(names, tasks)) {
            (0..times).for_each(|_| drop(self.model.run(names, tasks)));
            self.census.count(Subject::Replays);
        }
    }

    pub(super) fn replay_while(&mut self, recorded: &Recorded, rounds: u32) {
        let Recorded {
            recording,
            tasks,
            names,
            store,
        } = recorded;
        let Some(((counter, flag), store)) = controls(tasks).zip(store.as_ref()) else {
            return self.replay(recorded, rounds as usize);
        };
        // A loop that makes no round leaves unwritten data unspecified, which cannot be checked.
        let mut uses = tasks.iter().flat_map(|task| task.work.uses());
        let is_unwritten =
            uses.any(|(part, _)| matches!(self.model.read(names, part), Expected::Refusal));
        let rounds = rounds.max(is_unwritten.into());
        for (part, salt) in [(counter, rounds), (flag, rounds.min(1))] {
            let (place, work) = (None, Work::Fill(part.clone()));
            if !self.submit(store, names, &Task { place, salt, work }) {
                return;
            }
        }

        let inputs = self.model.inputs(names, tasks);
        let looped = recording.replay_while(&store.scalar(flag));
        let is_mishap = |error: &warploom::Error| {
            !error.to_string().contains("nothing has written") && Cause::of(error) == Cause::Mishap
        };
        if matches!(inputs, Expected::Refusal) {
            if !(self.has_mishaps && looped.as_ref().is_err_and(is_mishap)) {
                self.check_admission(looped, &inputs);
            }
            return;
        }
        let culprits = match (&looped, inputs) {
            // It is one task, which does not start if any of its inputs is spoilt.
            (Ok(LoopDriver::Device), Expected::Failure(culprits)) => culprits,
            _ => self.model.run_while(names, tasks, flag),
        };
        self.census.add(Subject::IdleLoops, rounds == 0);
        self.census.add(Subject::FailedLoops, !culprits.is_empty());
        match looped {
            Ok(LoopDriver::Device) => {
                let suits =
                    |task: &Task| task.place == tasks[0].place && !task.work.is_on_the_host();
                assert!(tasks.iter().all(suits), "no device can drive this loop");
                self.census.count(Subject::DeviceLoops);
                if !culprits.is_empty() {
                    tasks
                        .iter()
                        .for_each(|task| self.model.spoil(names, task, &culprits));
                }
            }
            Ok(_) => {
                assert!(culprits.is_empty(), "the loop did not report its failure");
                self.census.count(Subject::HostLoops);
            }
            Err(error) => {
                self.has_lost_track = self.check_error(&error, &culprits) == Cause::Mishap
            }
        }
    }
}
