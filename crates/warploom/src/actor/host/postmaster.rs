//! The thread that does for a context's actors what nobody is waiting to do.
//!
//! A device cannot interrupt the host. So while any group is launched, this thread makes rounds: it
//! notices faults, bells and the ends of launches, relays parcels between devices, and wakes wakers. When
//! all are parked, it is too.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::group::Group;
use super::post::{Parcel, peek};
use super::residence::Stay;
use super::system::System;
use super::wait::poll;
use crate::actor::Clock;
use crate::flow::FlowHandle;
use crate::observe::warn;
use crate::{Error, ErrorKind, Result};

/// The pause between two rounds.
const NAP: Duration = Duration::from_micros(100);

/// For this long after it has served someone, it makes rounds with no pause if others are waiting.
const EAGERNESS: Duration = Duration::from_micros(200);

/// How long handlers get to finish when the last handle goes.
const GRACE: Duration = Duration::from_millis(500);

/// Keeps a context's actors going. The context and each handle have a share in it.
pub(super) struct Tenancy {
    pub system: Arc<System>,
    thread: Mutex<Option<JoinHandle<()>>>,
}

/// The context's share. If it is the last, the program may be about to end, so it waits for the thread.
pub(crate) struct ContextTenancy(pub(super) Arc<Tenancy>);

/// What a round has found.
#[derive(Default)]
struct Findings {
    has_served: bool,
    has_waiters: bool,
    /// Whether anything may happen with no nudge.
    is_astir: bool,
}

impl ContextTenancy {
    pub fn new(flow: FlowHandle, clock: Clock) -> Self {
        Self(Arc::new(Tenancy {
            system: Arc::new(System::new(flow, clock)),
            thread: Mutex::default(),
        }))
    }

    pub fn clock(&self) -> &Clock {
        &self.0.system.clock
    }
}

impl Tenancy {
    pub fn start_postmaster(&self) -> Result<()> {
        let mut thread = self.thread.lock();
        if thread.is_none() {
            let (system, builder) = (Arc::clone(&self.system), thread::Builder::new());
            let started = builder
                .name("warploom-post".to_owned())
                .spawn(move || serve(&system));
            let started = started.map_err(|error| {
                let doing = "cannot start a thread for actors";
                Error::caused_by(ErrorKind::Unavailable, doing, error)
            })?;
            self.system
                .postmaster
                .get_or_init(|| started.thread().clone());
            *thread = Some(started);
        }
        Ok(())
    }

    fn close(&self) {
        self.system.is_closing.store(true, Relaxed);
        self.system.nudge();
    }
}

impl Drop for Tenancy {
    fn drop(&mut self) {
        self.close();
    }
}

impl Drop for ContextTenancy {
    fn drop(&mut self) {
        let Some(last) = Arc::get_mut(&mut self.0) else {
            return;
        };
        last.close();
        // The postmaster may have dropped a waker that held the context.
        let is_another =
            |thread: &mut JoinHandle<()>| thread.thread().id() != thread::current().id();
        if let Some(postmaster) = last.thread.get_mut().take_if(is_another)
            && !crate::inside::holds_data()
        {
            let _ = postmaster.join();
        }
    }
}

fn serve(system: &System) {
    let (mut last_served, mut was_still) = (Instant::now(), false);
    while !system.is_closing.load(Relaxed) {
        let mut found = Findings {
            has_served: system.is_nudged.swap(false, Relaxed),
            ..Findings::default()
        };
        for group in system.groups() {
            group.make_round(&mut found);
        }
        if found.has_served {
            last_served = Instant::now();
        }
        // In the first still round a group may have rung a bell, or made room for a parcel, after the
        // other group had been seen to. In the second, none has run at all.
        let is_still = !found.is_astir && !found.has_served;
        if std::mem::replace(&mut was_still, is_still) && is_still {
            if let Some(_no_spawn) = system.tags.try_lock() {
                system.retire();
            }
            thread::park();
        } else if found.has_waiters && last_served.elapsed() < EAGERNESS {
            thread::yield_now();
        } else {
            thread::park_timeout(NAP);
        }
    }
    system.shut_down();
}

impl Group {
    /// Its rings are read after its launch has been seen to end, so nothing is left in them unseen.
    fn make_round(&self, found: &mut Findings) {
        let is_parked = self.attend(self.all()) == Some(true);
        found.is_astir |= !is_parked || self.demand.is_wanted();
        for index in self.all() {
            let parcel = self.with_post(index, |post| {
                post.harvest(self.words(), &self.system.clock);
                found.has_waiters |= post.release_waiters(self.words());
                found.has_served |= !post.due.is_empty();
                peek(&post.parcels, self.words())
            });
            if self.relay(index, parcel) {
                (found.has_served, found.has_waiters) = (true, true);
            }
        }
    }

    /// Passes on an actor's parcels in order, until one meets a full mailbox. Says whether any has gone.
    fn relay(&self, index: usize, mut next: Option<Parcel>) -> bool {
        let mut relayed = 0;
        while let Some(parcel) = next.filter(|_| relayed < self.capacity) {
            let to = parcel.label.destination;
            match self.system.group_of(to) {
                Some(group) if !group.accept_parcel(&parcel) => break,
                Some(_) => {}
                None => warn(format_args!(
                    "a message from {} was on its way to {to}, which has been stopped and dropped",
                    parcel.head.source
                )),
            }
            relayed += 1;
            next = self.with_post(index, |post| {
                post.parcels
                    .advance(self.words(), Parcel::words(parcel.label));
                peek(&post.parcels, self.words())
            });
        }
        relayed > 0
    }

    /// Whether it has no handle, no live actor and nothing left to relay.
    pub(super) fn is_spent(&self) -> bool {
        let has_any = |index| {
            self.with_post_quietly(index, |post| peek(&post.parcels, self.words()).is_some())
        };
        self.handles.load(Relaxed) == 0 && self.is_over() && !self.all().any(has_any)
    }

    /// Ends its launch for good, after the handlers that are running if they are quick.
    pub(super) fn leave(&self) {
        let mut residence = self.residence.lock();
        residence.visitors += 1;
        poll(GRACE, || {
            self.tend(&mut residence);
            matches!(residence.stay, Stay::Parked).then_some(())
        });
        residence.stay = Stay::Parked;
    }
}
