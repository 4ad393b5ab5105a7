//! Opens NVRTC and the device, or says why not, and keeps the device's contract for the tests.

use std::env;
use std::path::PathBuf;
use std::sync::{Arc, LazyLock};

use bytemuck::Pod;
use warploom_cuda::{CudaDevice, Nvrtc, Settings};
use warploom_hal::{
    Buffer, Device, Error, Event, Fault, HostMemory, KernelId, Launch, Program, Result,
};
use warploom_ir::{Access, Constant, Kernel};
use warploom_testkit::{Need, skip};

pub const KERNEL_ID: KernelId = KernelId(77);

pub fn settings() -> Settings {
    let prefixes = ["CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX", "VIRTUAL_ENV"].map(env::var_os);
    Settings {
        nvrtc: env::var_os("WARPLOOM_NVRTC").map(PathBuf::from),
        prefixes: prefixes.into_iter().flatten().map(PathBuf::from).collect(),
        cache_dir: env::var_os("WARPLOOM_CACHE_DIR").map(PathBuf::from),
    }
}

fn unless_missing<T>(need: Need, opened: Result<T>) -> Option<T> {
    match opened {
        Err(Error::Unavailable(why)) => {
            skip(need, why);
            None
        }
        opened => Some(opened.unwrap()),
    }
}

pub fn nvrtc() -> Option<&'static Nvrtc> {
    static NVRTC: LazyLock<Result<Nvrtc>> = LazyLock::new(|| Nvrtc::open(&settings()));
    unless_missing(Need::Nvrtc, NVRTC.as_ref().map_err(Clone::clone))
}

/// Scalars as they lie in memory.
pub fn bytes(values: impl IntoIterator<Item = Constant>) -> Vec<u8> {
    let bytes = |value: Constant| value.bits().to_le_bytes()[..value.ty().size()].to_vec();
    values.into_iter().flat_map(bytes).collect()
}

/// A device of this test's own.
pub struct Gpu(pub CudaDevice);

/// A compiled kernel, and what it does to each buffer.
pub struct Loaded(Program, Vec<Access>);

/// A buffer, and the last launch that writes it.
pub struct Array {
    buffer: Buffer,
    bytes: usize,
    pub writer: Option<Event>,
}

impl Gpu {
    pub fn open() -> Option<Self> {
        unless_missing(Need::Cuda, CudaDevice::open(0, &settings())).map(Self)
    }

    /// Opens a device and loads the kernels. With no device, it still compiles them.
    pub fn with<const N: usize>(kernels: [&Kernel; N]) -> Option<(Self, [Loaded; N])> {
        let Some(gpu) = Self::open() else {
            for kernel in kernels {
                assert!(!nvrtc()?.compile(kernel, 90).unwrap().is_empty());
            }
            return None;
        };
        let loaded = kernels.map(|kernel| {
            let accesses = kernel.buffers.items().iter().map(|buffer| buffer.access);
            Loaded(
                gpu.0.compile(kernel, KERNEL_ID).unwrap(),
                accesses.collect(),
            )
        });
        Some((gpu, loaded))
    }

    pub fn upload<T: Pod + Send + Sync>(&self, elements: &[T]) -> Array {
        let host = Arc::new(HostMemory::new(elements.to_vec()));
        Array {
            buffer: self.0.upload(&host).unwrap(),
            bytes: host.len(),
            writer: None,
        }
    }

    pub fn allocate<T>(&self, len: usize) -> Array {
        let bytes = len * size_of::<T>();
        Array {
            buffer: self.0.allocate(bytes).unwrap(),
            bytes,
            writer: None,
        }
    }

    pub fn launch(
        &self,
        kernel: &Loaded,
        blocks: u64,
        params: &[u64],
        arrays: &mut [&mut Array],
    ) -> Event {
        let launch = Launch {
            program: kernel.0.clone(),
            blocks,
            params: params.to_vec(),
            buffers: arrays.iter().map(|array| array.buffer.clone()).collect(),
        };
        // SAFETY: the kernels stay in range, `&mut` keeps the buffers apart, and this device runs
        // launches in order.
        let event = unsafe { self.0.launch(launch, &[]) }.unwrap();
        for (array, access) in arrays.iter_mut().zip(&kernel.1) {
            if access.writes() {
                array.writer = Some(event.clone());
            }
        }
        event
    }

    pub fn read<T: Pod>(&self, array: &Array) -> Result<Vec<T>> {
        let mut elements = vec![T::zeroed(); array.bytes / size_of::<T>()];
        let into = bytemuck::cast_slice_mut(&mut elements);
        // SAFETY: `writer` is the last launch that writes it, and the borrow holds off another.
        unsafe { self.0.read(&array.buffer, array.writer.as_ref(), into) }?;
        Ok(elements)
    }

    /// The fault that an array must carry.
    pub fn fault(&self, array: &Array) -> Fault {
        match self.read::<u8>(array) {
            Err(Error::Fault(fault)) => *fault,
            other => panic!("expected a fault, found {:?}", other.map(|_| "data")),
        }
    }
}
