//! What can go wrong on a device.

use std::sync::Arc;

use warploom_ir::MAX_MESSAGE_VALUES;

/// The result of a call to a device.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The caller's name for a compiled kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct KernelId(pub u32);

/// The reason for a [`Fault`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// A check failed, whose [`FaultSite`](warploom_ir::FaultSite) has this index.
    Check(u32),
    /// A block's threads wait at two different barriers. The fault's first two values are their
    /// positions in [`Kernel::barriers`](warploom_ir::Kernel::barriers), this thread's first.
    SplitBarrier,
    /// Every thread that can run repeats a loop, and nothing changes. The fault's first value is
    /// the position of this thread's in [`Kernel::loops`](warploom_ir::Kernel::loops).
    Deadlock,
    /// The launches of a [`Meeting`](crate::Meeting) were not all running in time. The fault's first
    /// value is the milliseconds that were allowed.
    RollCall,
    /// A checker found problems, and the fault's text is its report.
    Findings,
    /// A checker came to one of its limits, which the fault's text names.
    Refusal,
}

/// A thread's failure, as a device records it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    /// The kernel that failed.
    pub kernel: KernelId,
    /// What went wrong.
    pub cause: Cause,
    /// The rank of the block.
    pub block: u64,
    /// The rank of the thread in its block.
    pub thread: u32,
    /// The bits of the check's values. Those that it does not have are unspecified.
    pub values: [u64; MAX_MESSAGE_VALUES],
    /// What a checker has to say.
    pub text: Option<Arc<str>>,
}

/// A step that a device has found, only on coming to it, that it cannot run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal {
    /// Which step of its work it is.
    pub step: usize,
    /// The kernel that did not run.
    pub kernel: KernelId,
    /// Why not.
    pub error: Error,
}

/// A device's refusal or failure.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// A library or a device is missing. The text says what was looked for and how to get it.
    #[error("{0}")]
    Unavailable(String),
    /// The device's compiler refused a kernel, in these words.
    #[error("{0}")]
    Compile(String),
    /// There is no room for a buffer.
    #[error("out of memory for {bytes} bytes")]
    OutOfMemory {
        /// The size of the buffer.
        bytes: usize,
    },
    /// Foreign code, or the arguments given for it, are not valid.
    #[error("{0}")]
    Invalid(String),
    /// The device cannot do that. The text names the device and the need.
    #[error("{0}")]
    Unsupported(String),
    /// It could, but not at that size. The text has both numbers.
    #[error("{0}")]
    Limit(String),
    /// The device failed for good, in these words. All that its memory held is gone.
    #[error("the device is lost, and with it all data held only there: {0}")]
    Lost(String),
    /// A driver call failed. The text names the call and the driver's error.
    #[error("{0}")]
    Driver(String),
}
