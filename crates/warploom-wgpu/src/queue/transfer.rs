//! Copies between the host and the device. wgpu copies only whole words of 4 bytes, and rows may start and
//! end anywhere.

use std::ops::Range;
use std::slice;

use warploom_hal::{Direction, Event, HostMemory, Transfer};

use super::driver::{Driver, Stop};
use crate::storage::Storage;

/// The most that one submission copies, which bounds the memory that wgpu stages it in.
const CHUNK: usize = 16 << 20;
/// Rows that are this close go in one copy, with what lies between them.
const GAP: usize = 256;
const WORD: usize = wgpu::COPY_BUFFER_ALIGNMENT as usize;

/// Rows, or parts of them, that one submission reads.
#[derive(Default)]
struct Group {
    /// The whole words of the device's buffer that hold them. No two overlap.
    spans: Vec<Range<usize>>,
    /// The size of those.
    bytes: usize,
    /// Where each row is among the spans' bytes, and where it is from the start of the first row.
    rows: Vec<(usize, Range<usize>)>,
}

impl Group {
    /// `start` is where the first row is in the device's buffer.
    fn add(&mut self, start: usize, row: Range<usize>) {
        let (first, end) = (
            (start + row.start) / WORD * WORD,
            (start + row.end).next_multiple_of(WORD),
        );
        if !(self.spans.last()).is_some_and(|last| (last.start..=last.end + GAP).contains(&first)) {
            self.spans.push(first..first);
        }
        let span = self.spans.last_mut().expect("there is a span");
        self.bytes += end.saturating_sub(span.end);
        span.end = span.end.max(end);
        self.rows
            .push((self.bytes - (span.end - start - row.start), row));
    }
}

impl Driver {
    pub(super) fn transfer(&mut self, transfer: &Transfer, after: &[Event]) -> Result<(), Stop> {
        let Transfer { rows, .. } = *transfer;
        let (storage, start) = (Storage::of(&transfer.device.0), transfer.device.1);
        let mut parts = rows.offsets().flat_map(|offset| {
            let ends = offset..offset + rows.bytes;
            (ends.clone().step_by(CHUNK)).map(move |first| first..ends.end.min(first + CHUNK))
        });
        let is_whole = |offset: usize| {
            let end = start + offset + rows.bytes;
            (start + offset).is_multiple_of(WORD)
                && (end.is_multiple_of(WORD) || end == storage.bytes)
        };
        let are_few = rows.counts == [1, 1] || rows.bytes >= GAP;
        if transfer.direction == Direction::Upload && are_few && rows.offsets().all(is_whole) {
            // A write comes before every dispatch of its submission.
            if self.recorder.has_dispatches() && !after.iter().all(|event| event.is_done()) {
                self.flush()?;
            }
            return parts.try_for_each(|part| self.write(transfer, part));
        }
        let mut group = Group::default();
        for part in parts {
            if group.bytes >= CHUNK {
                self.exchange(transfer, &std::mem::take(&mut group))?;
            }
            group.add(start, part);
        }
        self.exchange(transfer, &group)
    }

    /// Uploads whole words, or ones that end the buffer.
    fn write(&mut self, transfer: &Transfer, part: Range<usize>) -> Result<(), Stop> {
        if self.recorder.written_bytes() >= CHUNK {
            self.flush()?;
        }
        let (buffer, start) = (
            &Storage::of(&transfer.device.0).buffer,
            transfer.device.1 + part.start,
        );
        // SAFETY: the transfer's caller has promised that its rows are inside the host's buffer, and that
        // nothing writes them until it ends.
        let bytes = unsafe { slice::from_raw_parts(on_host(transfer, &part), part.len()) };
        let (words, tail) = bytes.split_at(bytes.len() / WORD * WORD);
        self.recorder.write(buffer, start, words);
        if !tail.is_empty() {
            let mut last = [0; WORD];
            last[..tail.len()].copy_from_slice(tail);
            self.recorder.write(buffer, start + words.len(), &last);
        }
        Ok(())
    }

    /// Reads a group's spans. An upload then writes them back with its rows in place.
    fn exchange(&mut self, transfer: &Transfer, group: &Group) -> Result<(), Stop> {
        let buffer = &Storage::of(&transfer.device.0).buffer;
        let pieces: Vec<_> = group
            .spans
            .iter()
            .map(|span| (buffer.clone(), span.clone()))
            .collect();
        if transfer.direction == Direction::Download {
            return self.read(&pieces, |bytes| {
                for (at, row) in &group.rows {
                    let found = bytes[*at..][..row.len()].as_ptr();
                    // SAFETY: the row is inside the host's buffer, and nothing else uses it meanwhile.
                    unsafe { on_host(transfer, row).copy_from_nonoverlapping(found, row.len()) };
                }
            });
        }
        let mut bytes = Vec::new();
        self.read(&pieces, |found| bytes = found.to_vec())?;
        for (at, row) in &group.rows {
            // SAFETY: the row is inside the host's buffer, and nothing writes it meanwhile.
            let new = unsafe { slice::from_raw_parts(on_host(transfer, row), row.len()) };
            bytes[*at..][..row.len()].copy_from_slice(new);
        }
        let mut rest = &bytes[..];
        for span in &group.spans {
            let patched = rest.split_off(..span.len()).expect("it has been read");
            self.recorder.write(buffer, span.start, patched);
        }
        Ok(())
    }
}

fn on_host(transfer: &Transfer, row: &Range<usize>) -> *mut u8 {
    let (buffer, start) = &transfer.host;
    buffer
        .get::<HostMemory>()
        .as_ptr()
        .wrapping_add(start + row.start)
}
