//! Casts between `f32` and the halves, which are held as 16-bit integers.
//!
//! LLVM's own casts call a runtime library on processors with no instruction for them, and differ
//! from [`eval::cast`](warploom_ir::eval::cast) in the bits of a NaN. These need only arithmetic.

use warploom_ir::Type;

use super::Emitter;
use super::text::Reg;

const F32_INFINITY: i64 = 0x7F80_0000;
const F32_QUIET: i64 = 0x40_0000;
const F16_INFINITY: i64 = 0x7C00;
const F16_QUIET: i64 = 0x200;
const F16_MIN_NORMAL: i64 = 0x400;
const F16_SIGN: i64 = 0x8000;
/// The bits of an `f32`'s fraction that an `f16` lacks.
const F16_DROPPED: i64 = 13;
/// The bits of an `f32`'s fraction that a `bf16` lacks.
const BF16_DROPPED: i64 = 16;
/// The difference between the biases of the two exponents, in the place of an `f32`'s.
const REBIAS: i64 = (127 - 15) << 23;
/// The bits of 0.5, whose last place is worth an `f16`'s least subnormal.
const ONE_HALF: i64 = 0x3F00_0000;

impl Emitter<'_> {
    pub(super) fn widen_half(&mut self, half: &Reg) -> Reg {
        let bits = self.text.convert("zext", half, half.ty.of(Type::U32));
        let widened = match half.ty.scalar {
            Type::F16 => self.widen_f16(&bits),
            _ => self.with("shl", &bits, BF16_DROPPED),
        };
        let quiet = self.with("or", &widened, F32_QUIET);
        let widened = self.unless_nan(&widened, &widened, &quiet);
        self.as_float(&widened)
    }

    pub(super) fn narrow_to_half(&mut self, float: &Reg, to: Type) -> Reg {
        let bits = self.as_bits(float);
        let narrowed = if to == Type::F16 {
            self.narrow_to_f16(&bits)
        } else {
            let quiet = self.with("or", &bits, F32_QUIET);
            let nan = self.with("lshr", &quiet, BF16_DROPPED);
            let number = self.round_off(&bits, BF16_DROPPED);
            self.unless_nan(&bits, &number, &nan)
        };
        self.text.convert("trunc", &narrowed, float.ty.of(to))
    }

    fn widen_f16(&mut self, bits: &Reg) -> Reg {
        let magnitude = self.with("and", bits, F16_SIGN - 1);
        let aligned = self.with("shl", &magnitude, F16_DROPPED);
        let normal = self.with("add", &aligned, REBIAS);
        let special = self.with("or", &aligned, F32_INFINITY);
        let raised = self.with("or", &magnitude, ONE_HALF);
        let subnormal = self.with_one_half("fsub", &raised);

        let finite = self.if_below(&magnitude, F16_MIN_NORMAL, &subnormal, &normal);
        let unsigned = self.if_below(&magnitude, F16_INFINITY, &finite, &special);
        let sign = self.with("and", bits, F16_SIGN);
        let sign = self.with("shl", &sign, 16);
        self.text.op("or", &sign, &unsigned)
    }

    fn narrow_to_f16(&mut self, bits: &Reg) -> Reg {
        let as_f32 = |f16: i64| (f16 << F16_DROPPED) + REBIAS;
        let magnitude = self.with("and", bits, i32::MAX.into());
        let rebiased = self.with("sub", &magnitude, REBIAS);
        let normal = self.round_off(&rebiased, F16_DROPPED);
        // The addition does the rounding.
        let raised = self.with_one_half("fadd", &magnitude);
        let subnormal = self.with("sub", &raised, ONE_HALF);
        let infinity = Reg::int(bits.ty, F16_INFINITY);
        let payload = self.with("lshr", bits, F16_DROPPED);
        let payload = self.with("and", &payload, F16_SIGN - 1);
        let nan = self.with("or", &payload, F16_QUIET);

        let finite = self.if_below(&magnitude, as_f32(F16_MIN_NORMAL), &subnormal, &normal);
        let number = self.if_below(&magnitude, as_f32(F16_INFINITY), &finite, &infinity);
        let unsigned = self.unless_nan(bits, &number, &nan);
        let sign = self.with("lshr", bits, 16);
        let sign = self.with("and", &sign, F16_SIGN);
        self.text.op("or", &sign, &unsigned)
    }

    /// Drops the low bits, rounding to nearest and ties to even.
    fn round_off(&mut self, bits: &Reg, dropped: i64) -> Reg {
        let kept = self.with("lshr", bits, dropped);
        let odd = self.with("and", &kept, 1);
        let nudge = self.with("add", &odd, (1 << (dropped - 1)) - 1);
        let nudged = self.text.op("add", bits, &nudge);
        self.with("lshr", &nudged, dropped)
    }

    /// `nan` where `bits` are those of an `f32` NaN, and elsewhere `number`.
    fn unless_nan(&mut self, bits: &Reg, number: &Reg, nan: &Reg) -> Reg {
        let magnitude = self.with("and", bits, i32::MAX.into());
        self.if_below(&magnitude, F32_INFINITY + 1, number, nan)
    }

    fn if_below(&mut self, a: &Reg, bound: i64, below: &Reg, otherwise: &Reg) -> Reg {
        let is_below = self.text.test("icmp ult", a, &Reg::int(a.ty, bound));
        self.text.select(&is_below, below, otherwise)
    }

    fn with(&mut self, opcode: &str, a: &Reg, constant: i64) -> Reg {
        self.text.op(opcode, a, &Reg::int(a.ty, constant))
    }

    /// `opcode a, 0.5`, from the bits of an `f32` to those of the result.
    fn with_one_half(&mut self, opcode: &str, bits: &Reg) -> Reg {
        let (a, half) = (self.as_float(bits), Reg::int(bits.ty, ONE_HALF));
        let half = self.as_float(&half);
        let result = self.text.op(opcode, &a, &half);
        self.as_bits(&result)
    }

    fn as_float(&mut self, bits: &Reg) -> Reg {
        self.text.convert("bitcast", bits, bits.ty.of(Type::F32))
    }

    fn as_bits(&mut self, float: &Reg) -> Reg {
        self.text.convert("bitcast", float, float.ty.of(Type::U32))
    }
}
