//! The task flow: runs tasks as early as their data allows, with the results of running them in
//! order.
//!
//! A [`Task`] goes through three stages, all under one lock and none of which waits for a device.
//!
//! 1. [`submit`] checks it. In graph mode it joins a [`batch`], and in a [`recording`] a list; the
//!    [`schedule`] of either makes many launches into one task. A [`brief`] launch may run at once.
//! 2. [`lower`] makes it into operations, in the order submitted: one for each place, if it is a
//!    [`gang`]. [`placement`] gives its data room
//!    in the right memory, with [`eviction`] if need be, and [`coherence`] adds the copies that it
//!    needs and names what it must follow.
//! 3. [`dispatch`] starts each operation when it can, on a device ([`issue`], [`graph`]) or on a
//!    [`host`] thread. Once it has ended, [`settle`] works out how it went.
//!
//! An error is the outcome of an operation. Each cell of a datum remembers its writer, and whatever
//! reads the cell inherits that writer's error, so errors need no memory and no copies.
//!
//! The lock is never held while the user's code runs or is dropped, nor while a [`Datum`] is dropped.

mod batch;
mod brief;
mod coherence;
mod compiler;
mod datum;
mod dispatch;
mod eviction;
mod exit;
mod faults;
mod gang;
mod graph;
mod handle;
mod history;
mod host;
mod issue;
mod loan;
mod lock;
mod lower;
mod memory;
mod op;
mod picture;
mod pins;
mod placement;
mod program;
mod queues;
mod recording;
mod region;
mod replica;
mod schedule;
mod settle;
mod site;
mod submit;
mod task;
mod threads;
mod tiling;
mod unread;
mod unwritten;
mod window;
mod within;

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::{Condvar, Mutex};
use slab::Slab;
use warploom_hal::Device;

use crate::observe::Observer;
use crate::settings::Settings;
use crate::{Counters, Language, Mode, Place, Profile, TaskTime, nested};
pub(crate) use compiler::Kernel;
pub(crate) use datum::{Datum, Initial, Origin, Part, Size};
pub(crate) use gang::{Gang, Togetherness};
pub(crate) use handle::{ContextShare, FlowHandle};
pub(crate) use host::caught;
use lock::Locked;
pub(crate) use program::Program;
pub(crate) use queues::Queues;
pub(crate) use recording::Recorded;
pub(crate) use region::Region;
pub(crate) use replica::Span;
pub(crate) use site::{Opener, Site};
pub(crate) use task::{Call, Label, Side, Task, Use, Work};
use task::{HostFn, StreamFn};
pub(crate) use within::Within;

/// What a flow is opened with.
pub(crate) struct Options {
    pub mode: Mode,
    /// For each device.
    pub memory_limit: Option<usize>,
    /// The language in which each new kernel is written to standard error.
    pub shown: Option<Language>,
    /// Whether the checker's profile is written there when the flow closes.
    pub shows_profile: bool,
    pub nesting: nested::Limits,
    pub settings: Settings,
    pub open: Opener,
}

/// What a context shares with its data and its threads.
pub(crate) struct Flow {
    pub options: Options,
    /// Taken before `state`.
    sites: Mutex<Vec<Arc<Site>>>,
    state: Mutex<State>,
    /// Signalled when an operation is issued or settled.
    progressed: Condvar,
    compiler: compiler::Compiler,
    threads: threads::Threads,
}

#[derive(Default)]
struct State {
    data: Slab<datum::Record>,
    replicas: Slab<replica::Replica>,
    /// The host's comes first.
    memories: Vec<memory::Memory>,
    /// That of each site.
    places: Vec<Place>,
    batch: batch::Batch,
    window: window::Window,
    /// Held operations that are to be tried again.
    unblocked: VecDeque<Arc<op::Op>>,
    /// The last launch whose places meet.
    last_meeting: Option<Arc<op::Op>>,
    unread: unread::Unread,
    counters: Counters,
    observer: Observer,
    clock: u64,
}

impl State {
    /// A number greater than any given before.
    fn tick(&mut self) -> u64 {
        self.clock += 1;
        self.clock
    }
}

impl Flow {
    /// Each that has been opened, once.
    fn devices(&self) -> Vec<Arc<dyn Device>> {
        let sites = self.sites.lock();
        let whole = sites.iter().filter(|site| site.id == site.device_id);
        whole.map(|site| Arc::clone(&site.device)).collect()
    }

    pub fn profile(&self) -> Profile {
        let devices = self.devices();
        Profile::of(devices.iter().flat_map(|device| device.profile()))
    }

    pub fn counters(self: &Arc<Self>) -> Counters {
        let waits: u64 = self.devices().iter().map(|device| device.waits()).sum();
        let mut counters = self.lock().counters.clone();
        counters.waits += waits;
        counters
    }

    pub fn timings(self: &Arc<Self>) -> Vec<TaskTime> {
        let mut locked = self.lock();
        locked.retire_all();
        locked.observer.timings()
    }
}
