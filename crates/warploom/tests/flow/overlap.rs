//! Independent tasks run together. Each test would hang if they did not.

use std::fmt;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, mpsc};

use parking_lot::Mutex;
use warploom::Result;
use warploom::cuda::Code;
use warploom::prelude::*;

use crate::cases::Case;
use crate::child::output_of;
use crate::driver::Memory;
use crate::kernels::{add, add_each, count_from, double};
use crate::waiting::{Gate, Meeting, wait_until};

fn host_tasks_that_read_the_same_data_meet(case: &Case) -> Result<()> {
    let (ctx, meeting) = (case.context(), Arc::new(Meeting::of(8)));
    let (x, seen) = (ctx.data(vec![1]), ctx.data(vec![0; 8]));
    ctx.parallel_for(1, add(1, &x))?;
    for reader in 0..8 {
        let meeting = Arc::clone(&meeting);
        ctx.host_task((x.input(), seen.at(reader)?.output()), move |(x, seen)| {
            meeting.attend();
            *seen = x[0];
        })?;
    }
    ctx.parallel_for(1, add(1, &x))?;
    assert_eq!((seen.to_vec()?, x.to_vec()?), (vec![2; 8], vec![3]));
    Ok(())
}

fn a_kernel_passes_a_reader_and_the_writer_behind_it(case: &Case) -> Result<()> {
    let ctx = case.context();
    let (x, y) = (ctx.data(vec![1]), ctx.empty(1)?);
    let reader = Gate::holding(&ctx, x.input())?;
    ctx.parallel_for(1, double(&x, &y))?;
    // A graph starts as a whole.
    ctx.flush()?;
    ctx.parallel_for(1, add(5, &x))?;
    ctx.flush()?;
    ctx.parallel_for(1, add(1, &y))?;
    assert_eq!(y.to_vec()?, [3]);
    reader.open();
    assert_eq!(x.to_vec()?, [6]);
    Ok(())
}

/// Printing it holds the printing kernel until a second has got as far.
#[derive(Clone, Copy, Element)]
struct Greeting(u32);

impl fmt::Display for Greeting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        static MEETING: Meeting = Meeting::of(2);
        MEETING.attend();
        write!(f, "kernel {} met the other", self.0)
    }
}

#[kernel]
fn greet(i: usize, greeting: Greeting, x: &[u32], y: Out<[u32]>) {
    println!("{greeting}");
    y[i] = x[i];
}

fn two_kernels_meet_on_the_worker_pool(case: &Case) -> Result<()> {
    let written = output_of(&[("WARPLOOM_WORKERS", "2")], || {
        let ctx = case.context();
        let x = ctx.data(vec![1]);
        for n in [1, 2] {
            let call = greet(Greeting(n), &x, &ctx.data(vec![0]));
            ctx.parallel_for(1, call).unwrap();
        }
        ctx.finish().unwrap();
    });
    if let Some(written) = written {
        assert_eq!(written.stdout.matches("met the other").count(), 2);
    }
    Ok(())
}

const MEET: &str = r#"extern "C" __global__ void meet(unsigned* arrived, const unsigned* x, unsigned* met) {
    atomicAdd(arrived, *x);
    for (int tries = 0; tries < 1 << 26 && atomicAdd(arrived, 0u) < 2; ++tries) {}
    *met = atomicAdd(arrived, 0u);
}"#;

/// In a process of its own, where no other test's call makes the driver wait for the first kernel.
fn a_running_kernel_is_met_by_copies_and_another_kernel(case: &Case) -> Result<()> {
    output_of(&[], || launch_two_that_meet(case).unwrap());
    Ok(())
}

fn launch_two_that_meet(case: &Case) -> Result<()> {
    let (ctx, arrived) = (case.context(), Memory::holding(&[0]));
    let (x, met) = (ctx.data(vec![0]), [ctx.scalar(0_u32), ctx.scalar(0)]);
    let copy = ctx.data(vec![0]);
    // Nothing is left to allocate or load while the first kernel waits.
    ctx.parallel_for(1, add(1, &x))?;
    copy.copy_from(&x)?;
    met.iter().try_for_each(|met| met.set(0))?;
    assert_eq!(copy.to_vec()?, [1]);
    ctx.finish()?;
    // SAFETY: the kernel has these parameters, and `arrived` is never freed.
    unsafe {
        let (meet, arrived) = (ctx.load(Code::Cuda(MEET), "meet")?, arrived.first() as u64);
        ctx.launch_foreign(con(1), meet.call((arrived, x.input(), met[0].output())))?;
        // The second needs a download and an upload, while the first is running.
        copy.write(x.to_vec()?)?;
        ctx.launch_foreign(con(1), meet.call((arrived, copy.input(), met[1].output())))?;
    }
    ctx.finish()?;
    assert_eq!([met[0].get()?, met[1].get()?], [2, 2]);
    Ok(())
}

