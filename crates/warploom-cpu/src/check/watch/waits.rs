//! Whether threads are getting anywhere, and the words for those that are not.

use std::mem;

use warploom_ir::{Location, Note, WARP};

use super::{Visit, Watch};
use crate::check::clock::BlockId;
use crate::check::report::{Finding, Key, Kind};
use crate::check::shadow::Stamp;
use crate::check::sites::{Access, Effect, Probe, Site};

/// A thread's access in a loop that may wait.
#[derive(Clone, Copy)]
pub(super) struct Poll {
    stamp: Stamp,
    access: Access,
    byte: usize,
}

/// A thread that cannot go on.
pub(in crate::check) struct Wait {
    block: BlockId,
    location: Location,
    /// What it does there.
    label: String,
}

/// What became of some blocks that could not go on.
#[derive(Clone, Copy)]
pub(in crate::check) enum Stall {
    /// They did once others had been started.
    Relieved,
    /// There were no others to start.
    Deadlock,
    /// There was no room to start the rest.
    Crowded,
}

impl Visit<'_> {
    /// `byte` is what the first active lane accessed.
    pub(super) fn heed_access(&mut self, access: Access, byte: usize, has_written: bool) {
        if access.is_in_collective {
            return;
        }
        // A swap in a waiting loop is, as a rule, a try at a lock that is held.
        let is_try = access.is_in_wait && access.effect == Effect::Swap;
        self.ledger.has_progressed |= has_written && !is_try;

        let (stamp, poll) = (self.first_stamp(), &mut self.block.poll);
        if !access.is_in_wait {
            let is_own = |last: &mut Poll| {
                let lane = usize::from(last.stamp.thread).wrapping_sub(self.warp * WARP);
                lane < WARP && self.active >> lane & 1 == 1
            };
            poll.take_if(is_own);
        } else if access.effect != Effect::Store {
            self.ledger.polls += 1;
            // A plain read beside an atomic one is not what is waited for.
            let is_atomic = |access: Access| access.atomicity.is_some();
            if is_atomic(access) || !poll.is_some_and(|last| is_atomic(last.access)) {
                *poll = Some(Poll {
                    stamp,
                    access,
                    byte,
                });
            }
        }
    }
}

impl Watch {
    /// The accesses that warps have made in waiting loops.
    pub fn polls(&self) -> u64 {
        self.ledger.polls
    }

    /// Whether any thread has done more than wait, since the last call.
    pub fn take_progress(&mut self) -> bool {
        mem::take(&mut self.ledger.has_progressed)
    }

    /// What a block last polled, or else the thread and the loop that `spinner` gives.
    pub fn wait_of(
        &self,
        block: BlockId,
        spinner: impl FnOnce() -> Option<(usize, Location)>,
    ) -> Option<Wait> {
        let (ledger, live) = (&self.ledger, self.live.get(&block));
        let (location, label) = match live.and_then(|live| live.poll) {
            Some(Poll {
                stamp,
                access,
                byte,
            }) => {
                let element = ledger.named(block, access.memory).element(byte);
                let label = format!("{} waits here for `{element}` to change", ledger.who(stamp));
                (ledger.site_of(stamp).location, label)
            }
            None => {
                let (thread, location) = spinner()?;
                let (time, thread, site) = (ledger.now, thread as u16, 0);
                let who = ledger.who(Stamp {
                    time,
                    block,
                    thread,
                    site,
                });
                (location, format!("{who} never leaves this loop"))
            }
        };
        Some(Wait {
            block,
            location,
            label,
        })
    }

    pub fn report_stall(&mut self, stall: Stall, mut waits: Vec<Wait>) {
        const LOCKS: &str =
            "release each lock on every path and before any barrier, and take locks in one order";
        const CHILDREN: &str =
            "no thread can wait for a child: do what needs its results in a `launch_after!`";
        const BLOCKS: &str = "make the level `con`, or wait only for work that has begun: number it \
                              with a `fetch_add`";

        waits.sort_by_key(|wait| (wait.location.file, wait.location.line));
        waits.dedup_by_key(|wait| wait.location);
        let (block, location) =
            (waits.first()).map_or_else(Default::default, |first| (first.block, first.location));
        let labels = waits.into_iter().map(|wait| (wait.location, wait.label));
        let is_launch =
            |site: &Site| matches!(site.probe, Probe::Told(Note::Launch | Note::LaunchAfter));
        let launches = self.ledger.member_of(block).sites.iter().any(is_launch);
        let deadlock_help = if launches { CHILDREN } else { LOCKS };
        let (title, note, help) = match stall {
            Stall::Relieved => (
                "wait for a block that need not be running",
                "the members of a `par` level, and the indices of an element kernel, may run one at \
                 a time and in any order",
                BLOCKS.to_owned(),
            ),
            Stall::Deadlock => (
                "deadlock",
                "every thread that has not ended is waiting, in a loop or at a barrier, and nothing \
                 changes",
                deadlock_help.to_owned(),
            ),
            Stall::Crowded => (
                "deadlock, or a wait for a block that has no room to begin",
                "as many blocks as a GPU holds are all waiting, and nothing changes",
                format!("{deadlock_help}\notherwise, {BLOCKS}"),
            ),
        };
        let finding = Finding::new(title, labels.collect()).note(note).help(help);
        let key = Key::new(Kind::Wait, [location; 2], None);
        self.ledger.report(block, key, None, |_| finding);
    }
}
