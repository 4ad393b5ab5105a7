//! Very many blocks, launches and prints.

use warploom::prelude::*;

use crate::rig::{Rig, add};

#[kernel]
fn sign_in(t: Thread, present: &[Atomic<u32>]) {
    let block = t.block().index();
    present[block / 32].fetch_xor(1 << (block % 32), Ordering::Relaxed);
}

/// A dispatch has at most 64 rows of 32,768.
#[test]
fn each_block_runs_once_at_every_seam_between_dispatches() {
    let Some(Rig { ctx, .. }) = &Rig::new() else {
        return;
    };
    for blocks in [32_768, 65_536 + 32, 65 * 32_768 + 32] {
        let present = ctx.data(vec![0; blocks / 32]);
        ctx.launch(par(blocks).con(1), sign_in(&present)).unwrap();
        assert!(
            present.to_vec() == Ok(vec![u32::MAX; blocks / 32]),
            "{blocks}"
        );
    }
}

#[kernel]
fn locate(t: Thread, out: &mut [u32]) {
    let (block, grid) = (t.block_idx(), t.grid_dim());
    out[block.y * grid.x + block.x] = (block.y * 2 + block.x) as u32;
}

#[test]
fn any_axis_may_have_more_than_65_535() {
    let Some(Rig { ctx, .. }) = &Rig::new() else {
        return;
    };
    let out = ctx.data(vec![0; 140_000]);
    ctx.launch(par([70_000, 2]).con(1), locate(&out)).unwrap();
    assert!(out.to_vec() == Ok((0..140_000).collect()));
}

#[kernel]
fn trip(i: usize, x: &mut [u32]) {
    assert!(i != 5); // trip
    x[0] = 1;
}

/// Running to the end would take hours.
#[test]
fn a_launch_that_has_failed_is_abandoned() {
    let Some(Rig { ctx, .. }) = &Rig::new() else {
        return;
    };
    let x = ctx.data(vec![0]);
    ctx.parallel_for(1 << 44, trip(&x)).unwrap();
    assert!(fault!(x.to_vec(), "trip", "trip").ends_with("index 5"));
}

#[test]
fn a_thousand_tasks_take_a_few_submissions() {
    let Some(Rig { ctx, device, .. }) = &Rig::new() else {
        return;
    };
    let x = ctx.data(vec![0]);
    let thousand = ctx.record(|ctx| (0..1000).try_for_each(|_| ctx.parallel_for(1, add(1, &x))));
    thousand.unwrap().replay().unwrap();
    assert_eq!(x.to_vec(), Ok(vec![1000]));
    let traffic = device.traffic();
    assert!(
        traffic.dispatches == 1000 && traffic.submissions <= 4,
        "{traffic:?}"
    );
}

#[kernel]
fn count_down(t: Thread, rounds: u32, x: &mut [u32]) {
    for _ in 0..rounds {
        let next = x[(t.rank() + 1) % t.size()];
        t.sync();
        x[t.rank()] = next + 1;
        t.sync();
    }
}

#[test]
fn each_grid_barrier_is_a_dispatch_and_many_share_a_submission() {
    let Some(Rig { ctx, device, .. }) = &Rig::new() else {
        return;
    };
    let x = ctx.data(vec![0; 128]);
    ctx.launch(con(4).con(32), count_down(100, &x)).unwrap();
    assert_eq!(x.to_vec(), Ok(vec![100; 128]));
    let traffic = device.traffic();
    assert!(
        traffic.dispatches > 200 && traffic.submissions <= 12,
        "{traffic:?}"
    );
}

#[kernel]
fn chatter(i: usize) {
    println!(">{i}");
}

/// Such a line takes 24 bytes of the 4 MiB.
#[test]
fn prints_beyond_the_room_are_counted() {
    let Some(Rig { ctx, .. }) = &Rig::new() else {
        return;
    };
    let program = || {
        ctx.parallel_for(200_000, chatter())
            .and_then(|()| ctx.finish())
            .unwrap()
    };
    if let Some(written) = crate::child::output_of(&[], program) {
        assert_eq!(written.stdout.matches('>').count(), 174_762);
        assert!(
            written
                .stderr
                .contains("25238 lines that `chatter` printed were dropped")
        );
    }
}
