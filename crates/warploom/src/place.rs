//! Places, and the choice of a back end for each.

use std::fmt;
use std::io::Write;
use std::str::FromStr;
use std::sync::{Arc, Once};

use warploom_cpu::CpuDevice;
use warploom_cuda::CudaDevice;
use warploom_hal::Device;

use crate::settings::Settings;
use crate::{Error, ErrorKind, Result};

/// Where tasks run. A place prints as its name and parses from it.
///
/// | Name | Place |
/// |---|---|
/// | `cpu` | Every core, running vectorised machine code. With no libLLVM it warns and interprets. |
/// | `cpu-interp` | Every core, running the interpreter. |
/// | `cuda:N` | The NVIDIA GPU numbered `N`, from 0. `cuda` means `cuda:0`. |
///
/// ```
/// # use warploom::Place;
/// assert_eq!("cuda:1".parse(), Ok(Place::cuda(1)));
/// assert_eq!(Place::cpu().to_string(), "cpu");
/// ```
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Place(Kind);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Kind {
    Cpu,
    CpuInterp,
    Cuda(usize),
}

impl Place {
    /// `cpu`.
    pub fn cpu() -> Self {
        Self(Kind::Cpu)
    }

    /// `cpu-interp`.
    pub fn cpu_interp() -> Self {
        Self(Kind::CpuInterp)
    }

    /// `cuda:N`.
    pub fn cuda(ordinal: usize) -> Self {
        Self(Kind::Cuda(ordinal))
    }

    /// Opens the first CUDA GPU if there is one, else the CPU.
    pub(crate) fn open_best(settings: &Settings) -> Result<(Self, Arc<dyn Device>)> {
        static WARNED: Once = Once::new();
        if warploom_cuda::gpu_count().is_ok_and(|count| count > 0) {
            match Self::cuda(0).open(settings) {
                Ok(device) => return Ok((Self::cuda(0), device)),
                Err(error) => warn(&WARNED, format_args!("using the CPU, not the GPU: {error}")),
            }
        }
        Ok((Self::cpu(), Self::cpu().open(settings)?))
    }

    pub(crate) fn open(&self, settings: &Settings) -> Result<Arc<dyn Device>> {
        fn erase(device: impl Device + 'static) -> Arc<dyn Device> {
            Arc::new(device)
        }
        let device = match self.0 {
            Kind::Cpu => open_cpu(&settings.cpu).map(erase),
            Kind::CpuInterp => CpuDevice::interpreter(&settings.cpu).map(erase),
            Kind::Cuda(ordinal) => CudaDevice::open(ordinal, &settings.cuda).map(erase),
        };
        device.map_err(|error| Error::from_device(format_args!("cannot open {self}"), &error))
    }
}

/// The JIT, or the interpreter if no libLLVM is found. One that the user named must work.
fn open_cpu(settings: &warploom_cpu::Settings) -> warploom_hal::Result<CpuDevice> {
    static WARNED: Once = Once::new();
    match CpuDevice::jit(settings) {
        Err(warploom_hal::Error::Unavailable(why)) if settings.llvm.is_none() => {
            let warning = format!("using the interpreter, which is much slower: {why}");
            warn(&WARNED, warning);
            CpuDevice::interpreter(settings)
        }
        opened => opened,
    }
}

fn warn(once: &Once, warning: impl fmt::Display) {
    // A closed stderr is no reason to stop.
    once.call_once(|| drop(writeln!(std::io::stderr(), "warploom: warning: {warning}")));
}

impl FromStr for Place {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let place = match name.trim() {
            "cpu" => Some(Self::cpu()),
            "cpu-interp" => Some(Self::cpu_interp()),
            "cuda" => Some(Self::cuda(0)),
            other => (other.strip_prefix("cuda:"))
                .and_then(|ordinal| ordinal.parse().ok())
                .map(Self::cuda),
        };
        place.ok_or_else(|| {
            let name = name.escape_debug();
            let message = format!("unknown place `{name}`; use `cpu`, `cpu-interp` or `cuda:N`");
            Error::new(ErrorKind::InvalidInput, message)
        })
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Kind::Cpu => f.pad("cpu"),
            Kind::CpuInterp => f.pad("cpu-interp"),
            Kind::Cuda(ordinal) => f.pad(&format!("cuda:{ordinal}")),
        }
    }
}

impl fmt::Debug for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Place({self})")
    }
}
