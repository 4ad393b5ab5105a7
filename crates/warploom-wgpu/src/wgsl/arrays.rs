//! Lays a kernel's arrays out in WGSL's types.
//!
//! WGSL has no narrow integers, no pointer casts and rules of its own for a struct's layout. So every
//! array is one of unsigned *cells*, and holds exactly the bytes that it would on any other place.

use std::fmt;

use rustc_hash::FxHashMap;
use warploom_ir::{Address, Kernel, Memory, Op};

use super::names;
use super::writer::Writer;
use crate::protocol::Fixture;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Cell {
    /// 4 or 8.
    pub bytes: usize,
    pub is_atomic: bool,
}

impl Cell {
    /// The integer that it holds.
    pub fn word(self) -> &'static str {
        if self.bytes == 8 { "u64" } else { "u32" }
    }

    /// The expression for what the cell named `place` holds.
    pub fn read(self, place: &str) -> String {
        match self.is_atomic {
            true => format!("atomicLoad(&{place})"),
            false => place.to_owned(),
        }
    }

    /// The statement that replaces that.
    pub fn write(self, place: &str, word: &str) -> String {
        match self.is_atomic {
            true => format!("atomicStore(&{place}, {word});"),
            false => format!("{place} = {word};"),
        }
    }
}

impl fmt::Display for Cell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.is_atomic {
            true => write!(f, "atomic<{}>", self.word()),
            false => f.write_str(self.word()),
        }
    }
}

/// How a kernel accesses an array.
#[derive(Clone, Copy, Default)]
pub(super) struct Usage {
    has_short: bool,
    has_wide_atomic: bool,
    is_atomic: bool,
}

impl Usage {
    pub fn add(&mut self, op: &Op, Address { memory, ty, .. }: Address) {
        // A store to a part of a cell must leave the rest to other threads.
        let shares_cell =
            ty.size() < 4 && matches!(op, Op::Store(..)) && !matches!(memory, Memory::Private(_));
        self.has_short |= ty.size() < 8 || matches!(memory, Memory::Table(_));
        self.has_wide_atomic |= ty.size() == 8 && op.order().is_some();
        self.is_atomic |= shares_cell || op.order().is_some();
    }

    fn cell(self) -> Cell {
        let is_wide = self.has_wide_atomic || (!self.has_short && !self.is_atomic);
        Cell {
            bytes: if is_wide { 8 } else { 4 },
            is_atomic: self.is_atomic,
        }
    }
}

pub(super) struct Array {
    pub memory: Memory,
    pub name: String,
    pub cell: Cell,
    /// The cells of a shared or private array.
    pub len: usize,
    /// The byte at which a table starts.
    pub start: usize,
}

impl Array {
    pub fn bytes(&self) -> usize {
        self.len.saturating_mul(self.cell.bytes)
    }
}

/// How the buffers that a kernel accesses are bound, by their positions among its buffers.
#[derive(Clone, Debug)]
pub(crate) enum Bindings {
    /// Each has one of its own, in this order.
    Apart(Vec<usize>),
    /// They are too many for that. The host copies them into one buffer, which is bound once for each
    /// kind of cell.
    Packed { buffers: Vec<usize>, kinds: usize },
}

impl Bindings {
    pub fn buffers(&self) -> &[usize] {
        let (Self::Apart(buffers) | Self::Packed { buffers, .. }) = self;
        buffers
    }

    pub fn count(&self) -> usize {
        match self {
            Self::Apart(buffers) => buffers.len(),
            Self::Packed { kinds, .. } => *kinds,
        }
    }
}

/// The arrays that a kernel accesses.
pub(super) struct Arrays {
    all: Vec<Array>,
    positions: FxHashMap<Memory, usize>,
    pub bindings: Bindings,
    /// The contents of all the tables.
    pub tables: Vec<u8>,
}

impl Arrays {
    /// `shared_bytes` has the size of each shared array, and `most_bindings` counts the fixtures too.
    pub fn new(
        kernel: &Kernel,
        usage: &FxHashMap<Memory, Usage>,
        shared_bytes: &[usize],
        most_bindings: u32,
    ) -> Self {
        let declared = (kernel.buffers.iter().map(|(b, _)| Memory::Buffer(b)))
            .chain(kernel.shared.iter().map(|(s, _)| Memory::Shared(s)))
            .chain(kernel.private.iter().map(|(p, _)| Memory::Private(p)))
            .chain(kernel.tables.iter().map(|(t, _)| Memory::Table(t)));
        let (mut all, mut buffers, mut tables) = (Vec::new(), Vec::new(), Vec::new());
        for memory in declared.filter(|memory| usage.contains_key(memory)) {
            let (cell, start) = (usage[&memory].cell(), tables.len());
            let mut bytes = 0;
            match memory {
                Memory::Buffer(buffer) => buffers.push(buffer.index()),
                Memory::Shared(array) => bytes = shared_bytes[array.index()],
                Memory::Private(array) => bytes = kernel.private[array].bytes(),
                Memory::Table(table) => {
                    tables.extend(&kernel.tables[table].bytes);
                    tables.resize(tables.len().next_multiple_of(8), 0);
                }
            }
            all.push(Array {
                memory,
                name: names::array(kernel, memory),
                cell,
                len: bytes.div_ceil(cell.bytes).max(1),
                start,
            });
        }
        // The arguments are no storage buffer.
        let room = (most_bindings + 1).saturating_sub(Fixture::COUNT) as usize;
        let bindings = if buffers.len() <= room {
            Bindings::Apart(buffers)
        } else {
            let kinds = pack(&mut all[..buffers.len()]);
            Bindings::Packed { buffers, kinds }
        };
        let positions = all.iter().enumerate().map(|(n, array)| (array.memory, n));
        Self {
            positions: positions.collect(),
            all,
            bindings,
            tables,
        }
    }

    pub fn get(&self, memory: Memory) -> &Array {
        &self.all[self.positions[&memory]]
    }

    pub fn shared(&self) -> impl Iterator<Item = &Array> {
        (self.all.iter()).filter(|array| matches!(array.memory, Memory::Shared(_)))
    }

    pub fn private(&self) -> impl Iterator<Item = &Array> {
        (self.all.iter()).filter(|array| matches!(array.memory, Memory::Private(_)))
    }

    /// All the buffers are declared writable, because wgpu refuses a dispatch that binds one buffer
    /// both ways, as two tiles of a matrix would.
    pub fn declare(&self, out: &mut Writer) {
        let mut bound = Vec::new();
        for Array { name, cell, .. } in &self.all[..self.bindings.buffers().len()] {
            if !bound.contains(&name) {
                let number = Fixture::COUNT as usize + bound.len();
                out.line(format!(
                    "@group(0) @binding({number}) var<storage, read_write> {name}: array<{cell}>;"
                ));
                bound.push(name);
            }
        }
        let shared = self.shared().map(|array| ("workgroup", array));
        for (space, array) in shared.chain(self.private().map(|array| ("private", array))) {
            let (name, cell, len) = (&array.name, array.cell, array.len);
            out.line(format!("var<{space}> {name}: array<{cell}, {len}>;"));
        }
    }
}

/// Gives buffers with equal cells one name, and says how many names that leaves.
fn pack(buffers: &mut [Array]) -> usize {
    let mut kinds = Vec::new();
    for array in buffers {
        let kind = kinds.iter().position(|&cell| cell == array.cell);
        array.name = names::identifier('b', kind.unwrap_or(kinds.len()), "packed");
        kinds.extend(kind.is_none().then_some(array.cell));
    }
    kinds.len()
}
