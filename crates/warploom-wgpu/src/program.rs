//! Compiled kernels.

use std::sync::Arc;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use warploom_hal::{Error, KernelId, Result};
use warploom_ir::{Kernel, SharedLen};

use crate::gpu::{Gpu, one_line};
use crate::protocol::Fixture;
use crate::wgsl::{Interface, Shader, translate};
use crate::{Abilities, uniformity};

/// What a [`warploom_hal::Program`] of this back end has, in an `Arc`.
pub(crate) struct Program {
    /// In the order of [`Kernel::members`].
    pub members: Vec<Member>,
    /// The position of the queue among its buffers, if it has waves.
    pub queue: Option<usize>,
}

pub(crate) struct Member {
    pub kernel: Arc<Kernel>,
    pub id: KernelId,
    /// That of the shader whose launch-time arrays are empty.
    pub least: Interface,
    /// WGSL fixes the size of each shared array, so there is one for each set of sizes.
    pipelines: Mutex<FxHashMap<Vec<usize>, Arc<Pipeline>>>,
}

pub(crate) struct Pipeline {
    pub wgpu: wgpu::ComputePipeline,
    pub layout: wgpu::BindGroupLayout,
    pub interface: Interface,
    pub tables: Option<wgpu::Buffer>,
}

impl Program {
    pub fn compile(gpu: &Gpu, kernel: &Kernel, id: KernelId) -> Result<Self> {
        let compile = |(member, id): (&Kernel, u32)| Member::compile(gpu, member, KernelId(id));
        Ok(Self {
            members: kernel
                .members()
                .zip(id.0..)
                .map(compile)
                .collect::<Result<_>>()?,
            queue: kernel.waves.as_ref().map(|waves| waves.queue.index()),
        })
    }
}

impl Member {
    fn compile(gpu: &Gpu, kernel: &Kernel, id: KernelId) -> Result<Self> {
        let sizes = shared_sizes(kernel, |_| 0);
        let shader = translate(kernel, &sizes, &gpu.abilities)?;
        let (least, mut pipelines) = (shader.interface.clone(), FxHashMap::default());
        if (kernel.shared.items().iter()).all(|array| matches!(array.len, SharedLen::Fixed(_))) {
            pipelines.insert(sizes, Pipeline::new(gpu, kernel, shader)?);
        }
        Ok(Self {
            kernel: Arc::new(Kernel {
                waves: None,
                ..kernel.clone()
            }),
            id,
            least,
            pipelines: Mutex::new(pipelines),
        })
    }

    /// The pipeline for a launch with these params. Lengths are rounded up where there is room, so that
    /// few of them need a compile.
    pub fn pipeline(&self, gpu: &Gpu, params: &[u64]) -> Result<Arc<Pipeline>> {
        let kernel = &*self.kernel;
        let mut sizes = shared_sizes(kernel, |param| params[param].next_power_of_two());
        let growth = sizes.iter().zip(shared_sizes(kernel, |_| 0));
        let growth: usize = growth
            .map(|(size, least)| (size - least).next_multiple_of(16))
            .sum();
        if self.least.shared_bytes + growth > gpu.abilities.shared_bytes {
            sizes = shared_sizes(kernel, |param| params[param]);
        }
        let mut pipelines = self.pipelines.lock();
        if let Some(known) = pipelines.get(&sizes) {
            return Ok(Arc::clone(known));
        }
        let pipeline = Pipeline::new(gpu, kernel, translate(kernel, &sizes, &gpu.abilities)?)?;
        Ok(Arc::clone(pipelines.entry(sizes).or_insert(pipeline)))
    }
}

/// The bytes of each shared array, given the value of the param at each position.
pub(crate) fn shared_sizes(kernel: &Kernel, param: impl Fn(usize) -> u64) -> Vec<usize> {
    let size = |array: &warploom_ir::SharedArray| match array.len {
        SharedLen::Fixed(_) => array.bytes(&[]),
        SharedLen::Param(len) => {
            (param(len.index()) as usize * array.element.size()).next_multiple_of(8)
        }
    };
    kernel.shared.items().iter().map(size).collect()
}

