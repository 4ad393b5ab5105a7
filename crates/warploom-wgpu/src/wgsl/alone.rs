//! Statements that a thread runs by itself, with WGSL's own control flow.

use std::{mem, slice};

use rustc_hash::FxHashMap;
use warploom_ir::{Expr, Handle, Label, Op, Stmt};

use super::emitter::{Emitter, count_uses};
use super::jumps::{Construct, Target, final_loop};
use super::names;
use super::numbers::{expression, type_name};

/// Each is one more level of `else if`, and naga limits the depth.
const MOST_JOINT_CHECKS: usize = 8;

/// How a thread that fails a check passes over what follows.
#[derive(Clone, Copy, PartialEq, Eq)]
enum OnFailure {
    Jump,
    /// It goes on, away. Drivers take a construct that can be left for a loop, which costs more.
    Flag,
}

/// Whether a thread may run this even after a check that it has failed. In WGSL no load or arithmetic can
/// do harm, whatever its operands, and only the first fault is recorded.
fn is_safe(op: &Op) -> bool {
    match op {
        Op::Let(_, expr) => expr.order().is_none(),
        _ => matches!(op, Op::Declare(..) | Op::Assign(..) | Op::Check { .. }),
    }
}

impl Emitter<'_> {
    /// Statements amid code that the whole block runs. A thread that is away passes over them.
    pub fn guarded(&mut self, run: &[&Stmt]) {
        let is_harmless = |stmt: &&&Stmt| match &stmt.op {
            Op::Let(_, expr) => expr.is_pure() || matches!(expr, Expr::Read(_)),
            op => matches!(op, Op::Declare(..) | Op::Note(..) | Op::Fence(_)),
        };
        let (harmless, run) = run.split_at(run.iter().take_while(is_harmless).count());
        harmless.iter().for_each(|stmt| self.alone(stmt));
        if run.is_empty() {
            return;
        }
        self.declare_ahead(run);
        let is_check = |op: &Op| matches!(op, Op::Check { .. });
        let jumps = |op: &Op| op.escapes() || (!is_check(op) && op.contains(&is_check));
        // The result of an atomic could not be named outside a branch of its own.
        let mut checked = run.iter().skip_while(|stmt| !is_check(&stmt.op));
        let has_checked_atomic =
            checked.any(|stmt| matches!(stmt.op, Op::Let(..)) && !is_safe(&stmt.op));
        if !has_checked_atomic && !run.iter().any(|stmt| jumps(&stmt.op)) {
            self.out.open("if away == 0u");
            self.all_checked(run.iter().copied(), OnFailure::Flag);
            self.out.close();
        } else {
            self.own_jumps
                .open(&mut self.out, Construct::Guard, None, run.iter().copied());
            self.all_alone(run.iter().copied());
            self.own_jumps.close(&mut self.out);
        }
    }

    /// Declares what a run of statements leaves for those after it.
    fn declare_ahead(&mut self, run: &[&Stmt]) {
        let (kernel, mut inside) = (self.kernel, FxHashMap::default());
        for stmt in run {
            count_uses(slice::from_ref(stmt), &mut inside);
        }
        for stmt in run {
            let (name, ty) = match stmt.op {
                Op::Let(value, _) if inside.get(&value) != self.uses.get(&value) => {
                    self.declared.insert(value);
                    (names::value(value), kernel.values[value].ty)
                }
                Op::Declare(local, _) => {
                    self.declared_locals.insert(local);
                    (names::local(kernel, local), kernel.locals[local].ty)
                }
                _ => continue,
            };
            self.out.line(format!("var {name}: {};", type_name(ty)));
        }
    }

    fn all_alone<'s>(&mut self, block: impl IntoIterator<Item = &'s Stmt>) {
        self.all_checked(block, OnFailure::Jump);
    }

    /// Checks wait for the next statement that is not [safe](is_safe), and share one branch.
    fn all_checked<'s>(
        &mut self,
        block: impl IntoIterator<Item = &'s Stmt>,
        on_failure: OnFailure,
    ) {
        let (mut checks, mut may_be_away) = (Vec::new(), false);
        for stmt in block.into_iter().map(Some).chain([None]) {
            let is_safe = stmt.is_some_and(|stmt| is_safe(&stmt.op));
            if !checks.is_empty() && (!is_safe || checks.len() == MOST_JOINT_CHECKS) {
                self.open_checks(&mem::take(&mut checks));
                match on_failure {
                    OnFailure::Jump => self.end(),
                    OnFailure::Flag => self.out.line(format!("away = {}u;", Target::End.number())),
                }
                self.out.close();
                may_be_away = on_failure == OnFailure::Flag;
            }
            match stmt {
                Some(Stmt {
                    op: check @ Op::Check { .. },
                    ..
                }) => checks.push(check),
                Some(stmt) if may_be_away && !is_safe => {
                    self.out.open("if away == 0u");
                    self.alone(stmt);
                    self.out.close();
                }
                Some(stmt) => self.alone(stmt),
                None => {}
            }
        }
    }

    pub fn alone(&mut self, Stmt { op, location }: &Stmt) {
        self.out.mark(*location);
        match *op {
            Op::If(condition, ref then, ref otherwise) if then.is_empty() => {
                self.out.open(format!("if !{}", self.operand(condition)));
                self.all_alone(otherwise);
                self.out.close();
            }
            Op::If(condition, ref then, ref otherwise) => {
                self.out.open(format!("if {}", self.operand(condition)));
                self.all_alone(then);
                if !otherwise.is_empty() {
                    self.out.otherwise("else");
                    self.all_alone(otherwise);
                }
                self.out.close();
            }
            Op::Scope(label, ref body) => match final_loop(label, body) {
                Some((before, repeat)) => {
                    self.all_alone(before);
                    self.construct(Construct::Loop, Some(label), repeat);
                }
                None => self.construct(Construct::Once, Some(label), op),
            },
            Op::Loop(_) => self.construct(Construct::Loop, None, op),
            Op::Break(label) => self.own_jumps.jump(&mut self.out, Target::Scope(label)),
            Op::Return => self.end(),
            Op::Suspend(segment) => {
                self.out.line(format!("segment = {segment}u;"));
                self.end();
            }
            _ => self.simple(op),
        }
    }

    fn construct(&mut self, construct: Construct, label: Option<Handle<Label>>, op: &Op) {
        self.own_jumps
            .open(&mut self.out, construct, label, op.blocks().flatten());
        op.blocks().for_each(|body| self.all_alone(body));
        self.own_jumps.close(&mut self.out);
    }

    /// Takes the thread out of the rest of the kernel, or of its segment.
    fn end(&mut self) {
        self.own_jumps.jump(&mut self.out, Target::End);
    }

    fn simple(&mut self, op: &Op) {
        let kernel = self.kernel;
        match *op {
            Op::Let(value, expr) => {
                let computed = match expr {
                    Expr::Read(local) => names::local(kernel, local),
                    Expr::Load(address, _) => self.spot(address).load(),
                    Expr::Atomic {
                        op,
                        address,
                        value: operand,
                        ..
                    } => self.atomic(value, op, address, operand),
                    Expr::CompareExchange {
                        address,
                        expected,
                        new,
                        ..
                    } => self.compare_exchange(address, expected, new),
                    _ => expression(kernel, &expr, |operand| self.operand(operand)),
                };
                self.define(value, &computed);
            }
            Op::Declare(local, value) | Op::Assign(local, value) => {
                let keyword =
                    if matches!(op, Op::Declare(..)) && !self.declared_locals.contains(&local) {
                        "var "
                    } else {
                        ""
                    };
                let (name, value) = (names::local(kernel, local), self.operand(value));
                self.out.line(format!("{keyword}{name} = {value};"));
            }
            Op::Store(address, value, order) => {
                let (spot, value) = (self.spot(address), self.operand(value));
                match order {
                    Some(_) => self.store_atomically(&spot, &value),
                    None => self.store(&spot, &value),
                }
            }
            Op::Print { site, ref values } => self.print(site, values),
            // What a fence needs, the whole block does.
            Op::Fence(_) | Op::Note(..) => {}
            _ => unreachable!("a thread does not run {op:?} alone"),
        }
    }
}
