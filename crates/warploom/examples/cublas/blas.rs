//! As much of cuBLAS as one product needs, from a library that is opened at run time.

use std::ffi::{c_int, c_void};
use std::path::Path;
use std::ptr;

use anyhow::{Context as _, Result, ensure};
use libloading::Library;

const NAMES: [&str; 3] = ["libcublas.so.13", "libcublas.so.12", "libcublas.so"];
const NO_TRANSPOSE: c_int = 0;

type Handle = *mut c_void;
type Status = c_int;
#[rustfmt::skip]
type Dgemm = unsafe extern "C" fn(
    Handle, c_int, c_int, c_int, c_int, c_int,
    &f64, *const f64, c_int, *const f64, c_int, &f64, *mut f64, c_int,
) -> Status;

/// The library and its handle both last as long as the process, since queued work needs them.
pub struct Blas {
    create: unsafe extern "C" fn(&mut Handle) -> Status,
    set_stream: unsafe extern "C" fn(Handle, *mut c_void) -> Status,
    dgemm: Dgemm,
    /// Null until the first product, when the device's context is current.
    handle: Handle,
}

// SAFETY: any one thread at a time may use a cuBLAS handle.
unsafe impl Send for Blas {}

impl Blas {
    /// Opens `file`, or else the newest cuBLAS that the system's loader finds.
    pub fn open(file: Option<&Path>) -> Result<Self> {
        // SAFETY: cuBLAS asks nothing of the program that loads it.
        let open = |path: &Path| unsafe { Library::new(path) };
        let library = match file {
            Some(path) => open(path).with_context(|| format!("cannot open cuBLAS at {}", path.display()))?,
            None => (NAMES.iter().find_map(|name| open(name.as_ref()).ok())).with_context(|| {
                format!(
                    "cannot open cuBLAS as any of {}; install the CUDA toolkit, or `pip install \
                     nvidia-cublas` and name the file with --library",
                    NAMES.join(", ")
                )
            })?,
        };
        Self::bind(Box::leak(Box::new(library))).context("the library is not cuBLAS")
    }

    fn bind(library: &'static Library) -> Result<Self, libloading::Error> {
        // SAFETY: the fields have the types that `cublas_api.h` gives these functions.
        unsafe {
            Ok(Self {
                create: *library.get("cublasCreate_v2")?,
                set_stream: *library.get("cublasSetStream_v2")?,
                dgemm: *library.get("cublasDgemm_v2")?,
                handle: ptr::null_mut(),
            })
        }
    }

    /// Queues `c = ab`, for row-major matrices of `size` by `size`.
    ///
    /// # Safety
    ///
    /// The stream's context is current, and is the same in each call. Work on the stream may read
    /// `a` and `b` and write `c`, which are on its device.
    pub unsafe fn multiply(
        &mut self,
        stream: *mut c_void,
        size: c_int,
        (a, b, c): (*const f64, *const f64, *mut f64),
    ) -> Result<()> {
        let (n, plain) = (size, NO_TRANSPOSE);
        // SAFETY: the caller vouches for the context, the stream and the matrices.
        unsafe {
            if self.handle.is_null() {
                check("cublasCreate", (self.create)(&mut self.handle))?;
            }
            let handle = self.handle;
            check("cublasSetStream", (self.set_stream)(handle, stream))?;
            // cuBLAS is column-major, so it sees each matrix transposed, and cᵀ = bᵀaᵀ.
            let status = (self.dgemm)(handle, plain, plain, n, n, n, &1.0, b, n, a, n, &0.0, c, n);
            check("cublasDgemm", status)
        }
    }
}

fn check(function: &str, status: Status) -> Result<()> {
    ensure!(status == 0, "{function} returned status {status}");
    Ok(())
}
