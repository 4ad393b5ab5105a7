//! A resident kernel that does what its mapped words say, and the host's side of it.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use warploom_hal::{Device, Launch, Mapped, Residency};
use warploom_ir::{
    Access, Address, Atomicity, BinaryOp, Builder, CompareOp, CycleEnd, Cycles, Input, Kernel,
    Memory, MemoryOrder, MemoryScope, Op, Operand, Type,
};

use crate::build::{Build, index};
use crate::gate::PATIENCE;
use crate::harness::{Gpu, Loaded};

/// The words of a *desk*, of which each block has one. The host writes these.
pub const ASKED: usize = 0;
/// If this is not 0, job `n` waits until the word with this index is at least `n` plus the lead.
pub const AWAITS: usize = 1;
pub const LEAD: usize = 2;
/// The rounds of a loop that each job makes.
pub const EFFORT: usize = 3;
/// Jobs with a number below this leave their cycles unfinished.
pub const FINISHES_AT: usize = 4;
/// A job fails, and shows this, if it is not 0.
pub const POISON: usize = 5;
/// The block writes these: counts of its jobs, and when its last cycle began.
pub const BEGUN: usize = 6;
pub const DONE: usize = 7;
pub const ELAPSED: usize = 8;
const DESK_WORDS: usize = 16;

/// As many jobs as keep a block busy for good.
pub const ENDLESS: u64 = u64::MAX;

/// What the code of a resident kernel is given.
#[derive(Clone, Copy)]
pub struct Desk {
    words: Memory,
    desks: Memory,
    first_word: Operand,
}

fn across_the_bus(order: MemoryOrder) -> Atomicity {
    let scope = MemoryScope::System;
    Atomicity { order, scope }
}

impl Desk {
    fn address(self, builder: &mut Builder, word: usize) -> Address {
        let word = builder.binary(BinaryOp::Add, self.first_word, Operand::constant(word));
        builder.checked(self.desks, word)
    }

    pub fn get(self, builder: &mut Builder, word: usize) -> Operand {
        let address = self.address(builder, word);
        builder.atomic_load(address, across_the_bus(MemoryOrder::Acquire))
    }

    pub fn set(self, builder: &mut Builder, word: usize, value: Operand) {
        let address = self.address(builder, word);
        builder.atomic_store(address, value, across_the_bus(MemoryOrder::Release));
    }

    /// Adds one to a word, and gives the sum.
    pub fn count(self, builder: &mut Builder, word: usize) -> Operand {
        let old = self.get(builder, word);
        let new = builder.binary(BinaryOp::Add, old, index(1));
        self.set(builder, word, new);
        new
    }

    fn own_word(builder: &mut Builder, word: usize) -> Operand {
        let stride = Operand::constant(Cycles::STRIDE);
        let first = builder.binary(BinaryOp::Mul, Input::BlockRank.into(), stride);
        builder.binary(BinaryOp::Add, first, Operand::constant(word))
    }

    pub fn end(self, builder: &mut Builder, end: CycleEnd) {
        let word = Self::own_word(builder, Cycles::END);
        builder.store(self.words, word, index(end as u64));
    }

    fn await_word(self, builder: &mut Builder, word: Operand, least: Operand) {
        let address = builder.checked(self.desks, word);
        builder.repeat(|builder, exit| {
            let seen = builder.atomic_load(address, across_the_bus(MemoryOrder::Acquire));
            let is_short = builder.compare(CompareOp::Lt, seen, least);
            builder.break_unless(is_short, exit);
        });
    }
}

/// A resident kernel that takes the number of its first desk, its cycles' words and the desks.
pub fn resident(threads: u32, cycle: impl FnOnce(&mut Builder, Desk)) -> Kernel {
    let mut builder = Builder::new("clerk", threads);
    let first = builder.param("first", Type::U64);
    let [words, desks] =
        ["words", "desks"].map(|name| builder.buffer(name, Type::U64, Access::ReadWrite));
    let number = builder.binary(BinaryOp::Add, first, Input::BlockRank.into());
    let first_word = builder.binary(BinaryOp::Mul, number, Operand::constant(DESK_WORDS));
    let desk = Desk {
        words,
        desks,
        first_word,
    };
    cycle(&mut builder, desk);
    if let Memory::Buffer(words) = words {
        builder.kernel.cycles = Some(Cycles { words });
    }
    builder.finish()
}

/// Does one job in each cycle, if it has been asked for more than it has done.
pub fn clerk() -> Kernel {
    resident(1, do_a_job)
}

/// A [`clerk`] with so much shared memory that no second block fits on its SM.
pub fn bulky_clerk(shared_bytes: usize) -> Kernel {
    resident(1, |builder, desk| {
        builder.shared(Type::U8, Operand::constant(shared_bytes));
        do_a_job(builder, desk);
    })
}

