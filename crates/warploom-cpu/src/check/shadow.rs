//! The accesses to an array with which a later one could race.
//!
//! Each scalar has its last plain write and, for each other [`Class`] of access, those since then that
//! no later one of the class has followed. Where only barriers order threads, two of those are enough:
//! the two whose threads are furthest apart, since any barrier that comes after both comes after all.
//! Elsewhere the rest are kept too, in a *crowd*.

use rustc_hash::FxHashMap;
use warploom_ir::MemoryScope;

use super::clock::{BlockId, Clock, Time};
use super::sites::{Class, Habit};

/// The scalars whose records are made together, when the first of them is accessed.
const PAGE: usize = 32;

/// An access. With a time of 0 it is none, which everything follows.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Stamp {
    pub time: Time,
    pub block: BlockId,
    pub thread: u16,
    pub site: u16,
}

/// How far apart two threads are: the narrowest thing that has both.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Distance {
    Warp,
    Block,
    Grid,
    Device,
    System,
}

impl Distance {
    pub fn scope(self) -> MemoryScope {
        match self {
            Self::Warp | Self::Block => MemoryScope::Block,
            Self::Grid | Self::Device => MemoryScope::Device,
            Self::System => MemoryScope::System,
        }
    }
}

/// What the thread that makes an access knows of others.
pub(super) trait Viewpoint {
    /// Whether that access happens before this one.
    fn follows(&self, earlier: Stamp) -> bool;

    /// Whether that access can be forgotten for this one. It may say no, where to find out is costly.
    fn replaces(&self, earlier: Stamp) -> bool;

    fn distance(&self, a: Stamp, b: Stamp) -> Distance;

    /// Whether nothing orders threads but barriers of whole blocks.
    fn has_only_barriers(&self) -> bool;
}

/// A scope, and the number of one set of threads that it stands for.
pub(super) type Audience = (MemoryScope, usize);

#[derive(Clone, Copy, Default)]
struct Record {
    write: Stamp,
    reads: [Stamp; 2],
}

struct Crowd {
    /// The first to join, and how far from that any other has been.
    founder: Stamp,
    spread: Distance,
    /// Unused for plain reads, whose record has these.
    first: [Stamp; 2],
    rest: Vec<Stamp>,
}

pub(super) struct Shadow {
    /// The bits of an offset that lie within the least scalar.
    grain_bits: u32,
    /// Those that may race with something. If there are none, nothing is recorded.
    classes: Vec<Class>,
    /// The widest scope that any two of its users need.
    extent: MemoryScope,
    pages: Vec<Option<Box<[Record; PAGE]>>>,
    crowds: FxHashMap<(usize, Class), Crowd>,
    /// For each atomic, what has been released to those that read its present value.
    pub released: FxHashMap<usize, FxHashMap<Audience, Clock>>,
    /// Of the pages and the crowds' rest.
    heap_bytes: usize,
}

impl Shadow {
    /// `habit` is None for an array that no two threads share.
    pub fn new(bytes: usize, habit: Option<&Habit>, extent: MemoryScope) -> Self {
        let all = || habit.iter().flat_map(|habit| &habit.classes).copied();
        let may_race = |&class: &Class| all().any(|other| class.conflicts(other, extent));
        let classes: Vec<_> = all().filter(may_race).collect();
        let grain = habit.map_or(1, |habit| habit.grain);
        let pages = match classes[..] {
            [] => 0,
            _ => bytes.div_ceil(grain * PAGE),
        };
        Self {
            grain_bits: grain.ilog2(),
            classes,
            extent,
            pages: vec![None; pages],
            crowds: FxHashMap::default(),
            released: FxHashMap::default(),
            heap_bytes: pages * size_of::<usize>(),
        }
    }

    /// About how much memory it has.
    pub fn bytes(&self) -> usize {
        const RELEASED: usize = 128;
        self.heap_bytes
            + self.crowds.capacity() * size_of::<((usize, Class), Crowd)>()
            + self.released.len() * RELEASED
    }

    /// Whether an access of this class could race.
    pub fn tracks(&self, class: Class) -> bool {
        self.classes.contains(&class)
    }

