//! Other work goes on beside actors that never rest.

use std::sync::atomic::Ordering::Relaxed;

use warploom::Result;
use warploom::actor::Actors;
use warploom::prelude::*;

use crate::cases::{Case, passes_with};
use crate::harness::context;
use crate::puppet::{Flood, MAILBOX, Read, Take, digest_of, puppets};
use crate::waiting::PATIENCE;

/// Passes a count round its group for ever. A count of 0 only asks for the last that it saw.
#[actor]
fn runner(me: Actor<u64>, last: &mut u64, count: u64) -> u64 {
    if count > 0 {
        *last = count;
        _ = me.send(me.peer((me.index() + 1) % me.group_size()), count + 1);
    }
    *last
}

pub struct Race(Actors<u64, u64, [u64]>);

impl Race {
    pub fn start(ctx: &Context) -> Result<Self> {
        let runners = ctx.spawn(con(1), runner(&ctx.data(vec![0; 2])))?;
        runners[0].ask(1, PATIENCE)?;
        Ok(Self(runners))
    }

    pub fn assert_it_goes_on(&self) -> Result<()> {
        let before = self.0[0].ask(0, PATIENCE)?;
        while self.0[0].ask(0, PATIENCE)? == before {}
        let counts = self.0.state(PATIENCE)?.to_vec()?;
        assert_eq!((counts[0] % 2, counts[0].abs_diff(counts[1])), (1, 1));
        Ok(())
    }
}

#[kernel]
fn double(i: usize, x: &mut [u32]) {
    x[i] *= 2;
}

#[kernel]
fn roll_call(t: Thread, counts: &[Atomic<u32>]) {
    counts[0].fetch_add(1, Relaxed);
    t.sync();
    counts[1].fetch_add(
        u32::from(counts[0].load(Relaxed) as usize == t.size()),
        Relaxed,
    );
}

fn assert_a_task_runs(ctx: &Context, len: usize) -> Result<()> {
    let x = ctx.data(vec![21; len]);
    ctx.parallel_for(len, double(&x))?;
    assert_eq!(x.to_vec()?, vec![42; len]);
    Ok(())
}

fn kernels_compile_and_memory_is_freed(case: &Case) -> Result<()> {
    let ctx = context(case);
    let race = Race::start(&ctx)?;
    for len in [1, 1 << 18, 1000] {
        assert_a_task_runs(&ctx, len)?;
    }
    race.assert_it_goes_on()
}

fn a_cooperative_launch_has_the_whole_device(case: &Case) -> Result<()> {
    let ctx = context(case);
    let (race, counts) = (Race::start(&ctx)?, ctx.data(vec![0; 2]));
    let held = ctx.occupancy(con(Auto).con(256), &roll_call(&counts))?;
    let blocks = (held.processors * held.blocks_per_processor) as usize;
    ctx.launch(con(blocks).con(256), roll_call(&counts))?;
    assert_eq!(counts.to_vec()?, [256 * blocks as u32; 2]);
    race.assert_it_goes_on()
}

fn a_second_context_comes_and_goes(case: &Case) -> Result<()> {
    let race = Race::start(&context(case))?;
    let second = context(case);
    let second_race = Race::start(&second)?;
    assert_a_task_runs(&second, 1000)?;
    second_race.assert_it_goes_on()?;
    drop((second_race, second));
    race.assert_it_goes_on()
}

fn a_host_task_asks_an_actor(ctx: &Context) -> Result<()> {
    let (Race(runners), seen) = (Race::start(ctx)?, ctx.scalar(0));
    ctx.host_task(seen.in_out(), move |seen| {
        *seen = runners[0].ask(0, PATIENCE).unwrap()
    })?;
    assert_eq!(seen.get()? % 2, 1);
    Ok(())
}

fn one_worker_is_enough(case: &Case) -> Result<()> {
    passes_with(&[("WARPLOOM_WORKERS", "1")], || {
        let ctx = case.context();
        let (race, senders, takers) = (Race::start(&ctx)?, puppets(&ctx, 1)?, puppets(&ctx, 1)?);
        let mut taker = takers[0].try_ask(Take(MAILBOX + 100))?;
        (0..MAILBOX).try_for_each(|_| takers[0].send(Read, PATIENCE).map(drop))?;
        assert_a_task_runs(&ctx, 1000)?;
        senders[0].send(Flood(takers[0].id(), 100), PATIENCE)?;
        assert_eq!(taker.wait(PATIENCE)?, digest_of(0..100));
        race.assert_it_goes_on()
    })
}

everywhere!(a_host_task_asks_an_actor);
run!(everywhere: kernels_compile_and_memory_is_freed);
run!(in_stream_mode: a_second_context_comes_and_goes, a_cooperative_launch_has_the_whole_device);
run!([interp_stream]: one_worker_is_enough);
