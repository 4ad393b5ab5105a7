//! The driver's events, reused from a pool. They are called markers here, as an
//! [`Event`](warploom_hal::Event) is the end of a piece of work, which may have none.

use std::ptr::null_mut;
use std::sync::{Arc, LazyLock};

use cudarc::driver::sys::{self, CUevent, CUevent_flags, CUresult};
use parking_lot::Mutex;
use warploom_hal::{Error, Result, Timing};

use super::{Context, Current, Failure, Outcome, Raw, call, check};

#[derive(Debug)]
pub(crate) struct Markers {
    context: Context,
    timing: Timing,
    idle: Mutex<Vec<Raw<sys::CUevent_st>>>,
}

impl Markers {
    pub fn new(context: Context, timing: Timing) -> Arc<Self> {
        Arc::new(Self {
            context,
            timing,
            idle: Mutex::default(),
        })
    }

    /// Gives a marker that is yet to be recorded.
    pub fn take(self: &Arc<Self>, _: Current) -> Outcome<Marker> {
        let idle = self.idle.lock().pop();
        let raw = match idle {
            Some(raw) => raw,
            None => {
                let flags = match self.timing {
                    Timing::Off => CUevent_flags::CU_EVENT_DISABLE_TIMING,
                    Timing::On => CUevent_flags::CU_EVENT_DEFAULT,
                };
                let mut raw = null_mut();
                // SAFETY: the context is current.
                unsafe { call!(cuEventCreate(&mut raw, flags as u32)) }?;
                Raw(raw)
            }
        };
        let pool = Arc::clone(self);
        Ok(Marker { raw, pool })
    }
}

impl Drop for Markers {
    fn drop(&mut self) {
        if self.context.enter().is_ok() {
            for event in self.idle.get_mut() {
                // SAFETY: nothing uses the event again, and a pending one may be destroyed.
                let _ = unsafe { call!(cuEventDestroy_v2(event.0)) };
            }
        }
    }
}

/// A point in a stream.
#[derive(Debug)]
pub(crate) struct Marker {
    pub(super) raw: Raw<sys::CUevent_st>,
    pool: Arc<Markers>,
}

impl Marker {
    /// Whether the device has got here. After an error it never will.
    pub fn is_passed(&self) -> Result<bool> {
        let entered = self.pool.context.enter();
        // SAFETY: the context is current, and the event lives as long as its pool.
        match entered.and_then(|_| unsafe { call!(cuEventQuery(self.raw.0)) }) {
            Ok(()) => Ok(true),
            Err(failure) if failure.code == CUresult::CUDA_ERROR_NOT_READY => Ok(false),
            Err(failure) => Err(lost(failure)),
        }
    }

    pub fn wait(&self) -> Result<()> {
        self.pool.context.enter().map_err(lost)?;
        // SAFETY: as above.
        unsafe { call!(cuEventSynchronize(self.raw.0)) }.map_err(lost)
    }

    /// The time from `start` to here, which may be negative. Both are timed, and passed.
    pub fn seconds_since(&self, start: &Self) -> Outcome<f64> {
        type ElapsedTime = unsafe extern "C" fn(*mut f32, CUevent, CUevent) -> CUresult;
        // cudarc declares only the second version, which came with CUDA 12.8.
        static ELAPSED_TIME: LazyLock<ElapsedTime> = LazyLock::new(|| {
            let names = ["cuEventElapsedTime", "cuEventElapsedTime_v2"];
            // SAFETY: the driver is loaded for good, and both functions have this type.
            let find = |name| unsafe { sys::culib().get::<ElapsedTime>(name).ok() };
            *(names.into_iter().find_map(find)).expect("every driver has one of these")
        });

        self.pool.context.enter()?;
        let mut milliseconds = 0.0;
        // SAFETY: the context is current, and both events are live.
        let code = unsafe { ELAPSED_TIME(&mut milliseconds, start.raw.0, self.raw.0) };
        check("cuEventElapsedTime", code).map(|()| f64::from(milliseconds) / 1e3)
    }
}

/// Whatever the code, a device that cannot say how far it has got is of no more use.
fn lost(failure: Failure) -> Error {
    Error::Lost(failure.to_string())
}

impl Drop for Marker {
    fn drop(&mut self) {
        self.pool.idle.lock().push(self.raw);
    }
}
