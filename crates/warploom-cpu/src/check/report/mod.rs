//! The problems of one launch, each kept once.

mod render;
mod source;

use warploom_hal::Fault;
use warploom_ir::{Kernel, Location, Memory};

use super::shadow::Distance;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    Race,
    Unwritten,
    Barrier,
    Shuffle,
    Wait,
    Failure,
}

/// What the repeats of a problem have in common.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Key {
    kind: Kind,
    lines: [(u32, &'static str); 2],
    memory: Option<Memory>,
}

impl Key {
    pub fn new(kind: Kind, locations: [Location; 2], memory: Option<Memory>) -> Self {
        let mut lines = locations.map(|location| (location.line, location.file));
        lines.sort_unstable();
        Self {
            kind,
            lines,
            memory,
        }
    }
}

/// Of the races between two lines the gravest is shown, as what mends that mends the others.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Gravity {
    pub both_write: bool,
    pub distance: Distance,
}

/// One problem, in words.
pub(super) struct Finding {
    title: String,
    /// The first is where it was found.
    labels: Vec<(Location, String)>,
    note: Option<String>,
    help: Option<String>,
}

impl Finding {
    pub fn new(title: impl Into<String>, labels: Vec<(Location, String)>) -> Self {
        Self {
            title: title.into(),
            labels,
            note: None,
            help: None,
        }
    }

    pub fn note(self, note: impl Into<String>) -> Self {
        let note = Some(note.into());
        Self { note, ..self }
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        let help = Some(help.into());
        Self { help, ..self }
    }
}

struct Folded {
    key: Key,
    /// That of the example which is kept.
    gravity: Option<Gravity>,
    finding: Finding,
    repeats: u64,
}

/// In the order in which they were first found. There are few, as each is of different lines.
#[derive(Default)]
pub(super) struct Findings(Vec<Folded>);

impl Findings {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Counts a problem if it is known. Returns false if it needs to be [added](Self::add), being new
    /// or graver.
    pub fn repeat(&mut self, key: Key, gravity: Option<Gravity>) -> bool {
        let known = self.0.iter_mut().find(|known| known.key == key);
        known.is_some_and(|known| {
            known.repeats += 1;
            known.gravity >= gravity
        })
    }

    pub fn add(&mut self, key: Key, gravity: Option<Gravity>, finding: Finding) {
        match self.0.iter_mut().find(|known| known.key == key) {
            Some(known) => (known.gravity, known.finding) = (gravity, finding),
            None => self.0.push(Folded {
                key,
                gravity,
                finding,
                repeats: 0,
            }),
        }
    }

    /// Adds a failed check, if it is one that only the checker makes or may follow from another problem.
    pub fn add_failure(&mut self, kernel: &Kernel, site: usize, fault: &Fault) {
        let is_promise = (kernel.remarks.promises.iter()).any(|promise| promise.index() == site);
        if self.is_empty() && !is_promise {
            return;
        }
        let site = &kernel.fault_sites.items()[site];
        let problem = site
            .message
            .describe(fault.block, fault.thread, &fault.values);
        let labels = vec![(site.location, problem)];
        let finding = match is_promise {
            true => Finding::new("unchecked index out of range", labels)
                .note("on any other place this is undefined behaviour")
                .help("test the index first, or use `[..]`, which does"),
            false => Finding::new("the kernel then failed", labels),
        };
        self.add(
            Key::new(Kind::Failure, [site.location; 2], None),
            None,
            finding,
        );
    }

    /// A read that races with the first write may come before it, and is then no problem of its own.
    fn worth_showing(&self) -> impl Iterator<Item = &Folded> {
        let explains = |race: Key, read: Key| {
            race.kind == Kind::Race
                && race.memory == read.memory
                && race.lines.contains(&read.lines[0])
        };
        (self.0.iter()).filter(move |own| {
            own.key.kind != Kind::Unwritten
                || !self.0.iter().any(|other| explains(other.key, own.key))
        })
    }
}
