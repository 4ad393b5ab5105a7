//! A context's kernels: built once for each launch shape, and compiled on threads of their own.

use std::any::TypeId;
use std::collections::VecDeque;
use std::io::{self, Write};
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::thread;

use parking_lot::{Condvar, Mutex};
use rustc_hash::FxHashMap;
use warploom_hal::{self as hal, Cause, Fault, KernelId};
use warploom_ir::Waves;

use super::faults::explain;
use super::op::Outcome;
use super::site::SiteId;
use super::{Flow, Program, Site, exit};
use crate::call::Bound;
use crate::front::family::Rules;
use crate::front::{self, Entry, Wants};
use crate::{Error, ErrorKind, Result};

/// LLVM and NVRTC recurse deeply, and expect the stack of a main thread.
const STACK_BYTES: usize = 16 << 20;

pub(crate) struct Kernel {
    pub ir: warploom_ir::Kernel,
    pub wants: Wants,
    pub program: Arc<Program>,
    /// Its other members have those that follow.
    id: KernelId,
}

#[derive(Default)]
pub(super) struct Compiler {
    state: Mutex<State>,
    /// Signalled when a compiler thread ends.
    idle: Condvar,
}

#[derive(Default)]
struct State {
    /// In order of their ids.
    kernels: Vec<Arc<Kernel>>,
    ids: FxHashMap<(TypeId, Entry, SiteId), usize>,
    waiting: VecDeque<(usize, Arc<Site>)>,
    threads: usize,
}

impl State {
    /// The kernel that has the member with this id, and the member's position.
    fn member(&self, id: KernelId) -> Option<(&Kernel, usize)> {
        let later = self.kernels.partition_point(|kernel| kernel.id.0 <= id.0);
        let kernel = self.kernels[..later].last()?;
        Some((kernel, (id.0 - kernel.id.0) as usize))
    }

    fn next_id(&self) -> KernelId {
        let after = |last: &Arc<Kernel>| last.id.0 + last.ir.members().count() as u32;
        KernelId(self.kernels.last().map_or(0, after))
    }
}

impl Compiler {
    /// The error for a fault that the device recorded.
    pub fn describe(&self, fault: &Fault) -> Error {
        if let Some(text) = &fault.text {
            let kind = match fault.cause {
                Cause::Refusal => ErrorKind::OutOfMemory,
                _ => ErrorKind::Check,
            };
            return Error::new(kind, &**text);
        }
        let state = self.state.lock();
        let described = state.member(fault.kernel).and_then(|(kernel, position)| {
            let member = kernel.ir.members().nth(position)?;
            let origin = position
                .checked_sub(Waves::FIRST_CHILD)
                .and_then(|child| Some(kernel.wants.offspring.as_ref()?.origins[child].as_str()));
            let (location, problem) = explain(member, fault, origin)?;
            let name = &member.name;
            Some(match location {
                Some(location) => Error::new(
                    ErrorKind::Fault,
                    format!("kernel `{name}` failed at {location}: {problem}"),
                ),
                None => Error::new(
                    ErrorKind::Device,
                    format!("kernel `{name}` did not run: {problem}"),
                ),
            })
        });
        described
            .unwrap_or_else(|| Error::new(ErrorKind::Device, format!("damaged record: {fault:?}")))
    }

    /// Drops the compiles that have not begun, and waits for those that have.
    pub fn shut_down(&self) {
        let mut state = self.state.lock();
        while let Some((id, _)) = state.waiting.pop_front() {
            let dropped = || Err(Error::new(ErrorKind::Compile, "its context was dropped"));
            state.kernels[id].program.compiled.get_or_init(dropped);
        }
        self.idle.wait_while(&mut state, |state| state.threads > 0);
    }

    /// The next kernel for a compiler thread. With none left, the thread is counted out.
    fn next(&self) -> Option<(Arc<Kernel>, Arc<Site>)> {
        let mut state = self.state.lock();
        let Some((id, site)) = state.waiting.pop_front() else {
            state.threads -= 1;
            self.idle.notify_all();
            return None;
        };
        Some((Arc::clone(&state.kernels[id]), site))
    }
}

