//! The words in pinned memory through which a resident launch and the host talk.
//!
//! The prelude's `Signals` come first, then a flag for each block, and then a record of a fault for
//! each. Either the host or the device writes a word, never both.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use warploom_hal::Fault;

use crate::driver::{Current, Outcome, Pinned, PinnedPool, WORD};
use crate::faults::Room;

const REQUEST: usize = 0;
const IS_LAUNCHED: usize = 1;
const HAS_GIVEN_UP: usize = 2;
const HAS_FAULTS: usize = 3;
const HAS_ENDED: usize = 4;
const FIRST_FLAG: usize = 5;

/// A request only ever rises.
const PARK: u64 = 1;
const ABORT: u64 = 2;

#[derive(Debug)]
pub(crate) struct Signals {
    words: Pinned,
    first_record: usize,
    room: Room,
}

impl Signals {
    pub(super) fn new(
        current: Current,
        pinned: &Arc<PinnedPool>,
        blocks: usize,
        room: Room,
    ) -> Outcome<Self> {
        let first_record = FIRST_FLAG + blocks;
        let mut words = pinned.take(current, (first_record + blocks * room.words()) * WORD)?;
        words.words_mut()[..first_record].fill(0);
        Ok(Self {
            words,
            first_record,
            room,
        })
    }

    /// Where the kernel finds the signals, and the records.
    pub(super) fn addresses(&self) -> [u64; 2] {
        [0, self.first_record].map(|word| self.words.address(word))
    }

    pub fn park(&self) {
        self.raise(REQUEST, PARK);
    }

    pub fn abort(&self) {
        self.raise(REQUEST, ABORT);
    }

    pub(super) fn note_launched(&self) {
        self.raise(IS_LAUNCHED, 1);
    }

    pub(super) fn is_launched(&self) -> bool {
        self.is_set(IS_LAUNCHED)
    }

    /// Whether it aborted itself, as the call that launched it did not return.
    pub(super) fn has_given_up(&self) -> bool {
        self.is_set(HAS_GIVEN_UP)
    }

    pub(super) fn has_faults(&self) -> bool {
        self.is_set(HAS_FAULTS)
    }

    /// Whether its last thread is on the way out.
    pub fn has_ended(&self) -> bool {
        self.is_set(HAS_ENDED)
    }

    pub(super) fn fault(&self, block: usize) -> Option<Fault> {
        let start = self.first_record + block * self.room.words();
        // SAFETY: the flag is set after the record is written, by the block's last thread.
        let read = || unsafe { self.words.words(start..start + self.room.words()) };
        (self.is_set(FIRST_FLAG + block)).then(|| self.room.read_fault(read()))
    }

    fn raise(&self, word: usize, value: u64) {
        // SAFETY: since `new`, every access to the words before the records is atomic.
        unsafe { self.words.atomic(word) }.fetch_max(value, Ordering::Release);
    }

    fn is_set(&self, word: usize) -> bool {
        // SAFETY: as above.
        unsafe { self.words.atomic(word) }.load(Ordering::Acquire) != 0
    }
}
