//! The actors of one spawn, less their types.

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::task::Waker;

use parking_lot::{Mutex, MutexGuard};
use warploom_hal::{Buffer, Launch, Mapped};

use super::codec::Codec;
use super::demand::Demand;
use super::office::Lease;
use super::post::Post;
use super::residence::Residence;
use super::system::System;
use crate::actor::memory::Plan;
use crate::flow::Site;

/// The order of the locks is `residence`, and then `posts` from the first to the last.
pub(super) struct Group {
    pub name: &'static str,
    pub system: Arc<System>,
    pub site: Arc<Site>,
    pub types: Types,
    /// How many messages each ring has room for.
    pub capacity: usize,
    /// The fraction of its place that it takes while it is resident.
    pub share: f64,
    pub plan: Plan,
    pub launches: Launches,
    pub states: States,
    pub mapped: Mapped,
    pub posts: Box<[Padded<Mutex<Post>>]>,
    pub residence: Mutex<Residence>,
    pub demand: Demand,
    /// How many [`Handle`](super::actor_ref::Handle)s there are to its actors.
    pub handles: AtomicUsize,
    /// It comes last, so that no launch is using the memory when it is given back.
    pub lease: Lease,
}

pub(super) struct Types {
    pub message: Codec,
    pub reply: Codec,
    /// The words of a head and a message, with any padding.
    pub letter_words: usize,
    /// The tags and the names of the message and the reply.
    pub tags: [u64; 2],
    pub names: [&'static str; 2],
}

pub(super) struct Launches {
    pub resident: Launch,
    /// Present if the handler has a barrier across the group.
    pub gathering: Option<Launch>,
    /// Where the plan is among the params of each.
    pub plan_at: usize,
}

/// The states of all the actors, with no gaps.
pub(super) struct States {
    pub buffer: Buffer,
    pub shape: [usize; 3],
    pub bytes: usize,
}

/// Keeps threads that use neighbouring actors off each other's cache lines.
#[repr(align(128))]
pub(super) struct Padded<T>(pub T);

impl Group {
    pub fn all(&self) -> Range<usize> {
        0..self.posts.len()
    }

    pub fn ids(&self) -> Range<u32> {
        self.plan.first_id..self.plan.first_id + self.posts.len() as u32
    }

    pub fn words(&self) -> &[AtomicU64] {
        self.mapped.words()
    }

    /// Uses an actor's post, and then wakes whom that has made due.
    pub fn with_post<T>(&self, index: usize, then: impl FnOnce(&mut Post) -> T) -> T {
        let mut post = self.posts[index].0.lock();
        let result = then(&mut post);
        if !post.due.is_empty() {
            let due = std::mem::take(&mut post.due);
            drop(post);
            due.into_iter().for_each(wake);
        }
        result
    }

    /// [`with_post`](Self::with_post) for each of these actors, while all their posts are locked.
    pub fn with_posts(&self, actors: Range<usize>, mut each: impl FnMut(&mut Post)) {
        let mut posts = self.lock_posts(actors);
        let mut due = Vec::new();
        for post in &mut posts {
            each(post);
            due.append(&mut post.due);
        }
        drop(posts);
        due.into_iter().for_each(wake);
    }

    /// Uses a post while the residence is locked. Wakers may do anything, so they are left for later.
    pub fn with_post_quietly<T>(&self, index: usize, then: impl FnOnce(&mut Post) -> T) -> T {
        then(&mut self.posts[index].0.lock())
    }

    pub fn lock_posts(&self, actors: Range<usize>) -> Vec<MutexGuard<'_, Post>> {
        self.posts[actors]
            .iter()
            .map(|post| post.0.lock())
            .collect()
    }

    pub fn is_over(&self) -> bool {
        self.all()
            .all(|index| self.with_post_quietly(index, |post| post.is_over()))
    }
}

/// A waker's panic has been printed, and is no concern of the thread that happens to wake it.
fn wake(waker: Waker) {
    let _ = catch_unwind(AssertUnwindSafe(|| waker.wake()));
}
