//! The error type.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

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
    /// The [checker](crate::Place::check) found a race or another mistake. The message is its report.
    Check,
    /// A place has no room for a task's data, or the checker none for its records of a launch.
    OutOfMemory,
    /// The device or its driver failed.
    Device,
    /// The place cannot do what was asked of it. Nothing ran.
    Unsupported,
    /// A closure that was run as a task panicked.
    Panic,
    /// A stream task returned an error.
    Foreign,
    /// A file could not be written.
    Io,
    /// An actor did not do something in the time that it was given.
    Timeout,
    /// An actor's mailbox has no room. Nothing was sent.
    Full,
    /// An actor has been stopped.
    Stopped,
}

/// An error that names its cause. Every datum that a failed task spoils returns a clone of it.
#[derive(Clone)]
pub struct Error(Arc<Shared>);

/// The flags publish nothing else, so their accesses are relaxed.
struct Shared {
    kind: ErrorKind,
    message: String,
    /// Whether its context has it among those that may be unread.
    is_noted: AtomicBool,
    /// Whether the user has been given it.
    is_read: AtomicBool,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Arc::new(Shared {
            kind,
            message: message.into(),
            is_noted: AtomicBool::new(false),
            is_read: AtomicBool::new(false),
        }))
    }

    /// An equal error that nobody has read.
    pub(crate) fn renewed(&self) -> Self {
        Self::new(self.0.kind, &self.0.message)
    }

    /// Marks it, and all its clones, as given to the user.
    pub(crate) fn read(self) -> Self {
        self.0.is_read.store(true, Ordering::Relaxed);
        self
    }

    pub(crate) fn is_read(&self) -> bool {
        self.0.is_read.load(Ordering::Relaxed)
    }

    /// Whether it is unread, and this is the first time that it has been noted.
    pub(crate) fn note(&self) -> bool {
        !self.0.is_noted.swap(true, Ordering::Relaxed) && !self.is_read()
    }

    /// A device's error, after `doing`, which says what was being tried.
    pub(crate) fn from_device(doing: impl fmt::Display, error: &warploom_hal::Error) -> Self {
        let kind = match error {
            warploom_hal::Error::Unavailable(_) => ErrorKind::Unavailable,
            warploom_hal::Error::Compile(_) => ErrorKind::Compile,
            warploom_hal::Error::OutOfMemory { .. } => ErrorKind::OutOfMemory,
            warploom_hal::Error::Invalid(_) => ErrorKind::InvalidInput,
            warploom_hal::Error::Unsupported(_) => ErrorKind::Unsupported,
            warploom_hal::Error::Limit(_) => ErrorKind::Limit,
            warploom_hal::Error::Driver(_) | warploom_hal::Error::Lost(_) => ErrorKind::Device,
        };
        Self::new(kind, format!("{doing}: {error}"))
    }

    /// What kind of error this is.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

/// Readable, because this is what `main` and `unwrap` print.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({:?})", self.0.message, self.0.kind)
    }
}

impl PartialEq for Error {
    fn eq(&self, other: &Self) -> bool {
        (self.0.kind, &self.0.message) == (other.0.kind, &other.0.message)
    }
}

impl Eq for Error {}

impl std::error::Error for Error {}

/// A count for a message, from arithmetic that saturates.
pub(crate) fn saturated(count: u64) -> String {
    match count {
        u64::MAX => "2^64 or more".to_owned(),
        exact => exact.to_string(),
    }
}
