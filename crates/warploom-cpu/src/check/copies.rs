//! Copies of what a launch writes, on which it can run again without a trace.

use std::collections::hash_map::Entry;
use std::ptr;

use rustc_hash::FxHashMap;
use warploom_hal::{self as hal, Buffer, Cause, Fault, View};
use warploom_ir::{Handle, Memory};

use super::variables::Named;
use super::{MarkedMemory, Marks};
use crate::engine::{Report, Span};
use crate::launch::CpuLaunch;

/// The address and the size of a view. Places that share one have the same.
type Extent = (usize, usize);

/// A launch's roots, with the copies for their buffers.
#[derive(Default)]
pub(super) struct Copies {
    pub roots: Vec<CpuLaunch>,
    views: FxHashMap<Extent, View>,
}

/// Each buffer that a root writes.
fn written(root: &CpuLaunch) -> impl Iterator<Item = (Handle<warploom_ir::Buffer>, Extent)> {
    let buffers = root.checked().member.kernel.buffers.iter();
    let buffers = buffers.zip(&root.arguments().buffers);
    buffers.filter_map(|((handle, buffer), span)| {
        let extent = (span.start.addr(), span.len * buffer.element.size());
        buffer.access.writes().then_some((handle, extent))
    })
}

impl Copies {
    pub fn bytes_for(roots: &[CpuLaunch]) -> usize {
        let mut extents = Vec::from_iter(roots.iter().flat_map(written).map(|(_, extent)| extent));
        extents.sort_unstable();
        extents.dedup();
        extents.iter().map(|&(_, bytes)| bytes).sum()
    }

    /// # Safety
    ///
    /// The roots' buffers are live, and nothing is writing their elements.
    pub unsafe fn of(roots: &[CpuLaunch]) -> Result<Self, Box<Fault>> {
        let mut copies = Self::default();
        for root in roots {
            let (mut spans, mut marks) = (root.arguments().buffers.clone(), root.marks().to_vec());
            for (handle, extent) in written(root) {
                let view = match copies.views.entry(extent) {
                    Entry::Occupied(known) => known.into_mut(),
                    Entry::Vacant(room) => {
                        // SAFETY: the caller's promises are the same.
                        let copy = unsafe { copy_of(root, handle, extent.1) };
                        room.insert(copy.map_err(|error| refusal(root, &error))?)
                    }
                };
                let kernel = &root.checked().member.kernel;
                spans[handle.index()] = Span::new(view, kernel.buffers[handle].element.size());
                marks[handle.index()] = Marks::of(&view.buffer, 0);
            }
            let copy = root.on_buffers(spans, marks);
            if let Some(waves) = &copy.program().waves {
                // SAFETY: its queue is a new one.
                unsafe { waves.open(&copy) }?;
            }
            copies.roots.push(copy);
        }
        Ok(copies)
    }
}

/// # Safety
///
/// The buffer is live and has this many bytes, and nothing is writing its elements.
unsafe fn copy_of(
    root: &CpuLaunch,
    buffer: Handle<warploom_ir::Buffer>,
    bytes: usize,
) -> hal::Result<View> {
    let (copy, kernel) = (MarkedMemory::zeroed(bytes)?, &root.checked().member.kernel);
    let (from, to) = (
        root.arguments().buffers[buffer.index()].start,
        copy.memory.as_ptr(),
    );
    let (params, memory) = (&root.arguments().params, Memory::Buffer(buffer));
    let rows = Named {
        kernel,
        params,
        memory,
    }
    .rows(bytes);
    for row in rows.filter(|_| kernel.buffers[buffer].access.reads()) {
        // SAFETY: the row is within both, and the copy is new.
        unsafe { ptr::copy_nonoverlapping(from.add(row.start), to.add(row.start), row.len()) };
        if let Some(marks) = &root.marks()[buffer.index()] {
            copy.marks.copy_from(marks, row);
        }
    }
    let (buffer, offset) = (Buffer::new(copy), 0);
    Ok(View {
        buffer,
        offset,
        bytes,
    })
}

fn refusal(root: &CpuLaunch, error: &hal::Error) -> Box<Fault> {
    let name = &root.checked().member.kernel.name;
    let text = format!("the checker cannot follow kernel `{name}`: {error}");
    Box::new(Fault {
        cause: Cause::Refusal,
        text: Some(text.into()),
        ..Report::new(Report::HALT, 0, 0, []).to_fault(root.program().id)
    })
}
