//! A kernel as the flow sees it: code that a device has compiled, or soon will have.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use warploom_hal as hal;

use super::op::{Op, Outcome};
use crate::Result;

pub(crate) struct Program {
    pub name: Arc<str>,
    /// Never reused.
    pub(super) id: usize,
    /// How many views a launch of it takes.
    pub(super) views: usize,
    pub(super) compiled: OnceLock<Result<hal::Program>>,
    /// Ends, soundly in any case, once `compiled` is set.
    pub(super) op: Arc<Op>,
}

impl Program {
    pub(super) fn pending(name: &str, views: usize) -> Arc<Self> {
        static PROGRAMS: AtomicUsize = AtomicUsize::new(0);
        Arc::new(Self {
            name: name.into(),
            id: PROGRAMS.fetch_add(1, Ordering::Relaxed),
            views,
            compiled: OnceLock::new(),
            op: Op::new(),
        })
    }

    pub fn loaded(name: &str, views: usize, compiled: hal::Program) -> Arc<Self> {
        let program = Self::pending(name, views);
        program.compiled.get_or_init(|| Ok(compiled));
        program.op.outcome.get_or_init(|| Outcome::Sound);
        program
    }

    /// Each task that a failed compile stops gets an error of its own, to be read in its turn.
    pub fn compiled(&self) -> Result<hal::Program> {
        self.compiled
            .wait()
            .as_ref()
            .cloned()
            .map_err(|error| error.renewed())
    }
}
