//! What launching costs a kernel, checked with no clock.

use warploom::prelude::*;
use warploom::{ContextBuilder, Language};
use warploom_ir::analysis::{contains, may_wait};
use warploom_ir::{Kernel, Op};

use crate::code_quality::ir_of;

#[kernel]
fn copy(t: Thread, x: &[u32], y: &mut [u32]) {
    for i in t.share(0..x.len()) {
        y[i] = x[i];
    }
}

#[kernel]
fn launch_in_loops(i: usize, x: &[u32], y: &mut [u32]) {
    for n in 0..x[i] as usize {
        launch!(par(n).con(32), copy(x, y));
    }
    let mut n = i;
    while x[n] > 0 {
        launch_after!(con(32), copy(&x[n..], y));
        if try_launch!(con(32), copy(x, &mut y[n..])).is_err() {
            y[n] = 0;
        }
        n += 1;
    }
}

fn waits(kernel: &Kernel) -> bool {
    let is_wait = |op: &Op| matches!(op, Op::Loop(body) if may_wait(kernel, body));
    contains(&kernel.body, is_wait)
}

/// A loop that may wait costs a yield on the CPU, and slower collectives on CUDA.
#[test]
fn neither_launching_nor_being_launched_is_taken_for_a_wait() {
    let root = ir_of(|ctx, x, y| ctx.parallel_for(1, launch_in_loops(x, y)));
    let waiting = root.members().filter(|member| waits(member));
    assert_eq!(Vec::from_iter(waiting.map(|member| &member.name)), [""; 0]);
}

#[kernel]
fn launch_alike(_: Thread, x: &[u32], y: &mut [u32]) {
    launch!(par(2).con(32), copy(x, y));
    launch_after!(par(x.len()).con(32), copy(&x[1..], &mut y[2..]));
}

#[test]
fn launches_that_are_alike_share_a_child_which_loads_whole_vectors() {
    let root = ir_of(|ctx, x, y| ctx.launch(con(1), launch_alike(&x.part(..2)?, y)));
    let [child] = &root.waves.as_ref().unwrap().children[..] else {
        panic!("{root}");
    };
    let code = warploom_cpu::source(child);
    assert!(code.contains("= load <32 x i32>, ptr %t"), "{code}");
    assert!(
        !code.contains("gather") && !code.contains("scatter"),
        "{code}"
    );
}

#[test]
fn a_kernel_that_launches_nothing_pays_nothing() {
    let ir = |builder: ContextBuilder| {
        let ctx = builder.place(Place::cpu_interp()).build().unwrap();
        let call = copy(&ctx.data(vec![0]), &ctx.data(vec![0]));
        ctx.launch(par(2).con(32), call).unwrap();
        ctx.kernels()[0].source(Language::Ir)
    };
    let unusual = Context::builder().max_depth(0).max_pending(1);
    assert_eq!(ir(unusual.launch_history(9)), ir(Context::builder()));

    let kernel = ir_of(|ctx, x, y| ctx.launch(par(2).con(32), copy(x, y)));
    assert_eq!((kernel.params.len(), kernel.buffers.len()), (0, 2));
    assert!(kernel.waves.is_none());
}
