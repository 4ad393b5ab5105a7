//! Reading and resetting the launch history.

use std::sync::Arc;

use warploom_hal::{HostMemory, KernelId};

use super::Context;
use crate::flow::{Datum, FlowHandle, Initial, Origin, Site, Size};
use crate::{Data, Error, ErrorKind, LaunchHistory, Pending, Result};

/// The datum that holds a flow's history, if that is on.
pub(super) fn make(flow: &FlowHandle, home: &Arc<Site>) -> Result<Option<Data<[u64]>>> {
    let records = flow.options.nesting.history;
    if records == 0 {
        return Ok(None);
    }
    let size = Size::new(LaunchHistory::words(records), size_of::<u64>());
    let zeros = HostMemory::zeroed(size.of(size.len))
        .map_err(|error| Error::from_device("cannot keep a launch history", &error))?;
    let datum = Datum::new(flow, home, size, Origin::History, Initial::Host(zeros));
    Ok(Some(Data::of(flow, datum, size.whole())))
}

impl Context {
    /// Waits for the tasks that launch kernels, and returns the latest of their launches. It can be read
    /// after a fault. [`ContextBuilder::launch_history`](super::ContextBuilder::launch_history) turns
    /// it on.
    ///
    /// ```
    /// # use warploom::prelude::*;
    /// #[kernel]
    /// fn count_down(t: Thread, from: u32) {
    ///     if from > 0 {
    ///         launch!(con(1), count_down(from - 1));
    ///     }
    /// }
    ///
    /// let ctx = Context::builder().launch_history(100).build()?;
    /// ctx.launch(con(1), count_down(2))?;
    /// let history = ctx.launch_history()?;
    /// assert_eq!(history.completed, 3);
    /// assert_eq!((history.records[2].depth, history.records[2].parent), (2, Some(1)));
    /// # Ok::<(), warploom::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`InvalidInput`](ErrorKind::InvalidInput) if the history is off.
    pub fn launch_history(&self) -> Result<LaunchHistory> {
        self.history()?.with(self.decoder())
    }

    /// [`launch_history`](Self::launch_history) as a future.
    pub fn launch_history_async(&self) -> Pending<LaunchHistory> {
        match self.history() {
            Ok(history) => history.with_async(self.decoder()),
            Err(error) => Pending::new(self.flow(), |_| Err(error)),
        }
    }

    /// Submits a task that empties the launch history, so that its ids and counts start again from 0.
    pub fn reset_launch_history(&self) -> Result<()> {
        self.fill(self.history()?, 0)
    }

    fn history(&self) -> Result<&Data<[u64]>> {
        self.share.history.as_ref().ok_or_else(|| {
            let message = "the launch history is off; turn it on with \
                           `Context::builder().launch_history(records)`";
            Error::new(ErrorKind::InvalidInput, message)
        })
    }

    fn decoder(&self) -> impl FnOnce(&[u64]) -> LaunchHistory + Send + use<> {
        let flow = Arc::clone(self.flow());
        let name = move |id| flow.kernel_name(KernelId(id as u32)).unwrap_or_default();
        |words| LaunchHistory::decode(words, name)
    }
}
