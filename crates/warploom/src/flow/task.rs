//! One launch, and its issue to the device.

use std::sync::Arc;

use warploom_hal::{Event, Launch};
use warploom_ir::Access;

use super::compiler::Kernel;
use super::{Datum, Flow};
use crate::{Error, Result};

/// A datum, and what a task does to it.
pub(crate) struct Use {
    pub datum: Arc<Datum>,
    pub access: Access,
}

pub(crate) struct Task {
    pub kernel: Arc<Kernel>,
    pub blocks: u64,
    pub params: Vec<u64>,
    /// One for each of the kernel's buffers. A written datum appears once.
    pub uses: Vec<Use>,
}

impl Task {
    /// Hands the task to the device, or marks its outputs with the reason why that cannot be done.
    /// Its kernel has been through the compiler, and every task that it follows has been issued.
    pub(super) fn issue(mut self, flow: &Flow) -> Option<Event> {
        let issued = self.launch(flow);
        for Use { datum, access } in &self.uses {
            let mut state = datum.state.lock();
            match &issued {
                Ok(done) => state.record(*access, done),
                Err(error) if access.writes() => state.failure = Some(error.clone()),
                Err(_) => {}
            }
        }
        issued.ok()
    }

    fn launch(&mut self, flow: &Flow) -> Result<Event> {
        let inputs = self.uses.iter().filter(|input| input.access.reads());
        let mut failures = inputs.filter_map(|input| input.datum.state.lock().failure.clone());
        if let Some(failure) = failures.next() {
            return Err(failure);
        }
        let program = self.kernel.program.wait().clone()?;
        let refused = |error| {
            let doing = format!("cannot run `{}` on {}", self.kernel.ir.name, flow.place);
            Error::from_device(doing, &error)
        };

        let mut buffers = Vec::with_capacity(self.uses.len());
        let mut after = Vec::with_capacity(self.uses.len());
        for Use { datum, access } in &self.uses {
            let mut state = datum.state.lock();
            let buffer = state.buffer(&*flow.device, datum.bytes, *access);
            buffers.push(buffer.map_err(refused)?);
            after.extend_from_slice(state.dependencies(*access));
        }
        let launch = Launch {
            program,
            blocks: self.blocks,
            params: std::mem::take(&mut self.params),
            buffers,
        };
        // SAFETY: the front end checks every access, the plan refuses a written datum that appears
        // twice, `after` holds each datum's conflicting launches, and the queue holds back a
        // writer while the host reads.
        unsafe { flow.device.launch(launch, &after) }.map_err(refused)
    }
}
