//! A step that runs in [phases](crate::phases), which workers join and leave by jobs of their own.

use std::sync::Arc;

use warploom_ir::Waves;

use super::{Job, Submission, Worker};
use crate::launch::CpuLaunch;
use crate::phases::{Grid, Host};

#[derive(Clone)]
pub(super) struct CooperativeStep {
    pub submission: Arc<Submission>,
    pub step: usize,
}

impl CooperativeStep {
    pub fn begin(self, worker: &mut Worker<'_>) {
        self.attend(&Grid::begin(Box::new(self.clone())), worker);
    }

    pub fn attend(&self, grid: &Arc<Grid>, worker: &mut Worker<'_>) {
        // SAFETY: the submission holds the buffers until its last step has ended, and its submitter
        // vouched for the order.
        if let Some(verdict) = unsafe { grid.attend(worker.number(), || worker.is_needed()) } {
            self.submission
                .end_member(self.step, Waves::ROOT, verdict, worker);
        }
    }
}

impl Host for CooperativeStep {
    fn launch(&self) -> &CpuLaunch {
        let launch = self.submission.body.launch(self.step);
        launch.expect("only a launch is cooperative")
    }

    fn workers(&self) -> usize {
        self.submission.pool.workers().get()
    }

    fn summon(&self, grid: Arc<Grid>) {
        self.submission.pool.post(Job::Attend(self.clone(), grid));
    }
}
