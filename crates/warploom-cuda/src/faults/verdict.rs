//! What the host knows of whether steps are spoilt.

use std::sync::Arc;

use super::Ledger;

/// A word of a ledger that is not zero if some step is spoilt.
#[derive(Clone, Debug)]
pub(crate) struct Mark {
    pub(super) ledger: Arc<Ledger>,
    pub(super) word: usize,
}

impl Mark {
    pub fn address(&self) -> u64 {
        self.ledger.memory.address(self.word)
    }

    /// The mark is not set while the alarm is below this.
    pub fn serial(&self) -> u64 {
        self.ledger.serial
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Verdict {
    Sound,
    Spoilt,
    /// Only the device knows yet.
    Open(Mark),
}

impl Verdict {
    fn known(is_spoilt: bool) -> Self {
        if is_spoilt { Self::Spoilt } else { Self::Sound }
    }
}

/// The verdict on each step of one piece of work.
#[derive(Clone, Debug)]
pub(crate) enum Verdicts {
    All(Verdict),
    /// Each has its mark in this ledger.
    Open(Arc<Ledger>),
    /// These are spoilt, in rising order, and the others sound.
    Spoilt(Vec<usize>),
}

impl Verdicts {
    pub const SOUND: Self = Self::All(Verdict::Sound);
    pub const SPOILT: Self = Self::All(Verdict::Spoilt);

    pub fn on(&self, step: usize) -> Verdict {
        match self {
            Self::All(verdict) => verdict.clone(),
            Self::Open(ledger) => Verdict::Open(ledger.mark(step)),
            Self::Spoilt(steps) => Verdict::known(steps.binary_search(&step).is_ok()),
        }
    }

    /// The same verdicts, with no hold on a ledger.
    ///
    /// # Safety
    ///
    /// The work has ended, and so has all that it follows.
    pub unsafe fn settle(self) -> Self {
        match self {
            Self::All(Verdict::Open(Mark { ledger, word })) => {
                // SAFETY: the mark is that of this work, or of work that it follows.
                Self::All(Verdict::known(unsafe { ledger.memory.read(word) } != 0))
            }
            Self::Open(ledger) => {
                // SAFETY: the ledger is this work's.
                let marks = unsafe { ledger.marks() };
                Self::Spoilt((0..marks.len()).filter(|&step| marks[step] != 0).collect())
            }
            settled => settled,
        }
    }
}
