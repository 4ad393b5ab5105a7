//! What a user of CUDA has without Warploom: device memory, a stream call, PTX and a cubin.
//!
//! A CUDA context of Warploom's must be open, so that the driver and NVRTC are loaded.

use std::ffi::{CString, c_char, c_int, c_void};
use std::ptr::{null, null_mut};

use cudarc::driver::DriverError;
use cudarc::driver::sys::{self, CUdevice_attribute as Attribute};

/// Makes the first GPU's primary context current, and keeps it for good.
fn enter() {
    let mut context = null_mut();
    // SAFETY: the driver is initialised.
    unsafe {
        sys::cuDevicePrimaryCtxRetain(&mut context, 0)
            .result()
            .unwrap();
        sys::cuCtxSetCurrent(context).result().unwrap();
    }
}

/// Words on the device. They are never freed, since that would wait for other tests' kernels.
pub struct Memory(u64);

impl Memory {
    pub fn holding(words: &[u32]) -> Self {
        enter();
        let mut address = 0;
        // SAFETY: a context is current.
        unsafe { sys::cuMemAlloc_v2(&mut address, size_of_val(words)) }
            .result()
            .unwrap();
        // SAFETY: the words have just been allocated.
        unsafe { write(address as *mut u32, words) };
        Self(address)
    }

    pub fn first(&self) -> *mut u32 {
        self.0 as *mut u32
    }
}

/// # Safety
///
/// The device has this many words there, which nothing else is using.
pub unsafe fn write(first: *mut u32, words: &[u32]) {
    enter();
    // SAFETY: as the caller promises. A copy from pageable memory may return before it has arrived.
    unsafe {
        sys::cuMemcpyHtoD_v2(first as u64, words.as_ptr().cast(), size_of_val(words))
            .result()
            .unwrap();
        sys::cuStreamSynchronize(null_mut()).result().unwrap();
    }
}

/// # Safety
///
/// The device has this many words there, which nothing is writing.
pub unsafe fn read(first: *const u32, len: usize) -> Vec<u32> {
    enter();
    let mut words = vec![0_u32; len];
    // SAFETY: as the caller promises.
    unsafe { sys::cuMemcpyDtoH_v2(words.as_mut_ptr().cast(), first as u64, 4 * len) }
        .result()
        .unwrap();
    words
}

/// # Safety
///
/// The stream's context is current, and work on the stream may use `len` words at each address.
pub unsafe fn queue_copy(
    stream: *mut c_void,
    (from, into): (*const u32, *mut u32),
    len: usize,
) -> Result<(), DriverError> {
    // SAFETY: as the caller promises.
    unsafe { sys::cuMemcpyDtoDAsync_v2(into as u64, from as u64, 4 * len, stream.cast()) }.result()
}

/// It is never destroyed, since a context may still have it.
pub fn new_stream() -> *mut c_void {
    enter();
    let (mut stream, flags) = (null_mut(), sys::CUstream_flags::CU_STREAM_NON_BLOCKING);
    // SAFETY: a context is current.
    unsafe { sys::cuStreamCreate(&mut stream, flags as u32) }
        .result()
        .unwrap();
    stream.cast()
}

/// The address of a live stream's green context, or 0.
pub fn green_context_of(stream: usize) -> usize {
    let (mut green, stream) = (null_mut(), std::ptr::with_exposed_provenance_mut(stream));
    // SAFETY: the stream is live.
    unsafe { sys::cuStreamGetGreenCtx(stream, &mut green) }
        .result()
        .unwrap();
    green.addr()
}

pub fn multiprocessors() -> usize {
    attribute(Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT) as usize
}

/// The bytes that the device has free, and in all.
pub fn memory() -> (usize, usize) {
    enter();
    let (mut free, mut total) = (0, 0);
    // SAFETY: a context is current.
    unsafe { sys::cuMemGetInfo_v2(&mut free, &mut total) }
        .result()
        .unwrap();
    (free, total)
}

fn attribute(attribute: Attribute) -> c_int {
    let mut value = 0;
    // SAFETY: the driver is initialised.
    unsafe { sys::cuDeviceGetAttribute(&mut value, attribute, 0) }
        .result()
        .unwrap();
    value
}

/// The PTX and the cubin that NVRTC makes for the first GPU.
pub fn compile(source: &str) -> (String, Vec<u8>) {
    type Program = *mut c_void;
    type Text = *const c_char;
    type Create =
        unsafe extern "C" fn(*mut Program, Text, Text, c_int, *const Text, *const Text) -> c_int;
    type Compile = unsafe extern "C" fn(Program, c_int, *const Text) -> c_int;
    type Get = unsafe extern "C" fn(Program, *mut c_void) -> c_int;

    let major = attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
    let minor = attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
    let option = CString::new(format!("--gpu-architecture=sm_{major}{minor}")).unwrap();
    let source = CString::new(source).unwrap();
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
    let line = maps
        .lines()
        .find(|line| line.contains("/libnvrtc.so"))
        .unwrap();
    // SAFETY: the types are those of `nvrtc.h`, and each output has the size that NVRTC gave.
    let [ptx, cubin] = unsafe {
        let nvrtc = libloading::Library::new(&line[line.find('/').unwrap()..]).unwrap();
        let create = nvrtc.get::<Create>("nvrtcCreateProgram").unwrap();
        let compile = nvrtc.get::<Compile>("nvrtcCompileProgram").unwrap();
        let mut program = null_mut();
        assert_eq!(
            create(&mut program, source.as_ptr(), null(), 0, null(), null()),
            0
        );
        assert_eq!(compile(program, 1, &option.as_ptr()), 0);
        ["nvrtcGetPTX", "nvrtcGetCUBIN"].map(|name| {
            let mut size = 0_usize;
            nvrtc.get::<Get>(&*format!("{name}Size")).unwrap()(program, (&raw mut size).cast());
            let mut bytes = vec![0_u8; size];
            nvrtc.get::<Get>(name).unwrap()(program, bytes.as_mut_ptr().cast());
            bytes
        })
    };
    let ptx = CString::from_vec_with_nul(ptx).unwrap();
    (ptx.into_string().unwrap(), cubin)
}
