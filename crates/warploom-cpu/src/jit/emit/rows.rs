//! Accesses by a warp that spans several rows of its block, as in a block of 16 by 16.
//!
//! An index then varies across the warp, but within each row it is often uniform or consecutive. So the
//! access is one scalar or one short vector for each row, and no gather.

use rustc_hash::FxHashMap;
use warploom_ir::analysis::{Shape, Shapes, walk};
use warploom_ir::passes::Resumable;
use warploom_ir::{Address, BinaryOp, Expr, Handle, Input, Memory, Operand, Type, Value, WARP};

use super::text::{Ptr, Reg, Ty};
use super::{Emitter, signature};

/// Narrower rows are no faster than a gather.
const FEWEST_LANES: u64 = 4;

/// How far the arithmetic of an index is followed, to do it for one lane alone.
const MOST_DEPTH: u32 = 8;

pub(super) struct Rows {
    /// The lanes in each.
    lanes: usize,
    shapes: Shapes,
    definitions: FxHashMap<Handle<Value>, Expr>,
}

impl Rows {
    /// A kernel has rows if it divides its threads' ranks by a width that whole warps do not fit.
    pub fn of(resumable: &Resumable) -> Option<Self> {
        let (mut lanes, mut definitions) = (WARP as u64, FxHashMap::default());
        for segment in &resumable.segments {
            walk(&segment.body, |op| {
                let warploom_ir::Op::Let(value, expr) = *op else {
                    return;
                };
                definitions.insert(value, expr);
                if let Expr::Binary(BinaryOp::Div | BinaryOp::Rem, rank, Operand::Constant(width)) =
                    expr
                    && rank == Input::ThreadRank.into()
                    && width.bits().is_multiple_of(FEWEST_LANES)
                {
                    lanes = lanes.min(1 << width.bits().trailing_zeros().min(WARP.ilog2()));
                }
            });
        }
        (lanes < WARP as u64).then(|| Self {
            lanes: lanes as usize,
            shapes: Shapes::in_rows(resumable, lanes),
            definitions,
        })
    }
}

impl Emitter<'_> {
    /// The lanes in a row and the shape of an address within one, if it can be accessed by rows.
    fn by_rows(&self, Address { memory, ty, index }: Address) -> Option<(usize, Shape)> {
        let rows = self
            .rows
            .filter(|_| self.all_active() && self.shape(index) == Shape::Varying)?;
        let shape = rows.shapes.operand(index);
        let is_plain = !matches!(memory, Memory::Private(_)) && ty != Type::Bool;
        (is_plain && matches!(shape, Shape::Uniform | Shape::Strided(1)))
            .then_some((rows.lanes, shape))
    }

    /// As [`Self::load`] would give it before decoding.
    pub(super) fn load_rows(&mut self, address: Address) -> Option<Reg> {
        let (lanes, shape) = self.by_rows(address)?;
        let (whole, element) = (Ty::vector(address.ty), Ty::scalar(address.ty));
        let mut loaded = Reg::zero(whole);
        for first in (0..WARP).step_by(lanes) {
            let start = self.row_start(address, first);
            let row = if shape == Shape::Uniform {
                let one = self.text.load(element, &start);
                self.text.splat(&one)
            } else {
                let (short, align) = (format!("<{lanes} x {element}>"), address.ty.size());
                let row = self
                    .text
                    .named(format_args!("load {short}, {start}, align {align}"));
                let spread = Reg::per_lane(Type::U32, |lane| lane % lanes as i64);
                (self.text).reg(
                    whole,
                    format_args!("shufflevector {short} {row}, {short} poison, {spread}"),
                )
            };
            let offset = |lane: i64| {
                if lane as usize / lanes == first / lanes {
                    WARP as i64
                } else {
                    0
                }
            };
            let choice = Reg::per_lane(Type::U32, |lane| lane + offset(lane));
            loaded = (self.text).reg(
                whole,
                format_args!("shufflevector {loaded}, {row}, {choice}"),
            );
        }
        Some(loaded)
    }

    /// Says whether it has made the store.
    pub(super) fn store_rows(&mut self, address: Address, value: &Reg) -> bool {
        let Some((lanes, Shape::Strided(_))) = self.by_rows(address) else {
            return false;
        };
        let (element, align) = (Ty::scalar(address.ty), address.ty.size());
        for first in (0..WARP).step_by(lanes) {
            let start = self.row_start(address, first);
            let own =
                Vec::from_iter((first..first + lanes).map(|lane| format!("i32 {lane}"))).join(", ");
            let row = (self.text).named(format_args!(
                "shufflevector {value}, {} poison, <{lanes} x i32> <{own}>",
                value.ty
            ));
            (self.text).line(format_args!(
                "store <{lanes} x {element}> {row}, {start}, align {align}"
            ));
        }
        true
    }

    fn row_start(&mut self, Address { memory, ty, index }: Address, first: usize) -> Ptr {
        let index = self.for_one_lane(index, &Reg::constant(first), MOST_DEPTH);
        self.text.offset(&signature::base(memory), ty, &index)
    }

    /// Repeats arithmetic on scalars, so that LLVM can drop the vector's if nothing else needs it.
    fn for_one_lane(&mut self, operand: Operand, lane: &Reg, depth: u32) -> Reg {
        use BinaryOp::{Add, Div, Mul, Rem, Sub};
        let definition = match (operand, self.rows) {
            (Operand::Value(value), Some(rows))
                if depth > 0 && self.shape(operand) == Shape::Varying =>
            {
                Some(rows.definitions[&value])
            }
            _ => None,
        };
        match definition {
            Some(Expr::Binary(op @ (Add | Sub | Mul | Div | Rem), a, b)) => {
                let [a, b] = [a, b].map(|operand| self.for_one_lane(operand, lane, depth - 1));
                self.binary(op, &a, &b)
            }
            _ => {
                let lanes = self.lanes(operand);
                self.in_lane(lanes, lane)
            }
        }
    }
}
