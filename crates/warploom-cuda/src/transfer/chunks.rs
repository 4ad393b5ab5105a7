//! Cuts a transfer into chunks that fit a block of pinned memory, and copies them.

use std::ptr::copy_nonoverlapping;

use warploom_hal::{Direction, HostMemory, Rows, Transfer};

use crate::driver::{Allocation, Current, DeviceRows, Outcome, Pinned, Stream};

/// Rows that one driver call can copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Piece {
    /// From the first row of the transfer.
    offset: usize,
    bytes: usize,
    count: usize,
}

/// Pieces that lie one after another, with no gaps, in pinned memory.
#[derive(Debug)]
pub(super) struct Chunk {
    pieces: Vec<Piece>,
    pitch: usize,
    pub bytes: usize,
}

/// The chunks of some rows, in order.
#[derive(Debug)]
pub(super) struct Chunks {
    rows: Rows,
    capacity: usize,
    /// Where the next piece starts.
    plane: usize,
    row: usize,
    byte: usize,
}

impl Chunks {
    pub fn new(rows: Rows, capacity: usize) -> Self {
        Self {
            rows: simplified(simplified(rows)),
            capacity,
            plane: 0,
            row: 0,
            byte: 0,
        }
    }

    /// Takes as many whole rows of a plane as fit, or else as much of one row.
    fn next_piece(&mut self, room: usize) -> Option<Piece> {
        let ([planes, rows], [plane_pitch, pitch]) = (self.rows.counts, self.rows.pitches);
        if self.plane == planes || room == 0 {
            return None;
        }
        let offset = self.plane * plane_pitch + self.row * pitch + self.byte;
        let bytes = room.min(self.rows.bytes - self.byte);
        let count = match pitch {
            ..=DeviceRows::MAX_PITCH if bytes == self.rows.bytes => {
                (rows - self.row).min(room / bytes)
            }
            _ => 1,
        };
        self.byte += bytes;
        if self.byte == self.rows.bytes {
            (self.row, self.byte) = (self.row + count, 0);
        }
        if self.row == rows {
            (self.plane, self.row) = (self.plane + 1, 0);
        }
        Some(Piece {
            offset,
            bytes,
            count,
        })
    }
}

impl Iterator for Chunks {
    type Item = Chunk;

    fn next(&mut self) -> Option<Chunk> {
        let (mut pieces, mut bytes, pitch) = (Vec::new(), 0, self.rows.pitches[1]);
        while let Some(piece) = self.next_piece(self.capacity - bytes) {
            bytes += piece.bytes * piece.count;
            pieces.push(piece);
        }
        (bytes > 0).then_some(Chunk {
            pieces,
            pitch,
            bytes,
        })
    }
}

/// The same bytes with one dimension fewer, if they can be.
fn simplified(all: Rows) -> Rows {
    let ([planes, rows], [plane_pitch, pitch]) = (all.counts, all.pitches);
    let (bytes, count, pitch) = if rows == 1 || pitch == all.bytes {
        (all.bytes * rows, planes, plane_pitch)
    } else if plane_pitch == rows * pitch {
        (all.bytes, planes * rows, pitch)
    } else {
        return all;
    };
    Rows {
        bytes,
        counts: [1, count],
        pitches: [0, pitch],
    }
}

impl Chunk {
    /// The number of driver calls that it takes.
    pub fn calls(&self) -> usize {
        self.pieces.len()
    }

    /// Each piece, and where it is in `staging`.
    fn staged(&self, staging: &Pinned) -> impl Iterator<Item = (Piece, *mut u8)> {
        self.pieces.iter().scan(staging.as_ptr(), |next, &piece| {
            let after = next.wrapping_add(piece.bytes * piece.count);
            Some((piece, std::mem::replace(next, after)))
        })
    }

    /// Copies between `staging` and the host's buffer, in the transfer's direction.
    ///
    /// # Safety
    ///
    /// The chunk is one of `transfer`, and fits `staging`. Neither side has a conflicting use.
    pub unsafe fn copy_on_host(&self, transfer: &Transfer, staging: &Pinned) {
        let (buffer, first_row) = &transfer.host;
        let host = buffer.get::<HostMemory>().as_ptr();
        for (piece, staged) in self.staged(staging) {
            for row in 0..piece.count {
                // SAFETY: the row is inside both, and the caller rules out a race.
                unsafe {
                    let host = host.add(first_row + piece.offset + row * self.pitch);
                    let staged = staged.add(row * piece.bytes);
                    match transfer.direction {
                        Direction::Upload => copy_nonoverlapping(host, staged, piece.bytes),
                        Direction::Download => copy_nonoverlapping(staged, host, piece.bytes),
                    }
                }
            }
        }
    }

    /// Queues the copy between `staging` and the device's buffer, in the transfer's direction.
    ///
    /// # Safety
    ///
    /// As above, until the stream has done it.
    pub unsafe fn queue(
        &self,
        transfer: &Transfer,
        staging: &Pinned,
        current: Current,
        stream: &Stream,
    ) -> Outcome {
        let (buffer, first_row) = &transfer.device;
        let address = buffer.get::<Allocation>().address;
        self.staged(staging).try_for_each(|(piece, staged)| {
            let rows = DeviceRows {
                start: address + (first_row + piece.offset) as u64,
                bytes: piece.bytes,
                count: piece.count,
                pitch: self.pitch,
            };
            // SAFETY: the caller vouches for both sides.
            unsafe { stream.copy(current, transfer.direction, staged, rows) }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rows(bytes: usize, counts: [usize; 2], pitches: [usize; 2]) -> Rows {
        Rows {
            bytes,
            counts,
            pitches,
        }
    }

    fn calls(rows: Rows) -> usize {
        Chunks::new(rows, 1 << 20).map(|chunk| chunk.calls()).sum()
    }

    #[test]
    fn chunks_fit_and_hold_each_byte_once_in_order() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..5000 {
            let [bytes, planes, count] = [(); 3].map(|()| rng.usize(1..5));
            let pitch = bytes + rng.usize(0..2);
            let all = rows(
                bytes,
                [planes, count],
                [count * pitch + rng.usize(0..2), pitch],
            );
            let (capacity, mut found) = (rng.usize(1..40), Vec::new());
            for chunk in Chunks::new(all, capacity) {
                let before = found.len();
                for piece in &chunk.pieces {
                    let starts = (0..piece.count).map(|row| piece.offset + row * chunk.pitch);
                    found.extend(starts.flat_map(|start| start..start + piece.bytes));
                }
                assert!(found.len() - before == chunk.bytes && chunk.bytes <= capacity);
            }
            let expected = all.offsets().flat_map(|start| start..start + bytes);
            assert_eq!(found, expected.collect::<Vec<_>>(), "{all:?} in {capacity}");
        }
    }

    #[test]
    fn rows_take_as_few_calls_as_the_driver_allows() {
        assert_eq!(calls(rows(8, [5, 7], [56, 8])), 1);
        assert_eq!(calls(rows(8, [5, 7], [70, 10])), 1);
        assert_eq!(calls(rows(8, [5, 1], [99, 0])), 1);
        assert_eq!(calls(rows(8, [5, 7], [99, 10])), 5);
        assert_eq!(calls(rows(8, [1, 3], [0, 1 << 31])), 3);
    }
}
