//! Memory that threads share: through barriers, atomics and locks.

use warploom_hal::Capability;
use warploom_ir::BinaryOp::{Add, Mul, Rem};
use warploom_ir::MemoryOrder::{AcqRel, Acquire, Relaxed, Release, SeqCst};
use warploom_ir::{
    Access, Address, AtomicOp, Atomicity, Builder, CompareOp, Constant, Element, Expr, Input,
    Memory, MemoryOrder, MemoryScope, Op, Operand, Param, Reach, SharedArray, SharedLen, Type,
};

use super::memory::Array;
use super::{BLOCKS, Company, Feature, Generator, at, word};

const THREAD: Operand = Operand::Input(Input::ThreadRank);
const BLOCK: Operand = Operand::Input(Input::BlockRank);

/// The operators whose result is the same in any order.
const COMMUTING: [AtomicOp; 6] = {
    use AtomicOp::{Add, And, Max, Min, Or, Xor};
    [Add, Min, Max, And, Or, Xor]
};
const ATOMIC_INTEGERS: [Type; 4] = [Type::U32, Type::I32, Type::U64, Type::I64];
/// A row of tallies has a word for each operator and type.
const TALLIES: u64 = (COMMUTING.len() * ATOMIC_INTEGERS.len()) as u64;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Lock {
    /// Taken by compare-exchange, in shared memory.
    Shared,
    CompareExchange,
    Swap,
    Ticket,
}

/// A thread takes these in order, so there is no deadlock.
const LOCKS: [Lock; 4] = [
    Lock::Shared,
    Lock::CompareExchange,
    Lock::Swap,
    Lock::Ticket,
];

#[derive(Default)]
pub(super) struct Arrays {
    /// A slot for each thread of the block, each written before the first barrier.
    slots: Option<Array>,
    /// A word for each thread of the launch.
    grid_slots: Option<Memory>,
    shared_lock: Option<Memory>,
    /// A row for the launch, and then one for each block.
    tallies: Option<Memory>,
    /// For each lock, two words of its own and then a word that it guards for each block.
    locks: Option<Memory>,
}

impl Generator {
    /// Fills the shared arrays that threads may read after others have returned.
    pub(super) fn prepare_sharing(&mut self) {
        if !self.has(Feature::Barriers) {
            return;
        }
        let slots = self.slots();
        self.fill_own_slot(&slots);
        self.sharing.slots = Some(slots);
        if self.has(Feature::Locks) {
            let lock = self.shared(Type::U64.into());
            self.b.push(Op::Store(at(lock, THREAD), word(0), None));
            self.sharing.shared_lock = Some(lock);
        }
        self.b.push(Op::BLOCK_BARRIER);
    }

    /// An array with at least an element for each thread.
    fn shared(&mut self, element: Element) -> Memory {
        let len = self.block_size() + self.rng.u64(..3);
        let len = if self.rng.bool() {
            SharedLen::Fixed(len as usize)
        } else {
            let (name, ty) = ("len".to_owned(), Type::U64);
            self.params.push(len);
            SharedLen::Param(self.b.kernel.params.push(Param { name, ty }))
        };
        Memory::Shared(self.b.kernel.shared.push(SharedArray { element, len }))
    }

    fn slots(&mut self) -> Array {
        let (layout, len) = (self.layout(), self.block_size());
        let memory = self.shared(layout.element);
        Array {
            memory,
            layout,
            len,
        }
    }

    fn fill_own_slot(&mut self, slots: &Array) {
        for &field in &slots.layout.fields {
            let address = self.field(slots, THREAD, field);
            self.store_any(address);
        }
    }

    /// Each thread writes its own slot, and between two barriers reads that of `source`.
    fn swap(&mut self, slots: &Array, source: Operand, barrier: &Op) {
        let field = self.pick(&slots.layout.fields);
        let (own, other) = (
            self.field(slots, THREAD, field),
            self.field(slots, source, field),
        );
        self.store_any(own);
        self.b.push(barrier.clone());
        self.keep_load(other);
        self.b.push(barrier.clone());
    }

    pub(super) fn swap_in_block(&mut self) {
        let (slots, any) = (self.sharing.slots.clone().unwrap(), self.operand(Type::U16));
        let source = self.b.binary(Rem, any, Operand::constant(slots.len as u16));
        let source = self.b.cast(Type::U64, source);
        self.swap(&slots, source, &Op::BLOCK_BARRIER);
    }

