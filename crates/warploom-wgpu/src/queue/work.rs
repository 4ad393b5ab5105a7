//! The kinds of work, in this back end's terms.

use std::sync::Arc;

use warploom_hal::{self as hal, Event, Launch, Transfer, View};

use crate::program::Program;
use crate::storage::Span;

/// A launch, which keeps none of its buffers alive.
pub(crate) struct Call {
    pub program: Arc<Program>,
    pub blocks: u64,
    pub params: Vec<u64>,
    /// With the queue again at the end, if it has waves, as its children take that twice.
    pub spans: Vec<Span>,
}

impl Call {
    pub fn of(launch: &Launch) -> Self {
        let program = Arc::clone(launch.program.get::<Arc<Program>>());
        let queue = program.queue.map(|position| &launch.views[position]);
        Self {
            blocks: launch.blocks,
            params: launch.params.clone(),
            spans: launch.views.iter().chain(queue).map(Span::of).collect(),
            program,
        }
    }
}

/// As [`hal::Step`].
pub(crate) struct Step {
    pub call: Option<Call>,
    pub guards: Vec<usize>,
}

#[derive(Clone)]
pub(crate) enum Work {
    Steps(Arc<[Step]>),
    /// With its flag.
    Loop(Arc<[Step]>, Span),
    /// Launches that meet.
    Meeting(Arc<[Call]>),
    /// With the work that it must follow.
    Transfer(Transfer, Vec<Event>),
}

impl Work {
    pub fn launch(call: Call) -> Self {
        let (call, guards) = (Some(call), Vec::new());
        Self::Steps(Arc::new([Step { call, guards }]))
    }

    pub fn graph(steps: &[hal::Step], flag: Option<&View>) -> Self {
        let steps = steps.iter().map(|step| Step {
            call: step.launch.as_ref().map(Call::of),
            guards: step.guards.clone(),
        });
        match flag {
            Some(flag) => Self::Loop(steps.collect(), Span::of(flag)),
            None => Self::Steps(steps.collect()),
        }
    }

    /// How many steps it has, as guards count them.
    pub fn steps(&self) -> usize {
        match self {
            Self::Steps(steps) => steps.len(),
            Self::Loop(..) | Self::Meeting(_) | Self::Transfer(..) => 1,
        }
    }
}
