//! All that is known of one run, which each note brings up to date.
//!
//! A note is a [`Visit`] by some lanes of one warp: to [`memory`], to a [`barrier`], or to do with
//! [`lineage`]. [`handover`] has the rules for atomics and fences, and [`findings`] and [`mends`] the
//! words for what goes wrong, and [`waits`] what is known of threads that may be stuck.

mod barrier;
mod findings;
mod handover;
mod lineage;
mod memory;
mod mends;
mod naming;
mod post;
mod state;
mod waits;

use std::mem;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use warploom_hal::Cost;
use warploom_ir::{Location, Note, WARP};

use super::clock::{self, BlockId, GridId, Time};
use super::report::Findings;
use super::shadow::Stamp;
use super::sites::{Family, Member, Probe, Site};
use super::{CheckSettings, profile};
use crate::engine::{Lanes, Mask, Noter, lanes, truths};
pub(super) use post::Post;
use state::{Array, Birth, Grid, LiveBlock, Place};
pub(super) use waits::{Stall, Wait};

/// Why a run cannot go on. The watch has the details.
pub(super) struct Halt;

/// How long a launch's blocks last.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Life {
    /// Each runs once, and a problem in one is the launch's.
    Once,
    /// Each makes cycles, and fails alone.
    Resident,
}

pub(super) struct Watch {
    ledger: Ledger,
    /// The blocks that have begun and not ended.
    live: FxHashMap<BlockId, LiveBlock>,
}

/// What concerns more than one block.
struct Ledger {
    settings: CheckSettings,
    family: Arc<Family>,
    life: Life,
    /// Every access is stamped with this. It moves on whenever a thread's past is made known to others.
    now: Time,
    /// When the present wave began.
    wave_start: Time,
    places: Vec<Place>,
    arrays: Vec<Array>,
    grids: Vec<Grid>,
    /// By [`BlockId`], its grid and its rank there.
    blocks: Vec<(GridId, u32)>,
    /// The launch that has each record of each place's queue.
    records: FxHashMap<(usize, u64), GridId>,
    births: Vec<Birth>,
    /// Those of the launch, or of each resident block.
    findings: FxHashMap<Option<BlockId>, Findings>,
    /// The cost of each site, for each kernel that has run.
    costs: Vec<(Arc<Member>, Vec<Cost>)>,
    /// About how much memory all this takes.
    bytes: usize,
    /// The limit that it has come to, if any.
    refusal: Option<String>,
    /// The accesses that warps have made in waiting loops.
    polls: u64,
    /// Whether any thread has done more than wait, since that was last asked.
    has_progressed: bool,
}

/// One note.
struct Visit<'a> {
    ledger: &'a mut Ledger,
    block: &'a mut LiveBlock,
    post: &'a post::Seat,
    warp: usize,
    active: Mask,
    site: u16,
}

impl Watch {
    fn note(
        &mut self,
        post: &post::Seat,
        noter: Noter,
        site: u16,
        values: &[Lanes],
    ) -> Result<(), Halt> {
        let (ledger, clock_bytes) = (&mut self.ledger, clock::bytes_made());
        let id = post.first_block + noter.block as BlockId;
        let block = (self.live.entry(id)).or_insert_with(|| ledger.begin_block(id, post));
        let mut visit = Visit {
            ledger,
            block,
            post,
            warp: noter.warp,
            active: noter.lanes,
            site,
        };
        let mut outcome = visit.attend(values);
        if visit.block.threads_left == 0 {
            let block = self.live.remove(&id).expect("it has just been visited");
            outcome = outcome.and(self.ledger.end_block(block));
        }
        outcome.and(self.ledger.grow(clock::bytes_made() - clock_bytes))
    }

    /// Counts memory that is kept for the run elsewhere.
    pub fn charge(&mut self, bytes: usize) -> Result<(), Halt> {
        self.ledger.grow(bytes as isize)
    }

