//! The entry point: a place, and the flow of tasks on it.

use std::fmt;
use std::sync::Arc;

use warploom_hal::Device;

use crate::flow::FlowHandle;
use crate::settings::{self, Settings};
use crate::{
    BuiltKernel, Data, Element, Engine, Hierarchy, IndexSpace, KernelCall, Place, Result, Thread,
    plan,
};

/// A flow of tasks on one [`Place`]. Clones share the flow, and any thread may use them.
///
/// Submitting a task returns at once, unless 1,024 tasks are unfinished. The results are those of
/// running the tasks one by one, in the order submitted. Submission reports what is wrong with
/// the call itself; whatever goes wrong later is returned when the task's outputs are read.
#[derive(Clone)]
pub struct Context {
    flow: FlowHandle,
}

impl Context {
    /// Opens the place that `WARPLOOM_PLACE` names, else a CUDA GPU if there is one, else the CPU.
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

    /// Where this context's tasks run.
    pub fn place(&self) -> &Place {
        &self.flow.place
    }

    /// How they run there.
    pub fn engine(&self) -> Engine {
        self.flow.device.info().engine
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
    pub fn kernels(&self) -> Vec<BuiltKernel> {
        self.flow.kernels().into_iter().map(BuiltKernel).collect()
    }

    /// Takes over a vector. It moves to the place when a task first needs it; on the CPU, a vector
    /// of numbers is never copied.
    pub fn data<T: Element>(&self, elements: Vec<T>) -> Data<[T]> {
        Data::new(&self.flow, elements)
    }

    /// Makes a scalar that kernels can read, change or reduce into.
    pub fn scalar<T: Element>(&self, value: T) -> Data<T> {
        Data::new(&self.flow, vec![value])
    }

    /// Submits an element kernel, to run once for each index in `space`. With two or three
    /// axes, the last is the fastest.
    ///
    /// ```
    /// # use warploom::prelude::*;
    /// #[kernel]
    /// fn table([row, column]: [usize; 2], out: Out<[usize]>) {
    ///     out[row * 3 + column] = 10 * row + column;
    /// }
    ///
    /// let ctx = Context::new()?;
    /// let out = ctx.data(vec![0; 6]);
    /// ctx.parallel_for([2, 3], table(&out))?;
    /// assert_eq!(out.to_vec()?, [0, 1, 2, 10, 11, 12]);
    /// # Ok::<(), warploom::Error>(())
    /// ```
    pub fn parallel_for<I>(&self, space: impl IndexSpace<I>, call: KernelCall<I>) -> Result<()> {
        let tasks = plan::elements(&self.flow, &space.indices(), call.bound)?;
        self.flow.submit(tasks);
        Ok(())
    }

    /// Submits a thread kernel, to run once on each thread of `hierarchy`.
    ///
    /// ```
    /// # use warploom::prelude::*;
    /// #[kernel]
    /// fn reverse_blocks(t: Thread, x: &mut [u32]) {
    ///     let mut tile = t.block().shared::<u32, 4>();
    ///     tile[t.block().rank()] = x[t.rank()];
    ///     t.block().sync();
    ///     x[t.rank()] = tile[3 - t.block().rank()];
    /// }
    ///
    /// let ctx = Context::new()?;
    /// let x = ctx.data((0..8).collect());
    /// ctx.launch(par(2).con(4), reverse_blocks(&x))?;
    /// assert_eq!(x.to_vec()?, [3, 2, 1, 0, 7, 6, 5, 4]);
    /// # Ok::<(), warploom::Error>(())
    /// ```
    pub fn launch(&self, hierarchy: Hierarchy, call: KernelCall<Thread>) -> Result<()> {
        let tasks = plan::threads(&self.flow, hierarchy, call.bound)?;
        self.flow.submit(tasks);
        Ok(())
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Context({}, {})", self.place(), self.engine())
    }
}

/// The settings of a [`Context`] to come. What is not set here comes from the environment.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct ContextBuilder {
    place: Option<Place>,
}

impl ContextBuilder {
    /// Sets the place, in place of `WARPLOOM_PLACE`.
    pub fn place(mut self, place: Place) -> Self {
        self.place = Some(place);
        self
    }

    /// Opens the place.
    pub fn build(self) -> Result<Context> {
        let settings = Settings::from_environment()?;
        let named = match self.place {
            Some(place) => Some(place),
            None => settings::place()?,
        };
        let (place, device) = match named {
            Some(place) => (place.clone(), place.open(&settings)?),
            None => Place::open_best(&settings)?,
        };
        let flow = FlowHandle::new(place, device, settings::print()?);
        Ok(Context { flow })
    }
}

/// A context on any device, which calls itself `place`.
pub fn context_on_device(place: Place, device: Arc<dyn Device>) -> Context {
    let flow = FlowHandle::new(place, device, None);
    Context { flow }
}
