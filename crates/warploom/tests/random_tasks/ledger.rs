//! The failures that the model has seen, and which of them the program has been told of.

use std::collections::{BTreeMap, BTreeSet};

use warploom::{Error, ErrorKind};

/// All that an error's kind and text say of where it came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    /// In the kernel with this salt.
    Fault(u32),
    /// In the host task with this salt.
    Panic(u32),
    Compile,
    /// An allocation or a transfer was made to fail, which the model cannot foresee.
    Mishap,
}

impl Cause {
    pub fn of(error: &Error) -> Self {
        let text = error.to_string();
        let salt = || {
            text.split_once("trap ")?
                .1
                .split_once(" sprang")?
                .0
                .parse()
                .ok()
        };
        let cause = match error.kind() {
            ErrorKind::Fault => salt().map(Self::Fault),
            ErrorKind::Panic => salt().map(Self::Panic),
            ErrorKind::Compile => text.contains("`doomed`").then_some(Self::Compile),
            ErrorKind::OutOfMemory => text.contains("out of memory for").then_some(Self::Mishap),
            ErrorKind::Device => text
                .contains("the copy was dropped")
                .then_some(Self::Mishap),
            _ => None,
        };
        cause.unwrap_or_else(|| panic!("nothing accounts for this error: {error:?}"))
    }
}

/// Failures, by their positions in the ledger. What several spoil may give the error of any.
pub type Culprits = BTreeSet<usize>;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Told {
    No,
    /// An error was read that may be this one's or its twin's, as from two replays of one task.
    Perhaps,
    Yes,
}

#[derive(Default)]
pub struct Ledger(Vec<(Cause, Told)>);

impl Ledger {
    pub fn add(&mut self, cause: Cause) -> Culprits {
        self.0.push((cause, Told::No));
        [self.0.len() - 1].into()
    }

    pub fn absorb(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    /// Checks that an error is one of the culprits', and notes that it has been read.
    pub fn read(&mut self, cause: Cause, culprits: &Culprits) {
        let suspects: Vec<_> = culprits.iter().filter(|&&n| self.0[n].0 == cause).collect();
        let told = match suspects.len() {
            0 => {
                let causes: Vec<_> = culprits.iter().map(|&n| self.0[n].0).collect();
                panic!("got the error of {cause:?}, and expected one of {causes:?}")
            }
            1 => Told::Yes,
            _ => Told::Perhaps,
        };
        for &n in suspects {
            self.0[n].1 = self.0[n].1.max(told);
        }
    }

    /// A mishap may have stopped any task before it could fail in its own way.
    pub fn doubt_all(&mut self) {
        (self.0.iter_mut()).for_each(|(_, told)| *told = Told::Perhaps.max(*told));
    }

    /// Checks that `finish` has reported each unread failure once, and nothing else.
    pub fn close(&mut self, reported: &[Cause]) {
        let mut bounds: BTreeMap<_, _> = reported.iter().map(|&cause| (cause, [0, 0])).collect();
        for (cause, told) in &mut self.0 {
            let [least, most] = bounds.entry(*cause).or_default();
            *least += usize::from(*told == Told::No);
            *most += usize::from(*told != Told::Yes);
            *told = Told::Yes;
        }
        for (cause, [least, most]) in bounds {
            let count = reported.iter().filter(|&&other| other == cause).count();
            assert!(
                (least..=most).contains(&count),
                "`finish` reported {cause:?} {count} times, and not {least} to {most}"
            );
        }
    }
}
