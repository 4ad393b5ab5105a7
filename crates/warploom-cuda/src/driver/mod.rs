//! Owners for the driver's objects, over cudarc's raw bindings.

mod context;
mod event;
mod graph;
mod green;
mod memory;
mod module;
mod pinned;
mod spread;
mod stalls;
mod stream;

use std::ffi::{CStr, c_char};
use std::fmt;
use std::ptr::null;
use std::sync::OnceLock;

use cudarc::driver::sys::{self, CUresult};
use warploom_hal::{Error, Result};

pub(crate) use context::{Context, Current, Gpu};
pub(crate) use event::{Marker, Markers};
pub(crate) use graph::{Condition, Executable, Node, Scope, Template};
pub(crate) use green::{Grain, Green, Multiprocessors};
pub(crate) use memory::{Allocation, Allocator};
pub(crate) use module::{Call, Function, Module, Modules};
pub(crate) use pinned::{Pinned, PinnedPool};
pub(crate) use spread::Peers;
pub(crate) use stalls::Muster;
use stalls::{stall, stall_or_leak};
pub(crate) use stream::{DeviceRows, Stream};

/// The size of the words that the host and kernels share.
pub(crate) const WORD: usize = size_of::<u64>();

/// No machine has more memory than this, and the rounding of more could overflow.
const MAX_BYTES: usize = 1 << 48;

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

/// cudarc panics if a symbol is missing. Every driver since this version has all that we call
/// without asking first.
const OLDEST_MAJOR: u32 = 12;

/// The errors after which a context can run nothing more.
const FATAL: [CUresult; 15] = [
    CUresult::CUDA_ERROR_ASSERT,
    CUresult::CUDA_ERROR_CONTAINED,
    CUresult::CUDA_ERROR_CONTEXT_IS_DESTROYED,
    CUresult::CUDA_ERROR_DEINITIALIZED,
    CUresult::CUDA_ERROR_ECC_UNCORRECTABLE,
    CUresult::CUDA_ERROR_EXTERNAL_DEVICE,
    CUresult::CUDA_ERROR_HARDWARE_STACK_ERROR,
    CUresult::CUDA_ERROR_ILLEGAL_ADDRESS,
    CUresult::CUDA_ERROR_ILLEGAL_INSTRUCTION,
    CUresult::CUDA_ERROR_INVALID_ADDRESS_SPACE,
    CUresult::CUDA_ERROR_INVALID_PC,
    CUresult::CUDA_ERROR_LAUNCH_FAILED,
    CUresult::CUDA_ERROR_LAUNCH_TIMEOUT,
    CUresult::CUDA_ERROR_MISALIGNED_ADDRESS,
    CUresult::CUDA_ERROR_NVLINK_UNCORRECTABLE,
];

/// A driver call that failed.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Failure {
    function: &'static str,
    code: CUresult,
}

impl Failure {
    fn is_out_of_memory(&self) -> bool {
        self.code == CUresult::CUDA_ERROR_OUT_OF_MEMORY
    }
}

pub(crate) type Outcome<T = ()> = std::result::Result<T, Failure>;

fn check(function: &'static str, code: CUresult) -> Outcome {
    match code {
        CUresult::CUDA_SUCCESS => Ok(()),
        _ => Err(Failure { function, code }),
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { function, code } = *self;
        let ask = |query: unsafe fn(CUresult, *mut *const c_char) -> CUresult| {
            let mut text = null();
            // SAFETY: the driver is loaded, as it has just failed. It gives null or a static string.
            unsafe {
                query(code, &mut text);
                (!text.is_null()).then(|| CStr::from_ptr(text).to_string_lossy())
            }
        };
        match (ask(sys::cuGetErrorName), ask(sys::cuGetErrorString)) {
            (Some(name), Some(meaning)) => write!(f, "{function} gave {name}: {meaning}"),
            _ => write!(f, "{function} gave error {}", code as u32),
        }
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        if FATAL.contains(&failure.code) {
            Self::Lost(failure.to_string())
        } else {
            Self::Driver(failure.to_string())
        }
    }
}

/// A handle or address of the driver's, which any thread may use.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
struct Raw<T>(*mut T);

// SAFETY: the driver's functions are thread-safe, and its objects belong to no thread.
unsafe impl<T> Send for Raw<T> {}
// SAFETY: as above.
unsafe impl<T> Sync for Raw<T> {}

/// Proof that the driver is loaded and initialised.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Driver {
    /// The major and minor version of CUDA that it supports.
    pub version: (u32, u32),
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
        let broken = |cause| unavailable(&format!("the CUDA driver does not start: {cause}"));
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
        let (major, minor) = (version as u32 / 1000, version as u32 % 1000 / 10);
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
                version: (major, minor),
                gpus: gpus as usize,
            }),
        }
    }
}
