//! One launch under the checker, from its roots to the last of its descendants.
//!
//! What threads do may depend on who got to an atomic first. Such a launch is run a second time, in the
//! opposite order and on copies of what it writes, so that of any two blocks or warps each goes first.

use std::slice;
use std::sync::Arc;

use parking_lot::Mutex;
use warploom_hal::{Cause, Fault};
use warploom_ir::{Access, Location, Memory, Waves};

use super::Checked;
use super::copies::Copies;
use super::schedule::{Direction, Schedule};
use super::turns::{self, Watched};
use super::watch::{Halt, Life, Post, Watch};
use crate::engine::{Observer, Report};
use crate::launch::CpuLaunch;
use crate::turns::Block;

impl CpuLaunch {
    pub(super) fn checked(&self) -> &Checked {
        let checked = self.program().checked.as_ref();
        checked.expect("the checker is given only its own programs")
    }

    pub(super) fn places_meet(&self) -> bool {
        self.checked().member.kernel.remarks.places_meet
    }

    pub(super) fn most_residents(&self) -> usize {
        let kernel = &self.checked().member.kernel;
        (self.program()).most_residents(kernel.shared_bytes(&self.arguments().params))
    }

    /// A block's first thread that spins, and its loop.
    pub(super) fn spinner(&self, block: &Block) -> Option<(usize, Location)> {
        let (thread, position) = block.first_spinner(self.program().rules.as_ref()?)?;
        Some((thread, self.checked().member.kernel.loops()[position]))
    }
}

/// Runs a launch, given its root on each place in order.
///
/// # Safety
///
/// The buffers are live, and the promises of [`warploom_hal::Device::launch`] hold for all the roots
/// together. Their queues, if they have any, have been opened.
pub(crate) unsafe fn run(roots: &[CpuLaunch]) -> Result<(), Box<Fault>> {
    let checker = &roots[0].checked().checker;
    let plan = deserves_second_run(roots).then(|| Copies::bytes_for(roots));
    let spent = plan.unwrap_or(0);
    let copies = match plan.filter(|&bytes| bytes <= checker.settings.memory_limit) {
        // SAFETY: the caller's promises are the same.
        Some(_) => Some(unsafe { Copies::of(roots) }?),
        // If they are too large, the first run is refused for what it is charged.
        None => None,
    };
    // SAFETY: as above.
    let first = unsafe { Run::new(roots, Life::Once, Direction::Forwards) };
    // SAFETY: as above.
    let outcome = unsafe { first.complete(roots, spent) };
    for (member, costs) in first.watch.lock().take_costs() {
        checker.profile.add(&member, &costs);
    }
    drop(first);
    let Some(Copies { roots, .. }) = &outcome.map(|()| copies)? else {
        return Ok(());
    };
    // SAFETY: these write only the copies, which nothing else uses, and read what the first did.
    match unsafe { Run::new(roots, Life::Once, Direction::Backwards).complete(roots, spent) } {
        // Any other fault is of results that nobody asked for.
        Err(fault) if matches!(fault.cause, Cause::Findings | Cause::Refusal) => Err(fault),
        _ => Ok(()),
    }
}

/// A resident launch, with a watch that lasts as long as it does.
///
/// # Safety
///
/// As for [`Watch::new`].
pub(crate) unsafe fn watch_stay(launch: CpuLaunch) -> warploom_hal::Result<CpuLaunch> {
    if launch.program().checked.is_none() {
        return Ok(launch);
    }
    // SAFETY: the caller's promises are the same.
    let run = unsafe {
        Run::new(
            slice::from_ref(&launch),
            Life::Resident,
            Direction::Forwards,
        )
    };
    let refusal = |fault: Box<Fault>| {
        warploom_hal::Error::Invalid(fault.text.unwrap_or_default().to_string())
    };
    run.watch(launch, 0).map(|own| own.launch).map_err(refusal)
}

struct Run {
    watch: Arc<Mutex<Watch>>,
    schedule: Schedule,
}

impl Run {
    /// # Safety
    ///
    /// As for [`Watch::new`].
    unsafe fn new(roots: &[CpuLaunch], life: Life, direction: Direction) -> Self {
        let mut settings = roots[0].checked().checker.settings;
        // A line's cost is counted once, and an actor's idle polls are nobody's.
        settings.profiles &= (life, direction) == (Life::Once, Direction::Forwards);
        let seed = settings.seed;
        Self {
            // SAFETY: the caller's promises are the same.
            watch: Arc::new(Mutex::new(unsafe { Watch::new(roots, settings, life) })),
            schedule: Schedule { seed, direction },
        }
    }

    fn watch(&self, launch: CpuLaunch, place: usize) -> Result<Watched, Box<Fault>> {
        let post = Arc::new(Post::new(&self.watch, &launch, place, self.schedule));
        post.open(launch.blocks())
            .map_err(|report| post.fault(&report))?;
        let launch = launch.observed_by(Arc::clone(&post) as _);
        Ok(Watched { launch, post })
    }

    /// `spent` counts against the memory limit.
    ///
    /// # Safety
    ///
    /// As for [`run`].
    unsafe fn complete(&self, roots: &[CpuLaunch], spent: usize) -> Result<(), Box<Fault>> {
        let watched =
            (roots.iter().enumerate()).map(|(place, root)| self.watch(root.clone(), place));
        let watched: Vec<_> = watched.collect::<Result<_, _>>()?;
        let halted = |halt: Halt| Box::new(watched[0].post.fault(&Box::<Report>::from(halt)));
        let charged = self.watch.lock().charge(spent);
        charged.map_err(halted)?;
        // SAFETY: the caller's promises are the same.
        unsafe { self.take_turns(&watched) }?;
        for (place, root) in roots.iter().enumerate() {
            let (waves, mut ended) = (root.program().waves.as_ref(), Waves::ROOT);
            while let Some(waves) = waves
                // SAFETY: as above, and the member before has ended with no fault.
                && let Some(child) = unsafe { waves.next(root, ended) }?
            {
                ended = child.member;
                self.watch.lock().begin_wave();
                // SAFETY: a child has its root's buffers.
                unsafe { self.take_turns(&[self.watch(child.launch, place)?]) }?;
            }
        }
        let has_findings = self.watch.lock().has_findings();
        match has_findings {
            true => Err(halted(Halt)),
            false => Ok(()),
        }
    }

    /// # Safety
    ///
    /// As for [`turns::run`].
    unsafe fn take_turns(&self, launches: &[Watched]) -> Result<(), Box<Fault>> {
        // SAFETY: the caller's promises are the same.
        let outcome = unsafe { turns::run(launches, &self.watch, self.schedule) };
        outcome.map_err(|(position, report)| Box::new(launches[position].post.fault(&report)))
    }
}

fn deserves_second_run(roots: &[CpuLaunch]) -> bool {
    let Checked { member, family, .. } = roots[0].checked();
    let (kernel, has_waves) = (&member.kernel, roots[0].program().waves.is_some());
    // The runtime's own memory may be in use meanwhile, unless it is a queue or a history.
    let can_be_copied = |(handle, buffer): (_, &warploom_ir::Buffer)| {
        buffer.access != Access::ReadWrite
            || kernel
                .remarks
                .variables
                .contains_key(&Memory::Buffer(handle))
    };
    let has_company = roots.len() > 1 || roots[0].blocks() > 1 || kernel.warps() > 1;
    family.heeds_others && (has_waves || has_company && kernel.buffers.iter().all(can_be_copied))
}
