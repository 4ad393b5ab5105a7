//! A failure spoils a task's outputs and what is computed from them, until they are overwritten.
//! All other data is intact.

use std::sync::Arc;

use warploom::cuda::Code;
use warploom::prelude::*;
use warploom::{Error, ErrorKind, Result};

use crate::cases::{Case, another_device};
use crate::checks::{assert_error, assert_error_like, assert_fault};
use crate::child::output_of;
use crate::kernels::{add, add_each, add_scalar, append, count_from, double, fail, sum};
use crate::waiting::Gate;

/// Has `spoil` fail on some data, follows the error along every kind of task, and returns it.
fn follow(ctx: &Context, spoil: impl Fn(&Data<[u32]>) -> Result<()>) -> Result<Error> {
    let [x, bystander] = [7, 0].map(|n| ctx.data(vec![n; 4]));
    let [before, launched, far, replayed, on_host, copied] = [(); 6].map(|()| ctx.data(vec![0; 4]));
    let (total, overwritten) = (ctx.scalar(0), ctx.data(vec![0; 4]));
    let recording = ctx.record(|ctx| {
        ctx.parallel_for(4, add(1, &bystander))?;
        ctx.parallel_for(4, double(&launched, &replayed))
    })?;
    // With this shut, all that follows is queued before anything fails.
    let gate = Gate::holding(ctx, x.in_out())?;
    ctx.parallel_for(4, double(&x, &before))?;
    spoil(&x)?;
    ctx.parallel_for(4, double(&x, &launched))?;
    ctx.parallel_for(4, double(&x, &overwritten))?;
    ctx.parallel_for(4, add_each(&before, &bystander))?;
    ctx.parallel_for(4, count_from(0, &overwritten))?;
    recording.replay()?;
    ctx.parallel_for(4, sum(&replayed, &total))?;
    ctx.on(&another_device())
        .parallel_for(4, add_scalar(&total, &far))?;
    ctx.host_task((far.input(), on_host.output()), |_| unreachable!())?;
    copied.copy_from(&on_host)?;
    gate.open();

    let error = copied.to_vec().unwrap_err();
    for spoilt in [&x, &launched, &far, &replayed, &on_host] {
        assert_eq!(spoilt.to_vec(), Err(error.clone()));
    }
    assert_eq!(
        (before.to_vec()?, bystander.to_vec()?),
        (vec![14; 4], vec![15; 4])
    );
    assert_eq!(overwritten.to_vec()?, [0, 1, 2, 3]);
    ctx.finish()?;

    ctx.parallel_for(4, add(1, &launched))?;
    assert_eq!(launched.to_vec(), Err(error.clone()));
    launched.write(vec![1; 4])?;
    recording.replay()?;
    ctx.parallel_for(4, sum(&replayed, &total))?;
    assert_eq!(total.get()?, 8);
    ctx.finish().map(|()| error)
}

fn a_fault_follows_the_data(case: &Case) -> Result<()> {
    let ctx = case.context();
    let error = follow(&ctx, |x| ctx.parallel_for(1, fail(7, x)))?;
    assert_fault(Err::<(), _>(error), 7);
    Ok(())
}

fn a_panic_follows_the_data(case: &Case) -> Result<()> {
    let ctx = case.context();
    let error = follow(&ctx, |x| {
        (ctx.named("parse")).host_task(x.in_out(), |x| panic!("no {} here", x[0]))
    })?;
    assert_error(
        Err::<(), _>(error),
        ErrorKind::Panic,
        "task `parse` panicked: no 7 here",
    );
    Ok(())
}

fn a_failed_compile_follows_the_data(case: &Case) -> Result<()> {
    let ctx = case.hooked(|device| {
        device.before_compile = Arc::new(|kernel| match &*kernel.name {
            "append" => Err(warploom_hal::Error::Compile("no room".to_owned())),
            _ => Ok(()),
        });
    });
    let error = follow(&ctx, |x| ctx.parallel_for(4, append(1, x)))?;
    let message = format!("cannot compile `append` for {}: no room", case.place);
    assert_error(Err::<(), _>(error), ErrorKind::Compile, &message);
    Ok(())
}

