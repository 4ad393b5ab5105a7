//! One side of a race, in a process of its own that is told when to work.
//!
//! | Step | To its standard input | From its standard output |
//! |---|---|---|
//! | Setting up | Each input: its size as a `u64`, and its bytes | [`READY`] |
//! | A sample | The repeats, as a `u32` | [`READY`], when they are complete |
//! | The end | Nothing more | Its result |
//!
//! It shows its own errors. The other end is [`Requests`] in Rust, and `nvcc/programs/pipe.h` in C++.

use std::io::{self, BufRead, BufReader, Read, StdinLock, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use anyhow::{Context as _, Error, Result, anyhow, ensure};
use bytemuck::Pod;

use super::Rival;

/// It is no text, so it can be found behind what a test harness prints.
const READY: u8 = 6;

pub struct Process {
    child: Child,
    replies: BufReader<ChildStdout>,
}

impl Process {
    /// Returns when it has set up.
    pub fn start(command: &mut Command, inputs: &[&[u8]]) -> Result<Self> {
        let spawned = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
        let name = command.get_program().display();
        let mut child = spawned.with_context(|| format!("cannot start {name}"))?;
        let replies = BufReader::new(child.stdout.take().expect("it is piped"));
        let mut process = Self { child, replies };
        for input in inputs {
            process.send(&(input.len() as u64).to_ne_bytes())?;
            process.send(input)?;
        }
        process.wait_until_ready().map(|()| process)
    }

    fn send(&mut self, bytes: &[u8]) -> Result<()> {
        let requests = self.child.stdin.as_mut().context("it has ended")?;
        requests.write_all(bytes).map_err(|_| self.early_end())
    }

    fn wait_until_ready(&mut self) -> Result<()> {
        let mut reply = Vec::new();
        self.replies.read_until(READY, &mut reply)?;
        match reply.last() {
            Some(&READY) => Ok(()),
            _ => Err(self.early_end()),
        }
    }

    fn early_end(&mut self) -> Error {
        match self.child.wait() {
            Ok(status) => anyhow!("a side's process ended early ({status})"),
            Err(error) => error.into(),
        }
    }

    pub fn run(&mut self, repeats: u32) -> Result<()> {
        self.send(&repeats.to_ne_bytes())?;
        self.wait_until_ready()
    }

    /// Ends it, and gives its result.
    pub fn finish<T: Pod>(mut self) -> Result<Vec<T>> {
        drop(self.child.stdin.take());
        let mut bytes = Vec::new();
        self.replies.read_to_end(&mut bytes)?;
        let status = self.child.wait()?;
        ensure!(status.success(), "a side's process failed ({status})");
        Ok(bytemuck::pod_collect_to_vec(&bytes))
    }
}

impl<T: Pod> Rival<T> for Process {
    fn run(&mut self, repeats: u32) -> Result<()> {
        self.run(repeats)
    }

    fn output(self) -> Result<Vec<T>> {
        self.finish()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // After a failure on the other side, it must not hold the GPU against the next benchmark.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// The pipes, from inside a [`Process`].
pub struct Requests(StdinLock<'static>);

impl Requests {
    pub fn open() -> Self {
        Self(io::stdin().lock())
    }

    /// The next input.
    pub fn receive(&mut self) -> Result<Vec<u8>> {
        let (mut size, mut bytes) = ([0; 8], Vec::new());
        self.0
            .read_exact(&mut size)
            .context("an input is missing")?;
        let size = u64::from_ne_bytes(size);
        let found = self.0.by_ref().take(size).read_to_end(&mut bytes)?;
        ensure!(found as u64 == size, "an input is cut short");
        Ok(bytes)
    }

    /// Calls `work` with the number in each request, until there are no more.
    pub fn serve(&mut self, mut work: impl FnMut(u32) -> Result<()>) -> Result<()> {
        loop {
            self.send(&[READY])?;
            let mut repeats = [0; 4];
            if self.0.read_exact(&mut repeats).is_err() {
                return Ok(());
            }
            work(u32::from_ne_bytes(repeats))?;
        }
    }

    /// Adds to the result.
    pub fn send(&self, bytes: &[u8]) -> Result<()> {
        io::stdout().write_all(bytes)?;
        Ok(io::stdout().flush()?)
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use bytemuck::{bytes_of, cast_slice};

    use super::*;

    const ADDER: &str = "
        int main() {
            const unsigned term = receive_one<unsigned>();
            std::vector<unsigned> cells = receive<unsigned>();
            serve([&](unsigned repeats) {
                if (repeats == 0) std::_Exit(3);
                for (unsigned& cell : cells) cell += term * repeats;
            });
            send(cells);
        }";

    #[test]
    fn a_cpp_program_works_when_told_and_its_end_is_noticed() {
        let folder = tempfile::tempdir().unwrap();
        let source = include_str!("nvcc/programs/pipe.h").replace("#pragma once", "") + ADDER;
        fs::write(folder.path().join("adder.cpp"), source).unwrap();
        let mut compile = Command::new("g++");
        match compile.arg("adder.cpp").current_dir(&folder).status() {
            Ok(status) => assert!(status.success()),
            // The test harness captures `eprintln!`, but not this.
            Err(why) => return writeln!(io::stderr(), "skipped pipe.h: g++: {why}").unwrap(),
        }
        // They overfill a pipe, and one of their bytes is `READY`.
        let cells = Vec::from_iter(0..100_000_u32);
        let start = |term: &[u8]| {
            let mut command = Command::new(folder.path().join("a.out"));
            Process::start(command.stderr(Stdio::null()), &[term, cast_slice(&cells)])
        };

        let mut adder = start(bytes_of(&2_u32)).unwrap();
        adder.run(1).unwrap();
        adder.run(2).unwrap();
        assert_eq!(adder.finish::<u32>().unwrap(), Vec::from_iter(6..100_006));

        let failure = start(bytes_of(&2_u32)).unwrap().run(0).unwrap_err();
        assert_eq!(
            failure.to_string(),
            "a side's process ended early (exit status: 3)"
        );
        let refusal = start(&[0; 3]).err().unwrap();
        assert!(refusal.to_string().ends_with("(exit status: 1)"));
    }
}
