//! WGSL written by hand, on a wgpu device of its own. It has none of the checks that wgpu would add, and
//! all the repeats of a sample are one submission.

use anyhow::{Context as _, Result};
use warploom::Context;
use wgpu::BufferUsages;
use wgpu::util::{BufferInitDescriptor, DeviceExt};

use super::Rival;

pub const SAXPY: &str = include_str!("saxpy.wgsl");
pub const SGEMM: &str = include_str!("sgemm.wgsl");

/// The number of the context's adapter.
pub fn adapter_of(ctx: &Context) -> Result<usize> {
    let place = ctx.place().to_string();
    let number = place.strip_prefix("wgpu:").and_then(|n| n.parse().ok());
    number.with_context(|| format!("it needs one whole adapter, not {place}; use `--place wgpu:0`"))
}

/// A shader with its arguments.
pub struct Shader {
    device: wgpu::Device,
    queue: wgpu::Queue,
    pipeline: wgpu::ComputePipeline,
    group: wgpu::BindGroup,
    output: wgpu::Buffer,
    groups: [u32; 2],
}

impl Shader {
    /// Its bindings are `param` and then the arrays, of which it writes the last.
    pub fn new(
        ctx: &Context,
        source: &str,
        param: [u8; 4],
        arrays: &[&[f32]],
        groups: [usize; 2],
    ) -> Result<Self> {
        let adapter = warploom_wgpu::adapter(adapter_of(ctx)?)?;
        let (device, queue) =
            pollster::block_on(adapter.request_device(&wgpu::DeviceDescriptor {
                required_limits: adapter.limits(),
                ..Default::default()
            }))?;
        let descriptor = wgpu::ShaderModuleDescriptor {
            label: None,
            source: wgpu::ShaderSource::Wgsl(source.into()),
        };
        // SAFETY: the shaders' loops end, and the benchmarks size the arrays to hold every index.
        let module = unsafe {
            device.create_shader_module_trusted(descriptor, wgpu::ShaderRuntimeChecks::unchecked())
        };
        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: None,
            module: &module,
            entry_point: None,
            compilation_options: wgpu::PipelineCompilationOptions {
                zero_initialize_workgroup_memory: false,
                ..Default::default()
            },
            cache: None,
        });
        let filled = |contents, usage| {
            device.create_buffer_init(&BufferInitDescriptor {
                label: None,
                contents,
                usage,
            })
        };
        let mut buffers = vec![filled(&param, BufferUsages::UNIFORM)];
        let storage = BufferUsages::STORAGE | BufferUsages::COPY_SRC;
        buffers.extend(
            arrays
                .iter()
                .map(|array| filled(bytemuck::cast_slice(array), storage)),
        );
        let entries = (0..)
            .zip(&buffers)
            .map(|(binding, buffer)| wgpu::BindGroupEntry {
                binding,
                resource: buffer.as_entire_binding(),
            });
        let group = device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &pipeline.get_bind_group_layout(0),
            entries: &Vec::from_iter(entries),
        });
        Ok(Self {
            output: buffers.pop().expect("there is an array"),
            groups: groups.map(|count| count as u32),
            device,
            queue,
            pipeline,
            group,
        })
    }

    fn finish(&self, encoder: wgpu::CommandEncoder) -> Result<()> {
        self.queue.submit([encoder.finish()]);
        self.device.poll(wgpu::PollType::wait_indefinitely())?;
        Ok(())
    }
}

impl Rival<f32> for Shader {
    fn run(&mut self, repeats: u32) -> Result<()> {
        let mut encoder = self.device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(0, &self.group, &[]);
        (0..repeats).for_each(|_| pass.dispatch_workgroups(self.groups[0], self.groups[1], 1));
        drop(pass);
        self.finish(encoder)
    }

    fn output(self) -> Result<Vec<f32>> {
        let copy = self.device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size: self.output.size(),
            usage: BufferUsages::MAP_READ | BufferUsages::COPY_DST,
            mapped_at_creation: false,
        });
        let mut encoder = self.device.create_command_encoder(&Default::default());
        encoder.copy_buffer_to_buffer(&self.output, 0, &copy, 0, None);
        encoder.map_buffer_on_submit(&copy, wgpu::MapMode::Read, .., drop);
        self.finish(encoder)?;
        Ok(bytemuck::pod_collect_to_vec(&copy.get_mapped_range(..)?))
    }
}