fn a_lack_of_memory_follows_the_data(case: &Case) -> Result<()> {
    let ctx = case.hooked(|device| {
        device.before_allocate = Arc::new(|&bytes| match bytes {
            4000 => Err(warploom_hal::Error::OutOfMemory { bytes }),
            _ => Ok(()),
        });
    });
    let error = follow(&ctx, |x| {
        ctx.parallel_for(4, add_each(&ctx.data(vec![0; 1000]), x))
    })?;
    let message = format!("cannot … {}: out of memory for 4000 bytes", case.place);
    assert_error_like(Err::<(), _>(error), ErrorKind::OutOfMemory, &message);
    Ok(())
}

fn two_faults_keep_to_their_own_data(case: &Case) -> Result<()> {
    let ctx = case.context();
    let data = [1, 2, 0].map(|n| ctx.data(vec![n]));
    for code in [1, 2] {
        data.iter()
            .try_for_each(|x| ctx.parallel_for(1, fail(code, x)))?;
    }
    assert_fault(data[1].to_vec(), 2);
    assert_fault(data[0].to_vec(), 1);
    assert_eq!(data[2].to_vec()?, [0]);
    ctx.finish()
}

#[kernel]
fn spin(i: usize, x: &[u32], laps: &[Atomic<u32>]) {
    loop {
        if x[i] != 7 {
            break;
        }
        laps[0].fetch_add(1, Ordering::Relaxed);
    }
}

fn a_queued_task_skips_when_its_input_is_spoilt(case: &Case) -> Result<()> {
    let ctx = case.context();
    let (x, laps) = (ctx.data(vec![0]), ctx.data(vec![0]));
    for start in [0, 7] {
        x.fill(start)?;
        ctx.parallel_for(1, fail(7, &x))?;
        ctx.parallel_for(1, spin(&x, &laps))?;
        _ = ctx.finish();
    }
    assert_fault(laps.to_vec(), 7);
    Ok(())
}

fn a_lost_device_takes_only_the_data_that_it_alone_held(case: &Case) -> Result<()> {
    const TRAP: &str = r#"extern "C" __global__ void trap(unsigned* x) { __trap(); }"#;
    let assert_lost = |result: Result<Vec<u32>>| {
        let error = result.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Device, "{error}");
        let message = error.to_string();
        let lost = "the device is lost, and with it all data held only there";
        assert!(
            message.contains("cuda:0") && message.contains(lost),
            "{message}"
        );
    };
    let program = || -> Result<()> {
        let ctx = case.context();
        let [input, only_there, read_back, victim] = [1, 0, 0, 0].map(|n| ctx.data(vec![n]));
        ctx.parallel_for(1, double(&input, &only_there))?;
        ctx.parallel_for(1, double(&input, &read_back))?;
        assert_eq!(read_back.to_vec()?, [2]);
        ctx.finish()?;
        // SAFETY: the kernel has this parameter, and touches nothing.
        unsafe {
            let trap = ctx.load(Code::Cuda(TRAP), "trap")?;
            ctx.launch_foreign(con(1), trap.call((victim.in_out(),)))?;
        }
        assert_lost(victim.to_vec());
        assert_lost(only_there.to_vec());
        ctx.on(&Place::cpu())
            .parallel_for(1, add_each(&input, &read_back))?;
        assert_eq!(read_back.to_vec()?, [3]);
        ctx.parallel_for(1, double(&input, &victim))?;
        assert_lost(victim.to_vec());
        Ok(())
    };
    // A process never gets the device back.
    output_of(&[], || program().unwrap());
    Ok(())
}

run!(everywhere:
    a_fault_follows_the_data,
    a_panic_follows_the_data,
    a_failed_compile_follows_the_data,
    two_faults_keep_to_their_own_data,
    a_queued_task_skips_when_its_input_is_spoilt,
);
run!(on_devices: a_lack_of_memory_follows_the_data);
run!(on_cuda: a_lost_device_takes_only_the_data_that_it_alone_held);
