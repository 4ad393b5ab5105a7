//! Tasks whose work is a closure, and whose data is declared.

use std::sync::Arc;

use parking_lot::Mutex;

use super::Planner;
use crate::flow::{Label, Span, Task, Work};
use crate::{Dependencies, Result};

impl Planner<'_> {
    /// A task that does `work`, given these data.
    pub fn declared<D: Dependencies>(
        self,
        name: &str,
        data: D,
        work: impl FnOnce(D) -> Work,
    ) -> Result<Task> {
        let mut uses = Vec::new();
        data.__uses(&mut uses);
        self.flow.check_uses(
            || name,
            uses.iter()
                .map(|used| (used.parameter, &used.part, used.access)),
        )?;
        Ok(Task {
            label: Label::untimed(name.into()),
            site: Arc::clone(self.site),
            work: work(data),
            uses,
        })
    }

    pub fn host<D: Dependencies>(
        self,
        name: &str,
        data: D,
        body: impl FnMut(D::Borrowed<'_>) + Send + 'static,
    ) -> Result<Vec<Task>> {
        let body = Mutex::new(body);
        let work = |data: D| {
            Work::Host(Arc::new(move |spans: Result<&[Span]>| {
                // SAFETY: these are the spans of the task's uses, which are its own until it ends,
                // and no written one overlaps another.
                let mut staged = unsafe { data.__stage(&mut spans?.iter()) }?;
                body.lock()(D::__borrow(&mut staged));
                D::__store(staged);
                Ok(())
            }))
        };
        Ok(vec![self.declared(name, data, work)?])
    }
}
