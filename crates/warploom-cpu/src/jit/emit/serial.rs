//! Runs one statement for each active lane in turn, as scalar code.

use std::collections::BTreeSet;

use warploom_ir::analysis::{Shape, contains};
use warploom_ir::{Expr, Handle, Library, Local, Op, Operand, UnaryOp, Value};

use super::Emitter;
use super::lanes::{Active, BITS, Lanes};
use super::text::{Odds, Ptr, Reg, Ty};

/// What a statement uses from outside itself.
#[derive(Default)]
struct Imports {
    values: BTreeSet<Handle<Value>>,
    locals: BTreeSet<Handle<Local>>,
    assigned: BTreeSet<Handle<Local>>,
}

impl Imports {
    fn of(statement: &Op) -> Self {
        let mut imports = Self::default();
        statement.walk(&mut |op| {
            op.for_each_operand(|operand| {
                if let Operand::Value(value) = operand {
                    imports.values.insert(value);
                }
            });
            imports.locals.extend(op.local());
            if let Op::Assign(local, _) = op {
                imports.assigned.insert(*local);
            }
        });
        statement.walk(&mut |op| match op {
            Op::Let(value, _) => _ = imports.values.remove(value),
            Op::Declare(local, _) => _ = imports.locals.remove(local),
            _ => {}
        });
        imports
    }
}

/// A warp's scalars, in a form from which one lane's is cheap to get.
enum Source {
    Registers(Lanes),
    /// An array on the stack, and the type of its elements.
    Spilled(Ptr, Ty),
}

