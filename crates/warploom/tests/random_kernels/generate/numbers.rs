//! Arithmetic, locals, shuffles and ballots.
//!
//! The bits of a NaN, the sign of a tied zero, library functions and whether a product fuses are
//! all free to differ from the unoptimised kernel's, so nothing here shows them.

use warploom_hal::Capability;
use warploom_ir::BinaryOp::{Add, And, Div, Max, Min, Mul, Or, Rem, Shl, Shr, Sub, Xor};
use warploom_ir::Type::{BF16, Bool, F16, F32, F64, I8, I16, I32, I64, U8, U16, U32, U64};
use warploom_ir::{CompareOp, Constant, Expr, Input, Op, Operand, Type, UnaryOp};

use super::{Company, Feature, Generator, Unseen, word};

const INTEGERS: [Type; 11] = [U64, U64, I64, U32, U32, I32, I32, U16, I16, U8, I8];
const EDGES: [u64; 12] = [0, 1, 2, 5, 16, 31, 32, 40, 250, !0, !20, 1 << 31];

impl Generator {
    /// A type that has arithmetic.
    fn number_type(&mut self) -> Type {
        match self.has(Feature::Floats) && self.rng.bool() {
            true => self.pick(&[F32, F64]),
            false => self.pick(&INTEGERS),
        }
    }

    pub(super) fn any_type(&mut self) -> Type {
        match self.rng.u8(..12) {
            0 => Bool,
            1..5 if self.has(Feature::Halves) => self.pick(&[F16, BF16]),
            _ => self.number_type(),
        }
    }

    /// `as`, by way of another type where the IR has no direct cast.
    fn convert(&mut self, to: Type, value: Operand) -> Operand {
        let from = self.b.kernel.type_of(value);
        let step = match (from, to) {
            _ if from == to => return value,
            (Bool, _) if !to.is_int() => U8,
            (F16 | BF16, _) if to != F32 => F32,
            (_, F16 | BF16) if from != F32 => F32,
            (_, Bool) => {
                let byte = self.b.cast(U8, value);
                let low = self.b.binary(And, byte, Operand::constant(2_u8));
                return self.b.compare(CompareOp::Ne, low, Operand::constant(0_u8));
            }
            _ => return self.b.cast(to, value),
        };
        let between = self.convert(step, value);
        self.convert(to, between)
    }

    /// Zero in place of a NaN. This also keeps a product from fusing.
    pub(super) fn without_nan(&mut self, value: Operand) -> Operand {
        let ty = self.b.kernel.type_of(value);
        if !ty.is_float() && !ty.is_half() {
            return value;
        }
        let float = self.b.cast(if ty.is_half() { F32 } else { ty }, value);
        let is_number = self.b.compare(CompareOp::Eq, float, float);
        self.b.select(is_number, value, Constant::zero(ty).into())
    }

    /// A `U32` that depends on each bit of the value.
    pub(super) fn hash(&mut self, value: Operand) -> Operand {
        let value = self.without_nan(value);
        let mut bits = match self.b.kernel.type_of(value) {
            F16 | BF16 => self.b.compute(Expr::Bitcast(U16, value)),
            F32 => self.b.compute(Expr::Bitcast(U32, value)),
            F64 => self.b.compute(Expr::Bitcast(U64, value)),
            _ => value,
        };
        if let ty @ (U64 | I64) = self.b.kernel.type_of(bits) {
            let high = self.b.binary(Shr, bits, Constant::from_bits(ty, 32).into());
            bits = self.b.binary(Add, bits, high);
        }
        self.b.cast(U32, bits)
    }

    /// Something that is at hand, as a `ty`.
    pub(super) fn operand(&mut self, ty: Type) -> Operand {
        let Self { rng, scope, b, .. } = self;
        let source = match rng.u8(..10) {
            0 => word(rng.choice(EDGES).unwrap()),
            1..3 if !scope.locals.is_empty() => b.read(*rng.choice(&scope.locals).unwrap()),
            3 if !scope.counters.is_empty() => b.read(*rng.choice(&scope.counters).unwrap()),
            4..8 => scope.values[scope.values.len() - rng.usize(1..=3)],
            _ => *rng.choice(&scope.values).unwrap(),
        };
        self.convert(ty, source)
    }

    pub(super) fn condition(&mut self) -> Operand {
        let ty = self.number_type();
        let (mut a, mut b) = (self.operand(ty), self.operand(ty));
        if ty.is_int() && self.rng.bool() {
            a = self.b.binary(And, a, Constant::from_bits(ty, 3).into());
            b = Constant::from_bits(ty, self.rng.u64(1..3)).into();
        } else if ty.is_int() && self.rng.bool() {
            // A strided value that may wrap within a warp.
            let start = Constant::int_max(ty).bits() - self.rng.u64(..40);
            let lane = self.b.cast(ty, Input::Lane.into());
            a = self
                .b
                .binary(Add, lane, Constant::from_bits(ty, start).into());
            b = self.b.cast(ty, self.param);
        }
        let op = self.pick(&[CompareOp::Lt, CompareOp::Lt, CompareOp::Le, CompareOp::Ne]);
        let holds = self.b.compare(op, a, b);
        match self.rng.u8(..8) {
            0 => self.b.unary(UnaryOp::Not, holds),
            1 => {
                let (op, other) = (self.pick(&[And, Or]), self.condition());
                self.b.binary(op, holds, other)
            }
            _ => holds,
        }
    }