    /// Like a swap in a block. With no meeting, a barrier across places is a grid barrier too.
    pub(super) fn swap_in_grid(&mut self) {
        let threads = BLOCKS * self.block_size();
        let slots = self.sharing.grid_slots.unwrap_or_else(|| {
            let words = self.noise(threads);
            self.buffer("slots", Type::U64.into(), Access::ReadWrite, words)
        });
        self.sharing.grid_slots = Some(slots);
        let any = self.operand(Type::U16);
        let source = self.b.binary(Rem, any, Operand::constant(threads as u16));
        let source = self.b.cast(Type::U64, source);
        self.store_any(at(slots, self.rank));
        self.b.push(Op::Barrier(Reach::Grid));
        self.keep_load(at(slots, source));
        let reach = self.pick(&[Reach::Grid, Reach::Places]);
        self.b.push(Op::Barrier(reach));
    }

    pub(super) fn swap_in_warp(&mut self) {
        // A shuffle is sure to name an active lane.
        let (value, lane) = (self.b.cast(Type::U32, THREAD), self.source_lane());
        let source = self.b.compute(Expr::Shuffle { value, lane });
        let (slots, source) = (self.slots(), self.b.cast(Type::U64, source));
        self.swap(&slots, source, &Op::WarpBarrier);
    }

    /// One of `orders`, with a scope of at least `least`.
    fn atomicity(&mut self, orders: &[MemoryOrder], least: MemoryScope) -> Atomicity {
        use MemoryScope::{Block, Device, System, Thread};
        let (order, scope) = (
            self.pick(orders),
            self.pick(&[Thread, Block, Device, System]),
        );
        match scope.max(least) {
            Device | System if self.lacks(Capability::OrderBetweenBlocks) => match least {
                Device => Relaxed.into(),
                _ => Atomicity {
                    order,
                    scope: Block,
                },
            },
            scope => Atomicity { order, scope },
        }
    }

    fn any_order(&mut self, least: MemoryScope) -> Atomicity {
        self.atomicity(&[Relaxed, Relaxed, Acquire, Release, AcqRel, SeqCst], least)
    }

    pub(super) fn fence(&mut self) {
        let order = self.atomicity(&[Acquire, Release, AcqRel, SeqCst], MemoryScope::Thread);
        self.b.push(Op::Fence(order));
    }

    pub(super) fn atomic(&mut self) {
        match self.rng.u8(..5) {
            0 | 1 => self.uncontended_atomic(),
            2 => self.retry(),
            _ => {
                let operator = self.rng.usize(..COMMUTING.len());
                let (address, scope) = self.tally(operator);
                let (value, order) = (self.operand(address.ty), self.any_order(scope));
                self.b.compute(Expr::Atomic {
                    op: COMMUTING[operator],
                    address,
                    value,
                    order,
                });
            }
        }
    }

    /// A scalar that only ever sees one of [`COMMUTING`], and the threads that may access it.
    fn tally(&mut self, operator: usize) -> (Address, MemoryScope) {
        let memory = self.sharing.tallies.unwrap_or_else(|| {
            let words = self.noise((1 + BLOCKS) * TALLIES);
            self.buffer("tallies", Element::Record(8), Access::ReadWrite, words)
        });
        self.sharing.tallies = Some(memory);
        let (row, scope) = match self.rng.bool() {
            true => (word(0), MemoryScope::Device),
            false => (self.b.binary(Add, BLOCK, word(1)), MemoryScope::Block),
        };
        let kind = self.rng.usize(..ATOMIC_INTEGERS.len());
        let (ty, column) = (
            ATOMIC_INTEGERS[kind],
            operator * ATOMIC_INTEGERS.len() + kind,
        );
        let first = self.b.binary(Mul, row, word(TALLIES));
        let position = self.b.binary(Add, first, Operand::constant(column));
        let index = self
            .b
            .binary(Mul, position, Operand::constant(8 / ty.size()));
        (Address { memory, ty, index }, scope)
    }

    /// On the thread's own output, so that the result may show.
    fn uncontended_atomic(&mut self) {
        let (address, scope) = (self.own, MemoryScope::Thread);
        let (value, order) = (self.operand(address.ty), self.any_order(scope));
        let expr = match self.rng.u8(..4) {
            0 => Expr::Load(
                address,
                Some(self.atomicity(&[Relaxed, Acquire, SeqCst], scope)),
            ),
            1 => Expr::CompareExchange {
                address,
                expected: Operand::constant(0_u32),
                new: value,
                order,
            },
            _ => {
                let op = self.pick(&[AtomicOp::Swap, AtomicOp::Add, AtomicOp::Max]);
                Expr::Atomic {
                    op,
                    address,
                    value,
                    order,
                }
            }
        };
        let old = self.b.compute(expr);
        self.keep(old);
    }

