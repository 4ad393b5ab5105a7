//! Statements that a thread runs by itself, with WGSL's own control flow.

use std::slice;

use rustc_hash::FxHashMap;
use warploom_ir::{Expr, Handle, Label, Op, Stmt};

use super::emitter::{Emitter, count_uses};
use super::jumps::{Construct, Target, final_loop};
use super::names;
use super::numbers::{expression, type_name};

pub(super) fn may_fail(run: &[&Stmt]) -> bool {
    (run.iter()).any(|stmt| stmt.op.contains(&|op| matches!(op, Op::Check { .. })))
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
        let jumps = may_fail(run) || run.iter().any(|stmt| stmt.op.escapes());
        match jumps {
            true => self.own_jumps.open(&mut self.out, Construct::Guard, None),
            false => self.out.open("if away == 0u"),
        }
        for stmt in run {
            match stmt.op {
                Op::Declare(local, first) => self.simple(&Op::Assign(local, first)),
                _ => self.alone(stmt),
            }
        }
        match jumps {
            true => self.own_jumps.close(&mut self.out),
            false => self.out.close(),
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
                Op::Declare(local, _) => (names::local(kernel, local), kernel.locals[local].ty),
                _ => continue,
            };
            self.out.line(format!("var {name}: {};", type_name(ty)));
        }
    }

    fn all_alone(&mut self, block: &[Stmt]) {
        block.iter().for_each(|stmt| self.alone(stmt));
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
        self.own_jumps.open(&mut self.out, construct, label);
        op.blocks().for_each(|body| self.all_alone(body));
        self.own_jumps.close(&mut self.out);
    }

    /// Takes the thread out of the rest of the kernel, or of its segment.
    pub fn end(&mut self) {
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
                let keyword = if matches!(op, Op::Declare(..)) {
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
            Op::Check {
                holds,
                site,
                ref values,
            } => self.check(holds, site, values),
            Op::Print { site, ref values } => self.print(site, values),
            // What a fence needs, the whole block does.
            Op::Fence(_) | Op::Note(..) => {}
            _ => unreachable!("a thread does not run {op:?} alone"),
        }
    }
}