    fn expression(&mut self) -> Operand {
        let has_warp = self.scope.company >= Company::Lanes;
        let expr = loop {
            break match self.rng.u8(..24) {
                0 => {
                    let ty = self.any_type();
                    Expr::Select(self.condition(), self.operand(ty), self.operand(ty))
                }
                1..5 if has_warp && self.has(Feature::Shuffles) => {
                    let ty = self.any_type();
                    let (value, lane) = (self.operand(ty), self.source_lane());
                    Expr::Shuffle { value, lane }
                }
                5..9 if has_warp && self.has(Feature::Ballots) => Expr::Ballot(self.condition()),
                9..12 if self.has(Feature::CheckedLoads) => {
                    Expr::Load(self.checked_element(), None)
                }
                12..15 if self.has(Feature::Tables) => Expr::Load(self.table_element(), None),
                15..17 if self.has(Feature::Records) => Expr::Load(self.own_field(), None),
                17..20 if !self.scope.private.is_empty() => {
                    Expr::Load(self.private_element(), None)
                }
                20.. => match self.number_type() {
                    ty if ty.is_float() => return self.float_arithmetic(ty),
                    ty => self.integer_arithmetic(ty),
                },
                _ => continue,
            };
        };
        self.b.compute(expr)
    }

    /// Where floats are not strict it is a small odd number, on which arithmetic is exact however it is
    /// grouped, and gives no zero of doubtful sign.
    fn float_operand(&mut self, ty: Type) -> Operand {
        if !self.lacks(Capability::StrictFloats) {
            return self.operand(ty);
        }
        let small = self.operand(I8);
        let odd = self.b.binary(Or, small, Operand::constant(1_i8));
        self.b.cast(ty, odd)
    }

    fn float_arithmetic(&mut self, ty: Type) -> Operand {
        use UnaryOp::{Abs, Ceil, Floor, Neg, Round, RoundTiesEven, Sqrt, Trunc};
        let (a, b) = (self.float_operand(ty), self.float_operand(ty));
        let expr = match self.rng.u8(..8) {
            0 => Expr::Fma(a, b, self.float_operand(ty)),
            1 => {
                let product = self.b.binary(Mul, a, b);
                return self.without_nan(product);
            }
            2 | 3 => {
                let op = self.pick(&[Neg, Abs, Sqrt, Floor, Ceil, Trunc, Round, RoundTiesEven]);
                let op = if op == Sqrt && self.lacks(Capability::StrictFloats) {
                    Abs
                } else {
                    op
                };
                let four = self.b.cast(ty, word(4));
                Expr::Unary(op, self.b.binary(Div, a, four))
            }
            _ if self.lacks(Capability::StrictFloats) => Expr::Binary(self.pick(&[Add, Sub]), a, b),
            _ => Expr::Binary(self.pick(&[Add, Sub, Div]), a, b),
        };
        self.b.compute(expr)
    }

    fn integer_arithmetic(&mut self, ty: Type) -> Expr {
        use UnaryOp::{CountOnes, LeadingZeros, Neg, Not, TrailingZeros};
        let (a, b) = (self.operand(ty), self.operand(ty));
        match self.rng.u8(..10) {
            0 => Expr::Unary(
                self.pick(&[Neg, Not, CountOnes, LeadingZeros, TrailingZeros]),
                a,
            ),
            1 => {
                let small = self.b.binary(And, b, Constant::from_bits(ty, 0x3E).into());
                let odd = self.b.binary(Or, small, Constant::from_bits(ty, 1).into());
                Expr::Binary(self.pick(&[Div, Rem]), a, odd)
            }
            2..5 => Expr::Binary(self.pick(&[Add, Sub]), a, b),
            _ => Expr::Binary(self.pick(&[Mul, Mul, Xor, And, Min, Max, Shl, Shr]), a, b),
        }
    }

    /// A `U64` below `bound`, which is a power of two.
    pub(super) fn below(&mut self, bound: u64) -> Operand {
        let any = self.operand(U64);
        self.b.binary(And, any, word(bound - 1))
    }

    /// A lane's number, or now and again one that is out of range.
    pub(super) fn source_lane(&mut self) -> Operand {
        let small = match self.rng.u8(..3) {
            0 => word(self.rng.u64(..34)),
            _ => self.below(64),
        };
        let small = self.b.cast(U32, small);
        if self.rng.u8(..3) == 0 {
            return small;
        }
        let (own, op) = (
            self.b.cast(U32, Input::Lane.into()),
            self.pick(&[Add, Sub, Xor]),
        );
        self.b.binary(op, own, small)
    }

    pub(super) fn compute(&mut self) {
        let value = self.expression();
        self.keep(value);
    }

    pub(super) fn declare(&mut self) {
        let ty = self.any_type();
        let (first, start) = (self.operand(ty), self.pick(&[self.param, self.rank]));
        let width = self.pick(&[U32, U32, U64]);
        let start = self.b.cast(width, start);
        let (local, counter) = (
            self.b.declare("local", first),
            self.b.declare("steps", start),
        );
        self.scope.locals.push(local);
        self.scope.counters.push(counter);
        self.scope
            .unseen
            .extend([local, counter].map(Unseen::Local));
    }

    pub(super) fn assign(&mut self) {
        let local = *self.rng.choice(&self.scope.locals).unwrap();
        let value = self.expression();
        let value = self.convert(self.b.kernel.locals[local].ty, value);
        self.b.push(Op::Assign(local, value));
    }

    pub(super) fn step_counter(&mut self) {
        let counter = *self.rng.choice(&self.scope.counters).unwrap();
        let old = self.b.read(counter);
        let step = self.b.cast(self.b.kernel.type_of(old), word(3));
        let new = self.b.binary(Add, old, step);
        self.b.push(Op::Assign(counter, new));
    }
}
