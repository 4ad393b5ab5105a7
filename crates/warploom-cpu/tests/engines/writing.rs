//! Shorthand for kernels that work on `U64`s.

use warploom_ir::BinaryOp::{Add, Mul, Rem};
use warploom_ir::MemoryOrder::{AcqRel, Acquire, Release};
use warploom_ir::*;

pub const THREAD: Operand = Operand::Input(Input::ThreadRank);
pub const LANE: Operand = Operand::Input(Input::Lane);
pub const BLOCK: Operand = Operand::Input(Input::BlockRank);

pub fn word(value: u64) -> Operand {
    Operand::constant(value)
}

pub fn at(memory: Memory, index: Operand) -> Address {
    let ty = Type::U64;
    Address { memory, ty, index }
}

/// More ways to add to a kernel.
pub trait Writing: Sized {
    fn b(&mut self) -> &mut Builder;

    fn buffer_of(&mut self, element: impl Into<Element>) -> Memory {
        Memory::Buffer(self.b().kernel.buffers.push(Buffer {
            name: "buffer".to_owned(),
            element: element.into(),
            access: Access::ReadWrite,
        }))
    }

    fn buffer(&mut self) -> Memory {
        self.buffer_of(Type::U64)
    }

    fn param(&mut self) -> Operand {
        let (name, ty) = ("param".to_owned(), Type::U64);
        Input::Param(self.b().kernel.params.push(Param { name, ty })).into()
    }

    fn check(&mut self, holds: Operand) {
        let (b, location, message) = (self.b(), Location::default(), Message(Vec::new()));
        let site = b.kernel.fault_sites.push(FaultSite { location, message });
        let values = Vec::new();
        b.push(Op::Check {
            holds,
            site,
            values,
        });
    }

    /// A shared array, with a barrier after the code that clears it.
    fn shared_zeros(&mut self, len: u64) -> Memory {
        let b = self.b();
        let array = Memory::Shared(b.kernel.shared.push(SharedArray {
            element: Type::U64.into(),
            len: SharedLen::Fixed(len as usize),
        }));
        let is_first = b.equals(THREAD, 0);
        b.when(is_first, |b| {
            (0..len).for_each(|index| b.store(at(array, word(index)), word(0)));
        });
        b.push(Op::BLOCK_BARRIER);
        array
    }

    /// The thread's rank in the launch.
    fn rank(&mut self) -> Operand {
        let b = self.b();
        let first = b.binary(Mul, BLOCK, word(b.kernel.block_size.into()));
        b.binary(Add, first, THREAD)
    }

    fn equals(&mut self, a: Operand, value: u64) -> Operand {
        self.b().compare(CompareOp::Eq, a, word(value))
    }

    fn below(&mut self, a: Operand, bound: u64) -> Operand {
        self.b().compare(CompareOp::Lt, a, word(bound))
    }

    fn modulo(&mut self, a: Operand, divisor: u64) -> Operand {
        self.b().binary(Rem, a, word(divisor))
    }

    fn increment(&mut self, local: Handle<Local>) -> Operand {
        let b = self.b();
        let old = b.read(local);
        let new = b.binary(Add, old, word(1));
        b.push(Op::Assign(local, new));
        old
    }

    fn load(&mut self, address: Address) -> Operand {
        self.b().compute(Expr::Load(address, None))
    }

    fn store(&mut self, address: Address, value: Operand) {
        self.b().push(Op::Store(address, value, None));
    }

    /// Adds with a plain load and store, and so loses counts unless a lock is held.
    fn bump(&mut self, address: Address) {
        let old = self.load(address);
        let new = self.b().binary(Add, old, word(1));
        self.store(address, new);
    }

    fn acquire(&mut self, address: Address) -> Operand {
        self.b().compute(Expr::Load(address, Some(Acquire.into())))
    }

    fn release(&mut self, address: Address, value: Operand) {
        (self.b()).push(Op::Store(address, value, Some(Release.into())));
    }

    fn fetch(&mut self, op: AtomicOp, address: Address, value: Operand) -> Operand {
        let order = AcqRel.into();
        self.b().compute(Expr::Atomic {
            op,
            address,
            value,
            order,
        })
    }

    fn exchange(&mut self, address: Address, expected: Operand, new: Operand) -> Operand {
        let order = AcqRel.into();
        self.b().compute(Expr::CompareExchange {
            address,
            expected,
            new,
            order,
        })
    }

    fn try_lock(&mut self, lock: Address) -> Operand {
        let old = self.exchange(lock, word(0), word(1));
        self.equals(old, 0)
    }

    fn locked(&mut self, lock: Address, critical: impl FnOnce(&mut Builder)) {
        self.until(|b| b.try_lock(lock));
        critical(self.b());
        self.release(lock, word(0));
    }

    fn wait_for(&mut self, flag: Address, wanted: Operand) {
        self.until(|b| {
            let seen = b.acquire(flag);
            b.compare(CompareOp::Eq, seen, wanted)
        });
    }

    /// The mask of the active lanes.
    fn active(&mut self) -> Operand {
        let mask = self.b().compute(Expr::Ballot(Operand::constant(true)));
        self.b().cast(Type::U64, mask)
    }

    fn either(
        &mut self,
        condition: Operand,
        then: impl FnOnce(&mut Builder),
        otherwise: impl FnOnce(&mut Builder),
    ) {
        let b = self.b();
        let (then, otherwise) = (b.block(then), b.block(otherwise));
        b.push(Op::If(condition, then, otherwise));
    }

    fn when(&mut self, condition: Operand, then: impl FnOnce(&mut Builder)) {
        self.either(condition, then, |_| {});
    }

    /// A loop whose body is given the label that leaves it.
    fn repeat(&mut self, round: impl FnOnce(&mut Builder, Handle<Label>)) {
        let b = self.b();
        let exit = b.label();
        let body = b.block(|b| round(b, exit));
        let scope = b.block(|b| b.push(Op::Loop(body)));
        b.push(Op::Scope(exit, scope));
    }

    fn until(&mut self, round: impl FnOnce(&mut Builder) -> Operand) {
        self.repeat(|b, exit| {
            let is_done = round(b);
            b.when(is_done, |b| b.push(Op::Break(exit)));
        });
    }

    fn times(&mut self, count: Operand, round: impl FnOnce(&mut Builder, Operand)) {
        let counter = self.b().declare("counter", word(0));
        self.repeat(|b, exit| {
            let done = b.increment(counter);
            let more = b.compare(CompareOp::Lt, done, count);
            b.break_unless(more, exit);
            round(b, done);
        });
    }
}

impl Writing for Builder {
    fn b(&mut self) -> &mut Builder {
        self
    }
}
