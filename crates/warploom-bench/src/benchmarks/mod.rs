//! The list of benchmarks, and what they share.

mod actors;
mod cg;
mod checker;
mod dot;
mod histogram;
mod live_data;
mod mandelbrot;
mod nbody;
mod nested;
mod reduce;
mod saxpy;
mod sgemm;
mod spmv;
mod stencil;
mod tasks;
mod warp_reduce;

use std::fmt;

use anyhow::{Result, ensure};
use warploom::{Context, Mode};

use self::actors::{hop, pipelined, round_trip};
use self::cg::Method;
use self::live_data::Pattern::{Idle, Parts, Spread};
use self::tasks::Pattern::{Chain, Stencil};
use self::tasks::Submission::{Recorded, Tasks};
use crate::peers::Peer;
use crate::peers::pocl::Tuning::{Textbook, Tuned};
use crate::peers::tokio::Threads;
use crate::race::Times;

/// One workload against one peer. A workload with several peers is listed once for each.
pub struct Benchmark {
    /// The workload's, and after a `/` the variant's if it has several.
    pub name: &'static str,
    pub peer: Peer,
    /// What one reported time covers, at full size.
    pub work: &'static str,
    /// Sets up both sides, races them, and fails if either result is wrong.
    pub run: fn(&Context, Size) -> Result<Times>,
}

impl Benchmark {
    /// Its name, and its workload's.
    pub fn names(&self) -> [&'static str; 2] {
        let workload = self.name.split_once('/').map_or(self.name, |names| names.0);
        [workload, self.name]
    }
}

impl fmt::Display for Benchmark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} against {}", self.name, self.peer.name())
    }
}

