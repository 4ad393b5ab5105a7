//! Warploom's CUDA back end. This crate is an internal part of `warploom` and has no stable API.
//!
//! A kernel becomes CUDA C++ in [`source`], then a cubin in [`Nvrtc`], and runs on a
//! [`CudaDevice`]. The driver and NVRTC are opened at run time, so building needs neither.

mod codegen;
mod device;
mod driver;
mod nvrtc;
mod prints;
mod program;
mod status;

use std::path::PathBuf;

pub use codegen::source;
pub use device::{CudaDevice, gpu_count};
pub use nvrtc::Nvrtc;

/// Where to find NVRTC and keep its output. This crate reads no environment variable itself.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// An NVRTC library, or a folder that holds one. If this is set, nothing else is tried.
    pub nvrtc: Option<PathBuf>,
    /// Folders under which a toolkit, a conda environment or pip's wheels may be, best first.
    pub prefixes: Vec<PathBuf>,
    /// The folder under which cubins are cached, if they are to be.
    pub cache_dir: Option<PathBuf>,
}
