//! Atomic accesses and fences.

use warploom_ir::{
    Address, AtomicOp, Atomicity, CompareOp, Expr, Memory, MemoryOrder, MemoryScope, Operand, Type,
};

use super::Emitter;
use super::arithmetic::by_kind;
use super::text::{Ptr, Reg, Ty};

impl Emitter<'_> {
    /// One OS thread runs a block at a time, so a narrower scope is in order already.
    pub(super) fn fence(&mut self, Atomicity { order, scope }: Atomicity) {
        if scope >= MemoryScope::Device {
            self.text.line(format_args!("fence {}", ordering(order)));
        }
    }

    /// An atomic store, in serial code.
    pub(super) fn atomic_store(&mut self, address: Address, value: Operand, order: MemoryOrder) {
        if matches!(address.memory, Memory::Shared(_)) {
            return self.store(address, value);
        }
        let (value, address) = (self.scalar(value), self.address(address));
        let (order, align) = (ordering(order), value.ty.bytes());
        (self.text).line(format_args!(
            "store atomic {value}, {address} {order}, align {align}"
        ));
    }

    /// An atomic expression, in serial code.
    pub(super) fn atomic(&mut self, expr: &Expr) -> Reg {
        let address = expr.address().expect("an atomic has an address");
        let (ty, at) = (
            Ty::scalar(self.kernel.result_of(expr)),
            self.address(address),
        );
        if matches!(address.memory, Memory::Shared(_)) {
            return self.unshared_atomic(expr, ty, &at);
        }
        let (align, order) = (ty.bytes(), expr.order().expect("it is atomic").order);
        let instruction = match *expr {
            Expr::Load(..) => {
                format!("load atomic {ty}, {at} {}, align {align}", ordering(order))
            }
            Expr::Atomic { op, value, .. } => {
                let (op, value) = (by_kind(ty.scalar, operations(op)), self.scalar(value));
                format!("atomicrmw {op} {at}, {value} {}", ordering(order))
            }
            Expr::CompareExchange { expected, new, .. } => {
                let (expected, new) = (self.scalar(expected), self.scalar(new));
                let (expected, new) = (self.as_integer(expected), self.as_integer(new));
                let failure = match order {
                    MemoryOrder::Release => MemoryOrder::Relaxed,
                    MemoryOrder::AcqRel => MemoryOrder::Acquire,
                    other => other,
                };
                let orders = format!("{} {}", ordering(order), ordering(failure));
                let exchange = format!("cmpxchg {at}, {expected}, {new} {orders}");
                let (word, outcome) = (new.ty, self.text.named(exchange));
                let old = format!("extractvalue {{ {word}, i1 }} {outcome}, 0");
                format!("bitcast {} to {ty}", self.text.reg(word, old))
            }
            _ => unreachable!("{expr:?} is not atomic"),
        };
        self.text.reg(ty, instruction)
    }

    fn as_integer(&mut self, value: Reg) -> Reg {
        match value.ty.scalar {
            Type::F32 => self.text.convert("bitcast", &value, Ty::scalar(Type::U32)),
            Type::F64 => self.text.convert("bitcast", &value, Ty::scalar(Type::U64)),
            _ => value,
        }
    }

    /// One OS thread runs a whole block, so an atomic in shared memory needs no lock.
    fn unshared_atomic(&mut self, expr: &Expr, ty: Ty, at: &Ptr) -> Reg {
        let old = self.text.load(ty, at);
        let new = match *expr {
            Expr::Atomic { op, value, .. } => {
                let value = self.scalar(value);
                op.binary()
                    .map_or(value.clone(), |op| self.binary(op, &old, &value))
            }
            Expr::CompareExchange { expected, new, .. } => {
                let (expected, new) = (self.scalar(expected), self.scalar(new));
                let (found, expected) = (self.as_integer(old.clone()), self.as_integer(expected));
                let matches = self.compare(CompareOp::Eq, &found, &expected);
                self.text.select(&matches, &new, &old)
            }
            _ => return old,
        };
        self.text.store(&new, at);
        old
    }
}

fn ordering(order: MemoryOrder) -> &'static str {
    match order {
        MemoryOrder::Relaxed => "monotonic",
        MemoryOrder::Acquire => "acquire",
        MemoryOrder::Release => "release",
        MemoryOrder::AcqRel => "acq_rel",
        MemoryOrder::SeqCst => "seq_cst",
    }
}

fn operations(op: AtomicOp) -> [&'static str; 3] {
    match op {
        AtomicOp::Add => ["fadd", "add", "add"],
        AtomicOp::Min => ["fmin", "min", "umin"],
        AtomicOp::Max => ["fmax", "max", "umax"],
        AtomicOp::And => ["and"; 3],
        AtomicOp::Or => ["or"; 3],
        AtomicOp::Xor => ["xor"; 3],
        AtomicOp::Swap => ["xchg"; 3],
    }
}
