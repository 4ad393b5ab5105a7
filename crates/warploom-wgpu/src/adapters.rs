//! The adapters of this machine, in the order that numbers them.

use std::panic;
use std::sync::{LazyLock, OnceLock};

use warploom_hal::{Cut, Error, Parts, Result, Share};
use wgpu::{Backends, DeviceType, Features};

use crate::{Abilities, probe};

/// The most parts that one split gives, as on the CPU.
const MOST_PARTS: u32 = 1024;

pub(crate) struct Adapter {
    pub wgpu: wgpu::Adapter,
    pub kind: DeviceType,
    abilities: OnceLock<Abilities>,
}

static ADAPTERS: LazyLock<Vec<Adapter>> = LazyLock::new(|| {
    // A broken driver must not take down a program that would have run on the CPU.
    let found = panic::catch_unwind(enumerate).unwrap_or_default();
    let mut adapters = Vec::from_iter(found.into_iter().map(|wgpu| Adapter {
        kind: wgpu.get_info().device_type,
        wgpu,
        abilities: OnceLock::new(),
    }));
    adapters.sort_by_key(|adapter| preference(adapter.kind));
    adapters
});

fn enumerate() -> Vec<wgpu::Adapter> {
    let backends = Backends::VULKAN | Backends::METAL | Backends::DX12;
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor {
        backends,
        // A debug build of the user's program would otherwise load the drivers' slow layers.
        flags: wgpu::InstanceFlags::empty(),
        // An allocation then fails, where it would have made the system page or kill the device.
        memory_budget_thresholds: wgpu::MemoryBudgetThresholds {
            for_resource_creation: Some(95),
            for_device_loss: None,
        },
        ..wgpu::InstanceDescriptor::new_without_display_handle()
    });
    pollster::block_on(instance.enumerate_adapters(backends))
}

fn preference(kind: DeviceType) -> u8 {
    match kind {
        DeviceType::DiscreteGpu => 0,
        DeviceType::IntegratedGpu => 1,
        DeviceType::VirtualGpu => 2,
        DeviceType::Other => 3,
        DeviceType::Cpu => 4,
    }
}

/// How many adapters there are, usable or not.
pub fn adapter_count() -> usize {
    ADAPTERS.len()
}

/// How many adapters are not software. They have the first numbers.
pub fn hardware_count() -> usize {
    let is_hardware = |adapter: &&Adapter| adapter.kind != DeviceType::Cpu;
    ADAPTERS.iter().filter(is_hardware).count()
}

/// wgpu's own handle to the adapter with this number.
pub fn adapter(ordinal: usize) -> Result<wgpu::Adapter> {
    find(ordinal).map(|adapter| adapter.wgpu.clone())
}

/// What the adapter with this number can do.
pub fn abilities(ordinal: usize) -> Result<Abilities> {
    find(ordinal)?.abilities()
}

pub(crate) fn find(ordinal: usize) -> Result<&'static Adapter> {
    ADAPTERS.get(ordinal).ok_or_else(|| {
        let list = ADAPTERS.iter().enumerate().map(|(number, adapter)| {
            format!(
                "wgpu:{number} is {}",
                Abilities::claimed_by(&adapter.wgpu).adapter
            )
        });
        Error::Unavailable(match ADAPTERS.len() {
            0 => {
                "there is no Vulkan, Metal or DirectX 12 adapter; install the GPU's driver and, on \
                  Linux, the Vulkan loader `libvulkan.so.1`"
                    .to_owned()
            }
            _ => format!(
                "there is no adapter {ordinal}: {}",
                Vec::from_iter(list).join(", ")
            ),
        })
    })
}

impl Adapter {
    /// What it can do, or why it is of no use.
    pub fn abilities(&self) -> Result<Abilities> {
        if let Some(known) = self.abilities.get() {
            return Ok(known.clone());
        }
        let claimed = Abilities::claimed_by(&self.wgpu);
        if !self.wgpu.features().contains(Features::SHADER_INT64) {
            return Err(Error::Unavailable(format!(
                "the adapter {} lacks 64-bit integers, which every kernel needs for `usize`; under \
                 DirectX 12 they need `dxcompiler.dll` beside the program",
                claimed.adapter
            )));
        }
        let probed = probe::correct(self, claimed)?;
        Ok(self.abilities.get_or_init(|| probed).clone())
    }
}

/// What a cut gives of an adapter. wgpu has one queue for each, and does not say how many multiprocessors
/// it has. So it counts as one processor, on which the parts of a split take turns.
pub fn partition(ordinal: usize, path: &[Share], cut: Cut) -> Result<Parts> {
    let name = find(ordinal)?.abilities()?.adapter;
    let lacks = |what: &str| Error::Unsupported(format!("the adapter {name} has no {what}"));
    let count = |cut| match cut {
        Cut::Streams => Ok(1),
        Cut::Split(parts @ 1..=MOST_PARTS) => Ok(parts),
        Cut::Split(parts) => Err(Error::Invalid(format!(
            "an adapter splits into 1 to {MOST_PARTS} parts, not {parts}"
        ))),
        Cut::Green(_) => Err(lacks(
            "green contexts; the parts of `Scope::Split` take turns on it",
        )),
    };
    for &share in path {
        let Share::Part(cut, number) = share else {
            return Err(lacks("CUDA streams"));
        };
        let last = count(cut)? - 1;
        if number > last {
            return Err(Error::Invalid(format!(
                "there is no part {number}: the last is part {last}"
            )));
        }
    }
    Ok(Parts {
        processors: vec![1; count(cut)? as usize],
        left_over: 0,
    })
}
