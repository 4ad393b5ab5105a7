//! The entry point: a handle to a flow of tasks.

mod builder;
mod history;
mod make;
mod recording;
mod submit;

use std::fmt;
use std::sync::Arc;

use warploom_hal::Timing;

use crate::actor::Clock;
use crate::actor::host::ContextTenancy;
use crate::flow::{ContextShare, FlowHandle, Site};
use crate::plan::Planner;
use crate::{
    BuiltKernel, Capability, Counters, Data, Engine, Error, ErrorKind, Partitioner, Place, Profile,
    Result, TaskTime,
};
pub use builder::{ContextBuilder, Mode, build_wrapped};
use recording::Recorder;
pub use recording::{LoopDriver, Recording};

/// A handle to a flow of tasks, which submits them to one [`Place`]. Its clones, and the handles that
/// [`on`](Self::on), [`named`](Self::named) and [`timed`](Self::timed) give, share the flow and its
/// data. Any thread may use them.
///
/// Submitting a task returns at once, unless 1,024 tasks are unfinished. The results are those of
/// running the tasks one by one, in the order submitted. Submission reports what is wrong with the
/// call itself; whatever goes wrong later is returned when the task's outputs are read, or else by
/// [`finish`](Self::finish).
///
/// Dropping the last handle waits for the tasks. Errors that nobody has read are logged once the data
/// have gone too.
///
/// ```
/// # use warploom::prelude::*;
/// let ctx = Context::new()?;
/// let (from, into) = (ctx.data(vec![1, 2]), ctx.empty(2)?);
/// ctx.copy(&from, &into)?;
/// ctx.fill(&from, 0)?; // runs after the copy, which reads `from`
/// assert_eq!(into.to_vec()?, [1, 2]);
/// # Ok::<(), warploom::Error>(())
/// ```
///
/// # Errors
///
/// Any call that submits a task may refuse it, and then changes nothing.
///
/// | Kind | If |
/// |---|---|
/// | [`InvalidInput`](ErrorKind::InvalidInput) | It writes data that it is also given otherwise, reads what nothing has written, or uses another context's data. Or the caller is a closure that may not submit. |
/// | [`Limit`](ErrorKind::Limit), [`OutOfMemory`](ErrorKind::OutOfMemory) | Its shape or its data is too large for the place. |
/// | [`Compile`](ErrorKind::Compile) | Its kernel has a mistake that rustc cannot see. |
/// | [`Unavailable`](ErrorKind::Unavailable), [`Unsupported`](ErrorKind::Unsupported) | The place cannot be opened, or cannot do that. |
#[derive(Clone)]
pub struct Context {
    share: Arc<ContextShare>,
    place: Place,
    site: Result<Arc<Site>>,
    name: Option<Arc<str>>,
    timing: Timing,
    partitioner: Partitioner,
    /// Takes the tasks, in place of the flow.
    recorder: Option<Arc<Recorder>>,
}

impl Context {
    /// Opens the place that `WARPLOOM_PLACE` names, else the first CUDA GPU, else the first
    /// [wgpu adapter](Place::wgpu) that is hardware, else the CPU.
    ///
    /// # Errors
    ///
    /// As for [`ContextBuilder::build`].
    pub fn new() -> Result<Self> {
        Self::builder().build()
    }

    /// Starts a context whose settings override the environment's.
    ///
    /// ```
    /// # use warploom::prelude::*;
    /// let ctx = Context::builder().place(Place::cpu_interp()).build()?;
    /// assert_eq!(ctx.engine().to_string(), "interp");
    /// # Ok::<(), warploom::Error>(())
    /// ```
    pub fn builder() -> ContextBuilder {
        ContextBuilder::default()
    }

