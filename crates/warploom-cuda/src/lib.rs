//! Warploom's CUDA back end. This crate is an internal part of `warploom` and has no stable API.
//!
//! A kernel becomes CUDA C++ in [`source`], then a cubin in [`Nvrtc`], and runs on a
//! [`CudaDevice`]. The driver and NVRTC are opened at run time, so building needs neither.
//!
//! | Module | Job |
//! |---|---|
//! | `codegen`, `nvrtc`, `program`, `entry` | Turn a kernel into a function that can be launched |
//! | `driver` | Owns the driver's objects |
//! | `partition`, `unit` | Divide a GPU into green contexts and streams |
//! | `schedule` | Puts work on streams in order, and sees it end |
//! | `launch`, `transfer`, `graph`, `foreign` | The kinds of work |
//! | `waves` | Runs the kernels that a kernel launches |
//! | `meeting` | Lets launches on several places wait for each other |
//! | `resident`, `parking` | Keep a launch on the device, and get it out of the way of other work |
//! | `faults`, `step`, `prints` | What comes back from kernels |
//! | `survey` | Says what this machine has |

mod codegen;
mod crew;
mod device;
mod driver;
mod entry;
mod faults;
mod foreign;
mod graph;
mod launch;
mod meeting;
mod nvrtc;
mod nvtx;
mod parking;
mod partition;
mod prints;
mod program;
mod resident;
mod schedule;
mod step;
pub mod survey;
mod transfer;
mod unit;
mod waves;

use std::path::PathBuf;

pub use codegen::source;
pub use device::{CudaDevice, gpu_count};
pub use nvrtc::{Cache, CacheFile, Nvrtc};
pub use partition::partition;

/// Where to find NVRTC and keep its output. This crate reads no environment variable itself.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// An NVRTC library, or a folder that holds one. If this is set, nothing else is tried.
    pub nvrtc: Option<PathBuf>,
    /// Folders under which a toolkit, a conda environment or pip's wheels may be, best first.
    pub prefixes: Vec<PathBuf>,
    /// The folder under which cubins are cached, if they are to be.
    pub cache_dir: Option<PathBuf>,
    /// The library through which a profiler receives NVTX ranges, if one is attached.
    pub nvtx_injection: Option<PathBuf>,
}
