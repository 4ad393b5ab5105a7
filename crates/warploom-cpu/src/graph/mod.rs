//! Graphs. All that can be known ahead is worked out when one is built, so a [`Run`] only counts.

mod run;

use std::sync::Arc;

use parking_lot::Mutex;
use warploom_hal::{Launch, Step, Unit, View};

use crate::engine::Span;
use crate::launch::CpuLaunch;
pub(crate) use run::{Run, Stage};

pub(crate) struct CpuGraph {
    /// Where all its steps run.
    pub unit: Option<Unit>,
    topology: Arc<Topology>,
    /// An update replaces these, and the runs already queued keep the old ones.
    bindings: Mutex<Arc<Bindings>>,
}

/// How the steps stand to each other.
struct Topology {
    nodes: Vec<Node>,
    /// The steps that follow none.
    roots: Vec<usize>,
    /// How many steps are followed by none.
    leaves: usize,
}

struct Node {
    predecessors: usize,
    successors: Vec<usize>,
    guards: Vec<usize>,
}

/// What the steps run.
struct Bindings {
    launches: Vec<Option<CpuLaunch>>,
    flag: Option<Span>,
}

impl CpuGraph {
    pub fn new(steps: &[Step], flag: Option<&View>) -> Self {
        let launch = steps.iter().find_map(|step| step.launch.as_ref());
        Self {
            unit: launch.and_then(|launch| launch.venue.unit.clone()),
            topology: Arc::new(Topology::new(steps)),
            bindings: Mutex::new(Arc::new(Bindings::new(steps, flag))),
        }
    }

    pub fn update(&self, steps: &[Step], flag: Option<&View>) {
        assert_eq!(steps.len(), self.topology.nodes.len());
        let bindings = Arc::new(Bindings::new(steps, flag));
        *self.bindings.lock() = bindings;
    }

    pub fn new_run(&self) -> Run {
        Run::new(Arc::clone(&self.topology), self.bindings.lock().clone())
    }
}

impl Topology {
    fn new(steps: &[Step]) -> Self {
        assert!(!steps.is_empty(), "a graph has a step");
        let mut nodes = Vec::<Node>::with_capacity(steps.len());
        for (number, step) in steps.iter().enumerate() {
            for &earlier in &step.after {
                nodes[earlier].successors.push(number);
            }
            nodes.push(Node {
                predecessors: step.after.len(),
                successors: Vec::new(),
                guards: step.guards.clone(),
            });
        }
        let roots = (0..nodes.len()).filter(|&step| nodes[step].predecessors == 0);
        let leaves = nodes.iter().filter(|node| node.successors.is_empty());
        Self {
            roots: roots.collect(),
            leaves: leaves.count(),
            nodes,
        }
    }
}

impl Bindings {
    fn new(steps: &[Step], flag: Option<&View>) -> Self {
        let bind = |launch: &Launch| {
            let (program, params) = (launch.program.clone(), launch.params.clone());
            CpuLaunch::new(program, launch.blocks, params, &launch.views, &launch.venue)
        };
        assert!(flag.is_none_or(|flag| flag.bytes == 1), "a flag is a byte");
        let launches = steps.iter().map(|step| step.launch.as_ref().map(bind));
        Self {
            launches: launches.collect(),
            flag: flag.map(|flag| Span::new(flag, 1)),
        }
    }
}
