//! Walks syntax trees and builds IR.

mod arithmetic;
mod control;
mod faults;
mod iteration;
mod patterns;
mod places;

use std::ptr;

use warploom_ir::analysis::falls_through;
use warploom_ir::{Block, Builder, Handle, Label, Op, Operand};

use super::plain::Layout;
use super::syntax::{Expr, Function, Join, Kind, LeafId};
use super::twin::{Callee, Fact, Leaf, Target};
use super::value::{Place, Val};
pub(crate) use faults::{Shown, message};

/// Why an expression has no value.
pub(crate) enum Stop {
    /// Control never comes back from it.
    Diverged,
    /// It cannot be a kernel, for a reason that rustc could not see.
    Refused(String),
}

pub(crate) type Lowered<T> = Result<T, Stop>;

/// The state of one kernel's translation.
pub(crate) struct Lowering {
    pub builder: Builder,
    /// What ends each fault's message: it says which thread failed.
    pub culprit: Vec<Shown>,
    /// The calls being inlined, innermost last.
    frames: Vec<Frame>,
}

/// One inlined call.
struct Frame {
    function: &'static Function,
    leaves: Vec<Leaf>,
    variables: Vec<Option<Place>>,
    /// The enclosing loops and labelled blocks, outermost first.
    targets: Vec<JumpTarget>,
    /// Where `return` goes, if the function has one.
    exit: Option<Exit>,
}

/// The end of a scope, and the variable that carries a value there.
#[derive(Clone)]
struct Exit {
    label: Handle<Label>,
    result: Option<Place>,
}

#[derive(Clone)]
struct JumpTarget {
    exit: Exit,
    next_round: Option<Handle<Label>>,
}

impl Lowering {
    pub fn new(builder: Builder) -> Self {
        Self {
            builder,
            culprit: Vec::new(),
            frames: Vec::new(),
        }
    }

    /// Inlines a call.
    pub fn call(&mut self, callee: Callee, arguments: Vec<Val>) -> Lowered<Val> {
        let (function, leaves) = match callee.0 {
            Target::Intrinsic(lower) => return lower(self, &arguments),
            Target::Function(function, leaves) => (function, leaves),
        };
        if self.frames.iter().any(|f| ptr::eq(f.function, function)) {
            let name = function.name;
            return self.refuse(format!("`{name}` is recursive; write a loop"));
        }
        self.frames.push(Frame {
            function,
            leaves,
            variables: vec![None; function.variables.len()],
            targets: Vec::new(),
            exit: None,
        });
        let result = self.located(&function.body, |cx| cx.body(function, arguments));
        self.frames.pop();
        result
    }

    fn body(&mut self, function: &Function, arguments: Vec<Val>) -> Lowered<Val> {
        for (pattern, argument) in function.parameters.iter().zip(arguments) {
            self.bind(pattern, argument)?;
        }
        if !function.has_return {
            return self.value(&function.body);
        }
        self.scope(function.result, |cx, exit| {
            cx.frame().exit = Some(exit.clone());
            cx.deliver(&function.body, &exit.result)
        })
    }

    /// Evaluates an expression.
    fn value(&mut self, expr: &Expr) -> Lowered<Val> {
        let value = self.located(expr, |cx| cx.evaluate(expr))?;
        let reachable = falls_through(&self.builder.kernel.body);
        reachable.then_some(value).ok_or(Stop::Diverged)
    }

    fn values(&mut self, exprs: &[Expr]) -> Lowered<Vec<Val>> {
        exprs.iter().map(|expr| self.value(expr)).collect()
    }

    /// A built-in takes numbers by value, so one behind a reference is read in its turn.
    fn arguments(&mut self, callee: &Callee, exprs: &[Expr]) -> Lowered<Vec<Val>> {
        let argument = |expr| match (self.value(expr)?, &callee.0) {
            (value, Target::Intrinsic(_)) => Ok(value.pointee().read(&mut self.builder)),
            (value, Target::Function(..)) => Ok(value),
        };
        exprs.iter().map(argument).collect()
    }

    fn scalar(&mut self, expr: &Expr) -> Lowered<Operand> {
        Ok(self.value(expr)?.scalar(&mut self.builder))
    }

