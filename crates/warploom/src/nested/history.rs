//! The launch history: a ring of entries in one datum of the context, which `steer` writes.

use std::sync::atomic::Ordering::Relaxed;

use super::queue::{Head, Kind, Shelf, Wave, at};
use crate::front::family::{Through, When};
use crate::front::value::Val;
use crate::lang::{Reader, in_kernels_only};
use crate::{Atomic, Dim3, Element, SharedElement, device};

/// The words that count the launches which have begun, and those which have completed. The places
/// of a grid share them.
const BEGUN: usize = 0;
const COMPLETED: usize = 1;
const ENTRIES: usize = 2;

/// The nested launches of a context, from [`launch_history`](crate::Context::launch_history).
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LaunchHistory {
    /// The latest launches to have begun, oldest first.
    pub records: Vec<LaunchRecord>,
    /// How many have begun, with those that are too old to have a record.
    pub begun: u64,
    /// How many of those have completed.
    pub completed: u64,
}

/// One launch in a [`LaunchHistory`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LaunchRecord {
    /// How many launches began before it.
    pub id: u64,
    /// The name of its function.
    pub kernel: String,
    /// Who launched it, and how.
    pub kind: LaunchKind,
    /// Its extent in blocks.
    pub grid: Dim3,
    /// The extent of each block.
    pub block: Dim3,
    /// The shared memory of each block.
    pub shared_bytes: usize,
    /// Its [`Thread::depth`](crate::Thread::depth).
    pub depth: usize,
    /// The id of the launch that made it, unless it is a root.
    pub parent: Option<u64>,
    /// Whether all its own threads ran to their end. A fault stops every launch that is running beside
    /// it, and none of those has completed.
    pub completed: bool,
}

/// How a launch was made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum LaunchKind {
    /// By the host, of a kernel that may launch others.
    Root,
    /// With [`launch!`](crate::launch).
    Child,
    /// With [`launch_after!`](crate::launch_after).
    Continuation,
}

/// What all the launches of a kind have in common.
#[derive(Clone, Copy, Element)]
pub(crate) struct Subject {
    /// Its `KernelId`.
    pub kernel: usize,
    pub block: Dim3,
    pub shared_bytes: usize,
}

#[derive(Clone, Copy, Element)]
struct Entry {
    id: usize,
    subject: Subject,
    grid: Dim3,
    depth: usize,
    /// A root is its own.
    parent: usize,
    /// A [`When`].
    when: usize,
    is_complete: usize,
}

impl LaunchHistory {
    /// The size of the datum for this many records.
    pub(crate) fn words(records: usize) -> usize {
        ENTRIES + records * Entry::__SCALARS
    }

    /// `name` gives that of the kernel with an id.
    pub(crate) fn decode(words: &[u64], name: impl Fn(usize) -> String) -> Self {
        let (begun, completed) = (words[BEGUN], words[COMPLETED]);
        let entries: Vec<_> = words[ENTRIES..].chunks(Entry::__SCALARS).collect();
        let record = |id: u64| {
            let entry = Entry::__read(&mut Reader::new(entries[id as usize % entries.len()]));
            let kind = match entry.when {
                _ if entry.parent == entry.id => LaunchKind::Root,
                when if when == When::Next as usize => LaunchKind::Child,
                _ => LaunchKind::Continuation,
            };
            // Of two places that write one entry at once, the older may be the last.
            (entry.id as u64 == id).then(|| LaunchRecord {
                id,
                kernel: name(entry.subject.kernel),
                kind,
                grid: entry.grid,
                block: entry.subject.block,
                shared_bytes: entry.subject.shared_bytes,
                depth: entry.depth,
                parent: (kind != LaunchKind::Root).then_some(entry.parent as u64),
                completed: entry.is_complete != 0,
            })
        };
        let kept = begun.saturating_sub(entries.len() as u64)..begun;
        Self {
            records: kept.filter_map(record).collect(),
            begun,
            completed,
        }
    }
}

/// How many entries there are. With none, the history is off, and no kernel has its datum.
#[device]
#[intrinsic(|cx, _| Ok(Val::constant(cx.family.rules.limits.history)))]
fn capacity() -> usize {
    in_kernels_only()
}

#[device]
#[intrinsic(|cx, arguments| cx.overlay::<T>(Through::History, &arguments[0]))]
fn in_history<T: SharedElement>(word: usize) -> &'static mut T {
    in_kernels_only()
}

#[device]
fn entry(id: usize) -> &'static mut Entry {
    in_history(ENTRIES + id % capacity() * Entry::__SCALARS)
}

#[device]
fn count(word: usize, launches: usize) -> usize {
    in_history::<Atomic<usize>>(word).fetch_add(launches, Relaxed)
}

/// Numbers some launches that are about to begin.
#[device]
fn number(launches: usize) -> Wave {
    let first_id = if capacity() > 0 {
        count(BEGUN, launches)
    } else {
        0
    };
    Wave { first_id, launches }
}

#[device]
pub(super) fn begin_root(subject: Subject, grid: Dim3) -> Wave {
    let wave = number(1);
    if capacity() > 0 {
        *entry(wave.first_id) = Entry {
            id: wave.first_id,
            subject,
            grid,
            depth: 0,
            parent: wave.first_id,
            when: 0,
            is_complete: 0,
        };
    }
    wave
}

/// Enters the launches that the shelves now show, which are this many in all.
#[device]
pub(super) fn begin_wave(kinds: &[(Kind, Subject)], launches: usize, when: When) -> Wave {
    let wave = number(launches);
    if capacity() > 0 {
        let mut first_id = wave.first_id;
        for &(kind, subject) in kinds {
            let shelf = at::<Shelf>(kind.shelf());
            shelf.wave.first_id = first_id;
            for n in shelf.wave.launches.saturating_sub(capacity())..shelf.wave.launches {
                let head = at::<Head>(shelf.first + n * shelf.step);
                *entry(first_id + n) = Entry {
                    id: first_id + n,
                    subject,
                    grid: head.grid(),
                    depth: head.depth(),
                    parent: head.parent(),
                    when: when as usize,
                    is_complete: 0,
                };
            }
            first_id += shelf.wave.launches;
        }
    }
    wave
}

#[device]
pub(super) fn complete(wave: Wave) {
    if capacity() > 0 {
        count(COMPLETED, wave.launches);
        for n in wave.launches.saturating_sub(capacity())..wave.launches {
            let entry = entry(wave.first_id + n);
            if entry.id == wave.first_id + n {
                entry.is_complete = 1;
            }
        }
    }
}
