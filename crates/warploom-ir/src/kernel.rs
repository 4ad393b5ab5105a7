//! A kernel and the tables that its statements point into.

use std::fmt;

use crate::{
    Arena, Block, Buffer, Cycles, Element, Expr, FaultSite, Handle, Input, Memory, Op, Operand,
    PrintSite, PrivateArray, Reach, Remarks, SharedArray, Table, Type, Waves,
};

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

/// A scalar that the launch passes by value.
#[derive(Clone, Debug)]
pub struct Param {
    /// Its name in the source: any text, and not unique.
    pub name: String,
    /// Its type.
    pub ty: Type,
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
    /// The arrays that each thread has. Passes leave unused entries here and in the arenas below.
    pub private: Arena<PrivateArray>,
    /// The constant arrays.
    pub tables: Arena<Table>,
    /// The values.
    pub values: Arena<Value>,
    /// The mutable variables.
    pub locals: Arena<Local>,
    /// The names of scopes.
    pub labels: Arena<Label>,
    /// What each check reports.
    pub fault_sites: Arena<FaultSite>,
    /// What each print says.
    pub print_sites: Arena<PrintSite>,
    /// The code.
    pub body: Block,
    /// Scopes that end in a loop, each with a param that bounds all a thread's whole rounds of it.
    /// A branch directly in such a loop is seldom not taken.
    pub counted_loops: Vec<(Handle<Label>, Handle<Param>)>,
    /// Present if it launches kernels. Passes and analyses take no notice of these.
    pub waves: Option<Box<Waves>>,
    /// Present if it is resident.
    pub cycles: Option<Cycles>,
    /// What a checker needs to know of the source.
    pub remarks: Remarks,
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

    /// What an array is made of.
    pub fn element_of(&self, memory: Memory) -> Element {
        match memory {
            Memory::Buffer(buffer) => self.buffers[buffer].element,
            Memory::Shared(array) => self.shared[array].element,
            Memory::Private(array) => self.private[array].element,
            Memory::Table(table) => self.tables[table].element,
        }
    }

    /// Whether the kernel may write to an array.
    pub fn is_writable(&self, memory: Memory) -> bool {
        match memory {
            Memory::Buffer(buffer) => self.buffers[buffer].access.writes(),
            Memory::Shared(_) | Memory::Private(_) => true,
            Memory::Table(_) => false,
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
            Expr::Ballot(_) => Type::U32,
            Expr::Cast(ty, _) | Expr::Bitcast(ty, _) => ty,
            Expr::Read(local) => self.locals[local].ty,
            Expr::Load(address, _)
            | Expr::Atomic { address, .. }
            | Expr::CompareExchange { address, .. } => address.ty,
        }
    }

    /// The source of each barrier, in the order of the code.
    pub fn barriers(&self) -> Vec<Location> {
        locate(&self.body, &|op| matches!(op, Op::Barrier(_)))
    }

    /// The reach of its widest barrier, if it has one.
    pub fn reach(&self) -> Option<Reach> {
        let mut widest = None;
        crate::analysis::walk(&self.body, |op| {
            if let Op::Barrier(reach) = *op {
                widest = widest.max(Some(reach));
            }
        });
        widest
    }

    /// The source of each loop, in the order of the code: an outer one comes before those inside.
    pub fn loops(&self) -> Vec<Location> {
        locate(&self.body, &|op| matches!(op, Op::Loop(_)))
    }

    /// The number of warps in a block.
    pub fn warps(&self) -> usize {
        (self.block_size as usize).div_ceil(crate::WARP)
    }

    /// The bytes of shared memory that a block needs in a launch with these params.
    pub fn shared_bytes(&self, params: &[u64]) -> usize {
        let sizes = self.shared.items().iter().map(|array| array.bytes(params));
        sizes.fold(0, usize::saturating_add)
    }
}

fn locate(block: &Block, wanted: &impl Fn(&Op) -> bool) -> Vec<Location> {
    let mut found = Vec::new();
    for stmt in block {
        found.extend(wanted(&stmt.op).then_some(stmt.location));
        found.extend(stmt.op.blocks().flat_map(|inner| locate(inner, wanted)));
    }
    found
}
