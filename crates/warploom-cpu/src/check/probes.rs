//! Puts a note beside each statement that the watch must know of.
//!
//! This comes before the kernel is cut into segments, so the copies of a statement have one site, and
//! the accesses that the cutting adds have none. A note follows its statement, and so has the lanes
//! that ran that together.

use std::collections::BTreeSet;

use warploom_hal::{Error, Result};
use warploom_ir::analysis::{contains, may_wait, use_counts};
use warploom_ir::{
    Address, AtomicOp, Atomicity, Block, Builder, CompareOp, Expr, Kernel, Location, Memory,
    MemoryOrder, MemoryScope, Note, Op, Operand, Reach, Stmt, Type,
};

use super::spins::polls_plain_memory;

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
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Effect {
    Load,
    Store,
    Swap,
    Update,
    Exchange,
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
    heeds_others: bool,
}

/// How an array is accessed.
#[derive(Clone)]
pub(super) struct Habit {
    pub classes: BTreeSet<Class>,
    /// The size of the least scalar.
    pub grain: usize,
}

impl Habit {
    fn of<'s>(memory: Memory, sites: impl Iterator<Item = &'s Site>) -> Self {
        let (mut classes, mut grain) = (BTreeSet::new(), Type::U64.size());
        for site in sites {
            if let Probe::Access(access) = site.probe
                && access.memory == memory
            {
                classes.insert(access.class());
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
            sites().filter_map(|site| match site.probe {
                Probe::Access(access) => access.atomicity,
                Probe::Fence(atomicity) => Some(atomicity),
                _ => None,
            })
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

/// A copy of one member with its probes, and what they mean.
pub(super) fn insert(source: &Kernel) -> Result<(Kernel, Member)> {
    let source = Kernel {
        waves: None,
        ..source.clone()
    };
    let kernel = Kernel {
        body: Block::new(),
        ..source.clone()
    };
    let location = Location::default();
    let mut prober = Prober {
        b: Builder { kernel, location },
        uses: use_counts(&source),
        sites: Vec::new(),
        depth: 0,
        barrier_depth: 0,
        is_in_wait: false,
        has_waits: false,
        has_own_atomics: false,
    };
    prober.copy(&source.body);
    prober.probe(Probe::End, []);
    let Prober { b, sites, .. } = prober;
    if sites.len() > usize::from(u16::MAX) {
        return Err(Error::Compile(format!(
            "it has {} accesses and branches, and the checker follows at most {}",
            sites.len(),
            u16::MAX
        )));
    }
    let habit = |(array, _)| Habit::of(Memory::Shared(array), sites.iter());
    let member = Member {
        shared: source.shared.iter().map(habit).collect(),
        kernel: source,
        sites,
        barrier_depth: prober.barrier_depth,
        has_own_atomics: prober.has_own_atomics,
        heeds_others: prober.has_own_atomics || prober.has_waits,
    };
    Ok((b.kernel, member))
}

struct Prober {
    b: Builder,
    uses: Vec<u32>,
    sites: Vec<Site>,
    /// The enclosing loops that have barriers.
    depth: usize,
    barrier_depth: usize,
    is_in_wait: bool,
    has_waits: bool,
    has_own_atomics: bool,
}

impl Prober {
    fn probe(&mut self, probe: Probe, values: impl Into<Vec<Operand>>) {
        let (note, location) = (Note::Probe(self.sites.len() as u16), self.b.location);
        self.sites.push(Site { probe, location });
        self.b.push(Op::Note(note, values.into()));
    }

    fn nested(&mut self, build: impl FnOnce(&mut Self)) -> Block {
        let (enclosing, location) = (self.b.open(), self.b.location);
        build(self);
        self.b.location = location;
        self.b.close(enclosing)
    }

    fn copy(&mut self, block: &Block) {
        for Stmt { op, location } in block {
            self.b.location = *location;
            match *op {
                Op::If(condition, ref then, ref otherwise) => {
                    self.probe(Probe::Branch, [condition]);
                    let [then, otherwise] =
                        [then, otherwise].map(|arm| self.nested(|p| p.copy(arm)));
                    self.b.push(Op::If(condition, then, otherwise));
                }
                Op::Scope(label, ref body) => {
                    let body = self.nested(|this| this.copy(body));
                    self.b.push(Op::Scope(label, body));
                }
                Op::Loop(ref body) => self.copy_loop(body),
                Op::Barrier(reach) => {
                    self.barrier_depth = self.barrier_depth.max(self.depth);
                    self.probe(Probe::Arrive(reach, self.depth), []);
                    self.b.push(op.clone());
                    self.probe(Probe::Depart, []);
                }
                Op::Return => {
                    self.probe(Probe::Told(Note::Leave), []);
                    self.probe(Probe::End, []);
                    self.b.push(Op::Return);
                }
                Op::Note(note, ref values) => self.probe(Probe::Told(note), values.clone()),
                _ => {
                    self.b.push(op.clone());
                    self.follow(op);
                }
            }
        }
    }

    fn copy_loop(&mut self, body: &Block) {
        // With a fence, plain loads are taken to be swayed by other threads, so a loop that ends on one
        // yields. One of this scope orders nothing.
        let fence = polls_plain_memory(&self.b.kernel, body).then_some(Stmt {
            op: Op::Fence(Atomicity {
                order: MemoryOrder::Acquire,
                scope: MemoryScope::Thread,
            }),
            location: self.b.location,
        });
        let fenced: Block = fence.iter().chain(body).cloned().collect();
        let waits = may_wait(&self.b.kernel, &fenced);
        self.has_waits |= waits;

        let (depth, is_counted) = (
            self.depth,
            contains(body, |op| matches!(op, Op::Barrier(_))),
        );
        if is_counted {
            self.probe(Probe::Loop(depth), []);
            self.depth += 1;
        }
        let was_in_wait = self.is_in_wait;
        self.is_in_wait |= waits;
        let body = self.nested(|this| {
            this.b.kernel.body.extend(fence);
            if is_counted {
                this.probe(Probe::Round(depth), []);
            }
            this.copy(body);
        });
        (self.depth, self.is_in_wait) = (depth, was_in_wait);
        self.b.push(Op::Loop(body));
    }

    /// Adds the note for a simple statement, if it needs one.
    fn follow(&mut self, op: &Op) {
        let (effect, outcome) = match *op {
            Op::Fence(atomicity) => return self.probe(Probe::Fence(atomicity), []),
            Op::WarpBarrier => return self.probe(Probe::WarpBarrier, []),
            Op::Let(_, Expr::Shuffle { lane, .. }) => return self.probe(Probe::Shuffle, [lane]),
            Op::Store(..) => (Effect::Store, None),
            Op::Let(_, Expr::Load(..)) => (Effect::Load, None),
            Op::Let(
                _,
                Expr::Atomic {
                    op: AtomicOp::Swap, ..
                },
            ) => (Effect::Swap, None),
            Op::Let(_, Expr::Atomic { .. }) => (Effect::Update, None),
            Op::Let(old, Expr::CompareExchange { expected, .. }) => {
                let [old, expected] = [Operand::Value(old), expected].map(|a| self.bits_of(a));
                let succeeded = self.b.compare(CompareOp::Eq, old, expected);
                (Effect::Exchange, Some(succeeded))
            }
            _ => return,
        };
        let Some(Address {
            memory: memory @ (Memory::Buffer(_) | Memory::Shared(_)),
            ty,
            index,
        }) = op.address()
        else {
            return;
        };
        let is_used = matches!(op, Op::Let(value, _) if self.uses[value.index()] > 0);
        self.has_own_atomics |= is_used
            && op.order().is_some()
            && self
                .b
                .kernel
                .remarks
                .variables
                .get(&memory)
                .is_some_and(|v| v.name.is_some());
        let access = Access {
            memory,
            ty,
            effect,
            atomicity: op.order(),
            is_in_wait: self.is_in_wait,
        };
        let values = Vec::from_iter([index].into_iter().chain(outcome));
        self.probe(Probe::Access(access), values);
    }

    fn bits_of(&mut self, operand: Operand) -> Operand {
        match self.b.kernel.type_of(operand) {
            Type::F32 => self.b.compute(Expr::Bitcast(Type::U32, operand)),
            Type::F64 => self.b.compute(Expr::Bitcast(Type::U64, operand)),
            _ => operand,
        }
    }
}
