//! The checker: the interpreter, with a [`watch`] on all that threads do to each other.
//!
//! 1. [`probes`] puts a note beside each access, fence, barrier and shuffle of a kernel. The
//!    interpreter only hands those on, and [`sites`] says what each means.
//! 2. One worker makes the whole of a [`run`]: a launch on all its places, with all its descendants.
//!    [`turns`] chooses the block that goes next, by a [`schedule`] that depends only on the seed.
//! 3. The watch keeps a [`shadow`] of each array, which says who last accessed each scalar and when.
//!    An access races with one of those unless its thread's [`clock`]s have reached that time.
//! 4. What it finds is folded into a [`report`], which is the launch's fault.
//!
//! Races are found from happens-before, and not from the order in which things did happen, so one
//! schedule shows nearly all. Only [`marks`] outlive a run, since tasks are ordered by the flow.

mod clock;
mod copies;
mod marks;
mod meeting;
mod probes;
mod profile;
mod report;
mod run;
mod schedule;
mod shadow;
mod sites;
mod spins;
mod turns;
mod variables;
mod watch;

use std::sync::Arc;

use warploom_hal::{LineProfile, Result};
use warploom_ir::Kernel;

pub(crate) use marks::{MarkedMemory, Marks};
pub(crate) use meeting::CheckMeeting;
use profile::Profile;
pub(crate) use run::{run, watch_stay};
use sites::{Family, Member};

/// What is asked of the checker.
#[derive(Clone, Copy, Debug)]
pub struct CheckSettings {
    /// Chooses the order of blocks and warps. With 0 they go by rank.
    pub seed: u64,
    /// The most bytes that it may keep for one launch.
    pub memory_limit: usize,
    /// Whether it counts what each line costs.
    pub profiles: bool,
}

impl Default for CheckSettings {
    fn default() -> Self {
        Self {
            seed: 0,
            memory_limit: 4_usize.saturating_mul(1 << 30),
            profiles: false,
        }
    }
}

/// What the programs of one device have in common.
pub(crate) struct Checker {
    /// Devices with different numbers are in different scopes.
    device: usize,
    settings: CheckSettings,
    profile: Profile,
}

/// What a program for the checker has besides its code.
pub(crate) struct Checked {
    checker: Arc<Checker>,
    family: Arc<Family>,
    member: Arc<Member>,
}

impl Checker {
    pub fn new(device: usize, settings: CheckSettings) -> Self {
        Self {
            device,
            settings,
            profile: Profile::default(),
        }
    }

    pub fn profile(&self) -> Vec<LineProfile> {
        self.profile.lines()
    }

    /// Each of a kernel's members, with its probes.
    pub fn prepare(self: &Arc<Self>, root: &Kernel) -> Result<Vec<(Kernel, Checked)>> {
        let probed: Vec<_> = root.members().map(probes::insert).collect::<Result<_>>()?;
        let family = Arc::new(Family::of(root, probed.iter().map(|(_, member)| member)));
        let checked = |member| Checked {
            checker: Arc::clone(self),
            family: Arc::clone(&family),
            member: Arc::new(member),
        };
        let members = probed.into_iter();
        Ok(members
            .map(|(kernel, member)| (kernel, checked(member)))
            .collect())
    }
}
