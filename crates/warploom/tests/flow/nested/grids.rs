//! On a grid, each place runs the descendants of its own blocks.

use warploom::prelude::*;
use warploom::{ErrorKind, LaunchKind, Result};

use super::kernels::{BAD, append_deeply, assert_bad_digit};
use crate::cases::Case;
use crate::checks::{assert_error, assert_like};
use crate::places::{counting, pair};

fn each_index_has_its_descendants_whatever_the_partitioner(case: &Case) -> Result<()> {
    let ctx = case.context().on(&pair(case));
    let x = ctx.data(vec![0; 21]);
    for partitioner in [Partitioner::blocked(), Partitioner::cyclic()] {
        (ctx.partitioned(partitioner)).parallel_for(21, append_deeply([1, 2], &x))?;
    }
    assert_eq!(x.to_vec()?, [1212; 21]);
    ctx.parallel_for(21, append_deeply([BAD, 2], &x))?;
    assert_bad_digit(x.to_vec());
    ctx.finish()
}

#[kernel]
fn describe(t: Thread, out: &mut [[usize; 3]], threads: &Atomic<u32>) {
    out[t.rank()] = [t.rank(), t.size(), t.place()];
    threads.fetch_add(1, Ordering::Relaxed);
}

#[kernel]
fn describe_children(t: Thread, out: &mut [[usize; 3]], threads: &Atomic<u32>) {
    launch!(par(2).con(1), describe(&mut out[2 * t.rank()..], threads));
}

fn a_child_is_a_launch_on_one_place_with_a_root_for_each(case: &Case) -> Result<()> {
    let ctx = case.builder().launch_history(20).build()?.on(&pair(case));
    let (out, threads) = (ctx.data(vec![[9; 3]; 24]), ctx.scalar(0));
    ctx.launch(par(2).par(2).con(3), describe_children(&out, &threads))?;
    assert_eq!(out.to_vec()?, [[0, 2, 0], [1, 2, 0]].repeat(12));
    assert_eq!(threads.get()?, 24);

    let history = ctx.launch_history()?;
    assert_eq!((history.begun, history.completed), (14, 14));
    let roots = (history.records.iter()).filter(|record| record.kind == LaunchKind::Root);
    let children_of = |id| history.records.iter().filter(move |r| r.parent == Some(id));
    let sizes = roots.map(|root| (root.grid.x, children_of(root.id).count()));
    assert_eq!(Vec::from_iter(sizes), [(2, 6); 2]);
    ctx.reset_launch_history()?;
    assert_eq!(ctx.launch_history()?.begun, 0);
    Ok(())
}

#[kernel]
fn add_up(_: Thread, x: &[u32], sum: &mut u32) {
    *sum = x.iter().sum();
}

#[kernel]
fn add_up_around(i: usize, reach: usize, x: &[u32], sums: &mut [u32]) {
    launch!(con(1), add_up(&x[i - 1..i + 1 + reach], &mut sums[i]));
}

fn a_child_has_its_parents_halo(case: &Case) -> Result<()> {
    let ctx = case.builder().place(Place::simulated(2)).build()?;
    let ctx = ctx.partitioned(Partitioner::blocked().halo(1));
    let (x, sums) = (counting(&ctx, 9), ctx.data(vec![0; 9]));
    ctx.parallel_for(1..7, add_up_around(1, &x, &sums))?;
    assert_eq!(sums.to_vec()?, [0, 3, 6, 9, 12, 15, 18, 0, 0]);

    ctx.parallel_for(1..7, add_up_around(2, &x, &sums))?;
    let message = sums.part(1..4)?.to_vec().unwrap_err().to_string();
    let (own, origin) = message.rsplit_once("; ").unwrap();
    assert_like(
        own,
        "kernel `add_up` failed at …: element 5 of `x` is outside this place's part, 0..5; widen the \
         partitioner's halo, or pass it as `replicated()`",
    );
    assert_like(
        origin,
        "launched by `add_up_around` at …, in a launch of `add_up_around`",
    );
    assert!(sums.part(4..7)?.to_vec().is_err());
    ctx.finish()
}

#[kernel]
fn add_up_afterwards(t: Thread, x: &[u32], sum: &mut u32) {
    if t.rank() == 0 {
        launch_after!(con(1), add_up(x, sum));
    }
}

#[kernel]
fn meet_and_add_up(t: Thread, x: &[u32], sum: &mut u32) {
    t.sync();
    launch!(con(1), add_up(x, sum));
}

fn what_would_wait_for_several_places_is_refused(case: &Case) -> Result<()> {
    let grid = pair(case);
    let ctx = case.context().on(&grid);
    let (x, sum) = (counting(&ctx, 5), ctx.scalar(0));
    assert_error(
        ctx.launch(par(4).con(1), add_up_afterwards(&x, &sum)),
        ErrorKind::Unsupported,
        &format!(
            "cannot run `add_up_afterwards` on {grid}: its continuation would have to wait for \
             several places; run it on one, or submit the continuation as the next task"
        ),
    );
    assert_error(
        ctx.launch(con(2).con(1).con(1), meet_and_add_up(&x, &sum)),
        ErrorKind::Unsupported,
        &format!(
            "cannot run `meet_and_add_up` on {grid}: places that meet at a barrier cannot launch \
             kernels; use par for them"
        ),
    );
    assert_eq!(sum.get()?, 0);
    // One block is on one place.
    ctx.launch(con(1), add_up_afterwards(&x, &sum))?;
    assert_eq!(sum.get()?, 10);
    Ok(())
}

run!(in_stream_mode:
    each_index_has_its_descendants_whatever_the_partitioner,
    a_child_is_a_launch_on_one_place_with_a_root_for_each,
    what_would_wait_for_several_places_is_refused,
);
run!([sim_stream sim_graph]: a_child_has_its_parents_halo);
