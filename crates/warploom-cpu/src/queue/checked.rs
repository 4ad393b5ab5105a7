//! A step of the [checker](crate::check)'s, which one worker runs together with those of other places.

use std::sync::Arc;

use warploom_hal::Meeting;

use super::{Job, Submission, Worker};
use crate::check::{self, CheckMeeting};
use crate::launch::{CpuLaunch, Verdict};

pub(super) struct CheckedStep {
    pub submission: Arc<Submission>,
    pub step: usize,
}

pub(crate) fn checked_meeting(launches: usize) -> Arc<dyn Meeting> {
    Arc::new(CheckMeeting::new(launches, |own: CheckedStep| {
        let pool = Arc::clone(&own.submission.pool);
        pool.post(Job::Skip(own.submission, own.step));
    }))
}

impl CheckedStep {
    fn launch(&self) -> &CpuLaunch {
        let launch = self.submission.body.launch(self.step);
        launch.expect("only a launch is checked")
    }

    pub fn begin(self, worker: &mut Worker<'_>) {
        let steps = match self.launch().seat().cloned() {
            Some(seat) => CheckMeeting::arrive(&seat, self),
            None => vec![self],
        };
        let roots: Vec<_> = steps.iter().map(|own| own.launch().clone()).collect();
        if roots.is_empty() {
            return;
        }
        // SAFETY: each submission holds its buffers until its last step has ended, its submitter
        // vouched for the order, and its step has been opened.
        let mut outcome = unsafe { check::run(&roots) }.map_err(Some);
        for Self { submission, step } in steps {
            let verdict = match &mut outcome {
                Ok(()) => Verdict::Sound,
                Err(fault) => fault.take().map_or(Verdict::Spoilt, Verdict::Failed),
            };
            submission.end_step(step, verdict, worker);
        }
    }
}
