//! Makes a program from a seed.

use std::ops::{Range, RangeInclusive};

use fastrand::Rng;

use crate::kernels::HALO;
use crate::part::{COUNTERS, FLAGS, Form, PAIRS, Part, SLOTS, Slot, TOKENS, WORDS};
use crate::program::{
    Access, Adder, Blend, Program, RECORDINGS, Reading, Runner, Step, Task, Work,
};

/// Most parts span no more elements than this, so that a task fits a small memory.
const USUAL_SPAN: usize = 256;

/// The first datum is about twice the size of such a memory.
const LARGE: Range<usize> = 1800..2400;

struct Generator {
    rng: Rng,
    lens: [usize; SLOTS],
    places: usize,
    /// Tasks keep to one place for a while, so that graphs have some length.
    place: usize,
    /// The percentage of blends that may fail.
    hazard: u32,
    steps: Vec<Step>,
}

pub fn program(seed: u64, places: usize, steps: usize) -> Program {
    let mut rng = Rng::with_seed(seed);
    let lens = std::array::from_fn(|slot| match slot {
        0 => rng.usize(LARGE),
        COUNTERS => RECORDINGS,
        _ if TOKENS.contains(&slot) => 1,
        _ if rng.bool() => rng.usize(1..40),
        _ => rng.usize(40..400),
    });
    let mishap_period = (seed % 4 == 1).then(|| rng.u32(3..40));
    let hazard = rng.choice([0, 5, 12, 25]).unwrap();
    let mut generator = Generator {
        rng,
        lens,
        places,
        place: 0,
        hazard,
        steps: Vec::new(),
    };
    generator.steps.push(Step::Remake(COUNTERS, Some(0)));
    (0..COUNTERS).for_each(|slot| generator.remake(slot));
    while generator.steps.len() < steps {
        generator.step();
    }
    for (slot, len) in lens.into_iter().enumerate() {
        let whole = match TOKENS.contains(&slot) {
            true => Part::scalar(slot, 0),
            false => Part::row(slot, 0..len),
        };
        generator.steps.push(Step::Read(whole, Reading::Copy));
    }
    Program {
        lens,
        mishap_period,
        steps: generator.steps,
    }
}

impl Generator {
    fn percent(&mut self, chance: u32) -> bool {
        self.rng.u32(..100) < chance
    }

    fn pick<T, const N: usize>(&mut self, choices: [T; N]) -> T {
        self.rng.choice(choices).unwrap()
    }

    fn step(&mut self) {
        use Reading::{Abandon, Borrow, BorrowAsync, Copy, CopyAsync};
        let recording = self.rng.usize(..RECORDINGS);
        let step = match self.rng.u32(..100) {
            0..52 => return self.submit(),
            52..68 => {
                let slots = self.pick([WORDS, WORDS, WORDS, WORDS, PAIRS, FLAGS, TOKENS]);
                let reading = self.pick([Copy, Borrow, CopyAsync, BorrowAsync, Abandon]);
                Step::Read(self.part(slots), reading)
            }
            68..70 => Step::Await,
            70..73 => {
                let slot = self.rng.usize(..COUNTERS);
                return self.remake(slot);
            }
            73..75 => return self.repeat_a_batch(),
            75..79 => {
                let tasks = self.recorded_tasks(recording);
                self.steps.push(Step::Record(recording, tasks));
                self.use_of(recording)
            }
            79..91 => self.use_of(recording),
            91..96 => Step::Forget(recording),
            _ => self.pick([Step::Flush, Step::Flush, Step::Finish, Step::FinishAsync]),
        };
        self.steps.push(step);
    }

    fn submit(&mut self) {
        let task = self.loose_task();
        let output = task.work.written().next().cloned().unwrap();
        let chance = if task.work.may_fail() { 40 } else { 5 };
        self.steps.push(Step::Submit(task));
        if self.percent(chance) {
            self.steps.push(Step::Read(output, Reading::BorrowAsync));
        }
    }

