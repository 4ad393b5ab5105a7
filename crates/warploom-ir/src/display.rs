//! A kernel as text, for people and snapshots.

use std::fmt::{self, Display, Formatter};

use crate::{
    Address, Atomicity, Block, Element, Expr, Handle, Input, Kernel, Local, Memory, Op, Operand,
    SharedLen, UnaryOp,
};

impl Display for Kernel {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "kernel {}, blocks of {}", self.name, self.block_size)?;
        for param in self.params.items() {
            writeln!(f, "param {}: {}", param.name, param.ty)?;
        }
        for buffer in self.buffers.items() {
            let (name, element) = (&buffer.name, buffer.element);
            writeln!(f, "buffer {name}: [{element}], {}", word(buffer.access))?;
        }
        for (array, shared) in self.shared.iter() {
            let name = self.memory_text(Memory::Shared(array));
            let len = match shared.len {
                SharedLen::Fixed(len) => len.to_string(),
                SharedLen::Param(param) => self.params[param].name.clone(),
            };
            writeln!(f, "shared {name}: [{}; {len}]", shared.element)?;
        }
        for (array, private) in self.private.iter() {
            let name = self.memory_text(Memory::Private(array));
            writeln!(f, "private {name}: [{}; {}]", private.element, private.len)?;
        }
        for (array, table) in self.tables.iter() {
            let name = self.memory_text(Memory::Table(array));
            let len = table.bytes.len() / table.element.size();
            writeln!(f, "table {name}: [{}; {len}]", table.element)?;
        }
        self.write_block(f, &self.body, 0)?;
        (self.members().skip(1)).try_for_each(|member| write!(f, "\n{member}"))
    }
}

fn word(variant: impl fmt::Debug) -> String {
    format!("{variant:?}").to_lowercase()
}

fn ordering(atomicity: Option<Atomicity>) -> String {
    let show = |Atomicity { order, scope }| format!(" {} {}", word(order), word(scope));
    atomicity.map_or_else(String::new, show)
}

impl Kernel {
    fn write_block(&self, f: &mut Formatter<'_>, block: &Block, depth: usize) -> fmt::Result {
        let indent = "    ".repeat(depth);
        for stmt in block {
            write!(f, "{indent}{}", self.heading(&stmt.op))?;
            for (position, inner) in stmt.op.blocks().enumerate() {
                if position == 0 || !inner.is_empty() {
                    writeln!(f, "{} {{", if position == 0 { "" } else { " else" })?;
                    self.write_block(f, inner, depth + 1)?;
                    write!(f, "{indent}}}")?;
                }
            }
            writeln!(f)?;
        }
        Ok(())
    }

    fn heading(&self, op: &Op) -> String {
        let text = |operand: &Operand| self.operand_text(*operand);
        match op {
            Op::Let(value, expr) => {
                let (name, ty) = (text(&Operand::Value(*value)), self.values[*value].ty);
                format!("{name}: {ty} = {}", self.expr_text(expr))
            }
            Op::Declare(local, a) => format!("var {} = {}", self.local_text(*local), text(a)),
            Op::Assign(local, a) => format!("{} = {}", self.local_text(*local), text(a)),
            Op::Store(address, a, order) => {
                let address = self.address_text(*address);
                format!("store{} {address} {}", ordering(*order), text(a))
            }
            Op::Check { holds, .. } => format!("check {}", text(holds)),
            Op::Print { values, .. } => {
                let values = values.iter().map(|value| format!(" {}", text(value)));
                format!("print{}", values.collect::<String>())
            }
            Op::Note(note, values) => {
                let values = values.iter().map(|value| format!(" {}", text(value)));
                format!("note {note:?}{}", values.collect::<String>())
            }
            Op::If(condition, ..) => format!("if {}", text(condition)),
            Op::Scope(label, _) => format!("'{}:", label.index()),
            Op::Loop(_) => "loop".to_owned(),
            Op::Break(label) => format!("break '{}", label.index()),
            Op::Return => "return".to_owned(),
            Op::Barrier(crate::Reach::Block) => "barrier".to_owned(),
            Op::Barrier(crate::Reach::Grid) => "grid barrier".to_owned(),
            Op::Barrier(crate::Reach::Places) => "barrier across places".to_owned(),
            Op::WarpBarrier => "warp_barrier".to_owned(),
            Op::Fence(atomicity) => format!("fence{}", ordering(Some(*atomicity))),
            Op::Suspend(segment) => format!("suspend {segment}"),
        }
    }

    fn expr_text(&self, expr: &Expr) -> String {
        let mut text = match *expr {
            Expr::Unary(UnaryOp::Library(function), _) => word(function),
            Expr::Unary(op, _) => word(op),
            Expr::Binary(op, ..) => word(op),
            Expr::Compare(op, ..) => word(op),
            Expr::Fma(..) => "fma".to_owned(),
            Expr::Select(..) => "select".to_owned(),
            Expr::Cast(..) => "cast".to_owned(),
            Expr::Bitcast(..) => "bitcast".to_owned(),
            Expr::Read(local) => self.local_text(local),
            Expr::Load(..) => "load".to_owned(),
            Expr::Atomic { op, .. } => format!("atomic_{}", word(op)),
            Expr::CompareExchange { .. } => "compare_exchange".to_owned(),
            Expr::Shuffle { .. } => "shuffle".to_owned(),
            Expr::Ballot(_) => "ballot".to_owned(),
        } + &ordering(expr.order());
        // An access's first operand is its index.
        let mut address = expr.address();
        expr.for_each_operand(|operand| {
            text.push(' ');
            text += &match address.take() {
                Some(address) => self.address_text(address),
                None => self.operand_text(operand),
            };
        });
        text
    }

    fn operand_text(&self, operand: Operand) -> String {
        match operand {
            Operand::Value(value) => format!("%{}", value.index()),
            Operand::Constant(constant) => constant.to_string(),
            Operand::Input(Input::Param(param)) => self.params[param].name.clone(),
            Operand::Input(Input::Len(buffer)) => format!("{}.len", self.buffers[buffer].name),
            Operand::Input(input) => format!("@{}", word(input)),
        }
    }

    fn local_text(&self, local: Handle<Local>) -> String {
        format!("{}.{}", self.locals[local].name, local.index())
    }

    fn memory_text(&self, memory: Memory) -> String {
        match memory {
            Memory::Buffer(buffer) => self.buffers[buffer].name.clone(),
            Memory::Shared(array) => format!("shared.{}", array.index()),
            Memory::Private(array) => format!("{}.{}", self.private[array].name, array.index()),
            Memory::Table(table) => format!("table.{}", table.index()),
        }
    }

    fn address_text(&self, Address { memory, ty, index }: Address) -> String {
        let (array, index) = (self.memory_text(memory), self.operand_text(index));
        match self.element_of(memory) {
            Element::Scalar(_) => format!("{array}[{index}]"),
            Element::Record(_) => format!("{array}<{ty}>[{index}]"),
        }
    }
}