impl Flow {
    /// The kernels that have been built, in order.
    pub fn kernels(&self) -> Vec<Arc<Kernel>> {
        self.compiler.state.lock().kernels.clone()
    }

    /// The error for a fault in a launch that was made outside the flow.
    pub fn describe(&self, fault: &Fault) -> Error {
        self.compiler.describe(fault)
    }

    /// The name of the member with this id.
    pub fn kernel_name(&self, id: KernelId) -> Option<String> {
        let state = self.compiler.state.lock();
        let (kernel, position) = state.member(id)?;
        Some(kernel.ir.members().nth(position)?.name.clone())
    }

    /// The kernel for a call, if it passes `check`. A new one is built here, and compiled in the
    /// background.
    pub fn kernel(
        self: &Arc<Self>,
        site: &Arc<Site>,
        call: &Bound,
        entry: Entry,
        check: impl FnOnce(&warploom_ir::Kernel, &Wants) -> Result<()>,
    ) -> Result<Arc<Kernel>> {
        let (mut state, key) = (
            self.compiler.state.lock(),
            (call.identity, entry, site.programs_of),
        );
        if let Some(&id) = state.ids.get(&key) {
            check(&state.kernels[id].ir, &state.kernels[id].wants)?;
            return Ok(Arc::clone(&state.kernels[id]));
        }
        let rules = Rules {
            limits: self.options.nesting,
            device: site.device.info().limits,
            id: state.next_id(),
            is_checked: site.device.info().checks(),
        };
        let (ir, wants) = front::build(call, entry, rules)?;
        check(&ir, &wants)?;
        if let Some(language) = self.options.shown {
            // A closed stderr is no reason to stop.
            let _ = writeln!(io::stderr(), "{}", language.show(&ir));
        }
        if state.threads < thread::available_parallelism().map_or(1, usize::from) {
            self.start_compiler_thread()?;
            state.threads += 1;
        }
        let (id, program) = (
            state.kernels.len(),
            Program::pending(&ir.name, ir.buffers.len()),
        );
        let kernel = Arc::new(Kernel {
            ir,
            wants,
            program,
            id: rules.id,
        });
        state.kernels.push(Arc::clone(&kernel));
        state.ids.insert(key, id);
        state.waiting.push_back((id, Arc::clone(site)));
        exit::await_at_thread_end(&kernel.program);
        Ok(kernel)
    }

    fn start_compiler_thread(self: &Arc<Self>) -> Result<()> {
        let flow = Arc::clone(self);
        let builder = thread::Builder::new().name("warploom-compile".to_owned());
        let started = builder.stack_size(STACK_BYTES).spawn(move || {
            while let Some((kernel, site)) = flow.compiler.next() {
                let Program { compiled, op, .. } = &*kernel.program;
                compiled.get_or_init(|| compile(&site, &kernel.ir, kernel.id));
                let mut locked = flow.lock();
                locked.counters.compiles += 1;
                locked.settle(op, Outcome::Sound);
            }
        });
        started.map(drop).map_err(|error| {
            let doing = "cannot start a thread to compile kernels";
            Error::caused_by(ErrorKind::Unavailable, doing, error)
        })
    }
}

fn compile(site: &Site, kernel: &warploom_ir::Kernel, id: KernelId) -> Result<hal::Program> {
    let _span =
        tracing::debug_span!("compile", kernel = kernel.name, place = %site.place).entered();
    // A bug in a back end must fail the kernel's tasks, and not leave their readers waiting.
    let compile = AssertUnwindSafe(|| exit::guarded(|| site.device.compile(kernel, id)));
    let panicked = || hal::Error::Compile("the back end panicked".to_owned());
    let compiled = panic::catch_unwind(compile).unwrap_or_else(|_| Err(panicked()));
    compiled.map_err(|error| {
        let doing = format!("cannot compile `{}` for {}", kernel.name, site.place);
        Error::from_device(doing, &error)
    })
}
