//! Runs the blocks of a launch, or of one wave, on one worker.
//!
//! It runs as few together as the launch promises: a *party* is one block, or all of a cooperative
//! grid, or all of the grids of places that meet. A party that cannot finish alone has waited for
//! something that need not be running, or else for nothing. Starting the others tells which.

use std::iter::Peekable;
use std::ops::Range;
use std::sync::Arc;

use parking_lot::Mutex;
use warploom_ir::Reach;

use super::schedule::Schedule;
use super::watch::{Halt, Post, Stall, Wait, Watch};
use crate::engine::Report;
use crate::frame::Line;
use crate::launch::CpuLaunch;
use crate::runner::Runner;
use crate::turns::{Block, Progress};

/// A sweep that a barrier broke off may have begun before the last change, so one is not enough.
const MOST_CALM_ROUNDS: u32 = 2;

/// Threads that count as they spin never repeat themselves, so their rounds are not calm. They are stuck
/// once none has done anything else for this many, by which all have seen the last change.
const MOST_FRUITLESS_ROUNDS: u32 = 64;

/// A party that has polled this often may be waiting, whatever else it has done, and is given company.
const MOST_LONE_POLLS: u64 = 1 << 22;

/// A launch on one place, with its observer.
pub(super) struct Watched {
    pub launch: CpuLaunch,
    pub post: Arc<Post>,
}

/// Why a run stopped, and the position of the launch in which it did.
pub(super) type Stopped = (usize, Box<Report>);

/// Blocks that start together, each as its launch's position and its rank.
type Party = Vec<(usize, u64)>;

struct Running {
    launch: usize,
    block: Block,
    /// The reach of the barrier that it waits at, until that opens.
    held: Option<Reach>,
}

struct Turns<'a> {
    launches: &'a [Watched],
    watch: &'a Mutex<Watch>,
    runners: Vec<Runner<'a>>,
    running: Vec<Running>,
    spare_frames: Vec<Vec<Line>>,
}

/// Runs the roots of all a launch's places, in order of rank, or one child's part of a wave.
///
/// # Safety
///
/// The buffers are live, and the promises of [`warploom_hal::Device::launch`] hold.
pub(super) unsafe fn run(
    launches: &[Watched],
    watch: &Mutex<Watch>,
    schedule: Schedule,
) -> Result<(), Stopped> {
    // SAFETY: each is given only the blocks that it has started, and the caller vouches for the rest.
    let runners = launches
        .iter()
        .map(|own| unsafe { Runner::new(&own.launch) });
    let mut turns = Turns {
        launches,
        watch,
        runners: runners.collect(),
        running: Vec::new(),
        spare_frames: Vec::new(),
    };
    let mut stall = None;
    let outcome = turns.run_all(parties(launches, schedule).peekable(), &mut stall);
    if let Some((stall, waits)) = stall {
        watch.lock().report_stall(stall, waits);
    }
    outcome
}

fn parties(launches: &[Watched], schedule: Schedule) -> Box<dyn Iterator<Item = Party> + '_> {
    let blocks = move |position: u64| {
        let Watched { launch, post } = &launches[position as usize];
        let ranks = schedule.order(launch.blocks(), post.block_id(0).into());
        ranks.map(move |rank| (position as usize, rank))
    };
    let (places, first) = (
        schedule.order(launches.len() as u64, u64::MAX),
        &launches[0].launch,
    );
    if first.places_meet() {
        Box::new(std::iter::once(places.flat_map(blocks).collect()))
    } else if first.is_cooperative() {
        Box::new(places.map(move |place| blocks(place).collect()))
    } else {
        Box::new(places.flat_map(blocks).map(|block| vec![block]))
    }
}

