//! Keeps the process from exiting in the middle of a compile.
//!
//! `exit` destroys the globals of LLVM and NVRTC while other threads run on, and a compile then
//! crashes. Dropping the last handle to a flow waits for its compiles, but a context may be in a
//! `static`, or on the stack under `process::exit`. There are two more guards:
//!
//! - A thread waits, as it ends, for the compiles that it started. `exit` ends its own thread in
//!   that way before it runs any handler.
//! - For an exit from another thread, a handler waits for the compiles in progress and blocks any
//!   more. Handlers run newest first, and a compiler registers destructors as it goes, so this one
//!   is registered again after each compile. It can still come too late for a global that the
//!   compile in progress was the first to need.

use std::cell::RefCell;
use std::ffi::c_int;
use std::mem;
use std::sync::{Arc, Once, Weak};
use std::time::Duration;

use parking_lot::RwLock;

use super::Program;

/// Shared by each compile, and taken for good at exit.
static COMPILING: RwLock<()> = RwLock::new(());

struct Started(Vec<Weak<Program>>);

impl Drop for Started {
    fn drop(&mut self) {
        for kernel in self.0.iter().filter_map(Weak::upgrade) {
            kernel.compiled.wait();
        }
    }
}

/// Makes the current thread wait, when it ends, until `kernel` has been through the compiler.
pub(super) fn await_at_thread_end(kernel: &Arc<Program>) {
    thread_local!(static STARTED: RefCell<Started> = const { RefCell::new(Started(Vec::new())) });
    // This fails only in a thread that is ending already, which leaves the handler.
    let _ = STARTED.try_with(|started| {
        let Started(kernels) = &mut *started.borrow_mut();
        kernels.retain(|kernel| kernel.upgrade().is_some_and(|k| k.compiled.get().is_none()));
        kernels.push(Arc::downgrade(kernel));
    });
}

/// Runs a compile that `exit` will wait for.
pub(super) fn guarded<T>(compile: impl FnOnce() -> T) -> T {
    let _in_progress = COMPILING.read();
    let compiled = compile();
    register_handler();
    compiled
}

/// Puts the handler ahead of all the destructors that have been registered so far.
pub(super) fn register_handler() {
    unsafe extern "C" {
        safe fn atexit(handler: extern "C" fn()) -> c_int;
    }
    extern "C" fn stop_compiling() {
        static STOPPED: Once = Once::new();
        // The limit is for an exit from inside a compiler, whose thread holds the lock itself.
        STOPPED.call_once(|| mem::forget(COMPILING.try_write_for(Duration::from_secs(10))));
    }
    atexit(stop_compiling);
}
