//! Runs the [`Waves`] of a launch, one member after another.
//!
//! The worker that ends a member goes on to the next. It runs `open` and `steer` itself, and a child
//! is a launch like any other, with as many blocks as the queue says.

use warploom_hal::{Fault, Program};
use warploom_ir::Waves;

use crate::launch::{CpuLaunch, LaunchState};

/// The members that follow a root.
pub(crate) struct CpuWaves {
    /// The position of the queue among the buffers.
    queue: usize,
    others: Vec<Program>,
}

/// A child's part of a wave.
pub(crate) struct ChildLaunch {
    pub launch: CpuLaunch,
    /// Its position among the members.
    pub member: usize,
}

impl CpuWaves {
    pub fn new(waves: &Waves, others: Vec<Program>) -> Self {
        let queue = waves.queue.index();
        Self { queue, others }
    }

    /// Runs what comes before `root`.
    ///
    /// # Safety
    ///
    /// These are the root's waves, for which the promises of [`CpuLaunch::run`] hold. No member is
    /// running.
    pub unsafe fn open(&self, root: &CpuLaunch) -> Result<(), Box<Fault>> {
        // SAFETY: the caller's promises are the same.
        unsafe { self.run_alone(root, Waves::OPEN) }
    }

    /// The launch that follows the member at `ended`, if any does.
    ///
    /// # Safety
    ///
    /// As for [`Self::open`]. That member has ended with no fault.
    pub unsafe fn next(
        &self,
        root: &CpuLaunch,
        ended: usize,
    ) -> Result<Option<ChildLaunch>, Box<Fault>> {
        let queue = root.arguments().buffers[self.queue];
        let word = |position: usize| {
            assert!(position < queue.len, "a queue has its header");
            // SAFETY: the word is within a live buffer of `u64`s, which no kernel is writing.
            unsafe { queue.start.cast::<u64>().add(position).read() }
        };
        let first_from = |first: usize| {
            (first..=self.others.len()).find_map(|member| {
                let blocks = word(Waves::BLOCKS + member - Waves::FIRST_CHILD);
                let launch = (blocks > 0).then(|| self.launch(root, member, blocks))?;
                Some(ChildLaunch { launch, member })
            })
        };
        let mut next = (ended >= Waves::FIRST_CHILD)
            .then(|| first_from(ended + 1))
            .flatten();
        while next.is_none() {
            // SAFETY: the wave is over, and the caller vouches for the rest.
            unsafe { self.run_alone(root, Waves::STEER) }?;
            if word(Waves::MORE) == 0 {
                break;
            }
            next = first_from(Waves::FIRST_CHILD);
        }
        Ok(next)
    }

    fn launch(&self, root: &CpuLaunch, member: usize, blocks: u64) -> CpuLaunch {
        let (program, arguments) = (self.others[member - 1].clone(), root.arguments());
        let settled = (member >= Waves::FIRST_CHILD).then_some(arguments.buffers[self.queue]);
        let buffers = arguments.buffers.iter().copied().chain(settled).collect();
        CpuLaunch::independent(program, blocks, arguments.params.clone(), buffers)
    }

    /// # Safety
    ///
    /// As for [`Self::open`].
    unsafe fn run_alone(&self, root: &CpuLaunch, member: usize) -> Result<(), Box<Fault>> {
        let (launch, state) = (self.launch(root, member, 1), LaunchState::default());
        // SAFETY: it has the root's buffers and a state of its own, and no barrier beyond its block.
        let _ = unsafe { launch.run(0..1, &state, &mut Vec::new()) };
        launch.fault(&state).map_or(Ok(()), Err)
    }
}
