//! The task flow: runs tasks as early as their data allows, with the results of running them in
//! order.
//!
//! Ordering has two stages.
//!
//! - A task is *issued* once the device can be told about it. The datum's [`datum::State`] then
//!   gives the events that it must follow, and the device does the waiting.
//! - Until then it is *held* in the [`queue`]: because its kernel is still compiling, because the
//!   host is reading a datum that it writes, or because it must follow another held task. Tasks
//!   that share no data with held ones pass them.

mod compiler;
mod datum;
mod exit;
mod queue;
mod task;

use std::ops::Deref;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};

use parking_lot::{Condvar, Mutex};
use warploom_hal::Device;

use crate::{Language, Place};
use compiler::Compiler;
pub(crate) use compiler::Kernel;
pub(crate) use datum::Datum;
use queue::Queue;
pub(crate) use task::{Task, Use};

/// Tells one flow from every other in the process.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct FlowId(u64);

/// The state that a context shares with its data and its compiler threads.
pub(crate) struct Flow {
    pub place: Place,
    pub device: Arc<dyn Device>,
    id: FlowId,
    /// The language in which each new kernel is written to standard error.
    shown: Option<Language>,
    this: Weak<Flow>,
    compiler: Compiler,
    /// Taken before any datum's lock.
    queue: Mutex<Queue>,
    /// Signalled when held jobs may have left the queue.
    released: Condvar,
}

impl Flow {
    pub fn id(&self) -> FlowId {
        self.id
    }
}

/// A user's share in a flow. When the last goes, no result can be read any more.
#[derive(Clone)]
pub(crate) struct FlowHandle(Arc<Owner>);

struct Owner(Arc<Flow>);

impl FlowHandle {
    pub fn new(place: Place, device: Arc<dyn Device>, shown: Option<Language>) -> Self {
        static FLOWS: AtomicU64 = AtomicU64::new(0);
        exit::register_handler();
        let flow = Arc::new_cyclic(|this| Flow {
            place,
            device,
            id: FlowId(FLOWS.fetch_add(1, Ordering::Relaxed)),
            shown,
            this: Weak::clone(this),
            compiler: Compiler::default(),
            queue: Mutex::default(),
            released: Condvar::new(),
        });
        Self(Arc::new(Owner(flow)))
    }
}

impl Deref for FlowHandle {
    type Target = Flow;

    fn deref(&self) -> &Flow {
        &self.0.0
    }
}

impl Drop for Owner {
    /// Waits for compiles in progress, since the process may be about to [`exit`]. No result can
    /// be read any more, so tasks matter only for what they print.
    fn drop(&mut self) {
        if self
            .0
            .kernels()
            .iter()
            .any(|kernel| !kernel.ir.print_sites.is_empty())
        {
            self.0.wait_for_all();
        }
        self.0.queue.lock().abandon();
        self.0.compiler.shut_down();
    }
}
