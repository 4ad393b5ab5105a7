//! The thread that gives a device's work to wgpu.

use std::mem;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use warploom_hal::{Callback, Error, Fault, KernelId, Refusal, Result, Timing};

use super::Inbox;
use super::agenda::{Agenda, Ticket};
use super::dispatch::{Dispatch, Signals};
use super::recorder::Recorder;
use super::resident::Resident;
use super::work::Work;
use crate::gpu::Gpu;
use crate::program::Program;
use crate::storage::Piece;

/// The pause between the dispatches of resident launches that only wait.
const NAP: Duration = Duration::from_micros(100);

/// What a dispatch is a part of.
#[derive(Clone, Copy, Default)]
pub(super) struct Mark {
    pub ticket: Ticket,
    /// The step of a graph, even if that is a loop.
    pub step: usize,
    /// How many rounds a loop has begun.
    pub rounds: u64,
    /// None for the test of a loop's flag, whose failure is just the loop's end.
    pub kernel: Option<KernelId>,
}

/// Why the recording of a step has broken off.
pub(super) enum Stop {
    /// A thread failed, in this step or in an earlier one, and nothing has run since.
    Halted(Mark, Option<Box<Fault>>),
    /// This step cannot run, or the device is lost.
    Failed(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

pub(super) struct Driver {
    pub gpu: Arc<Gpu>,
    pub recorder: Recorder,
    /// That of the next dispatch.
    pub mark: Mark,
    /// What the last dispatch to have run signalled.
    pub signals: Signals,
    pub loop_test: Option<Arc<Program>>,
    /// That of each dispatch since the last submission.
    marks: Vec<Mark>,
    inbox: Arc<Inbox>,
    agenda: Agenda,
    residents: Vec<Resident>,
    /// When the job at the cursor began, if it is timed.
    began: Instant,
}

impl Driver {
    pub fn new(
        gpu: Arc<Gpu>,
        inbox: Arc<Inbox>,
        callbacks: mpsc::Sender<Callback>,
    ) -> Result<Self> {
        Ok(Self {
            recorder: Recorder::new(Arc::clone(&gpu), Arc::clone(&inbox))?,
            gpu,
            mark: Mark::default(),
            signals: Signals::default(),
            loop_test: None,
            marks: Vec::new(),
            inbox,
            agenda: Agenda::new(callbacks),
            residents: Vec::new(),
            began: Instant::now(),
        })
    }

    pub fn run(mut self) {
        while self.take_arrivals() {
            if self.gpu.check_alive().is_ok() {
                // wgpu panics on some of a driver's failures.
                let worked = panic::catch_unwind(AssertUnwindSafe(|| self.work_off()));
                drop(worked.map_err(|_| self.gpu.lose("wgpu panicked")));
            }
            if let Err(loss) = self.gpu.check_alive() {
                self.agenda.fail_all(&loss);
                self.residents
                    .drain(..)
                    .for_each(|resident| resident.end(Err(loss.clone())));
            }
        }
    }

    /// Waits until there is something to do. Returns false if there never will be.
    fn take_arrivals(&mut self) -> bool {
        let mut arrivals = self.inbox.arrivals.lock();
        let is_busy = self.residents.iter().any(Resident::is_busy);
        while !is_busy
            && arrivals.jobs.is_empty()
            && arrivals.residents.is_empty()
            && !arrivals.is_closed
        {
            if !self.residents.is_empty() {
                self.inbox.has_changed.wait_for(&mut arrivals, NAP);
                break;
            }
            self.inbox.has_changed.wait(&mut arrivals);
        }
        self.residents.append(&mut arrivals.residents);
        if arrivals.is_closed && arrivals.jobs.is_empty() {
            self.residents
                .drain(..)
                .for_each(|resident| resident.end(Ok(())));
            return false;
        }
        self.agenda.extend(mem::take(&mut arrivals.jobs));
        true
    }

    /// Ends every job on the agenda, unless the device is lost.
    fn work_off(&mut self) {
        loop {
            let (ticket, is_recorded) = (self.agenda.cursor, self.agenda.is_recorded());
            match if is_recorded {
                self.flush()
            } else {
                self.record(ticket)
            } {
                Ok(()) if is_recorded => return,
                Ok(()) => self.agenda.pass(ticket),
                Err(Stop::Halted(mark, fault)) => {
                    let job = self.agenda.job(mark.ticket);
                    job.report.rounds = mark.rounds;
                    job.report.time =
                        (job.timing == Timing::On).then(|| self.began..Instant::now());
                    if let Some(fault) = fault {
                        job.report.faults.push((mark.step, *fault));
                        job.spoil(mark.ticket.step);
                    }
                    self.agenda.pass(mark.ticket);
                    self.agenda.confirm();
                }
                Err(Stop::Failed(error)) => {
                    // What follows a transfer has no guard against it, and would use stale data.
                    let Some(kernel) = self
                        .mark
                        .kernel
                        .filter(|_| !is_recorded && self.gpu.check_alive().is_ok())
                    else {
                        return drop(self.gpu.lose(error));
                    };
                    let (step, job) = (self.mark.step, self.agenda.job(ticket));
                    job.report.refusals.push(Refusal {
                        step,
                        kernel,
                        error,
                    });
                    job.spoil(ticket.step);
                    self.agenda.pass(ticket);
                }
            }
        }
    }

    fn record(&mut self, ticket: Ticket) -> Result<(), Stop> {
        let (job, step) = (self.agenda.job(ticket), ticket.step);
        let (work, is_timed, is_spoilt) = (
            job.work.clone(),
            job.timing == Timing::On,
            job.is_spoilt(step),
        );
        self.mark = Mark {
            ticket,
            step,
            ..Mark::default()
        };
        if is_timed && step == 0 {
            self.flush()?;
            self.began = Instant::now();
        }
        match &work {
            _ if is_spoilt => self.agenda.job(ticket).spoil(step),
            Work::Steps(steps) => match &steps[step].call {
                Some(call) => self.launch(call)?,
                None => self.agenda.job(ticket).spoil(step),
            },
            Work::Loop(steps, _) if steps.iter().any(|step| step.call.is_none()) => {
                self.agenda.job(ticket).spoil(step);
            }
            Work::Loop(steps, flag) => self.repeat(steps, flag)?,
            Work::Meeting(calls) => self.meet(calls)?,
            Work::Transfer(transfer, after) => self.transfer(transfer, after)?,
        }
        if is_timed && step + 1 == work.steps() {
            self.flush()?;
            self.agenda.job(ticket).report.time = Some(self.began..Instant::now());
        }
        Ok(())
    }

    /// Records a dispatch. One that prints is submitted at once, so that it has all the room.
    pub fn dispatch(&mut self, dispatch: &Dispatch<'_>) -> Result<(), Stop> {
        if !self.recorder.has_room_for(dispatch) {
            self.flush()?;
        }
        self.recorder.dispatch(dispatch)?;
        self.marks.push(self.mark);
        match self.recorder.prints() {
            true => self.flush(),
            false => Ok(()),
        }
    }

    /// Runs all that has been recorded.
    pub fn flush(&mut self) -> Result<(), Stop> {
        self.read(&[], |_| ())
    }

    /// The same, and then shows `see` the bytes of these pieces, one after another.
    pub fn read(&mut self, pieces: &[Piece], see: impl FnOnce(&[u8])) -> Result<(), Stop> {
        if !pieces.is_empty() || !self.recorder.is_empty() {
            let marks = mem::take(&mut self.marks);
            let signals = self.recorder.submit(None, pieces, see)?;
            if let Some((serial, record)) = &signals.halt {
                let mark = marks[*serial as usize - 1];
                return Err(Stop::Halted(
                    mark,
                    mark.kernel.map(|id| record.fault(id).into()),
                ));
            } else if !marks.is_empty() {
                self.signals = signals;
            }
        }
        self.agenda.confirm();
        self.residents
            .append(&mut self.inbox.arrivals.lock().residents);
        for mut resident in mem::take(&mut self.residents) {
            match resident.visit(&mut self.recorder) {
                Ok(true) => self.residents.push(resident),
                ended => resident.end(ended.map(drop)),
            }
        }
        Ok(self.gpu.check_alive()?)
    }
}
