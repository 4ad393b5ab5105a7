//! The error type.

use std::fmt;
use std::sync::Arc;

/// The result of a call to Warploom.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, for a program to act on. The [`Error`]'s message says it for a person.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A place's name, a setting or an argument is not valid. Nothing ran.
    InvalidInput,
    /// The place needs a library or a device that this machine lacks.
    Unavailable,
    /// A launch asks for more than its place has. Nothing ran.
    Limit,
    /// A kernel could not be compiled.
    Compile,
    /// A kernel indexed out of range, divided by zero or failed an assertion.
    Fault,
    /// The place has no room for a datum.
    OutOfMemory,
    /// The device or its driver failed.
    Device,
}

/// An error that names its cause. Every datum that a failed task spoils returns a clone of it.
#[derive(Clone, PartialEq, Eq)]
pub struct Error {
    kind: ErrorKind,
    message: Arc<str>,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<Arc<str>>) -> Self {
        let message = message.into();
        Self { kind, message }
    }

    /// A device's error, after `doing`, which says what was being tried.
    pub(crate) fn from_device(doing: impl fmt::Display, error: &warploom_hal::Error) -> Self {
        let kind = match error {
            warploom_hal::Error::Unavailable(_) => ErrorKind::Unavailable,
            warploom_hal::Error::Compile(_) => ErrorKind::Compile,
            warploom_hal::Error::OutOfMemory { .. } => ErrorKind::OutOfMemory,
            warploom_hal::Error::Fault(_) => ErrorKind::Fault,
            warploom_hal::Error::Driver(_) => ErrorKind::Device,
        };
        Self::new(kind, format!("{doing}: {error}"))
    }

    /// What kind of error this is.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

/// Readable, because this is what `main` and `unwrap` print.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({:?})", self.message, self.kind)
    }
}

impl std::error::Error for Error {}
