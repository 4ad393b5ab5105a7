//! Puts races, unwritten reads, and broken barriers and shuffles into words.

use warploom_ir::{Memory, Purpose, Reach, WARP};

use super::state::Arrival;
use super::{Ledger, Visit};
use crate::check::clock::BlockId;
use crate::check::report::{Finding, Gravity, Key, Kind};
use crate::check::shadow::Stamp;
use crate::check::sites::{Access, Effect, Probe};

impl Ledger {
    /// `word` is called only for a problem that is new, or graver than before.
    pub(super) fn report(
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
        let mut rounds = first.rounds.iter().zip(&other.rounds);
        let rounds = rounds.find(|(a, b)| a != b && first.stamp.site == other.stamp.site);
        self.report(other.stamp.block, key, None, |ledger| {
            let Some((first_round, other_round)) = rounds else {
                let labels = [other, first].map(|own| ledger.labels(own.stamp, "waits here"));
                return Finding::new("threads wait at different barriers", labels.concat())
                    .help("all must reach the same call: move the barrier out of the branch");
            };
            let labels = [(other, other_round), (first, first_round)].map(|(own, round)| {
                ledger.labels(own.stamp, &format!("waits here in round {round} of a loop"))
            });
            let title = "threads wait at a barrier in different rounds of a loop";
            Finding::new(title, labels.concat())
                .help("have every thread reach it in every round, and skip only the work")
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
            let who = ledger.who(absentee);
            let note = format!("{who} passes it by, and runs to the end of the kernel");
            let help = "move the barrier out of the branch, or give the loop as many rounds in every \
                        thread; one that has finished may `return`";
            (Finding::new(title, ledger.labels(waiter, "waits here")).note(note)).help(help)
        });
    }
}

fn deed(access: Access) -> String {
    let verb = match access.effect {
        Effect::Load => "reads",
        Effect::Store => "writes",
        Effect::Swap | Effect::Update | Effect::Exchange(_) => "updates",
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
            let note = format!(
                "it is lane {lane} of warp {warp}, in which only the lanes of {active:#010x} reach \
                 this call"
            );
            let help = "shuffle before the branch or the `return`, and let the idle lanes pass a \
                        neutral value";
            (Finding::new("shuffle from a lane that is not there", labels).note(note)).help(help)
        });
    }
}