fn do_a_job(builder: &mut Builder, desk: Desk) {
    let elapsed = Desk::own_word(builder, Cycles::ELAPSED);
    let elapsed = builder.load(desk.words, elapsed);
    desk.set(builder, ELAPSED, elapsed);
    let [asked, done] = [ASKED, DONE].map(|word| desk.get(builder, word));
    let is_idle = builder.compare(CompareOp::Eq, asked, done);
    builder.when(is_idle, |builder| {
        desk.end(builder, CycleEnd::Idle);
        builder.push(Op::Return);
    });
    let job = desk.count(builder, BEGUN);
    let [awaits, lead, effort, finishes_at, poison] =
        [AWAITS, LEAD, EFFORT, FINISHES_AT, POISON].map(|word| desk.get(builder, word));
    let is_sound = builder.compare(CompareOp::Eq, poison, index(0));
    builder.check(is_sound, &[poison]);
    let waits = builder.compare(CompareOp::Ne, awaits, index(0));
    builder.when(waits, |builder| {
        let least = builder.binary(BinaryOp::Add, job, lead);
        desk.await_word(builder, awaits, least);
    });
    builder.count_to(effort, |builder, _| _ = desk.get(builder, EFFORT));
    desk.count(builder, DONE);
    let is_unfinished = builder.compare(CompareOp::Lt, job, finishes_at);
    builder.either(
        is_unfinished,
        |builder| desk.end(builder, CycleEnd::Unfinished),
        |builder| desk.end(builder, CycleEnd::Worked),
    );
}

/// Polls, and fails a test that would hang.
#[track_caller]
pub fn until<T>(mut poll: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = poll() {
            return found;
        }
        assert!(start.elapsed() < PATIENCE, "it never happened");
        thread::sleep(Duration::from_micros(20));
    }
}

#[track_caller]
pub fn await_end(residency: &dyn Residency) {
    until(|| residency.has_ended().unwrap().then_some(()));
}

pub struct Desks(pub Mapped);

impl Desks {
    pub fn new(gpu: &Gpu, count: usize) -> Self {
        Self(gpu.0.allocate_mapped(count * DESK_WORDS).unwrap())
    }

    fn word(&self, desk: usize, word: usize) -> &AtomicU64 {
        &self.0.words()[desk * DESK_WORDS + word]
    }

    pub fn get(&self, desk: usize, word: usize) -> u64 {
        self.word(desk, word).load(Ordering::Acquire)
    }

    pub fn set(&self, desk: usize, word: usize, value: u64) {
        self.word(desk, word).store(value, Ordering::Release);
    }

    /// Has each job at `desk` wait for a word of another.
    pub fn make_await(&self, desk: usize, other: usize, word: usize) {
        self.set(desk, AWAITS, (other * DESK_WORDS + word) as u64);
    }

    #[track_caller]
    pub fn await_count(&self, desk: usize, word: usize, least: u64) {
        until(|| (self.get(desk, word) >= least).then_some(()));
    }

    /// Waits until a busy block has done another job.
    #[track_caller]
    pub fn await_progress(&self, desk: usize) {
        self.await_count(desk, DONE, self.get(desk, DONE) + 1);
    }

    /// A launch of `blocks`, the first of which sits at the desk `first`.
    pub fn launch(&self, gpu: &Gpu, kernel: &Loaded, first: u64, blocks: usize) -> Launch {
        let words = gpu.allocate::<u64>(blocks * Cycles::STRIDE).view;
        kernel.on(blocks as u64, &[first], &[&words, &self.0.view()])
    }
}

impl Gpu {
    pub fn try_reside(&self, launch: &Launch) -> warploom_hal::Result<Option<Box<dyn Residency>>> {
        // SAFETY: the kernels check their indices, and share only words that they access atomically.
        unsafe { self.0.reside(launch) }
    }

    #[track_caller]
    pub fn reside(&self, launch: &Launch) -> Box<dyn Residency> {
        until(|| self.try_reside(launch).unwrap())
    }

    /// Has another thread start each launch again whenever it ends, until `test` has returned.
    pub fn keeping<T>(&self, launches: &[Launch], test: impl FnOnce() -> T) -> T {
        struct Over<'a>(&'a AtomicBool);
        impl Drop for Over<'_> {
            fn drop(&mut self) {
                self.0.store(true, Ordering::Relaxed);
            }
        }

        let is_over = AtomicBool::new(false);
        let keep = || {
            let mut running: Vec<Option<Box<dyn Residency>>> =
                launches.iter().map(|_| None).collect();
            while !is_over.load(Ordering::Relaxed) {
                for (residency, launch) in running.iter_mut().zip(launches) {
                    if (residency.as_ref()).is_none_or(|old| old.has_ended().unwrap()) {
                        *residency = self.try_reside(launch).unwrap();
                    }
                }
                thread::sleep(Duration::from_micros(20));
            }
        };
        thread::scope(|scope| {
            scope.spawn(keep);
            let _over = Over(&is_over);
            test()
        })
    }
}
