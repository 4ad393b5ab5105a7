//! Builds a kernel one statement at a time.

use std::mem;

use crate::analysis::falls_through;
use crate::{
    BinaryOp, Block, CompareOp, Expr, Handle, Kernel, Label, Local, Location, Op, Operand, Stmt,
    Type, UnaryOp, Value,
};

/// Appends statements to a kernel. It drops those that nothing can reach, and checks no types:
/// [`validate`](crate::validate) does that.
#[derive(Debug)]
pub struct Builder {
    /// The kernel so far. Its `body` is the innermost unfinished block.
    pub kernel: Kernel,
    /// The source location of the statements to come.
    pub location: Location,
}

impl Builder {
    /// Starts an empty kernel.
    pub fn new(name: &str, block_size: u32) -> Self {
        Self {
            kernel: Kernel {
                name: name.to_owned(),
                block_size,
                ..Kernel::default()
            },
            location: Location::default(),
        }
    }

    /// Appends a statement.
    pub fn push(&mut self, op: Op) {
        if falls_through(&self.kernel.body) {
            let location = self.location;
            self.kernel.body.push(Stmt { op, location });
        }
    }

    /// Starts a nested block, and returns the enclosing one for [`Self::close`].
    pub fn open(&mut self) -> Block {
        mem::take(&mut self.kernel.body)
    }

    /// Ends a nested block and returns it.
    pub fn close(&mut self, enclosing: Block) -> Block {
        mem::replace(&mut self.kernel.body, enclosing)
    }

    /// Returns the statements that `build` appends, as a block.
    pub fn block(&mut self, build: impl FnOnce(&mut Self)) -> Block {
        let enclosing = self.open();
        build(self);
        self.close(enclosing)
    }

    /// Computes an expression.
    pub fn compute(&mut self, expr: Expr) -> Operand {
        let ty = self.kernel.result_of(&expr);
        let value = self.kernel.values.push(Value { ty });
        self.push(Op::Let(value, expr));
        Operand::Value(value)
    }

    /// Computes `op a`.
    pub fn unary(&mut self, op: UnaryOp, a: Operand) -> Operand {
        self.compute(Expr::Unary(op, a))
    }

    /// Computes `a op b`.
    pub fn binary(&mut self, op: BinaryOp, a: Operand, b: Operand) -> Operand {
        self.compute(Expr::Binary(op, a, b))
    }

    /// Computes `a op b`.
    pub fn compare(&mut self, op: CompareOp, a: Operand, b: Operand) -> Operand {
        self.compute(Expr::Compare(op, a, b))
    }

    /// Computes `if condition { a } else { b }`.
    pub fn select(&mut self, condition: Operand, a: Operand, b: Operand) -> Operand {
        self.compute(Expr::Select(condition, a, b))
    }

    /// Computes `a as ty`.
    pub fn cast(&mut self, ty: Type, a: Operand) -> Operand {
        if self.kernel.type_of(a) == ty {
            return a;
        }
        self.compute(Expr::Cast(ty, a))
    }

    /// Declares a local.
    pub fn declare(&mut self, name: &str, first: Operand) -> Handle<Local> {
        let (name, ty) = (name.to_owned(), self.kernel.type_of(first));
        let local = self.kernel.locals.push(Local { name, ty });
        self.push(Op::Declare(local, first));
        local
    }

    /// Reads a local.
    pub fn read(&mut self, local: Handle<Local>) -> Operand {
        self.compute(Expr::Read(local))
    }

    /// Makes a label for a new scope.
    pub fn label(&mut self) -> Handle<Label> {
        self.kernel.labels.push(Label)
    }

    /// Leaves the scope `label` unless `condition` holds.
    pub fn break_unless(&mut self, condition: Operand, label: Handle<Label>) {
        let leave = self.block(|builder| builder.push(Op::Break(label)));
        self.push(Op::If(condition, Block::new(), leave));
    }
}
