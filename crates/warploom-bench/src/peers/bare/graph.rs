//! A batch of tiny tasks as a CUDA graph, built node by node with only the edges that it needs.

use std::ffi::c_void;
use std::ptr::null_mut;

use anyhow::Result;
use bytemuck::bytes_of;
use cudarc::driver::sys;
use warploom::Context;

use super::gpu::{Function, Gpu, argument};
use crate::peers::{Rival, gpu_of};
use crate::script::Task;

pub const SOURCE: &str = concat!(include_str!("mix.cu"), include_str!("tasks.cu"));

pub struct Graph {
    gpu: Gpu,
    graph: sys::CUgraph,
    instance: sys::CUgraphExec,
    tasks: u32,
}

impl Graph {
    /// A task follows the last writers of the cells that it reads. In the chain and the stencil,
    /// those follow or are all the earlier users of the cell that it writes.
    pub fn build(ctx: &Context, first_values: &[u32], tasks: &[Task]) -> Result<Self> {
        let mut gpu = Gpu::open(gpu_of(ctx)?, SOURCE)?;
        let cells = first_values.iter().map(|value| gpu.upload(bytes_of(value)));
        let cells = cells.collect::<Result<Vec<_>>>()?;
        let (link, blend) = (gpu.function(c"chain_link")?, gpu.function(c"blend")?);
        let mut built = Self {
            gpu,
            graph: null_mut(),
            instance: null_mut(),
            tasks: tasks.len() as u32,
        };
        // SAFETY: it only writes the handle.
        unsafe { sys::cuGraphCreate(&mut built.graph, 0).result()? };

        let mut last_writers = vec![None; cells.len()];
        let cell = |&number: &usize| argument(&cells[number].address);
        for task in tasks {
            let (function, mut arguments, reads, written) = match task {
                Task::Link { position } => (link, vec![argument(position), cell(&0)], &[0][..], 0),
                Task::Blend(used) => (blend, used.iter().map(cell).collect(), &used[..3], used[3]),
            };
            let after = Vec::from_iter(reads.iter().filter_map(|&read| last_writers[read]));
            // SAFETY: those are its parameters, and it uses one word of each cell.
            last_writers[written] = Some(unsafe { built.add(function, &mut arguments, &after)? });
        }
        // SAFETY: the graph is whole, and the stream is its context's.
        unsafe {
            sys::cuGraphInstantiateWithFlags(&mut built.instance, built.graph, 0).result()?;
            sys::cuGraphUpload(built.instance, built.gpu.stream).result()?;
        }
        Ok(built)
    }

    /// # Safety
    ///
    /// One thread may run the function with these arguments. The nodes are this graph's.
    unsafe fn add(
        &self,
        Function(func): Function,
        arguments: &mut [*mut c_void],
        after: &[sys::CUgraphNode],
    ) -> Result<sys::CUgraphNode> {
        let launch = sys::CUDA_KERNEL_NODE_PARAMS {
            func,
            gridDimX: 1,
            gridDimY: 1,
            gridDimZ: 1,
            blockDimX: 1,
            blockDimY: 1,
            blockDimZ: 1,
            sharedMemBytes: 0,
            kernelParams: arguments.as_mut_ptr(),
            extra: null_mut(),
            kern: null_mut(),
            ctx: null_mut(),
        };
        let (mut node, edges) = (null_mut(), after.len());
        let after = after.first().map_or(std::ptr::null(), |_| after.as_ptr());
        // SAFETY: the caller vouches for it, and the driver copies the arguments.
        unsafe { sys::cuGraphAddKernelNode_v2(&mut node, self.graph, after, edges, &launch) }
            .result()?;
        Ok(node)
    }
}

impl Rival<u32> for Graph {
    fn run(&mut self, tasks: u32) -> Result<()> {
        for _ in 0..tasks / self.tasks {
            // SAFETY: the cells are freed only after the stream has ended.
            unsafe { sys::cuGraphLaunch(self.instance, self.gpu.stream).result()? };
        }
        self.gpu.synchronize()
    }

    fn output(self) -> Result<Vec<u32>> {
        self.gpu.download(0)
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        // SAFETY: each was made by `build`, and the driver keeps an instance that is still running.
        unsafe {
            if !self.instance.is_null() {
                sys::cuGraphExecDestroy(self.instance);
            }
            if !self.graph.is_null() {
                sys::cuGraphDestroy(self.graph);
            }
        }
    }
}
