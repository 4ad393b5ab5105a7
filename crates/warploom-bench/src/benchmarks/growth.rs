//! How time and memory grow: Warploom on a problem, against Warploom on a tenth of it.
//!
//! Each side is this program, started again, so that it has a peak of its own. That is Linux's `VmHWM`
//! after the last sample and before the result is read back and checked. It counts all the host memory
//! that the process has had resident, the compiler's included, and none of a GPU's.

use std::process::Command;
use std::{env, fs};

use anyhow::{Context as _, Result, bail};
use bytemuck::bytes_of;
use warploom::{Context, Engine};

use super::Size;
use super::algo::sort::Sort;
use super::problem::Problem;
use super::saxpy::Saxpy;
use super::spmv::Spmv;
use super::stencil::Stencil;
use super::tasks::Tasks;
use crate::peers::process::{Process, Requests};
use crate::race::{Detail, Race, Times};

const FACTOR: u8 = 10;

/// Set in a side's environment alone.
const VARIABLE: &str = "WARPLOOM_BENCH_GROWTH_SIDE";

/// A test harness has no `main` of ours, so there the way in is a test.
const ARGUMENTS: &[&str] = if cfg!(test) {
    &["--exact", "benchmarks::growth::tests::entry", "--ignored"]
} else {
    &[]
};

#[derive(Clone, Copy)]
pub enum Subject {
    Saxpy,
    Stencil,
    Spmv,
    Sort,
    Tasks,
}

impl Subject {
    /// In the order of their numbers.
    pub const ALL: [Self; 5] = [
        Self::Saxpy,
        Self::Stencil,
        Self::Spmv,
        Self::Sort,
        Self::Tasks,
    ];

    pub fn name_and_work(self) -> (&'static str, &'static str) {
        match self {
            Self::Saxpy => ("growth/saxpy", "5 passes over 10 x 2^23 f32 (wgpu: 2^21)"),
            Self::Stencil => ("growth/stencil", "5 steps on 10 x 2^23 f32 (wgpu: 2^21)"),
            Self::Spmv => ("growth/spmv", "2 products of 10 x 2^18 rows (wgpu: 2^16)"),
            Self::Sort => ("growth/sort", "a sorted copy of 10 x 2^21 u32"),
            Self::Tasks => ("growth/tasks", "a stream of 10 x 20,480 tiny tasks"),
        }
    }

    /// Runs in a side's process. The base sizes are meant to overfill a CPU's caches already.
    fn serve(self, ctx: &Context, size: Size, scale: u8, requests: Requests) -> Result<()> {
        let scaled = |full: usize, small| size.pick(full, small) * usize::from(scale);
        // An adapter may give a kernel only 128 MiB in one buffer.
        let shrink = if ctx.engine() == Engine::Wgpu { 4 } else { 1 };
        let repeats = |full| size.pick(full, 1);
        match self {
            Self::Saxpy => {
                let problem = Saxpy::new((scaled((1 << 23) / shrink, 301), repeats(5)));
                serve(ctx, &problem, requests)
            }
            Self::Stencil => {
                let problem = Stencil::new((scaled((1 << 23) / shrink, 301).isqrt(), repeats(5)));
                serve(ctx, &problem, requests)
            }
            Self::Spmv => {
                let problem = Spmv::new((scaled((1 << 18) / shrink, 101), repeats(2)));
                serve(ctx, &problem, requests)
            }
            Self::Sort => serve(ctx, &Sort::new((scaled(1 << 21, 101), 1)), requests),
            Self::Tasks => serve(ctx, &Tasks::stream(scaled(20_480, 16) as u32), requests),
        }
    }
}

pub fn against_a_tenth(ctx: &Context, size: Size, subject: Subject) -> Result<Times> {
    let start = |scale| {
        let (mut command, place) = (Command::new(env::current_exe()?), ctx.place().to_string());
        command.args(ARGUMENTS).env(VARIABLE, "1");
        let choices = [subject as u8, size.pick(1, 0), scale];
        Process::start(&mut command, &[place.as_bytes(), &choices])
    };
    let (mut ours, mut peer) = (start(FACTOR)?, start(1)?);
    let times = Race::of(1).run(|samples| ours.run(samples), |samples| peer.run(samples))?;
    let peak = |side: Process| side.finish()?.pop().context("a side gave no peak");
    let (ours, peer) = (peak(ours)?, peak(peer)?);
    Ok(times.with(Detail::PeakBytes { ours, peer }))
}

pub fn is_this_process_a_side() -> bool {
    env::var_os(VARIABLE).is_some()
}

/// All that a side's process does.
pub fn be_a_side() -> Result<()> {
    let mut requests = Requests::open();
    let place = String::from_utf8(requests.receive()?)?;
    let [subject, is_full, scale] = requests.receive()?[..] else {
        bail!("{VARIABLE} is for the benchmark's own use; unset it");
    };
    let subject = Subject::ALL.get(usize::from(subject));
    let size = if is_full > 0 { Size::Full } else { Size::Small };
    let ctx = Context::builder().place(place.parse()?).build()?;
    (subject.context("there is no such subject")?).serve(&ctx, size, scale, requests)
}

/// A request is a number of the problem's samples. Only a right result is answered with the peak.
fn serve(ctx: &Context, problem: &impl Problem, mut requests: Requests) -> Result<()> {
    let mut peak = 0;
    let found = problem.solve(ctx, |ours| {
        requests.serve(|samples| ours(samples * problem.race().repeats))?;
        peak = peak_bytes()?;
        Ok(())
    })?;
    problem.check(&found)?;
    requests.send(bytes_of(&peak))
}

fn peak_bytes() -> Result<u64> {
    let status = fs::read_to_string("/proc/self/status");
    let status = status.context("the peak of memory comes from Linux's /proc/self/status")?;
    let field = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
    let kib = field.and_then(|field| field.trim().strip_suffix(" kB")?.parse::<u64>().ok());
    Ok(kib.context("/proc/self/status has no VmHWM")? << 10)
}

#[cfg(test)]
mod tests {
    use std::hint;

    use super::*;

    #[test]
    #[ignore = "other tests start it, as the process of a side"]
    fn entry() {
        if is_this_process_a_side() {
            if let Err(error) = be_a_side() {
                crate::complain(&error);
                std::process::exit(1);
            }
            // The harness's summary would be taken for a result.
            std::process::exit(0);
        }
    }

    #[test]
    fn the_peak_counts_memory_that_has_been_freed() {
        let bytes = peak_bytes().unwrap() + (1 << 25);
        drop(hint::black_box(vec![1_u8; bytes as usize]));
        assert!(peak_bytes().unwrap() >= bytes);
    }
}
