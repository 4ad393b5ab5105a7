//! What each probe means, and what is known of a launch's kernels from all of theirs.

use std::collections::BTreeSet;

use warploom_ir::{
    Atomicity, Kernel, Location, Memory, MemoryOrder, MemoryScope, Note, Reach, Type,
};

/// What a note means, and what its values are.
#[derive(Clone, Copy)]
pub(super) enum Probe {
    /// The index, and for an [`Effect::Exchange`] whether it succeeded.
    Access(Access),
    Fence(Atomicity),
    /// The lane that it asked for.
    Shuffle,
    WarpBarrier,
    /// Before a barrier that is inside this many loops.
    Arrive(Reach, usize),
    Depart,
    /// Before a loop that has a barrier, and is inside this many others.
    Loop(usize),
    /// At the start of each of its rounds.
    Round(usize),
    /// At the start of each round of a loop that lets others run, and may end with no help from them.
    Lap,
    /// The condition.
    Branch,
    /// One of the front end's.
    Told(Note),
    /// The thread's last.
    End,
}

#[derive(Clone, Copy)]
pub(super) struct Access {
    pub memory: Memory,
    pub ty: Type,
    pub effect: Effect,
    pub atomicity: Option<Atomicity>,
    /// Whether it is in a loop that may be waiting for another thread.
    pub is_in_wait: bool,
    /// Whether it is only a collective's means.
    pub is_in_collective: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Effect {
    Load,
    Store,
    Swap,
    Update,
    /// With the order for a failure, which makes it a load.
    Exchange(MemoryOrder),
}

/// All that decides what an access conflicts with.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Class {
    pub writes: bool,
    /// None for a plain access.
    pub scope: Option<MemoryScope>,
}

impl Class {
    pub const READ: Self = Self {
        writes: false,
        scope: None,
    };
    pub const WRITE: Self = Self {
        writes: true,
        scope: None,
    };

    /// Whether the two must be ordered, if no scope narrower than `apart` has both their threads.
    pub fn conflicts(self, other: Self, apart: MemoryScope) -> bool {
        (self.writes || other.writes) && self.scope.min(other.scope) < Some(apart)
    }
}

impl Access {
    /// What it is where it writes nothing.
    pub fn as_load(self) -> Self {
        let Effect::Exchange(order) = self.effect else {
            return self;
        };
        Self {
            effect: Effect::Load,
            atomicity: self.atomicity.map(|own| Atomicity { order, ..own }),
            ..self
        }
    }

    pub fn class(self) -> Class {
        Class {
            writes: self.effect != Effect::Load,
            scope: self.atomicity.map(|atomicity| atomicity.scope),
        }
    }
}

pub(super) struct Site {
    pub probe: Probe,
    pub location: Location,
}

/// One of a launch's kernels, as the watch sees it.
pub(super) struct Member {
    /// As it was before the probes.
    pub kernel: Kernel,
    pub sites: Vec<Site>,
    /// The most loops round any barrier.
    pub barrier_depth: usize,
    /// How it uses each of its shared arrays.
    pub shared: Vec<Habit>,
    /// Whether it uses what it reads from an atomic of the user's.
    pub has_own_atomics: bool,
    /// Whether what it does depends on what others have done, so that another order may show more.
    pub heeds_others: bool,
}

/// How an array is accessed.
#[derive(Clone)]
pub(super) struct Habit {
    pub classes: BTreeSet<Class>,
    /// The size of the least scalar.
    pub grain: usize,
}

impl Habit {
    pub fn of<'s>(memory: Memory, sites: impl Iterator<Item = &'s Site>) -> Self {
        let (mut classes, mut grain) = (BTreeSet::new(), Type::U64.size());
        for site in sites {
            if let Probe::Access(access) = site.probe
                && access.memory == memory
            {
                classes.extend([access, access.as_load()].map(Access::class));
                grain = grain.min(access.ty.size());
            }
        }
        Self { classes, grain }
    }
}

/// What is known of all the kernels of a launch together.
pub(super) struct Family {
    pub buffers: Vec<Habit>,
    /// The scopes in which one thread may hand its writes to another, narrowest first.
    pub scopes: Vec<MemoryScope>,
    pub has_fences: bool,
    /// Whether a continuation or a wide barrier may need what a block knew at its end.
    pub has_heirs: bool,
    /// Whether nothing orders its threads but barriers of whole blocks.
    pub has_only_barriers: bool,
    pub heeds_others: bool,
}

impl Family {
    pub fn of<'m>(root: &Kernel, members: impl Iterator<Item = &'m Member> + Clone) -> Self {
        let sites = || members.clone().flat_map(|member| &member.sites);
        let has = |test: fn(&Probe) -> bool| sites().any(|site| test(&site.probe));
        let atomicities = || {
            let each = sites().flat_map(|site| match site.probe {
                Probe::Access(access) => [access, access.as_load()].map(|own| own.atomicity),
                Probe::Fence(atomicity) => [Some(atomicity), None],
                _ => [None; 2],
            });
            each.flatten()
        };
        let hands_over = atomicities().any(|atomicity| releases(atomicity.order))
            && atomicities().any(|atomicity| acquires(atomicity.order));
        let scopes = atomicities().map(|atomicity| atomicity.scope);
        let scopes: BTreeSet<_> = scopes
            .filter(|&s| hands_over && s > MemoryScope::Thread)
            .collect();
        let habit = |(buffer, _)| Habit::of(Memory::Buffer(buffer), sites());
        Self {
            buffers: root.buffers.iter().map(habit).collect(),
            has_fences: has(|probe| matches!(probe, Probe::Fence(_))),
            has_heirs: has(|probe| {
                matches!(
                    probe,
                    Probe::Told(Note::LaunchAfter) | Probe::Arrive(Reach::Grid | Reach::Places, _)
                )
            }),
            has_only_barriers: scopes.is_empty()
                && root.waves.is_none()
                && !has(|probe| matches!(probe, Probe::WarpBarrier)),
            scopes: Vec::from_iter(scopes),
            heeds_others: members.clone().any(|member| member.heeds_others),
        }
    }
}

pub(super) fn acquires(order: MemoryOrder) -> bool {
    !matches!(order, MemoryOrder::Relaxed | MemoryOrder::Release)
}

pub(super) fn releases(order: MemoryOrder) -> bool {
    !matches!(order, MemoryOrder::Relaxed | MemoryOrder::Acquire)
}
