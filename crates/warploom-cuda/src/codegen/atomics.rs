//! C++ for atomic accesses and fences.
//!
//! Each access is a relaxed one of its scope. Fences of that scope round it give it its ordering, as
//! the release and acquire patterns of PTX's memory model allow.

use warploom_ir::{Address, AtomicOp, Atomicity, Memory, MemoryOrder, MemoryScope, Op, Type};

use super::expression::maths;
use super::names::{Names, unsigned};

/// The call that makes a fence. A thread sees its own accesses in order, and needs none.
pub(super) fn fence(Atomicity { order, scope }: Atomicity) -> Option<String> {
    let strength = match order {
        MemoryOrder::SeqCst => "_seq_cst",
        _ => "",
    };
    let is_needed = scope != MemoryScope::Thread && order != MemoryOrder::Relaxed;
    is_needed.then(|| format!("fence_{}{strength}();", scope_name(scope)))
}

/// Puts round the C++ of a statement the fences that it needs if it is an atomic access.
pub(super) fn fenced(op: &Op, statement: String) -> String {
    use MemoryOrder::{AcqRel, Acquire, Relaxed, Release, SeqCst};

    let Some((atomicity, address)) = op.order().zip(op.address()) else {
        return statement;
    };
    let (before, after) = match atomicity.order {
        Relaxed => (Relaxed, Relaxed),
        Acquire => (Relaxed, Acquire),
        Release => (Release, Relaxed),
        AcqRel => (Release, Acquire),
        SeqCst if matches!(op, Op::Store(..)) => (SeqCst, Relaxed),
        SeqCst => (SeqCst, Acquire),
    };
    let scope = reach(address, atomicity);
    let [before, after] = [before, after].map(|order| fence(Atomicity { order, scope }));
    let parts = [before, Some(statement), after].into_iter().flatten();
    parts.collect::<Vec<_>>().join(" ")
}

/// The scope of an access, less the threads that cannot see its memory.
fn reach(address: Address, atomicity: Atomicity) -> MemoryScope {
    match address.memory {
        Memory::Shared(_) => atomicity.scope.min(MemoryScope::Block),
        _ => atomicity.scope,
    }
}

/// The narrowest of CUDA's scopes that holds `scope`.
fn scope_name(scope: MemoryScope) -> &'static str {
    match scope {
        MemoryScope::Thread | MemoryScope::Block => "block",
        MemoryScope::Device => "device",
        MemoryScope::System => "system",
    }
}

/// The scalar that a read-modify-write changes.
pub(super) struct Cell {
    element: String,
    ty: Type,
    scope: MemoryScope,
}

impl Cell {
    pub fn at(names: Names<'_>, address: Address, atomicity: Atomicity) -> Self {
        Self {
            element: names.element(address),
            ty: address.ty,
            scope: reach(address, atomicity),
        }
    }

    pub fn modify(&self, op: AtomicOp, value: &str) -> String {
        let Self { element, ty, .. } = self;
        match op {
            AtomicOp::Add if *ty == Type::F32 => {
                let scope = scope_name(self.scope);
                format!("atomic_add_f32<Scope::{scope}>(&{element}, {value})")
            }
            AtomicOp::Add if *ty == Type::F64 => self.on_value("atomicAdd", value),
            AtomicOp::Min if ty.is_float() => self.by_exchange("fmin", value),
            AtomicOp::Max if ty.is_float() => self.by_exchange("fmax", value),
            AtomicOp::Min => self.on_value("atomicMin", value),
            AtomicOp::Max => self.on_value("atomicMax", value),
            AtomicOp::Add => self.on_bits("atomicAdd", &[value]),
            AtomicOp::And => self.on_bits("atomicAnd", &[value]),
            AtomicOp::Or => self.on_bits("atomicOr", &[value]),
            AtomicOp::Xor => self.on_bits("atomicXor", &[value]),
            AtomicOp::Swap => self.on_bits("atomicExch", &[value]),
        }
    }

    pub fn compare_exchange(&self, expected: &str, new: &str) -> String {
        self.on_bits("atomicCAS", &[expected, new])
    }

    fn scoped(&self, function: &str) -> String {
        match self.scope {
            MemoryScope::Device => function.to_owned(),
            scope => format!("{function}_{}", scope_name(scope)),
        }
    }

    fn on_value(&self, function: &str, operands: &str) -> String {
        format!("{}(&{}, {operands})", self.scoped(function), self.element)
    }

    /// Calls an atomic function on the scalar's bits, as only unsigned types have every overload.
    fn on_bits(&self, function: &str, operands: &[&str]) -> String {
        let (Self { element, ty, .. }, word) = (self, unsigned(self.ty));
        if word == *ty {
            return self.on_value(function, &operands.join(", "));
        }
        let operands = operands.iter().map(|a| format!(", bitcast<{word}>({a})"));
        let (function, operands) = (self.scoped(function), operands.collect::<String>());
        format!("bitcast<{ty}>({function}(({word}*)&{element}{operands}))")
    }

    /// Applies a function that the hardware has no atomic for.
    fn by_exchange(&self, function: &str, value: &str) -> String {
        let Self { element, ty, .. } = self;
        let (scope, word) = (scope_name(self.scope), unsigned(*ty));
        let new = maths(function, *ty, &["old", value]);
        format!(
            "atomic_update<Scope::{scope}, {word}>(&{element}, [=]({ty} old) {{ return {new}; }})"
        )
    }
}
