//! Barriers that reach beyond the block, meetings and units.

mod grid_barriers;
mod meetings;
mod spins;
mod units;

use warploom_hal::{
    Concurrency, Device, Event, KernelId, Launch, Order, Program, Result, Share, Unit, Venue, View,
};
use warploom_ir::BinaryOp::{Add, Rem};
use warploom_ir::{Builder, Op, Reach};

use crate::harness::{optimised, view_of};
use crate::writing::*;

const GRID_BARRIER: Op = Op::Barrier(Reach::Grid);
const PLACES_BARRIER: Op = Op::Barrier(Reach::Places);

/// Turns a ring of words by one place a round. Its params are the first thread's position, the
/// length of the ring and the rounds.
fn rotate(block_size: u32, barrier: &Op) -> Builder {
    let mut b = Builder::new("rotate", block_size);
    let (ring, [first, len, rounds], rank) = (b.buffer(), [(); 3].map(|()| b.param()), b.rank());
    let own = b.binary(Add, first, rank);
    let next = b.binary(Add, own, word(1));
    let next = b.binary(Rem, next, len);
    b.times(rounds, |b, _| {
        let taken = b.load(at(ring, next));
        b.push(barrier.clone());
        b.store(at(ring, own), taken);
        b.push(barrier.clone());
    });
    b
}

/// The numbers below `len`, after this many rounds of [`rotate`].
fn rotated(len: u64, rounds: u64) -> Vec<u64> {
    (0..len).map(|index| (index + rounds) % len).collect()
}

fn ring(len: u64) -> View {
    view_of(&rotated(len, 0))
}

fn compile(device: &dyn Device, kernel: Builder) -> Program {
    device.compile(&optimised(kernel), KernelId(0)).unwrap()
}

fn cooperative(
    program: &Program,
    unit: Option<&Unit>,
    blocks: u64,
    params: &[u64],
    view: &View,
) -> Launch {
    Launch {
        program: program.clone(),
        blocks,
        params: params.to_vec(),
        views: vec![view.clone()],
        venue: Venue {
            unit: unit.cloned(),
            concurrency: Concurrency::Cooperative,
            seat: None,
        },
    }
}

fn queue(device: &dyn Device, launch: Launch, order: Order<'_>) -> Event {
    // SAFETY: each test sizes its views for its kernels, and orders their conflicts by events,
    // barriers or atomics.
    unsafe { device.launch(launch, order) }.unwrap()
}

fn unit(device: &dyn Device, path: &[Share]) -> Result<Unit> {
    // SAFETY: the CPU refuses a stream without using it.
    unsafe { device.unit(path) }
}