pub const ALL: &[Benchmark] = &[
    Benchmark {
        name: "saxpy",
        peer: Peer::Rayon,
        work: "2^24 f32",
        run: saxpy::against_rayon,
    },
    Benchmark {
        name: "saxpy",
        peer: Peer::Wgsl,
        work: "2^24 f32",
        run: saxpy::against_wgsl,
    },
    Benchmark {
        name: "sgemm",
        peer: Peer::Wgsl,
        work: "a tiled product of 512 x 512 f32",
        run: sgemm::against_wgsl,
    },
    Benchmark {
        name: "dot",
        peer: Peer::Rayon,
        work: "2^23 f64",
        run: dot::against_rayon,
    },
    Benchmark {
        name: "cg",
        peer: Peer::Rayon,
        work: "one iteration on 10^6 unknowns",
        run: |ctx, size| cg::against_rayon(ctx, size, Method::Recorded),
    },
    Benchmark {
        name: "cg/fused",
        peer: Peer::Rayon,
        work: "one iteration on 10^6 unknowns",
        run: |ctx, size| cg::against_rayon(ctx, size, Method::Fused),
    },
    Benchmark {
        name: "stencil",
        peer: Peer::Rayon,
        work: "five points on 2048 x 2048 f32",
        run: stencil::against_rayon,
    },
    Benchmark {
        name: "saxpy",
        peer: Peer::Pocl,
        work: "2^24 f32",
        run: |ctx, size| saxpy::against_pocl(ctx, size, Textbook),
    },
    Benchmark {
        name: "saxpy",
        peer: Peer::TunedPocl,
        work: "2^24 f32",
        run: |ctx, size| saxpy::against_pocl(ctx, size, Tuned),
    },
    Benchmark {
        name: "reduce",
        peer: Peer::Pocl,
        work: "a tree reduction of 2^22 f32",
        run: |ctx, size| reduce::against_pocl(ctx, size, Textbook),
    },
    Benchmark {
        name: "reduce",
        peer: Peer::TunedPocl,
        work: "a tree reduction of 2^22 f32",
        run: |ctx, size| reduce::against_pocl(ctx, size, Tuned),
    },
    Benchmark {
        name: "sgemm",
        peer: Peer::Pocl,
        work: "a tiled product of 512 x 512 f32",
        run: |ctx, size| sgemm::against_pocl(ctx, size, Textbook),
    },
    Benchmark {
        name: "sgemm",
        peer: Peer::TunedPocl,
        work: "a tiled product of 512 x 512 f32",
        run: |ctx, size| sgemm::against_pocl(ctx, size, Tuned),
    },
    Benchmark {
        name: "stencil",
        peer: Peer::Pocl,
        work: "five points on 2048 x 2048 f32",
        run: |ctx, size| stencil::against_pocl(ctx, size, Textbook),
    },
    Benchmark {
        name: "stencil",
        peer: Peer::TunedPocl,
        work: "five points on 2048 x 2048 f32",
        run: |ctx, size| stencil::against_pocl(ctx, size, Tuned),
    },
    Benchmark {
        name: "mandelbrot",
        peer: Peer::Pocl,
        work: "1024 x 1024 pixels, up to 128 steps",
        run: |ctx, size| mandelbrot::against_pocl(ctx, size, Textbook),
    },
    Benchmark {
        name: "mandelbrot",
        peer: Peer::TunedPocl,
        work: "1024 x 1024 pixels, up to 128 steps",
        run: |ctx, size| mandelbrot::against_pocl(ctx, size, Tuned),
    },
    Benchmark {
        name: "nbody",
        peer: Peer::Pocl,
        work: "all pairs of 4,096 bodies",
        run: |ctx, size| nbody::against_pocl(ctx, size, Textbook),
    },
    Benchmark {
        name: "nbody",
        peer: Peer::TunedPocl,
        work: "all pairs of 4,096 bodies",
        run: |ctx, size| nbody::against_pocl(ctx, size, Tuned),
    },
    Benchmark {
        name: "spmv",
        peer: Peer::Pocl,
        work: "2^18 rows of 0 to 32 f32",
        run: |ctx, size| spmv::against_pocl(ctx, size, Textbook),
    },
    Benchmark {
        name: "spmv",
        peer: Peer::TunedPocl,
        work: "2^18 rows of 0 to 32 f32",
        run: |ctx, size| spmv::against_pocl(ctx, size, Tuned),
    },
    Benchmark {
        name: "warp_reduce",
        peer: Peer::Pocl,
        work: "a sum of each 32 of 2^22 f32",
        run: |ctx, size| warp_reduce::against_pocl(ctx, size, Textbook),
    },
    Benchmark {
        name: "warp_reduce",
        peer: Peer::TunedPocl,
        work: "a sum of each 32 of 2^22 f32",
        run: |ctx, size| warp_reduce::against_pocl(ctx, size, Tuned),
    },
    Benchmark {
        name: "histogram",
        peer: Peer::Pocl,
        work: "2^22 values in 256 bins",
        run: |ctx, size| histogram::against_pocl(ctx, size, Textbook),
    },
    Benchmark {
        name: "histogram",
        peer: Peer::TunedPocl,
        work: "2^22 values in 256 bins",
        run: |ctx, size| histogram::against_pocl(ctx, size, Tuned),
    },
    Benchmark {
        name: "task_chain",
        peer: Peer::Pocl,
        work: "a task of a chain",
        run: |ctx, size| tasks::against_pocl(ctx, size, Chain),
    },
    Benchmark {
        name: "task_stencil",
        peer: Peer::Pocl,
        work: "a task of a stencil 8 wide",
        run: |ctx, size| tasks::against_pocl(ctx, size, Stencil),
    },
    Benchmark {
        name: "live_data/idle",
        peer: Peer::FewData,
        work: "a task on 8 of 100,000 data",
        run: |ctx, size| live_data::against_few(ctx, size, Idle),
    },
    Benchmark {
        name: "live_data/spread",
        peer: Peer::FewData,
        work: "a task on each of 100,000 data in turn",
        run: |ctx, size| live_data::against_few(ctx, size, Spread),
    },
    Benchmark {
        name: "live_data/parts",
        peer: Peer::FewData,
        work: "a task on each of 100,000 parts in turn",
        run: |ctx, size| live_data::against_few(ctx, size, Parts),
    },
    Benchmark {
        name: "task_chain/graph",
        peer: Peer::StreamMode,
        work: "a task of a chain",
        run: |ctx, size| tasks::against_stream(ctx, size, Chain, Tasks(Mode::Graph)),
    },
    Benchmark {
        name: "task_chain/recorded",
        peer: Peer::StreamMode,
        work: "a task of a chain",
        run: |ctx, size| tasks::against_stream(ctx, size, Chain, Recorded),
    },
    Benchmark {
        name: "task_stencil/graph",
        peer: Peer::StreamMode,
        work: "a task of a stencil 8 wide",
        run: |ctx, size| tasks::against_stream(ctx, size, Stencil, Tasks(Mode::Graph)),
    },
    Benchmark {
        name: "task_stencil/recorded",
        peer: Peer::StreamMode,
        work: "a task of a stencil 8 wide",
        run: |ctx, size| tasks::against_stream(ctx, size, Stencil, Recorded),
    },
    Benchmark {
        name: "nested/children",
        peer: Peer::NativeCuda,
        work: "32,768 children of 64 threads",
        run: nested::children_against_cuda,
    },
    Benchmark {
        name: "nested/depth",
        peer: Peer::NativeCuda,
        work: "a level of a chain 20 deep",
        run: nested::depth_against_cuda,
    },
    Benchmark {
        name: "nested/rate",
        peer: Peer::FlatLaunch,
        work: "one of 65,536 children of one warp",
        run: nested::rate_against_flat,
    },
    Benchmark {
        name: "actor/round_trip",
        peer: Peer::Tokio,
        work: "an ask and its reply",
        run: round_trip::against_tokio,
    },
    Benchmark {
        name: "actor/round_trip",
        peer: Peer::LocalTokio,
        work: "an ask and its reply",
        run: round_trip::against_local_tokio,
    },
    Benchmark {
        name: "actor/round_trip",
        peer: Peer::Echo,
        work: "an ask and its reply",
        run: round_trip::against_echo,
    },
    Benchmark {
        name: "actor/round_trip",
        peer: Peer::Launch,
        work: "an ask and its reply",
        run: round_trip::against_launch,
    },
    Benchmark {
        name: "actor/round_trip_async",
        peer: Peer::Tokio,
        work: "an ask and its reply, awaited in a task",
        run: round_trip::future_against_tokio,
    },
    Benchmark {
        name: "actor/pipelined",
        peer: Peer::Tokio,
        work: "one of many asks in flight",
        run: pipelined::against_tokio,
    },
    Benchmark {
        name: "actor/pipelined",
        peer: Peer::BareCuda,
        work: "one of many asks in flight",
        run: pipelined::against_cuda,
    },
    Benchmark {
        name: "actor/hop",
        peer: Peer::Tokio,
        work: "a hop round a ring of 8",
        run: |ctx, size| hop::against_tokio(ctx, size, Threads::Many),
    },
    Benchmark {
        name: "actor/hop",
        peer: Peer::LocalTokio,
        work: "a hop round a ring of 8",
        run: |ctx, size| hop::against_tokio(ctx, size, Threads::One),
    },
    Benchmark {
        name: "actor/hop",
        peer: Peer::BareCuda,
        work: "a hop round a ring of 8",
        run: hop::against_cuda,
    },
    Benchmark {
        name: "check/reduction",
        peer: Peer::Oclgrind,
        work: "a tree reduction of 2^18 f32",
        run: checker::reduction_against_oclgrind,
    },
    Benchmark {
        name: "check/product",
        peer: Peer::Oclgrind,
        work: "a tiled product of 128 x 128 f32",
        run: checker::product_against_oclgrind,
    },
    Benchmark {
        name: "check/scale",
        peer: Peer::SmallLaunches,
        work: "two passes over 2^24 f32",
        run: checker::whole_against_parts,
    },
];

