//! Takes each step of a program on a context and in the model, and compares them.

mod recordings;

use std::panic::{self, AssertUnwindSafe};
use std::pin::pin;
use std::sync::Arc;
use std::task::{self, Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::{iter, mem, slice};

use warploom::{Context, Error, ErrorKind, Result};

use crate::census::{Census, Subject};
use crate::ledger::{Cause, Culprits};
use crate::model::{Expected, Model, Names};
use crate::part::{Part, SLOTS, TOKENS};
use crate::program::{Adder, Program, RECORDINGS, Reading, Runner, Step, Task, Work};
use crate::rig::Rig;
use crate::store::{Answer, Store};
use recordings::Recorded;

/// Whether other programs use the context at the same time.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Company {
    Alone,
    /// Their recordings may take the memory, and `finish` would take their errors.
    Shared,
}

pub struct Run<'a> {
    rig: &'a Rig,
    company: Company,
    lens: [usize; SLOTS],
    has_mishaps: bool,
    /// A mishap has ended a loop after a number of rounds that the model cannot know.
    has_lost_track: bool,
    pub store: Store,
    pub model: Model,
    recordings: [Option<Arc<Recorded>>; RECORDINGS],
    futures: Vec<(Part, Answer, Expected)>,
    pub census: Census,
}

impl<'a> Run<'a> {
    pub fn new(rig: &'a Rig, program: &Program, company: Company) -> Self {
        Self {
            rig,
            company,
            lens: program.lens,
            has_mishaps: program.mishap_period.is_some() && company == Company::Alone,
            has_lost_track: false,
            store: Store::default(),
            model: Model::default(),
            recordings: Default::default(),
            futures: Vec::new(),
            census: Census::default(),
        }
    }

    /// Takes all the steps of a program, and ends it.
    pub fn take_all(&mut self, steps: &[Step]) {
        (steps.iter().enumerate()).for_each(|(number, step)| self.take_numbered(number, step));
        self.end();
    }

    /// Says which step it was, if it fails.
    pub fn take_numbered(&mut self, number: usize, step: &Step) {
        if let Err(failure) = panic::catch_unwind(AssertUnwindSafe(|| self.take(step))) {
            eprintln!("in step {number}: {step:?}");
            panic::resume_unwind(failure);
        }
    }

    pub fn take(&mut self, step: &Step) {
        let ctx = &self.rig.ctx;
        match *step {
            _ if self.has_lost_track => {}
            Step::Submit(ref task) => {
                let (store, names) = (self.store.clone(), self.model.names);
                self.submit(&store, &names, task);
            }
            Step::Read(ref part, reading) => self.read(part, reading),
            Step::Await => self.await_futures(),
            Step::Remake(slot, salt) => {
                let home = ctx.on(&self.rig.places[slot % self.rig.places.len()]);
                self.store.remake(&home, slot, self.lens[slot], salt);
                self.model.remake(slot, self.lens[slot], salt);
            }
            Step::Record(recording, ref tasks) => self.record(recording, tasks),
            Step::Replay { recording, times } => {
                self.with_recording(recording, |run, it| run.replay(it, times))
            }
            Step::Loop { recording, rounds } => {
                self.with_recording(recording, |run, it| run.replay_while(it, rounds))
            }
            Step::Forget(recording) => self.recordings[recording] = None,
            Step::Finish if self.company == Company::Alone => self.finish(|| ctx.finish()),
            Step::FinishAsync if self.company == Company::Alone => {
                self.finish(|| block_on(ctx.finish_async()))
            }
            Step::Flush | Step::Finish | Step::FinishAsync => ctx.flush().unwrap(),
        }
    }

    /// Checks what is left, and that once mishaps stop, overwriting makes all data sound.
    pub fn end(&mut self) {
        self.recordings = Default::default();
        self.await_futures();
        if self.company == Company::Shared {
            return;
        }
        self.has_lost_track = false;
        self.take(&Step::Finish);
        self.rig.set_mishaps(None, 0);
        self.has_mishaps = false;
        for slot in (0..SLOTS).filter(|slot| !TOKENS.contains(slot)) {
            let whole = Part::row(slot, 0..self.lens[slot]);
            let (place, salt, work) = (None, slot as u32, Work::Fill(whole.clone()));
            self.take(&Step::Submit(Task { place, salt, work }));
            self.read(&whole, Reading::Copy);
        }
        self.take(&Step::Finish);
    }

    fn on_place_of(&self, ctx: &Context, task: &Task) -> Context {
        ctx.on(&self.rig.places[task.place.unwrap_or(0)])
    }

    /// Says whether the task was accepted.
    fn submit(&mut self, store: &Store, names: &Names, task: &Task) -> bool {
        let tasks = slice::from_ref(task);
        let submitted = store.submit(&self.on_place_of(&self.rig.ctx, task), task);
        if submitted
            .as_ref()
            .is_err_and(|error| self.excuses(error, tasks))
        {
            return false;
        }
        let is_accepted = self.check_admission(submitted, &self.model.inputs(names, tasks));
        if is_accepted {
            self.model.run(names, tasks);
            self.count(task);
        }
        is_accepted
    }

