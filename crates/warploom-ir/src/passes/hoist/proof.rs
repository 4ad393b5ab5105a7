//! Tests, before a loop, that some of its conditions hold in every round.
//!
//! Sums and multiples of the counter are `first + slope * distance` even where they wrap. So such an index
//! stays under a limit if it starts there, and the whole rise fits in the rest.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::BinaryOp::{Add, And, Div, Max, Mul, Shl, Sub};
use crate::CompareOp::{Le, Lt};
use crate::analysis::{Counted, walk};
use crate::passes::identities::can_speculate;
use crate::{Builder, Constant, Expr, Handle, Label, Op, Operand, Type, eval};

/// The most for a range's length, its step and a slope, so that no product of two overflows.
const SMALL: u64 = u32::MAX as u64;

pub(super) struct Proof {
    /// Whether all the rest is so.
    pub holds: Operand,
    /// A `U32`: how many there are, unless one leaves early.
    pub rounds: Operand,
    /// Those of the loop's own operands that are true in every round.
    pub conditions: FxHashSet<Operand>,
    /// The index and limit of those that compare.
    pub bounds: FxHashSet<(Operand, Operand)>,
    pub spares_a_check: bool,
}

/// A value in the first round, and its rise for each unit of the counter.
#[derive(Clone, Copy)]
struct Line {
    first: Operand,
    /// None if it is the same in every round.
    slope: Option<Operand>,
}

/// What is known of each value that the loop defines.
struct Lines(FxHashMap<Operand, Option<Line>>);

impl Proof {
    /// Appends the test. It covers the loop's checks, and the guard round an element kernel's body.
    pub fn of(b: &mut Builder, label: Handle<Label>, counted: &Counted<'_>) -> Self {
        let first = b.read(counted.counter);
        let (mut proof, distance) = Self::of_range(b, first, counted);
        let lines = Lines::of(b, first, counted);

        let (mut comparisons, mut checked) = (FxHashMap::default(), Vec::new());
        walk(counted.body, |op| match *op {
            Op::Let(value, Expr::Compare(Lt, index, limit)) => {
                comparisons.insert(Operand::Value(value), (index, limit));
            }
            Op::Check { holds, .. } => checked.push(holds),
            _ => {}
        });
        let is_over_elements = b.kernel.counted_loops.iter().any(|&(of, _)| of == label);
        let guards = counted.body.iter().filter_map(|stmt| match stmt.op {
            Op::If(condition, ..) if is_over_elements => Some(condition),
            _ => None,
        });
        for condition in checked.iter().copied().chain(guards) {
            let bound = comparisons.get(&condition).copied();
            let fixed = lines.fixed(condition);
            if let Some(always) = fixed.or_else(|| lines.stays_under(b, bound?, distance)) {
                proof.require(b, always);
                proof.conditions.insert(condition);
                proof.bounds.extend(bound);
            }
        }
        proof.spares_a_check = checked.iter().any(|holds| proof.conditions.contains(holds));
        proof
    }

    /// Also gives the distance from the first round's counter to the last's.
    fn of_range(
        b: &mut Builder,
        first: Operand,
        &Counted { end, step, .. }: &Counted<'_>,
    ) -> (Self, Operand) {
        let (len, past) = (b.binary(Sub, end, first), b.binary(Add, end, step));
        let [short_len, short_step] = [len, step].map(|n| b.cast(Type::U32, n));
        let one = Operand::constant(1_u32);
        let to_last = b.binary(Sub, short_len, one);
        let divisor = b.binary(Max, short_step, one);
        let later_rounds = b.binary(Div, to_last, divisor);
        let distance = b.binary(Mul, later_rounds, short_step);
        let mut proof = Self {
            holds: b.compare(Lt, first, end),
            rounds: b.binary(Add, later_rounds, one),
            conditions: FxHashSet::default(),
            bounds: FxHashSet::default(),
            spares_a_check: false,
        };
        // The counter moves, and does not wrap round to below the end.
        let small = Constant::from_bits(b.kernel.type_of(end), SMALL).into();
        for (op, left, right) in [(Lt, end, past), (Le, len, small), (Le, step, small)] {
            let condition = b.compare(op, left, right);
            proof.require(b, condition);
        }
        (proof, b.cast(Type::U64, distance))
    }

