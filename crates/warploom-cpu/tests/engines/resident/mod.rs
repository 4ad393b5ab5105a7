//! Resident launches.

mod checked;
mod cycles;
mod endings;
mod faults;
mod keepers;
mod neighbours;

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;

use warploom_cpu::CpuDevice;
use warploom_hal::{Device, KernelId, Launch, Mapped, Residency, Venue};
use warploom_ir::BinaryOp::{Add, Mul};
use warploom_ir::*;

use crate::harness::{devices, eventually, optimised, view_of};
use crate::writing::*;

const KERNEL: KernelId = KernelId(7);

/// The rows of the words that the host shares with a kernel. Each has a word for each block.
#[derive(Clone, Copy)]
enum Row {
    Asked,
    Answered,
    Count,
}

use Row::*;

const MAX_BLOCKS: u64 = 64;

/// A kernel's buffers.
#[derive(Clone, Copy)]
struct Words {
    of_cycles: Memory,
    mapped: Memory,
}

impl Words {
    fn of(self, b: &mut Builder, row: Row, block: Operand) -> Address {
        at(
            self.mapped,
            b.binary(Add, word(row as u64 * MAX_BLOCKS), block),
        )
    }

    fn get(self, b: &mut Builder, row: Row) -> Operand {
        let own = self.of(b, row, BLOCK);
        b.acquire(own)
    }

    fn set(self, b: &mut Builder, row: Row, value: Operand) {
        let own = self.of(b, row, BLOCK);
        b.release(own, value);
    }

    /// Adds 1 to the block's count, and gives the sum.
    fn count(self, b: &mut Builder) -> Operand {
        let old = self.get(b, Count);
        let new = b.binary(Add, old, word(1));
        self.set(b, Count, new);
        new
    }

    /// Spins until the host asks the block for 1.
    fn wait_to_be_asked(self, b: &mut Builder) {
        let own = self.of(b, Asked, BLOCK);
        b.wait_for(own, word(1));
    }

    fn of_cycle(self, b: &mut Builder, position: usize) -> Address {
        let first = b.binary(Mul, BLOCK, word(Cycles::STRIDE as u64));
        at(self.of_cycles, b.binary(Add, first, word(position as u64)))
    }

    fn end(self, b: &mut Builder, end: CycleEnd) {
        let own = self.of_cycle(b, Cycles::END);
        b.store(own, word(end as u64));
    }
}

fn resident(block_size: u32, cycle: impl FnOnce(&mut Builder, Words)) -> Kernel {
    let mut b = Builder::new("resident", block_size);
    let (of_cycles, mapped) = (b.buffer(), b.buffer());
    let Memory::Buffer(words) = of_cycles else {
        unreachable!("it is a buffer");
    };
    b.kernel.cycles = Some(Cycles { words });
    cycle(&mut b, Words { of_cycles, mapped });
    optimised(b)
}

/// A kernel in which only the first thread of each block does anything.
fn solo(cycle: impl FnOnce(&mut Builder, Words)) -> Kernel {
    resident(32, |b, words| {
        let is_first = b.equals(THREAD, 0);
        b.when(is_first, |b| cycle(b, words));
    })
}

/// Counts its cycles, each of which works.
fn tireless() -> Kernel {
    solo(|b, words| {
        words.count(b);
        words.end(b, CycleEnd::Worked);
    })
}

/// Counts a cycle, spins until it is asked, answers, and is idle.
fn spinner() -> Kernel {
    solo(|b, words| {
        words.count(b);
        words.wait_to_be_asked(b);
        words.set(b, Answered, word(1));
        words.end(b, CycleEnd::Idle);
    })
}

fn on_each_device(test: impl Fn(CpuDevice)) {
    for workers in [1, 3] {
        for device in devices(workers) {
            println!("{} with {workers} workers", device.info().engine);
            test(device);
        }
    }
}

/// A launch that can be made resident any number of times.
struct Host {
    launch: Launch,
    mapped: Mapped,
}

impl Host {
    fn new(device: &dyn Device, kernel: &Kernel, blocks: u64) -> Self {
        let mapped = device.allocate_mapped(3 * MAX_BLOCKS as usize).unwrap();
        let of_cycles = view_of(&vec![u64::MAX; blocks as usize * Cycles::STRIDE]);
        let launch = Launch {
            program: device.compile(kernel, KERNEL).unwrap(),
            blocks,
            params: Vec::new(),
            views: vec![of_cycles, mapped.view()],
            venue: Venue::default(),
        };
        Self { launch, mapped }
    }

    fn try_reside(&self, device: &dyn Device) -> warploom_hal::Result<Box<dyn Residency>> {
        // SAFETY: the kernels keep to their blocks' words, which the host uses only atomically, and no
        // test starts a launch again before it has ended.
        unsafe { device.reside(&self.launch) }
            .map(|residency| residency.expect("nothing goes first"))
    }

    fn reside(&self, device: &dyn Device) -> Box<dyn Residency> {
        self.try_reside(device).unwrap()
    }

    fn word(&self, row: Row, block: u64) -> &AtomicU64 {
        &self.mapped.words()[(row as u64 * MAX_BLOCKS + block) as usize]
    }

    fn get(&self, row: Row, block: u64) -> u64 {
        self.word(row, block).load(SeqCst)
    }

    fn row(&self, row: Row) -> Vec<u64> {
        Vec::from_iter((0..self.launch.blocks).map(|block| self.get(row, block)))
    }

    fn ask(&self, block: u64, value: u64) {
        self.word(Asked, block).store(value, SeqCst);
    }

    /// Waits until the block's count has risen by this much.
    fn see_count_rise(&self, block: u64, rise: u64) {
        let wanted = self.get(Count, block) + rise;
        eventually(|| self.get(Count, block) >= wanted);
    }

    fn see_each_block_begin(&self) {
        eventually(|| !self.row(Count).contains(&0));
    }
}

fn has_ended(residency: &dyn Residency) -> bool {
    residency.has_ended().unwrap()
}

/// Waits for an end with no faults.
fn see_end(residency: &dyn Residency) {
    eventually(|| has_ended(residency));
    assert_eq!(residency.take_faults(), []);
}
