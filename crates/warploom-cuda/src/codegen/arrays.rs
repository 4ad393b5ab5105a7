//! Declares the arrays that a launch does not pass: tables, and shared and private memory.

use warploom_ir::analysis::accessed_arrays;
use warploom_ir::{Element, Handle, Kernel, Memory, PrivateArray, SharedLen};

use super::names::Names;
use super::writer::Writer;

/// The shared memory that the generated code may take for itself: the word of `elect_barrier`, and
/// the prelude's `Block`, or its `Team` and a resident block's state, padded to the alignment of
/// dynamic shared memory.
pub(crate) const OWN_SHARED_BYTES: usize = 16;

/// The most shared memory that CUDA lets a kernel declare with a fixed size.
const STATIC_SHARED_BYTES: usize = 48 << 10;

const TABLE_BYTES_PER_LINE: usize = 16;

/// Where all the shared arrays of a kernel are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Placement {
    /// Each is a variable, so the compiler knows that they do not overlap.
    Static,
    /// They are carved from [`Kernel::shared_bytes`] that each launch asks for.
    Dynamic,
}

impl Placement {
    pub fn of(kernel: &Kernel) -> Self {
        let mut arrays = kernel.shared.items().iter();
        let is_fixed = arrays.all(|array| matches!(array.len, SharedLen::Fixed(_)));
        if is_fixed && kernel.shared_bytes(&[]) <= STATIC_SHARED_BYTES - OWN_SHARED_BYTES {
            Self::Static
        } else {
            Self::Dynamic
        }
    }
}

pub(super) fn shared(out: &mut Writer, names: Names<'_>) {
    let placement = Placement::of(names.kernel);
    if placement == Placement::Dynamic {
        out.line("u8* shared_rest = dynamic_shared();");
    }
    // Arrays of a fixed size come first, so that their addresses are constants.
    let mut arrays: Vec<_> = names.kernel.shared.iter().collect();
    arrays.sort_by_key(|(_, array)| matches!(array.len, SharedLen::Param(_)));
    for (handle, array) in arrays {
        let memory = Memory::Shared(handle);
        let (unit, name, size) = (
            names.unit(memory),
            names.array(memory),
            array.element.size(),
        );
        let carve =
            |len| format!("{unit}* const {name} = carve<{unit}>(shared_rest, {len} * {size});");
        match (array.len, placement) {
            (SharedLen::Param(param), _) => out.line(carve(names.param(param))),
            (SharedLen::Fixed(len), Placement::Dynamic) => out.line(carve(len.to_string())),
            // C++ has no empty arrays, and one element could take the block over its limit.
            (SharedLen::Fixed(0), _) => out.line(format!("{unit}* const {name} = nullptr;")),
            (SharedLen::Fixed(len), _) => {
                let array = declarator(names, memory, len * size);
                out.line(format!("__shared__ {array};"));
                out.line(format!("unspecified({name});"));
            }
        }
    }
}

pub(super) fn private(out: &mut Writer, names: Names<'_>) {
    for (handle, bytes) in private_sizes(names.kernel) {
        out.line(declarator(names, Memory::Private(handle), bytes) + ";");
    }
}

/// The size of one thread's private arrays, or `usize::MAX` if it is more.
pub(crate) fn private_bytes(kernel: &Kernel) -> usize {
    private_sizes(kernel).fold(0, |sum, (_, bytes)| sum.saturating_add(bytes))
}

fn private_sizes(kernel: &Kernel) -> impl Iterator<Item = (Handle<PrivateArray>, usize)> {
    let (used, arrays) = (accessed_arrays(&kernel.body), kernel.private.iter());
    arrays
        .filter(move |(handle, _)| used.contains(&Memory::Private(*handle)))
        .map(|(handle, array)| (handle, array.len.saturating_mul(array.element.size())))
}

/// Tables are in global memory. Constant memory holds only 64 KiB, and serves one address at a time.
pub(super) fn tables(out: &mut Writer, names: Names<'_>) {
    let used = accessed_arrays(&names.kernel.body);
    for (handle, table) in names.kernel.tables.iter() {
        let memory = Memory::Table(handle);
        if !used.contains(&memory) {
            continue;
        }
        let array = declarator(names, memory, table.bytes.len());
        out.open(format!("static __device__ const {array} = {{"));
        for line in table.bytes.chunks(TABLE_BYTES_PER_LINE) {
            let words = line.chunks(names.unit(memory).size());
            out.line(words.map(hexadecimal).collect::<Vec<_>>().join(", ") + ",");
        }
        out.close("};\n");
    }
}

fn hexadecimal(little_endian: &[u8]) -> String {
    let bytes = little_endian.iter().rev();
    let word = bytes.fold(0u64, |word, &byte| word << 8 | u64::from(byte));
    format!("{word:#x}")
}

fn declarator(names: Names<'_>, memory: Memory, bytes: usize) -> String {
    let (unit, name) = (names.unit(memory), names.array(memory));
    let alignment = match names.kernel.element_of(memory) {
        Element::Scalar(_) => "",
        Element::Record(_) => "__align__(8) ",
    };
    format!("{alignment}{unit} {name}[{}]", bytes / unit.size())
}
