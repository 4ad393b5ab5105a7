//! An open wgpu device, whose errors are values.
//!
//! wgpu reports most errors some time after the call, to a handler that by default panics. Here one that
//! no scope catches loses the device, because what its buffers hold is then unknown.

use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use warploom_hal::{Error, Result};
use wgpu::{BufferUsages, ErrorFilter};

use crate::Abilities;
use crate::adapters::Adapter;

pub(crate) struct Gpu {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    pub abilities: Abilities,
    pub backend: wgpu::Backend,
    /// Of the start of any binding.
    pub alignment: usize,
    /// Why it was lost.
    loss: Arc<OnceLock<String>>,
    /// Held while a buffer is being read, as wgpu panics if the device is destroyed then.
    reading: Mutex<()>,
}

impl Gpu {
    pub const STORAGE: BufferUsages = BufferUsages::STORAGE
        .union(BufferUsages::COPY_SRC)
        .union(BufferUsages::COPY_DST);

    pub fn open(adapter: &Adapter, abilities: Abilities) -> Result<Self> {
        let limits = abilities.limits(&adapter.wgpu);
        let alignment = (limits.min_storage_buffer_offset_alignment)
            .max(limits.min_uniform_buffer_offset_alignment)
            .max(8);
        let request = adapter.wgpu.request_device(&wgpu::DeviceDescriptor {
            label: Some("warploom"),
            required_features: abilities.features(),
            required_limits: limits,
            memory_hints: wgpu::MemoryHints::MemoryUsage,
            ..Default::default()
        });
        let (device, queue) = pollster::block_on(request).map_err(|error| {
            Error::Driver(format!(
                "the adapter {} gives no device: {error}",
                abilities.adapter
            ))
        })?;
        let loss = Arc::new(OnceLock::new());
        let (on_error, on_loss) = (Arc::clone(&loss), Arc::clone(&loss));
        device.on_uncaptured_error(Arc::new(move |error| _ = on_error.set(one_line(&error))));
        device.set_device_lost_callback(move |reason, message| {
            _ = on_loss.set(format!("{reason:?} {message}").trim().to_owned());
        });
        Ok(Self {
            device,
            queue,
            abilities,
            backend: adapter.wgpu.get_info().backend,
            alignment: alignment as usize,
            loss,
            reading: Mutex::default(),
        })
    }

    /// Gives the device up for this reason, unless it has been lost for another.
    pub fn lose(&self, reason: impl ToString) -> Error {
        let reason = self.loss.get_or_init(|| reason.to_string());
        Error::Lost(format!("{}: {reason}", self.abilities.adapter))
    }

    pub fn destroy(&self) {
        let _reading = self.reading.lock();
        self.device.destroy();
    }

    pub fn check_alive(&self) -> Result<()> {
        self.loss
            .get()
            .map_or(Ok(()), |reason| Err(self.lose(reason)))
    }

    /// Makes objects, whose errors then harm nothing else.
    pub fn catching<T>(&self, make: impl FnOnce() -> T) -> Result<T, wgpu::Error> {
        let filters = [
            ErrorFilter::Validation,
            ErrorFilter::Internal,
            ErrorFilter::OutOfMemory,
        ];
        let [first, second, third] = filters.map(|filter| self.device.push_error_scope(filter));
        let made = make();
        let errors = [third, second, first].map(|scope| pollster::block_on(scope.pop()));
        errors.into_iter().flatten().next().map_or(Ok(made), Err)
    }

    /// A buffer of zeros. Its size is rounded up, so that any scalar in it is in a whole cell.
    pub fn buffer(&self, bytes: usize, usage: BufferUsages) -> Result<wgpu::Buffer> {
        let Abilities {
            adapter,
            buffer_bytes,
            ..
        } = &self.abilities;
        if bytes > *buffer_bytes {
            return Err(Error::Limit(format!(
                "it needs a buffer of {bytes} bytes, and the adapter {adapter} has none over \
                 {buffer_bytes}; keep the data in several smaller ones"
            )));
        }
        let made = self.catching(|| {
            self.device.create_buffer(&wgpu::BufferDescriptor {
                label: None,
                size: bytes.max(1).next_multiple_of(8) as u64,
                usage,
                mapped_at_creation: false,
            })
        });
        self.check_alive()?;
        made.map_err(|error| match error {
            wgpu::Error::OutOfMemory { .. } => Error::OutOfMemory { bytes },
            _ => Error::Driver(one_line(&error)),
        })
    }

    pub fn pipeline(
        &self,
        name: &str,
        module: &wgpu::ShaderModule,
        layout: Option<&wgpu::PipelineLayout>,
    ) -> wgpu::ComputePipeline {
        (self.device).create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: Some(name),
            layout,
            module,
            entry_point: Some("main"),
            compilation_options: wgpu::PipelineCompilationOptions {
                constants: &[],
                zero_initialize_workgroup_memory: false,
            },
            cache: None,
        })
    }

    /// Runs commands to their end, and shows `read` what they leave in `answer`. Any error is a loss.
    pub fn submit<T>(
        &self,
        commands: wgpu::CommandEncoder,
        answer: wgpu::BufferSlice<'_>,
        read: impl FnOnce(&[u8]) -> T,
    ) -> Result<T> {
        let commands = commands.finish();
        self.check_alive()?;
        let submission_index = self.queue.submit([commands]);
        // A failure shows in the range that there then is not.
        answer.map_async(wgpu::MapMode::Read, drop);
        let polled = self.device.poll(wgpu::PollType::Wait {
            submission_index,
            timeout: None,
        });
        polled.map_err(|error| self.lose(error))?;
        self.check_alive()?;
        let _reading = self.reading.lock();
        let found = read(
            &answer
                .get_mapped_range()
                .map_err(|error| self.lose(error))?,
        );
        answer.buffer().unmap();
        Ok(found)
    }
}

/// wgpu gives each cause a line of its own.
pub(crate) fn one_line(error: &wgpu::Error) -> String {
    Vec::from_iter(error.to_string().split_whitespace()).join(" ")
}
