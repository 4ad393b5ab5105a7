//! Against peers that run on the CPU.

use super::List;
use crate::benchmarks::algo::{scan, sort, sum};
use crate::benchmarks::cg::{Method, iterations};
use crate::benchmarks::tasks::{self, Pattern};
use crate::benchmarks::{
    dot, histogram, mandelbrot, nbody, reduce, saxpy, sgemm, spmv, stencil, warp_reduce,
};
use crate::peers::Peer::{Pocl, Rayon, TunedPocl};
use crate::peers::pocl::Tuning;

const STENCIL: &str = "five points on 2048 x 2048 f32";

pub fn against_rayon(list: &mut List) {
    list.workload("saxpy", "2^24 f32")
        .against(Rayon, saxpy::against_rayon);
    list.workload("dot", "2^23 f64")
        .against(Rayon, dot::against_rayon);
    for (name, method) in [("cg", Method::Recorded), ("cg/fused", Method::Fused)] {
        list.workload(name, "one iteration on 10^6 unknowns")
            .against_with(Rayon, iterations::against_rayon, method);
    }
    list.workload("stencil", STENCIL)
        .against(Rayon, stencil::against_rayon);
    list.workload("algo/reduce", "a sum of 2^24 f32")
        .against(Rayon, sum::against_rayon);
    list.workload("algo/scan", "an inclusive scan of 2^24 u32")
        .against(Rayon, scan::against_rayon);
    list.workload("algo/sort", "a sorted copy of 2^22 u32")
        .against(Rayon, sort::against_rayon);
}

pub fn against_pocl(list: &mut List) {
    let mut add = |name, work, run| {
        list.workload(name, work)
            .against_with(Pocl, run, Tuning::Textbook)
            .against_with(TunedPocl, run, Tuning::Tuned);
    };
    add("saxpy", "2^24 f32", saxpy::against_pocl);
    let work = "a tree reduction of 2^22 f32";
    add("reduce", work, reduce::against_pocl);
    let work = "a tiled product of 512 x 512 f32";
    add("sgemm", work, sgemm::against_pocl);
    add("stencil", STENCIL, stencil::against_pocl);
    let work = "1024 x 1024 pixels, up to 128 steps";
    add("mandelbrot", work, mandelbrot::against_pocl);
    add("nbody", "all pairs of 4,096 bodies", nbody::against_pocl);
    add("spmv", "2^18 rows of 0 to 32 f32", spmv::against_pocl);
    let work = "a sum of each 32 of 2^22 f32";
    add("warp_reduce", work, warp_reduce::against_pocl);
    let work = "2^22 values in 256 bins";
    add("histogram", work, histogram::against_pocl);

    for pattern in Pattern::ALL {
        let [name, ..] = pattern.names();
        list.workload(name, pattern.work())
            .against_with(Pocl, tasks::against_pocl, pattern);
    }
    list.workload("task_chain/queued", "a task of a chain, with a loop")
        .against(Pocl, tasks::queued_against_pocl);
}
