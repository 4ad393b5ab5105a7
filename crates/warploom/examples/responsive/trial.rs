//! Times a short job's rounds, alone or while another thread keeps a long job running.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::Duration;

use warploom::{Context, Result};

use crate::common::times::Times;
use crate::job::Job;

/// Between one request's answer and the next request.
const PAUSE: Duration = Duration::from_millis(1);

/// Runs a round for each request.
pub fn serve(short: &mut Job, ctx: &Context, requests: u32) -> Result<Times> {
    let answer = |_| {
        thread::sleep(PAUSE);
        short.run_round(ctx)
    };
    (0..requests)
        .map(answer)
        .collect::<Result<_>>()
        .map(Times::new)
}

/// Serves the requests beside the long job, and gives the times of the short one and of the long one.
pub fn contend(
    (short, short_ctx): (&mut Job, &Context),
    (long, long_ctx): (&mut Job, &Context),
    requests: u32,
) -> Result<(Times, Times)> {
    // The first round on a place may compile, or make a green context.
    short.run_round(short_ctx)?;
    long.run_round(long_ctx)?;

    let is_served = AtomicBool::new(false);
    thread::scope(|scope| {
        let background = scope.spawn(|| {
            let mut times = vec![long.run_round(long_ctx)?];
            while !is_served.load(Relaxed) {
                times.push(long.run_round(long_ctx)?);
            }
            Ok(Times::new(times))
        });
        let short_times = serve(short, short_ctx, requests);
        is_served.store(true, Relaxed);
        let long_times: Result<_> = background.join().expect("the long job does not panic");
        Ok((short_times?, long_times?))
    })
}
