//! What all the actors of a context have in common.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::{Arc, OnceLock};
use std::thread::Thread;
use std::time::Duration;

use parking_lot::Mutex;
use warploom_hal::Event;

use super::group::Group;
use super::messages::Attempt;
use super::office::Office;
use super::post::Status;
use super::wait::poll;
use crate::actor::memory::entry;
use crate::actor::{ActorId, Clock};
use crate::flow::FlowHandle;
use crate::observe::warn;
use crate::{Context, Result};

pub(super) struct System {
    pub flow: FlowHandle,
    pub clock: Clock,
    /// The messages that the host has sent.
    pub sent: AtomicU64,
    /// Rotates the actor that a receive from a group looks at first.
    pub turns: AtomicUsize,
    /// The tag of each id that has been given, after the host's. It is held throughout a spawn.
    pub tags: Mutex<Vec<u64>>,
    /// In order of their ids, until they are retired.
    groups: Mutex<Vec<Arc<Group>>>,
    offices: Mutex<Vec<Arc<Office>>>,
    pub postmaster: OnceLock<Thread>,
    /// Hints to the postmaster, whose parking orders whatever matters.
    pub is_nudged: AtomicBool,
    pub is_closing: AtomicBool,
}

impl System {
    pub fn new(flow: FlowHandle, clock: Clock) -> Self {
        Self {
            flow,
            clock,
            sent: AtomicU64::new(0),
            turns: AtomicUsize::new(0),
            tags: Mutex::default(),
            groups: Mutex::default(),
            offices: Mutex::default(),
            postmaster: OnceLock::new(),
            is_nudged: AtomicBool::new(false),
            is_closing: AtomicBool::new(false),
        }
    }

    /// Has the postmaster make a round soon.
    pub fn nudge(&self) {
        self.is_nudged.store(true, Relaxed);
        self.postmaster.get().inspect(|thread| thread.unpark());
    }

    pub fn is_postmaster(&self) -> bool {
        (self.postmaster.get()).is_some_and(|own| own.id() == std::thread::current().id())
    }

    pub fn groups(&self) -> Vec<Arc<Group>> {
        self.groups.lock().clone()
    }

    pub fn offices(&self) -> Vec<Arc<Office>> {
        self.offices.lock().clone()
    }

    pub fn group_of(&self, ActorId(id): ActorId) -> Option<Arc<Group>> {
        let groups = self.groups.lock();
        let group = groups.get(groups.partition_point(|group| group.ids().end <= id))?;
        group.ids().contains(&id).then(|| Arc::clone(group))
    }

    pub fn add(&self, group: &Arc<Group>) {
        self.groups.lock().push(Arc::clone(group));
    }

    /// That of the context's device. A new one is told of the actors with these tags.
    pub fn office(&self, ctx: &Context, tags: &[u64]) -> Result<Arc<Office>> {
        let site = ctx.planner()?.site;
        if let Some(known) = self
            .offices()
            .into_iter()
            .find(|office| office.site.name == site.name)
        {
            return Ok(known);
        }
        let office = Arc::new(Office::open(ctx)?);
        let is_open = |id: u32| {
            self.group_of(ActorId(id)).is_some_and(|group| {
                group.with_post_quietly((id - group.plan.first_id) as usize, |post| post.is_open())
            })
        };
        let (mut directory, mut open) = (vec![[0; entry::WORDS]; tags.len()], Vec::new());
        for ((id, &tag), listed) in (1..).zip(tags).zip(&mut directory) {
            listed[entry::TAG] = tag;
            match is_open(id) {
                true => open.push(id),
                false => listed[entry::GIVEN] = entry::CLOSED,
            }
        }
        office.write(entry::WORDS, directory.as_flattened())?;
        self.offices.lock().push(Arc::clone(&office));
        // Whoever has closed one of these meanwhile did not know of this office.
        for id in open.into_iter().filter(|&id| !is_open(id)) {
            office.wait(&office.close(id..id + 1)?)?;
        }
        Ok(office)
    }

    /// Has every device refuse sends to these actors, and does not wait.
    pub fn close(&self, ids: Range<u32>) -> Vec<(Arc<Office>, Result<Event>)> {
        let close = |office: Arc<Office>| (Arc::clone(&office), office.close(ids.clone()));
        self.offices().into_iter().map(close).collect()
    }

    /// Gives `None` if the time runs out, as it may while a device has long tasks. One that has failed
    /// sends nothing more, so only the group's own is worth an error.
    pub fn close_within(
        &self,
        group: &Group,
        actors: Range<usize>,
        timeout: Duration,
    ) -> Attempt<()> {
        let closings = self.close(group.ids_of(actors));
        let events = || closings.iter().flat_map(|(_, event)| event);
        poll(timeout, || {
            events().all(|event| event.is_done()).then_some(())
        })?;
        let is_home = |(office, _): &(Arc<Office>, _)| Arc::ptr_eq(office, &group.lease.office);
        let (office, event) = closings
            .into_iter()
            .find(is_home)
            .expect("a group has an office");
        Some(event.and_then(|event| office.wait(&event)))
    }

    /// Forgets each group that is spent, and frees its part of the arena. The caller holds `tags`, so
    /// that a spawn never finds this half done.
    pub fn retire(&self) {
        let spent: Vec<_> = (self.groups.lock())
            .extract_if(.., |group| group.is_spent())
            .collect();
        for group in spent {
            // Neither its own launch nor a sender may be still writing there.
            group.leave();
            group.all().for_each(|index| drop(group.collect(index)));
            group.lease.end();
            report_unread(&group);
        }
    }

    /// Ends every launch. No handle is left.
    pub fn shut_down(&self) {
        let groups = std::mem::take(&mut *self.groups.lock());
        groups.iter().for_each(|group| group.leave());
        groups.iter().for_each(|group| report_unread(group));
    }
}

fn report_unread(group: &Group) {
    for index in group.all() {
        if let Status::Failed(error) = group.with_post_quietly(index, |post| post.status.clone())
            && error.note()
        {
            warn(format_args!("nobody read this error: {error}"));
        }
    }
}
