//! How workers come to a grid, share its bands, and leave.

use std::hint;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use parking_lot::MutexGuard;

use super::{Grid, NOBODY, OVER, Slot, State};
use crate::launch::Verdict;
use crate::phases::Barrier;
use crate::phases::tally::Tally;
use crate::pool::poll;
use crate::runner::Runner;

/// How long a band is left for the worker that had it. A launch whose phases are shorter stays on
/// one core, where it is fastest.
const PATIENCE: Duration = Duration::from_micros(2);

impl Grid {
    /// Runs phases as the worker with this number, for as long as there is something to do.
    /// `is_needed` says whether its pool has other work. One caller is given the launch's verdict.
    ///
    /// # Safety
    ///
    /// Until then the buffers are live, and the promises of [`warploom_hal::Device::launch`] hold.
    pub unsafe fn attend(
        self: &Arc<Self>,
        worker: usize,
        is_needed: impl Fn() -> bool,
    ) -> Option<Verdict> {
        // SAFETY: it runs only this grid's bands, and none can be claimed once there is a verdict.
        let mut runner = unsafe { Runner::new(self.host.launch()) };
        let all = 0..self.bands.len();
        let is_own = |&band: &usize| [worker, NOBODY].contains(&self.holders[band].load(Relaxed));
        loop {
            let phase = self.phase();
            if phase == OVER {
                return self.state.0.lock().verdict.take();
            }
            let has_run = self.run(phase, all.clone().filter(is_own), worker, &mut runner);
            let is_called_away = || self.phase() != phase || is_needed();
            spin_briefly(is_called_away);
            if self.phase() == phase {
                // From the far end, so as to take what their holders would come to last.
                self.run(phase, all.clone().rev(), worker, &mut runner);
                poll(|| is_called_away().then_some(()));
            }
            if self.phase() == phase || (!has_run && is_needed()) {
                self.leave(phase);
                return None;
            }
        }
    }

    /// Runs those of `bands` that it can claim, and returns whether there were any.
    fn run(
        self: &Arc<Self>,
        phase: u64,
        bands: impl Iterator<Item = usize>,
        worker: usize,
        runner: &mut Runner<'_>,
    ) -> bool {
        let (mut finished, mut tally) = (0, Tally::default());
        for number in bands {
            let (Slot { claimed, band }, holder) = (&self.bands[number].0, &self.holders[number]);
            if claimed.load(Relaxed) >= phase || claimed.fetch_max(phase, Relaxed) >= phase {
                continue;
            }
            if holder.load(Relaxed) != worker {
                holder.store(worker, Relaxed);
            }
            let barrier = match self.phase.0.is_open.load(Relaxed) {
                true => Barrier::Open,
                false => Barrier::Shut,
            };
            band.lock().run(runner, barrier, &mut tally);
            finished += 1;
        }
        if finished > 0 {
            self.hand_in(finished, tally);
        }
        finished > 0
    }

    /// Summons workers until there are `wanted`.
    pub(super) fn muster(self: &Arc<Self>, mut state: MutexGuard<'_, State>, wanted: usize) {
        let missing = wanted.saturating_sub(state.attendants);
        state.attendants += missing;
        drop(state);
        for _ in 0..missing {
            self.host.summon(Arc::clone(self));
        }
    }

    /// Lets go a worker that has nothing more to claim in `phase`. If another has begun, that counts
    /// on this worker, which so goes to the back of its pool's queue.
    fn leave(self: &Arc<Self>, phase: u64) {
        let mut state = self.state.0.lock();
        if self.phase() == phase {
            state.attendants -= 1;
        } else {
            drop(state);
            self.host.summon(Arc::clone(self));
        }
    }
}

/// Waits until `is_done`, or for [`PATIENCE`].
fn spin_briefly(is_done: impl Fn() -> bool) {
    let mut start = None;
    while !is_done() && start.get_or_insert_with(Instant::now).elapsed() < PATIENCE {
        hint::spin_loop();
    }
}
