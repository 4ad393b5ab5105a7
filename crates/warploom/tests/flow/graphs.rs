//! `Mode::Graph` gathers launches, and builds each kind of batch once.

use warploom::prelude::*;
use warploom::{Pending, Result};

use crate::cases::{Case, another_device};
use crate::checks::graph_counts;
use crate::kernels::{add, add_each, add_scalar, append, double, sum};
use crate::waiting::{block_on, wait_until};

fn runs(ctx: &Context) -> u64 {
    let all = ctx.counters();
    all.graphs_built + all.graphs_updated + all.graphs_reused
}

fn nothing_starts_before_a_flush_a_read_or_another_kind_of_task(case: &Case) -> Result<()> {
    type Trigger = fn(&Context, &Data<[u32]>) -> Result<()>;
    let triggers: [Trigger; 7] = [
        |ctx, _| ctx.flush(),
        |ctx, _| ctx.finish(),
        |_, x| x.to_vec().map(drop),
        |_, x| {
            drop::<Pending<_>>(x.to_vec_async());
            Ok(())
        },
        |ctx, _| ctx.host_task((), |()| {}),
        |ctx, x| ctx.timed().parallel_for(1, add(0, x)),
        |ctx, x| ctx.on(&another_device()).timed().parallel_for(1, add(0, x)),
    ];
    let ctx = case.context();
    let x = ctx.data(vec![0]);
    // Once it is compiled, only the batch holds a launch back.
    ctx.parallel_for(1, add(0, &x))?;
    ctx.finish()?;
    for (before, trigger) in (1..).zip(triggers) {
        ctx.parallel_for(1, add(1, &x))?;
        ctx.parallel_for(1, add(1, &x))?;
        assert_eq!(runs(&ctx), before);
        trigger(&ctx, &x)?;
        wait_until(|| runs(&ctx) == before + 1);
        block_on(ctx.finish_async())?;
    }
    assert_eq!(x.to_vec()?, [14]);
    Ok(())
}

fn a_full_window_starts_by_itself(case: &Case) -> Result<()> {
    let ctx = case.context();
    let x = ctx.data(vec![0]);
    for _ in 0..1023 {
        ctx.parallel_for(1, add(1, &x))?;
    }
    wait_until(|| ctx.counters().compiles == 1);
    assert_eq!((runs(&ctx), ctx.counters().bytes_uploaded), (0, 0));
    ctx.parallel_for(1, add(1, &x))?;
    wait_until(|| runs(&ctx) == 1);
    assert_eq!(x.to_vec()?, [1024]);
    Ok(())
}

fn ten_equal_graphs_instantiate_once(case: &Case) -> Result<()> {
    let ctx = case.context();
    let (x, y) = (ctx.data(vec![0; 100]), ctx.data(vec![0; 100]));
    for _ in 0..10 {
        ctx.parallel_for(100, add(1, &x))?;
        ctx.parallel_for(100, add_each(&x, &y))?;
        ctx.flush()?;
    }
    assert_eq!(y.to_vec()?, [55; 100]);
    assert_eq!(graph_counts(&ctx), [1, 0, 9]);
    Ok(())
}

fn so_do_ten_with_scratch_memory(case: &Case) -> Result<()> {
    const LEN: usize = 40_000;
    let ctx = case.context();
    let (x, total, all) = (ctx.data(vec![1; LEN]), ctx.scalar(0), ctx.data(vec![0]));
    for _ in 0..10 {
        ctx.parallel_for(LEN, sum(&x, &total))?;
        ctx.parallel_for(LEN, sum(&x, &total).accumulate(&total))?;
        ctx.parallel_for(1, add_scalar(&total, &all))?;
        ctx.flush()?;
    }
    assert_eq!(all.to_vec()?, [20 * LEN as u32]);
    assert_eq!(graph_counts(&ctx), [1, 0, 9]);
    Ok(())
}

fn other_values_sizes_and_data_only_update_a_graph(case: &Case) -> Result<()> {
    let ctx = case.context();
    let (x, y) = (ctx.data(vec![0; 2000]), ctx.data(vec![0; 3]));
    let batches = [
        (1, 1, &x),
        (1, 2, &x),
        (2000, 2, &x),
        (3, 2, &y),
        (3, 2, &y),
    ];
    for (len, digit, data) in batches {
        ctx.parallel_for(len, append(digit, data))?;
        ctx.parallel_for(len, add(1, data))?;
        ctx.finish()?;
    }
    assert_eq!(
        (&x.to_vec()?[..2], y.to_vec()?),
        (&[233, 3][..], vec![33; 3])
    );
    assert_eq!(graph_counts(&ctx), [1, 3, 1]);
    Ok(())
}

fn the_same_kernels_with_other_dependencies_are_another_graph(case: &Case) -> Result<()> {
    let ctx = case.context();
    let [a, b, c] = [1, 0, 0].map(|n| ctx.data(vec![n]));
    for _ in 0..3 {
        for (source, expected) in [(&a, 2), (&b, 4)] {
            ctx.parallel_for(1, double(&a, &b))?;
            ctx.parallel_for(1, double(source, &c))?;
            assert_eq!(c.to_vec()?, [expected]);
        }
    }
    assert_eq!(graph_counts(&ctx), [2, 0, 4]);
    Ok(())
}

fn a_batch_ends_where_the_device_changes(case: &Case) -> Result<()> {
    let ctx = case.context();
    let (x, other) = (ctx.data(vec![0]), ctx.on(&another_device()));
    for (digit, ctx) in (1..).zip([&ctx, &ctx, &other, &other, &ctx]) {
        ctx.parallel_for(1, append(digit, &x))?;
    }
    assert_eq!(x.to_vec()?, [12_345]);
    assert_eq!(graph_counts(&ctx), [3, 0, 0]);
    Ok(())
}

fn stream_mode_builds_no_graph(case: &Case) -> Result<()> {
    let ctx = case.context();
    ctx.parallel_for(1, add(1, &ctx.data(vec![0])))?;
    ctx.flush()?;
    assert_eq!(graph_counts(&ctx), [0; 3]);
    Ok(())
}

run!(in_graph_mode:
    nothing_starts_before_a_flush_a_read_or_another_kind_of_task,
    a_full_window_starts_by_itself,
    ten_equal_graphs_instantiate_once,
    so_do_ten_with_scratch_memory,
    other_values_sizes_and_data_only_update_a_graph,
    the_same_kernels_with_other_dependencies_are_another_graph,
    a_batch_ends_where_the_device_changes,
);
run!(in_stream_mode: stream_mode_builds_no_graph);