/// The names that `--only` takes.
pub fn names() -> Vec<&'static str> {
    let mut names: Vec<_> = ALL.iter().flat_map(Benchmark::names).collect();
    names.sort_unstable();
    names.dedup();
    names
}

/// How much work a benchmark does.
#[derive(Clone, Copy)]
pub enum Size {
    /// Enough to measure.
    Full,
    /// Enough to check the results, with several chunks and a ragged end.
    #[cfg_attr(not(test), expect(dead_code))]
    Small,
}

impl Size {
    fn pick<T>(self, full: T, small: T) -> T {
        match self {
            Self::Full => full,
            Self::Small => small,
        }
    }
}

/// Warploom's side of a race: it submits all the repeats, and waits once.
fn repeated(
    ctx: &Context,
    submit: impl Fn() -> warploom::Result<()>,
) -> impl FnMut(u32) -> Result<()> {
    move |repeats| {
        (0..repeats).try_for_each(|_| submit())?;
        Ok(ctx.finish()?)
    }
}

/// The same values in every run.
fn random<T>(length: usize, seed: u64, draw: fn(&mut fastrand::Rng) -> T) -> Vec<T> {
    let mut generator = fastrand::Rng::with_seed(seed);
    (0..length).map(|_| draw(&mut generator)).collect()
}

