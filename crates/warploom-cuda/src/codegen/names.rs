//! How types, names and operands are spelled.
//!
//! Each name starts with a letter for its kind and its index in its table, so no text from the
//! source can collide with a keyword, a macro or another name.

use warploom_ir::{
    Address, Buffer, Constant, Element, Handle, Input, Kernel, Local, Memory, Operand, Param, Type,
};

use super::members::Role;

/// The most characters of a source name that are kept.
const MAX_NAME: usize = 48;

pub(super) fn identifier(prefix: &str, name: &str) -> String {
    let words = name.split(|c: char| !c.is_ascii_alphanumeric());
    let tail = words.filter(|word| !word.is_empty());
    let tail = tail.flat_map(|word| "_".chars().chain(word.chars()));
    prefix.chars().chain(tail.take(MAX_NAME)).collect()
}

/// The type of a scalar in memory. A C++ `bool` that holds 2 would be undefined behaviour.
fn stored(ty: Type) -> Type {
    if ty == Type::Bool { Type::U8 } else { ty }
}

/// The unsigned integer of the same size.
pub(super) fn unsigned(ty: Type) -> Type {
    match ty.size() {
        1 => Type::U8,
        2 => Type::U16,
        4 => Type::U32,
        _ => Type::U64,
    }
}

/// An expression of exactly the constant's type and bits, safe beside any operator.
pub(super) fn literal(constant: Constant) -> String {
    let (ty, bits) = (constant.ty(), constant.bits());
    match ty {
        Type::Bool => constant.to_string(),
        Type::U32 => format!("{bits}u"),
        Type::U64 => format!("{bits}ull"),
        Type::F16 | Type::BF16 => format!("{ty}({bits:#x} /* {constant} */)"),
        Type::F32 => short_decimal(f32::from_bits(bits as u32).into(), "f")
            .unwrap_or_else(|| format!("bitcast<f32>({bits:#x}u /* {constant} */)")),
        Type::F64 => short_decimal(f64::from_bits(bits), "")
            .unwrap_or_else(|| format!("bitcast<f64>({bits:#x}ull /* {constant} */)")),
        // C++ reads a negative number as the negation of a positive one, and 2^63 is too large.
        Type::I64 if constant == Constant::int_min(ty) => format!("i64({bits:#x}ull)"),
        _ => format!("{ty}({constant})"),
    }
}

/// A decimal for `x` if a short one is exact, so that no compiler's rounding matters.
fn short_decimal(x: f64, suffix: &str) -> Option<String> {
    let is_short = x.abs() < 1e6 && (x * 16.0).fract() == 0.0;
    is_short.then(|| {
        if x.is_sign_negative() {
            format!("({x:?}{suffix})")
        } else {
            format!("{x:?}{suffix}")
        }
    })
}

/// The spelling of what is in one kernel's tables.
#[derive(Clone, Copy)]
pub(super) struct Names<'k> {
    pub kernel: &'k Kernel,
    pub role: Role,
}

impl Names<'_> {
    pub fn param(self, param: Handle<Param>) -> String {
        identifier(
            &format!("p{}", param.index()),
            &self.kernel.params[param].name,
        )
    }

    pub fn local(self, local: Handle<Local>) -> String {
        identifier(
            &format!("l{}", local.index()),
            &self.kernel.locals[local].name,
        )
    }

    pub fn array(self, memory: Memory) -> String {
        match memory {
            Memory::Buffer(buffer) => self.of_buffer('b', buffer),
            Memory::Shared(array) => format!("s{}", array.index()),
            Memory::Private(array) => identifier(
                &format!("a{}", array.index()),
                &self.kernel.private[array].name,
            ),
            // Tables lie outside the functions, which may be several.
            Memory::Table(table) => format!("t{}_{}", table.index(), self.role.position()),
        }
    }

    /// The type of which C++ takes an array to be made.
    pub fn unit(self, memory: Memory) -> Type {
        match (self.kernel.element_of(memory), memory) {
            (Element::Record(_), _) => Type::U8,
            // Not every float can be written as a C++ constant.
            (Element::Scalar(ty), Memory::Table(_)) => unsigned(ty),
            (Element::Scalar(ty), _) => stored(ty),
        }
    }

    pub fn len(self, buffer: Handle<Buffer>) -> String {
        self.of_buffer('n', buffer)
    }

    fn of_buffer(self, kind: char, buffer: Handle<Buffer>) -> String {
        let prefix = format!("{kind}{}", buffer.index());
        identifier(&prefix, &self.kernel.buffers[buffer].name)
    }

    pub fn element(self, Address { memory, ty, index }: Address) -> String {
        let (array, index) = (self.array(memory), self.operand(index));
        match stored(ty) {
            ty if ty == self.unit(memory) => format!("{array}[{index}]"),
            ty => format!("as<{ty}>({array})[{index}]"),
        }
    }

    pub fn block_rank(self) -> &'static str {
        match self.role {
            Role::Child { .. } => "block",
            _ => "u64(blockIdx.x)",
        }
    }

    pub fn operand(self, operand: Operand) -> String {
        match operand {
            Operand::Value(value) => format!("v{}", value.index()),
            Operand::Constant(constant) => literal(constant),
            Operand::Input(Input::Param(param)) => self.param(param),
            Operand::Input(Input::Len(buffer)) => self.len(buffer),
            Operand::Input(Input::ThreadRank) => "u64(threadIdx.x)".to_owned(),
            Operand::Input(Input::Lane) => "u64(threadIdx.x % 32)".to_owned(),
            Operand::Input(Input::Warp) => "u64(threadIdx.x / 32)".to_owned(),
            Operand::Input(Input::BlockRank) => self.block_rank().to_owned(),
            Operand::Input(Input::BlockCount) => "u64(gridDim.x)".to_owned(),
        }
    }
}