    fn count(&mut self, task: &Task) {
        let is_on_a_grid = |place: usize| self.rig.places[place].len() > 1;
        (self.census).add(Subject::TasksOnGrids, task.place.is_some_and(is_on_a_grid));
        match &task.work {
            Work::Blend(blend) if blend.runner == Runner::Cooperative => {
                self.census.count(Subject::CooperativeLaunches)
            }
            Work::Stencil { .. } => self.census.count(Subject::Stencils),
            _ => {}
        }
    }

    /// Whether `error` is a fair refusal of tasks that may not fit.
    fn excuses(&mut self, error: &Error, tasks: &[Task]) -> bool {
        let needs_scratch =
            |task: &Task| matches!(task.work, Work::Tally { adder, .. } if adder != Adder::Atomic);
        let uses = tasks.iter().flat_map(|task| task.work.uses());
        let bytes: usize = uses
            .map(|(part, _)| part.span().len() * size_of::<u32>())
            .sum();
        let may_be_pinned =
            self.company == Company::Shared || self.recordings.iter().any(Option::is_some);
        let may_not_fit = |limit| bytes > limit || may_be_pinned || tasks.iter().any(needs_scratch);
        let is_fair =
            error.kind() == ErrorKind::OutOfMemory && self.rig.limit.is_some_and(may_not_fit);
        self.census.add(Subject::RefusedAsTooLarge, is_fair);
        is_fair
    }

    /// Work is refused if, and only if, it reads what nothing has written.
    fn check_admission<T>(&mut self, submitted: Result<T>, inputs: &Expected) -> bool {
        match (submitted, inputs) {
            (Ok(_), Expected::Refusal) => panic!("work that reads unwritten data was accepted"),
            (Ok(_), _) => true,
            (Err(error), Expected::Refusal)
                if error.to_string().contains("nothing has written") =>
            {
                self.census.count(Subject::RefusedAsUnwritten);
                false
            }
            (Err(error), _) => panic!("sound work was refused: {error:?}"),
        }
    }

    fn read(&mut self, part: &Part, reading: Reading) {
        let expected = self.model.read(&self.model.names, part);
        let answer = self.store.read(part, reading);
        match reading {
            Reading::Copy | Reading::Borrow => self.check_read(part, answer, expected),
            Reading::CopyAsync | Reading::BorrowAsync => {
                self.futures.push((part.clone(), answer, expected))
            }
            Reading::Abandon => drop(answer),
        }
    }

    fn await_futures(&mut self) {
        for (part, answer, expected) in mem::take(&mut self.futures) {
            self.check_read(&part, answer, expected);
        }
    }

    fn check_read(&mut self, part: &Part, answer: Answer, expected: Expected) {
        match (block_on(answer), expected) {
            (found, expected @ Expected::Refusal) => _ = self.check_admission(found, &expected),
            (Ok(found), Expected::Values(values)) => {
                let wrong = (0..values.len()).find(|&n| found.get(n) != values.get(n));
                assert!(found == values, "{part:?} is wrong, first at {wrong:?}");
                self.census.count(Subject::ValuesRead);
            }
            (Ok(_), Expected::Failure(_)) => panic!("{part:?} is spoilt, but gave values"),
            (Err(error), Expected::Values(_)) => _ = self.check_error(&error, &Culprits::new()),
            (Err(error), Expected::Failure(culprits)) => _ = self.check_error(&error, &culprits),
        }
    }

    fn check_error(&mut self, error: &Error, culprits: &Culprits) -> Cause {
        let cause = Cause::of(error);
        if cause != Cause::Mishap || !self.has_mishaps {
            self.model.ledger.read(cause, culprits);
        }
        self.census.count(match cause {
            Cause::Fault(_) => Subject::FaultsRead,
            Cause::Panic(_) => Subject::PanicsRead,
            Cause::Compile => Subject::FailedCompilesRead,
            Cause::Mishap => Subject::MishapsRead,
        });
        cause
    }

    pub fn finish(&mut self, finish: impl Fn() -> Result<()>) {
        let errors = iter::from_fn(|| finish().err());
        // So many are more than a context keeps.
        let errors =
            errors.filter(|error| !(self.has_mishaps && error.to_string().contains("lay unread")));
        let mut reported: Vec<_> = errors.map(|error| Cause::of(&error)).collect();
        if self.has_mishaps {
            reported.retain(|&cause| cause != Cause::Mishap);
            self.model.ledger.doubt_all();
        }
        self.model.ledger.close(&reported);
        self.census
            .add(Subject::ErrorsFromFinish, reported.len() as u64);
    }
}

pub fn block_on<F: Future>(future: F) -> F::Output {
    struct Unpark(Thread);

    impl Wake for Unpark {
        fn wake(self: Arc<Self>) {
            self.0.unpark();
        }
    }

    let (mut future, waker) = (
        pin!(future),
        Waker::from(Arc::new(Unpark(thread::current()))),
    );
    loop {
        match future.as_mut().poll(&mut task::Context::from_waker(&waker)) {
            Poll::Ready(output) => return output,
            Poll::Pending => thread::park(),
        }
    }
}
