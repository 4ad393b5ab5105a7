//! What an adapter can do, as far as a kernel's translation and its launches care.

use warploom_hal::{Capability, Error};
use warploom_ir::Location;
use wgpu::Features;

/// The optional features that kernels use, and the limits that they meet.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Abilities {
    /// What errors call the adapter.
    pub adapter: String,
    /// Whether shaders have `f64`.
    pub has_f64: bool,
    /// Whether they have every atomic operation on 64 bits.
    pub has_wide_atomics: bool,
    /// The fewest lanes in a subgroup, if subgroups are known to be runs of consecutive threads. Else 0.
    pub subgroup_lanes: u32,
    /// Threads in a block.
    pub block_size: u32,
    /// Bytes of shared memory in a block.
    pub shared_bytes: usize,
    /// Storage buffers that a shader binds. WebGPU promises 8, which is enough for any kernel.
    pub bindings: u32,
    /// Bytes in one of those bindings.
    pub binding_bytes: usize,
    /// Bytes in a buffer.
    pub buffer_bytes: usize,
}

impl Abilities {
    /// Those of a typical desktop GPU under Vulkan.
    pub fn typical() -> Self {
        Self {
            adapter: "a typical adapter".to_owned(),
            has_f64: true,
            has_wide_atomics: true,
            subgroup_lanes: 32,
            block_size: 1024,
            shared_bytes: 48 << 10,
            bindings: 1 << 20,
            binding_bytes: 1 << 31,
            buffer_bytes: 1 << 31,
        }
    }

    /// What an adapter claims. Its subgroups have yet to be [probed](crate::probe).
    pub(crate) fn claimed_by(adapter: &wgpu::Adapter) -> Self {
        let (info, features, limits) = (adapter.get_info(), adapter.features(), adapter.limits());
        // A shader counts bytes in 32 bits, and the largest scalar has 8.
        let addressable = |bytes: u64| bytes.min(u32::MAX.into()) as usize / 8 * 8;
        Self {
            adapter: format!("`{}` on {:?}", info.name, info.backend),
            has_f64: features.contains(Features::SHADER_F64),
            has_wide_atomics: features.contains(Features::SHADER_INT64_ATOMIC_ALL_OPS),
            subgroup_lanes: match features.contains(Features::SUBGROUP) {
                true => info.subgroup_min_size,
                false => 0,
            },
            block_size: (limits.max_compute_invocations_per_workgroup)
                .min(limits.max_compute_workgroup_size_x)
                .min(1024),
            shared_bytes: limits.max_compute_workgroup_storage_size as usize,
            bindings: (limits.max_storage_buffers_per_shader_stage)
                .min(limits.max_bindings_per_bind_group - 1)
                .min(limits.max_non_sampler_bindings - 1),
            binding_bytes: addressable(limits.max_storage_buffer_binding_size),
            buffer_bytes: limits.max_buffer_size.min(isize::MAX as u64) as usize / 8 * 8,
        }
    }

    pub(crate) fn lacks(&self) -> impl Iterator<Item = Capability> {
        let all = [
            (Capability::F64, self.has_f64),
            (Capability::Atomics64, self.has_wide_atomics),
            (Capability::OrderBetweenBlocks, false),
            (Capability::StrictFloats, false),
        ];
        all.into_iter()
            .filter_map(|(capability, has)| (!has).then_some(capability))
    }

    /// The error for a kernel that needs what it lacks.
    pub(crate) fn refuse(&self, need: Capability, location: Location) -> Error {
        let way_out = match need {
            Capability::F64 => "use `f32`, or another place",
            Capability::Atomics64 => "use 32 bits, or another place for nested launches and actors",
            Capability::OrderBetweenBlocks => {
                "spin locks and `SeqCst` need that, so use `Relaxed`, `MemoryScope::Block`, a grid barrier or \
                 a second launch"
            }
            _ => "use another place",
        };
        Error::Unsupported(format!(
            "it needs {need} at {location}, which the adapter {} lacks; {way_out}",
            self.adapter
        ))
    }

    /// What a device is opened with. It gets no more, so wgpu itself refuses anything else.
    pub(crate) fn features(&self) -> Features {
        let mut features = Features::SHADER_INT64;
        features.set(Features::SHADER_F64, self.has_f64);
        features.set(Features::SHADER_INT64_ATOMIC_ALL_OPS, self.has_wide_atomics);
        features.set(Features::SUBGROUP, self.subgroup_lanes > 0);
        features
    }

    /// The adapter's limits, lowered to these.
    pub(crate) fn limits(&self, adapter: &wgpu::Adapter) -> wgpu::Limits {
        wgpu::Limits {
            max_compute_workgroup_storage_size: self.shared_bytes as u32,
            max_storage_buffers_per_shader_stage: self.bindings,
            max_storage_buffer_binding_size: self.binding_bytes as u64,
            max_buffer_size: self.buffer_bytes as u64,
            ..adapter.limits()
        }
    }
}
