//! Kernels that launch kernels.
//!
//! The kernel that the host launches is the *root*. Each way in which it or a descendant launches a
//! kernel, with one shape of block and one choice of the root's data, is a *kind* of child, and is
//! compiled as a kernel of its own. A launch writes a record to the task's [`queue`], and between
//! one [wave](warploom_ir::Waves) and the next, [`steer`] chooses the records to run and keeps the
//! [`history`]. All three are kernel code, which `front::family` puts together.

#![allow(dead_code, reason = "of much of this, only the twin is used")]

pub(crate) mod history;
pub(crate) mod queue;
pub(crate) mod steer;

use std::fmt;

use crate::front::family::When;
use crate::front::value::Val;
use crate::lang::in_kernels_only;
use crate::{Dim3, Element, Error, ErrorKind, Hierarchy, Thread, device};
pub use history::{LaunchHistory, LaunchKind, LaunchRecord};

/// What a context allows of each task's nested launches.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Limits {
    pub depth: u32,
    pub pending: usize,
    /// The records that the history keeps. With none, it is off.
    pub history: usize,
}

impl Limits {
    /// What a [`queue::Tally`] can count, and a history keep.
    const MOST_RECORDS: usize = 1 << 24;

    pub fn check(self) -> crate::Result<()> {
        let counts = [
            ("max_pending", self.pending),
            ("launch_history", self.history),
        ];
        let Some((name, count)) = counts.into_iter().find(|&(_, n)| n > Self::MOST_RECORDS) else {
            return Ok(());
        };
        let message = format!(
            "`{name}` is {count}, and can be at most {}",
            Self::MOST_RECORDS
        );
        Err(Error::new(ErrorKind::InvalidInput, message))
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            depth: 1024,
            pending: 65_536,
            history: 0,
        }
    }
}

/// Why [`try_launch!`](crate::try_launch) launched nothing.
#[device]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Element)]
#[non_exhaustive]
pub enum Refusal {
    /// The child would be deeper than [`Thread::max_depth`].
    TooDeep,
    /// The task has [`Thread::max_pending`] launches that have not begun. None of them will while the
    /// launching grid runs, so trying again is of no use.
    TooManyPending,
    /// The grid has more blocks than the place runs in one launch.
    TooManyBlocks,
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::TooDeep => "the launch is too deep",
            Self::TooManyPending => "too many launches are pending",
            Self::TooManyBlocks => "the launch has too many blocks",
        })
    }
}

impl std::error::Error for Refusal {}

#[device]
impl Thread {
    /// How many launches lie between the host's and this one: 0 in a kernel that the host launched,
    /// and 1 in its children. A continuation has the depth of the grid that launched it.
    #[intrinsic(|cx, _| Ok(cx.launch_depth().into()))]
    #[must_use]
    pub fn depth(self) -> usize {
        in_kernels_only()
    }

    /// The greatest depth that a child may have: [`max_depth`](crate::ContextBuilder::max_depth).
    #[must_use]
    pub fn max_depth(self) -> usize {
        max_depth()
    }

    /// The most launches that may be waiting to begin:
    /// [`max_pending`](crate::ContextBuilder::max_pending).
    #[must_use]
    pub fn max_pending(self) -> usize {
        max_pending()
    }
}

#[device]
#[intrinsic(|cx, _| Ok(Val::constant(cx.family.rules.limits.depth as usize)))]
fn max_depth() -> usize {
    in_kernels_only()
}

#[device]
#[intrinsic(|cx, _| Ok(Val::constant(cx.family.rules.limits.pending)))]
fn max_pending() -> usize {
    in_kernels_only()
}

#[device]
#[intrinsic(|cx, _| Ok(Val::constant(cx.family.rules.device.blocks as usize)))]
fn max_blocks() -> usize {
    in_kernels_only()
}

/// A thread kernel, with arguments that kernel code has bound.
#[derive(Clone, Copy, Debug)]
pub struct Child(());

/// What binding a child does in a `#[device]` function that the host has called.
#[track_caller]
pub fn on_the_host() -> ! {
    panic!("only a kernel can launch a child; on the host, use `Context::launch`")
}

macro_rules! launchers {
    ($($launch:ident, $try_launch:ident: $when:expr;)*) => {$(
        /// What the macro of this name calls.
        #[device]
        pub fn $launch(shape: Hierarchy, child: Child) {
            if let Err(refusal) = try_launch_at($when, shape, child) {
                fail(refusal, shape, child);
            }
        }

        /// What the macro of this name calls.
        #[device]
        pub fn $try_launch(shape: Hierarchy, child: Child) -> Result<(), Refusal> {
            try_launch_at($when, shape, child)
        }
    )*};
}

launchers! {
    launch, try_launch: When::Next;
    launch_after, try_launch_after: When::After;
}

#[device]
fn try_launch_at(when: When, shape: Hierarchy, child: Child) -> Result<(), Refusal> {
    let (grid, depth) = prepare(when, shape, child);
    let blocks = grid.x.saturating_mul(grid.y).saturating_mul(grid.z);
    if blocks == 0 {
        Ok(())
    } else if blocks > max_blocks() {
        Err(Refusal::TooManyBlocks)
    } else if depth > max_depth() {
        Err(Refusal::TooDeep)
    } else if queue::count_pending() >= max_pending() {
        Err(Refusal::TooManyPending)
    } else {
        enqueue(when, shape, child, depth);
        Ok(())
    }
}

/// Checks all that is known when the kernel is built, and gives the child's grid and depth.
#[device]
#[intrinsic(|cx, arguments| cx.prepare_launch(arguments))]
fn prepare(when: When, shape: Hierarchy, child: Child) -> (Dim3, usize) {
    in_kernels_only()
}

#[device]
#[intrinsic(|cx, arguments| cx.enqueue_launch(arguments))]
fn enqueue(when: When, shape: Hierarchy, child: Child, depth: usize) {
    in_kernels_only()
}

#[device]
#[intrinsic(|cx, arguments| cx.fail_launch(arguments))]
fn fail(refusal: Refusal, shape: Hierarchy, child: Child) {
    in_kernels_only()
}
