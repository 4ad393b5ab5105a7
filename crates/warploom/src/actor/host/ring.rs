//! The host's end of the rings that [`crate::actor::memory`] describes.
//!
//! A message's words are relaxed, as each says itself whether it has come. A count of what has been
//! taken is stored with `Release` and loaded with `Acquire`, so that no word is overwritten before it has
//! been read. The code is generic over [`Word`] for the sake of `loom`.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{self, Acquire, Relaxed, Release};

use super::codec::Halves;
use crate::actor::memory::{Ring, has_come, sealed};

/// An atomic `u64`.
pub(in crate::actor) trait Word {
    fn load(&self, order: Ordering) -> u64;
    fn store(&self, value: u64, order: Ordering);
    /// Makes it at least `floor`, and gives what it was.
    fn raise(&self, floor: u64) -> u64;
    /// Adds 1, and gives what it was.
    fn increment(&self) -> u64;
}

macro_rules! impl_word {
    ($atomic:ty) => {
        impl Word for $atomic {
            fn load(&self, order: Ordering) -> u64 {
                self.load(order)
            }

            fn store(&self, value: u64, order: Ordering) {
                self.store(value, order);
            }

            fn raise(&self, floor: u64) -> u64 {
                // Most calls change nothing, and need not take the cache line from other threads.
                match self.load(Relaxed) {
                    now if now >= floor => now,
                    _ => self.fetch_max(floor, Relaxed),
                }
            }

            fn increment(&self) -> u64 {
                self.fetch_add(1, Relaxed)
            }
        }
    };
}

impl_word!(AtomicU64);
#[cfg(test)]
impl_word!(loom::sync::atomic::AtomicU64);

/// The halves from `position` on, if all have come.
pub(super) fn read<W: Word>(
    words: &[W],
    ring: Ring,
    position: usize,
    len: usize,
) -> Option<Halves> {
    let mut halves = Halves::new();
    for position in position..position + len {
        let word = words[ring.word(position)].load(Relaxed);
        has_come(position, word).then(|| halves.push(word as u32))?;
    }
    Some(halves)
}

/// The writer of a ring whose messages are all of one size.
pub(super) struct Sender {
    ring: Ring,
    /// The word in which the reader counts the messages that it has taken.
    count: usize,
    capacity: u64,
    pub given: u64,
    /// No more than that count. The reader's cache line is left alone until the ring seems full.
    known_taken: u64,
}

impl Sender {
    /// The ring has room for `capacity` messages.
    pub fn new(ring: Ring, count: usize, capacity: usize) -> Self {
        Self {
            ring,
            count,
            capacity: capacity as u64,
            given: 0,
            known_taken: 0,
        }
    }

    pub fn taken<W: Word>(&mut self, words: &[W]) -> u64 {
        self.known_taken = self.known_taken.max(words[self.count].load(Acquire));
        self.known_taken
    }

    pub fn has_room<W: Word>(&mut self, words: &[W]) -> bool {
        self.given - self.known_taken < self.capacity
            || self.given - self.taken(words) < self.capacity
    }

    /// There is room.
    pub fn push<W: Word>(&mut self, words: &[W], halves: &[u32]) {
        for (position, &half) in (self.given as usize * halves.len()..).zip(halves) {
            words[self.ring.word(position)].store(sealed(position, half), Relaxed);
        }
        self.given += 1;
    }

    /// A message that has been pushed, and not overwritten.
    pub fn look_back<W: Word>(&self, words: &[W], number: u64, len: usize) -> Option<Halves> {
        read(words, self.ring, number as usize * len, len)
    }
}

/// The reader of a ring.
pub(super) struct Receiver {
    ring: Ring,
    /// The word in which it counts the words that it has taken, if the writer needs to know.
    count: Option<usize>,
    position: usize,
}

impl Receiver {
    pub fn new(ring: Ring, count: Option<usize>) -> Self {
        Self {
            ring,
            count,
            position: 0,
        }
    }

    /// The next `len` halves, if they have come.
    pub fn peek<W: Word>(&self, words: &[W], len: usize) -> Option<Halves> {
        read(words, self.ring, self.position, len)
    }

