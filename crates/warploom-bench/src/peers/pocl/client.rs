//! A benchmark's handle to a process that has PoCL.

use std::env;
use std::io::{BufRead, BufReader, BufWriter};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Context as _, Result, ensure};
use bytemuck::Pod;

use super::protocol::{self, ADD_BUFFER, CLEAR, GREETING, Launch, PREPARE, READ, RUN, SUCCESS};
use super::{install, server};

/// One for each method. They are kept, since the first compile in a process takes over a second, and
/// they end when this process does.
static PROCESSES: [Mutex<Option<Process>>; 2] = [const { Mutex::new(None) }; 2];

/// How PoCL turns the work-items of a group into one function.
#[derive(Clone, Copy)]
pub enum Method {
    /// Vectorised loops between barriers, which is the default.
    Loops,
    /// Continuation-based synchronisation.
    Continuations,
}

/// The sole use of one method's process.
pub struct Pocl(MutexGuard<'static, Option<Process>>);

impl Pocl {
    /// Waits until the method's last handle has been dropped. The new one has no buffers.
    pub(super) fn start(method: Method) -> Result<Self> {
        let process = PROCESSES[method as usize].lock();
        let mut process = process.unwrap_or_else(PoisonError::into_inner);
        if process.is_none() {
            *process = Some(Process::spawn(method)?);
        }
        let mut pocl = Self(process);
        pocl.ask(CLEAR, &[]).map(|_| pocl)
    }

    pub(super) fn add_buffer(&mut self, contents: &[u8]) -> Result<()> {
        self.ask(ADD_BUFFER, contents).map(drop)
    }

    pub(super) fn prepare(&mut self, source: &str, launches: &[Launch]) -> Result<()> {
        let program = protocol::encode_program(source, launches)?;
        self.ask(PREPARE, &program).map(drop)
    }

    /// Enqueues all the launches `repeats` times, and waits once.
    pub fn run(&mut self, repeats: u32) -> Result<()> {
        self.ask(RUN, &repeats.to_ne_bytes()).map(drop)
    }

    pub fn read<T: Pod>(&mut self, buffer: usize) -> Result<Vec<T>> {
        let bytes = self.ask(READ, &buffer.to_ne_bytes())?;
        Ok(bytemuck::pod_collect_to_vec(&bytes))
    }

    fn ask(&mut self, tag: u8, body: &[u8]) -> Result<Vec<u8>> {
        let process = self.0.as_mut().expect("`start` spawned it");
        protocol::send(&mut process.requests, tag, body).context("PoCL's process has ended")?;
        process.reply()
    }
}

struct Process {
    child: Child,
    requests: BufWriter<ChildStdin>,
    replies: BufReader<ChildStdout>,
}

impl Process {
    fn spawn(method: Method) -> Result<Self> {
        let method = match method {
            Method::Loops => "loopvec",
            Method::Continuations => "cbs",
        };
        let mut command = Command::new(env::current_exe()?);
        command
            .args(server::ARGUMENTS)
            .env(server::VARIABLE, "1")
            .env("POCL_WORK_GROUP_METHOD", method)
            .envs(install::preferred_loader().map(|loader| ("OPENCL_DYLIB_PATH", loader)))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped());
        let mut child = command.spawn().context("its process does not start")?;
        let mut process = Self {
            requests: BufWriter::new(child.stdin.take().expect("it is piped")),
            replies: BufReader::new(child.stdout.take().expect("it is piped")),
            child,
        };
        process.replies.skip_until(GREETING)?;
        process.reply().map(|_| process)
    }

    fn reply(&mut self) -> Result<Vec<u8>> {
        let (tag, body) =
            protocol::receive(&mut self.replies).context("PoCL's process has ended")?;
        ensure!(tag == SUCCESS, "{}", String::from_utf8_lossy(&body));
        Ok(body)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // Only one in which PoCL did not open is dropped, and it is ending already.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