    fn open(flow: FlowHandle, place: Place, clock: Clock) -> Result<Self> {
        let first_site = flow.site(&place)?;
        let history = history::make(&flow, &first_site.members()[0])?;
        Ok(Self {
            site: Ok(Arc::clone(&first_site)),
            share: Arc::new(ContextShare {
                actors: ContextTenancy::new(flow.clone(), clock),
                flow,
                first_site,
                history,
            }),
            place,
            name: None,
            timing: Timing::Off,
            partitioner: Partitioner::default(),
            recorder: None,
        })
    }

    /// A handle whose tasks run on `place`. Data moves between places as their tasks need it. If the
    /// place cannot be opened, each task that is submitted to it is refused with the reason.
    ///
    /// ```
    /// # use warploom::prelude::*;
    /// #[kernel]
    /// fn double(i: usize, x: &mut [u32]) {
    ///     x[i] *= 2;
    /// }
    ///
    /// let ctx = Context::builder().place(Place::simulated(3)).build()?;
    /// let x = ctx.data(vec![1, 2]);
    /// for device in ctx.place() {
    ///     ctx.on(device).parallel_for(2, double(&x))?;
    /// }
    /// assert_eq!(x.to_vec()?, [8, 16]);
    /// # Ok::<(), warploom::Error>(())
    /// ```
    #[must_use]
    pub fn on(&self, place: &Place) -> Self {
        Self {
            place: place.clone(),
            site: self.flow().site(place),
            ..self.clone()
        }
    }

    /// A handle whose [`parallel_for`](Self::parallel_for) deals its indices to the places of a grid in
    /// this way. On a single place it changes nothing.
    ///
    /// ```
    /// # use warploom::prelude::*;
    /// #[kernel]
    /// fn smooth(i: usize, from: &[f32], into: &mut [f32]) {
    ///     into[i] = (from[i - 1] + from[i + 1]) / 2.0;
    /// }
    ///
    /// let ctx = Context::builder().place(Place::simulated(2)).build()?;
    /// let (from, into) = (ctx.data(vec![0.0, 1.0, 4.0, 9.0]), ctx.data(vec![0.0; 4]));
    /// let with_halo = ctx.partitioned(Partitioner::blocked().halo(1));
    /// with_halo.parallel_for(1..3, smooth(&from, &into))?;
    /// assert_eq!(into.to_vec()?, [0.0, 2.0, 5.0, 0.0]);
    /// # Ok::<(), warploom::Error>(())
    /// ```
    #[must_use]
    pub fn partitioned(&self, partitioner: Partitioner) -> Self {
        Self {
            partitioner,
            ..self.clone()
        }
    }

    /// A handle whose tasks have this name in timings, pictures, timelines and profilers. Otherwise a
    /// launch has its kernel's.
    #[must_use]
    pub fn named(&self, name: impl Into<Arc<str>>) -> Self {
        let name = Some(name.into());
        Self {
            name,
            ..self.clone()
        }
    }

    /// A handle whose tasks are timed, for [`timings`](Self::timings). No graph holds a timed task.
    ///
    /// ```
    /// # use warploom::prelude::*;
    /// let ctx = Context::new()?;
    /// ctx.named("clear").timed().fill(&ctx.data(vec![1; 1000]), 0)?;
    /// ctx.finish()?;
    /// assert!(ctx.timings().iter().any(|time| time.name == "clear" && time.count == 1));
    /// # Ok::<(), warploom::Error>(())
    /// ```
    #[must_use]
    pub fn timed(&self) -> Self {
        let timing = Timing::On;
        Self {
            timing,
            ..self.clone()
        }
    }

    /// Where this handle's tasks run.
    #[must_use]
    pub fn place(&self) -> &Place {
        &self.place
    }

    /// How this handle's tasks run on its place, or on a grid's first.
    #[must_use]
    pub fn engine(&self) -> Engine {
        let opened = self.site.as_ref().map(|site| site.device.info().engine);
        let first = self.place.iter().find_map(Place::as_single);
        opened.unwrap_or(first.map_or(Engine::Jit, |single| single.device.engine()))
    }

