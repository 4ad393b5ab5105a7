//! Steps as a CUDA graph of kernel nodes.
//!
//! A node's arguments are the same in every run, but each run has a ledger of its own. So the
//! ledgers form a list: each names that of the next run, which is set aside beforehand. The graph's
//! first node moves along the list, copies the run's facts to device memory for the other nodes,
//! and deals with the guards from outside. A run thus costs the host no driver call but its launch.
//!
//! A loop is that first node and then a while-node. Its body is the steps, and then a node that
//! decides whether to go on. A step with [waves](crate::waves) has a while-node of its own.
//!
//! A run may be held while the graph is updated, so it keeps the [`Version`] that it was submitted
//! with, and brings the nodes back to that if need be.

mod instance;
mod nodes;
mod plan;
mod run;

use std::sync::Arc;

use parking_lot::Mutex;
use warploom_hal::{Capability, Error, Result, Step, View};

use crate::device::CudaDevice;
use crate::driver::{Call, Template};
use crate::parking::Need;
use crate::program::Loaded;
use instance::Instance;
pub(crate) use nodes::{Draft, Nodes};
use plan::Plan;
pub(crate) use run::GraphRun;

/// What each kernel node does: the first node, those of each step, and the end of a round.
type Version = Arc<[Call]>;

/// What a [`Graph`](warploom_hal::Graph) holds.
#[derive(Debug)]
pub(crate) struct Built {
    instance: Mutex<Instance>,
    /// With the most room that any of its steps needs.
    latest: Mutex<(Version, Need)>,
    plan: Plan,
}

impl Built {
    pub fn new(device: &CudaDevice, steps: &[Step], flag: Option<&View>) -> Result<Self> {
        if let (Some(why), Some(_)) = (device.info.lack_of(Capability::DeviceLoops), flag) {
            return Err(Error::Unavailable(why.to_owned()));
        }
        let current = device.context.enter()?;
        let launch = steps.iter().find_map(|step| step.launch.as_ref());
        let portion = device.portion(launch.and_then(|launch| launch.venue.unit.as_ref()));
        let mut template = Template::new(current, portion.green)?;
        let condition = flag.map(|_| template.add_condition(current, template.top));
        let plan = Plan::new(device, current, steps, portion, condition.transpose()?)?;
        let version = plan.version(device, steps, flag)?;
        let instance = Instance::new(current, template, &plan, steps, &version)?;
        Ok(Self {
            instance: Mutex::new(instance),
            latest: Mutex::new((version, need_of(steps))),
            plan,
        })
    }

    pub fn update(&self, device: &CudaDevice, steps: &[Step], flag: Option<&View>) -> Result<()> {
        let version = self.plan.version(device, steps, flag)?;
        // A run would do this itself, but here the caller can still build a new graph after an error.
        (self.instance.lock()).switch_to(device.context.enter()?, &version)?;
        *self.latest.lock() = (version, need_of(steps));
        Ok(())
    }
}

fn need_of(steps: &[Step]) -> Need {
    let launches = steps.iter().filter_map(|step| step.launch.as_ref());
    let needs = launches.map(|launch| launch.program.get::<Loaded>().need(launch));
    needs.max().unwrap_or(Need::Corner)
}
