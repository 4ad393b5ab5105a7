//! Idle actors use nothing, and no message finds them asleep for good.

use std::time::{Duration, Instant};
use std::{fs, thread};

use warploom::Result;
use warploom::prelude::*;

use crate::cases::{Case, another_device, passes_with};
use crate::puppet::*;
use crate::waiting::PATIENCE;

/// For each of Warploom's threads, whether it is running and how often it has left its core.
fn activity() -> Vec<String> {
    let statuses = fs::read_dir("/proc/self/task").unwrap();
    let statuses =
        statuses.filter_map(|task| fs::read_to_string(task.ok()?.path().join("status")).ok());
    let is_telling = |line: &&str| line.starts_with("State:") || line.contains("ctxt_switches");
    let own = statuses.filter(|status| status.starts_with("Name:\twarploom"));
    own.map(|status| status.lines().filter(is_telling).collect())
        .collect()
}

/// The thread that watches launches sleeps only once all have ended, so then the device is idle too.
fn await_sleep() {
    loop {
        let before = activity();
        assert!(!before.is_empty());
        thread::sleep(Duration::from_millis(50));
        if activity() == before && before.iter().all(|thread| thread.contains("sleeping")) {
            return;
        }
    }
}

fn idle_actors_sleep_until_the_host_or_a_kernel_wakes_them(case: &Case) -> Result<()> {
    passes_with(&[], || {
        let ctx = case.context();
        let (senders, near) = (puppets(&ctx, 1)?, puppets(&ctx, 2)?);
        let far = puppets(&ctx.on(&another_device()), 1)?;
        // Nor does mail that cannot be handled keep anything awake.
        near[1].pause(PATIENCE)?;
        near[1].send(Note(0), PATIENCE)?;
        far[0].ask(Flood(near[1].id(), 2 * MAILBOX - 1), PATIENCE)?;
        for receiver in [&near[0], &far[0]] {
            await_sleep();
            senders[0].send(Flood(receiver.id(), 20), PATIENCE)?;
            await_sleep();
            receiver.pause(PATIENCE)?;
        }
        assert_eq!(near.state(PATIENCE)?.to_vec()?, [digest_of(0..20), 0]);
        assert_eq!(far.state(PATIENCE)?.to_vec()?, [digest_of(0..20)]);
        Ok(())
    })
}

#[actor]
fn courier(me: Actor<u32>, _: &(), number: u32, next: ActorId) {
    me.send(next, number).unwrap();
}

/// Nothing but the message before it wakes each courier, and the host waits only on the last.
fn a_message_that_races_the_park_is_handled(ctx: &Context) -> Result<()> {
    let spawn = |ctx: &Context, next| ctx.spawn(con(1), courier(&ctx.data(vec![()]), next));
    let last = spawn(ctx, ActorId::HOST)?;
    let far = spawn(&ctx.on(&another_device()), last[0].id())?;
    let near = spawn(ctx, far[0].id())?;
    let first = spawn(ctx, near[0].id())?;
    let mut random = fastrand::Rng::with_seed(2);
    for number in 0..150 {
        first[0].try_send(number)?;
        assert_eq!(last.receive::<u32>(PATIENCE)?.message, number);
        // A sleep would be too coarse.
        let next = Instant::now() + Duration::from_micros(random.u64(..400));
        while Instant::now() < next {}
    }
    Ok(())
}

/// On CUDA that is more than a green context has streams for.
fn many_groups_that_never_rest_take_turns(case: &Case) -> Result<()> {
    #[actor]
    fn restless(me: Actor<bool>, _: &mut (), goes_on: bool) -> bool {
        goes_on && me.send(me.id(), true).is_ok()
    }

    let whole = case.context();
    let ctx = whole.on(&whole.place().partition(Scope::Split(2))?[0]);
    let spawn = |_| ctx.spawn(con(1), restless(&ctx.data(vec![()])));
    let groups = (0..10).map(spawn).collect::<Result<Vec<_>>>()?;
    for goes_on in [true, false] {
        for group in &groups {
            assert_eq!(group[0].ask(goes_on, PATIENCE)?, goes_on);
        }
    }
    Ok(())
}

run!([cpu_stream cuda_stream]: many_groups_that_never_rest_take_turns);
run!([interp_stream cuda_stream]: idle_actors_sleep_until_the_host_or_a_kernel_wakes_them);
everywhere!(a_message_that_races_the_park_is_handled);