    fn use_of(&mut self, recording: usize) -> Step {
        let (times, rounds) = (self.pick([0, 1, 1, 3]), self.rng.u32(..4));
        self.pick([
            Step::Replay { recording, times },
            Step::Loop { recording, rounds },
        ])
    }

    fn remake(&mut self, slot: Slot) {
        let salt = self.percent(75).then(|| self.rng.u32(..));
        self.steps.push(Step::Remake(slot, salt));
        if salt.is_none() && !TOKENS.contains(&slot) && self.percent(60) {
            let fill = self.task(Work::Fill(Part::row(slot, 0..self.lens[slot])));
            self.steps.push(Step::Submit(fill));
        }
    }

    /// The same tasks again and again, at times with other values or other data.
    fn repeat_a_batch(&mut self) {
        let mut batch: Vec<_> = (0..self.rng.usize(1..6))
            .map(|_| self.recordable_task())
            .collect();
        for _ in 0..self.rng.usize(2..5) {
            self.steps.push(Step::Flush);
            self.steps.extend(batch.iter().cloned().map(Step::Submit));
            match self.rng.u32(..4) {
                0 => batch[0].salt = self.rng.u32(..),
                1 => self.remake(batch[0].work.uses()[0].0.slot),
                _ => {}
            }
        }
        self.steps.push(Step::Flush);
    }

    /// A loop on a device is one task with one error, so at most one task of a loop can fail.
    fn recorded_tasks(&mut self, recording: usize) -> Vec<Task> {
        let mut tasks: Vec<_> = (0..self.rng.usize(1..5))
            .map(|_| self.recordable_task())
            .collect();
        let is_doomed = |t: &Task| matches!(&t.work, Work::Blend(b) if b.runner == Runner::Doomed);
        let hazards = tasks.iter().filter(|task| task.work.may_fail()).count();
        if hazards <= 1 && !tasks.iter().any(is_doomed) && self.percent(80) {
            let (counter, flag) = (
                Part::scalar(COUNTERS, recording),
                self.part_as(FLAGS, Form::Scalar),
            );
            tasks.push(self.task(Work::CountDown { counter, flag }));
        }
        if self.percent(70) {
            tasks
                .iter_mut()
                .for_each(|task| task.place = Some(self.place));
        }
        tasks
    }

    fn task(&mut self, work: Work) -> Task {
        if self.percent(20) {
            self.place = self.rng.usize(..self.places);
        }
        Task {
            place: Some(self.place),
            salt: self.rng.u32(..),
            work,
        }
    }

    /// Any task, with those that a datum submits itself.
    fn loose_task(&mut self) -> Task {
        let mut task = self.recordable_task();
        if let Work::Fill(into) = &task.work
            && self.percent(40)
        {
            task.work = Work::Write(into.clone());
        }
        if matches!(task.work, Work::Fill(_) | Work::Copy { .. }) && self.rng.bool() {
            task.place = None;
        }
        task
    }

    fn recordable_task(&mut self) -> Task {
        loop {
            let work = self.work();
            let uses = work.uses();
            let fits = uses
                .iter()
                .all(|(part, _)| part.base().end <= self.lens[part.slot]);
            let clashes = |(n, (part, access)): (usize, &(&Part, Access))| {
                let mut earlier = uses[..n].iter();
                earlier
                    .any(|(other, its)| (access.writes() || its.writes()) && part.overlaps(other))
            };
            if fits && !uses.iter().enumerate().any(clashes) {
                return self.task(work);
            }
        }
    }

    fn work(&mut self) -> Work {
        let slots = self.pick([WORDS, WORDS, WORDS, PAIRS, FLAGS]);
        match self.rng.u32(..100) {
            0..48 => Work::Blend(self.blend()),
            48..62 => self.tally(),
            62..67 => Work::Pack {
                from: self.part(WORDS),
                pairs: self.part_as(PAIRS, Form::Row),
                flags: self.part_as(FLAGS, Form::Row),
            },
            67..72 => Work::Unpack {
                pairs: self.part(PAIRS),
                flags: self.part(FLAGS),
                into: self.part(WORDS),
            },
            72..80 => self.stencil(),
            80..91 => Work::Fill(self.part(slots)),
            _ => {
                let into = self.part(WORDS);
                let mut from = into.clone();
                (from.slot, from.start) = (self.rng.usize(WORDS), self.rng.usize(..20));
                from.shape[2] += self.rng.usize(..3);
                Work::Copy { from, into }
            }
        }
    }

