//! The first adapter, and a way to run a shader on it.

use std::sync::LazyLock;

use pollster::block_on;
use warploom_ir::Type;
use warploom_testkit::{Need, skip};
use wgpu::util::{BufferInitDescriptor, DeviceExt};
use wgpu::{BufferUsages, Features};

/// The threads in a workgroup.
pub const GROUP: usize = 64;

pub struct Device {
    device: wgpu::Device,
    queue: wgpu::Queue,
}

impl Device {
    /// The device that all the tests share. Without one they are skipped.
    pub fn get() -> Option<&'static Self> {
        static DEVICE: LazyLock<Result<Device, String>> = LazyLock::new(Device::open);
        DEVICE.as_ref().map_err(|why| skip(Need::Wgpu, why)).ok()
    }

    fn open() -> Result<Self, String> {
        let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle());
        let adapters = block_on(instance.enumerate_adapters(wgpu::Backends::all()));
        let adapter = adapters.first().ok_or("there is no adapter")?;
        let descriptor = wgpu::DeviceDescriptor {
            required_features: Features::SHADER_INT64 | (adapter.features() & Features::SHADER_F64),
            ..Default::default()
        };
        let opened = block_on(adapter.request_device(&descriptor));
        let (device, queue) = opened.map_err(|error| error.to_string())?;
        Ok(Self { device, queue })
    }

    pub fn has(&self, ty: Type) -> bool {
        ty != Type::F64 || self.device.features().contains(Features::SHADER_F64)
    }

    /// Runs a shader whose bindings are `args`, the inputs and the outputs, and gives the last.
    pub fn run(&self, wgsl: &str, threads: usize, inputs: &[u64], outputs: usize) -> Vec<u64> {
        let Self { device, queue } = self;
        // wgpu's own message does not say what is wrong.
        if let Err(error) = naga::front::wgsl::parse_str(wgsl) {
            panic!("{}", error.emit_to_string(wgsl));
        }
        let module = device.create_shader_module(wgpu::ShaderModuleDescriptor {
            label: None,
            source: wgpu::ShaderSource::Wgsl(wgsl.into()),
        });
        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: None,
            module: &module,
            entry_point: None,
            compilation_options: Default::default(),
            cache: None,
        });
        let buffer = |words: &[u64], usage| {
            device.create_buffer_init(&BufferInitDescriptor {
                label: None,
                contents: bytemuck::cast_slice(words),
                usage,
            })
        };
        let zeros = vec![0; outputs];
        let bound = [
            buffer(&[0; 2], BufferUsages::UNIFORM),
            buffer(inputs, BufferUsages::STORAGE),
            buffer(&zeros, BufferUsages::STORAGE | BufferUsages::COPY_SRC),
        ];
        let readable = buffer(&zeros, BufferUsages::MAP_READ | BufferUsages::COPY_DST);
        let entries = [0, 1, 2].map(|binding| wgpu::BindGroupEntry {
            binding,
            resource: bound[binding as usize].as_entire_binding(),
        });
        let group = device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &pipeline.get_bind_group_layout(0),
            entries: &entries,
        });

        let mut encoder = device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&pipeline);
        pass.set_bind_group(0, &group, &[]);
        pass.dispatch_workgroups(threads.div_ceil(GROUP) as u32, 1, 1);
        drop(pass);
        encoder.copy_buffer_to_buffer(&bound[2], 0, &readable, 0, None);
        queue.submit([encoder.finish()]);

        // Another test's thread may be the one that runs the callback.
        let (sender, mapped) = std::sync::mpsc::channel();
        readable.map_async(wgpu::MapMode::Read, .., move |result| {
            sender.send(result).unwrap()
        });
        device.poll(wgpu::PollType::wait_indefinitely()).unwrap();
        mapped.recv().unwrap().unwrap();
        bytemuck::pod_collect_to_vec(&readable.get_mapped_range(..).unwrap())
    }
}
