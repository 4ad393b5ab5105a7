//! Owners for the driver's objects, over cudarc's raw bindings.
//!
//! All kernels of a device run on one *compute* stream, so they need no waits between them, and
//! whatever they use can be released in that stream's order. Copies run on other streams.

mod context;
mod event;
mod memory;
mod module;
mod transfer;

use std::ffi::{CStr, c_char};
use std::ptr::null;
use std::sync::OnceLock;

use cudarc::driver::sys::{self, CUresult};
use warploom_hal::{Error, Result};

pub(crate) use context::{Context, Gpu};
pub(crate) use event::{Events, Recorded};
pub(crate) use memory::{Allocation, Allocator};
pub(crate) use module::{Grid, Module, Modules};
pub(crate) use transfer::Transfers;

/// Calls a driver function, and names it in the error.
macro_rules! call {
    ($function:ident($($argument:expr),* $(,)?)) => {
        $crate::driver::check(
            stringify!($function),
            cudarc::driver::sys::$function($($argument),*),
        )
    };
}
use call;

/// cudarc panics if a symbol is missing. Every driver since this version has all that we call.
const OLDEST_MAJOR: u32 = 12;

/// A driver call that failed.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Failure {
    function: &'static str,
    code: CUresult,
}

type Outcome<T = ()> = std::result::Result<T, Failure>;

fn check(function: &'static str, code: CUresult) -> Outcome {
    match code {
        CUresult::CUDA_SUCCESS => Ok(()),
        _ => Err(Failure { function, code }),
    }
}

impl From<Failure> for Error {
    fn from(Failure { function, code }: Failure) -> Self {
        let ask = |query: unsafe fn(CUresult, *mut *const c_char) -> CUresult| {
            let mut text = null();
            // SAFETY: the driver is loaded, as it has just failed. It gives null or a static string.
            unsafe {
                query(code, &mut text);
                (!text.is_null()).then(|| CStr::from_ptr(text).to_string_lossy())
            }
        };
        Self::Driver(
            match (ask(sys::cuGetErrorName), ask(sys::cuGetErrorString)) {
                (Some(name), Some(meaning)) => format!("{function} gave {name}: {meaning}"),
                _ => format!("{function} gave error {}", code as u32),
            },
        )
    }
}

/// A handle or address of the driver's, which any thread may use.
#[derive(Debug)]
struct Raw<T>(*mut T);

// SAFETY: the driver's functions are thread-safe, and its objects belong to no thread.
unsafe impl<T> Send for Raw<T> {}
// SAFETY: as above.
unsafe impl<T> Sync for Raw<T> {}

/// Proof that the driver is loaded and initialised.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Driver {
    /// The major version of CUDA that it supports.
    pub major: u32,
    /// The number of GPUs that it shows.
    pub gpus: usize,
}

impl Driver {
    pub fn get() -> Result<Self> {
        static DRIVER: OnceLock<Result<Driver>> = OnceLock::new();
        DRIVER.get_or_init(Self::load).clone()
    }

    fn load() -> Result<Self> {
        let unavailable = |problem: &str| {
            Error::Unavailable(format!(
                "{problem}; install NVIDIA's driver, release 525 or later (in a container, also \
                 pass the GPU in, as with `docker run --gpus all`)"
            ))
        };
        let broken = |failure: Failure| {
            let cause = Error::from(failure);
            unavailable(&format!("the CUDA driver does not start: {cause}"))
        };
        let has = |symbol: &str| {
            // SAFETY: the library is present, and the symbol is not used.
            unsafe { sys::culib().get::<*const ()>(symbol).is_ok() }
        };
        let oldest_symbols = [
            "cuDriverGetVersion",
            "cuGetErrorName",
            "cuGetErrorString",
            "cuInit",
        ];
        // SAFETY: a library with the driver's name is the driver.
        if !(unsafe { sys::is_culib_present() } && oldest_symbols.into_iter().all(has)) {
            return Err(unavailable(
                "no CUDA driver: looked for libcuda.so.1 on the loader's path",
            ));
        }

        let mut version = 0;
        // SAFETY: the symbol exists, and may be called before `cuInit`.
        unsafe { call!(cuDriverGetVersion(&mut version)) }.map_err(broken)?;
        let (major, minor) = (version as u32 / 1000, version % 1000 / 10);
        if major < OLDEST_MAJOR {
            return Err(unavailable(&format!(
                "the driver supports CUDA {major}.{minor}, but {OLDEST_MAJOR}.0 is needed"
            )));
        }

        let mut gpus = 0;
        // SAFETY: a driver of this version has both symbols.
        match unsafe { call!(cuInit(0)).and_then(|()| call!(cuDeviceGetCount(&mut gpus))) } {
            Err(failure) if failure.code != CUresult::CUDA_ERROR_NO_DEVICE => Err(broken(failure)),
            _ => Ok(Self {
                major,
                gpus: gpus as usize,
            }),
        }
    }
}
