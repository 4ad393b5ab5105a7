//! Code that is not Warploom's: kernels written for CUDA, and libraries that take a stream.

use std::ffi::c_void;

use crate::{Buffer, Event, Launch, Order, Program, Result, Unit};

/// The code of a module of CUDA kernels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Code<'a> {
    /// CUDA C++, for NVRTC. The kernel is declared `extern "C"`.
    Cuda(&'a str),
    /// PTX, for the driver's own compiler.
    Ptx(&'a str),
    /// A cubin or a fatbin.
    Cubin(&'a [u8]),
}

/// One parameter of a foreign kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Parameter {
    /// A value of this many bytes: at least 1.
    Value(usize),
    /// The address of a view.
    Pointer,
}

/// The shape of a launch of a foreign kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ForeignShape {
    /// Blocks along x, y and z: at least 1.
    pub grid: [u32; 3],
    /// Threads along x, y and z: at least 1.
    pub block: [u32; 3],
    /// Bytes of dynamic shared memory.
    pub shared_bytes: u32,
}

impl ForeignShape {
    /// The params with which a launch starts.
    pub fn to_params(self) -> Vec<u64> {
        let words = [self.grid, self.block].concat().into_iter();
        words.chain([self.shared_bytes]).map(u64::from).collect()
    }

    /// The shape of a launch, and the rest of its params.
    pub fn from_params(params: &[u64]) -> (Self, &[u64]) {
        let (words, values) = params
            .split_first_chunk()
            .expect("params start with a shape");
        let [x, y, z, width, height, depth, shared_bytes] = words.map(|word| word as u32);
        let shape = Self {
            grid: [x, y, z],
            block: [width, height, depth],
            shared_bytes,
        };
        (shape, values)
    }
}

/// A stream that is lent to a call.
pub trait Stream {
    /// The `CUstream`.
    fn raw(&self) -> *mut c_void;

    /// Queues a launch on it, with no seat, whatever its venue's unit. It is a part of the call's one
    /// step: it is skipped if a guard is spoilt or an earlier such launch has failed, and its fault is
    /// in the call's report. Its buffers are kept until then.
    ///
    /// # Safety
    ///
    /// As for [`Device::launch`](crate::Device::launch), given the call's order.
    unsafe fn launch(&self, launch: Launch) -> Result<()>;
}

/// Queues work on the stream that it is given. It does not unwind.
pub type StreamCall<'a> = &'a mut dyn FnMut(&dyn Stream);

/// What a device adds to run foreign code.
pub trait Foreign {
    /// Loads the kernel named `entry`, and blocks until it is done. `parameters` are checked against
    /// the kernel's own, where the driver can tell.
    ///
    /// The params of its launches are a [`ForeignShape`], and then the bytes of each value, padded
    /// to whole words. There is a view for each pointer.
    ///
    /// # Safety
    ///
    /// The driver trusts a cubin to be well formed.
    unsafe fn load(&self, code: Code<'_>, entry: &str, parameters: &[Parameter])
    -> Result<Program>;

    /// Refuses, with the numbers, a shape that a foreign program cannot be launched in. The caller
    /// checks that a cooperative grid fits.
    fn check_shape(&self, program: &Program, shape: ForeignShape) -> Result<()>;

    /// Calls `call` on this thread, with the device's context current, and a stream of `unit` that waits for
    /// `order`. The event follows all that `call` queues there. Other threads may use the device
    /// meanwhile.
    ///
    /// # Safety
    ///
    /// What is queued touches only `buffers`, and `order` covers its conflicts.
    unsafe fn on_stream(
        &self,
        unit: Option<&Unit>,
        call: StreamCall<'_>,
        buffers: Vec<Buffer>,
        order: Order<'_>,
    ) -> Result<Event>;

    /// The device address of a buffer's first byte. Any stream may use it once the work that was
    /// queued on the buffer is done, with no other wait.
    fn address(&self, buffer: &Buffer) -> u64;

    /// Makes a buffer of memory that the caller owns, after checking with the driver that this device
    /// holds it.
    ///
    /// # Safety
    ///
    /// The memory stays allocated until the work on the buffer has ended, and only that work uses it.
    unsafe fn adopt(&self, address: u64, bytes: usize) -> Result<Buffer>;
}
