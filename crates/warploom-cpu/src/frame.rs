//! A block's frame: the memory that holds all there is of it between two segments.
//!
//! The private arrays come first, then what the engine saves for each warp, and last the shared
//! arrays, whose sizes may differ from one launch to the next.

use std::collections::BTreeMap;
use std::ops::Range;

use bytemuck::{Pod, Zeroable, cast_slice, cast_slice_mut};
use warploom_ir::analysis::walk;
use warploom_ir::passes::Resumable;
use warploom_ir::{Handle, Memory, PrivateArray, SharedArray, WARP};

/// A cache line. Memory made of them suits any element and any vector.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub(crate) struct Line([u64; 8]);

// SAFETY: a line is just words, with no padding.
unsafe impl Zeroable for Line {}
// SAFETY: as for `Zeroable`.
unsafe impl Pod for Line {}

impl Line {
    /// Adds zeros to `lines` until it has at least `bytes`.
    pub fn grow(lines: &mut Vec<Self>, bytes: usize) {
        let len = bytes.div_ceil(size_of::<Self>());
        lines.resize(len.max(lines.len()), Self::zeroed());
    }

    /// A part of a frame that holds a `T` for each lane, any number of times.
    pub fn rows<T: Pod>(frame: &[Self], part: Extent) -> &[[T; WARP]] {
        cast_slice(&cast_slice::<_, u8>(frame)[part.range()])
    }

    /// Like [`Self::rows`], to change.
    pub fn rows_mut<T: Pod>(frame: &mut [Self], part: Extent) -> &mut [[T; WARP]] {
        cast_slice_mut(&mut cast_slice_mut::<_, u8>(frame)[part.range()])
    }
}

/// Finds room for `bytes` at or after `end`, aligned for a vector of that size, and moves `end` on.
pub(crate) fn reserve(end: &mut usize, bytes: usize) -> usize {
    let start = end.next_multiple_of(bytes.clamp(1, size_of::<Line>()).next_power_of_two());
    *end = start + bytes;
    start
}

/// A part of a frame. Generated code reads it as two words.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(crate) struct Extent {
    pub offset: usize,
    pub bytes: usize,
}

impl Extent {
    fn reserve(end: &mut usize, bytes: usize) -> Self {
        let offset = reserve(end, bytes);
        Self { offset, bytes }
    }

    fn range(self) -> Range<usize> {
        self.offset..self.offset + self.bytes
    }
}

/// Places one launch's shared arrays from `end` on.
pub(crate) fn place_shared(arrays: &[SharedArray], params: &[u64], end: &mut usize) -> Vec<Extent> {
    let place = |array: &SharedArray| Extent::reserve(end, array.bytes(params));
    arrays.iter().map(place).collect()
}

/// Where the private arrays are.
///
/// A warp's copies of an array are interleaved: the scalar that a lane knows by `index` is at
/// `index * WARP + lane`. So lanes that agree on the index access one vector.
pub(crate) struct PrivateLayout {
    /// The first warp's copies of each array that the kernel accesses.
    pub arrays: BTreeMap<Handle<PrivateArray>, Extent>,
    /// The distance from one warp's copies to the next's.
    pub stride: usize,
    pub bytes: usize,
}

impl PrivateLayout {
    pub fn new(resumable: &Resumable) -> Self {
        let (kernel, mut arrays, mut end) = (&resumable.kernel, BTreeMap::new(), 0);
        for segment in &resumable.segments {
            walk(&segment.body, |op| {
                if let Some(Memory::Private(array)) = op.address().map(|at| at.memory) {
                    let bytes = kernel.private[array].bytes() * WARP;
                    let place = || Extent::reserve(&mut end, bytes);
                    arrays.entry(array).or_insert_with(place);
                }
            });
        }
        let warp_bytes = end.next_multiple_of(size_of::<Line>());
        // With no cut, each warp ends before the next starts, so they all use the same memory.
        let has_cuts = resumable.segments.len() > 1;
        let stride = if has_cuts { warp_bytes } else { 0 };
        Self {
            arrays,
            stride,
            bytes: stride * (kernel.warps() - 1) + warp_bytes,
        }
    }
}
