//! Checks that a kernel keeps the IR's rules, so that passes and back ends can rely on them.

use rustc_hash::FxHashSet;

use crate::analysis::falls_through;
use crate::{
    Address, Atomicity, Block, Element, Expr, Handle, Input, Kernel, Label, Local, Location,
    MAX_MESSAGE_VALUES, Memory, MemoryOrder, Message, Op, Operand, SharedLen, Type, Value,
};

/// A broken rule, and the statement that breaks it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("invalid IR at {location}: {problem}")]
pub struct Invalid {
    /// The source of the statement.
    pub location: Location,
    /// What is wrong with it.
    pub problem: String,
}

/// Checks scoping, types, and each access against its buffer's declaration.
pub fn validate(kernel: &Kernel) -> Result<(), Invalid> {
    let mut validator = Validator {
        kernel,
        location: Location::default(),
        introduced: FxHashSet::default(),
        visible: FxHashSet::default(),
    };
    validator.require(kernel.block_size > 0, "a block has no threads")?;
    for array in kernel.shared.items() {
        if let SharedLen::Param(param) = array.len {
            validator.expect(Type::U64, Input::Param(param).into())?;
        }
    }
    validator.block(&kernel.body)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Name {
    Value(Handle<Value>),
    Local(Handle<Local>),
    Label(Handle<Label>),
}

struct Validator<'k> {
    kernel: &'k Kernel,
    location: Location,
    introduced: FxHashSet<Name>,
    visible: FxHashSet<Name>,
}

type Checked<T = ()> = Result<T, Invalid>;

