//! The driver's executable graph, and what changes in it from run to run.

use std::mem;
use std::sync::Arc;

use warploom_hal::{Direction, Event, Step};

use super::plan::{Plan, needs_relay};
use super::{Draft, Nodes, Version};
use crate::driver::{Current, DeviceRows, Node, Outcome, Pinned, Template};
use crate::faults::{Head, Ledger};
use crate::program::Loaded;
use crate::schedule::Slot;

#[derive(Debug)]
pub(super) struct Instance {
    nodes: Nodes,
    /// The version that they all have, if they do.
    version: Option<Version>,
    /// The memory for the next run's ledger, which the device's state points at.
    next_ledger: Pinned,
    pub last_run: Option<Event>,
    /// Whether the device's state will point there once the runs so far have ended.
    is_linked: bool,
}

impl Instance {
    pub fn new(
        current: Current,
        template: Template,
        plan: &Plan,
        steps: &[Step],
        version: &Version,
    ) -> Outcome<Self> {
        let top = template.top;
        let mut draft = Draft::new(current, template, version);
        let first = draft.add_kernel(top, &[])?;
        let (scope, before_roots) = match plan.condition {
            Some(condition) => {
                let (_, body) = draft.template.add_loop(current, top, first, condition)?;
                (body, None)
            }
            None => (top, Some(first)),
        };

        let (mut ends, mut is_followed) = (Vec::new(), vec![false; steps.len()]);
        for (index, step) in steps.iter().enumerate() {
            step.after
                .iter()
                .for_each(|&earlier| is_followed[earlier] = true);
            let mut after: Vec<Node> = step.after.iter().map(|&earlier| ends[earlier]).collect();
            if after.is_empty() {
                after.extend(before_roots);
            }
            if needs_relay(step) {
                after = vec![draft.add_kernel(scope, &after)?];
            }
            ends.push(match plan.program(index).and_then(Loaded::waves) {
                Some(waves) => draft.add_waves(scope, &after, waves.children())?,
                None => draft.add_kernel(scope, &after)?,
            });
        }
        if plan.condition.is_some() {
            let leaves = ends
                .into_iter()
                .zip(is_followed)
                .filter(|(_, is_followed)| !is_followed);
            let leaves: Vec<_> = leaves.map(|(node, _)| node).collect();
            draft.add_kernel(scope, &leaves)?;
        }
        Ok(Self {
            nodes: draft.instantiate()?,
            version: Some(Arc::clone(version)),
            next_ledger: plan.pinned.take(current, plan.layout.bytes)?,
            last_run: None,
            is_linked: false,
        })
    }

    /// Updates the nodes that differ from `version`.
    pub fn switch_to(&mut self, current: Current, version: &Version) -> Outcome {
        if !(self.version.take()).is_some_and(|old| Arc::ptr_eq(&old, version)) {
            self.nodes.switch_to(current, version)?;
        }
        self.version = Some(Arc::clone(version));
        Ok(())
    }

    /// Queues a run whose ledger starts with `head`, once that has been linked into the list.
    ///
    /// # Safety
    ///
    /// The nodes are sound to run, and the slot follows the last run. The graph, the ledger and
    /// what is put in `kept` are kept until the slot's work has ended.
    pub unsafe fn launch(
        &mut self,
        slot: &Slot<'_>,
        plan: &Plan,
        mut head: Head,
        kept: &mut Vec<Pinned>,
    ) -> Outcome<Arc<Ledger>> {
        let Slot {
            current, stream, ..
        } = *slot;
        self.last_run = Some(slot.event.clone());
        // If anything below fails, the next run starts a new list.
        if !mem::take(&mut self.is_linked) {
            let (state, bytes) = plan.first_state(current, &self.next_ledger)?;
            let (from, to) = (state.as_ptr(), DeviceRows::one(plan.state.address, bytes));
            kept.push(state);
            // SAFETY: no run is using the state, and the caller keeps both sides.
            unsafe { stream.copy(current, Direction::Upload, from, to) }?;
        }
        let next = plan.pinned.take(current, plan.layout.bytes)?;
        (head.run.ledger, head.next) = (self.next_ledger.address(0), next.address(0));
        let ledger = Ledger::new(
            mem::replace(&mut self.next_ledger, next),
            &plan.layout,
            head,
        );
        // SAFETY: the caller vouches for the nodes, and the state leads them to this ledger.
        unsafe { self.nodes.executable.launch(current, stream) }?;
        self.is_linked = true;
        Ok(ledger)
    }
}
