//! A copy between the host's memory and a simulated device's.

use std::ptr;

use warploom_hal::{Buffer, Direction, Rows, Transfer, View};

use crate::check::Marks;
use crate::engine::Span;

/// It does not keep its buffers alive.
pub(crate) struct CpuTransfer {
    from: Span,
    to: Span,
    rows: Rows,
    /// Those of what it writes, if that is the checker's.
    marks: Option<Marks>,
}

impl CpuTransfer {
    pub fn new(transfer: &Transfer) -> Self {
        let rows = transfer.rows;
        let last = |axis: usize| (rows.counts[axis] - 1) * rows.pitches[axis];
        let bytes = last(0) + last(1) + rows.bytes;
        let span = |side: &(Buffer, usize)| {
            let (buffer, offset) = side.clone();
            Span::new(
                &View {
                    buffer,
                    offset,
                    bytes,
                },
                1,
            )
        };
        let (host, device) = (span(&transfer.host), span(&transfer.device));
        let (from, to) = match transfer.direction {
            Direction::Upload => (host, device),
            Direction::Download => (device, host),
        };
        let (buffer, offset) = &transfer.device;
        let marks = Marks::of(buffer, *offset).filter(|_| transfer.direction == Direction::Upload);
        Self {
            from,
            to,
            rows,
            marks,
        }
    }

    /// # Safety
    ///
    /// The buffers are live, and the promises of [`warploom_hal::Device::transfer`] hold.
    pub unsafe fn run(&self) {
        for offset in self.rows.offsets() {
            // SAFETY: `new` found each row inside both buffers, which are in different memories,
            // and the caller rules out any conflicting access.
            unsafe {
                let (from, to) = (self.from.start.add(offset), self.to.start.add(offset));
                ptr::copy_nonoverlapping(from, to, self.rows.bytes);
            }
            if let Some(marks) = &self.marks {
                marks.clear(offset..offset + self.rows.bytes);
            }
        }
    }
}
