//! The user's shares in a flow, and what happens when the last ones go.

use std::io::{self, Write};
use std::ops::Deref;
use std::sync::Arc;
use std::thread;

use parking_lot::{Condvar, Mutex};

use super::compiler::Compiler;
use super::memory::Memory;
use super::threads::Threads;
use super::{Flow, Options, Site, State};
use crate::actor::host::ContextTenancy;
use crate::observe::{Observer, warn};
use crate::{Data, Result, inside};

/// The share of a context, a datum or a recording. When the last goes, no error can be read any more.
#[derive(Clone)]
pub(crate) struct FlowHandle(Arc<Owner>);

struct Owner(Arc<Flow>);

/// What a context and its clones have in common. When it goes the program may be about to end, so
/// its tasks are finished first, even if one of them holds a datum.
pub(crate) struct ContextShare {
    pub flow: FlowHandle,
    /// That of the place which it was built with.
    pub first_site: Arc<Site>,
    /// The launch history, if it is on.
    pub history: Option<Data<[u64]>>,
    pub actors: ContextTenancy,
}

impl FlowHandle {
    pub fn new(options: Options, observer: Observer) -> Result<Self> {
        let state = State {
            memories: vec![Memory::default()],
            observer,
            ..State::default()
        };
        let flow = Flow {
            options,
            sites: Mutex::default(),
            state: Mutex::new(state),
            progressed: Condvar::new(),
            compiler: Compiler::default(),
            threads: Threads::new()?,
        };
        Ok(Self(Arc::new(Owner(Arc::new(flow)))))
    }
}

impl Deref for FlowHandle {
    type Target = Arc<Flow>;

    fn deref(&self) -> &Arc<Flow> {
        &self.0.0
    }
}

/// Runs something that waits for tasks, but on a thread of its own if they may be waiting for this
/// one: because it is inside one of them, or is unwinding past what was to release them.
fn in_safe_place(flow: &Arc<Flow>, wait: fn(&Arc<Flow>)) {
    if !inside::holds_data() && !thread::panicking() {
        return wait(flow);
    }
    let (flow, builder) = (Arc::clone(flow), thread::Builder::new());
    let builder = builder.name("warploom-drop".to_owned());
    if let Err(error) = builder.spawn(move || wait(&flow)) {
        warn(format_args!(
            "cannot start a thread to wait for a dropped context: {error}"
        ));
    }
}

fn wait_for_tasks(flow: &Arc<Flow>) {
    let mut locked = flow.lock();
    locked.flush();
    locked.wait_for_all();
}

fn close(flow: &Arc<Flow>) {
    wait_for_tasks(flow);
    // The batch's data have only now been dropped, and adopted memory is handed back by a task.
    wait_for_tasks(flow);
    flow.compiler.shut_down();
    while let Some(error) = flow.next_unread() {
        warn(format_args!("nobody read this error: {error}"));
    }
    let profile = flow.profile();
    if flow.options.shows_profile && !profile.lines().is_empty() {
        // A closed stderr is no reason to stop.
        let _ = writeln!(io::stderr(), "{profile}");
    }
    if let Err(error) = flow.flush_files() {
        warn(error);
    }
}

impl Drop for ContextShare {
    fn drop(&mut self) {
        in_safe_place(&self.flow, wait_for_tasks);
    }
}

impl Drop for Owner {
    fn drop(&mut self) {
        in_safe_place(&self.0, close);
    }
}