impl Emitter<'_> {
    /// Whether a simple statement has no vector form, or none that is worth its compile time.
    pub(super) fn must_be_serial(&self, op: &Op) -> bool {
        let varies = |value| self.shape(Operand::Value(value)) == Shape::Varying;
        let is_scalar = match *op {
            Op::Let(_, Expr::Unary(UnaryOp::Library(Library::Rsqrt), _)) => false,
            Op::Let(value, Expr::Unary(op, _)) => op.is_library_call() && varies(value),
            Op::Let(value, Expr::Binary(op, ..)) => op.is_library_call() && varies(value),
            Op::Store(to, _, None) => self.scatter_budget == 0 && self.is_masked_scatter(to),
            Op::Print { .. } => true,
            _ => op.order().is_some(),
        };
        is_scalar && self.only_lane.is_none()
    }

    /// Whether a scope is a loop in which each lane goes its own way through memory, as in a row of
    /// a sparse matrix. In vectors that is all gathers, and lasts as long as the slowest lane.
    pub(super) fn is_better_serial(&self, scope: &Op) -> bool {
        let Op::Scope(label, body) = scope else {
            return false;
        };
        let Some(Op::Loop(round)) = body.last().map(|last| &last.op) else {
            return false;
        };
        let accesses = |test: fn(Shape) -> bool| {
            contains(round, |op| {
                op.address().is_some_and(|a| test(self.spread(a)))
            })
        };
        self.shapes.is_divergent(*label)
            && accesses(|index| !matches!(index, Shape::Uniform | Shape::Strided(1)))
            && !accesses(|index| index == Shape::Strided(1))
            && !contains(body, Op::is_collective)
            && !scope.escapes()
    }

    /// `statement` does not jump out of itself, and needs no other lane.
    pub(super) fn serially(&mut self, statement: &Op) {
        let imports = Imports::of(statement);
        let (outer_values, outer_locals) = (self.values.clone(), self.locals.clone());
        let mut values = Vec::new();
        for &value in &imports.values {
            values.push((value, self.prepare(outer_values[&value].clone())));
        }
        let mut locals = Vec::new();
        for &local in &imports.locals {
            let lanes = self.read(local);
            locals.push((local, self.prepare(lanes)));
        }
        let result = match *statement {
            Op::Let(value, _) => {
                let zero = Reg::zero(Ty::vector(self.kernel.values[value].ty));
                Some((value, self.prepare(Lanes::Varying(zero))))
            }
            _ => None,
        };
        // The scope is divergent, so a local that it assigns varies, and has been spilled.
        let assigned = || locals.iter().filter(|(l, _)| imports.assigned.contains(l));

        self.for_each_lane(|this, lane| {
            for (value, source) in &values {
                let own = this.fetch(source, lane);
                this.values.insert(*value, Lanes::Uniform(own));
            }
            for (local, source) in &locals {
                let own = this.fetch(source, lane);
                this.locals
                    .insert(*local, (this.text.variable(&own), Shape::Uniform));
            }
            this.statement(statement);
            if this.active.is_none() {
                return;
            }
            for (local, source) in assigned() {
                let own = this.text.get(&this.locals[local].0);
                this.put(source, lane, &own);
            }
            if let Some((value, source)) = &result {
                let own = this.scalar(Operand::Value(*value));
                this.put(source, lane, &own);
            }
        });

        (self.values, self.locals) = (outer_values, outer_locals);
        for (local, source) in assigned() {
            let vector = self.gather(source);
            self.text.set(&self.locals[local].0, &vector);
        }
        if let Some((value, source)) = &result {
            let lanes = match self.shape(Operand::Value(*value)) {
                // The block has one thread.
                Shape::Uniform => Lanes::Uniform(self.fetch(source, &Reg::constant(0_u64))),
                _ => Lanes::Varying(self.gather(source)),
            };
            self.values.insert(*value, lanes);
        }
    }

    fn for_each_lane(&mut self, emit: impl FnOnce(&mut Self, &Reg)) {
        let (warp_active, bits) = (self.active.clone(), self.bits(&self.mask()));
        let (head, done) = (self.text.target(), self.text.target());
        // A plain counter is a shorter chain than clearing bits, and frees LLVM to step pointers.
        let counts = self.all_active();
        let state = self
            .text
            .variable(&if counts { Reg::constant(0_u64) } else { bits });
        self.text.enter(head);
        let now = self.text.get(&state);
        let lane = if counts {
            now.clone()
        } else {
            self.lowest(&now)
        };

        (self.only_lane, self.active) = (Some(lane.clone()), Some(Active::All));
        emit(self, &lane);
        if self.active.is_some() {
            let (next, end) = if counts {
                let next = self.text.op("add", &now, &Reg::constant(1_u64));
                (next, Reg::constant(warploom_ir::WARP))
            } else {
                let below = self.text.op("sub", &now, &Reg::int(BITS, 1));
                (self.text.op("and", &now, &below), Reg::zero(BITS))
            };
            self.text.set(&state, &next);
            let more = self.text.test("icmp ne", &next, &end);
            self.text.branch(&more, Odds::Unknown, head, done);
        }
        self.text.begin(done);
        (self.only_lane, self.active) = (None, warp_active);
    }

    fn prepare(&mut self, lanes: Lanes) -> Source {
        if let Lanes::Uniform(_) | Lanes::Strided(..) = lanes {
            return Source::Registers(lanes);
        }
        let vector = self.widen(lanes);
        let array = self.text.slot(vector.ty.stored());
        self.text.store(&vector, &array);
        Source::Spilled(array, Ty::scalar(vector.ty.scalar))
    }

    fn fetch(&mut self, source: &Source, lane: &Reg) -> Reg {
        match source {
            Source::Registers(lanes) => self.in_lane(lanes.clone(), lane),
            Source::Spilled(array, ty) => {
                let element = self.text.offset(array, ty.scalar, lane);
                self.text.load(*ty, &element)
            }
        }
    }

    fn put(&mut self, source: &Source, lane: &Reg, value: &Reg) {
        let (array, ty) = source.array();
        let element = self.text.offset(array, ty.scalar, lane);
        self.text.store(value, &element);
    }

    fn gather(&mut self, source: &Source) -> Reg {
        let (array, ty) = source.array();
        self.text.load(Ty::vector(ty.scalar), array)
    }
}

impl Source {
    fn array(&self) -> (&Ptr, Ty) {
        match self {
            Self::Spilled(array, ty) => (array, *ty),
            Self::Registers(_) => unreachable!("what lanes write one by one varies"),
        }
    }
}
