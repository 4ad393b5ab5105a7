//! Words that the host and kernels share. wgpu has no memory that both can use at once, so each has a
//! copy, and what either has changed crosses over before and after each submission that uses them.
//!
//! That loses no write, because a word has one writer at a time.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Release};

use parking_lot::Mutex;
use warploom_hal::{Error, Result};

/// Changes that are this close, in words, go to the device in one write.
const GAP: usize = 512;

pub(crate) struct Mirror {
    /// The host's copy.
    pub words: Arc<[AtomicU64]>,
    /// What the device's copy holds.
    known: Mutex<Vec<u64>>,
}

impl Mirror {
    pub fn new(words: usize) -> Result<Self> {
        let bytes = words.saturating_mul(size_of::<u64>());
        let known = bytemuck::try_zeroed_vec(words).map_err(|()| Error::OutOfMemory { bytes })?;
        Ok(Self {
            words: known.iter().copied().map(AtomicU64::new).collect(),
            known: Mutex::new(known),
        })
    }

    /// Gives `write` each run of bytes that the device must be told of, with its offset.
    pub fn send(&self, mut write: impl FnMut(usize, &[u8])) {
        let (mut known, mut runs) = (self.known.lock(), Vec::<[usize; 2]>::new());
        for (position, (word, known)) in self.words.iter().zip(known.iter_mut()).enumerate() {
            let now = word.load(Acquire);
            if std::mem::replace(known, now) != now {
                match runs.last_mut().filter(|[_, last]| position - last <= GAP) {
                    Some([_, last]) => *last = position,
                    None => runs.push([position; 2]),
                }
            }
        }
        for [first, last] in runs {
            write(
                first * size_of::<u64>(),
                bytemuck::cast_slice(&known[first..=last]),
            );
        }
    }

    /// Shows the host what kernels have changed, given all the device's copy. Later words come first, as
    /// [`warploom_hal::Mapped`] promises.
    pub fn receive(&self, bytes: &[u8]) {
        let found = bytes
            .chunks_exact(8)
            .map(bytemuck::pod_read_unaligned::<u64>);
        let mut known = self.known.lock();
        for ((word, known), now) in self.words.iter().zip(known.iter_mut()).zip(found).rev() {
            if std::mem::replace(known, now) != now {
                word.store(now, Release);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::Ordering::Relaxed;

    use super::*;

    #[test]
    fn each_side_keeps_what_it_wrote_while_the_other_was_at_work() {
        let (mirror, mut device) = (Mirror::new(2000).unwrap(), vec![0_u64; 2000]);
        let send = |device: &mut [u64]| {
            let mut writes = 0;
            mirror.send(|offset, bytes| {
                bytemuck::cast_slice_mut(device)[offset..][..bytes.len()].copy_from_slice(bytes);
                writes += 1;
            });
            writes
        };
        [0, 3, 1999]
            .iter()
            .for_each(|&n| mirror.words[n].store(7, Relaxed));
        assert_eq!((send(&mut device), device[3], device[1999]), (2, 7, 7));

        device[1] = 8;
        mirror.words[2].store(9, Relaxed);
        mirror.receive(bytemuck::cast_slice(&device));
        assert_eq!([0, 1, 2].map(|n| mirror.words[n].load(Relaxed)), [7, 8, 9]);
        assert_eq!((send(&mut device), send(&mut device)), (1, 0));
        assert_eq!(device[..4], [7, 8, 9, 7]);
    }
}
