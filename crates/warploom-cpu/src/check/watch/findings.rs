//! Puts what the watch sees into words.

use warploom_ir::{Location, Memory, Note, Purpose, Reach, WARP};

use super::state::{Arrival, Origin};
use super::{Ledger, Life, Visit, Watch};
use crate::check::clock::BlockId;
use crate::check::probes::{Access, Effect, Probe, Site};
use crate::check::report::{Finding, Gravity, Key, Kind};
use crate::check::shadow::Stamp;
use crate::check::variables::Named;

/// A thread that cannot go on.
pub(in crate::check) struct Wait {
    block: BlockId,
    location: Location,
    /// What it does there.
    label: String,
}

impl Ledger {
    pub(super) fn site_of(&self, stamp: Stamp) -> &Site {
        &self.member_of(stamp.block).sites[usize::from(stamp.site)]
    }

    pub(super) fn origin_of(&self, stamp: Stamp) -> Option<Origin> {
        self.grids[self.grid_of(stamp.block) as usize].origin
    }

    fn named(&self, block: BlockId, memory: Memory) -> Named<'_> {
        Named {
            kernel: &self.member_of(block).kernel,
            params: &self.place_of(block).params,
            memory,
        }
    }

    /// The index that an element kernel's thread was working on.
    pub(super) fn index_at(&self, stamp: Stamp) -> Option<String> {
        let birth = self.births.iter().rfind(|birth| {
            let first = birth.stamp;
            first.block == stamp.block
                && first.time <= stamp.time
                && (first.thread..first.thread + birth.threads).contains(&stamp.thread)
        })?;
        Some(match &birth.index_of(stamp.thread)[..birth.axes.into()] {
            [only] => only.to_string(),
            axes => format!("{axes:?}"),
        })
    }

    fn who(&self, stamp: Stamp) -> String {
        if let Some(index) = self.index_at(stamp) {
            return format!("the thread for index {index}");
        }
        let (grid, rank) = self.blocks[stamp.block as usize];
        let (grid, kernel) = (
            &self.grids[grid as usize],
            &self.member_of(stamp.block).kernel,
        );
        let block = match self.life {
            Life::Once => format!("block {rank}"),
            Life::Resident => format!("the group's actor {rank}"),
        };
        let launch = match grid.origin {
            Some(origin) if origin.is_continuation => {
                format!(" of the continuation `{}`", kernel.name)
            }
            Some(_) => format!(" of the child `{}`", kernel.name),
            None => String::new(),
        };
        let place = match self.places.len() {
            1 => String::new(),
            _ => format!(" on place {}", grid.place),
        };
        format!("thread {} of {block}{launch}{place}", stamp.thread)
    }

    /// Marks a stamp's line with what its thread does there, and the launch that made that thread.
    fn labels(&self, stamp: Stamp, deed: &str) -> Vec<(Location, String)> {
        let own = (
            self.site_of(stamp).location,
            format!("{} {deed}", self.who(stamp)),
        );
        let launch = self.origin_of(stamp).map(|origin| {
            let name = &self.member_of(stamp.block).kernel.name;
            (origin.location, format!("`{name}` is launched here"))
        });
        [own].into_iter().chain(launch).collect()
    }

    fn report(
        &mut self,
        block: BlockId,
        key: Key,
        gravity: Option<Gravity>,
        word: impl FnOnce(&Self) -> Finding,
    ) {
        if self.findings_of(block).repeat(key, gravity) {
            return;
        }
        let finding = word(self);
        self.findings_of(block).add(key, gravity, finding);
    }

    pub(super) fn report_split(&mut self, [first, other]: [&Arrival; 2]) {
        let locations = [first, other].map(|arrival| self.site_of(arrival.stamp).location);
        let key = Key::new(Kind::Barrier, locations, None);
        self.report(other.stamp.block, key, None, |ledger| {
            let differs = |&depth: &usize| first.rounds.get(depth) != other.rounds.get(depth);
            let depth = (0..first.rounds.len()).find(differs).filter(|_| first.stamp.site == other.stamp.site);
            let labels = [other, first].map(|arrival| {
                let round = depth.map(|depth| format!(" in round {} of a loop", arrival.rounds[depth]));
                ledger.labels(arrival.stamp, &format!("waits here{}", round.unwrap_or_default()))
            });
            let (title, help) = match depth {
                Some(_) => (
                    "threads wait at a barrier in different rounds of a loop",
                    "have every thread reach the barrier in every round, and branch only round the work",
                ),
                None => (
                    "threads wait at different barriers",
                    "all must reach the same call: move the barrier out of the branch",
                ),
            };
            Finding::new(title, labels.concat()).help(help)
        });
    }

    pub(super) fn report_absence(&mut self, waiter: Stamp, absentee: Stamp) {
        let site = self.site_of(waiter);
        let group = match site.probe {
            Probe::Arrive(Reach::Grid, _) => "grid",
            Probe::Arrive(Reach::Places, _) => "launch",
            _ => "block",
        };
        let key = Key::new(Kind::Barrier, [site.location; 2], None);
        self.report(waiter.block, key, None, |ledger| {
            let title = format!("only part of a {group} reaches this barrier");
            let note = format!("{} passes it by, and runs to the end of the kernel", ledger.who(absentee));
            Finding::new(title, ledger.labels(waiter, "waits here")).note(note).help(
                "move the barrier out of the branch, or give the loop as many rounds in every thread; \
                 one that has finished may `return`",
            )
        });
    }
}

fn deed(access: Access) -> String {
    let verb = match access.effect {
        Effect::Load => "reads",
        Effect::Store => "writes",
        Effect::Swap | Effect::Update | Effect::Exchange => "updates",
    };
    match access.atomicity {
        Some(atomicity) => format!(
            "{verb} it here, atomically in `MemoryScope::{:?}`",
            atomicity.scope
        ),
        None => format!("{verb} it here"),
    }
}