    /// Records an access to the scalar at `byte`, of a class that this tracks, and calls `race` with each
    /// earlier one that it races with.
    #[inline]
    pub fn access(
        &mut self,
        byte: usize,
        (own, class): (Stamp, Class),
        view: &impl Viewpoint,
        race: &mut impl FnMut(Stamp),
    ) {
        let scalar = byte >> self.grain_bits;
        let page = self.pages[scalar / PAGE].get_or_insert_with(|| {
            self.heap_bytes += size_of::<[Record; PAGE]>();
            Box::new([Record::default(); PAGE])
        });
        let record = &mut page[scalar % PAGE];
        let mut check = |earlier| {
            if !view.follows(earlier) {
                race(earlier);
            }
        };
        check(record.write);
        if class.writes {
            record.reads.into_iter().for_each(check);
        }
        let is_left_over = match class {
            Class::WRITE => {
                (record.write, record.reads) = (own, Default::default());
                false
            }
            Class::READ => !admit(&mut record.reads, own, view),
            _ => true,
        };
        if !self.crowds.is_empty() {
            self.check_crowds(scalar, (own, class), view, race);
        }
        if is_left_over {
            self.join_crowd(scalar, (own, class), view);
        }
    }

    fn check_crowds(
        &mut self,
        scalar: usize,
        (own, class): (Stamp, Class),
        view: &impl Viewpoint,
        race: &mut impl FnMut(Stamp),
    ) {
        let rivals = self.classes.iter();
        for &rival in
            rivals.filter(|&&rival| rival != Class::WRITE && class.conflicts(rival, self.extent))
        {
            let Some(crowd) = self.crowds.get(&(scalar, rival)) else {
                continue;
            };
            let furthest = crowd.spread.max(view.distance(own, crowd.founder));
            if !class.conflicts(rival, furthest.scope()) {
                continue;
            }
            let races = |&earlier: &Stamp| {
                !view.follows(earlier)
                    && class.conflicts(rival, view.distance(own, earlier).scope())
            };
            let all = crowd.first.iter().chain(&crowd.rest).copied();
            let found = all.filter(races).map(&mut *race).count();
            // A crowd that has raced would only be searched again for the same.
            if (class == Class::WRITE || found > 0)
                && let Some(crowd) = self.crowds.remove(&(scalar, rival))
            {
                self.heap_bytes -= crowd.rest.capacity() * size_of::<Stamp>();
            }
        }
    }

    fn join_crowd(&mut self, scalar: usize, (own, class): (Stamp, Class), view: &impl Viewpoint) {
        let crowd = self.crowds.entry((scalar, class)).or_insert(Crowd {
            founder: own,
            spread: Distance::Warp,
            first: Default::default(),
            rest: Vec::new(),
        });
        crowd.spread = crowd.spread.max(view.distance(own, crowd.founder));
        let Crowd { first, rest, .. } = crowd;
        if class != Class::READ && admit(first, own, view) {
            return;
        }
        let room = rest.capacity();
        if rest.len() == room {
            // Only each thread's latest is needed. Room for as many again pays for the search.
            rest.retain(|&earlier| !view.replaces(earlier));
            rest.sort_unstable_by_key(|stamp| (stamp.block, stamp.thread, !stamp.time));
            rest.dedup_by_key(|stamp| (stamp.block, stamp.thread));
            rest.reserve(rest.len().max(1));
            self.heap_bytes += (rest.capacity() - room) * size_of::<Stamp>();
        }
        rest.push(own);
    }
}

/// Makes `pair` stand for one more access. Returns false if it cannot.
#[inline]
fn admit(pair: &mut [Stamp; 2], own: Stamp, view: &impl Viewpoint) -> bool {
    match pair.map(|earlier| view.replaces(earlier)) {
        [true, true] => *pair = [own, Stamp::default()],
        [true, false] => pair[0] = own,
        [false, true] => pair[1] = own,
        [false, false] if !view.has_only_barriers() => return false,
        [false, false] => {
            if view.distance(pair[0], own) > view.distance(pair[0], pair[1]) {
                pair[1] = own;
            }
        }
    }
    true
}
