//! Buffers, and the parts of them that work names.

use std::ops::Range;
use std::sync::{Arc, Weak};

use warploom_hal::{Buffer, Result, View};

use crate::gpu::Gpu;
use crate::mirror::Mirror;

/// What a [`Buffer`] of this back end has, in an `Arc`.
pub(crate) struct Storage {
    pub buffer: wgpu::Buffer,
    /// The size that was asked for. What lies beyond is nobody's.
    pub bytes: usize,
    pub mirror: Option<Mirror>,
}

impl Storage {
    pub fn new(gpu: &Gpu, bytes: usize) -> Result<Self> {
        Ok(Self {
            buffer: gpu.buffer(bytes, Gpu::STORAGE)?,
            bytes,
            mirror: None,
        })
    }

    pub fn of(buffer: &Buffer) -> &Arc<Self> {
        buffer.get()
    }
}

/// A view that keeps no memory alive, as a graph must not.
#[derive(Clone)]
pub(crate) struct Span {
    storage: Weak<Storage>,
    pub offset: usize,
    pub bytes: usize,
}

impl Span {
    pub fn of(view: &View) -> Self {
        Self {
            storage: Arc::downgrade(Storage::of(&view.buffer)),
            offset: view.offset,
            bytes: view.bytes,
        }
    }

    pub fn storage(&self) -> Arc<Storage> {
        self.storage.upgrade().expect("work keeps its buffers")
    }
}

/// Bytes of a buffer. The ends are multiples of 4.
pub(crate) type Piece = (wgpu::Buffer, Range<usize>);

/// A buffer that is replaced when a larger one is needed. Commands keep the old one while they use it.
#[derive(Default)]
pub(crate) struct Scratch(Option<wgpu::Buffer>);

impl Scratch {
    pub fn at_least(
        &mut self,
        gpu: &Gpu,
        bytes: usize,
        usage: wgpu::BufferUsages,
    ) -> Result<wgpu::Buffer> {
        let kept = self.0.take().filter(|buffer| buffer.size() >= bytes as u64);
        let buffer = kept.map_or_else(|| gpu.buffer(bytes, usage), Ok)?;
        Ok(self.0.insert(buffer).clone())
    }
}