    fn blend(&mut self) -> Blend {
        use Access::{Overwrite, Read, Update};
        let mut runner = self.pick([Runner::Kernel, Runner::Kernel, Runner::Kernel, Runner::Host]);
        let (mut access, mut trap) = (self.pick([Update, Overwrite]), 0);
        if self.percent(self.hazard) {
            runner = self.pick([Runner::Kernel, Runner::Host, Runner::Doomed]);
            match runner {
                Runner::Doomed => access = Overwrite,
                _ => trap = self.pick([1, 2, 4, 4]),
            }
        }
        if (runner, access) == (Runner::Kernel, Update) && self.percent(30) {
            runner = Runner::Cooperative;
        }
        // Only the host can reach what a token stands for, to overwrite it.
        let token = match runner {
            Runner::Host => self.pick([None, Some(Read), Some(Update), Some(Overwrite)]),
            _ => self
                .pick([Read, Update].map(Some))
                .filter(|_| self.percent(20)),
        };
        Blend {
            runner,
            from: [self.part(WORDS), self.part(WORDS)],
            into: (self.part(WORDS), access),
            token: token.map(|access| (self.part(TOKENS), access)),
            trap,
        }
    }

    fn stencil(&mut self) -> Work {
        let (into, first) = (self.part_as(WORDS, Form::Row), self.rng.usize(..20));
        Work::Stencil {
            from: Part::row(self.rng.usize(WORDS), first..first + into.len() + HALO),
            tile: into.len().div_ceil(self.rng.usize(1..6)),
            into,
        }
    }

    fn tally(&mut self) -> Work {
        let adder = self.pick([Adder::Atomic, Adder::Reduce, Adder::Accumulate]);
        let mut bins = self.part_as(WORDS, Form::Row);
        if adder != Adder::Atomic {
            let (slot, first) = (bins.slot, bins.index(0));
            let few = Part::row(slot, first..first + bins.len().min(3));
            bins = self.pick([Part::scalar(slot, first), few]);
        }
        Work::Tally {
            from: self.part(WORDS),
            bins,
            adder,
        }
    }

    fn part(&mut self, slots: RangeInclusive<Slot>) -> Part {
        let form = match slots == TOKENS {
            true => Form::Scalar,
            false => self.pick([
                Form::Scalar,
                Form::Row,
                Form::Row,
                Form::Plane,
                Form::Plane,
                Form::Cuboid,
            ]),
        };
        self.part_as(slots, form)
    }

    fn part_as(&mut self, slots: RangeInclusive<Slot>, form: Form) -> Part {
        let (slot, may_be_long) = (self.rng.usize(slots), self.percent(3));
        let len = self.lens[slot];
        loop {
            let start = if self.percent(70) {
                0
            } else {
                self.rng.usize(..len)
            };
            let room = len - start;
            let width = self.pick([1, 3, 4, 8, 8, 13, 40]).min(room);
            let height = self.rng.usize(1..6).min(room / width);
            let shape = match form {
                Form::Scalar => return Part::scalar(slot, self.rng.usize(..len)),
                Form::Row => [1, 1, room],
                Form::Plane => [1, room / width, width],
                Form::Cuboid => [room / width / height, height, width],
            };
            let window = shape.map(|len| self.range(len));
            let part = Part {
                slot,
                form,
                start,
                shape,
                window,
            };
            if may_be_long || part.span().len() <= USUAL_SPAN {
                return part;
            }
        }
    }

    fn range(&mut self, len: usize) -> Range<usize> {
        if self.percent(30) {
            return 0..len;
        }
        let first = self.rng.usize(..len);
        first..self.rng.usize(first..len) + 1
    }
}
