//! Against peers that run on the same GPU.

use super::List;
use crate::benchmarks::algo::{scan, sort, sum};
use crate::benchmarks::cg::solves;
use crate::benchmarks::{grid_sync, nbody, saxpy, sgemm, spmv, stencil, tasks};
use crate::peers::Peer::{
    BareCuda, CooperativeGroups, Cub, CudaGraph, Cudastf, CudastfGraph, Wgsl,
};

pub fn against_wgsl(list: &mut List) {
    list.workload("saxpy", "2^24 f32")
        .against(Wgsl, saxpy::against_wgsl);
    list.workload("sgemm", "a tiled product of 512 x 512 f32")
        .against(Wgsl, sgemm::against_wgsl);
}

pub fn against_cudastf(list: &mut List) {
    for pattern in tasks::Pattern::ALL {
        let [stream, graph, _] = pattern.names();
        list.workload(stream, pattern.work()).against_with(
            Cudastf,
            tasks::against_cudastf,
            pattern,
        );
        list.workload(graph, pattern.work()).against_with(
            CudastfGraph,
            tasks::against_cudastf_graph,
            pattern,
        );
    }
    list.workload("saxpy", "2^28 f32")
        .against(Cudastf, saxpy::against_cudastf);
    list.workload("reduce", "a sum of 2^28 f32 by `Reduce`")
        .against(Cudastf, sum::against_cudastf);
    list.workload("cg", "a solve of bcsstk13")
        .unless(solves::missing_matrix)
        .against(Cudastf, solves::against_cudastf)
        .against(CudastfGraph, solves::against_cudastf_graph);
}

pub fn against_cuda(list: &mut List) {
    for pattern in tasks::Pattern::ALL {
        let [.., recorded] = pattern.names();
        list.workload(recorded, pattern.work()).against_with(
            CudaGraph,
            tasks::against_cuda_graph,
            pattern,
        );
    }
    list.workload("sgemm", "a tiled product of 4096 x 4096 f32")
        .against(BareCuda, sgemm::against_cuda);
    list.workload("stencil", "five points on 16384 x 16384 f32")
        .against(BareCuda, stencil::against_cuda);
    list.workload("nbody", "all pairs of 2^17 bodies")
        .against(BareCuda, nbody::against_cuda);
    list.workload("spmv", "2^22 rows of 0 to 32 f32")
        .against(BareCuda, spmv::against_cuda);
    list.workload("reduce", "a sum of 2^28 f32 by `algo`")
        .against(Cub, sum::against_cub);
    list.workload("scan", "an inclusive scan of 2^28 u32")
        .against(Cub, scan::against_cub);
    list.workload("sort", "a sorted copy of 2^26 u32")
        .against(Cub, sort::against_cub);
    list.workload("grid_sync", "a barrier of a block on each SM")
        .against(CooperativeGroups, grid_sync::against_cooperative_groups);
}
