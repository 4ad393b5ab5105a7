//! Tries an adapter on the two things that it may get wrong with no error.

use warploom_hal::{Error, Result};
use wgpu::{BufferUsages, DeviceType};

use crate::Abilities;
use crate::adapters::Adapter;
use crate::gpu::Gpu;

/// Mesa's software driver used to end a shader's loops after 65,535 rounds in all.
const ROUNDS: u32 = 200_000;

/// Its next number needs the last, so no compiler can skip the loop.
const LONG_LOOP: &str = "
    @group(0) @binding(0) var<storage, read_write> words: array<u32>;
    @compute @workgroup_size(1) fn main() {
        var state = 0u;
        for (var round = 0u; round < words[1]; round++) { state = state * 5u + 1u; }
        words[0] = state;
    }";

/// Counts the threads whose subgroup is not a run of consecutive ones. The block's last is partial.
const SUBGROUPS: &str = "
    @group(0) @binding(0) var<storage, read_write> words: array<atomic<u32>>;
    @compute @workgroup_size(101) fn main(
        @builtin(local_invocation_index) rank: u32,
        @builtin(subgroup_invocation_id) lane: u32,
        @builtin(subgroup_size) size: u32,
    ) {
        let first = subgroupShuffle(rank, 0u);
        let present = subgroupAdd(1u);
        let is_right = lane == rank % size && first == rank - lane && present == min(size, 101u - first);
        if !is_right || size < atomicLoad(&words[1]) { atomicAdd(&words[0], 1u); }
    }";

/// Takes away from what an adapter claims whatever it does not really do.
pub(crate) fn correct(adapter: &Adapter, mut abilities: Abilities) -> Result<Abilities> {
    let gpu = Gpu::open(adapter, abilities.clone())?;
    if adapter.kind == DeviceType::Cpu {
        judge_loop(run(&gpu, LONG_LOOP, ROUNDS)?, &abilities)?;
    }
    let lanes = abilities.subgroup_lanes;
    if lanes > 0 && run(&gpu, SUBGROUPS, lanes) != Ok(0) {
        abilities.subgroup_lanes = 0;
    }
    Ok(abilities)
}

fn state_after(rounds: u32) -> u32 {
    (0..rounds).fold(0, |state: u32, _| state.wrapping_mul(5).wrapping_add(1))
}

fn judge_loop(state: u32, abilities: &Abilities) -> Result<()> {
    if state == state_after(ROUNDS) {
        return Ok(());
    }
    Err(Error::Unavailable(format!(
        "the software adapter {} cuts long loops short, and would give wrong results; use a newer \
         Mesa, such as conda-forge's `mesa-lavapipe`, or the place `cpu`",
        abilities.adapter
    )))
}

/// Runs one block on the words `[0, input]`, and gives the first.
fn run(gpu: &Gpu, shader: &str, input: u32) -> Result<u32> {
    let words = gpu.buffer(8, Gpu::STORAGE)?;
    let answer = gpu.buffer(8, BufferUsages::MAP_READ | BufferUsages::COPY_DST)?;
    let device = &gpu.device;
    let commands = gpu.catching(|| {
        let module = device.create_shader_module(wgpu::ShaderModuleDescriptor {
            label: Some("probe"),
            source: wgpu::ShaderSource::Wgsl(shader.into()),
        });
        let pipeline = gpu.pipeline("probe", &module, None);
        let group = device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &pipeline.get_bind_group_layout(0),
            entries: &[wgpu::BindGroupEntry {
                binding: 0,
                resource: words.as_entire_binding(),
            }],
        });
        gpu.queue.write_buffer(&words, 4, &input.to_le_bytes());
        let mut encoder = device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&pipeline);
        pass.set_bind_group(0, &group, &[]);
        pass.dispatch_workgroups(1, 1, 1);
        drop(pass);
        encoder.copy_buffer_to_buffer(&words, 0, &answer, 0, 8);
        encoder
    });
    let commands = commands.map_err(|error| Error::Driver(error.to_string()))?;
    gpu.submit(commands, answer.slice(..), |bytes| {
        bytemuck::pod_read_unaligned(&bytes[..4])
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_adapter_that_cuts_a_loop_short_is_refused_by_name() {
        let abilities = Abilities::typical();
        assert_eq!(judge_loop(state_after(ROUNDS), &abilities), Ok(()));
        let error = judge_loop(state_after(65_535), &abilities).unwrap_err();
        let start = "the software adapter a typical adapter cuts long loops short";
        assert!(error.to_string().starts_with(start), "{error}");
    }
}
