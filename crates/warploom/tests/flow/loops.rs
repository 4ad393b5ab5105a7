//! A recording replays while a flag holds: on its device if it can, and else from the host.

use std::sync::Arc;

use warploom::prelude::*;
use warploom::{Capability, ErrorKind, LoopDriver, Recording, Result};

use crate::cases::{Case, another_device};
use crate::checks::{assert_error, assert_fault, assert_invalid, assert_moved};
use crate::kernels::{add, add_scalar, count_from, double, fail, is_below, sum};
use crate::waiting::Gate;

/// A loop that counts `n` up to 5.
struct Counting {
    n: Data<[u32]>,
    again: Data<bool>,
}

impl Counting {
    fn new(ctx: &Context) -> Self {
        let (n, again) = (ctx.data(vec![0]), ctx.scalar(true));
        Self { n, again }
    }

    /// Each round ends with the tasks of `more`.
    fn record(&self, ctx: &Context, more: impl Fn(&Context) -> Result<()>) -> Result<Recording> {
        ctx.record(|ctx| {
            ctx.parallel_for(1, add(1, &self.n))?;
            ctx.parallel_for(1, is_below(5, &self.n, &self.again))?;
            more(ctx)
        })
    }

    /// Runs it from 0, and gives the reason why the host had to drive it.
    fn reason_with(&self, ctx: &Context, more: impl Fn(&Context) -> Result<()>) -> Result<String> {
        self.n.fill(0)?;
        self.again.set(true)?;
        let driver = self.record(ctx, more)?.replay_while(&self.again)?;
        assert_eq!(self.n.to_vec()?, [5]);
        match driver {
            LoopDriver::Host { reason, .. } => Ok(reason),
            other => panic!("driven by {other:?}"),
        }
    }
}

fn a_loop_of_launches_needs_no_help_from_the_host(case: &Case) -> Result<()> {
    let ctx = case.context();
    let counting = Counting::new(&ctx);
    let recording = counting.record(&ctx, |_| Ok(()))?;
    let gate = Gate::holding(&ctx, counting.n.in_out())?;
    assert_eq!(recording.replay_while(&counting.again)?, LoopDriver::Device);
    drop(recording);
    ctx.parallel_for(1, add(100, &counting.n))?;
    gate.open();
    assert_moved(case, &ctx, [5, 0]);
    assert_eq!(
        (counting.n.to_vec()?, counting.again.get()?),
        (vec![105], false)
    );
    Ok(())
}

fn a_loop_holds_reductions_and_can_be_run_again(case: &Case) -> Result<()> {
    const LEN: usize = 40_000;
    let ctx = case.context();
    let (counting, ones) = (Counting::new(&ctx), ctx.data(vec![1; LEN]));
    let (total, all) = (ctx.empty(())?, ctx.data(vec![0]));
    let recording = counting.record(&ctx, |ctx| {
        ctx.parallel_for(LEN, sum(&ones, &total))?;
        ctx.parallel_for(1, add_scalar(&total, &all))
    })?;
    recording.replay()?;
    recording.replay_while(&counting.again)?;
    counting.n.fill(3)?;
    counting.again.set(true)?;
    recording.replay_while(&counting.again)?;
    assert_eq!(all.to_vec()?, [7 * LEN as u32]);
    Ok(())
}

fn the_host_drives_what_a_device_cannot_and_says_why(case: &Case) -> Result<()> {
    let ctx = case.context();
    let (counting, x) = (Counting::new(&ctx), ctx.data(vec![0]));
    let reasons = [
        counting.reason_with(&ctx, |ctx| {
            ctx.named("log").host_task(x.in_out(), |x| x[0] += 1)
        })?,
        counting.reason_with(&ctx, |ctx| ctx.timed().parallel_for(1, add(1, &x)))?,
        counting.reason_with(&ctx, |ctx| {
            ctx.on(&another_device()).parallel_for(1, add(1, &x))
        })?,
    ];
    let on_both = format!("it has tasks on both {} and sim:1", case.place);
    assert_eq!(
        reasons,
        [
            "its task `log` runs on the host",
            "its task `add` is timed",
            &on_both
        ]
    );
    assert_eq!(x.to_vec()?, [15]);

    let lack = || vec![(Capability::DeviceLoops, "its driver is old".to_owned())];
    let old = case.hooked(move |device| device.info.lacks = lack());
    let refusal = format!("cannot use {}: its driver is old", old.place());
    let required = old.require(Capability::DeviceLoops);
    assert_error(required, ErrorKind::Unsupported, &refusal);
    assert_eq!(
        Counting::new(&old).reason_with(&old, |_| Ok(()))?,
        "its driver is old"
    );
    Ok(())
}

