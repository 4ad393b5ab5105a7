//! Scalars as the bits of a word, for memory that holds values of any type.

use warploom_ir::{BinaryOp, CompareOp, Expr, Operand, Type};

use super::Lowering;

/// The unsigned integer of a size.
pub(crate) fn unsigned(bytes: usize) -> Type {
    match bytes {
        1 => Type::U8,
        2 => Type::U16,
        4 => Type::U32,
        _ => Type::U64,
    }
}

impl Lowering {
    /// A `U64` whose low bits are the scalar's.
    pub fn scalar_to_word(&mut self, scalar: Operand) -> Operand {
        let ty = self.type_of(scalar);
        let bits = match ty.is_float() || ty.is_half() {
            true => self.compute(Expr::Bitcast(unsigned(ty.size()), scalar)),
            false => scalar,
        };
        self.builder.cast(Type::U64, bits)
    }

    /// The scalar in the low bits of a `U64`.
    pub fn word_to_scalar(&mut self, word: Operand, ty: Type) -> Operand {
        if ty == Type::Bool {
            let bit = self.binary(BinaryOp::And, word, Operand::constant(1_u64));
            self.compare(CompareOp::Ne, bit, Operand::constant(0_u64))
        } else if ty.is_int() {
            self.builder.cast(ty, word)
        } else {
            let bits = self.builder.cast(unsigned(ty.size()), word);
            self.builder.compute(Expr::Bitcast(ty, bits))
        }
    }
}
