//! What a block keeps from one dispatch to the next: each thread's segment, saved locals and private
//! arrays, and then its shared memory. The threads' copies of a word lie side by side.

use warploom_ir::passes::Resumable;

use super::arrays::Array;
use super::emitter::Emitter;
use super::names;
use super::numbers::{from_bits, from_halves, halves, to_bits};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Way {
    Save,
    Restore,
}

impl Emitter<'_> {
    /// The `u32`s of a block's frame.
    pub fn frame_words(&self, resumable: &Resumable) -> usize {
        let locals =
            (resumable.saved.iter()).map(|&local| self.kernel.locals[local].ty.size().div_ceil(4));
        let private = self.arrays.private().map(|array| array.bytes() / 4);
        let own = locals.chain(private).fold(1, usize::saturating_add);
        let shared = self.arrays.shared().map(|array| array.bytes() / 4);
        shared.fold(
            own.saturating_mul(self.kernel.block_size as usize),
            usize::saturating_add,
        )
    }

    /// Moves all but the segment, which is each thread's first word.
    pub fn move_frame(&mut self, resumable: &Resumable, way: Way) {
        let (kernel, arrays, mut row) = (self.kernel, self.arrays, 1);
        for &local in &resumable.saved {
            let (name, ty) = (names::local(kernel, local), kernel.locals[local].ty);
            let slots = slots(ty.size(), |n| format!("({}u * THREADS + rank)", row + n));
            match way {
                Way::Save => self.save(&slots, &to_bits(ty, &name)),
                Way::Restore => {
                    (self.out).line(format!("{name} = {};", from_bits(ty, &joined(&slots))))
                }
            }
            row += slots.len();
        }
        for array in arrays.private() {
            let words = array.cell.bytes / 4;
            self.out
                .open(format!("for (var i = 0u; i < {}u; i++)", array.len));
            let slot = |n| format!("(({}u + {words}u * i) * THREADS + rank)", row + n);
            self.move_cell(array, &slots(array.cell.bytes, slot), way);
            self.out.close();
            row += array.bytes() / 4;
        }
        let mut start = row * kernel.block_size as usize;
        for array in arrays.shared() {
            let words = array.cell.bytes / 4;
            self.out.open(format!(
                "for (var i = rank; i < {}u; i += THREADS)",
                array.len
            ));
            let slot = |n| format!("({}u + {words}u * i)", start + n);
            self.move_cell(array, &slots(array.cell.bytes, slot), way);
            self.out.close();
            start += array.bytes() / 4;
        }
    }

    fn move_cell(&mut self, array: &Array, slots: &[String], way: Way) {
        let place = format!("{}[i]", array.name);
        match way {
            Way::Save => self.save(slots, &array.cell.read(&place)),
            Way::Restore => self.out.line(array.cell.write(&place, &joined(slots))),
        }
    }

    fn save(&mut self, slots: &[String], bits: &str) {
        let words = match slots {
            [_] => vec![bits.to_owned()],
            _ => halves(self.temporary(bits)).into(),
        };
        for (slot, word) in slots.iter().zip(words) {
            self.out.line(format!("{slot} = {word};"));
        }
    }
}

/// The words of the frame that hold a scalar of this size.
fn slots(bytes: usize, position: impl Fn(usize) -> String) -> Vec<String> {
    let slot = |n| format!("frames[frame + {}]", position(n));
    (0..bytes.div_ceil(4)).map(slot).collect()
}

fn joined(slots: &[String]) -> String {
    match slots {
        [low, high] => from_halves(low, high),
        _ => slots[0].clone(),
    }
}
