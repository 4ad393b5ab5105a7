//! The choice of a back end for each device.

use std::fmt;
use std::sync::{Arc, Once};

use warploom_cpu::CpuDevice;
use warploom_cuda::CudaDevice;
use warploom_hal::{self as hal, Cut, Device, Engine, Parts, Share};

use crate::settings::Settings;
use crate::{Error, Result, observe, wgpu};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum DeviceName {
    Cpu,
    CpuInterp,
    Check(usize),
    Cuda(usize),
    Simulated(usize),
    Wgpu(usize),
}

impl DeviceName {
    /// How it runs kernels, if it has what it needs.
    pub fn engine(self) -> Engine {
        match self {
            Self::Cpu | Self::Simulated(_) => Engine::Jit,
            Self::CpuInterp => Engine::Interpreter,
            Self::Check(_) => Engine::Checker,
            Self::Cuda(_) => Engine::Cuda,
            Self::Wgpu(_) => Engine::Wgpu,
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
            | (Self::Simulated(number), Self::Simulated(_))
            | (Self::Wgpu(number), Self::Wgpu(_)) => Some(number),
            _ => None,
        }
    }

    /// What messages call its multiprocessors.
    pub fn processors_word(self) -> &'static str {
        match self {
            Self::Cuda(_) => "SMs",
            Self::Wgpu(_) => "adapter",
            Self::Cpu | Self::CpuInterp | Self::Check(_) | Self::Simulated(_) => "workers",
        }
    }

    pub(super) fn parts(self, path: &[Share], cut: Cut, settings: &Settings) -> hal::Result<Parts> {
        match self {
            Self::Cuda(ordinal) => warploom_cuda::partition(ordinal, path, cut),
            Self::Wgpu(ordinal) => wgpu::partition(ordinal, path, cut),
            Self::Check(_) => warploom_cpu::partition(&settings.cpu.for_checker(), path, cut),
            Self::Cpu | Self::CpuInterp | Self::Simulated(_) => {
                warploom_cpu::partition(&settings.cpu, path, cut)
            }
        }
    }

    /// Opens the first CUDA GPU, else the first wgpu adapter that is hardware, else the CPU.
    pub fn open_best(settings: &Settings) -> Result<(Self, Arc<dyn Device>)> {
        static WARNED: Once = Once::new();
        let has_cuda = || warploom_cuda::gpu_count().is_ok_and(|count| count > 0);
        // Looking for adapters loads their drivers, so it waits until it must.
        let gpus = gpus(has_cuda, || wgpu::hardware_count() > 0);
        let (name, device, passed_over) = first_to_open(gpus, |name| name.open(settings))?;
        if let Some(error) = passed_over {
            let used = if name == Self::Cpu {
                "the CPU, not the GPU"
            } else {
                "wgpu, not CUDA"
            };
            warn(&WARNED, format_args!("using {used}: {error}"));
        }
        Ok((name, device))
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
            Self::Wgpu(ordinal) => wgpu::open(ordinal),
        };
        device.map_err(|error| Error::from_device(format_args!("cannot open {self}"), &error))
    }
}

/// The GPUs to try, best first.
fn gpus(has_cuda: fn() -> bool, has_wgpu: fn() -> bool) -> impl Iterator<Item = DeviceName> {
    let all = [
        (DeviceName::Cuda(0), has_cuda),
        (DeviceName::Wgpu(0), has_wgpu),
    ];
    all.into_iter()
        .filter_map(|(name, is_there)| is_there().then_some(name))
}

/// The first of `gpus` that opens or else the CPU, with the error of the first that does not.
fn first_to_open<T>(
    gpus: impl Iterator<Item = DeviceName>,
    open: impl Fn(DeviceName) -> Result<T>,
) -> Result<(DeviceName, T, Option<Error>)> {
    let mut passed_over = None;
    for name in gpus {
        match open(name) {
            Ok(device) => return Ok((name, device, passed_over)),
            Err(error) => _ = passed_over.get_or_insert(error),
        }
    }
    Ok((DeviceName::Cpu, open(DeviceName::Cpu)?, passed_over))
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ErrorKind;

    /// The place that is chosen, and the one that is warned of.
    fn choice(has_cuda: fn() -> bool, has_wgpu: fn() -> bool, broken: &[&str]) -> String {
        let open = |name: DeviceName| match broken.contains(&&*name.to_string()) {
            true => Err(Error::new(ErrorKind::Unavailable, format!(", not {name}"))),
            false => Ok(()),
        };
        let (name, (), warning) = first_to_open(gpus(has_cuda, has_wgpu), open).unwrap();
        format!("{name}{}", warning.map_or(String::new(), |w| w.to_string()))
    }

    #[test]
    fn cuda_is_preferred_then_wgpu_then_the_cpu() {
        assert_eq!(choice(|| true, || panic!("wgpu was loaded"), &[]), "cuda:0");
        assert_eq!(choice(|| false, || true, &[]), "wgpu:0");
        assert_eq!(choice(|| false, || false, &[]), "cpu");
        assert_eq!(choice(|| true, || true, &["cuda:0"]), "wgpu:0, not cuda:0");
        assert_eq!(choice(|| false, || true, &["wgpu:0"]), "cpu, not wgpu:0");
    }
}