impl Turns<'_> {
    /// Leaves in `stall` any that there was, with the waits of its blocks.
    fn run_all(
        &mut self,
        mut parties: Peekable<impl Iterator<Item = Party>>,
        stall: &mut Option<(Stall, Vec<Wait>)>,
    ) -> Result<(), Stopped> {
        let (mut room, mut polls_at_start) = (1, 0);
        let (mut calm_rounds, mut fruitless_rounds) = (0, 0);
        let most = self.launches[0].launch.most_residents();
        loop {
            while self.running.len() < room
                && let Some(party) = parties.next()
            {
                party.into_iter().for_each(|block| self.start(block));
                (calm_rounds, fruitless_rounds) = (0, 0);
                polls_at_start = self.watch.lock().polls();
            }
            if self.running.is_empty() {
                return Ok(());
            }
            let is_stirred = self.round()? | self.open_barriers()?;
            let mut watch = self.watch.lock();
            calm_rounds = if is_stirred { 0 } else { calm_rounds + 1 };
            fruitless_rounds = if watch.take_progress() {
                0
            } else {
                fruitless_rounds + 1
            };
            let crowd = most.max(2 * self.running.len());
            if calm_rounds < MOST_CALM_ROUNDS && fruitless_rounds < MOST_FRUITLESS_ROUNDS {
                if room == 1 && watch.polls() - polls_at_start > MOST_LONE_POLLS {
                    room = crowd;
                }
                continue;
            }
            let verdict = match parties.peek() {
                None => Stall::Deadlock,
                Some(_) if room > 1 => Stall::Crowded,
                Some(_) => Stall::Relieved,
            };
            *stall = Some((verdict, self.waits(&watch)));
            match verdict {
                Stall::Relieved => room = crowd,
                Stall::Deadlock | Stall::Crowded => return Err((0, Halt.into())),
            }
        }
    }

    fn start(&mut self, (launch, rank): (usize, u64)) {
        let mut block =
            self.runners[launch].start(rank, self.spare_frames.pop().unwrap_or_default());
        block.first_lead = self.launches[launch].post.first_lead(rank);
        let held = None;
        self.running.push(Running {
            launch,
            block,
            held,
        });
    }

    /// Gives a turn to each block that is not held. Returns whether any got anywhere.
    fn round(&mut self) -> Result<bool, Stopped> {
        let (mut is_stirred, mut stopped) = (false, None);
        let ended = self.running.extract_if(.., |own| {
            if own.held.is_some() || stopped.is_some() {
                return false;
            }
            let progress = self.runners[own.launch].advance(&mut own.block);
            let barriers = &self.launches[own.launch].launch.program().barriers;
            own.held = own.block.waiter.map(|waiter| barriers[waiter.barrier]);
            is_stirred |= own.held.is_some() || !matches!(progress, Ok(Progress::Quiet));
            let progress = progress.map_err(|report| stopped = Some((own.launch, report)));
            progress == Ok(Progress::Ended)
        });
        self.spare_frames.extend(ended.map(|own| own.block.frame));
        stopped.map_or(Ok(is_stirred), Err)
    }

    /// Returns whether any has opened. The blocks of one launch are next to each other.
    fn open_barriers(&mut self) -> Result<bool, Stopped> {
        let open = |places: Range<usize>, blocks: &mut [Running]| {
            let id = |own: &mut Running| {
                own.held = None;
                self.launches[own.launch].post.block_id(own.block.rank)
            };
            let ids: Vec<_> = blocks.iter_mut().map(id).collect();
            (self.watch.lock().open_barrier(places, &ids)).map_err(|halt| (0, halt.into()))
        };
        let is_across_places = |own: &Running| own.held == Some(Reach::Places);
        if !self.running.is_empty() && self.running.iter().all(is_across_places) {
            return open(0..self.launches.len(), &mut self.running).map(|()| true);
        }
        let mut has_opened = false;
        for grid in self.running.chunk_by_mut(|a, b| a.launch == b.launch) {
            if grid.iter().all(|own| own.held.is_some()) && !grid.iter().all(is_across_places) {
                open(grid[0].launch..grid[0].launch + 1, grid)?;
                has_opened = true;
            }
        }
        Ok(has_opened)
    }

    fn waits(&self, watch: &Watch) -> Vec<Wait> {
        let is_any_free = self.running.iter().any(|own| own.held.is_none());
        let free = (self.running.iter()).filter(move |own| own.held.is_none() || !is_any_free);
        let wait = |own: &Running| {
            let Watched { launch, post } = &self.launches[own.launch];
            watch.wait_of(post.block_id(own.block.rank), || launch.spinner(&own.block))
        };
        free.filter_map(wait).collect()
    }
}