    /// Fails, with the reason, if this handle's place lacks a capability.
    ///
    /// A kernel that needs what its place lacks is refused whether or not you ask. But no kernel shows that it
    /// counts on strict floats, so a program that does must ask for those.
    ///
    /// ```
    /// # use warploom::{Capability, Context, Place};
    /// let ctx = Context::new()?.on(&Place::cpu());
    /// ctx.require(Capability::StrictFloats)?;
    /// # Ok::<(), warploom::Error>(())
    /// ```
    pub fn require(&self, capability: Capability) -> Result<()> {
        for site in self.planner()?.site.members() {
            if let Some(reason) = site.device.info().lack_of(capability) {
                let message = format!("cannot use {}: {reason}", site.place);
                return Err(Error::new(ErrorKind::Unsupported, message));
            }
        }
        Ok(())
    }

    /// What the context has done so far.
    #[must_use]
    pub fn counters(&self) -> Counters {
        self.flow().counters()
    }

    /// The times of the [timed](Self::timed) tasks that have ended, by name and longest first.
    #[must_use]
    pub fn timings(&self) -> Vec<TaskTime> {
        self.flow().timings()
    }

    /// What each line has cost in the tasks that the [checker](Place::check) has ended, if it was
    /// [asked to count](ContextBuilder::check_profile).
    ///
    /// ```
    /// # use warploom::prelude::*;
    /// #[kernel]
    /// fn clear_every_eighth(i: usize, x: &mut [f32]) {
    ///     x[8 * i] = 0.0;
    /// }
    ///
    /// let ctx = Context::builder().place(Place::check()).check_profile().build()?;
    /// ctx.parallel_for(32, clear_every_eighth(&ctx.data(vec![1.0; 256])))?;
    /// ctx.finish()?;
    /// let sectors = ctx.profile().lines()[0].sectors;
    /// assert_eq!((sectors.actual, sectors.ideal), (32, 4));
    /// # Ok::<(), warploom::Error>(())
    /// ```
    #[must_use]
    pub fn profile(&self) -> Profile {
        self.flow().profile()
    }

    /// The kernels that this context has built so far, in order. A submission builds its kernel
    /// even if it has nothing to run, and a reduction adds kernels of its own.
    ///
    /// ```
    /// # use warploom::prelude::*;
    /// #[kernel]
    /// fn double(i: usize, x: &mut [f32]) {
    ///     x[i] *= 2.0;
    /// }
    ///
    /// let ctx = Context::new()?;
    /// ctx.parallel_for(0, double(&ctx.data(vec![])))?;
    /// assert!(ctx.kernels()[0].source(warploom::Language::Cuda).contains("__global__"));
    /// # Ok::<(), warploom::Error>(())
    /// ```
    #[must_use]
    pub fn kernels(&self) -> Vec<BuiltKernel> {
        self.flow().kernels().into_iter().map(BuiltKernel).collect()
    }

    pub(crate) fn flow(&self) -> &FlowHandle {
        &self.share.flow
    }

    pub(crate) fn tenancy(&self) -> &ContextTenancy {
        &self.share.actors
    }

    pub(crate) fn planner(&self) -> Result<Planner<'_>> {
        let (flow, site) = (self.flow(), self.site.as_ref().map_err(Clone::clone)?);
        let history = self.share.history.as_ref().map(Data::datum);
        Ok(Planner::new(flow, site, self.partitioner).with_history(history))
    }

    /// Where the data that this handle makes run their own tasks.
    fn home(&self) -> &Arc<Site> {
        &self
            .site
            .as_ref()
            .unwrap_or(&self.share.first_site)
            .members()[0]
    }

    pub(crate) fn name_or<'a>(&'a self, default: &'a str) -> &'a str {
        self.name.as_deref().unwrap_or(default)
    }

    pub(crate) fn is_recording(&self) -> bool {
        self.recorder.is_some()
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Context({}, {})", self.place(), self.engine())
    }
}
