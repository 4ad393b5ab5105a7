//! Peers that need a CUDA toolkit's headers or libraries.
//!
//! Each is a file in `programs` that `nvcc` builds when it is first needed, and that runs as a
//! [`Process`]. The comment on a workload there says what its inputs and its result are.

mod build;
mod toolkit;

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, ensure};
use warploom::Context;

use self::build::Recipe;
use super::process::Process;
use super::{bare, gpu_of};

const EMULATED: &str = "the emulator cannot run what `nvcc` builds; use a real GPU";

/// A file's name and its text.
type Source = (&'static str, &'static str);

macro_rules! sources {
    ($($name:literal),+) => {
        &[$(($name, include_str!(concat!("programs/", $name)))),+]
    };
}

#[derive(Clone, Copy, PartialEq)]
pub enum Program {
    Nested,
    Cub,
    CooperativeGroups,
    Cudastf,
}

impl Program {
    pub const ALL: [Self; 4] = [
        Self::Nested,
        Self::Cub,
        Self::CooperativeGroups,
        Self::Cudastf,
    ];

    /// The first is compiled, and includes the others.
    fn sources(self) -> &'static [Source] {
        match self {
            Self::Nested => sources!["nested.cu", "device.cuh", "pipe.h"],
            Self::Cub => sources!["cub.cu", "device.cuh", "pipe.h"],
            Self::CooperativeGroups => sources!["groups.cu", "device.cuh", "pipe.h"],
            Self::Cudastf => sources![
                "cudastf.cu",
                "cudastf.cuh",
                "cudastf_cg.cuh",
                "cudastf_tasks.cuh",
                "device.cuh",
                "pipe.h"
            ],
        }
    }

    /// Fails if a tool or a header is missing, and says how to install it.
    fn recipe(self, sm: i32) -> Result<Recipe> {
        let nvcc = toolkit::nvcc()?;
        let (flags, cccl): (&[_], _) = match self {
            Self::Nested => (&["-rdc=true", "-lcudadevrt"], None),
            Self::Cub | Self::CooperativeGroups => (&[], None),
            Self::Cudastf => (
                &["--expt-relaxed-constexpr", "--extended-lambda", "-lcuda"],
                Some(toolkit::cccl_with_cudastf(&nvcc)?),
            ),
        };
        Ok(Recipe {
            nvcc,
            sources: self.sources(),
            flags,
            cccl,
            sm,
        })
    }

    fn recipe_for(self, ctx: &Context) -> Result<Recipe> {
        let gpu = gpu_of(ctx)?;
        ensure!(!bare::is_emulated(gpu)?, EMULATED);
        self.recipe(bare::architecture(gpu)?)
    }

    pub fn obstacle(self, ctx: &Context) -> Option<String> {
        self.recipe_for(ctx).err().map(|why| why.to_string())
    }

    /// Builds it for this context's GPU, unless the cache has it.
    pub fn build(self, ctx: &Context) -> Result<PathBuf> {
        self.recipe_for(ctx)?.build(&toolkit::cache())
    }

    pub fn start(self, ctx: &Context, workload: &str, inputs: &[&[u8]]) -> Result<Process> {
        let mut command = Command::new(self.build(ctx)?);
        Process::start(command.args([&gpu_of(ctx)?.to_string(), workload]), inputs)
    }
}

#[cfg(test)]
mod tests {
    use std::io::{self, Write};

    use warploom::Place;

    use super::*;

    #[test]
    fn nvcc_builds_each_program() {
        for program in Program::ALL {
            let name = program.sources()[0].0;
            match program.recipe(90) {
                Ok(recipe) => match recipe.build(&toolkit::cache()) {
                    Ok(built) => assert!(built.is_file(), "{name}"),
                    Err(error) => panic!("{name}: {error:#}"),
                },
                // The test harness captures `eprintln!`, but not this.
                Err(why) => writeln!(io::stderr(), "skipped {name}: {why}").unwrap(),
            }
        }
    }

    #[test]
    fn they_have_no_place_beside_the_cpu() {
        let ctx = Context::builder().place(Place::cpu_interp()).build();
        assert_eq!(
            Program::Cub.obstacle(&ctx.unwrap()).unwrap(),
            "it needs one whole GPU, not cpu-interp; use `--place cuda:0`"
        );
    }
}
