//! How a scalar is held for a whole warp, and which lanes are active.

use warploom_ir::analysis::Shape;
use warploom_ir::{BinaryOp, CompareOp, Expr, Input, Operand, Type, UnaryOp, WARP};

use super::Emitter;
use super::signature;
use super::text::{Reg, Ty};

/// A scalar in every lane.
#[derive(Clone)]
pub(super) enum Lanes {
    Uniform(Reg),
    /// Its value in lane 0, active or not, and the stride.
    Strided(Reg, i64),
    Varying(Reg),
    /// A condition on uniform and strided values. A scalar test can often settle it for the whole
    /// warp, so its vector is computed only where it is used.
    Deferred(Expr),
}

impl Lanes {
    pub fn new(shape: Shape, reg: Reg) -> Self {
        match shape {
            Shape::Uniform => Self::Uniform(reg),
            Shape::Strided(stride) => Self::Strided(reg, stride),
            Shape::Varying => Self::Varying(reg),
        }
    }
}

/// The lanes that are running: never none.
#[derive(Clone)]
pub(super) enum Active {
    /// All of them, as is known when the code is emitted.
    All,
    Some(Reg),
}

/// The integer with a bit for each lane.
pub(super) const BITS: Ty = Ty::scalar(Type::U32);

impl Emitter<'_> {
    pub(super) fn lanes(&mut self, operand: Operand) -> Lanes {
        let input = match operand {
            Operand::Value(value) => return self.values[&value].clone(),
            Operand::Constant(constant) => return Lanes::Uniform(Reg::constant(constant)),
            Operand::Input(input) => input,
        };
        let first = match input {
            Input::Lane => Reg::constant(0_u64),
            Input::ThreadRank => self.text.op("mul", &self.warp, &Reg::constant(WARP)),
            Input::Warp => return Lanes::Uniform(self.warp.clone()),
            Input::BlockRank => return Lanes::Uniform(self.block_rank.clone()),
            _ => return Lanes::Uniform(signature::argument(self.kernel, input)),
        };
        match &self.only_lane {
            Some(lane) => Lanes::Uniform(self.text.op("add", &first, lane)),
            None => Lanes::Strided(first, 1),
        }
    }

    /// The one register that holds a uniform or strided operand.
    pub(super) fn scalar(&mut self, operand: Operand) -> Reg {
        match self.lanes(operand) {
            Lanes::Uniform(reg) | Lanes::Strided(reg, _) => reg,
            _ => unreachable!("the analysis found that {operand:?} does not vary"),
        }
    }

    pub(super) fn vector(&mut self, operand: Operand) -> Reg {
        let lanes = self.lanes(operand);
        self.widen(lanes)
    }

    pub(super) fn widen(&mut self, lanes: Lanes) -> Reg {
        match lanes {
            Lanes::Uniform(reg) => self.text.splat(&reg),
            Lanes::Strided(first, stride) => {
                let steps = Reg::per_lane(first.ty.scalar, |lane| lane.wrapping_mul(stride));
                let first = self.text.splat(&first);
                self.text.op("add", &first, &steps)
            }
            Lanes::Varying(reg) => reg,
            Lanes::Deferred(expr) => self.pure(&expr, Shape::Varying),
        }
    }

    /// An operand as something of `shape` needs it: a vector if that varies, else a scalar.
    pub(super) fn held_as(&mut self, shape: Shape, operand: Operand) -> Reg {
        match shape {
            Shape::Varying => self.vector(operand),
            _ => self.scalar(operand),
        }
    }

    /// The scalar in one lane, whose number is a `U64`.
    pub(super) fn in_lane(&mut self, lanes: Lanes, lane: &Reg) -> Reg {
        match lanes {
            Lanes::Uniform(reg) => reg,
            Lanes::Strided(first, stride) => {
                let lane = self.cast(lane, first.ty.scalar);
                let steps = self.text.op("mul", &lane, &Reg::int(first.ty, stride));
                self.text.op("add", &first, &steps)
            }
            varying => {
                let vector = self.widen(varying);
                self.text.extract(&vector, lane)
            }
        }
    }

    pub(super) fn mask(&self) -> Reg {
        match &self.active {
            Some(Active::Some(mask)) => mask.clone(),
            _ => Reg::int(Ty::MASK, 1),
        }
    }

    pub(super) fn all_active(&self) -> bool {
        matches!(self.active, Some(Active::All))
    }

    /// The active lanes in which `condition` holds.
    pub(super) fn active_where(&mut self, condition: &Reg) -> Reg {
        match &self.active {
            Some(Active::Some(mask)) => self.text.op("and", mask, condition),
            _ => condition.clone(),
        }
    }

    pub(super) fn bits(&mut self, mask: &Reg) -> Reg {
        self.text.convert("bitcast", mask, BITS)
    }

    pub(super) fn any(&mut self, mask: &Reg) -> Reg {
        let bits = self.bits(mask);
        self.text.test("icmp ne", &bits, &Reg::zero(BITS))
    }

    pub(super) fn all(&mut self, mask: &Reg) -> Reg {
        let bits = self.bits(mask);
        self.text.test("icmp eq", &bits, &Reg::int(BITS, -1))
    }

    /// The number of the lowest lane in `bits`, as a `U64`.
    pub(super) fn lowest(&mut self, bits: &Reg) -> Reg {
        let lane = self.unary(UnaryOp::TrailingZeros, bits);
        self.cast(&lane, Type::U64)
    }

    /// The number of the lowest active lane, as a `U64`.
    pub(super) fn first_active(&mut self) -> Reg {
        if let Some(lane) = &self.only_lane {
            return lane.clone();
        }
        let bits = self.bits(&self.mask());
        self.lowest(&bits)
    }

    pub(super) fn is_deferrable(&self, expr: &Expr) -> bool {
        let is_scalar = |a| self.shape(a) != Shape::Varying;
        let is_settleable = |a: Operand| match a {
            Operand::Value(value) => !matches!(self.values[&value], Lanes::Varying(_)),
            _ => true,
        };
        match *expr {
            Expr::Compare(CompareOp::Lt | CompareOp::Le, a, b) => is_scalar(a) && is_scalar(b),
            _ if self.kernel.result_of(expr) != Type::Bool => false,
            Expr::Unary(UnaryOp::Not, a) => is_settleable(a),
            Expr::Binary(BinaryOp::And | BinaryOp::Or, a, b) => {
                is_settleable(a) && is_settleable(b)
            }
            _ => false,
        }
    }

    /// A scalar test that, if it passes, proves `condition == truth` in all the warp's lanes.
    pub(super) fn settle(&mut self, condition: Operand, truth: bool) -> Option<Reg> {
        match self.lanes(condition) {
            Lanes::Uniform(reg) => Some(if truth { reg } else { self.text.not(&reg) }),
            Lanes::Deferred(Expr::Unary(_, a)) => self.settle(a, !truth),
            Lanes::Deferred(Expr::Binary(op, a, b)) => {
                let (a, b) = (self.settle(a, truth)?, self.settle(b, truth)?);
                let needs_both = (op == BinaryOp::And) == truth;
                Some(self.text.op(if needs_both { "and" } else { "or" }, &a, &b))
            }
            Lanes::Deferred(Expr::Compare(op, a, b)) => {
                let (op, low, high) = match (truth, op) {
                    (true, _) => (op, a, b),
                    (false, CompareOp::Lt) => (CompareOp::Le, b, a),
                    (false, _) => (CompareOp::Lt, b, a),
                };
                let (low, high) = (self.extremes(low)?, self.extremes(high)?);
                let apart = self.compare(op, &low.greatest, &high.least);
                let in_order = self.text.op("and", &low.in_order, &high.in_order);
                Some(self.text.op("and", &apart, &in_order))
            }
            _ => None,
        }
    }

    fn extremes(&mut self, operand: Operand) -> Option<Extremes> {
        let (first, stride) = match self.lanes(operand) {
            Lanes::Uniform(first) => (first, 0),
            Lanes::Strided(first, stride) => (first, stride),
            _ => return None,
        };
        // A longer span could wrap right round, and look as if it had not.
        let span = i128::from(stride) * (WARP as i128 - 1);
        if span.abs() >> (first.ty.scalar.bits() - 1) != 0 {
            return None;
        }
        let last = self
            .text
            .op("add", &first, &Reg::int(first.ty, span as i64));
        let (least, greatest) = if stride < 0 {
            (last, first)
        } else {
            (first, last)
        };
        let in_order = self.compare(CompareOp::Le, &least, &greatest);
        Some(Extremes {
            least,
            greatest,
            in_order,
        })
    }
}

/// The ends of a strided integer, which bound it provided that it does not wrap between them.
struct Extremes {
    least: Reg,
    greatest: Reg,
    in_order: Reg,
}