impl Pipeline {
    fn new(gpu: &Gpu, kernel: &Kernel, shader: Shader) -> Result<Arc<Self>> {
        let Shader {
            text,
            tables,
            interface,
        } = shader;
        let Abilities {
            adapter,
            shared_bytes,
            ..
        } = &gpu.abilities;
        if interface.shared_bytes > *shared_bytes {
            return Err(Error::Limit(format!(
                "a block needs {} bytes of shared memory, with what its barriers and warps take here, \
                 and the adapter {adapter} has {shared_bytes}",
                interface.shared_bytes
            )));
        }
        let (module, name) = (parse(&text)?, Some(&*kernel.name));
        let made = gpu.catching(|| {
            let descriptor = wgpu::ShaderModuleDescriptor {
                label: name,
                source: wgpu::ShaderSource::Naga(std::borrow::Cow::Owned(module)),
            };
            let checks = wgpu::ShaderRuntimeChecks {
                force_loop_bounding: gpu.backend != wgpu::Backend::Vulkan,
                ..wgpu::ShaderRuntimeChecks::checked()
            };
            // SAFETY: only the counter that wgpu adds to each loop may be off. It keeps a compiler of C++
            // from taking an endless loop for unreachable, and so dropping a bounds check. SPIR-V has no
            // such rule, and Vulkan keeps accesses within their buffers whatever a shader does.
            let module = unsafe { gpu.device.create_shader_module_trusted(descriptor, checks) };
            let layout = bind_group_layout(gpu, &interface);
            let groups = gpu
                .device
                .create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
                    label: name,
                    bind_group_layouts: &[Some(&layout)],
                    immediate_size: 0,
                });
            (gpu.pipeline(&kernel.name, &module, Some(&groups)), layout)
        });
        gpu.check_alive()?;
        let (wgpu, layout) = made.map_err(|error| Error::Compile(one_line(&error)))?;
        let upload = || {
            let buffer = gpu.buffer(tables.len(), Gpu::STORAGE)?;
            gpu.queue.write_buffer(&buffer, 0, &tables);
            Ok(buffer)
        };
        let tables = (!tables.is_empty()).then(upload).transpose()?;
        Ok(Arc::new(Self {
            wgpu,
            layout,
            interface,
            tables,
        }))
    }
}

fn bind_group_layout(gpu: &Gpu, interface: &Interface) -> wgpu::BindGroupLayout {
    let storage = |read_only| wgpu::BufferBindingType::Storage { read_only };
    let fixtures = interface.fixtures.iter().map(|&fixture| match fixture {
        Fixture::Args => (fixture as u32, wgpu::BufferBindingType::Uniform),
        _ => (fixture as u32, storage(fixture == Fixture::Tables)),
    });
    let buffers = (Fixture::COUNT..)
        .take(interface.bindings.count())
        .map(|binding| (binding, storage(false)));
    let entry = |(binding, ty)| wgpu::BindGroupLayoutEntry {
        binding,
        visibility: wgpu::ShaderStages::COMPUTE,
        ty: wgpu::BindingType::Buffer {
            ty,
            has_dynamic_offset: false,
            min_binding_size: None,
        },
        count: None,
    };
    gpu.device
        .create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
            label: None,
            entries: &Vec::from_iter(fixtures.chain(buffers).map(entry)),
        })
}

/// naga does not check where barriers are, so this does.
pub(crate) fn parse(text: &str) -> Result<naga::Module> {
    let module = naga::front::wgsl::parse_str(text);
    let module = module.map_err(|error| Error::Compile(error.emit_to_string(text)))?;
    uniformity::check(&module).map_err(|divergent| {
        let line = divergent.span.location(text).line_number;
        Error::Compile(format!("at line {line} of its WGSL, {divergent}"))
    })?;
    Ok(module)
}
