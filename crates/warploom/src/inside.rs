//! Knows when this thread is inside a closure that Warploom called, where some calls could never end.

use std::cell::Cell;

use crate::{Error, ErrorKind, Result};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Inside {
    /// A host task or a stream task.
    Task,
    /// A closure that borrows data.
    Loan,
    /// The closure that makes a recording.
    Recording,
}

thread_local!(static INSIDE: Cell<Option<Inside>> = const { Cell::new(None) });

/// Leaves when it is dropped.
pub(crate) struct Entered(Option<Inside>);

pub(crate) fn enter(inside: Inside) -> Entered {
    Entered(INSIDE.replace(Some(inside)))
}

impl Drop for Entered {
    fn drop(&mut self) {
        INSIDE.set(self.0);
    }
}

/// Whether tasks may be waiting for this thread.
pub(crate) fn holds_data() -> bool {
    matches!(INSIDE.get(), Some(Inside::Task | Inside::Loan))
}

pub(crate) fn may_wait() -> Result<()> {
    INSIDE
        .get()
        .map_or(Ok(()), |inside| Err(inside.refuse("wait")))
}

pub(crate) fn may_submit() -> Result<()> {
    let inside = INSIDE.get().filter(|_| holds_data());
    inside.map_or(Ok(()), |inside| Err(inside.refuse("submit a task")))
}

/// A replay would run at once, while it looked as if it were being recorded.
pub(crate) fn may_replay() -> Result<()> {
    if INSIDE.get() != Some(Inside::Recording) {
        return may_submit();
    }
    let message = "a recording cannot hold another; submit the tasks through its handle";
    Err(Error::new(ErrorKind::InvalidInput, message))
}

impl Inside {
    fn refuse(self, call: &str) -> Error {
        let why = match self {
            Self::Task => {
                "a host or stream task, for which other tasks wait; give it the data that it needs, \
                 and submit what follows it from outside"
            }
            Self::Loan => {
                "a closure that borrows data, for which other tasks wait; do that before or after it"
            }
            Self::Recording => {
                "a recording, whose tasks have not run; read after a replay, or compute the \
                 decision in a kernel"
            }
        };
        Error::new(
            ErrorKind::InvalidInput,
            format!("cannot {call} inside {why}"),
        )
    }
}