impl Validator<'_> {
    fn require(&self, holds: bool, problem: impl std::fmt::Display) -> Checked {
        holds.then_some(()).ok_or_else(|| Invalid {
            location: self.location,
            problem: problem.to_string(),
        })
    }

    fn introduce(&mut self, name: Name) -> Checked {
        let known = match name {
            Name::Value(value) => value.index() < self.kernel.values.len(),
            Name::Local(local) => local.index() < self.kernel.locals.len(),
            Name::Label(label) => label.index() < self.kernel.labels.len(),
        };
        self.require(known, format_args!("{name:?} is not this kernel's"))?;
        self.visible.insert(name);
        let first = self.introduced.insert(name);
        self.require(first, format_args!("{name:?} is introduced twice"))
    }

    fn mention(&self, name: Name) -> Checked {
        let visible = self.visible.contains(&name);
        self.require(visible, format_args!("{name:?} is not in scope"))
    }

    fn operand(&self, operand: Operand) -> Checked<Type> {
        match operand {
            Operand::Value(value) => self.mention(Name::Value(value))?,
            Operand::Input(Input::Param(param)) => {
                self.require(param.index() < self.kernel.params.len(), "unknown param")?;
            }
            Operand::Input(Input::Len(buffer)) => self.memory(Memory::Buffer(buffer))?,
            _ => {}
        }
        Ok(self.kernel.type_of(operand))
    }

    fn expect(&self, wanted: Type, operand: Operand) -> Checked {
        let found = self.operand(operand)?;
        self.require(
            found == wanted,
            format_args!("expected {wanted}, found {found}"),
        )
    }

    fn memory(&self, memory: Memory) -> Checked {
        let known = match memory {
            Memory::Buffer(buffer) => buffer.index() < self.kernel.buffers.len(),
            Memory::Shared(array) => array.index() < self.kernel.shared.len(),
            Memory::Private(array) => array.index() < self.kernel.private.len(),
            Memory::Table(table) => table.index() < self.kernel.tables.len(),
        };
        self.require(known, "unknown array")
    }

    fn load(&self, address: Address, order: Option<Atomicity>) -> Checked<Type> {
        self.memory(address.memory)?;
        self.expect(Type::U64, address.index)?;
        let (ty, element) = (address.ty, self.kernel.element_of(address.memory));
        let fits = match element {
            Element::Scalar(scalar) => scalar == ty,
            Element::Record(bytes) => bytes > 0 && bytes.is_multiple_of(ty.size()),
        };
        self.require(fits, format_args!("an array of {element} holds no {ty}"))?;
        if order.is_some() {
            self.require(ty.size() >= 4, format_args!("there is no atomic {ty}"))?;
            let is_shared = matches!(address.memory, Memory::Buffer(_) | Memory::Shared(_));
            self.require(is_shared, "only buffers and shared memory are atomic")?;
        }
        Ok(ty)
    }

    fn message(&self, message: Option<&Message>, values: &[Operand]) -> Checked {
        let Some(message) = message else {
            return self.require(false, "unknown site");
        };
        let shown = message.value_types().count();
        let fits = shown == values.len() && shown <= MAX_MESSAGE_VALUES;
        self.require(fits, "a message has the wrong number of values")?;
        let mut pairs = message.value_types().zip(values);
        pairs.try_for_each(|(ty, &value)| self.expect(ty, value))
    }

    fn store(&self, address: Address, value: Operand, order: Option<Atomicity>) -> Checked<Type> {
        let element = self.load(address, order)?;
        let writable = self.kernel.is_writable(address.memory);
        self.require(writable, "a read-only buffer is written")?;
        self.expect(element, value)?;
        Ok(element)
    }

    fn block(&mut self, block: &Block) -> Checked {
        for (position, stmt) in block.iter().enumerate() {
            self.location = stmt.location;
            self.require(falls_through(&block[..position]), "unreachable statement")?;
            self.statement(&stmt.op)?;
        }
        for stmt in block {
            match stmt.op {
                Op::Let(value, _) => self.visible.remove(&Name::Value(value)),
                Op::Declare(local, _) => self.visible.remove(&Name::Local(local)),
                _ => false,
            };
        }
        Ok(())
    }

    fn statement(&mut self, op: &Op) -> Checked {
        match *op {
            Op::Let(value, ref expr) => {
                self.expression(expr)?;
                self.introduce(Name::Value(value))?;
                self.expect(self.kernel.result_of(expr), Operand::Value(value))
            }
            Op::Declare(local, first) => {
                self.introduce(Name::Local(local))?;
                self.expect(self.kernel.locals[local].ty, first)
            }
            Op::Assign(local, value) => {
                self.mention(Name::Local(local))?;
                self.expect(self.kernel.locals[local].ty, value)
            }
            Op::Store(address, value, order) => {
                let acquires = matches!(
                    order.map(|a| a.order),
                    Some(MemoryOrder::Acquire | MemoryOrder::AcqRel)
                );
                self.require(!acquires, "a store cannot acquire")?;
                self.store(address, value, order).map(drop)
            }
            Op::Check {
                holds,
                site,
                ref values,
            } => {
                self.expect(Type::Bool, holds)?;
                let site = self.kernel.fault_sites.get(site.index());
                self.message(site.map(|site| &site.message), values)
            }
            Op::Print { site, ref values } => {
                let site = self.kernel.print_sites.get(site.index());
                self.message(site.map(|site| &site.message), values)
            }
            Op::Note(_, ref values) => {
                (values.iter()).try_for_each(|&value| self.expect(Type::U64, value))
            }
            Op::If(condition, ref then, ref otherwise) => {
                self.expect(Type::Bool, condition)?;
                self.block(then)?;
                self.block(otherwise)
            }
            Op::Scope(label, ref body) => {
                self.introduce(Name::Label(label))?;
                self.block(body)?;
                self.visible.remove(&Name::Label(label));
                Ok(())
            }
            Op::Loop(ref body) => self.block(body),
            Op::Break(label) => self.mention(Name::Label(label)),
            Op::Return | Op::Barrier(_) | Op::WarpBarrier => Ok(()),
            Op::Fence(Atomicity { order, .. }) => {
                self.require(order != MemoryOrder::Relaxed, "a fence cannot be relaxed")
            }
            Op::Suspend(_) => self.require(false, "only a resumable kernel suspends"),
        }
    }

    fn expression(&self, expr: &Expr) -> Checked {
        let same = |a: Operand, b: Operand| {
            let ty = self.operand(a)?;
            self.expect(ty, b).map(|()| ty)
        };
        let defined = match *expr {
            Expr::Unary(op, a) => op.accepts(self.operand(a)?),
            Expr::Binary(op, a, b) => op.accepts(same(a, b)?),
            Expr::Compare(_, a, b) => !same(a, b)?.is_half(),
            Expr::Fma(a, b, c) => same(a, b).and(same(a, c))?.is_float(),
            Expr::Select(condition, a, b) => {
                same(a, b)?;
                self.operand(condition)? == Type::Bool
            }
            Expr::Cast(to, a) => match self.operand(a)? {
                Type::Bool => to.is_int(),
                from if from.is_half() => to == Type::F32,
                from if to.is_half() => from == Type::F32,
                from => to != Type::Bool && to != from,
            },
            Expr::Bitcast(to, a) => {
                let from = self.operand(a)?;
                from.bits() == to.bits() && from.is_int() != to.is_int()
            }
            Expr::Read(local) => self.mention(Name::Local(local)).map(|()| true)?,
            Expr::Load(address, order) => {
                self.load(address, order)?;
                !matches!(
                    order.map(|a| a.order),
                    Some(MemoryOrder::Release | MemoryOrder::AcqRel)
                )
            }
            Expr::Atomic {
                op,
                address,
                value,
                order,
            } => {
                let element = self.store(address, value, Some(order))?;
                op.binary().is_none_or(|op| op.accepts(element))
            }
            Expr::CompareExchange {
                address,
                expected,
                new,
                order,
            } => {
                same(expected, new)?;
                self.store(address, new, Some(order)).map(|_| true)?
            }
            Expr::Shuffle { value, lane } => {
                self.operand(value)?;
                self.operand(lane)? == Type::U32
            }
            Expr::Ballot(condition) => self.operand(condition)? == Type::Bool,
        };
        self.require(defined, format_args!("{expr:?} is not defined"))
    }
}
