//! Lends data to the thread that asks for it. Conflicting tasks are held until it is given back.

use std::slice;
use std::sync::Arc;

use warploom_hal::HostMemory;

use super::host::buffers;
use super::op::{Op, Outcome, inherited};
use super::{Flow, Part, Side, Span, Task, Work};
use crate::inside::{self, Inside};
use crate::{Error, ErrorKind, Result};

/// Settles the loan's operation, even if the borrower panics.
struct Loan<'f> {
    flow: &'f Arc<Flow>,
    op: Arc<Op>,
    /// What spoils the data that it writes. Its borrower has been told.
    error: Option<Error>,
}

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        let outcome = Outcome::of(self.error.take());
        self.flow.lock().settle_quietly(&self.op, outcome);
    }
}

impl Flow {
    /// Waits for a part, and gives its bytes with no gaps.
    pub fn copy_out(self: &Arc<Self>, part: &Part) -> Result<HostMemory> {
        let task = Task::reading(part.clone(), Work::Loan(Side::Host));
        let refused = |error| Error::from_device(task.refusal(), &error);
        let copy = HostMemory::zeroed(part.bytes()).map_err(refused)?;
        self.lend(&task, |spans| {
            let mut end = copy.as_ptr();
            for row in spans[0].host_rows() {
                // SAFETY: the row is lent for reading, and the new memory has room for them all.
                unsafe {
                    end.copy_from_nonoverlapping(row.cast(), row.len());
                    end = end.add(row.len());
                }
            }
            Ok(())
        })?;
        Ok(copy)
    }

    /// Waits until the data of `task` are as the tasks so far leave them, and calls `borrow` on them.
    pub fn lend<T>(
        self: &Arc<Self>,
        task: &Task,
        borrow: impl FnOnce(&[Span]) -> Result<T>,
    ) -> Result<T> {
        inside::may_wait()?;
        let _span = tracing::debug_span!("wait", name = &*task.label.name).entered();
        let mut locked = self.lock();
        locked.make_room();
        locked.admit(slice::from_ref(task))?;
        locked.flush();
        let ((placed, needs), op) = (locked.prepare_all(task), Op::new());
        let spans: Vec<_> = locked.spans(task, &placed);
        locked.window.push(&op, 1);
        locked.commit_all(task, &placed, &op);
        needs
            .ops_from(0)
            .for_each(|earlier| locked.wait_for(earlier));
        let error = inherited(&needs.inputs).or_else(|| {
            let refused = buffers(&spans).err()?;
            Some(Error::from_device(task.refusal(), &refused))
        });
        drop(locked);

        let mut loan = Loan {
            flow: self,
            op,
            error,
        };
        if let Some(error) = &loan.error {
            return Err(error.clone().read());
        }
        if task.uses.iter().any(|used| used.access.writes()) {
            let message = "the closure that this data was lent to panicked";
            loan.error = Some(Error::new(ErrorKind::Panic, message).read());
        }
        let _inside = inside::enter(Inside::Loan);
        let borrowed = borrow(&spans);
        loan.error = None;
        borrowed
    }
}