impl Visit<'_> {
    pub(super) fn report_race(&mut self, access: Access, [earlier, own]: [Stamp; 2], byte: usize) {
        let site = self.ledger.site_of(earlier);
        let Probe::Access(rival) = site.probe else {
            unreachable!("a shadow has only accesses")
        };
        let locations = [site.location, self.location()];
        let gravity = Gravity {
            both_write: access.class().writes && rival.class().writes,
            distance: self.ledger.map().distance(earlier, own),
        };
        let key = Key::new(Kind::Race, locations, Some(access.memory));
        self.ledger.report(own.block, key, Some(gravity), |ledger| {
            let element = ledger.named(own.block, access.memory).element(byte);
            let accesses = [(own, access), (earlier, rival)];
            let labels = accesses.map(|(stamp, access)| ledger.labels(stamp, &deed(access)));
            let mend = ledger.mend_for_race(accesses, gravity);
            Finding::new(format!("data race on `{element}`"), labels.concat()).help(mend)
        });
    }

    /// `origin` names the argument that left the byte unwritten, if that is known.
    pub(super) fn report_unwritten(
        &mut self,
        access: Access,
        thread: usize,
        byte: usize,
        origin: Option<String>,
    ) {
        let (own, key) = (
            self.stamp(thread),
            Key::new(Kind::Unwritten, [self.location(); 2], Some(access.memory)),
        );
        self.ledger.report(own.block, key, None, |ledger| {
            let named = ledger.named(own.block, access.memory);
            let title = format!(
                "read of `{}`, which nothing has written",
                named.element(byte)
            );
            let finding = Finding::new(title, ledger.labels(own, &deed(access)));
            match (
                access.memory,
                named.variable().map(|variable| variable.purpose),
            ) {
                (Memory::Shared(_), _) => finding
                    .note("shared memory starts unspecified in each block")
                    .help("write it first, and `sync` before another thread reads it"),
                (_, Some(Purpose::Scratch)) => finding
                    .note("scratch memory starts unspecified in each launch")
                    .help("write it first, and `sync` before another thread reads it"),
                _ => finding
                    .note(format!(
                        "it has been unspecified since it was passed as {}",
                        origin.as_deref().unwrap_or("an `Out`")
                    ))
                    .help(
                        "have that kernel write it first, or take `&mut` to keep the old contents",
                    ),
            }
        });
    }

    pub(super) fn report_shuffle(&mut self, thread: usize, source: u64) {
        let (own, key) = (
            self.stamp(thread),
            Key::new(Kind::Shuffle, [self.location(); 2], None),
        );
        let active = self.active;
        self.ledger.report(own.block, key, None, |ledger| {
            let (lane, warp) = (thread % WARP, thread / WARP);
            let labels = ledger.labels(own, &format!("asks for the value of lane {source} here"));
            Finding::new("shuffle from a lane that is not there", labels)
                .note(format!("it is lane {lane} of warp {warp}, in which only the lanes of {active:#010x} reach this call"))
                .help("shuffle before the branch or the `return`, and let the idle lanes pass a neutral value")
        });
    }
}

impl Watch {
    /// What a block last polled, or else the thread and the loop that `spinner` gives.
    pub fn wait_of(
        &self,
        block: BlockId,
        spinner: impl FnOnce() -> Option<(usize, Location)>,
    ) -> Option<Wait> {
        let (ledger, live) = (&self.ledger, self.live.get(&block));
        let (location, label) = match live.and_then(|live| live.poll) {
            Some(poll) => {
                let element = ledger.named(block, poll.memory).element(poll.byte);
                let label = format!(
                    "{} waits here for `{element}` to change",
                    ledger.who(poll.stamp)
                );
                (ledger.site_of(poll.stamp).location, label)
            }
            None => {
                let (thread, location) = spinner()?;
                let (time, thread) = (ledger.now, thread as u16);
                let who = ledger.who(Stamp {
                    time,
                    block,
                    thread,
                    site: 0,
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

    /// `waits` are those of some blocks, of which there is at least one.
    pub fn report_deadlock(&mut self, mut waits: Vec<Wait>) {
        let (block, key) = (
            waits[0].block,
            Key::new(Kind::Wait, [waits[0].location; 2], None),
        );
        waits.sort_by_key(|wait| (wait.location.file, wait.location.line));
        waits.dedup_by_key(|wait| wait.location);
        let labels = waits.into_iter().map(|wait| (wait.location, wait.label));
        self.ledger.report(block, key, None, |ledger| {
            let is_launch = |site: &Site| matches!(site.probe, Probe::Told(Note::Launch | Note::LaunchAfter));
            let help = match ledger.member_of(block).sites.iter().any(is_launch) {
                true => "no thread can wait for a child: do what needs its results in a `launch_after!`",
                false => "release each lock on every path and before any barrier, and take locks in one order",
            };
            Finding::new("deadlock", labels.collect())
                .note("every thread that has not ended is waiting, in a loop or at a barrier, and nothing changes")
                .help(help)
        });
    }

    /// A block waited while nothing else was running.
    pub fn report_lone_wait(
        &mut self,
        Wait {
            block,
            location,
            label,
        }: Wait,
    ) {
        let key = Key::new(Kind::Wait, [location; 2], None);
        self.ledger.report(block, key, None, |_| {
            Finding::new("wait for a block that need not be running", vec![(location, label)])
                .note("the members of a `par` level, and the indices of an element kernel, may run one at a time and in any order")
                .help("make the level `con`, or wait only for work that has begun: number it with a `fetch_add`")
        });
    }
}