/// Fails unless each value is within `tolerance` times the largest expected value of its own.
fn check<T: Copy + Into<f64>>(
    what: &str,
    found: &[T],
    expected: &[f64],
    tolerance: f64,
) -> Result<()> {
    let (length, expected_length) = (found.len(), expected.len());
    ensure!(
        length == expected_length,
        "{what} has {length} values, not {expected_length}"
    );
    let allowed = tolerance * expected.iter().map(|value| value.abs()).fold(0.0, f64::max);
    for (i, (&found, expected)) in found.iter().zip(expected).enumerate() {
        let found: f64 = found.into();
        let close = (found - expected).abs() <= allowed;
        ensure!(
            close,
            "{what} is wrong: value {i} is {found:?}, not {expected:?}"
        );
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::io::{self, Write};

    use warploom::Place;
    use warploom_testkit::{Need, skip};

    use super::*;
    use crate::peers::pocl;

    #[test]
    fn both_sides_of_every_benchmark_are_right() {
        let (usual, checker) = (Context::new().unwrap(), Place::check());
        for benchmark in ALL {
            let ctx = match benchmark.names() {
                ["check", _] => usual.on(&checker),
                _ if matches!(benchmark.peer, Peer::Wgsl) => {
                    match Context::builder().place(Place::wgpu(0)).build() {
                        Ok(ctx) => ctx,
                        Err(why) => {
                            skip(Need::Wgpu, why);
                            continue;
                        }
                    }
                }
                _ if matches!(benchmark.peer, Peer::Pocl | Peer::TunedPocl) => {
                    if let Some(why) = pocl::absence() {
                        skip(Need::Pocl, why);
                        continue;
                    }
                    usual.clone()
                }
                _ => usual.clone(),
            };
            if let Some(obstacle) = benchmark.peer.obstacle(&ctx) {
                // The test harness captures `eprintln!`, but not this.
                let _ = writeln!(io::stderr(), "skipped {benchmark}: {obstacle}");
            } else if let Err(error) = (benchmark.run)(&ctx, Size::Small) {
                panic!("{benchmark}: {error:#}");
            }
        }
    }

    #[test]
    fn a_wrong_result_is_caught() {
        let verdict = |found: &[f64]| check("y", found, &[1.0, 2.0], 1e-6);
        assert!(verdict(&[1.0, 2.000_001]).is_ok());
        for wrong in [&[1.0, 2.001][..], &[f64::NAN, 2.0], &[1.0]] {
            assert!(verdict(wrong).is_err(), "{wrong:?}");
        }
    }
}
