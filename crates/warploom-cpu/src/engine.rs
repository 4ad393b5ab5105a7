//! What the JIT and the interpreter have in common: the calls that run a batch of blocks, or a
//! single phase or step of one.

use std::ops::Range;
use std::sync::Arc;

use warploom_hal::{Cause, Fault, HostMemory, KernelId, View};
use warploom_ir::{Arena, MAX_MESSAGE_VALUES, PrintSite, WARP};

use crate::check::MarkedMemory;
use crate::frame::{Extent, Line};

/// A kernel that is ready to run.
pub(crate) trait Executable: Send + Sync {
    /// The size of a block's frame, less its shared arrays.
    fn frame_bytes(&self) -> usize;

    /// Runs `blocks` in order, as far as the first that fails. The kernel has no schedule, and no
    /// barrier that reaches beyond the block.
    ///
    /// # Safety
    ///
    /// `arguments` are this kernel's, and its buffers are live. `frame` has
    /// [`Arguments::frame_bytes`].
    unsafe fn run(&self, arguments: &Arguments, blocks: Range<u64>, frame: &mut [Line]) -> Outcome;

    /// The means to run phases of a kernel that has no schedule.
    ///
    /// # Safety
    ///
    /// As for [`Self::run`], for each frame that the phaser is given.
    unsafe fn phaser<'a>(&'a self, arguments: &'a Arguments) -> Box<Phaser<'a>>;

    /// The means to run steps of a kernel that has a schedule.
    ///
    /// # Safety
    ///
    /// As for [`Self::run`], for each frame that the stepper is given.
    unsafe fn stepper<'a>(&'a self, arguments: &'a Arguments) -> Box<Stepper<'a>>;
}

/// A result, or the fault that ends the launch.
pub(crate) type Outcome<T = ()> = Result<T, Box<Report>>;

/// Runs the block with the given rank and frame from a segment, which is the first or the one that
/// it waits for, until it ends or comes to a barrier that reaches beyond it.
pub(crate) type Phaser<'a> = dyn FnMut(u64, usize, &mut [Line]) -> Outcome<Option<Waiter>> + 'a;

/// The first thread of a block that is parked at a barrier which reaches beyond it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Waiter {
    pub block: u64,
    pub thread: usize,
    /// The position in [`Kernel::barriers`](warploom_ir::Kernel::barriers).
    pub barrier: usize,
}

/// Runs a step for the block with the given rank and frame.
pub(crate) type Stepper<'a> = dyn FnMut(u64, Step, &mut [Line]) -> Outcome + 'a;

/// One segment, for some lanes of one warp. Generated code reads it as three words.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(crate) struct Step {
    pub warp: u64,
    pub segment: u64,
    /// A [`Mask`], never empty.
    pub lanes: u64,
}

/// What hears the probes of a launch, which only the interpreter makes.
pub(crate) trait Observer: Send + Sync {
    /// A [`Note::Probe`](warploom_ir::Note::Probe). An error ends the launch.
    fn note(&self, noter: Noter, site: u16, values: &[Lanes]) -> Outcome;

    /// The order in which a block's warps go, from one barrier to the next.
    fn warp_order(&self, block: u64) -> [u8; WARP];

    /// Whether the launch is to print nothing.
    fn is_silent(&self) -> bool;

    /// The fault of a launch that has ended with this report.
    fn fault(&self, report: &Report) -> Fault;
}

/// The lanes that make a note.
#[derive(Clone, Copy)]
pub(crate) struct Noter {
    pub block: u64,
    pub warp: usize,
    pub lanes: Mask,
}

/// What a launch gives a kernel.
#[derive(Clone, Default)]
pub(crate) struct Arguments {
    pub block_count: u64,
    pub params: Vec<u64>,
    pub buffers: Vec<Span>,
    /// Where each shared array is in a block's frame.
    pub shared: Vec<Extent>,
    /// The size of a block's frame.
    pub frame_bytes: usize,
    pub observer: Option<Arc<dyn Observer>>,
}

/// A view's elements. They are aligned for one element, and for nothing wider.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Span {
    pub start: *mut u8,
    pub len: usize,
}

impl Span {
    pub fn new(view: &View, element_size: usize) -> Self {
        let marked = view.buffer.try_get::<MarkedMemory>();
        let memory: &HostMemory = marked.map_or_else(|| view.buffer.get(), |own| &own.memory);
        let room = memory.len().saturating_sub(view.offset);
        assert!(view.bytes <= room, "a view is inside its buffer");
        Self {
            start: memory.as_ptr().wrapping_add(view.offset),
            len: view.bytes / element_size,
        }
    }
}

// SAFETY: a span is only an address; its users answer for each access through it.
unsafe impl Send for Span {}
// SAFETY: as for `Send`.
unsafe impl Sync for Span {}

/// What one thread has to say at a fault or a print. Generated code writes it as an array of words.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(crate) struct Report {
    pub site: u64,
    pub block: u64,
    pub thread: u64,
    pub values: [u64; MAX_MESSAGE_VALUES],
}

impl Report {
    /// The `site` that stands for [`Cause::SplitBarrier`].
    pub const SPLIT_BARRIER: u64 = u64::MAX;
    /// The `site` that stands for [`Cause::Deadlock`].
    pub const DEADLOCK: u64 = u64::MAX - 1;
    /// The `site` with which an [`Observer`] ends a launch.
    pub const HALT: u64 = u64::MAX - 2;

    pub fn new(
        site: u64,
        block: u64,
        thread: usize,
        values: impl IntoIterator<Item = u64>,
    ) -> Self {
        let mut values = values.into_iter().fuse();
        Self {
            site,
            block,
            thread: thread as u64,
            values: std::array::from_fn(|_| values.next().unwrap_or(0)),
        }
    }

    pub fn to_fault(self, kernel: KernelId) -> Fault {
        Fault {
            kernel,
            cause: match self.site {
                Self::SPLIT_BARRIER => Cause::SplitBarrier,
                Self::DEADLOCK => Cause::Deadlock,
                Self::HALT => Cause::Findings,
                site => Cause::Check(site as u32),
            },
            block: self.block,
            thread: self.thread as u32,
            values: self.values,
            text: None,
        }
    }

    pub fn print(&self, sites: &Arena<PrintSite>) {
        let site = &sites.items()[self.site as usize];
        warploom_hal::print(site, self.block, self.thread as u32, &self.values);
    }
}

/// A bit for each lane.
pub(crate) type Mask = u32;

/// A scalar in each lane. Inactive lanes hold anything.
pub(crate) type Lanes = [u64; WARP];

/// The lanes in which a `Bool` holds.
pub(crate) fn truths(condition: &Lanes) -> Mask {
    (0..WARP).fold(0, |mask, lane| mask | (condition[lane] as Mask & 1) << lane)
}

/// The lanes in a mask, lowest first.
pub(crate) fn lanes(mut mask: Mask) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = mask.trailing_zeros() as usize;
        mask &= mask.wrapping_sub(1);
        (lane < WARP).then_some(lane)
    })
}

/// The lanes that a warp starts with.
pub(crate) fn initial_lanes(block_size: u32, warp: usize) -> Mask {
    let lanes = (block_size as usize - warp * WARP).min(WARP);
    Mask::MAX >> (WARP - lanes)
}
