//! What one piece of work leaves for the host and for later work to read.

use std::mem::offset_of;
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use warploom_hal::{Cause, Fault, KernelId, Report};
use warploom_ir::MAX_MESSAGE_VALUES;

use super::{Mark, Run};
use crate::driver::{Pinned, WORD};

const FAILED: u64 = 2;
const SPLIT_BARRIER: u64 = u64::MAX;
const ROLL_CALL: u64 = u64::MAX - 1;

/// A record has the cause, the block, and the member and the thread, before its values.
const RECORD_HEAD_WORDS: usize = 3;

/// The start of a ledger, and the twin of the prelude's `Ledger`.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Head {
    pub run: Run,
    /// In a graph: the ledger of its next run, and the guards from outside it.
    pub next: u64,
    pub guards: u64,
    pub guard_count: u64,
    /// Whether any step is.
    pub is_spoilt: u64,
    pub rounds: u64,
}

const HEAD_WORDS: usize = size_of::<Head>() / WORD;
const IS_SPOILT: usize = offset_of!(Head, is_spoilt) / WORD;
const ROUNDS: usize = offset_of!(Head, rounds) / WORD;

/// What a kernel's faults need of a ledger.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Room {
    pub kernel: KernelId,
    pub values: usize,
}

impl Room {
    /// The size of a record.
    pub fn words(self) -> usize {
        RECORD_HEAD_WORDS + self.values
    }

    pub fn read_fault(self, record: &[u64]) -> Fault {
        let mut values = [0; MAX_MESSAGE_VALUES];
        values[..self.values].copy_from_slice(&record[RECORD_HEAD_WORDS..self.words()]);
        Fault {
            kernel: KernelId(self.kernel.0.wrapping_add((record[2] >> 32) as u32)),
            cause: match record[0] {
                SPLIT_BARRIER => Cause::SplitBarrier,
                ROLL_CALL => Cause::RollCall,
                site => Cause::Check(site as u32),
            },
            block: record[1],
            thread: record[2] as u32,
            values,
            text: None,
        }
    }
}

/// Where things are in the ledgers of some steps.
#[derive(Debug)]
pub(crate) struct Layout {
    /// How far each step's record is from the first mark, and its room if it is our kernel.
    records: Vec<(usize, Option<Room>)>,
    pub bytes: usize,
}

impl Layout {
    pub fn new(steps: impl ExactSizeIterator<Item = Option<Room>>) -> Arc<Self> {
        let mut end = steps.len();
        let place = |room: Option<Room>| {
            let start = end;
            end += room.map_or(0, Room::words);
            (start, room)
        };
        let records = steps.map(place).collect();
        let bytes = (HEAD_WORDS + end) * WORD;
        Arc::new(Self { records, bytes })
    }

    pub fn steps(&self) -> usize {
        self.records.len()
    }

    /// The `record` of a step's [`Header`](super::Header).
    pub fn record(&self, step: usize) -> u64 {
        self.records[step].0 as u64
    }

    /// How far a step's mark is from the start of the ledger, in bytes.
    pub fn mark_distance(step: usize) -> u64 {
        ((HEAD_WORDS + step) * WORD) as u64
    }
}

#[derive(Debug)]
pub(crate) struct Ledger {
    pub(super) memory: Pinned,
    pub(super) serial: u64,
    pub(super) layout: Arc<Layout>,
}

impl Ledger {
    /// Makes one in which every step is sound.
    pub fn new(mut memory: Pinned, layout: &Arc<Layout>, head: Head) -> Arc<Self> {
        let (start, rest) = memory.words_mut().split_at_mut(HEAD_WORDS);
        start.copy_from_slice(bytemuck::cast_slice(&[head]));
        rest[..layout.steps()].fill(0);
        Arc::new(Self {
            memory,
            serial: head.run.serial,
            layout: Arc::clone(layout),
        })
    }

    pub fn mark(self: &Arc<Self>, step: usize) -> Mark {
        assert!(
            step < self.layout.steps(),
            "a guard names a step that exists"
        );
        let (ledger, word) = (Arc::clone(self), HEAD_WORDS + step);
        Mark { ledger, word }
    }

    /// The mark that is set if any step's is.
    pub fn overall_mark(self: &Arc<Self>) -> Mark {
        let (ledger, word) = (Arc::clone(self), IS_SPOILT);
        Mark { ledger, word }
    }

    /// Each step's mark, or none if all are sound.
    ///
    /// # Safety
    ///
    /// The work has ended.
    pub(super) unsafe fn marks(&self) -> &[u64] {
        // SAFETY: only that work writes the ledger.
        unsafe {
            match self.memory.read(IS_SPOILT) {
                0 => &[],
                _ => (self.memory).words(HEAD_WORDS..HEAD_WORDS + self.layout.steps()),
            }
        }
    }

    /// # Safety
    ///
    /// The work has ended.
    pub unsafe fn report(&self) -> Report {
        // SAFETY: only that work writes the ledger.
        let (words, marks) =
            unsafe { (self.memory.words(0..self.layout.bytes / WORD), self.marks()) };
        let failed = marks
            .iter()
            .enumerate()
            .filter(|(_, mark)| **mark == FAILED);
        let faults = failed.filter_map(|(step, _)| {
            let (record, room) = self.layout.records[step];
            Some((step, room?.read_fault(&words[HEAD_WORDS + record..])))
        });
        Report {
            faults: faults.collect(),
            refusals: Vec::new(),
            rounds: words[ROUNDS],
            time: None,
        }
    }
}
