//! A context's kernels: built once for each launch shape, and compiled on threads of their own.

use std::any::TypeId;
use std::collections::VecDeque;
use std::io::{self, Write};
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, OnceLock};
use std::thread;

use parking_lot::{Condvar, Mutex};
use rustc_hash::FxHashMap;
use warploom_hal::{Cause, Fault, KernelId, Program};
use warploom_ir::Location;

use super::{Flow, exit};
use crate::call::Bound;
use crate::front::{self, Entry, Partials};
use crate::{Error, ErrorKind, Result};

/// LLVM and NVRTC recurse deeply, and expect the stack of a main thread.
const STACK_BYTES: usize = 16 << 20;

pub(crate) struct Kernel {
    pub ir: warploom_ir::Kernel,
    pub partials: Partials,
    /// Set when the device's compiler has finished.
    pub(super) program: OnceLock<Result<Program>>,
}

#[derive(Default)]
pub(super) struct Compiler {
    state: Mutex<State>,
    /// Signalled when a compiler thread ends.
    idle: Condvar,
}

#[derive(Default)]
struct State {
    /// Indexed by `KernelId`.
    kernels: Vec<Arc<Kernel>>,
    ids: FxHashMap<(TypeId, Entry), usize>,
    waiting: VecDeque<usize>,
    threads: usize,
}

impl Compiler {
    /// The error for a fault that the device recorded.
    pub fn describe(&self, fault: &Fault) -> Error {
        let state = self.state.lock();
        let kernel = state.kernels.get(fault.kernel.0 as usize);
        let described = kernel.and_then(|kernel| {
            let (location, problem) = explain(&kernel.ir, fault)?;
            let name = &kernel.ir.name;
            Some(format!("kernel `{name}` failed at {location}: {problem}"))
        });
        match described {
            Some(message) => Error::new(ErrorKind::Fault, message),
            None => Error::new(ErrorKind::Device, format!("damaged record: {fault:?}")),
        }
    }

    /// Drops the compiles that have not begun, and waits for those that have.
    pub fn shut_down(&self) {
        let mut state = self.state.lock();
        while let Some(id) = state.waiting.pop_front() {
            let dropped = || Err(Error::new(ErrorKind::Compile, "its context was dropped"));
            state.kernels[id].program.get_or_init(dropped);
        }
        self.idle.wait_while(&mut state, |state| state.threads > 0);
    }

    /// The next kernel for a compiler thread. With none left, the thread is counted out.
    fn next(&self) -> Option<(KernelId, Arc<Kernel>)> {
        let mut state = self.state.lock();
        let Some(id) = state.waiting.pop_front() else {
            state.threads -= 1;
            self.idle.notify_all();
            return None;
        };
        Some((KernelId(id as u32), Arc::clone(&state.kernels[id])))
    }
}

/// Where a fault arose, and what it was.
fn explain(kernel: &warploom_ir::Kernel, fault: &Fault) -> Option<(Location, String)> {
    let (block, thread) = (fault.block, fault.thread);
    let locate = |all: &[Location], n: usize| all.get(fault.values[n] as usize).copied();
    Some(match fault.cause {
        Cause::Check(site) => {
            let site = kernel.fault_sites.get(site as usize)?;
            (
                site.location,
                site.message.describe(block, thread, &fault.values),
            )
        }
        Cause::SplitBarrier => {
            let barriers = kernel.barriers();
            let problem = format!(
                "in block {block}, thread {thread} waits at this barrier while others wait at the \
                 one at {}; all must reach the same one",
                locate(&barriers, 1)?
            );
            (locate(&barriers, 0)?, problem)
        }
        Cause::Deadlock => {
            let problem = format!(
                "deadlock: in block {block}, thread {thread} waits in this loop for a change that \
                 no thread can make"
            );
            (locate(&kernel.loops(), 0)?, problem)
        }
    })
}

impl Flow {
    /// The kernels that have been built, in order.
    pub fn kernels(&self) -> Vec<Arc<Kernel>> {
        self.compiler.state.lock().kernels.clone()
    }

    /// The kernel for a call. A new one is built and checked here, and compiled in the background.
    pub fn kernel(&self, call: &Bound, entry: Entry) -> Result<Arc<Kernel>> {
        let mut state = self.compiler.state.lock();
        if let Some(&id) = state.ids.get(&(call.identity, entry)) {
            self.check_shared_memory(&state.kernels[id].ir, call)?;
            return Ok(Arc::clone(&state.kernels[id]));
        }
        let (ir, partials) = front::build(call, entry)?;
        self.check_shared_memory(&ir, call)?;
        if let Some(language) = self.shown {
            // A closed stderr is no reason to stop.
            let _ = writeln!(io::stderr(), "{}", language.show(&ir));
        }
        if state.threads < thread::available_parallelism().map_or(1, usize::from) {
            self.start_compiler_thread()?;
            state.threads += 1;
        }
        let (id, program) = (state.kernels.len(), OnceLock::new());
        let kernel = Arc::new(Kernel {
            ir,
            partials,
            program,
        });
        state.kernels.push(Arc::clone(&kernel));
        state.ids.insert((call.identity, entry), id);
        state.waiting.push_back(id);
        exit::await_at_thread_end(&kernel);
        Ok(kernel)
    }

    fn check_shared_memory(&self, kernel: &warploom_ir::Kernel, call: &Bound) -> Result<()> {
        let (needed, most) = (
            kernel.shared_bytes(&call.values),
            self.device.info().limits.shared_bytes,
        );
        if needed <= most {
            return Ok(());
        }
        let needed = match needed {
            usize::MAX => "2^64 or more".to_owned(),
            exact => exact.to_string(),
        };
        let message = format!(
            "cannot launch `{}`: it needs {needed} bytes of shared memory, and a block on {} has \
             {most}",
            kernel.name, self.place
        );
        Err(Error::new(ErrorKind::Limit, message))
    }

    fn start_compiler_thread(&self) -> Result<()> {
        let flow = self.this.upgrade().expect("the caller holds the flow");
        let builder = thread::Builder::new().name("warploom-compile".to_owned());
        let started = builder.stack_size(STACK_BYTES).spawn(move || {
            while let Some((id, kernel)) = flow.compiler.next() {
                kernel.program.get_or_init(|| flow.compile(&kernel.ir, id));
                flow.release();
            }
        });
        started.map(drop).map_err(|error| {
            let message = format!("cannot start a thread to compile kernels: {error}");
            Error::new(ErrorKind::Unavailable, message)
        })
    }

    fn compile(&self, kernel: &warploom_ir::Kernel, id: KernelId) -> Result<Program> {
        // A bug in a back end must fail the kernel's tasks, and not leave their readers waiting.
        let compile = AssertUnwindSafe(|| exit::guarded(|| self.device.compile(kernel, id)));
        let panicked = || warploom_hal::Error::Compile("the back end panicked".to_owned());
        let compiled = panic::catch_unwind(compile).unwrap_or_else(|_| Err(panicked()));
        compiled.map_err(|error| {
            let doing = format!("cannot compile `{}` for {}", kernel.name, self.place);
            Error::from_device(doing, &error)
        })
    }
}
