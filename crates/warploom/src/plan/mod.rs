//! Turns a call into tasks: checks it, picks a launch shape on each place, and adds a task to finish
//! each reduction.

mod actors;
mod closures;
mod dealing;
mod elements;
mod extras;
mod occupancy;
mod reductions;
mod resolve;
mod resolved;
mod spread;
mod threads;

use std::sync::Arc;

use crate::call::{ArgumentKind, Bound, Role};
use crate::error::saturated;
use crate::flow::{Call, Datum, Flow, Kernel, Label, Part, Site, Task, Use, Work};
use crate::front::{Entry, Wants};
use crate::{Error, ErrorKind, Partitioner, Result};
pub(crate) use actors::Visitor;
use extras::Position;
pub use occupancy::{Occupancy, ThreadCall};
pub(crate) use occupancy::{Resolvable, Subject};
use reductions::Producer;
pub(crate) use resolve::Request;
pub use resolved::Plan;

/// Makes tasks for one site.
#[derive(Clone, Copy)]
pub(crate) struct Planner<'a> {
    pub flow: &'a Arc<Flow>,
    pub site: &'a Arc<Site>,
    partitioner: Partitioner,
    /// The context's launch history, if it is on and the tasks may launch kernels.
    history: Option<&'a Arc<Datum>>,
}

/// What a call makes on one single place.
struct Launched {
    kernel: Arc<Kernel>,
    /// None if it has no blocks.
    launch: Option<Task>,
    /// What finishes its reductions.
    later: Vec<Task>,
}

impl Launched {
    fn into_tasks(self) -> Vec<Task> {
        match self.launch {
            Some(launch) if self.later.is_empty() => vec![launch],
            launch => launch.into_iter().chain(self.later).collect(),
        }
    }
}

impl<'a> Planner<'a> {
    pub fn new(flow: &'a Arc<Flow>, site: &'a Arc<Site>, partitioner: Partitioner) -> Self {
        Self {
            flow,
            site,
            partitioner,
            history: None,
        }
    }

    pub fn with_history(self, history: Option<&'a Arc<Datum>>) -> Self {
        Self { history, ..self }
    }

    fn on(self, site: &'a Arc<Site>) -> Self {
        Self { site, ..self }
    }

    fn tasks(
        self,
        call: Bound,
        entry: Entry,
        blocks: u64,
        position: &mut Position,
    ) -> Result<Vec<Task>> {
        Ok(self.launch(call, entry, blocks, position)?.into_tasks())
    }

    /// The kernel for a call, to whose values this adds those that the kernel wants.
    fn kernel(self, call: &mut Bound, entry: Entry, position: &Position) -> Result<Arc<Kernel>> {
        let mut values = std::mem::take(&mut call.values);
        let kernel = self
            .flow
            .kernel(self.site, call, entry, |ir, wants: &Wants| {
                for &wanted in &wants.values {
                    values.push(position.value(wanted, || ir.shared_bytes(&values)));
                }
                self.check_shared_memory(ir, &values)
            });
        call.values = values;
        kernel
    }

    fn launch(
        self,
        mut call: Bound,
        entry: Entry,
        blocks: u64,
        position: &mut Position,
    ) -> Result<Launched> {
        position.own_blocks = blocks;
        let kernel = self.kernel(&mut call, entry, position)?;
        let producer = Producer {
            blocks,
            block_size: kernel.ir.block_size,
            partials: kernel.wants.partials,
        };
        let (mut uses, mut later) = (Vec::with_capacity(call.arguments.len()), Vec::new());
        for argument in call.arguments {
            let ArgumentKind::Data(mut data) = argument.kind else {
                continue;
            };
            if let Role::Reduce(reduction, start) = data.role {
                let (partials, mut tasks) =
                    self.finish_reduction(producer, &data, (reduction(), start))?;
                let uses = tasks.iter_mut().flat_map(|task| &mut task.uses);
                for total in uses.filter(|used| used.part.is(&data.part)) {
                    total.parameter = argument.name;
                }
                data.part = partials;
                later.extend(tasks);
            }
            uses.push(Use {
                part: data.part,
                access: data.role.access(),
                parameter: argument.name,
            });
        }
        let extras = kernel.wants.buffers.iter().enumerate();
        uses.extend(extras.map(|wanted| self.extra(&kernel.wants, wanted, position)));
        uses.extend(call.ordering);
        let launch = (blocks > 0).then(|| Task {
            label: Label::untimed(Arc::clone(&kernel.program.name)),
            site: Arc::clone(self.site),
            work: Work::Launch(Call {
                program: Arc::clone(&kernel.program),
                blocks,
                params: call.values,
                concurrency: position.concurrency,
                seat: None,
            }),
            uses,
        });
        Ok(Launched {
            kernel,
            launch,
            later,
        })
    }

    fn check_shared_memory(self, kernel: &warploom_ir::Kernel, params: &[u64]) -> Result<()> {
        let (needed, most) = (
            kernel.shared_bytes(params),
            self.site.device.info().limits.shared_bytes,
        );
        if needed <= most {
            return Ok(());
        }
        let needed = saturated(needed as u64);
        let message = format!(
            "cannot launch `{}`: it needs {needed} bytes of shared memory, and a block on {} has {most}",
            kernel.name, self.site.place
        );
        Err(Error::new(ErrorKind::Limit, message))
    }

    fn check_data(self, call: &Bound) -> Result<()> {
        let arguments = call
            .data()
            .map(|(name, data)| (name, &data.part, data.role.access()));
        let ordering = call
            .ordering
            .iter()
            .map(|used| (used.parameter, &used.part, used.access));
        self.flow
            .check_uses(|| call.name(), arguments.chain(ordering))?;
        call.mistake.map_or(Ok(()), |mistake| {
            let message = format!("cannot run `{}`: {mistake}", call.name());
            Err(Error::new(ErrorKind::InvalidInput, message))
        })
    }

    /// Whether these parts are this context's, and cannot all be on the site at once.
    pub fn is_too_large(self, parts: &[Part]) -> bool {
        let is_ours = |part: &Part| Arc::ptr_eq(&part.datum.flow, self.flow);
        parts.iter().all(is_ours) && !self.flow.fits(self.site, parts)
    }
}