    pub fn require(&mut self, b: &mut Builder, condition: Operand) {
        self.holds = b.binary(And, self.holds, condition);
    }
}

impl Lines {
    /// Appends their computation. What the test does not use is dead code.
    fn of(b: &mut Builder, first: Operand, counted: &Counted<'_>) -> Self {
        let at = Operand::Value(counted.at);
        let slope = Some(Operand::constant(1_u64));
        let is_wide = b.kernel.type_of(at) == Type::U64;
        let mut lines = Self(FxHashMap::from_iter([(
            at,
            is_wide.then_some(Line { first, slope }),
        )]));
        walk(counted.body, |op| {
            if let Op::Let(value, expr) = *op {
                let line = if expr == Expr::Cast(Type::U64, at) {
                    Some(Line {
                        first: b.cast(Type::U64, first),
                        slope,
                    })
                } else {
                    lines.follow(b, expr)
                };
                lines.0.insert(Operand::Value(value), line);
            }
        });
        lines
    }

    fn get(&self, operand: Operand) -> Option<Line> {
        let from_outside = Line {
            first: operand,
            slope: None,
        };
        self.0.get(&operand).copied().unwrap_or(Some(from_outside))
    }

    fn fixed(&self, operand: Operand) -> Option<Operand> {
        let Line { first, slope } = self.get(operand)?;
        slope.is_none().then_some(first)
    }

    fn follow(&self, b: &mut Builder, expr: Expr) -> Option<Line> {
        let (mut is_known, mut is_fixed) = (expr.is_pure() && can_speculate(&expr), true);
        let at_first = expr.map(|operand| {
            let line = self.get(operand);
            is_known &= line.is_some();
            is_fixed &= self.fixed(operand).is_some();
            line.map_or(operand, |line| line.first)
        });
        let slope = match expr {
            _ if !is_known => return None,
            _ if is_fixed => None,
            Expr::Binary(op, left, right) => {
                let (left, right, zero) =
                    (self.get(left)?, self.get(right)?, Operand::constant(0_u64));
                let (x, y) = match (op, left.slope, right.slope) {
                    (Add | Sub, x, y) => (x.unwrap_or(zero), y.unwrap_or(zero)),
                    (Mul | Shl, Some(slope), None) => (slope, right.first),
                    (Mul, None, Some(slope)) => (left.first, slope),
                    _ => return None,
                };
                let slope = Expr::Binary(op, x, y);
                Some(eval::fold(&slope).map_or_else(|| b.compute(slope), Operand::from))
            }
            _ => return None,
        };
        Some(Line {
            first: b.compute(at_first),
            slope,
        })
    }

    /// None for an index that is known to fall, which would fail the whole test.
    fn stays_under(
        &self,
        b: &mut Builder,
        (index, limit): (Operand, Operand),
        distance: Operand,
    ) -> Option<Operand> {
        let (Line { first, slope }, limit) = (self.get(index)?, self.fixed(limit)?);
        let slope = slope.filter(|slope| slope.as_constant().is_none_or(|n| n.bits() <= SMALL))?;
        let (rise, room) = (b.binary(Mul, slope, distance), b.binary(Sub, limit, first));
        let tests = [
            (Le, slope, Operand::constant(SMALL)),
            (Lt, first, limit),
            (Lt, rise, room),
        ];
        let tests = tests.map(|(op, left, right)| b.compare(op, left, right));
        tests
            .into_iter()
            .reduce(|all, next| b.binary(And, all, next))
    }
}
