//! One piece of work, from when it is queued until it is done.

use std::mem;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{AcqRel, Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use parking_lot::Mutex;
use warploom_hal::{Buffer, Fault, Guard, Order, Report, Timing};

use super::completion::{Completion, Ending};
use super::{Job, Pool, Worker};
use crate::graph::{Run, Stage};
use crate::launch::{CpuLaunch, Verdict};
use crate::transfer::CpuTransfer;
use crate::waves::CpuWaves;

/// What a submission does.
pub(crate) enum Body {
    Launch(CpuLaunch),
    Transfer(CpuTransfer),
    Graph(Run),
}

impl Body {
    pub(super) fn launch(&self, step: usize) -> Option<&CpuLaunch> {
        match self {
            Self::Launch(launch) => Some(launch),
            Self::Transfer(_) => None,
            Self::Graph(run) => run.launch(step),
        }
    }

    fn waves(&self, step: usize) -> Option<(&CpuLaunch, &CpuWaves)> {
        let root = self.launch(step)?;
        Some((root, root.program().waves.as_ref()?))
    }
}

pub(super) struct Submission {
    pub pool: Arc<Pool>,
    pub body: Body,
    pub completion: Arc<Completion>,
    /// Unfinished predecessors, and one for the submitter until it has named them all.
    blockers: AtomicUsize,
    /// Those that were not yet known to be sound.
    guards: Vec<Guard>,
    timing: Timing,
    started: OnceLock<Instant>,
    held: Mutex<Held>,
}

/// What is given up at the end, since workers may hold the submission itself for a little longer.
#[derive(Default)]
struct Held {
    /// Keeps the addresses in the body valid.
    buffers: Vec<Buffer>,
    faults: Vec<(usize, Fault)>,
}

fn is_sound(guard: &Guard) -> bool {
    let source = guard.source.as_ref();
    source.is_some_and(|(event, step)| event.get::<Completion>().ended_sound(*step))
}

impl Submission {
    pub fn new(pool: Arc<Pool>, body: Body, buffers: Vec<Buffer>, order: Order<'_>) -> Arc<Self> {
        let guards = order.guards.iter().filter(|guard| !is_sound(guard));
        let faults = Vec::new();
        Arc::new_cyclic(|this| Self {
            pool,
            body,
            completion: Arc::new(Completion::of(this)),
            blockers: AtomicUsize::new(1),
            guards: guards.cloned().collect(),
            timing: order.timing,
            started: OnceLock::new(),
            held: Mutex::new(Held { buffers, faults }),
        })
    }

    /// Counts a predecessor. Relaxed, since the submitter's own count keeps this blocked.
    pub fn block(&self) {
        self.blockers.fetch_add(1, Relaxed);
    }

    /// Returns whether this is now ready. The last caller acquires what all the others wrote.
    pub fn unblock(&self) -> bool {
        self.blockers.fetch_sub(1, AcqRel) == 1
    }

    /// Has this started, now that `worker` has made it ready.
    pub fn pass_to_its_pool(self: Arc<Self>, worker: &mut Worker<'_>) {
        if worker.belongs_to(&self.pool) {
            worker.hand(Job::Start(self));
        } else {
            self.pool.post(Job::Start(Arc::clone(&self)));
        }
    }

    /// Reads the guards, and hands `worker` the first steps.
    pub fn start(self: Arc<Self>, worker: &mut Worker<'_>) {
        if self.timing == Timing::On {
            self.started.get_or_init(Instant::now);
        }
        let mut spoilt = self.guards.iter().filter(|guard| !is_sound(guard));
        if let Body::Graph(run) = &self.body {
            spoilt.for_each(|guard| run.spoil(guard.step));
            // SAFETY: the buffers are held, and all conflicting work has ended.
            let stage = unsafe { run.begin_round(self.handing_to(worker)) };
            self.finish_run_if_over(stage, run, worker);
        } else if spoilt.next().is_some() {
            if let Some(seat) = self.body.launch(0).and_then(CpuLaunch::seat) {
                seat.meeting.withdraw(seat.rank);
            }
            self.end_step(0, Verdict::Spoilt, worker);
        } else {
            worker.hand(Job::Step(self, 0));
        }
    }

    /// Does what comes before a ready step's own work, and says whether that is to run.
    pub fn open_step(&self, step: usize) -> Verdict {
        if matches!(&self.body, Body::Graph(run) if run.must_skip(step)) {
            return Verdict::Spoilt;
        }
        // SAFETY: the buffers are held, all conflicting work has ended, and the root has not begun.
        let opened = self
            .body
            .waves(step)
            .map(|(root, waves)| unsafe { waves.open(root) });
        opened
            .and_then(Result::err)
            .map_or(Verdict::Sound, Verdict::Failed)
    }

    /// Hands `worker` the step's next member, or else ends the step.
    pub fn end_member(
        self: &Arc<Self>,
        step: usize,
        member: usize,
        verdict: Verdict,
        worker: &mut Worker<'_>,
    ) {
        let (Verdict::Sound, Some((root, waves))) = (&verdict, self.body.waves(step)) else {
            return self.end_step(step, verdict, worker);
        };
        // SAFETY: as in `open_step`, and the only member that was running has ended.
        match unsafe { waves.next(root, member) } {
            Ok(Some(child)) => worker.hand(Job::Child(Arc::clone(self), step, Box::new(child))),
            Ok(None) => self.end_step(step, Verdict::Sound, worker),
            Err(fault) => self.end_step(step, Verdict::Failed(fault), worker),
        }
    }

    /// Hands `worker` all that this makes ready.
    pub fn end_step(self: &Arc<Self>, step: usize, verdict: Verdict, worker: &mut Worker<'_>) {
        if let Verdict::Failed(fault) = &verdict {
            self.held.lock().faults.push((step, Fault::clone(fault)));
        }
        let is_spoilt = !matches!(verdict, Verdict::Sound);
        let Body::Graph(run) = &self.body else {
            return self.finish(Vec::from_iter(is_spoilt.then_some(step)), 0, worker);
        };
        if is_spoilt {
            run.spoil(step);
        }
        // SAFETY: the buffers are held, and all conflicting work has ended or follows this.
        let stage = unsafe { run.end_step(step, self.handing_to(worker)) };
        self.finish_run_if_over(stage, run, worker);
    }

    fn handing_to(self: &Arc<Self>, worker: &mut Worker<'_>) -> impl FnMut(usize) {
        |step| worker.hand(Job::Step(Arc::clone(self), step))
    }

    fn finish_run_if_over(&self, stage: Stage, run: &Run, worker: &mut Worker<'_>) {
        if stage == Stage::Over {
            self.finish(run.spoilt_steps().collect(), run.rounds(), worker);
        }
    }

    fn finish(&self, spoilt: Vec<usize>, rounds: u64, worker: &mut Worker<'_>) {
        let time = self.started.get().map(|&start| start..Instant::now());
        let Held {
            buffers,
            mut faults,
        } = mem::take(&mut *self.held.lock());
        drop(buffers);
        faults.sort_unstable_by_key(|&(step, _)| step);
        let report = Report {
            faults,
            refusals: Vec::new(),
            rounds,
            time,
        };
        self.completion.signal(Ending { report, spoilt }, worker);
    }
}
