//! Carries what kernels print to the host. `prelude/prints.cuh` is the device's side.
//!
//! Each launch of a kernel that prints has a *log* in device memory. A thread reserves a line's
//! words with one atomic add, so its lines are in its own order. The host reads a log only once its
//! launch has ended, well or badly, and so never sees half a line.
//!
//! | Words | Contents |
//! |---|---|
//! | 1 | The number of words reserved, which may be more than there are |
//! | 1 | The number of lines for which there was no room |
//! | For each line | The site and the thread, then the block, then each value |

use std::collections::VecDeque;
use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use bytemuck::cast_slice_mut;
use parking_lot::Mutex;
use warploom_hal::Result;
use warploom_ir::{Kernel, MAX_MESSAGE_VALUES, PrintSite};

use crate::driver::{Allocation, Allocator, Recorded, Transfers};

/// A line is kept if it starts within this many words.
pub(crate) const CAPACITY_WORDS: usize = 1 << 19;

const WORD_BYTES: usize = size_of::<u64>();
const LOG_HEAD_WORDS: usize = 2;
const MAX_LINE_WORDS: usize = 2 + MAX_MESSAGE_VALUES;

/// With this many logs in flight, a launch that needs another waits for the oldest.
const MAX_LOGS: usize = 32;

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

    /// Prints the line that `words` start with, and gives the words after it.
    fn show_line<'w>(&self, words: &'w [u64]) -> Option<&'w [u64]> {
        let (&[site_and_thread, block], rest) = words.split_first_chunk()?;
        let site = self.sites.get((site_and_thread >> 32) as usize)?;
        let (values, rest) = rest.split_at_checked(site.message.value_types().count())?;
        warploom_hal::print(site, block, site_and_thread as u32, values);
        Some(rest)
    }

    fn report_loss(&self, lines: u64) {
        let (name, mebibytes) = (&self.kernel_name, (CAPACITY_WORDS * WORD_BYTES) >> 20);
        let lost = if lines == 1 { "line was" } else { "lines were" };
        // A closed stream is no reason to fail a task.
        let _ = writeln!(
            io::stderr(),
            "warploom: {lines} {lost} lost from what kernel `{name}` printed, as a launch on CUDA \
             has {mebibytes} MiB for its prints; print from fewer threads"
        );
    }
}

/// The log of a launch that is queued, or whose lines are yet to be shown.
#[derive(Debug)]
struct Pending {
    log: Allocation,
    script: Arc<Script>,
    end: Arc<Recorded>,
}

#[derive(Debug, Default)]
struct Logs {
    /// In the order of the compute stream.
    pending: VecDeque<Pending>,
    spare: Vec<Allocation>,
}

/// The number of logs that a device has had up to some launch.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Ticket(u64);

/// The logs of one device.
#[derive(Debug)]
pub(crate) struct Prints {
    allocator: Arc<Allocator>,
    transfers: Arc<Transfers>,
    /// Held while lines are shown, so that no wait returns before another thread has shown its own.
    logs: Mutex<Logs>,
    /// Counts of logs. They change under the lock, and spare it where nothing is left to show.
    queued: AtomicU64,
    shown: AtomicU64,
}

impl Prints {
    pub fn new(allocator: Arc<Allocator>, transfers: Arc<Transfers>) -> Self {
        Self {
            allocator,
            transfers,
            logs: Mutex::default(),
            queued: AtomicU64::new(0),
            shown: AtomicU64::new(0),
        }
    }

    /// Stands for all the logs so far.
    pub fn ticket(&self) -> Ticket {
        Ticket(self.queued.load(Ordering::Relaxed))
    }

    /// Gives an empty log to `launch`, which queues a kernel and returns its end.
    pub fn with_log(
        &self,
        script: &Arc<Script>,
        launch: impl FnOnce(&Allocation) -> Result<Arc<Recorded>>,
    ) -> Result<(Ticket, Arc<Recorded>)> {
        let mut logs = self.logs.lock();
        self.show_oldest(&mut logs, MAX_LOGS - 1)?;
        let log = match logs.spare.pop() {
            Some(log) => log,
            None => {
                let words = LOG_HEAD_WORDS + CAPACITY_WORDS + MAX_LINE_WORDS;
                self.allocator.allocate(words * WORD_BYTES)?
            }
        };
        log.reset(LOG_HEAD_WORDS * WORD_BYTES)?;
        let end = launch(&log)?;
        logs.pending.push_back(Pending {
            log,
            script: Arc::clone(script),
            end: Arc::clone(&end),
        });
        self.queued.fetch_add(1, Ordering::Relaxed);
        Ok((self.ticket(), end))
    }

    /// Shows the lines of those of the ticket's launches that have ended.
    pub fn show_finished(&self, ticket: Ticket) -> Result<()> {
        if self.is_shown(ticket) {
            return Ok(());
        }
        self.show_oldest(&mut self.logs.lock(), MAX_LOGS)
    }

    /// The same, unless that means waiting for another thread. Says whether all have been shown.
    pub fn try_show_finished(&self, ticket: Ticket) -> bool {
        if !self.is_shown(ticket)
            && let Some(mut logs) = self.logs.try_lock()
        {
            // A device that cannot copy fails the next wait too.
            let _ = self.show_oldest(&mut logs, MAX_LOGS);
        }
        self.is_shown(ticket)
    }

    fn is_shown(&self, ticket: Ticket) -> bool {
        // Acquires the writing of the lines, so that the caller's own output follows them.
        self.shown.load(Ordering::Acquire) >= ticket.0
    }

    /// Shows the logs that are finished, and enough others to leave at most `left`.
    fn show_oldest(&self, logs: &mut Logs, left: usize) -> Result<()> {
        while let Some(oldest) = logs.pending.front()
            && (logs.pending.len() > left || oldest.end.is_done())
        {
            let outcome = self.show(oldest);
            let log = logs.pending.pop_front().map(|oldest| oldest.log);
            self.shown.fetch_add(1, Ordering::Release);
            outcome?;
            logs.spare.extend(log);
        }
        Ok(())
    }

    fn show(&self, Pending { log, script, end }: &Pending) -> Result<()> {
        // A fault in the log's own status only served to stop the kernel.
        let read = |words: &mut [u64]| self.transfers.read(log, Some(end), cast_slice_mut(words));
        let mut head = [0; LOG_HEAD_WORDS];
        read(&mut head)?;
        let [reserved_words, lost_lines] = head;
        if reserved_words > 0 {
            let stored = (reserved_words as usize).min(CAPACITY_WORDS + MAX_LINE_WORDS);
            let mut words = vec![0; LOG_HEAD_WORDS + stored];
            read(&mut words)?;
            let mut rest = &words[LOG_HEAD_WORDS..];
            while stored - rest.len() < CAPACITY_WORDS
                && let Some(after_line) = script.show_line(rest)
            {
                rest = after_line;
            }
        }
        if lost_lines > 0 {
            script.report_loss(lost_lines);
        }
        Ok(())
    }
}

impl Drop for Prints {
    fn drop(&mut self) {
        // If the device is lost, so are its logs.
        let _ = self.show_oldest(&mut self.logs.lock(), 0);
    }
}
