//! Compiles CUDA C++ to a cubin. Warploom can too, but keeps the handles that a bare launch needs.

use std::ffi::{CString, c_char, c_int, c_void};
use std::ptr::{null, null_mut};

use anyhow::{Context as _, Result, ensure};
use libloading::Library;

type Program = *mut c_void;
type Texts = *const *const c_char;
type Create =
    unsafe extern "C" fn(*mut Program, *const c_char, *const c_char, c_int, Texts, Texts) -> c_int;
type Compile = unsafe extern "C" fn(Program, c_int, Texts) -> c_int;
type GetSize = unsafe extern "C" fn(Program, *mut usize) -> c_int;
type GetBytes = unsafe extern "C" fn(Program, *mut u8) -> c_int;
type Destroy = unsafe extern "C" fn(*mut Program) -> c_int;

/// Uses the NVRTC that Warploom has opened, which the loader then knows by name wherever it lies.
pub fn compile(source: &str, sm: i32, driver_major: i32) -> Result<Vec<u8>> {
    // SAFETY: NVRTC does nothing unsound when it is loaded.
    let open = |major| unsafe { Library::new(format!("libnvrtc.so.{major}")) }.ok();
    let nvrtc = (12..=driver_major).rev().find_map(open);
    let nvrtc = nvrtc.context("cannot open NVRTC; put its folder in LD_LIBRARY_PATH")?;
    let source = CString::new(source)?;
    let architecture = CString::new(format!("--gpu-architecture=sm_{sm}"))?;

    // SAFETY: the types are those in `nvrtc.h`, each buffer has the size that NVRTC asked for, and the
    // program is used only between its creation and its destruction.
    unsafe {
        let mut program = null_mut();
        let (create, name) = (nvrtc.get::<Create>("nvrtcCreateProgram")?, c"peer.cu");
        let status = create(
            &mut program,
            source.as_ptr(),
            name.as_ptr(),
            0,
            null(),
            null(),
        );
        ensure!(status == 0, "NVRTC failed with status {status}");
        let status =
            nvrtc.get::<Compile>("nvrtcCompileProgram")?(program, 1, &architecture.as_ptr());

        let output = if status == 0 { "CUBIN" } else { "ProgramLog" };
        let mut size = 0;
        nvrtc.get::<GetSize>(format!("nvrtcGet{output}Size"))?(program, &mut size);
        let mut bytes = vec![0; size];
        nvrtc.get::<GetBytes>(format!("nvrtcGet{output}"))?(program, bytes.as_mut_ptr());
        nvrtc.get::<Destroy>("nvrtcDestroyProgram")?(&mut program);
        ensure!(
            status == 0,
            "NVRTC failed with status {status}: {}",
            String::from_utf8_lossy(&bytes).trim_end_matches(['\0', '\n'])
        );
        Ok(bytes)
    }
}