    pub fn advance<W: Word>(&mut self, words: &[W], len: usize) {
        self.position += len;
        if let Some(count) = self.count {
            words[count].store(self.position as u64, Release);
        }
    }
}

/// The host's ends against a model of a kernel's, whose accesses are all relaxed. Each ring holds two
/// messages of two words, so the third overwrites the first.
#[cfg(test)]
mod tests {
    use loom::sync::Arc;
    use loom::sync::atomic::AtomicU64;
    use loom::thread;

    use super::*;

    const COUNT: usize = 0;
    const RING: Ring = Ring { start: 1, words: 4 };
    const MESSAGES: [[u32; 2]; 3] = [[10, 11], [20, 21], [30, 31]];

    type Words = [AtomicU64; 5];

    /// Runs a side of each in turn, and then each again until it has finished. Attempts that fail change
    /// nothing, so more of them would find no new state.
    fn race<H, K>(host: fn() -> H, kernel: fn() -> K)
    where
        H: FnMut(&Words) -> bool + 'static,
        K: FnMut(&Words) -> bool + 'static,
    {
        let mut model = loom::model::Builder::new();
        model.preemption_bound = Some(3);
        model.check(move || {
            let (words, mut host, mut kernel) = (Arc::new(Words::default()), host(), kernel());
            let shared = Arc::clone(&words);
            let device = thread::spawn(move || {
                MESSAGES.iter().for_each(|_| _ = kernel(&shared));
                kernel
            });
            MESSAGES.iter().for_each(|_| _ = host(&words));
            let mut kernel = device.join().unwrap();
            assert!((0..2 * MESSAGES.len()).any(|_| host(&words) & kernel(&words)));
        });
    }

    #[test]
    fn a_kernel_gets_each_message_whole_and_in_order() {
        let host = || {
            let mut sender = Sender::new(RING, COUNT, 2);
            move |words: &Words| {
                if sender.given < 3 && sender.has_room(words) {
                    sender.push(words, &MESSAGES[sender.given as usize]);
                }
                sender.given == 3
            }
        };
        let kernel = || {
            let mut taken = 0;
            move |words: &Words| {
                // Its threads load the words in any order.
                let load = |n| (n, words[RING.word(n)].load(Relaxed));
                let [second, first] = [2 * taken + 1, 2 * taken].map(load);
                if has_come(first.0, first.1) && has_come(second.0, second.1) {
                    assert_eq!([first.1 as u32, second.1 as u32], MESSAGES[taken]);
                    taken += 1;
                    words[COUNT].store(taken as u64, Relaxed);
                }
                taken == 3
            }
        };
        race(host, kernel);
    }

    #[test]
    fn the_host_gets_each_message_whole_and_in_order() {
        let host = || {
            let (mut receiver, mut taken) = (Receiver::new(RING, Some(COUNT)), 0);
            move |words: &Words| {
                if let Some(message) = receiver.peek(words, 2) {
                    assert_eq!(*message, MESSAGES[taken]);
                    receiver.advance(words, 2);
                    taken += 1;
                }
                taken == 3
            }
        };
        let kernel = || {
            let mut sent = 0;
            move |words: &Words| {
                if sent < 3 && 2 * sent + 2 <= words[COUNT].load(Relaxed) as usize + RING.words {
                    for (n, half) in (2 * sent..).zip(MESSAGES[sent]) {
                        words[RING.word(n)].store(sealed(n, half), Relaxed);
                    }
                    sent += 1;
                }
                sent == 3
            }
        };
        race(host, kernel);
    }

    #[test]
    fn positions_may_outgrow_their_seals() {
        let words = [0; 5].map(std::sync::atomic::AtomicU64::new);
        let (mut sender, first) = (Sender::new(RING, COUNT, 2), (1 << 31) - 3);
        let mut receiver = Receiver::new(RING, None);
        (sender.given, receiver.position) = (first, 2 * first as usize);
        for number in 0..6 {
            assert_eq!(receiver.peek(&words, 2), None);
            sender.push(&words, &[number, !number]);
            assert_eq!(*receiver.peek(&words, 2).unwrap(), [number, !number]);
            receiver.advance(&words, 2);
        }
    }
}
