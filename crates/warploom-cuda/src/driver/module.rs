//! Loaded cubins, and their launches.

use std::ffi::{CString, c_void};
use std::ptr::{from_ref, null_mut};
use std::sync::Arc;

use cudarc::driver::sys;
use parking_lot::Mutex;

use super::{Context, Outcome, Raw, call};

/// Loads modules, and keeps those that were dropped until no queued launch can need them.
#[derive(Debug)]
pub(crate) struct Modules {
    context: Arc<Context>,
    retired: Mutex<Vec<Raw<sys::CUmod_st>>>,
}

impl Modules {
    pub fn new(context: Arc<Context>) -> Self {
        let retired = Mutex::default();
        Self { context, retired }
    }

    /// # Safety
    ///
    /// `cubin` is all that NVRTC gave. The driver takes its length from its header.
    pub unsafe fn load(self: &Arc<Self>, cubin: &[u8], entry_point: &str) -> Outcome<Module> {
        let entry_point = CString::new(entry_point).expect("an identifier has no NUL");
        self.context.enter()?;
        let mut raw = null_mut();
        // SAFETY: the context is current, and the caller vouches for the image.
        unsafe { call!(cuModuleLoadData(&mut raw, cubin.as_ptr().cast())) }?;
        let mut module = Module {
            raw: Raw(raw),
            function: Raw(null_mut()),
            owner: Arc::clone(self),
        };
        let function = &mut module.function.0;
        // SAFETY: the module is loaded, and the name outlives the call.
        unsafe { call!(cuModuleGetFunction(function, raw, entry_point.as_ptr())) }?;
        Ok(module)
    }

    /// Unloads the retired modules if the compute stream is idle.
    fn sweep(&self) -> Outcome {
        // With the lock held, no module can retire after the query with a launch still queued.
        let mut retired = self.retired.lock();
        // SAFETY: the stream is live, and once it is idle nothing uses these modules.
        unsafe {
            call!(cuStreamQuery(self.context.enter()?))?;
            let mut modules = retired.drain(..);
            modules.try_for_each(|module| call!(cuModuleUnload(module.0)))
        }
    }
}

impl Drop for Modules {
    fn drop(&mut self) {
        if !self.retired.get_mut().is_empty() {
            let _ = self.context.drain().and_then(|()| self.sweep());
        }
    }
}

/// A cubin with one kernel in it.
#[derive(Debug)]
pub(crate) struct Module {
    raw: Raw<sys::CUmod_st>,
    function: Raw<sys::CUfunc_st>,
    owner: Arc<Modules>,
}

/// The size of a launch.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Grid {
    pub blocks: u32,
    pub threads: u32,
    pub dynamic_shared_bytes: u32,
}

impl Module {
    /// Lets each launch ask for up to this much dynamic shared memory. The setting belongs to the
    /// function, so it is made once, before any thread can launch.
    pub fn allow_dynamic_shared(&mut self, bytes: usize) -> Outcome {
        let attribute = sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
        self.owner.context.enter()?;
        // SAFETY: the context is current, and the function lives as long as `self`.
        unsafe { call!(cuFuncSetAttribute(self.function.0, attribute, bytes as i32)) }
    }

    /// Queues the kernel on the compute stream. Its first argument is `header`, and each other is
    /// the low bytes of one of `words`.
    ///
    /// # Safety
    ///
    /// The arguments fit the kernel's signature, and it is sound to run with them.
    pub unsafe fn launch(&self, grid: Grid, header: &[u64; 2], words: &[u64]) -> Outcome {
        let compute = self.owner.context.enter()?;
        // CUDA hosts are little-endian, so a narrow argument starts where its word does.
        let mut arguments: Vec<*mut c_void> = std::iter::once(header.as_ptr())
            .chain(words.iter().map(from_ref))
            .map(|word| word.cast_mut().cast())
            .collect();
        let (function, arguments) = (self.function.0, arguments.as_mut_ptr());
        let extra = null_mut();
        // SAFETY: the driver copies the arguments before it returns, and writes to none.
        unsafe {
            call!(cuLaunchKernel(
                function,
                grid.blocks,
                1,
                1,
                grid.threads,
                1,
                1,
                grid.dynamic_shared_bytes,
                compute,
                arguments,
                extra,
            ))
        }
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        self.owner.retired.lock().push(Raw(self.raw.0));
        let _ = self.owner.sweep();
    }
}
