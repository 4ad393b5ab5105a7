//! The jobs that have not ended, and how far the driver has got with recording them.
//!
//! The driver records a step in the belief that those before it will be sound. If one is not, nothing
//! after that has run, so the cursor goes back, and the guards of what follows are then known.

use std::collections::VecDeque;
use std::sync::{Arc, mpsc};

use warploom_hal::{Buffer, Callback, Error, Guard, Order, Report, Result, Timing};

use super::completion::Completion;
use super::work::Work;

pub(super) struct Job {
    pub work: Work,
    pub timing: Timing,
    pub report: Report,
    /// In order of their steps.
    guards: Vec<Guard>,
    completion: Arc<Completion>,
    buffers: Vec<Buffer>,
}

impl Job {
    pub fn new(
        work: Work,
        buffers: Vec<Buffer>,
        order: Order<'_>,
        completion: &Arc<Completion>,
    ) -> Self {
        let mut guards = order.guards.to_vec();
        guards.sort_by_key(|guard| guard.step);
        Self {
            work,
            timing: order.timing,
            report: Report::default(),
            guards,
            completion: Arc::clone(completion),
            buffers,
        }
    }

    pub fn spoil(&self, step: usize) {
        self.completion.spoil(step);
    }

    /// Whether a step is spoilt, by all that is known so far.
    pub fn is_spoilt(&self, step: usize) -> bool {
        let first = self.guards.partition_point(|guard| guard.step < step);
        let mut guards = self.guards[first..]
            .iter()
            .take_while(|guard| guard.step == step);
        let has_failed = |guard: &Guard| {
            (guard.source.as_ref())
                .is_none_or(|(event, step)| event.get::<Completion>().is_spoilt(*step))
        };
        let earlier = match &self.work {
            Work::Steps(steps) => &*steps[step].guards,
            _ => &[],
        };
        guards.any(has_failed)
            || earlier
                .iter()
                .chain([&step])
                .any(|&step| self.completion.is_spoilt(step))
    }
}

/// One step of one job.
#[derive(Clone, Copy, Default)]
pub(super) struct Ticket {
    /// Counted over the device's life.
    job: u64,
    pub step: usize,
}

pub(super) struct Agenda {
    jobs: VecDeque<Job>,
    /// How many jobs have ended.
    ended: u64,
    /// The step that is being recorded, or is next.
    pub cursor: Ticket,
    callbacks: mpsc::Sender<Callback>,
}

impl Agenda {
    pub fn new(callbacks: mpsc::Sender<Callback>) -> Self {
        Self {
            jobs: VecDeque::new(),
            ended: 0,
            cursor: Ticket::default(),
            callbacks,
        }
    }

    pub fn extend(&mut self, jobs: Vec<Job>) {
        self.jobs.extend(jobs);
    }

    pub fn is_recorded(&self) -> bool {
        self.cursor.job == self.ended + self.jobs.len() as u64
    }

    pub fn job(&mut self, ticket: Ticket) -> &mut Job {
        &mut self.jobs[(ticket.job - self.ended) as usize]
    }

    /// Puts the cursor just after a step.
    pub fn pass(&mut self, ticket: Ticket) {
        let (job, step) = match ticket.step + 1 {
            step if step < self.job(ticket).work.steps() => (ticket.job, step),
            _ => (ticket.job + 1, 0),
        };
        self.cursor = Ticket { job, step };
    }

    /// Ends the jobs before the cursor, which have run.
    pub fn confirm(&mut self) {
        while self.ended < self.cursor.job {
            self.end_first(Ok);
        }
    }

    pub fn fail_all(&mut self, error: &Error) {
        while !self.jobs.is_empty() {
            self.end_first(|_| Err(error.clone()));
        }
        (self.cursor.job, self.cursor.step) = (self.ended, 0);
    }

    fn end_first(&mut self, outcome: impl FnOnce(Report) -> Result<Report>) {
        let job = self.jobs.pop_front().expect("there is a job");
        self.ended += 1;
        // Whoever sees the end may count on the memory being free.
        drop((job.work, job.buffers));
        for callback in job.completion.end(outcome(job.report)) {
            // The other thread has gone only if a callback has panicked.
            let _ = self.callbacks.send(callback);
        }
    }
}
