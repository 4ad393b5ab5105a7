//! Reads of shared memory, scratch memory and `Out` data that nothing has written.

use warploom::prelude::*;

use crate::bugs::zeros;
use Ordering::Relaxed;

#[kernel]
fn taken_for_zero<const MENDED: bool>(t: Thread, x: &[u32]) {
    let mut sums = t.block().shared::<u32, 64>();
    if MENDED {
        sums[t.rank()] = 0;
    }
    sums[t.rank()] += x[t.rank()]; // taken_for_zero
}

#[kernel]
fn last_tile<const MENDED: bool>(t: Thread, x: &[u32], sums: Out<[u32]>) {
    let (mut tile, rank) = (t.block().shared::<u32, 32>(), t.block().rank());
    if t.rank() < x.len() {
        tile[rank] = x[t.rank()];
    } else if MENDED {
        tile[rank] = 0;
    }
    t.block().sync();
    if rank == 0 {
        sums[t.block().index()] = tile.iter().sum(); // last_tile
    }
}

#[kernel]
fn padding<const MENDED: bool>(t: Thread, out: Out<[u32]>) {
    let (mut tile, at) = (t.block().shared::<[u32; 9], 8>(), t.thread_idx());
    tile[at.y][at.x] = 1;
    t.sync();
    let column = if MENDED { (at.x + 1) % 8 } else { at.x + 1 };
    out[t.rank()] = tile[at.y][column]; // padding
}

/// The first warp clears it in time only if that runs first.
#[kernel]
fn cleared_too_late<const MENDED: bool>(t: Thread, out: Out<[u32]>) {
    let next = t.block().shared::<Atomic<u32>, 1>();
    if t.rank() == 0 {
        next[0].store(0, Relaxed);
    }
    if MENDED {
        t.sync();
    }
    out[t.rank()] = next[0].fetch_add(1, Relaxed); // cleared_too_late
}

#[kernel]
fn one_field<const MENDED: bool>(t: Thread, out: &mut u32) {
    let mut pairs = t.block().shared::<(u32, u32), 1>();
    pairs[0].0 = 1;
    *out = if MENDED { pairs[0].0 } else { pairs[0].1 }; // one_field
}

#[kernel]
fn scratch_of_a_grid<const MENDED: bool>(t: Thread, total: &mut u32) {
    let counts = t.storage::<Atomic<u32>>();
    if MENDED && t.rank() == 0 {
        counts[0].store(0, Relaxed);
    }
    t.sync();
    counts[0].fetch_add(1, Relaxed); // scratch_of_a_grid
    t.sync();
    if t.rank() == 0 {
        *total = counts[0].load(Relaxed);
    }
}

#[kernel]
fn scratch_of_a_block<const MENDED: bool>(t: Thread, out: Out<[u32]>) {
    let mut room = t.block().storage::<u32>();
    room[t.rank()] = 1;
    out[t.rank()] = room[t.rank() + if MENDED { 0 } else { 32 }]; // scratch_of_a_block
}

#[kernel]
fn add_to_an_output<const MENDED: bool>(i: usize, x: &[u32], y: Out<[u32]>) {
    if MENDED {
        y[i] = 0;
    }
    y[i] += x[i]; // add_to_an_output
}

#[kernel]
fn fill_inside<const MENDED: bool>([i, j]: [usize; 2], plate: Out<Array<u32, 2>>) {
    if MENDED || [i, j] != [2, 3] {
        plate[[i, j]] = 1;
    }
}

#[kernel]
fn left_by_an_earlier_task(at: [usize; 2], plate: &Array<u32, 2>, total: Reduce<u32, Sum>) {
    total.push(plate[at]); // left_by_an_earlier_task
}

#[kernel]
fn mark_some(t: Thread, len: usize, out: Out<[u32]>) {
    if t.rank() < len {
        out[t.rank()] = 1;
    }
}

#[kernel]
fn add_up(_: Thread, x: &[u32], total: &mut u32) {
    *total = x.iter().sum(); // left_by_a_child
}

#[kernel]
fn left_by_a_child(_: Thread, len: usize, out: Out<[u32]>, total: &mut u32) {
    launch!(con(32), mark_some(len, &mut out));
    launch_after!(con(1), add_up(&out, total)); // left_by_a_child
}

#[test]
fn the_host_finds_all_bits_set_where_nothing_wrote() -> warploom::Result<()> {
    let ctx = crate::bugs::checker(0);
    let x = ctx.data(vec![1; 3]);
    ctx.launch(con(32), mark_some(2, &x))?;
    assert_eq!(x.to_vec()?, [1, 1, u32::MAX]);
    Ok(())
}

#[test]
fn a_fill_or_a_write_by_the_host_counts_and_a_copy_is_no_read() -> warploom::Result<()> {
    let ctx = crate::bugs::checker(0);
    let (x, copy, total) = (zeros(&ctx, 32), zeros(&ctx, 32), ctx.scalar(0));
    let writes: [fn(&Data<[u32]>) -> _; 2] = [|x| x.fill(2), |x| x.write(vec![2; 32])];
    for write in writes {
        ctx.launch(con(32), mark_some(5, &x))?;
        copy.copy_from(&x)?;
        write(&x)?;
        ctx.launch(con(1), add_up(&x, &total))?;
        assert_eq!(total.get()?, 64);
    }
    ctx.finish()
}

bugs! {
    |ctx|
    taken_for_zero: "read of `sums["
        => ctx.launch(con(64), taken_for_zero::<MENDED>(&zeros(ctx, 64)));
    last_tile: "read of `tile[6]`, which nothing has written"
        => ctx.launch(par(3).con(32), last_tile::<MENDED>(&zeros(ctx, 70), &zeros(ctx, 3)));
    padding: "read of `tile[" => ctx.launch(con([8, 8]), padding::<MENDED>(&zeros(ctx, 64)));
    cleared_too_late: "read of `next[0]`"
        => ctx.launch(con(64), cleared_too_late::<MENDED>(&zeros(ctx, 64)));
    one_field: "read of `pairs[0]`" => ctx.launch(con(1), one_field::<MENDED>(&ctx.scalar(0)));
    scratch_of_a_grid: "read of `counts[0]`"
        => ctx.launch(con(2).scratch(1).con(32), scratch_of_a_grid::<MENDED>(&ctx.scalar(0)));
    scratch_of_a_block: "read of `room[32]`"
        => ctx.launch(con(32).scratch(64), scratch_of_a_block::<MENDED>(&zeros(ctx, 32)));
    add_to_an_output: "read of `y["
        => ctx.parallel_for(100, add_to_an_output::<MENDED>(&zeros(ctx, 100), &zeros(ctx, 100)));
    left_by_an_earlier_task: "read of `plate[[2, 3]]`" => {
        let plate = zeros(ctx, 20).reshape([4, 5])?;
        ctx.parallel_for([4, 5], fill_inside::<MENDED>(&plate))?;
        ctx.parallel_for([4, 5], left_by_an_earlier_task(&plate, &ctx.scalar(0)))
    };
    left_by_a_child: "read of `out[31]`" => {
        let len = if MENDED { 32 } else { 31 };
        ctx.launch(con(1), left_by_a_child(len, &zeros(ctx, 32), &ctx.scalar(0)))
    };
}
