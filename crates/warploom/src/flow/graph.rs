//! Runs a schedule as a graph on its device, which is built once and updated when it must be.

use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use warploom_hal::{self as hal, Event, Graph, Guard, Order};

use super::op::{Inputs, Kind, Outcome};
use super::schedule::Schedule;
use super::{Call, Label, Locked, Site, Span};
use crate::{Error, Result};

/// One run of a schedule.
pub(super) struct Run {
    pub schedule: Arc<Schedule>,
    pub calls: Arc<[Call]>,
    /// Where each of the schedule's spans is.
    pub spans: Vec<Span>,
    pub flag: Option<Span>,
}

/// A device's graph, once there is one.
#[derive(Default)]
pub(super) struct Instance(Mutex<Option<Built>>);

/// A graph, and what it is now set to run. It keeps no memory alive.
struct Built {
    graph: Graph,
    schedule: Weak<Schedule>,
    calls: Arc<[Call]>,
    addresses: Vec<(u64, usize)>,
}

/// What it takes to work out the outcome of each step of a run.
pub(super) struct Evaluation {
    schedule: Arc<Schedule>,
    /// The steps that could not be issued.
    refused: Vec<(usize, Error)>,
}

impl Run {
    pub fn steps(&self) -> usize {
        self.calls.len()
    }

    pub fn is_loop(&self) -> bool {
        self.flag.is_some()
    }

    fn addresses(&self) -> impl Iterator<Item = (u64, usize)> {
        let spans = self.spans.iter().chain(&self.flag);
        spans.map(|span| (span.block.id, span.offset))
    }

    fn is_what(&self, built: &Built) -> bool {
        let same = |(a, b): (&Call, &Call)| (a.blocks, &a.params) == (b.blocks, &b.params);
        Arc::as_ptr(&self.schedule) == built.schedule.as_ptr()
            && self.addresses().eq(built.addresses.iter().copied())
            && (Arc::ptr_eq(&self.calls, &built.calls)
                || self.calls.iter().zip(&*built.calls).all(same))
    }

    /// The steps in the device's terms, and the errors of those that cannot run.
    fn device_steps(&self, site: &Site) -> (Vec<hal::Step>, Vec<(usize, Error)>) {
        let mut refused = Vec::new();
        let steps = self.schedule.steps.iter().zip(&*self.calls).enumerate();
        let steps = steps.map(|(number, (step, call))| {
            let views = (step.views.iter()).map(|(span, region)| self.spans[*span].view_of(region));
            let launch = call.clone().into_launch(views, site);
            hal::Step {
                launch: launch.map_err(|error| refused.push((number, error))).ok(),
                after: step.after.clone(),
                guards: step.guards.clone(),
            }
        });
        (steps.collect(), refused)
    }
}

impl Locked<'_> {
    pub(super) fn run_graph(
        &mut self,
        site: &Site,
        label: &Label,
        run: Run,
        order: Order<'_>,
    ) -> Result<(Event, Kind)> {
        let (graph, refused) = self.graph_for(site, label, &run)?;
        // A span that has no buffer is used only by steps that were refused.
        let buffers = run.spans.iter().filter_map(|span| span.block.buffer().ok());
        let spoilt = refused
            .iter()
            .map(|&(step, _)| Guard { step, source: None });
        let guards: Vec<_> = order.guards.iter().cloned().chain(spoilt).collect();
        let order = Order {
            guards: &guards,
            ..order
        };
        // SAFETY: as for a launch. The schedule orders the steps, and the graph is set to this run's
        // spans, whose buffers these are.
        let event = unsafe {
            site.device
                .run_graph(&graph, buffers.cloned().collect(), order)
        };
        let kind = match run.flag {
            Some(_) => Kind::Loop,
            None => Kind::Graph(Evaluation {
                schedule: run.schedule,
                refused,
            }),
        };
        Ok((event.map_err(label.refused_by(site))?, kind))
    }

    /// A graph that is set to do `run`, and the errors of the steps that it leaves out.
    fn graph_for(
        &mut self,
        site: &Site,
        label: &Label,
        run: &Run,
    ) -> Result<(Graph, Vec<(usize, Error)>)> {
        let mut instance = match run.flag {
            Some(_) => run.schedule.looping.0.lock(),
            None => run.schedule.once.0.lock(),
        };
        if let Some(built) = instance.as_ref().filter(|built| run.is_what(built)) {
            self.counters.graphs_reused += 1;
            return Ok((built.graph.clone(), Vec::new()));
        }
        let _span = tracing::debug_span!("graph", steps = run.steps()).entered();
        let (steps, mut refused) = run.device_steps(site);
        if run.is_loop() && !refused.is_empty() {
            return Err(refused.swap_remove(0).1);
        }
        let flag = run.flag.as_ref().map(Span::view).transpose();
        let flag = flag.map_err(label.refused_by(site))?;
        let (device, flag) = (&site.device, flag.as_ref());
        let old = instance
            .take_if(|_| refused.is_empty())
            .map(|built| built.graph);
        let graph = match old.filter(|old| device.update_graph(old, &steps, flag).is_ok()) {
            Some(updated) => {
                self.counters.graphs_updated += 1;
                updated
            }
            None => {
                self.counters.graphs_built += 1;
                (device.build_graph(&steps, flag)).map_err(label.refused_by(site))?
            }
        };
        if refused.is_empty() {
            *instance = Some(Built {
                graph: graph.clone(),
                schedule: Arc::downgrade(&run.schedule),
                calls: Arc::clone(&run.calls),
                addresses: run.addresses().collect(),
            });
        }
        Ok((graph, refused))
    }
}

impl Evaluation {
    /// A step has the error of its first spoilt input, or else its own.
    pub fn outcome(self, inputs: &Inputs, faults: impl Iterator<Item = (usize, Error)>) -> Outcome {
        let own: Vec<_> = self.refused.into_iter().chain(faults).collect();
        let inherited = inputs
            .iter()
            .filter_map(|(step, input)| Some((*step, input.error()?)));
        if own.is_empty() && inherited.clone().next().is_none() {
            return Outcome::Sound;
        }
        let steps = &self.schedule.steps;
        let (mut errors, mut own_errors) = (vec![None; steps.len()], vec![None; steps.len()]);
        for (step, error) in inherited {
            errors[step].get_or_insert_with(|| error.clone());
        }
        for (step, error) in own {
            own_errors[step] = Some(error);
        }
        for (number, (step, own)) in steps.iter().zip(own_errors).enumerate() {
            let earlier = step.guards.iter().find_map(|&guard| errors[guard].clone());
            errors[number] = errors[number].take().or(earlier).or(own);
        }
        Outcome::Mixed(errors.into())
    }
}