    pub fn has_findings(&self) -> bool {
        !self.ledger.findings.is_empty()
    }

    pub fn take_costs(&mut self) -> Vec<(Arc<Member>, Vec<Cost>)> {
        mem::take(&mut self.ledger.costs)
    }
}

impl Ledger {
    /// Returns the time that has just ended.
    fn tick(&mut self) -> Time {
        let ended = self.now;
        self.now = ended.saturating_add(1);
        ended
    }

    /// Counts more memory, or less, and halts at a limit.
    fn grow(&mut self, bytes: isize) -> Result<(), Halt> {
        self.bytes = self.bytes.saturating_add_signed(bytes);
        let limit = self.settings.memory_limit;
        self.refusal = Some(if self.bytes > limit {
            format!(
                "it needs more than its limit of {limit} bytes; check a smaller problem, or raise that \
                 with WARPLOOM_CHECK_MEMORY or `Context::builder().check_memory(..)`"
            )
        } else if self.now == Time::MAX {
            "it follows 2^32 barriers and releases in one launch, and this has more; check a smaller \
             problem"
                .to_owned()
        } else {
            return Ok(());
        });
        Err(Halt)
    }

    fn findings_of(&mut self, block: BlockId) -> &mut Findings {
        let owner = (self.life == Life::Resident).then_some(block);
        self.findings.entry(owner).or_default()
    }
}

impl Visit<'_> {
    fn attend(&mut self, values: &[Lanes]) -> Result<(), Halt> {
        let Site { probe, location } = self.post.member.sites[usize::from(self.site)];
        // Those that go on with the kernel's own code have left only a helper.
        if matches!(probe, Probe::Access(_) | Probe::Branch | Probe::Arrive(..))
            && location.line != 0
        {
            self.block.excused[self.warp] &= !self.active;
        }
        match probe {
            Probe::Access(access) => self.access(access, values),
            Probe::Fence(atomicity) => self.fence(atomicity),
            Probe::Shuffle => self.shuffle(&values[0]),
            Probe::WarpBarrier => self.sync_warp(),
            Probe::Arrive(_, depth) => return self.arrive(depth),
            Probe::Depart => self.depart(),
            Probe::Loop(depth) => self.count_round(depth, |_| 0),
            Probe::Round(depth) => self.count_round(depth, |round| round.wrapping_add(1)),
            Probe::Lap => self.ledger.has_progressed = true,
            Probe::Branch => {
                let active = self.active;
                self.count(|| profile::cost_of_branch(active, truths(&values[0])));
            }
            Probe::Told(Note::Index) => self.begin_index(values),
            Probe::Told(note @ (Note::Launch | Note::LaunchAfter)) => self.launch(note, &values[0]),
            Probe::Told(Note::Enter) => self.enter(values),
            Probe::Told(Note::Leave) => self.block.excused[self.warp] |= self.active,
            Probe::Told(Note::Orders(_) | Note::Probe(_)) => unreachable!("the prober keeps those"),
            Probe::End => self.end(),
        }
        Ok(())
    }

    /// Each active lane, with its thread's rank in the block.
    fn threads(&self) -> impl Iterator<Item = (usize, usize)> + use<> {
        let first = self.warp * WARP;
        lanes(self.active).map(move |lane| (lane, first + lane))
    }

    fn stamp(&self, thread: usize) -> Stamp {
        Stamp {
            time: self.ledger.now,
            block: self.block.id,
            thread: thread as u16,
            site: self.site,
        }
    }

    fn first_stamp(&self) -> Stamp {
        self.stamp(self.warp * WARP + self.active.trailing_zeros() as usize)
    }

    fn location(&self) -> Location {
        self.post.member.sites[usize::from(self.site)].location
    }

    fn count(&mut self, cost: impl FnOnce() -> Cost) {
        if let Some((_, costs)) = self.ledger.costs.get_mut(self.post.costs) {
            costs[usize::from(self.site)] += cost();
        }
    }
}
