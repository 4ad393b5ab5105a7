//! Loaded code, and its launches.
//!
//! A module is what the driver calls a library. Its kernels belong to no context, so the same one
//! runs on the whole GPU and on any green context.

use std::ffi::{CStr, CString, c_void};
use std::mem;
use std::ptr::{from_ref, null_mut, without_provenance_mut};
use std::sync::Arc;

use cudarc::driver::sys::{self, CUfunction_attribute as Attribute, CUjit_option, CUresult};
use parking_lot::Mutex;
use warploom_hal::{Concurrency, Error, ForeignShape, Result};

use super::{
    Context, Current, Driver, Failure, Gpu, Outcome, Raw, Stream, WORD, call, stall, stall_or_leak,
};

const LOG_BYTES: usize = 8 << 10;

/// The first version of CUDA that can be told to finish loading a function.
const LOADING_SINCE: (u32, u32) = (12, 4);

/// Loads modules. Unloading one waits for every running kernel, which a drop must not do, so
/// those that were dropped stay until the next load.
#[derive(Debug)]
pub(crate) struct Modules {
    driver: Driver,
    device: sys::CUdevice,
    context: Context,
    dropped: Mutex<Vec<Library>>,
}

#[derive(Debug)]
struct Library {
    raw: Raw<sys::CUlib_st>,
    /// The driver may compile PTX, and so use these, as late as when a kernel is asked for.
    log: Vec<u8>,
    _options: (Vec<CUjit_option>, Vec<Raw<c_void>>),
}

impl Library {
    fn refusal(&self, failure: Failure) -> Error {
        match failure.into() {
            Error::Driver(text) => {
                let log = CStr::from_bytes_until_nul(&self.log).unwrap_or_default();
                let text = format!("{text}\n{}", log.to_string_lossy());
                Error::Compile(text.trim_end().to_owned())
            }
            lost => lost,
        }
    }
}

impl Modules {
    pub fn new(driver: Driver, gpu: &Gpu, context: Context) -> Arc<Self> {
        Arc::new(Self {
            driver,
            device: gpu.device,
            context,
            dropped: Mutex::default(),
        })
    }

    /// # Safety
    ///
    /// `image` is PTX, or a well-formed cubin or fatbin, whose length the driver takes from it.
    pub unsafe fn load(self: &Arc<Self>, image: &[u8]) -> Result<Arc<Module>> {
        self.unload_dropped(self.context.enter()?);
        // This aligns a cubin, and ends PTX with a NUL.
        let mut words = vec![0u64; image.len() / WORD + 1];
        bytemuck::cast_slice_mut(&mut words)[..image.len()].copy_from_slice(image);

        let mut log = vec![0u8; LOG_BYTES + 1];
        let mut options = vec![
            CUjit_option::CU_JIT_ERROR_LOG_BUFFER,
            CUjit_option::CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES,
        ];
        let mut values = vec![
            Raw(log.as_mut_ptr().cast()),
            Raw(without_provenance_mut(LOG_BYTES)),
        ];
        let (mut raw, image) = (null_mut(), words.as_ptr().cast());
        let (no_options, no_values) = (null_mut(), null_mut());
        // SAFETY: the log has its size, the driver copies the image, and the caller vouches for that.
        let loaded = unsafe {
            let (options, values) = (options.as_mut_ptr(), values.as_mut_ptr().cast());
            call!(cuLibraryLoadData(
                &mut raw, image, options, values, 2, no_options, no_values, 0
            ))
        };
        let library = Library {
            raw: Raw(raw),
            log,
            _options: (options, values),
        };
        loaded.map_err(|failure| library.refusal(failure))?;
        let (library, owner) = (Some(library), Arc::clone(self));
        Ok(Arc::new(Module { library, owner }))
    }

    fn unload_dropped(&self, _: Current) {
        let dropped = mem::take(&mut *self.dropped.lock());
        for library in dropped {
            // SAFETY: work and graphs keep their functions alive, so nothing uses the module.
            stall_or_leak(|| _ = unsafe { call!(cuLibraryUnload(library.raw.0)) });
        }
    }
}

impl Drop for Modules {
    fn drop(&mut self) {
        if let Ok(current) = self.context.enter() {
            self.unload_dropped(current);
        }
    }
}

#[derive(Debug)]
pub(crate) struct Module {
    /// It is taken only by the drop.
    library: Option<Library>,
    owner: Arc<Modules>,
}

impl Module {
    /// Finds a kernel whose arguments take these numbers of words, and loads it onto the GPU. Left
    /// to its first launch, that would wait for running kernels, which may be waiting to meet it.
    pub fn function(
        self: &Arc<Self>,
        name: &str,
        argument_words: impl IntoIterator<Item = usize>,
    ) -> Result<Arc<Function>> {
        let missing = || {
            Error::Invalid(format!(
                "the code has no kernel `{}`; in C++, declare it `extern \"C\" __global__`",
                name.escape_debug()
            ))
        };
        let symbol = CString::new(name).map_err(|_| missing())?;
        let library = self.library.as_ref().expect("the module is live");
        let (mut kernel, mut raw) = (null_mut(), null_mut());
        self.owner.context.enter()?;
        // SAFETY: the context is current, the library is loaded, and the name outlives the call.
        let load = || unsafe {
            call!(cuLibraryGetKernel(
                &mut kernel,
                library.raw.0,
                symbol.as_ptr()
            ))?;
            call!(cuKernelGetFunction(&mut raw, kernel))?;
            if self.owner.driver.version >= LOADING_SINCE {
                call!(cuFuncLoad(raw))?;
            }
            Ok(())
        };
        stall(load).map_err(|failure: Failure| match failure.code {
            CUresult::CUDA_ERROR_NOT_FOUND => missing(),
            _ => library.refusal(failure),
        })?;
        Ok(Arc::new(Function {
            kernel: Raw(kernel),
            raw: Raw(raw),
            argument_words: argument_words.into_iter().collect(),
            module: Arc::clone(self),
        }))
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        self.owner.dropped.lock().extend(self.library.take());
    }
}

