//! What never changes in a graph, and how steps become the calls of its nodes.

use std::mem::offset_of;
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use warploom_hal::{Program, Result, Step, View};

use super::Version;
use crate::codegen::{Company, GRID_BYTES};
use crate::device::CudaDevice;
use crate::driver::{Allocation, Condition, Current, Outcome, Pinned, PinnedPool, WORD};
use crate::faults::{Header, Layout, Run};
use crate::meeting::Invitation;
use crate::program::{Loaded, Scratch};
use crate::unit::Portion;
use crate::waves::OPENING_BYTES;

/// The twin of the helpers' `GraphState`. Each step's [words](step_bytes) follow it.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct State {
    run: Run,
    next: u64,
    rounds: u64,
}

#[derive(Debug)]
pub(super) struct Plan {
    programs: Vec<Option<Program>>,
    pub portion: Portion,
    pub prints: bool,
    pub layout: Arc<Layout>,
    pub condition: Option<Condition>,
    /// The [`State`], in device memory.
    pub state: Allocation,
    state_bytes: usize,
    /// The list of each step's guards, one after another.
    guards: Pinned,
    pub pinned: Arc<PinnedPool>,
}

impl Plan {
    pub fn new(
        device: &CudaDevice,
        current: Current,
        steps: &[Step],
        portion: Portion,
        condition: Option<Condition>,
    ) -> Result<Self> {
        let program = |step: &Step| Some(step.launch.as_ref()?.program.clone());
        let guards = steps.iter().flat_map(|step| &step.guards);
        let distances: Vec<_> = guards.map(|&guard| Layout::mark_distance(guard)).collect();
        let pinned = Arc::clone(&device.scheduler.pinned);
        let state_bytes = size_of::<State>() + steps.iter().map(step_bytes).sum::<usize>();
        Ok(Self {
            portion,
            state_bytes,
            programs: steps.iter().map(program).collect(),
            prints: steps
                .iter()
                .any(|step| loaded(step).and_then(Loaded::script).is_some()),
            layout: Layout::new(steps.iter().map(|step| Some(loaded(step)?.ours()?.room))),
            condition,
            state: device.allocate_own(state_bytes)?,
            guards: pinned.holding(current, &distances)?,
            pinned,
        })
    }

    pub fn program(&self, step: usize) -> Option<&Loaded> {
        Some(self.programs.get(step)?.as_ref()?.get())
    }

    /// What the state is before the first run, whose ledger is `first`, and its size.
    pub fn first_state(&self, current: Current, first: &Pinned) -> Outcome<(Pinned, usize)> {
        let bytes = self.state_bytes;
        let mut words = vec![0; bytes / WORD];
        words[offset_of!(State, next) / WORD] = first.address(0);
        Ok((self.pinned.holding(current, &words)?, bytes))
    }

    pub fn version(
        &self,
        device: &CudaDevice,
        steps: &[Step],
        flag: Option<&View>,
    ) -> Result<Version> {
        assert_eq!(
            steps.len(),
            self.programs.len(),
            "an update keeps the steps"
        );
        let helpers = &device.scheduler.helpers;
        let (alarm, state) = (device.scheduler.alarm(), self.state.address);
        let (first, last) = match (self.condition, flag, &helpers.loops) {
            (None, None, _) => (helpers.begin_run.call(&[alarm, state]), None),
            (Some(condition), Some(flag), Ok(loops)) => {
                let words = [alarm, state, condition.0, Allocation::address_of(flag)];
                (
                    loops.begin_loop.call(&words),
                    Some(loops.end_round.call(&words)),
                )
            }
            _ => panic!("an update neither adds a flag nor removes one"),
        };

        let (mut calls, mut guards_before) = (vec![first], 0);
        let mut next_claim = state + size_of::<State>() as u64;
        for (index, step) in steps.iter().enumerate() {
            let header = Header {
                alarm,
                claim: next_claim,
                graph_run: state,
                guards: self.guards.address(guards_before),
                guard_count: step.guards.len() as u64,
                step: index as u64,
                record: self.layout.record(index),
                ..Header::default()
            };
            guards_before += step.guards.len();
            next_claim += step_bytes(step) as u64;
            if let Some(launch) = &step.launch {
                device.check_fit(launch, &self.portion)?;
            }
            if needs_relay(step) {
                calls.push(helpers.relay.call(header.words()));
            }
            match step.launch.as_ref().zip(loaded(step)) {
                None => calls.push(helpers.spoil.call(header.words())),
                Some((launch, Loaded::Ours(kernel))) => {
                    let grid = header.claim + WORD as u64;
                    let opening = grid + grid_bytes(step) as u64;
                    let (scratch, no_seat) = (Scratch { grid, opening }, Invitation::default());
                    calls.extend(kernel.calls(&header, scratch, &no_seat, launch, &self.portion));
                }
                Some((launch, Loaded::Foreign(kernel))) => {
                    let call = kernel.call(launch);
                    kernel.check_shape(device, call.shape)?;
                    calls.push(call);
                }
            }
        }
        Ok(calls.into_iter().chain(last).collect())
    }
}

/// Whether a node that passes on the step's guards comes before its own.
pub(super) fn needs_relay(step: &Step) -> bool {
    matches!(loaded(step), Some(Loaded::Foreign(_))) && !step.guards.is_empty()
}

fn loaded(step: &Step) -> Option<&Loaded> {
    Some(step.launch.as_ref()?.program.get())
}

/// A step has a claim, and then its grid's words and its opening if it needs them.
fn step_bytes(step: &Step) -> usize {
    let waves = loaded(step).and_then(Loaded::waves);
    WORD + grid_bytes(step) + waves.map_or(0, |_| OPENING_BYTES)
}

fn grid_bytes(step: &Step) -> usize {
    match loaded(step).and_then(Loaded::ours) {
        Some(kernel) if kernel.company >= Company::Grid => GRID_BYTES,
        _ => 0,
    }
}
