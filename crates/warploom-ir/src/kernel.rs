//! A kernel and the tables that its statements point into.

use std::fmt;

use crate::{Arena, Block, Expr, FaultSite, Input, Memory, Operand, Type};

/// A place in the user's Rust source.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Location {
    /// The path, as `file!()` gives it.
    pub file: &'static str,
    /// Counted from 1.
    pub line: u32,
    /// Counted from 1.
    pub column: u32,
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)
    }
}

/// What a kernel does to a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Access {
    /// Never writes it.
    Read,
    /// May read and write it.
    ReadWrite,
    /// May read and write it, but has no use for the contents from before the launch.
    Overwrite,
}

impl Access {
    /// Whether the contents from before the launch matter.
    pub fn reads(self) -> bool {
        self != Self::Overwrite
    }

    /// Whether the launch may change the contents.
    pub fn writes(self) -> bool {
        self != Self::Read
    }
}

/// A scalar that the launch passes by value.
#[derive(Clone, Debug)]
pub struct Param {
    /// Its name in the source: any text, and not unique.
    pub name: String,
    /// Its type.
    pub ty: Type,
}

/// An array in device memory that the launch passes. One that is written aliases no other.
#[derive(Clone, Debug)]
pub struct Buffer {
    /// Its name in the source: any text, and not unique.
    pub name: String,
    /// The type of its elements.
    pub element: Type,
    /// What the kernel does to it.
    pub access: Access,
}

/// An array that each block has to itself. It starts with unspecified contents.
#[derive(Clone, Debug)]
pub struct SharedArray {
    /// The type of its elements.
    pub element: Type,
    /// The number of elements, which may be 0.
    pub len: usize,
}

/// The result of one [`Let`](crate::Op::Let).
#[derive(Clone, Debug)]
pub struct Value {
    /// Its type.
    pub ty: Type,
}

/// A thread's mutable variable.
#[derive(Clone, Debug)]
pub struct Local {
    /// Its name in the source: any text, and not unique.
    pub name: String,
    /// Its type.
    pub ty: Type,
}

/// The name of a [`Scope`](crate::Op::Scope).
#[derive(Clone, Debug)]
pub struct Label;

/// The program of one thread, for one block size.
#[derive(Clone, Debug, Default)]
pub struct Kernel {
    /// Its name in the source: any text.
    pub name: String,
    /// The number of threads in a block. The last warp may be partial.
    pub block_size: u32,
    /// The scalar arguments, in the order that a launch gives them.
    pub params: Arena<Param>,
    /// The buffer arguments, in the order that a launch gives them.
    pub buffers: Arena<Buffer>,
    /// The arrays in shared memory.
    pub shared: Arena<SharedArray>,
    /// The values. Passes leave unused entries here and in the tables below.
    pub values: Arena<Value>,
    /// The mutable variables.
    pub locals: Arena<Local>,
    /// The names of scopes.
    pub labels: Arena<Label>,
    /// What each check reports.
    pub fault_sites: Arena<FaultSite>,
    /// The code.
    pub body: Block,
}

impl Kernel {
    /// The type of an operand.
    pub fn type_of(&self, operand: Operand) -> Type {
        match operand {
            Operand::Value(value) => self.values[value].ty,
            Operand::Constant(constant) => constant.ty(),
            Operand::Input(Input::Param(param)) => self.params[param].ty,
            Operand::Input(_) => Type::U64,
        }
    }

    /// The type of an array's elements.
    pub fn element_of(&self, memory: Memory) -> Type {
        match memory {
            Memory::Buffer(buffer) => self.buffers[buffer].element,
            Memory::Shared(array) => self.shared[array].element,
        }
    }

    /// Whether the kernel may write to an array.
    pub fn is_writable(&self, memory: Memory) -> bool {
        match memory {
            Memory::Buffer(buffer) => self.buffers[buffer].access.writes(),
            Memory::Shared(_) => true,
        }
    }

    /// The type of an expression's result.
    pub fn result_of(&self, expr: &Expr) -> Type {
        match *expr {
            Expr::Unary(_, operand)
            | Expr::Binary(_, operand, _)
            | Expr::Fma(operand, ..)
            | Expr::Select(_, operand, _)
            | Expr::Shuffle { value: operand, .. } => self.type_of(operand),
            Expr::Compare(..) => Type::Bool,
            Expr::Cast(ty, _) | Expr::Bitcast(ty, _) => ty,
            Expr::Read(local) => self.locals[local].ty,
            Expr::Load(address, _)
            | Expr::Atomic { address, .. }
            | Expr::CompareExchange { address, .. } => self.element_of(address.memory),
        }
    }

    /// The number of warps in a block.
    pub fn warps(&self) -> usize {
        (self.block_size as usize).div_ceil(crate::WARP)
    }

    /// The bytes of shared memory that a block needs, with each array padded to 8 bytes.
    pub fn shared_bytes(&self) -> usize {
        let padded = |array: &SharedArray| {
            let bytes = array.len.saturating_mul(array.element.size());
            bytes.checked_next_multiple_of(8).unwrap_or(usize::MAX)
        };
        let arrays = self.shared.items().iter();
        arrays.map(padded).fold(0, usize::saturating_add)
    }
}