fn a_slow_compile_holds_up_only_the_tasks_that_need_it(case: &Case) -> Result<()> {
    let (finish_compile, slow) = mpsc::channel::<()>();
    let slow = Arc::new(Mutex::new(slow));
    let ctx = case.hooked(move |device| {
        let slow = Arc::clone(&slow);
        device.before_compile = Arc::new(move |kernel| {
            if kernel.name == "double" {
                _ = slow.lock().recv();
            }
            Ok(())
        });
    });
    let [input, held, free] = [(); 3].map(|()| ctx.data(vec![0]));
    ctx.parallel_for(1, add(1, &input))?;
    assert_eq!(input.to_vec()?, [1]);
    ctx.parallel_for(1, double(&input, &held))?;
    ctx.parallel_for(1, add(1, &free))?;
    assert_eq!((free.to_vec()?, input.to_vec()?), (vec![1], vec![1]));
    // This one is compiled, but must not overtake the held task that reads `input`.
    ctx.parallel_for(1, add(1, &input))?;
    drop(finish_compile);
    assert_eq!((held.to_vec()?, input.to_vec()?), (vec![2], vec![2]));
    Ok(())
}

/// The waits among 120 tasks, each of which adds one of `len` data to the next.
fn waits_in_a_ring(case: &Case, len: usize) -> Result<u64> {
    let ctx = case.context();
    let ring = (0..len).map(|_| ctx.empty(1)).collect::<Result<Vec<_>>>()?;
    ring.iter()
        .try_for_each(|x| ctx.parallel_for(1, count_from(0, x)))?;
    ctx.parallel_for(1, add_each(&ring[0], &ring[1]))?;
    ctx.finish()?;
    let before = ctx.counters().waits;
    for task in 0..120 {
        ctx.parallel_for(1, add_each(&ring[task % len], &ring[(task + 1) % len]))?;
    }
    ctx.finish()?;
    Ok(ctx.counters().waits - before)
}

/// Each task depends on the one before it through two data, and on the one before that through one.
fn a_task_waits_once_for_what_it_depends_on_thrice(case: &Case) -> Result<()> {
    let waits = waits_in_a_ring(case, 2)?;
    assert!(waits < 120, "{waits} waits");
    Ok(())
}

fn a_chain_stays_on_one_stream_and_never_waits(case: &Case) -> Result<()> {
    assert_eq!(
        (waits_in_a_ring(case, 2)?, waits_in_a_ring(case, 3)?),
        (0, 0)
    );
    Ok(())
}

fn submission_runs_no_more_than_a_window_ahead(case: &Case) -> Result<()> {
    let (ctx, submitted) = (case.context(), Arc::new(AtomicU64::new(0)));
    let lead = ctx.scalar(0);
    for task in 0..3000 {
        let so_far = Arc::clone(&submitted);
        ctx.host_task(lead.in_out(), move |lead| {
            let so_far = || so_far.load(Ordering::Relaxed);
            wait_until(|| so_far() >= 1024);
            *lead = so_far().saturating_sub(task).max(*lead);
        })?;
        submitted.fetch_add(1, Ordering::Relaxed);
    }
    assert_eq!(lead.get()?, 1024);
    Ok(())
}

run!(everywhere:
    host_tasks_that_read_the_same_data_meet,
    a_kernel_passes_a_reader_and_the_writer_behind_it,
);
run!(in_stream_mode:
    a_slow_compile_holds_up_only_the_tasks_that_need_it,
);
run!([cpu_stream cpu_graph sim_stream]: two_kernels_meet_on_the_worker_pool);
run!([cuda_stream]: a_running_kernel_is_met_by_copies_and_another_kernel, a_chain_stays_on_one_stream_and_never_waits);
run!([cpu_stream sim_stream]: a_task_waits_once_for_what_it_depends_on_thrice);
run!([cpu_stream]: submission_runs_no_more_than_a_window_ahead);
