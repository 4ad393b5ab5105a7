//! CUDA code that is not Warploom's, ordered with the rest by the data that it declares.
//!
//! | To | Use |
//! |---|---|
//! | Run a kernel from CUDA C++, PTX or a cubin | [`Context::load`], [`Context::launch_foreign`] |
//! | Call a library that takes a stream, such as cuBLAS | [`Context::stream_task`] |
//! | Make data of device memory that you have | [`Context::adopt`] |
//! | Use data's device memory yourself, for a while | [`Context::lend`] |
//!
//! On other places these are errors of kind [`Unsupported`](ErrorKind::Unsupported).
//!
//! # What foreign code may count on
//!
//! It gets the address of each datum's first element, aligned for that element and no more. Rows lie
//! [`strides`](Data::strides) apart. Numbers lie as in C, and so do structs, tuples and arrays of
//! them, with their fields in order.
//!
//! Warploom's own kernels skip when an input is spoilt by a fault, but foreign code that is already
//! queued cannot. It then runs on unspecified values, and its outputs carry the error.

mod kernel;
mod stream;

use std::sync::Arc;

use parking_lot::Mutex;
use warploom_hal::Foreign;

use crate::data::count;
use crate::flow::{Initial, Side, Site, Span, Within, Work};
use crate::plan::Planner;
use crate::{Contents, Context, Data, Dependencies, Error, ErrorKind, Partitioner, Result};
pub use kernel::{Argument, Arguments, ForeignCall, ForeignKernel};
pub use stream::Stream;
pub use warploom_hal::Code;

/// The site's support for foreign code, without which `doing` is refused.
fn foreign<'s>(site: &'s Site, doing: &str) -> Result<&'s dyn Foreign> {
    site.device.foreign().ok_or_else(|| {
        let message = format!("cannot {doing} on {}: that needs a CUDA device", site.place);
        Error::new(ErrorKind::Unsupported, message)
    })
}

fn pointers<D: Dependencies>(site: &Site, data: &D, spans: &[Span]) -> Result<D::Pointers> {
    let foreign = foreign(site, "take a pointer")?;
    let address = |span: &Span| {
        let view = span
            .view()
            .map_err(|error| Error::from_device(&site.place, &error))?;
        Ok(foreign.address(&view.buffer) + view.offset as u64)
    };
    let addresses = spans.iter().map(address).collect::<Result<Vec<_>>>()?;
    Ok(data.__pointers(&mut addresses.iter()))
}

impl Context {
    /// Submits a closure that queues work on a [`Stream`], given that and the device address of each
    /// datum. It is called on a host thread, with the device's primary context current, as soon as the
    /// tasks that it follows are queued. The task ends when what it has queued does. An error that it
    /// returns, or a panic, is the error of what it writes. The first is of kind
    /// [`Foreign`](ErrorKind::Foreign), with the closure's own as its source. The context keeps that, so it
    /// must not hold a handle to the context or its data.
    ///
    /// # Safety
    ///
    /// The closure uses the pointers only in work on that stream, within the data and as declared. That
    /// work is safe on any values, as the [module](crate::cuda) explains.
    pub unsafe fn stream_task<D, E>(
        &self,
        data: D,
        queue: impl FnMut(&Stream<'_>, D::Pointers) -> Result<(), E> + Send + 'static,
    ) -> Result<()>
    where
        D: Dependencies,
        E: Into<Box<dyn std::error::Error + Send + Sync>>,
    {
        let (planner, name) = (self.planner()?, self.name_or("stream task"));
        foreign(planner.single("run a stream task")?, "run a stream task")?;
        let (flow, site) = (Arc::clone(planner.flow), Arc::clone(planner.site));
        let (queue, failed) = (Mutex::new(queue), format!("task `{name}` failed"));
        let history = planner.history();
        let datum = history.as_ref().map(|used| Arc::clone(&used.part.datum));
        let work = |data: D| {
            Work::Stream(Arc::new(move |task: Within<'_>| {
                let pointers = pointers(&site, &data, task.spans)?;
                let planner = Planner::new(&flow, &site, Partitioner::default());
                let planner = planner.with_history(datum.as_ref());
                queue.lock()(&Stream { planner, task }, pointers)
                    .map_err(|error| Error::caused_by(ErrorKind::Foreign, &failed, error))
            }))
        };
        let mut task = planner.declared(name, data, work)?;
        task.uses.extend(history);
        self.submit(vec![task])
    }

    /// Waits until the data are on the device, and lends their addresses to `borrow`, for any stream or
    /// API. What it does with them must have ended when it returns. Tasks that conflict with it are
    /// held until then, so it may neither wait nor submit.
    pub fn lend<D: Dependencies, R>(
        &self,
        data: D,
        borrow: impl FnOnce(D::Pointers) -> R,
    ) -> Result<R> {
        let (planner, mut lent) = (self.planner()?, None);
        foreign(planner.single("lend device memory")?, "lend device memory")?;
        let task = planner.declared("lend", data, |data| {
            lent = Some(data);
            Work::Loan(Side::Device)
        })?;
        let data = lent.expect("the task was made");
        (self.flow()).lend(&task, |spans| {
            pointers(planner.site, &data, spans).map(borrow)
        })
    }

    /// Makes data of memory on this handle's device, with the values that it holds. It is never evicted,
    /// and does not count against the memory limit.
    ///
    /// When the data has been dropped and its tasks have ended, the memory holds its last values, and
    /// `owner` is dropped. [`finish`](Self::finish) waits for that.
    ///
    /// # Safety
    ///
    /// Work on the memory has ended. Until `owner` is dropped the memory stays allocated, and is used
    /// only through the data.
    #[track_caller]
    pub unsafe fn adopt<C: Contents + ?Sized>(
        &self,
        first: *mut C::Element,
        shape: C::Shape,
        owner: impl Send + 'static,
    ) -> Result<Data<C>> {
        let (site, bytes) = (self.planner()?.single("adopt memory")?, count::<C>(shape)?);
        let (foreign, doing) = (
            foreign(site, "adopt memory")?,
            format!("cannot adopt {first:p}"),
        );
        let alignment = <C::Element as crate::Element>::__layout().alignment();
        if first.addr() % alignment != 0 {
            let message = format!("{doing}: its elements must be aligned to {alignment} bytes");
            return Err(Error::new(ErrorKind::InvalidInput, message));
        }
        // SAFETY: the flow keeps `owner` until the work on the buffer has ended, and the caller
        // vouches for the rest.
        let buffer = unsafe { foreign.adopt(first.addr() as u64, bytes) };
        let buffer = buffer.map_err(|error| Error::from_device(doing, &error))?;
        let initial = Initial::Adopted(buffer, Box::new(owner));
        Ok(Data::new(self.flow(), site, C::__axes(shape), initial))
    }
}
