//! Which workloads meet which peers.

mod cpu;
mod gpu;
mod runtime;

use std::fmt;

use anyhow::Result;
use warploom::Context;

use super::Size;
use crate::peers::Peer;
use crate::race::Times;

type Run = dyn Fn(&Context, Size) -> Result<Times>;

/// One workload against one peer. A workload with several peers is listed once for each.
pub struct Benchmark {
    /// The workload's, and after a `/` the variant's if it has several.
    pub name: &'static str,
    pub peer: Peer,
    /// What one reported time covers, at full size.
    pub work: &'static str,
    /// Sets up both sides, races them, and fails if either result is wrong.
    pub run: Box<Run>,
    /// Says which file it lacks at full size, if any.
    missing_input: fn() -> Option<String>,
}

impl Benchmark {
    /// Its name, and its workload's.
    pub fn names(&self) -> [&'static str; 2] {
        let workload = self.name.split_once('/').map_or(self.name, |names| names.0);
        [workload, self.name]
    }

    /// Why it cannot run at full size, and what to do about that.
    pub fn obstacle(&self, ctx: &Context) -> Option<String> {
        self.peer.obstacle(ctx).or_else(self.missing_input)
    }
}

impl fmt::Display for Benchmark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} against {}", self.name, self.peer.name())
    }
}

pub fn all() -> Vec<Benchmark> {
    let mut list = List(Vec::new());
    cpu::against_rayon(&mut list);
    cpu::against_pocl(&mut list);
    gpu::against_wgsl(&mut list);
    gpu::against_cudastf(&mut list);
    gpu::against_cuda(&mut list);
    runtime::tasks(&mut list);
    runtime::nested(&mut list);
    runtime::actors(&mut list);
    runtime::checker(&mut list);
    runtime::growth(&mut list);
    list.0
}

/// The names that `--only` takes.
pub fn names() -> Vec<&'static str> {
    let mut names: Vec<_> = all().iter().flat_map(Benchmark::names).collect();
    names.sort_unstable();
    names.dedup();
    names
}

struct List(Vec<Benchmark>);

impl List {
    fn workload(&mut self, name: &'static str, work: &'static str) -> Workload<'_> {
        Workload {
            list: self,
            name,
            work,
            missing_input: || None,
        }
    }
}

/// Adds a benchmark to the list for each peer that it is given.
struct Workload<'a> {
    list: &'a mut List,
    name: &'static str,
    work: &'static str,
    missing_input: fn() -> Option<String>,
}

impl Workload<'_> {
    fn unless(mut self, missing_input: fn() -> Option<String>) -> Self {
        self.missing_input = missing_input;
        self
    }

    fn against(self, peer: Peer, run: impl Fn(&Context, Size) -> Result<Times> + 'static) -> Self {
        self.list.0.push(Benchmark {
            name: self.name,
            peer,
            work: self.work,
            run: Box::new(run),
            missing_input: self.missing_input,
        });
        self
    }

    /// For a function that has several variants.
    fn against_with<V: Copy + 'static>(
        self,
        peer: Peer,
        run: fn(&Context, Size, V) -> Result<Times>,
        variant: V,
    ) -> Self {
        self.against(peer, move |ctx, size| run(ctx, size, variant))
    }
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
        for benchmark in all() {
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
    fn a_name_and_a_peer_tell_a_row_from_all_others() {
        let mut rows = Vec::from_iter(all().iter().map(Benchmark::to_string));
        rows.sort_unstable();
        assert_eq!(rows.windows(2).find(|pair| pair[0] == pair[1]), None);
    }
}
