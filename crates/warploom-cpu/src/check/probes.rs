//! Puts a note beside each statement that the watch must know of.
//!
//! This comes before the kernel is cut into segments, so the copies of a statement have one site, and
//! the accesses that the cutting adds have none. A note follows its statement, and so has the lanes
//! that ran that together.

use warploom_hal::{Error, Result};
use warploom_ir::analysis::{contains, may_wait, use_counts};
use warploom_ir::{
    Address, AtomicOp, Atomicity, Block, Builder, CompareOp, Expr, Kernel, Location, Memory,
    MemoryOrder, MemoryScope, Note, Op, Operand, Purpose, Stmt, Type,
};

use super::sites::{Access, Effect, Habit, Member, Probe, Site};
use super::spins::{only_waits, polls_plain_memory};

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
        orders: None,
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
    /// Those of the next compare-and-exchange.
    orders: Option<[MemoryOrder; 2]>,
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
                Op::Note(Note::Orders(orders), _) => self.orders = Some(orders),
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
        let has_laps = if waits {
            !only_waits(&self.b.kernel, body)
        } else {
            is_counted
        };
        let was_in_wait = self.is_in_wait;
        self.is_in_wait |= waits;
        let body = self.nested(|this| {
            this.b.kernel.body.extend(fence);
            if is_counted {
                this.probe(Probe::Round(depth), []);
            }
            if has_laps {
                this.probe(Probe::Lap, []);
            }
            this.copy(body);
        });
        (self.depth, self.is_in_wait) = (depth, was_in_wait);
        self.b.push(Op::Loop(body));
    }

    /// Adds the note for a simple statement, if it needs one.
    fn follow(&mut self, op: &Op) {
        let mut atomicity = op.order();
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
            Op::Let(
                old,
                Expr::CompareExchange {
                    expected,
                    order: both,
                    ..
                },
            ) => {
                let [order, failure] = self.orders.take().unwrap_or([both.order; 2]);
                atomicity = Some(Atomicity { order, ..both });
                let [old, expected] = [Operand::Value(old), expected].map(|a| self.bits_of(a));
                let succeeded = self.b.compare(CompareOp::Eq, old, expected);
                (Effect::Exchange(failure), Some(succeeded))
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
        let variable = self.b.kernel.remarks.variables.get(&memory);
        let is_used = matches!(op, Op::Let(value, _) if self.uses[value.index()] > 0);
        self.has_own_atomics |=
            is_used && atomicity.is_some() && variable.is_some_and(|own| own.name.is_some());
        let access = Access {
            memory,
            ty,
            effect,
            atomicity,
            is_in_wait: self.is_in_wait,
            is_in_collective: variable.is_some_and(|own| own.purpose == Purpose::Collective),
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
