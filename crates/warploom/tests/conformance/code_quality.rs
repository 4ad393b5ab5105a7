//! What the passes and the vectoriser make of common kernels. These are the facts that their
//! speed rests on, checked with no clock.

use std::sync::mpsc;

use warploom::prelude::*;
use warploom_ir::analysis::{contains, may_wait, walk};
use warploom_ir::{Kernel, Op, Reach};

use crate::places;

/// The IR that a back end is given for the first kernel that `submit` runs.
pub fn ir_of(
    submit: impl FnOnce(&Context, &Data<[u32]>, &Data<[u32]>) -> warploom::Result<()>,
) -> Kernel {
    let (sender, kernels) = mpsc::channel();
    let ctx = places::watched(move |kernel| {
        sender.send(kernel.clone()).unwrap();
        Ok(())
    });
    submit(&ctx, &ctx.data(vec![0; 64]), &ctx.data(vec![0; 64])).unwrap();
    let kernel = kernels.recv().unwrap();
    places::compile_to_cubin(&kernel).unwrap();
    kernel
}

#[kernel]
fn axpy(i: usize, a: u32, x: &[u32], y: &mut [u32]) {
    y[i] += a * x[i];
}

#[test]
fn an_element_kernel_is_one_loop_with_one_check_for_each_slice() {
    let kernel = ir_of(|ctx, x, y| ctx.parallel_for(64, axpy(2, x, y)));
    assert_eq!(kernel.to_string(), include_str!("axpy.ir"), "{kernel}");
}

#[kernel]
fn grid_stride(t: Thread, x: &[u32], y: &mut [u32]) {
    let mut i = t.rank();
    while i < x.len() {
        y[i] = x[i];
        i += t.size();
    }
    for i in (t.rank()..x.len()).step_by(t.size()) {
        y[i] += x[i];
    }
}

#[test]
fn consecutive_lanes_load_whole_vectors() {
    let kernels = [
        ir_of(|ctx, x, y| ctx.parallel_for(64, axpy(2, x, y))),
        ir_of(|ctx, x, y| ctx.launch(par(2).con(32), grid_stride(x, y))),
    ];
    for code in kernels.iter().map(warploom_cpu::source) {
        assert!(code.contains("= load <32 x i32>, ptr %t"), "{code}");
        assert!(
            !code.contains("gather") && !code.contains("scatter"),
            "{code}"
        );
    }
}

/// The shape of a fused solver: passes over shares, in a loop that ends on a reduction.
#[kernel]
fn relax(t: Thread, x: &[u32], y: &mut [u32]) {
    loop {
        let mut change = 0;
        for i in t.share(0..x.len()) {
            change += x[i] ^ y[i];
        }
        if t.reduce(change, Max) == 0 {
            break;
        }
        for i in t.share(0..x.len()) {
            y[i] = x[i];
        }
    }
}

#[test]
fn shares_are_whole_vectors_between_reductions() {
    for shape in [con(64), con(2).con(64)] {
        let code = warploom_cpu::source(&ir_of(|ctx, x, y| ctx.launch(shape, relax(x, y))));
        assert!(code.contains("= load <32 x i32>, ptr %t"), "{code}");
        assert_eq!(scattered_accesses(&code), [0, 0], "{code}");
    }
}

/// How many gathers and scatters each of the first two buffers has.
fn scattered_accesses(code: &str) -> [usize; 2] {
    [0, 1].map(|n| code.matches(&format!("ptr %buffer{n}, <32 x")).count())
}

#[kernel]
fn copy(i: usize, x: &[u32], y: &mut [u32]) {
    y[i] = x[i];
}

#[test]
fn tiles_have_a_loop_for_whole_warps_and_one_for_the_rest() {
    let code = warploom_cpu::source(&ir_of(|ctx, x, y| {
        let tiled = places::split(ctx, 2).partitioned(Partitioner::tiled(8));
        tiled.parallel_for(64, copy(x, y))
    }));
    assert!(code.contains("= load <32 x i32>, ptr %t"), "{code}");
    assert!(!scattered_accesses(&code).contains(&0), "{code}");
}

#[test]
fn a_reduction_has_one_wide_barrier_of_the_narrowest_reach() {
    let wide_barriers = |places, shape| {
        let kernel = ir_of(|ctx, x, y| places::split(ctx, places).launch(shape, relax(x, y)));
        let mut reaches = Vec::new();
        walk(&kernel.body, |op| match *op {
            Op::Barrier(reach) if reach > Reach::Block => reaches.push(reach),
            _ => {}
        });
        reaches
    };
    assert_eq!(wide_barriers(1, con(64)), []);
    assert_eq!(wide_barriers(1, con(2).con(64)), [Reach::Grid]);
    assert_eq!(wide_barriers(1, con(1).con(2).con(64)), [Reach::Grid]);
    assert_eq!(wide_barriers(2, con(2).con(64)), [Reach::Places]);
}

#[kernel]
fn ragged_rows(row: usize, starts: &[u32], sums: &mut [u32]) {
    let mut sum = 0;
    for k in starts[row]..starts[row] + starts[0] {
        sum += starts[starts[k as usize] as usize];
    }
    sums[row] = sum;
}

#[test]
fn a_loop_of_gathers_runs_as_scalar_code() {
    let code = warploom_cpu::source(&ir_of(|ctx, x, y| ctx.parallel_for(64, ragged_rows(x, y))));
    assert!(
        !code.contains("gather") && code.contains("store <32 x i32>"),
        "{code}"
    );
}

#[kernel]
fn update_by_closure(i: usize, x: &[u32], y: &[Atomic<u32>]) {
    let raise = |old: u32| old.checked_mul(x[i]);
    _ = y[i % 3].fetch_update(Ordering::AcqRel, Ordering::Acquire, raise);
}

#[kernel]
fn multiply_by_closure(_: usize, factor: f64, y: &Atomic<f64>) {
    _ = y.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |old| {
        Some(old * factor)
    });
}

#[kernel]
fn multiply_by_hand(_: usize, factor: f64, y: &Atomic<f64>) {
    let (order, mut old) = (Ordering::Relaxed, y.load(Ordering::Relaxed));
    while let Err(seen) = y.compare_exchange_weak(old, old * factor, order, order) {
        old = seen;
    }
}

#[kernel]
fn wait_for_zero(_: usize, y: &Atomic<f64>) {
    while (y.compare_exchange(0.0, 1.0, Ordering::Acquire, Ordering::Relaxed)).is_err() {}
}

/// A loop that may wait costs a yield on the CPU, and slower collectives on CUDA.
#[test]
fn a_retry_is_not_taken_for_a_wait() {
    let waits = |kernel: Kernel| {
        let is_wait = |op: &Op| matches!(op, Op::Loop(body) if may_wait(&kernel, body));
        contains(&kernel.body, is_wait)
    };
    let kernels = [
        ir_of(|ctx, x, y| ctx.parallel_for(1, update_by_closure(x, y))),
        ir_of(|ctx, _, _| ctx.parallel_for(1, multiply_by_closure(2.0, &ctx.scalar(1.0)))),
        ir_of(|ctx, _, _| ctx.parallel_for(1, multiply_by_hand(2.0, &ctx.scalar(1.0)))),
        ir_of(|ctx, _, _| ctx.parallel_for(1, wait_for_zero(&ctx.scalar(0.0)))),
    ];
    assert_eq!(kernels.map(waits), [false, false, false, true]);
}