/// A kernel in a loaded module.
#[derive(Debug)]
pub(crate) struct Function {
    pub(super) kernel: Raw<sys::CUkern_st>,
    /// The kernel in the primary context.
    raw: Raw<sys::CUfunc_st>,
    argument_words: Vec<usize>,
    module: Arc<Module>,
}

impl Function {
    /// Lets each launch ask for up to this much dynamic shared memory. The setting belongs to the
    /// function, so it is made once, before any thread can launch.
    pub fn allow_dynamic_shared(&self, _: Current, bytes: usize) -> Outcome {
        let attribute = Attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
        let (kernel, device) = (self.kernel.0, self.module.owner.device);
        // SAFETY: the kernel is live, and the device is the driver's.
        unsafe {
            call!(cuKernelSetAttribute(
                attribute,
                bytes as i32,
                kernel,
                device
            ))
        }
    }

    /// The most threads in a block that its registers and launch bounds allow.
    pub fn max_block_size(&self, current: Current) -> Outcome<usize> {
        self.attribute(current, Attribute::CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)
    }

    pub fn static_shared_bytes(&self, current: Current) -> Outcome<usize> {
        self.attribute(current, Attribute::CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)
    }

    fn attribute(&self, _: Current, attribute: Attribute) -> Outcome<usize> {
        let mut value = 0;
        // SAFETY: the context is current, and the function is live.
        unsafe { call!(cuFuncGetAttribute(&mut value, attribute, self.raw.0)) }?;
        Ok(value as usize)
    }

    /// How many such blocks one multiprocessor holds at once.
    pub fn occupancy(&self, _: Current, block_size: u32, shared_bytes: u32) -> Outcome<u32> {
        let mut blocks = 0;
        // SAFETY: the context is current, and the function is live.
        unsafe {
            call!(cuOccupancyMaxActiveBlocksPerMultiprocessor(
                &mut blocks,
                self.raw.0,
                block_size as i32,
                shared_bytes as usize,
            ))
        }?;
        Ok(blocks as u32)
    }

    /// The size of each parameter. It needs a driver for CUDA 12.4.
    pub fn parameter_sizes(&self, _: Current) -> Outcome<Vec<usize>> {
        let mut sizes = Vec::new();
        loop {
            let (index, mut offset, mut size) = (sizes.len(), 0, 0);
            // SAFETY: the context is current, and the function is live.
            match unsafe {
                call!(cuFuncGetParamInfo(
                    self.raw.0,
                    index,
                    &mut offset,
                    &mut size
                ))
            } {
                Ok(()) => sizes.push(size),
                Err(past) if past.code == CUresult::CUDA_ERROR_INVALID_VALUE => return Ok(sizes),
                Err(failure) => return Err(failure),
            }
        }
    }
}

/// A function with all that a launch of it needs.
#[derive(Clone, Debug)]
pub(crate) struct Call {
    pub function: Arc<Function>,
    pub shape: ForeignShape,
    pub concurrency: Concurrency,
    /// The arguments, each padded to whole words.
    pub words: Vec<u64>,
}

impl Call {
    /// Where each argument is. CUDA hosts are little-endian, so a narrow one starts with its word.
    pub(super) fn arguments(&self) -> Vec<*mut c_void> {
        let mut rest = self.words.as_slice();
        let next = |&words: &usize| {
            let argument = rest.split_off(..words).expect("a call has each argument");
            from_ref(argument).cast_mut().cast()
        };
        self.function.argument_words.iter().map(next).collect()
    }

    /// # Safety
    ///
    /// The arguments fit the kernel's signature, and it is sound to run with them. The function is
    /// kept until the launch has ended.
    pub unsafe fn launch(&self, _: Current, stream: &Stream) -> Outcome {
        // In place of a function, a kernel runs in the context of the stream.
        let kernel = self.function.kernel.0.cast();
        let (stream, shared) = (stream.raw(), self.shape.shared_bytes);
        let ([x, y, z], [width, height, depth]) = (self.shape.grid, self.shape.block);
        let mut arguments = self.arguments();
        let (arguments, extra) = (arguments.as_mut_ptr(), null_mut());
        // SAFETY: the driver copies the arguments before it returns, and writes to none.
        unsafe {
            match self.concurrency {
                Concurrency::Independent => call!(cuLaunchKernel(
                    kernel, x, y, z, width, height, depth, shared, stream, arguments, extra,
                )),
                Concurrency::Cooperative => call!(cuLaunchCooperativeKernel(
                    kernel, x, y, z, width, height, depth, shared, stream, arguments,
                )),
            }
        }
    }
}

impl PartialEq for Call {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.function, &other.function)
            && (self.shape, &self.words) == (other.shape, &other.words)
    }
}
