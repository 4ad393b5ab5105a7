//! CUDA's own nested launches.
//!
//! They need relocatable device code and NVIDIA's device runtime, which come only with a toolkit. So
//! `nested.cu` is built by `nvcc` when it is needed, and runs as a process that is told when to work.

use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::{env, fs};

use anyhow::{Context as _, Result, ensure};
use tempfile::TempDir;
use warploom::Context;

use super::{bare, gpu_of};

const PROGRAM: &str = "nested";
const NO_NVCC: &str = "its peer needs `nvcc`, which is not in PATH, CUDA_HOME, CUDA_PATH or \
                       /usr/local/cuda; install a CUDA toolkit, 12 or later, as with \
                       `conda install -c conda-forge cuda-nvcc`";
const EMULATED: &str = "the emulator cannot run what `nvcc` builds; use a real GPU";

/// What one run does.
#[derive(Clone, Copy)]
pub enum Workload {
    /// Each of this many threads launches a child of 64, which adds to a row of cells.
    Children(usize),
    /// A thread adds to a cell and launches itself, down to this depth.
    Depth(usize),
}

pub fn obstacle(ctx: &Context) -> Option<String> {
    let found = gpu_of(ctx).and_then(|gpu| {
        ensure!(!bare::is_emulated(gpu)?, EMULATED);
        nvcc()
    });
    found.err().map(|why| why.to_string())
}

fn nvcc() -> Result<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    let toolkits = ["CUDA_HOME", "CUDA_PATH"]
        .into_iter()
        .filter_map(env::var_os);
    let toolkits = toolkits.chain(["/usr/local/cuda".into()]);
    let folders = env::split_paths(&path).chain(toolkits.map(|root| Path::new(&root).join("bin")));
    let mut candidates = folders.map(|folder| folder.join("nvcc"));
    candidates.find(|file| file.is_file()).context(NO_NVCC)
}

/// Gives a folder that holds the program.
fn build(nvcc: &Path, architecture: &str) -> Result<TempDir> {
    let folder = tempfile::tempdir()?;
    fs::write(folder.path().join("nested.cu"), include_str!("nested.cu"))?;
    let output = Command::new(nvcc)
        .args(["-O3", "-rdc=true", "-arch", architecture])
        .args(["nested.cu", "-lcudadevrt", "-o", PROGRAM])
        .current_dir(&folder)
        .output()
        .with_context(|| format!("cannot run {}", nvcc.display()))?;
    let log = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "nvcc failed: {}", log.trim_end());
    Ok(folder)
}

/// The running program. It ends when its input does, and shows its own errors.
pub struct Native {
    process: Child,
    _folder: TempDir,
}

impl Native {
    pub fn start(ctx: &Context, workload: Workload) -> Result<Self> {
        let (gpu, folder) = (gpu_of(ctx)?, build(&nvcc()?, "native")?);
        let (name, count) = match workload {
            Workload::Children(count) => ("children", count),
            Workload::Depth(count) => ("depth", count),
        };
        let process = Command::new(folder.path().join(PROGRAM))
            .args([gpu.to_string(), name.to_owned(), count.to_string()])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .context("cannot start the CUDA C++ peer")?;
        Ok(Self {
            process,
            _folder: folder,
        })
    }

    /// Does the work this many times, and waits for each.
    pub fn run(&mut self, runs: u32) -> Result<()> {
        let pipes = (self.process.stdin.as_mut()).zip(self.process.stdout.as_mut());
        let (input, output) = pipes.expect("both are piped");
        (input.write_all(format!("{runs}\n").as_bytes()))
            .and_then(|()| output.read_exact(&mut [0]))
            .context("the CUDA C++ peer has stopped")
    }

    /// Ends the program, and gives its cells.
    pub fn finish(self) -> Result<Vec<u32>> {
        let output = self.process.wait_with_output()?;
        ensure!(output.status.success(), "the CUDA C++ peer has failed");
        let (cells, _) = output.stdout.as_chunks();
        Ok(cells.iter().copied().map(u32::from_ne_bytes).collect())
    }
}

#[cfg(test)]
mod tests {
    use std::io;

    use warploom::Place;

    use super::*;

    #[test]
    fn nvcc_builds_the_peer() {
        match nvcc() {
            Ok(nvcc) => assert!(build(&nvcc, "sm_90").unwrap().path().join(PROGRAM).exists()),
            // The test harness captures `eprintln!`, but not this.
            Err(why) => writeln!(io::stderr(), "skipped nested.cu: {why}").unwrap(),
        }
    }

    #[test]
    fn it_has_no_place_beside_the_cpu() {
        let ctx = Context::builder().place(Place::cpu_interp()).build();
        assert_eq!(
            obstacle(&ctx.unwrap()).unwrap(),
            "it needs one whole GPU, not cpu-interp; use `--place cuda:0`"
        );
    }
}
