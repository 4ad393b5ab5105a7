//! One of the kernels in `kernels.cu`, launched again and again on one stream.

use std::ffi::CStr;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result};
use bytemuck::Pod;
use cudarc::driver::result as driver;
use warploom::Context;

use super::gpu::{Function, Gpu, argument};
use crate::peers::{Rival, gpu_of};

pub const SOURCE: &str = include_str!("kernels.cu");

/// A shape of block is timed this often, and its best time counts. The first also loads the kernel.
const ROUNDS: u32 = if cfg!(test) { 1 } else { 4 };

/// The width and the height of a block.
pub type Block = [usize; 2];

/// The sizes worth a try for a launch with one axis.
pub const ROWS: &[Block] = &[[128, 1], [256, 1], [512, 1], [1024, 1]];

/// A launch whose result does not depend on how often it runs.
pub struct Job<'a> {
    pub kernel: &'a CStr,
    /// The kernel's first arguments. The last of them is its result.
    pub buffers: &'a [&'a [u8]],
    /// The bits of the rest.
    pub words: &'a [u32],
    /// The fastest in a trial is used.
    pub blocks: &'a [Block],
    /// How many threads have work.
    pub threads: [usize; 2],
}

impl Job<'_> {
    /// # Safety
    ///
    /// The kernel has these parameters, and with each shape of block it stays within the buffers.
    pub unsafe fn prepare(&self, ctx: &Context) -> Result<Kernel> {
        let mut gpu = Gpu::open(gpu_of(ctx)?, SOURCE)?;
        for contents in self.buffers {
            gpu.upload(contents)?;
        }
        let mut kernel = Kernel {
            function: gpu.function(self.kernel)?,
            gpu,
            words: self.words.to_vec(),
            threads: self.threads,
            block: self.blocks[0],
        };
        let times = self.blocks.iter().map(|&block| kernel.time(block));
        let times = times.collect::<Result<Vec<_>>>()?;
        let fastest = times.iter().zip(self.blocks).min();
        kernel.block = *fastest.context("a job has no shape of block")?.1;
        // The race is judged on what it writes itself.
        kernel.gpu.clear(self.buffers.len() - 1)?;
        Ok(kernel)
    }
}

/// A job that is ready to run.
pub struct Kernel {
    gpu: Gpu,
    function: Function,
    words: Vec<u32>,
    threads: [usize; 2],
    block: Block,
}

impl Kernel {
    fn time(&mut self, block: Block) -> Result<Duration> {
        self.block = block;
        (0..ROUNDS).try_fold(Duration::MAX, |least, _| {
            let start = Instant::now();
            self.launch(1).map(|()| least.min(start.elapsed()))
        })
    }

    fn launch(&self, repeats: u32) -> Result<()> {
        let buffers = self
            .gpu
            .buffers
            .iter()
            .map(|buffer| argument(&buffer.address));
        let mut arguments = Vec::from_iter(buffers.chain(self.words.iter().map(argument)));
        let blocks = [0, 1].map(|axis| self.threads[axis].div_ceil(self.block[axis]));
        let [grid, block] = [blocks, self.block].map(|[x, y]| (x as u32, y as u32, 1));
        let (Function(function), stream) = (self.function, self.gpu.stream);
        for _ in 0..repeats {
            // SAFETY: the caller of `prepare` vouched for it.
            unsafe { driver::launch_kernel(function, grid, block, 0, stream, &mut arguments)? };
        }
        self.gpu.synchronize()
    }
}

impl<T: Pod> Rival<T> for Kernel {
    fn run(&mut self, repeats: u32) -> Result<()> {
        self.launch(repeats)
    }

    fn output(self) -> Result<Vec<T>> {
        self.gpu.download(self.gpu.buffers.len() - 1)
    }
}
