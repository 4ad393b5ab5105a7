//! Walks syntax trees and builds IR.
//!
//! Constants are folded on the way, and a branch on a constant builds only the arm that it takes.

mod access;
mod aggregates;
mod arithmetic;
mod bindings;
mod calls;
mod compare;
mod control;
mod counting;
mod indexing;
mod iteration;
mod join;
mod matching;
mod memory;
mod messages;
mod patterns;
mod places;
mod variables;
mod words;

use warploom_ir::analysis::falls_through;
use warploom_ir::{Block, Builder, Location, Op, Operand};

use super::extras::Extras;
use super::family::Family;
use super::layout::Layout;
use super::resident::Resident;
use super::shape::Levels;
use super::syntax::{Access, Expr, Kind, LeafId};
use super::twin::{Callee, Fact};
use super::value::Val;
pub(crate) use arithmetic::{conversions, widened};
pub(crate) use calls::Closure;
use calls::Frame;
pub(crate) use compare::Fieldwise;
pub(crate) use indexing::Bounds;
pub(crate) use iteration::{Items, Pieces, Stage, Walk};
pub(crate) use messages::{Shown, message};
pub(crate) use words::unsigned;

/// Why an expression has no value.
pub(crate) enum Stop {
    /// Control never comes back from it.
    Diverged,
    /// It cannot be a kernel, for a reason that rustc could not see.
    Refused(String),
    /// It does not suit the hierarchy.
    Misfit(String),
    /// It asks for more than a place has.
    Exceeds(String),
}

pub(crate) type Lowered<T> = Result<T, Stop>;

/// The state of one kernel's translation.
pub(crate) struct Lowering {
    pub builder: Builder,
    /// What ends each fault's message: it says which thread failed.
    pub culprit: Vec<Shown>,
    /// The extent of a block in threads, along x, y and z.
    pub block: [u32; 3],
    /// The extent of the second level along x, y and z, unless its blocks are in a row.
    pub cuboid: Option<[Operand; 3]>,
    pub levels: Levels,
    pub extras: Extras,
    pub family: Family,
    /// Present in the kernel of some actors.
    pub resident: Option<Resident>,
    /// The calls being inlined, innermost last.
    frames: Vec<Frame>,
    /// How many blocks enclose the one being built.
    depth: usize,
}

impl Lowering {
    /// Starts a kernel whose blocks are in a row.
    pub fn new(name: &str, block: [u32; 3], levels: Levels, family: Family) -> Self {
        Self {
            builder: Builder::new(name, block.iter().product()),
            culprit: Vec::new(),
            block,
            cuboid: None,
            levels,
            extras: Extras::default(),
            family,
            resident: None,
            frames: Vec::new(),
            depth: 0,
        }
    }

    /// Evaluates an expression.
    fn value(&mut self, expr: &Expr) -> Lowered<Val> {
        let value = self.located(expr, |cx| cx.evaluate(expr))?;
        match value {
            _ if !falls_through(&self.builder.kernel.body) => Err(Stop::Diverged),
            Val::Unset => self.unreachable(),
            value => Ok(value),
        }
    }

    fn values(&mut self, exprs: &[Expr]) -> Lowered<Vec<Val>> {
        exprs.iter().map(|expr| self.value(expr)).collect()
    }

    fn optional_value(&mut self, expr: Option<&Expr>) -> Lowered<Val> {
        expr.map_or(Ok(Val::unit()), |expr| self.value(expr))
    }

    fn condition(&mut self, expr: &Expr) -> Lowered<Operand> {
        let value = self.value(expr)?;
        self.scalar(&value)
    }

