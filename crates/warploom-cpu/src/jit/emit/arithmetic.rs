//! Pure expressions, the same on scalars and on vectors.

use warploom_ir::analysis::Shape;
use warploom_ir::{BinaryOp, CompareOp, Expr, Library, Operand, Type, UnaryOp};

use super::Emitter;
use super::text::Reg;
use crate::jit::symbols;

impl Emitter<'_> {
    /// A pure expression whose result has `shape`. If that is strided, the expression is linear,
    /// so applying it to lane 0 of its operands gives lane 0 of the result.
    pub(super) fn pure(&mut self, expr: &Expr, shape: Shape) -> Reg {
        let mut operands = Vec::new();
        expr.for_each_operand(|operand| operands.push(self.held_as(shape, operand)));
        match (*expr, &operands[..]) {
            (Expr::Unary(op, _), [a]) => self.unary(op, a),
            (Expr::Binary(op @ (BinaryOp::Div | BinaryOp::Rem), _, divisor), [a, b]) => {
                let b = self.harmless_divisor(divisor, b);
                self.binary(op, a, &b)
            }
            (Expr::Binary(op, ..), [a, b]) => self.binary(op, a, b),
            (Expr::Compare(op, ..), [a, b]) => self.compare(op, a, b),
            (Expr::Fma(..), [a, b, c]) => self.intrinsic("fma", a, &[b, c]),
            (Expr::Select(..), [condition, a, b]) => self.text.select(condition, a, b),
            (Expr::Cast(to, _), [a]) => self.cast(a, to),
            (Expr::Bitcast(to, _), [a]) => self.text.convert("bitcast", a, a.ty.of(to)),
            _ => unreachable!("{expr:?} is not pure"),
        }
    }

    /// The checks before a division cover only the active lanes, and the others could trap.
    fn harmless_divisor(&mut self, divisor: Operand, held: &Reg) -> Reg {
        let is_positive = divisor.as_constant().is_some_and(|d| d.bits() as i64 > 0);
        if !held.ty.wide || held.ty.scalar.is_float() || is_positive || self.all_active() {
            return held.clone();
        }
        (self.text).select(&self.mask(), held, &Reg::int(held.ty, 1))
    }

    /// `llvm.name(a, rest..)`, of `a`'s type.
    fn intrinsic(&mut self, name: &str, a: &Reg, rest: &[&Reg]) -> Reg {
        self.overloaded(&format!("llvm.{name}"), a, rest)
    }

    fn overloaded(&mut self, name: &str, a: &Reg, rest: &[&Reg]) -> Reg {
        let arguments: Vec<_> = [a].iter().chain(rest).map(|&reg| reg as _).collect();
        let function = format!("{name}.{}", a.ty.suffix());
        self.text.apply(a.ty, &function, &arguments)
    }

    pub(super) fn unary(&mut self, op: UnaryOp, a: &Reg) -> Reg {
        let is_float = a.ty.scalar.is_float();
        // Asks for a defined result at zero, or at `MIN`.
        let total = Reg::constant(false);
        match op {
            UnaryOp::Neg if is_float => self.text.reg(a.ty, format_args!("fneg {a}")),
            UnaryOp::Neg => self.text.op("sub", &Reg::zero(a.ty), a),
            UnaryOp::Not => self.text.not(a),
            UnaryOp::Abs if is_float => self.intrinsic("fabs", a, &[]),
            UnaryOp::Abs => self.intrinsic("abs", a, &[&total]),
            UnaryOp::CountOnes => self.intrinsic("ctpop", a, &[]),
            UnaryOp::LeadingZeros => self.intrinsic("ctlz", a, &[&total]),
            UnaryOp::TrailingZeros => self.intrinsic("cttz", a, &[&total]),
            UnaryOp::Sqrt => self.intrinsic("sqrt", a, &[]),
            UnaryOp::Floor => self.intrinsic("floor", a, &[]),
            UnaryOp::Ceil => self.intrinsic("ceil", a, &[]),
            UnaryOp::Trunc => self.intrinsic("trunc", a, &[]),
            UnaryOp::Round => self.intrinsic("round", a, &[]),
            UnaryOp::RoundTiesEven => self.intrinsic("roundeven", a, &[]),
            UnaryOp::Library(Library::Rsqrt) => {
                let one = Reg::int(a.ty.of(Type::U8), 1);
                let (one, root) = (self.cast(&one, a.ty.scalar), self.unary(UnaryOp::Sqrt, a));
                self.binary(BinaryOp::Div, &one, &root)
            }
            UnaryOp::Library(function) => self.overloaded(&symbols::library(function), a, &[]),
        }
    }

    pub(super) fn binary(&mut self, op: BinaryOp, a: &Reg, b: &Reg) -> Reg {
        let pick = |names| by_kind(a.ty.scalar, names);
        let opcode = match op {
            BinaryOp::Add => pick(["fadd", "add", "add"]),
            BinaryOp::Sub => pick(["fsub", "sub", "sub"]),
            BinaryOp::Mul => pick(["fmul", "mul", "mul"]),
            BinaryOp::Div => pick(["fdiv", "sdiv", "udiv"]),
            BinaryOp::Rem => pick(["frem", "srem", "urem"]),
            BinaryOp::And => "and",
            BinaryOp::Or => "or",
            BinaryOp::Xor => "xor",
            BinaryOp::Min => return self.intrinsic(pick(["minnum", "smin", "umin"]), a, &[b]),
            BinaryOp::Max => return self.intrinsic(pick(["maxnum", "smax", "umax"]), a, &[b]),
            BinaryOp::CopySign => return self.intrinsic("copysign", a, &[b]),
            BinaryOp::Pow | BinaryOp::Atan2 | BinaryOp::Hypot => {
                return self.overloaded(&symbols::library(op), a, &[b]);
            }
            BinaryOp::Shl | BinaryOp::Shr => {
                let widest = Reg::int(b.ty, i64::from(b.ty.scalar.bits()) - 1);
                let amount = self.text.op("and", b, &widest);
                let right = if a.ty.scalar.is_signed() {
                    "ashr"
                } else {
                    "lshr"
                };
                let opcode = if op == BinaryOp::Shl { "shl" } else { right };
                return self.text.op(opcode, a, &amount);
            }
        };
        self.text.op(opcode, a, b)
    }

    pub(super) fn compare(&mut self, op: CompareOp, a: &Reg, b: &Reg) -> Reg {
        let opcodes = match op {
            CompareOp::Eq => ["fcmp oeq", "icmp eq", "icmp eq"],
            CompareOp::Ne => ["fcmp une", "icmp ne", "icmp ne"],
            CompareOp::Lt => ["fcmp olt", "icmp slt", "icmp ult"],
            CompareOp::Le => ["fcmp ole", "icmp sle", "icmp ule"],
        };
        self.text.test(by_kind(a.ty.scalar, opcodes), a, b)
    }

    /// Rust's `as`.
    pub(super) fn cast(&mut self, a: &Reg, to: Type) -> Reg {
        let (from, ty) = (a.ty.scalar, a.ty.of(to));
        let opcode = match (from.is_float(), to.is_float()) {
            _ if from.is_half() => return self.widen_half(a),
            _ if to.is_half() => return self.narrow_to_half(a, to),
            (true, false) => {
                let sign = if to.is_signed() { 's' } else { 'u' };
                let function = format!("llvm.fpto{sign}i.sat.{}.{}", ty.suffix(), a.ty.suffix());
                return self.text.apply(ty, &function, &[a]);
            }
            (false, true) if from.is_signed() => "sitofp",
            (false, true) => "uitofp",
            _ if from.bits() == to.bits() => return Reg::named(ty, a.name.clone()),
            _ if from.bits() < to.bits() => by_kind(from, ["fpext", "sext", "zext"]),
            _ => by_kind(from, ["fptrunc", "trunc", "trunc"]),
        };
        self.text.convert(opcode, a, ty)
    }
}

/// The name for a float, a signed or an unsigned type.
pub(super) fn by_kind(ty: Type, [float, signed, unsigned]: [&str; 3]) -> &str {
    match ty {
        _ if ty.is_float() => float,
        _ if ty.is_signed() => signed,
        _ => unsigned,
    }
}
