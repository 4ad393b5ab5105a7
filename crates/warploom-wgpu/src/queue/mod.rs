//! Runs a device's work in the order that it comes, which implies any order that it asks for.
//!
//! One thread, the [`driver`], takes all that has come, records it into one submission and waits for
//! that, while more comes. It submits sooner only where the host must see a result to go on: for a
//! download, a wave of nested launches, or to learn whether a grid's blocks have all ended. Resident
//! launches get a dispatch each between submissions.
//!
//! | Module | Job |
//! |---|---|
//! | [`work`], [`agenda`], [`completion`] | What is to be done, how far the driver has got, and how it went |
//! | [`launch`], [`phases`], [`meeting`], [`transfer`], [`resident`] | The kinds of work, as dispatches and copies |
//! | [`dispatch`], [`binding`], [`recorder`], [`printing`] | Those as wgpu's commands, and what comes back |

mod agenda;
mod binding;
mod completion;
mod dispatch;
mod driver;
mod launch;
mod meeting;
mod phases;
mod printing;
mod recorder;
mod resident;
mod transfer;
mod work;

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};

use parking_lot::{Condvar, Mutex};
use warploom_hal::{Buffer, Callback, Error, Event, Launch, Order, Residency, Result};

use crate::gpu::Gpu;
use agenda::Job;
use completion::Completion;
use driver::Driver;
pub(crate) use phases::{MOST_HELD_BLOCKS, held_blocks};
use resident::Resident;
pub(crate) use work::{Call, Work};

/// The driver may compile, and a shader compiler expects the stack of a main thread.
const STACK_BYTES: usize = 16 << 20;

/// What a device has given to wgpu.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Traffic {
    /// Runs of a shader.
    pub dispatches: u64,
    /// Batches of commands, for each of which the device's thread has waited.
    pub submissions: u64,
}

pub(crate) struct Queue {
    gpu: Arc<Gpu>,
    inbox: Arc<Inbox>,
    driver: Option<JoinHandle<()>>,
}

#[derive(Default)]
struct Inbox {
    arrivals: Mutex<Arrivals>,
    has_changed: Condvar,
    dispatches: AtomicU64,
    submissions: AtomicU64,
}

#[derive(Default)]
struct Arrivals {
    jobs: Vec<Job>,
    residents: Vec<Resident>,
    is_closed: bool,
}

impl Queue {
    pub fn start(gpu: &Arc<Gpu>) -> Result<Self> {
        // A callback may wait for a lock whose holder waits for more work, so it has another thread.
        let (callbacks, due) = mpsc::channel::<Callback>();
        let inbox = Arc::<Inbox>::default();
        let driver = Driver::new(Arc::clone(gpu), Arc::clone(&inbox), callbacks)?;
        spawn("warploom-wgpu-done", move || {
            due.into_iter().for_each(|callback| callback())
        })?;
        Ok(Self {
            gpu: Arc::clone(gpu),
            inbox,
            driver: Some(spawn("warploom-wgpu", move || driver.run())?),
        })
    }

    /// `buffers` are kept until the work ends.
    pub fn push(&self, work: Work, buffers: Vec<Buffer>, order: Order<'_>) -> Result<Event> {
        self.gpu.check_alive()?;
        let completion = Arc::new(Completion::new(work.steps()));
        let job = Job::new(work, buffers, order, &completion);
        self.inbox.send(|arrivals| arrivals.jobs.push(job));
        Ok(Event::new(completion))
    }

    pub fn reside(&self, launch: &Launch) -> Result<Box<dyn Residency>> {
        let (resident, residency) = Resident::new(&self.gpu, launch)?;
        self.inbox
            .send(|arrivals| arrivals.residents.push(resident));
        Ok(residency)
    }

    pub fn traffic(&self) -> Traffic {
        Traffic {
            dispatches: self.inbox.dispatches.load(Relaxed),
            submissions: self.inbox.submissions.load(Relaxed),
        }
    }
}

impl Inbox {
    fn send(&self, change: impl FnOnce(&mut Arrivals)) {
        change(&mut self.arrivals.lock());
        self.has_changed.notify_one();
    }
}

/// It waits for the work that is left, since a driver may crash if the process exits under it.
impl Drop for Queue {
    fn drop(&mut self) {
        self.inbox.send(|arrivals| arrivals.is_closed = true);
        let _ = self.driver.take().map(JoinHandle::join);
    }
}

fn spawn(name: &str, run: impl FnOnce() + Send + 'static) -> Result<JoinHandle<()>> {
    let builder = thread::Builder::new().name(name.to_owned());
    (builder.stack_size(STACK_BYTES).spawn(run))
        .map_err(|error| Error::Unavailable(format!("cannot start a thread for wgpu: {error}")))
}
