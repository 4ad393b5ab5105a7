//! The parts of a submission, as the pool sees them.

use std::ops::{ControlFlow, Range};
use std::sync::Arc;

use warploom_ir::Waves;

use super::checked::CheckedStep;
use super::cooperative::CooperativeStep;
use super::{Body, Submission, Worker};
use crate::frame::Line;
use crate::launch::{CpuLaunch, LaunchState, Verdict};
use crate::phases::Grid;
use crate::pool::Work;
use crate::transfer::CpuTransfer;
use crate::waves::ChildLaunch;

pub(super) enum Job {
    /// A submission whose predecessors have all ended.
    Start(Arc<Submission>),
    /// One of its steps, likewise.
    Step(Arc<Submission>, usize),
    /// A child's part of the waves of a step that is under way.
    Child(Arc<Submission>, usize, Box<ChildLaunch>),
    /// A step that was ready, and is not to run after all.
    Skip(Arc<Submission>, usize),
    /// A summons to a cooperative launch that is under way.
    Attend(CooperativeStep, Arc<Grid>),
}

/// A launch, whose items are its blocks, or a transfer, which is one item.
pub(super) struct RunningStep {
    submission: Arc<Submission>,
    step: usize,
    /// What it runs in place of the step's own launch.
    child: Option<Box<ChildLaunch>>,
    state: LaunchState,
}

enum Action<'a> {
    Launch(&'a CpuLaunch),
    Transfer(&'a CpuTransfer),
}

impl RunningStep {
    fn new(submission: Arc<Submission>, step: usize, child: Option<Box<ChildLaunch>>) -> Self {
        Self {
            submission,
            step,
            child,
            state: LaunchState::default(),
        }
    }

    fn action(&self) -> Action<'_> {
        if let Some(child) = &self.child {
            return Action::Launch(&child.launch);
        }
        match &self.submission.body {
            Body::Launch(launch) => Action::Launch(launch),
            Body::Transfer(transfer) => Action::Transfer(transfer),
            Body::Graph(run) => {
                Action::Launch(run.launch(self.step).expect("a step with none is skipped"))
            }
        }
    }
}

impl Work for RunningStep {
    type Job = Job;
    type Scratch = Vec<Line>;

    fn begin(job: Job, worker: &mut Worker<'_>) -> Option<Self> {
        match job {
            Job::Start(submission) => submission.start(worker),
            Job::Step(submission, step) => match submission.open_step(step) {
                Verdict::Sound => match submission.body.launch(step) {
                    Some(launch) if launch.program().checked.is_some() => {
                        CheckedStep { submission, step }.begin(worker);
                    }
                    Some(launch) if launch.has_phases() => {
                        CooperativeStep { submission, step }.begin(worker);
                    }
                    _ => return Some(Self::new(submission, step, None)),
                },
                verdict => submission.end_step(step, verdict, worker),
            },
            Job::Child(submission, step, child) => {
                return Some(Self::new(submission, step, Some(child)));
            }
            Job::Skip(submission, step) => submission.end_step(step, Verdict::Spoilt, worker),
            Job::Attend(step, grid) => step.attend(&grid, worker),
        }
        None
    }

    fn items(&self) -> u64 {
        match self.action() {
            Action::Launch(launch) => launch.blocks(),
            Action::Transfer(_) => 1,
        }
    }

    fn run(&self, items: Range<u64>, frame: &mut Vec<Line>) -> ControlFlow<()> {
        match self.action() {
            // SAFETY: the submission holds the buffers until its last step has ended, its submitter
            // vouched for the order, and the state is this step's own.
            Action::Launch(launch) => unsafe { launch.run(items, &self.state, frame) },
            Action::Transfer(transfer) => {
                // SAFETY: as for a launch.
                unsafe { transfer.run() };
                ControlFlow::Continue(())
            }
        }
    }

    fn end(&self, worker: &mut Worker<'_>) {
        let fault = match self.action() {
            Action::Launch(launch) => launch.fault(&self.state),
            Action::Transfer(_) => None,
        };
        let verdict = fault.map_or(Verdict::Sound, Verdict::Failed);
        let member = self
            .child
            .as_ref()
            .map_or(Waves::ROOT, |child| child.member);
        self.submission
            .end_member(self.step, member, verdict, worker);
    }
}
