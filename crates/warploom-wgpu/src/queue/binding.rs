//! Shows a launch's arguments to a shader.
//!
//! A binding can start only at a multiple of up to 256 bytes. So it starts before its view, and the shader
//! is told the difference.

use std::num::NonZero;
use std::ops::Range;
use std::sync::Arc;

use warploom_hal::{Error, Result};
use warploom_ir::Kernel;

use super::dispatch::Dispatch;
use crate::gpu::Gpu;
use crate::program::Pipeline;
use crate::protocol::{Fixture, Header};
use crate::storage::{Piece, Scratch, Span, Storage};
use crate::wgsl::Bindings;

pub(super) fn args_bytes(kernel: &Kernel) -> usize {
    (size_of::<Header>() + 8 * (kernel.buffers.len() + kernel.params.len())).next_multiple_of(16)
}

/// Where a dispatch's buffers are.
pub(super) struct Bound {
    /// One for each of the shader's bindings.
    pieces: Vec<Piece>,
    /// For each of the kernel's buffers, the byte of its binding at which it starts.
    starts: Vec<usize>,
    packed: Vec<Packed>,
}

/// A copy in the pack, of all that the kernel's views have of one buffer.
struct Packed {
    storage: Arc<Storage>,
    home: Piece,
    at: usize,
    is_written: bool,
}

impl Bound {
    pub fn new(gpu: &Gpu, dispatch: &Dispatch<'_>, pack: &mut Scratch) -> Result<Self> {
        let (kernel, spans) = (dispatch.kernel, &dispatch.call.spans);
        let mut bound = Self {
            pieces: Vec::new(),
            starts: vec![0; kernel.buffers.len()],
            packed: Vec::new(),
        };
        let most = gpu.abilities.binding_bytes;
        let too_large = |what: String, bytes: usize, way_out: &str| {
            Err(Error::Limit(format!(
                "{what} {bytes} bytes, and the adapter {} gives a kernel at most {most} in one buffer; \
                 {way_out}",
                gpu.abilities.adapter
            )))
        };
        match &dispatch.pipeline.interface.bindings {
            Bindings::Apart(buffers) => {
                for &buffer in buffers {
                    let (span, name) = (&spans[buffer], &kernel.buffers.items()[buffer].name);
                    let range = cover(span, gpu.alignment);
                    if range.len() > most {
                        return too_large(
                            format!("`{name}` spans"),
                            range.len(),
                            "pass it in parts",
                        );
                    }
                    bound.starts[buffer] = span.offset % gpu.alignment;
                    bound.pieces.push((span.storage().buffer.clone(), range));
                }
            }
            Bindings::Packed { buffers, kinds } => {
                let bytes = bound.pack(kernel, spans, buffers);
                if bytes > most {
                    let what = format!(
                        "its {} buffers are too many to bind apart, and have",
                        buffers.len()
                    );
                    return too_large(what, bytes, "pass fewer, or less of each");
                }
                bound.pieces = vec![(pack.at_least(gpu, bytes, Gpu::STORAGE)?, 0..bytes); *kinds];
            }
        }
        Ok(bound)
    }

    /// Returns the size of the pack. Views of one buffer share a copy, as they may interleave.
    fn pack(&mut self, kernel: &Kernel, spans: &[Span], buffers: &[usize]) -> usize {
        let mut copies = Vec::new();
        for &buffer in buffers {
            let (storage, range) = (spans[buffer].storage(), cover(&spans[buffer], 8));
            let known = self
                .packed
                .iter()
                .position(|copy| Arc::ptr_eq(&copy.storage, &storage));
            copies.push(known.unwrap_or(self.packed.len()));
            self.packed.extend(known.is_none().then(|| Packed {
                home: (storage.buffer.clone(), range.clone()),
                storage,
                at: 0,
                is_written: false,
            }));
            let copy = &mut self.packed[copies[copies.len() - 1]];
            copy.home.1 = copy.home.1.start.min(range.start)..copy.home.1.end.max(range.end);
            copy.is_written |= kernel.buffers.items()[buffer].access.writes();
        }
        let mut bytes = 0;
        for copy in &mut self.packed {
            copy.at = bytes;
            bytes += copy.home.1.len();
        }
        for (&buffer, copy) in buffers.iter().zip(copies) {
            let Packed { home, at, .. } = &self.packed[copy];
            self.starts[buffer] = at + spans[buffer].offset.saturating_sub(home.1.start);
        }
        bytes
    }

    /// What is copied before the dispatch, to which buffer, and to where in that.
    pub fn copies_in(&self) -> impl Iterator<Item = (&Piece, &wgpu::Buffer, usize)> {
        (self.packed.iter()).map(|copy| (&copy.home, &self.pieces[0].0, copy.at))
    }

    /// The same for after it.
    pub fn copies_out(&self) -> impl Iterator<Item = (Piece, &wgpu::Buffer, usize)> {
        let written = self.packed.iter().filter(|copy| copy.is_written);
        written.map(|Packed { home, at, .. }| {
            (
                (self.pieces[0].0.clone(), *at..at + home.1.len()),
                &home.0,
                home.1.start,
            )
        })
    }

    pub fn write_args(
        &self,
        header: Header,
        Dispatch { kernel, call, .. }: &Dispatch<'_>,
        args: &mut Vec<u8>,
    ) {
        let end = args.len() + args_bytes(kernel);
        args.extend(bytemuck::bytes_of(&header));
        for ((buffer, span), &start) in kernel
            .buffers
            .items()
            .iter()
            .zip(&call.spans)
            .zip(&self.starts)
        {
            let len = span.bytes / buffer.element.size();
            args.extend(bytemuck::bytes_of(&[len as u32, start as u32]));
        }
        args.extend(bytemuck::cast_slice(&call.params));
        args.resize(end, 0);
    }

    pub fn group(
        &self,
        gpu: &Gpu,
        pipeline: &Pipeline,
        fixture: impl Fn(Fixture) -> Piece,
    ) -> wgpu::BindGroup {
        let fixtures = pipeline.interface.fixtures.iter();
        let fixtures: Vec<_> = fixtures
            .map(|&which| (which as u32, fixture(which)))
            .collect();
        let fixtures = fixtures.iter().map(|(binding, piece)| (*binding, piece));
        let all = fixtures.chain((Fixture::COUNT..).zip(&self.pieces));
        let entries = all.map(|(binding, (buffer, range))| wgpu::BindGroupEntry {
            binding,
            resource: wgpu::BindingResource::Buffer(wgpu::BufferBinding {
                buffer,
                offset: range.start as u64,
                size: NonZero::new(range.len() as u64),
            }),
        });
        gpu.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &pipeline.layout,
            entries: &Vec::from_iter(entries),
        })
    }
}

/// The whole cells round a span, from a multiple of `alignment`. No binding may be empty.
fn cover(span: &Span, alignment: usize) -> Range<usize> {
    match span.bytes {
        0 => 0..8,
        bytes => span.offset / alignment * alignment..(span.offset + bytes).next_multiple_of(8),
    }
}
