//! Oclgrind, the OpenCL simulator, with its race detector on and a thread for each core.

use std::fs;
use std::process::Command;

use anyhow::{Context as _, Result, ensure};
use tempfile::TempDir;

const PROGRAM: &str = "oclgrind-kernel";
const KERNELS: &str = include_str!("oclgrind.cl");

pub fn obstacle() -> Option<String> {
    let error = Command::new(PROGRAM).arg("--version").output().err()?;
    Some(format!(
        "its peer is `{PROGRAM}`, which cannot be run: {error}; install Debian's `oclgrind`"
    ))
}

/// A launch of one of the kernels in `oclgrind.cl`. Axes are x and y.
pub struct Launch<'a> {
    pub kernel: &'a str,
    pub threads: [usize; 2],
    pub block: [usize; 2],
    pub inputs: &'a [Vec<f32>],
    /// The length of the last argument.
    pub outputs: usize,
}

/// A folder with the files that describe a launch.
pub struct Simulation(TempDir);

impl Launch<'_> {
    pub fn prepare(&self) -> Result<Simulation> {
        self.prepare_from(KERNELS)
    }

    fn prepare_from(&self, kernels: &str) -> Result<Simulation> {
        let ([x, y], [width, height]) = (self.threads, self.block);
        let mut script = format!(
            "kernels.cl\n{}\n{x} {y} 1\n{width} {height} 1\n",
            self.kernel
        );
        for input in self.inputs {
            let values = Vec::from_iter(input.iter().map(f32::to_string));
            script += &format!("<size={}> {}\n", size_of_val(&input[..]), values.join(" "));
        }
        script += &format!("<size={} fill=0 dump>\n", self.outputs * size_of::<f32>());
        let folder = tempfile::tempdir()?;
        fs::write(folder.path().join("kernels.cl"), kernels)?;
        fs::write(folder.path().join("launch.sim"), script)?;
        Ok(Simulation(folder))
    }
}

impl Simulation {
    /// Compiles the kernel and runs it. Gives the last argument's values.
    pub fn run(&self) -> Result<Vec<f32>> {
        let mut command = Command::new(PROGRAM);
        let output = (command
            .args(["--data-races", "launch.sim"])
            .current_dir(&self.0)
            .output())
        .with_context(|| format!("cannot run {PROGRAM}"))?;
        // It succeeds whatever it finds.
        let findings = String::from_utf8_lossy(&output.stderr);
        let is_clean = output.status.success() && findings.is_empty();
        ensure!(is_clean, "Oclgrind says: {}", findings.trim());
        let values = str::from_utf8(&output.stdout)?.lines();
        let values = values.filter_map(|line| line.split_once("] = "));
        Ok((values.map(|(_, value)| value.parse())).collect::<Result<_, _>>()?)
    }
}

#[cfg(test)]
mod tests {
    use warploom_testkit::{Need, skip};

    use super::*;

    #[test]
    fn the_peer_is_looking_for_races() {
        if let Some(why) = obstacle() {
            return skip(Need::Oclgrind, why);
        }
        let launch = Launch {
            kernel: "tree_sum",
            threads: [256, 1],
            block: [256, 1],
            inputs: &[vec![1.0; 256]],
            outputs: 1,
        };
        assert_eq!(launch.prepare().unwrap().run().unwrap(), [256.0]);
        let racy = KERNELS.replacen("barrier(CLK_LOCAL_MEM_FENCE);", "", 1);
        let error = launch.prepare_from(&racy).unwrap().run().unwrap_err();
        assert!(error.to_string().contains("data race"), "{error}");
    }
}