    fn evaluate(&mut self, expr: &Expr) -> Lowered<Val> {
        let unit = |()| Val::UNIT;
        match expr.kind {
            Kind::Constant(leaf) => Ok(self.constant(leaf)),
            Kind::Variable(_)
            | Kind::Deref(_)
            | Kind::Field(..)
            | Kind::Index(..)
            | Kind::SubSlice(..) => Ok(self.place(expr)?.read(&mut self.builder)),
            Kind::Borrow(place) => self.borrow(place),
            Kind::Assign(place, value) => self.assign(place, value).map(unit),
            Kind::Update(place, op, value, is_built_in) => {
                self.update(place, op, value, is_built_in).map(unit)
            }

            Kind::Tuple(parts) => self.values(parts).map(Val::Tuple),
            Kind::Repeat(element, layout) => {
                let len = Place::Fixed(self.layout(layout).zero()).parts().len();
                Ok(Val::Tuple(vec![self.value(element)?; len]))
            }
            Kind::Variant(variant, payload, layout) => {
                let payload = self.values(payload)?;
                Ok(variant.construct(payload, &self.layout(layout)))
            }
            Kind::Call(leaf, arguments) => {
                let callee = self.callee(leaf);
                let arguments = self.arguments(&callee, arguments)?;
                self.call(callee, arguments)
            }

            Kind::Unary(..)
            | Kind::Binary(..)
            | Kind::Compare(..)
            | Kind::Cast(..)
            | Kind::And(..)
            | Kind::Or(..) => self.operation(&expr.kind).map(Val::Scalar),

            Kind::Let(pattern, value, otherwise) => {
                self.declaration(pattern, value, otherwise).map(unit)
            }
            Kind::Declare(variable, layout) => {
                let zero = self.layout(layout).zero();
                self.declare(variable, zero, true);
                Ok(Val::UNIT)
            }
            Kind::Block(statements, tail) => {
                self.values(statements)?;
                tail.map_or(Ok(Val::UNIT), |tail| self.value(tail))
            }
            Kind::Labelled(body, join) => self.labelled(body, join),
            Kind::If(condition, then, otherwise, join) => self.joined(join, |cx, result| {
                let then = |cx: &mut Self| cx.deliver(then, result);
                cx.conditional(condition, then, |cx| cx.deliver(otherwise, result))
            }),
            Kind::Match(scrutinee, arms, join) => {
                // A guard may change what is matched. With none, one read serves every arm.
                let scrutinee = if arms.iter().any(|arm| arm.guard.is_some()) {
                    self.place(scrutinee)?
                } else {
                    Place::Fixed(self.value(scrutinee)?)
                };
                self.joined(join, |cx, result| cx.arms(&scrutinee, arms, result))
            }
            Kind::Matches(..) => unreachable!("`let` is only ever a whole condition"),
            Kind::Loop(body, join) => self.endless_loop(body, join),
            Kind::While(condition, body) => self.while_loop(condition, body),
            Kind::For(pattern, iteration, body) => self.for_loop(pattern, iteration, body),
            Kind::Break(..) | Kind::Continue(_) | Kind::Return(_) => self.jump(&expr.kind),
            Kind::Assert(condition, message) => self.assertion(condition, message).map(unit),
            Kind::Panic(message) => self.panic(message),
        }
    }

    /// Gives the statements that `lower` builds the location of `expr`.
    fn located<T>(&mut self, expr: &Expr, lower: impl FnOnce(&mut Self) -> T) -> T {
        let location = warploom_ir::Location {
            file: self.frame().function.file,
            line: expr.line,
            column: expr.column,
        };
        let outer = std::mem::replace(&mut self.builder.location, location);
        let lowered = lower(self);
        self.builder.location = outer;
        lowered
    }

    /// The statements that `lower` builds, as a block, which may diverge.
    pub fn nested(&mut self, lower: impl FnOnce(&mut Self) -> Lowered<()>) -> Lowered<Block> {
        let enclosing = self.builder.open();
        let lowered = lower(self);
        let block = self.builder.close(enclosing);
        match lowered {
            Ok(()) | Err(Stop::Diverged) => Ok(block),
            Err(refusal) => Err(refusal),
        }
    }

    /// `if condition { then } else { otherwise }`.
    pub fn branch(
        &mut self,
        condition: Operand,
        then: impl FnOnce(&mut Self) -> Lowered<()>,
        otherwise: impl FnOnce(&mut Self) -> Lowered<()>,
    ) -> Lowered<()> {
        let op = Op::If(condition, self.nested(then)?, self.nested(otherwise)?);
        self.builder.push(op);
        Ok(())
    }

    /// `if condition { then }`.
    pub fn when(
        &mut self,
        condition: Operand,
        then: impl FnOnce(&mut Self) -> Lowered<()>,
    ) -> Lowered<()> {
        self.branch(condition, then, |_| Ok(()))
    }

    pub fn refuse<T>(&self, problem: String) -> Lowered<T> {
        let location = self.builder.location;
        Err(Stop::Refused(format!("at {location}, {problem}")))
    }

    fn frame(&mut self) -> &mut Frame {
        self.frames.last_mut().expect("code is inside a function")
    }

    fn constant(&mut self, leaf: LeafId) -> Val {
        match &self.frame().leaves[leaf].0 {
            Fact::Constant(value) => value.clone(),
            _ => unreachable!("the macro made this leaf a constant"),
        }
    }

    fn layout(&mut self, leaf: LeafId) -> Layout {
        match &self.frame().leaves[leaf].0 {
            Fact::Layout(layout) => layout.clone(),
            _ => unreachable!("the macro made this leaf a layout"),
        }
    }

    fn callee(&mut self, leaf: LeafId) -> Callee {
        match self.frame().leaves[leaf].0 {
            Fact::Callee(callee) => callee(),
            _ => unreachable!("the macro made this leaf a callee"),
        }
    }

    /// The value that the paths of `lower` deliver to a new variable.
    fn joined(
        &mut self,
        join: Join,
        lower: impl FnOnce(&mut Self, &Option<Place>) -> Lowered<()>,
    ) -> Lowered<Val> {
        let zero = join.map(|leaf| self.layout(leaf).zero());
        let result = zero.map(|zero| zero.into_variable("result", &mut self.builder));
        lower(self, &result)?;
        Ok(result.map_or(Val::UNIT, |result| result.read(&mut self.builder)))
    }

    /// Evaluates `expr` into `result`, if there is one.
    fn deliver(&mut self, expr: &Expr, result: &Option<Place>) -> Lowered<()> {
        let value = self.value(expr)?;
        if let Some(result) = result {
            result.write(value, &mut self.builder);
        }
        Ok(())
    }
}