    fn evaluate(&mut self, expr: &Expr) -> Lowered<Val> {
        let unit = |()| Val::unit();
        match expr.kind {
            Kind::Constant(leaf) => Ok(self.constant(leaf)),
            Kind::Variable(_) | Kind::Deref(_) | Kind::Field(..) | Kind::Index { .. } => {
                let place = self.place(expr, Access::Copy)?;
                self.read(&place)
            }
            Kind::Borrow(place, access) => self.place(place, access).map(|place| place.borrow()),
            Kind::Assign(to, value) => self.assign(to, value).map(unit),
            Kind::Update {
                place,
                value,
                callee,
                is_primitive,
            } => self.update(place, value, callee, is_primitive),

            Kind::Tuple(parts) => self.values(parts).map(Val::tuple),
            Kind::Array(elements) => self.values(elements).map(Val::array),
            Kind::Repeat(element, layout) => self.repeated(element, layout),
            Kind::Range(start, end, kind) => self.range([start, end], kind),
            Kind::Construct {
                name,
                fields,
                base,
                layout,
            } => self.construct(name, fields, base, layout),
            Kind::Closure(body, moved) => self.closure(body, moved),

            Kind::Call(callee, arguments) => self.function_call(callee, arguments),
            Kind::Method(callee, receiver, arguments) => {
                self.method_call(callee, receiver, arguments)
            }
            Kind::Apply(closure, arguments) => self.closure_call(closure, arguments),
            Kind::Compare(comparison, callee, a, b) => self
                .comparison(comparison, callee, [a, b])
                .map(|(holds, _)| holds.into()),
            Kind::And(a, b) => {
                let a = self.condition(a)?;
                self.and_then(a, |cx| cx.condition(b)).map(Val::from)
            }
            Kind::Or(a, b) => {
                let a = self.condition(a)?;
                self.or_else(a, |cx| cx.condition(b)).map(Val::from)
            }
            Kind::Cast(operand, layout) => self.cast_expression(operand, layout),

            Kind::Let(pattern, value, otherwise) => {
                self.declaration(pattern, value, otherwise).map(unit)
            }
            Kind::Declare(pattern, layout) => {
                let layout = self.layout(layout);
                let zero = self.zero(&layout)?;
                self.bind(pattern, zero).map(unit)
            }
            Kind::Block(statements, tail) => {
                self.values(statements)?;
                self.optional_value(tail)
            }
            Kind::Labelled(body) => self.labelled(body),
            Kind::If(condition, then, otherwise) => self.if_expression(condition, then, otherwise),
            Kind::Match(scrutinee, arms) => self.match_expression(scrutinee, arms),
            Kind::Matches(..) => unreachable!("rustc allows `let` only in a condition"),
            Kind::Loop(body) => self.endless_loop(body),
            Kind::While(condition, body) => self.while_loop(condition, body),
            Kind::For(pattern, items, body) => self.for_loop(pattern, items, body),
            Kind::Break(..) | Kind::Continue(_) | Kind::Return(_) => self.jump(&expr.kind),
            Kind::Try {
                operand,
                layout,
                convert,
            } => self.question_mark(operand, layout, convert),

            Kind::Assert(condition, text, message) => {
                self.assertion(condition, text, message).map(unit)
            }
            Kind::Panic(heading, message) => self.panic(heading, message),
            Kind::Print(stream, message, ending) => self.print(stream, message, ending).map(unit),
        }
    }

    /// Gives the statements that `lower` builds the location of `expr`. Those of Warploom's own
    /// functions keep their caller's, which is the one that a user can act on.
    fn located<T>(&mut self, expr: &Expr, lower: impl FnOnce(&mut Self) -> T) -> T {
        let (outer, file) = (self.builder.location, self.frame().function.file);
        if !self.is_in_library() || outer == Location::default() {
            let (line, column) = (expr.line, expr.column);
            self.builder.location = Location { file, line, column };
        }
        let lowered = lower(self);
        self.builder.location = outer;
        lowered
    }

    /// The statements that `lower` builds, as a block, which may diverge.
    pub fn nested(&mut self, lower: impl FnOnce(&mut Self) -> Lowered<()>) -> Lowered<Block> {
        let enclosing = self.builder.open();
        self.depth += 1;
        let lowered = lower(self);
        self.depth -= 1;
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
        match condition.as_constant() {
            Some(constant) if constant.bits() != 0 => then(self),
            Some(_) => otherwise(self),
            None => {
                let op = Op::If(condition, self.nested(then)?, self.nested(otherwise)?);
                self.builder.push(op);
                Ok(())
            }
        }
    }

    /// `if condition { then }`.
    pub fn when(
        &mut self,
        condition: Operand,
        then: impl FnOnce(&mut Self) -> Lowered<()>,
    ) -> Lowered<()> {
        self.branch(condition, then, |_| Ok(()))
    }

    /// Ends code that no thread can reach, though its structure does not show that.
    pub fn unreachable<T>(&mut self) -> Lowered<T> {
        self.builder.push(Op::Return);
        Err(Stop::Diverged)
    }

    pub fn refuse<T>(&self, problem: impl std::fmt::Display) -> Lowered<T> {
        let location = self.builder.location;
        Err(Stop::Refused(format!("at {location}, {problem}")))
    }

    pub fn misfit<T>(&self, problem: impl std::fmt::Display) -> Lowered<T> {
        let location = self.builder.location;
        Err(Stop::Misfit(format!("at {location}, {problem}")))
    }

    pub fn exceed<T>(&self, problem: impl std::fmt::Display) -> Lowered<T> {
        let location = self.builder.location;
        Err(Stop::Exceeds(format!("at {location}, {problem}")))
    }

    fn fact(&mut self, leaf: LeafId) -> Fact {
        self.frame().leaves[leaf].0.clone()
    }

    fn constant(&mut self, leaf: LeafId) -> Val {
        match self.fact(leaf) {
            Fact::Constant(value) => value,
            _ => unreachable!("the macro made this leaf a constant"),
        }
    }

    fn layout(&mut self, leaf: LeafId) -> Layout {
        match self.fact(leaf) {
            Fact::Layout(layout) => layout,
            _ => unreachable!("the macro made this leaf a layout"),
        }
    }

    fn callee(&mut self, leaf: LeafId) -> Callee {
        match self.fact(leaf) {
            Fact::Callee(callee) => callee(),
            _ => unreachable!("the macro made this leaf a callee"),
        }
    }
}
