//! Events that mark the end of a launch, reused from a pool.

use std::ptr::null_mut;
use std::sync::Arc;

use cudarc::driver::sys::{self, CUresult};
use parking_lot::Mutex;

use super::{Context, Outcome, Raw, call};

#[derive(Debug)]
pub(crate) struct Events {
    context: Arc<Context>,
    idle: Mutex<Vec<Raw<sys::CUevent_st>>>,
}

impl Events {
    pub fn new(context: Arc<Context>) -> Self {
        let idle = Mutex::default();
        Self { context, idle }
    }

    /// Marks the end of all that is now on the compute stream.
    pub fn record(self: &Arc<Self>) -> Outcome<Recorded> {
        let compute = self.context.enter()?;
        let idle = self.idle.lock().pop();
        let raw = match idle {
            Some(raw) => raw,
            None => {
                let (mut raw, flags) = (null_mut(), sys::CUevent_flags::CU_EVENT_DISABLE_TIMING);
                // SAFETY: the context is current.
                unsafe { call!(cuEventCreate(&mut raw, flags as u32)) }?;
                Raw(raw)
            }
        };
        let pool = Arc::clone(self);
        let event = Recorded { raw, pool };
        // SAFETY: both are live. A wait that was queued on an earlier use of the event keeps the
        // meaning that it had then.
        unsafe { call!(cuEventRecord(event.raw.0, compute)) }?;
        Ok(event)
    }
}

impl Drop for Events {
    fn drop(&mut self) {
        if self.context.enter().is_ok() {
            for event in self.idle.get_mut() {
                // SAFETY: nothing uses the event again, and a pending one may be destroyed.
                let _ = unsafe { call!(cuEventDestroy_v2(event.0)) };
            }
        }
    }
}

/// A point in the compute stream.
#[derive(Debug)]
pub(crate) struct Recorded {
    pub(super) raw: Raw<sys::CUevent_st>,
    pool: Arc<Events>,
}

impl Recorded {
    /// Whether the stream has got here, or never will.
    pub fn is_done(&self) -> bool {
        let entered = self.pool.context.enter();
        // SAFETY: the event lives as long as its pool.
        let state = entered.and_then(|_| unsafe { call!(cuEventQuery(self.raw.0)) });
        !state.is_err_and(|failure| failure.code == CUresult::CUDA_ERROR_NOT_READY)
    }

    pub fn wait(&self) -> Outcome {
        self.pool.context.enter()?;
        // SAFETY: the event lives as long as its pool.
        unsafe { call!(cuEventSynchronize(self.raw.0)) }
    }
}

impl Drop for Recorded {
    fn drop(&mut self) {
        self.pool.idle.lock().push(Raw(self.raw.0));
    }
}
