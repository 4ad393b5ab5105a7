//! Submitting tasks, and waiting for them.

use std::sync::Arc;

use warploom_hal::Timing;

use super::Context;
use crate::flow::{Span, Task};
use crate::plan::Request;
use crate::{
    Contents, Data, Dependencies, Hierarchy, IndexSpace, KernelCall, Occupancy, Pending, Plan,
    Result, Thread, ThreadCall,
};

impl Context {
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
    ///
    /// # Errors
    ///
    /// Only if the task is [refused](Context#errors). A failure while it runs is the error of what it
    /// writes.
    pub fn parallel_for<I>(&self, space: impl IndexSpace<I>, call: KernelCall<I>) -> Result<()> {
        self.submit(self.planner()?.elements(&space.__indices(), call.bound)?)
    }

    /// Submits a thread kernel, to run once on each thread of `hierarchy`. A cooperative launch waits for
    /// its kernel's first compile, to learn whether it fits.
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
    ///
    /// # Errors
    ///
    /// Only if the task is [refused](Context#errors). A failure while it runs is the error of what it
    /// writes.
    pub fn launch(&self, hierarchy: Hierarchy, call: KernelCall<Thread>) -> Result<()> {
        self.submit(self.planner()?.threads(hierarchy, call.bound)?)
    }

    /// What a launch of `call` would do here, or why it would be refused. Nothing runs.
    ///
    /// ```
    /// # use warploom::prelude::*;
    /// #[kernel]
    /// fn idle(t: Thread) {
    ///     t.sync();
    /// }
    ///
    /// let ctx = Context::builder().place(Place::simulated(2)).build()?;
    /// let plan = ctx.plan(con(5).con(Auto), &idle())?;
    /// assert_eq!(plan.to_string(), "con(5).con(32), cooperative: 3 blocks on sim:0, 2 blocks on sim:1");
    /// # Ok::<(), warploom::Error>(())
    /// ```
    pub fn plan(&self, hierarchy: Hierarchy, call: &impl ThreadCall) -> Result<Plan> {
        let (planner, subject) = (self.planner()?, call.__subject().0);
        // Some refusals come only from building the kernel, or from giving out its data.
        subject.tasks(planner, hierarchy)?;
        let name = || subject.name();
        planner.resolve(subject, &Request::new(&name, hierarchy, planner.site)?)
    }

    /// How many blocks of `call` this place holds at once, given the size of block and the shared memory
    /// in `hierarchy`. It waits for the kernel to be compiled.
    ///
    /// If the size is [`Auto`](crate::Auto), this tries each power of two from 32, and gives the largest
    /// of those that keep the most threads running.
    pub fn occupancy(&self, hierarchy: Hierarchy, call: &impl ThreadCall) -> Result<Occupancy> {
        self.planner()?.occupancy(call.__subject().0, hierarchy)
    }

    /// Submits a closure, to run on a host thread in its turn. It is given its data as
    /// [`Dependencies`] describes, and may neither wait nor submit. If it panics, that is the error of
    /// what it writes. It runs once, or in a [recording](Self::record) once for each replay.
    ///
    /// ```
    /// # use warploom::prelude::*;
    /// let ctx = Context::new()?;
    /// let (x, largest) = (ctx.data(vec![3, 1, 2]), ctx.scalar(0));
    /// ctx.host_task((x.in_out(), largest.output()), |(x, largest)| {
    ///     x.sort();
    ///     *largest = x[2];
    /// })?;
    /// assert_eq!((x.to_vec()?, largest.get()?), (vec![1, 2, 3], 3));
    /// # Ok::<(), warploom::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Only if the task is [refused](Context#errors). A failure while it runs is the error of what it
    /// writes.
    pub fn host_task<D: Dependencies>(
        &self,
        data: D,
        body: impl FnMut(D::Borrowed<'_>) + Send + 'static,
    ) -> Result<()> {
        self.submit(
            self.planner()?
                .host(self.name_or("host task"), data, body)?,
        )
    }

    /// [`Data::fill`], on this handle's place or in its recording.
    pub fn fill<C: Contents + ?Sized>(&self, data: &Data<C>, value: C::Element) -> Result<()> {
        self.submit(data.fill_tasks(self.planner()?, value)?)
    }

    /// [`Data::copy_from`], on this handle's place or in its recording.
    pub fn copy<C: Contents + ?Sized>(&self, from: &Data<C>, into: &Data<C>) -> Result<()> {
        self.submit(into.copy_tasks(self.planner()?, from)?)
    }

    /// Starts the tasks that [`Mode::Graph`](crate::Mode::Graph) has gathered, and does not wait.
    pub fn flush(&self) -> Result<()> {
        self.flow().flush()
    }

    /// Waits for all the tasks submitted so far. If any has failed and nobody has read its error, this
    /// returns the oldest such error, and the next call the next. The context carries on.
    pub fn finish(&self) -> Result<()> {
        self.flow().finish()
    }

    /// [`finish`](Self::finish) as a future.
    pub fn finish_async(&self) -> Pending<()> {
        let flow = Arc::clone(self.flow());
        Pending::new(self.flow(), |promise| {
            let body = move |_: Result<&[Span]>| promise.keep(flow.finished());
            self.flow().after_all(Arc::new(body))
        })
    }

    /// Submits the tasks of one call. The first is the user's own, as are its like on other places.
    pub(crate) fn submit(&self, mut tasks: Vec<Task>) -> Result<()> {
        let is_plain = self.name.is_none() && self.timing == Timing::Off;
        if let Some(own) = tasks
            .first()
            .filter(|_| !is_plain)
            .map(|task| task.label.name.clone())
        {
            for Task { label, .. } in tasks.iter_mut().take_while(|task| task.label.name == own) {
                label.name = self.name.clone().unwrap_or(own.clone());
                label.timing = self.timing;
            }
        }
        match &self.recorder {
            Some(recorder) => recorder.add(tasks),
            None => self.flow().submit(tasks),
        }
    }
}
