//! The choice of a back end for each device.

use std::fmt;
use std::sync::{Arc, Once};

use warploom_cpu::CpuDevice;
use warploom_cuda::CudaDevice;
use warploom_hal::{self as hal, Cut, Device, Engine, Parts, Share};

use crate::settings::Settings;
use crate::{Error, Result, observe};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum DeviceName {
    Cpu,
    CpuInterp,
    Check(usize),
    Cuda(usize),
    Simulated(usize),
}

impl DeviceName {
    /// How it runs kernels, if it has what it needs.
    pub fn engine(self) -> Engine {
        match self {
            Self::Cpu | Self::Simulated(_) => Engine::Jit,
            Self::CpuInterp => Engine::Interpreter,
            Self::Check(_) => Engine::Checker,
            Self::Cuda(_) => Engine::Cuda,
        }
    }

    /// Whether each runs what the other compiles.
    pub fn shares_programs(self, other: Self) -> bool {
        self == other || [self.engine(), other.engine()] == [Engine::Jit; 2]
    }

    /// Whether their launches can meet at a barrier.
    pub fn can_meet(self, other: Self) -> bool {
        let is_plain_cpu = |name: Self| matches!(name.engine(), Engine::Jit | Engine::Interpreter);
        self.engine() == other.engine() || is_plain_cpu(self) && is_plain_cpu(other)
    }

    /// Whether a launch keeps one of its place's streams until it ends, even while it waits.
    pub fn has_streams(self) -> bool {
        matches!(self, Self::Cuda(_))
    }

    /// Its number among the devices with which `first` can share a range of addresses, if it is one.
    pub fn as_peer_of(self, first: Self) -> Option<usize> {
        match (self, first) {
            (Self::Cuda(number), Self::Cuda(_))
            | (Self::Check(number), Self::Check(_))
            | (Self::Simulated(number), Self::Simulated(_)) => Some(number),
            _ => None,
        }
    }

    /// What messages call its multiprocessors.
    pub fn processors_word(self) -> &'static str {
        match self {
            Self::Cuda(_) => "SMs",
            Self::Cpu | Self::CpuInterp | Self::Check(_) | Self::Simulated(_) => "workers",
        }
    }

    pub(super) fn parts(self, path: &[Share], cut: Cut, settings: &Settings) -> hal::Result<Parts> {
        match self {
            Self::Cuda(ordinal) => warploom_cuda::partition(ordinal, path, cut),
            Self::Check(_) => warploom_cpu::partition(&settings.cpu.for_checker(), path, cut),
            Self::Cpu | Self::CpuInterp | Self::Simulated(_) => {
                warploom_cpu::partition(&settings.cpu, path, cut)
            }
        }
    }

    /// Opens the first CUDA GPU if there is one, else the CPU.
    pub fn open_best(settings: &Settings) -> Result<(Self, Arc<dyn Device>)> {
        static WARNED: Once = Once::new();
        if warploom_cuda::gpu_count().is_ok_and(|count| count > 0) {
            match Self::Cuda(0).open(settings) {
                Ok(device) => return Ok((Self::Cuda(0), device)),
                Err(error) => warn(&WARNED, format_args!("using the CPU, not the GPU: {error}")),
            }
        }
        Ok((Self::Cpu, Self::Cpu.open(settings)?))
    }

    pub fn open(self, settings: &Settings) -> Result<Arc<dyn Device>> {
        fn erase(device: impl Device + 'static) -> Arc<dyn Device> {
            Arc::new(device)
        }
        let device = match self {
            Self::Cpu => open_cpu(&settings.cpu).map(erase),
            Self::CpuInterp => CpuDevice::interpreter(&settings.cpu).map(erase),
            Self::Check(number) => CpuDevice::checker(number, &settings.cpu).map(erase),
            Self::Cuda(ordinal) => CudaDevice::open(ordinal, &settings.cuda).map(erase),
            Self::Simulated(_) => open_cpu(&settings.cpu).map(|cpu| erase(cpu.with_own_memory())),
        };
        device.map_err(|error| Error::from_device(format_args!("cannot open {self}"), &error))
    }
}

/// The JIT, or the interpreter if no libLLVM is found. One that the user named must work.
fn open_cpu(settings: &warploom_cpu::Settings) -> hal::Result<CpuDevice> {
    static WARNED: Once = Once::new();
    match CpuDevice::jit(settings) {
        Err(hal::Error::Unavailable(why)) if settings.llvm.is_none() => {
            let warning = format!("using the interpreter, which is much slower: {why}");
            warn(&WARNED, warning);
            CpuDevice::interpreter(settings)
        }
        opened => opened,
    }
}

fn warn(once: &Once, warning: impl fmt::Display) {
    once.call_once(|| observe::warn(warning));
}
