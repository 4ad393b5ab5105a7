//! Loads, stores and atomics.

use warploom_ir::analysis::Shape;
use warploom_ir::{Address, AtomicOp, CompareOp, Expr, Memory, MemoryOrder, Operand, Type, WARP};

use super::arithmetic::by_kind;
use super::text::{Ptr, Reg, Ty};
use super::{Emitter, signature};

impl Emitter<'_> {
    /// The address of a uniform element, or of lane 0's if the lanes' are consecutive.
    fn address(&mut self, Address { memory, index }: Address) -> Ptr {
        let (index, element) = (self.scalar(index), self.kernel.element_of(memory));
        self.text.offset(&signature::base(memory), element, &index)
    }

    /// Each lane's address, with its type.
    pub(super) fn addresses(&mut self, base: &Ptr, element: Type, index: &Reg) -> String {
        let Ptr(addresses) = self.text.offset(base, element, index);
        format!("<{WARP} x ptr> {addresses}")
    }

    /// How a masked intrinsic reaches the lanes' elements: the end of its name, and its operand.
    fn vector_address(&mut self, address: Address, names: [&str; 2]) -> (String, String) {
        let element = self.kernel.element_of(address.memory);
        let (suffix, [consecutive, apart]) = (Ty::vector(element).stored().suffix(), names);
        if self.shape(address.index) == Shape::Strided(1) {
            let name = format!("llvm.masked.{consecutive}.{suffix}.p0");
            return (name, self.address(address).to_string());
        }
        let (base, index) = (signature::base(address.memory), self.vector(address.index));
        let name = format!("llvm.masked.{apart}.{suffix}.v{WARP}p0");
        (name, self.addresses(&base, element, &index))
    }

    pub(super) fn load(&mut self, address: Address) -> Reg {
        let element = self.kernel.element_of(address.memory);
        let shape = self.shape(address.index);
        let mut stored = if shape == Shape::Uniform {
            let address = self.address(address);
            self.text.load_stored(Ty::scalar(element), &address)
        } else if shape == Shape::Strided(1) && self.all_active() {
            let address = self.address(address);
            self.text.load_stored(Ty::vector(element), &address)
        } else {
            let (function, from) = self.vector_address(address, ["load", "gather"]);
            let (ty, align) = (Ty::vector(element).stored(), alignment(element));
            (self.text).apply(
                ty,
                &function,
                &[&from, &align, &self.mask(), &Reg::zero(ty)],
            )
        };
        // A load that races is undefined to LLVM, and must be one value from its check to its use.
        if matches!(address.memory, Memory::Buffer(_)) && self.kernel.is_writable(address.memory) {
            stored = self.text.reg(stored.ty, format_args!("freeze {stored}"));
        }
        self.text.decode(stored, element)
    }

    pub(super) fn store(&mut self, address: Address, value: Operand) {
        let shape = self.shape(address.index);
        if shape == Shape::Uniform {
            // If several lanes are active they race, and any may win.
            let (lanes, lane) = (self.lanes(value), self.first_active());
            let (value, address) = (self.in_lane(lanes, &lane), self.address(address));
            return self.text.store(&value, &address);
        }
        let value = self.vector(value);
        if shape == Shape::Strided(1) && self.all_active() {
            let address = self.address(address);
            return self.text.store(&value, &address);
        }
        let (function, to) = self.vector_address(address, ["store", "scatter"]);
        let (align, value) = (alignment(value.ty.scalar), self.text.encode(&value));
        (self.text).call(None, &function, &[&value, &to, &align, &self.mask()]);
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
        let align = ty.bytes();
        let instruction = match *expr {
            Expr::Load(_, Some(order)) => {
                format!("load atomic {ty}, {at} {}, align {align}", ordering(order))
            }
            Expr::Atomic {
                op, value, order, ..
            } => {
                let (op, value) = (by_kind(ty.scalar, operations(op)), self.scalar(value));
                format!("atomicrmw {op} {at}, {value} {}", ordering(order))
            }
            Expr::CompareExchange {
                expected,
                new,
                order,
                ..
            } => {
                let (expected, new) = (self.scalar(expected), self.scalar(new));
                let failure = match order {
                    MemoryOrder::Release => MemoryOrder::Relaxed,
                    MemoryOrder::AcqRel => MemoryOrder::Acquire,
                    other => other,
                };
                let orders = format!("{} {}", ordering(order), ordering(failure));
                let exchange = format!("cmpxchg {at}, {expected}, {new} {orders}");
                format!(
                    "extractvalue {{ {ty}, i1 }} {}, 0",
                    self.text.named(exchange)
                )
            }
            _ => unreachable!("{expr:?} is not atomic"),
        };
        self.text.reg(ty, instruction)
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
                let matches = self.compare(CompareOp::Eq, &old, &expected);
                self.text.select(&matches, &new, &old)
            }
            _ => return old,
        };
        self.text.store(&new, at);
        old
    }
}

pub(super) fn alignment(element: Type) -> Reg {
    Reg::constant(element.size() as u32)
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