fn a_loop_of_no_rounds_leaves_values_and_errors_as_they_were(case: &Case) -> Result<()> {
    let ctx = case.context();
    let (counting, sound, spoilt) = (Counting::new(&ctx), ctx.data(vec![3]), ctx.data(vec![7]));
    ctx.parallel_for(1, fail(7, &spoilt))?;
    let recording = counting.record(&ctx, |ctx| {
        ctx.parallel_for(1, count_from(1, &sound))?;
        ctx.parallel_for(1, count_from(2, &spoilt))
    })?;
    counting.again.set(false)?;
    recording.replay_while(&counting.again)?;
    assert_eq!((counting.n.to_vec()?, sound.to_vec()?), (vec![0], vec![3]));
    assert_fault(spoilt.to_vec(), 7);
    counting.again.set(true)?;
    recording.replay_while(&counting.again)?;
    assert_eq!((sound.to_vec()?, spoilt.to_vec()?), (vec![1], vec![2]));
    Ok(())
}

fn a_loop_of_no_rounds_does_not_write_what_was_unwritten(case: &Case) -> Result<()> {
    let ctx = case.context();
    let (counting, x) = (Counting::new(&ctx), ctx.empty(1)?.named("x"));
    let recording = counting.record(&ctx, |ctx| ctx.parallel_for(1, count_from(1, &x)))?;
    counting.again.set(false)?;
    recording.replay_while(&counting.again)?;
    let message = x.to_vec().unwrap_err().to_string();
    assert!(message.contains("nothing has written `x`"), "{message}");
    Ok(())
}

/// The flag does not depend on the task that fails, and would hold for ever.
fn a_fault_stops_a_loop_on_the_device(case: &Case) -> Result<()> {
    let ctx = case.context();
    let (n, input, again) = (ctx.data(vec![0]), ctx.data(vec![1]), ctx.scalar(true));
    let endless = ctx.record(|ctx| {
        ctx.parallel_for(1, is_below(2, &input, &again))?;
        ctx.parallel_for(1, add(1, &n))?;
        ctx.parallel_for(1, fail(3, &n))
    })?;
    assert_eq!(endless.replay_while(&again)?, LoopDriver::Device);
    // With a spoilt flag, the second does not start.
    endless.replay_while(&again)?;
    assert_fault(n.to_vec(), 3);
    assert_fault(again.get(), 3);
    assert_eq!(input.to_vec()?, [1]);
    ctx.finish()
}

fn a_panic_stops_a_loop_on_the_host(case: &Case) -> Result<()> {
    let ctx = case.context();
    let counting = Counting::new(&ctx);
    let recording = counting.record(&ctx, |ctx| {
        ctx.host_task(counting.n.input(), |n| assert!(n[0] < 3, "too many"))
    })?;
    let looped = recording.replay_while(&counting.again);
    assert_error(
        looped,
        ErrorKind::Panic,
        "task `host task` panicked: too many",
    );
    assert_eq!(counting.n.to_vec()?, [3]);
    ctx.finish()
}

fn a_failed_compile_stops_a_loop(case: &Case) -> Result<()> {
    let ctx = case.hooked(|device| {
        device.before_compile = Arc::new(|kernel| match &*kernel.name {
            "double" => Err(warploom_hal::Error::Compile("no room".to_owned())),
            _ => Ok(()),
        });
    });
    let (counting, x) = (Counting::new(&ctx), ctx.data(vec![0]));
    let recording = counting.record(&ctx, |ctx| ctx.parallel_for(1, double(&counting.n, &x)))?;
    recording.replay_while(&counting.again)?;
    let message = format!("cannot compile `double` for {}: no room", case.place);
    assert_error(x.to_vec(), ErrorKind::Compile, &message);
    ctx.finish()
}

fn a_loop_that_could_never_end_is_refused(case: &Case) -> Result<()> {
    let ctx = case.context();
    let recording = Counting::new(&ctx).record(&ctx, |_| Ok(()))?;
    for (recording, ctx) in [
        (recording, &ctx),
        (ctx.record(|_| Ok(()))?, &case.context()),
    ] {
        assert_invalid(
            recording.replay_while(&ctx.scalar(true).named("go")),
            "cannot loop on `go`: no task in the recording writes it, so the loop could never end",
        );
    }
    Ok(())
}

run!(everywhere:
    a_loop_of_launches_needs_no_help_from_the_host,
    a_loop_holds_reductions_and_can_be_run_again,
    the_host_drives_what_a_device_cannot_and_says_why,
    a_loop_of_no_rounds_leaves_values_and_errors_as_they_were,
    a_loop_of_no_rounds_does_not_write_what_was_unwritten,
    a_fault_stops_a_loop_on_the_device,
    a_panic_stops_a_loop_on_the_host,
    a_failed_compile_stops_a_loop,
);
run!([cpu_stream]: a_loop_that_could_never_end_is_refused);