    /// Adds to a tally with a lock-free loop.
    fn retry(&mut self) {
        let (address, scope) = self.tally(0);
        let (value, order) = (self.operand(address.ty), self.any_order(scope));
        let guess = self.b.declare("guess", Constant::zero(address.ty).into());
        spin(&mut self.b, |b| {
            let expected = b.read(guess);
            let new = b.binary(Add, expected, value);
            let found = b.compute(Expr::CompareExchange {
                address,
                expected,
                new,
                order,
            });
            b.push(Op::Assign(guess, found));
            b.compare(CompareOp::Ne, found, expected)
        });
    }

    /// The number of the first lock that the thread may take.
    fn first_free_lock(&self) -> usize {
        match self.scope.company {
            Company::Lock(held) => held + 1,
            _ => usize::from(self.sharing.shared_lock.is_none()),
        }
    }

    /// The CPU copies the code that follows each lock, so more than one is rare.
    pub(super) fn may_lock(&mut self) -> bool {
        let is_due = self.critical.is_empty() || self.rng.u8(..5) == 0;
        is_due && self.has(Feature::Locks) && self.first_free_lock() < LOCKS.len()
    }

    /// Takes a lock, and adds to what it guards with a plain load and a plain store.
    pub(super) fn critical_section(&mut self, fuel: u32) {
        const WORDS: u64 = 2 + BLOCKS;
        let locks = self.sharing.locks.unwrap_or_else(|| {
            let words = vec![0; LOCKS.len() * (BLOCKS * WORDS) as usize];
            self.buffer("locks", Type::U64.into(), Access::ReadWrite, words)
        });
        self.sharing.locks = Some(locks);
        let number = self.rng.usize(self.first_free_lock()..LOCKS.len());
        let [mut state, mut tickets, mut guarded] =
            [0, 1, 2].map(|offset| at(locks, word(number as u64 * WORDS + offset)));
        let mut scope = MemoryScope::Device;
        if LOCKS[number] == Lock::Shared {
            (state, scope) = (
                at(self.sharing.shared_lock.unwrap(), word(0)),
                MemoryScope::Block,
            );
            guarded.index = self.b.binary(Add, guarded.index, BLOCK);
        } else if self.lacks(Capability::OrderBetweenBlocks) {
            // Each block has the lock to itself.
            let own = self.b.binary(Mul, BLOCK, word(LOCKS.len() as u64 * WORDS));
            for address in [&mut state, &mut tickets, &mut guarded] {
                address.index = self.b.binary(Add, address.index, own);
            }
            scope = MemoryScope::Block;
        }

        let label = self.b.label();
        self.critical.push(label);
        let body = self.nested(Company::Lanes, |g| {
            g.scope.company = Company::Lock(number);
            g.scope.labels.clear();
            let released = g.take(LOCKS[number], state, tickets, scope);
            let old = g.b.compute(Expr::Load(guarded, None));
            g.statements(fuel / 2);
            let value = g.operand(Type::U64);
            let new = g.b.binary(Add, old, value);
            g.b.push(Op::Store(guarded, new, None));
            let order = g.atomicity(&[Release, SeqCst], scope);
            g.b.push(Op::Store(state, released, Some(order)));
        });
        self.b.push(Op::Scope(label, body));
        // The lanes are now as far apart as they get.
        self.compute();
        self.statements(fuel - fuel / 2);
    }

    /// Waits for a lock, and returns the state that frees it.
    fn take(
        &mut self,
        lock: Lock,
        state: Address,
        tickets: Address,
        scope: MemoryScope,
    ) -> Operand {
        let (order, one) = (self.atomicity(&[Acquire, SeqCst], scope), word(1));
        let update = |op, address| Expr::Atomic {
            op,
            address,
            value: one,
            order,
        };
        let (attempt, wanted) = match lock {
            Lock::Shared | Lock::CompareExchange => {
                let (address, expected, new) = (state, word(0), one);
                (
                    Expr::CompareExchange {
                        address,
                        expected,
                        new,
                        order,
                    },
                    expected,
                )
            }
            Lock::Swap => (update(AtomicOp::Swap, state), word(0)),
            Lock::Ticket => {
                let ticket = self.b.compute(update(AtomicOp::Add, tickets));
                (Expr::Load(state, Some(order)), ticket)
            }
        };
        spin(&mut self.b, |b| {
            let found = b.compute(attempt);
            b.compare(CompareOp::Ne, found, wanted)
        });
        match lock {
            Lock::Ticket => self.b.binary(Add, wanted, one),
            _ => wanted,
        }
    }
}

/// Repeats `attempt` while it gives true.
fn spin(b: &mut Builder, attempt: impl FnOnce(&mut Builder) -> Operand) {
    let exit = b.label();
    let round = b.block(|b| {
        let failed = attempt(b);
        b.break_unless(failed, exit);
    });
    let scope = b.block(|b| b.push(Op::Loop(round)));
    b.push(Op::Scope(exit, scope));
}
