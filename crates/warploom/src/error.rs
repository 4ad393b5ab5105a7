//! The error type.

use std::fmt;
use std::panic::{RefUnwindSafe, UnwindSafe};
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

/// Any failure of Warploom's. Every datum that a failed task spoils returns a clone of it.
///
/// Its message is whole, with the cause, and is for people: the wording may change in any release. A
/// program goes by the [`kind`](Self::kind). If the cause was another's error, that is also the
/// [`source`](std::error::Error::source): the system's [`io::Error`](std::io::Error), or what a
/// [stream task](crate::Context::stream_task) returned. Errors are equal if their kinds and messages are.
///
/// ```
/// # use warploom::{ErrorKind, prelude::*};
/// #[kernel]
/// fn shift(i: usize, x: &mut [u32]) {
///     x[i] = x[i + 1];
/// }
///
/// let ctx = Context::new()?;
/// let x = ctx.data(vec![7]);
/// ctx.parallel_for(1, shift(&x))?; // nothing is wrong with the call itself
/// assert_eq!(x.to_vec().unwrap_err().kind(), ErrorKind::Fault);
/// # Ok::<(), warploom::Error>(())
/// ```
#[derive(Clone)]
pub struct Error(Arc<Shared>);

/// An error that is not Warploom's.
pub(crate) type Source = dyn std::error::Error + Send + Sync;

/// The flags publish nothing else, so their accesses are relaxed.
struct Shared {
    kind: ErrorKind,
    message: String,
    source: Option<Arc<Source>>,
    /// Whether its context has it among those that may be unread.
    is_noted: AtomicBool,
    /// Whether the user has been given it.
    is_read: AtomicBool,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self::of(kind, message.into(), None)
    }

    /// Another's error, after `doing`, which says what was being tried.
    pub(crate) fn caused_by(kind: ErrorKind, doing: &str, source: impl Into<Box<Source>>) -> Self {
        let source = source.into();
        Self::of(kind, format!("{doing}: {source}"), Some(source.into()))
    }

    fn of(kind: ErrorKind, message: String, source: Option<Arc<Source>>) -> Self {
        Self(Arc::new(Shared {
            kind,
            message,
            source,
            is_noted: AtomicBool::new(false),
            is_read: AtomicBool::new(false),
        }))
    }

    /// An equal error that nobody has read.
    pub(crate) fn renewed(&self) -> Self {
        Self::of(self.0.kind, self.0.message.clone(), self.0.source.clone())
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

    /// A device's error, after `doing`, which says what was being tried. It is no source, since its
    /// type is not public and its text is all here.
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
    #[must_use]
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

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(self.0.source.as_deref()?)
    }
}

// Only the source's type keeps these from being inferred, and nothing here changes a source.
impl UnwindSafe for Error {}
impl RefUnwindSafe for Error {}

/// A count for a message, from arithmetic that saturates.
pub(crate) fn saturated(count: u64) -> String {
    match count {
        u64::MAX => "2^64 or more".to_owned(),
        exact => exact.to_string(),
    }
}
