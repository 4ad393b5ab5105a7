//! Carries what kernels print to the host. `prelude/prints.cuh` is the device's side.
//!
//! Each launch or run of a graph that can print has a *log* in pinned memory. A thread reserves a
//! line's words with one atomic add, so lines that are ordered on the device are in order in the
//! log. As atomics are not safe across the bus, the counts are in the lane's device memory: they
//! are cleared before the work, and copied to the head of the log after it. The host reads a log
//! only once its work has ended, well or badly, and so never sees half a line. A resident launch
//! copies and clears its own counts.
//!
//! | Words | Contents |
//! |---|---|
//! | 1 | The number of words reserved, which may be more than there are |
//! | 1 | The number of lines for which there was no room |
//! | For each line | The site and the thread, then the step and the block, then each value |

use std::collections::VecDeque;
use std::io::{self, Write};
use std::sync::Arc;

use parking_lot::Mutex;
use warploom_hal::{Direction, Event};
use warploom_ir::{Kernel, MAX_MESSAGE_VALUES, PrintSite, Waves};

use crate::driver::{Current, DeviceRows, Outcome, Pinned, PinnedPool, WORD};
use crate::schedule::Slot;

const LOG_BYTES: usize = 4 << 20;
const HEAD_WORDS: usize = 2;
const MAX_LINE_WORDS: usize = 2 + MAX_MESSAGE_VALUES;

/// A wave can have more blocks than a grid.
const BLOCK_BITS: u32 = 40;
const _: () = assert!(Waves::MOST_BLOCKS < 1 << BLOCK_BITS);

/// A line is kept if it starts within this many words.
pub(crate) const CAPACITY_WORDS: usize = LOG_BYTES / WORD - HEAD_WORDS - MAX_LINE_WORDS;

/// The most logs in use at once.
const MAX_LOGS: usize = 16;

/// What turns one kernel's logs into text.
#[derive(Debug)]
pub(crate) struct Script {
    kernel_name: String,
    sites: Vec<PrintSite>,
}

impl Script {
    pub fn of(kernel: &Kernel) -> Self {
        Self {
            kernel_name: kernel.name.clone(),
            sites: kernel.print_sites.items().to_vec(),
        }
    }
}

/// The latest work that prints.
#[derive(Debug, Default)]
pub(crate) struct Turns(Mutex<VecDeque<Event>>);

impl Turns {
    /// Notes new work that prints, and gives the work that must end before it takes a log.
    pub fn take(&self, event: &Event) -> Option<Event> {
        let mut latest = self.0.lock();
        latest.push_back(event.clone());
        (latest.len() > MAX_LOGS).then(|| latest.pop_front())?
    }
}

#[derive(Debug)]
pub(crate) struct Log(Pinned);

impl Log {
    /// Makes one whose head the device is to write.
    pub fn new(current: Current, pinned: &Arc<PinnedPool>) -> Outcome<Self> {
        pinned.take(current, LOG_BYTES).map(Self)
    }

    /// Queues what comes before the work that prints.
    pub fn open(slot: &Slot<'_>) -> Outcome<Self> {
        let log = Self::new(slot.current, slot.pinned)?;
        // SAFETY: the counts are this lane's, whose work runs one piece at a time.
        unsafe { (slot.stream).clear(slot.current, slot.log_counts(), HEAD_WORDS * WORD) }?;
        Ok(log)
    }

    pub fn lines(&self) -> u64 {
        self.0.address(HEAD_WORDS)
    }

    /// Queues what comes after that work.
    ///
    /// # Safety
    ///
    /// The log is kept until the slot's work has ended.
    pub unsafe fn close(&self, slot: &Slot<'_>) -> Outcome {
        let counts = DeviceRows::one(slot.log_counts(), HEAD_WORDS * WORD);
        // SAFETY: the head has the size of the counts, and the caller keeps it.
        unsafe { (slot.stream).copy(slot.current, Direction::Download, self.0.as_ptr(), counts) }
    }

    /// Prints the lines of one launch.
    ///
    /// # Safety
    ///
    /// It has ended.
    pub unsafe fn show_for(&self, script: &Script) {
        let name = format!("kernel `{}`", script.kernel_name);
        // SAFETY: the caller has seen it end.
        unsafe { self.show(|_| Some(script), &name) };
    }

    /// Prints the lines. `script` gives each step's, and `name` says whose lines were lost.
    ///
    /// # Safety
    ///
    /// The work has ended.
    pub unsafe fn show<'s>(&self, script: impl Fn(usize) -> Option<&'s Script>, name: &str) {
        // SAFETY: the work has ended, and the head was written after the lines.
        let [reserved_words, lost_lines] = unsafe { [0, 1].map(|word| self.0.read(word)) };
        let stored = (reserved_words as usize).min(CAPACITY_WORDS + MAX_LINE_WORDS);
        // SAFETY: the work has ended, and these words are inside the log.
        let mut rest = unsafe { self.0.words(HEAD_WORDS..HEAD_WORDS + stored) };
        while stored - rest.len() < CAPACITY_WORDS
            && let Some(after_line) = show_line(rest, &script)
        {
            rest = after_line;
        }
        if lost_lines > 0 {
            report_loss(lost_lines, name);
        }
    }
}

/// Prints the line that `words` start with, and gives the words after it.
fn show_line<'s>(words: &[u64], script: impl Fn(usize) -> Option<&'s Script>) -> Option<&[u64]> {
    let (&[first, second], rest) = words.split_first_chunk()?;
    let (site, thread) = ((first >> 32) as usize, first as u32);
    let (step, block) = ((second >> BLOCK_BITS) as usize, second % (1 << BLOCK_BITS));
    let site = script(step)?.sites.get(site)?;
    let (values, rest) = rest.split_at_checked(site.message.value_types().count())?;
    warploom_hal::print(site, block, thread, values);
    Some(rest)
}

fn report_loss(lines: u64, name: &str) {
    let lost = if lines == 1 { "line was" } else { "lines were" };
    // A closed stream is no reason to fail a task.
    let _ = writeln!(
        io::stderr(),
        "warploom: {lines} {lost} lost from what {name} printed, as a launch on CUDA has {} MiB \
         for its prints; print from fewer threads",
        LOG_BYTES >> 20
    );
}
