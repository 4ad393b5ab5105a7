//! The errors that nobody has read.

use std::collections::VecDeque;
use std::mem;

use crate::{Error, ErrorKind};

/// Beyond this many, errors are only counted.
const MOST_KEPT: usize = 256;

#[derive(Default)]
pub(super) struct Unread {
    /// Each with its operation's serial, oldest first. Some may have been read since.
    errors: VecDeque<(u64, Error)>,
    /// How many more there were, and the kind of the last.
    overflow: Option<(u64, ErrorKind)>,
}

impl Unread {
    /// Notes an error, unless it has been noted or read before.
    pub fn add(&mut self, serial: u64, error: &Error) {
        if !error.note() {
            return;
        }
        if self.errors.len() == MOST_KEPT {
            self.errors.retain(|(_, error)| !error.is_read());
        }
        if self.errors.len() < MOST_KEPT {
            let position = self.errors.partition_point(|(other, _)| *other <= serial);
            self.errors.insert(position, (serial, error.clone()));
        } else {
            let count = self.overflow.map_or(0, |(count, _)| count);
            self.overflow = Some((count + 1, error.kind()));
        }
    }

    /// It stays the oldest until it is read.
    pub fn oldest(&mut self) -> Option<Error> {
        while let Some((_, error)) = self.errors.front() {
            if !error.is_read() {
                return Some(error.clone());
            }
            self.errors.pop_front();
        }
        let (count, kind) = mem::take(&mut self.overflow)?;
        let message = format!("{count} more tasks failed while {MOST_KEPT} errors lay unread");
        self.add(0, &Error::new(kind, message));
        self.oldest()
    }
}
