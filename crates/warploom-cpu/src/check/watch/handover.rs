//! How one thread hands what it knows to another, through an atomic.
//!
//! These are Rust's rules for releases, acquires and fences, with PTX's for scopes: a handover holds if
//! each access and fence that takes part has both threads in its scope. So a release leaves its clock
//! with the atomic once for each scope up to its own, addressed to the threads that share that scope with
//! it, and an acquire takes what is addressed to it. An update carries on what earlier releases left,
//! and a store does not.

use warploom_ir::{Atomicity, MemoryScope, WARP};

use super::Visit;
use super::state::ThreadClocks;
use crate::check::clock::{Clock, Group};
use crate::check::shadow::Audience;
use crate::check::sites::{Access, Effect, acquires, releases};

impl Visit<'_> {
    pub(super) fn clocks(&mut self, thread: usize) -> &mut ThreadClocks {
        if self.block.clocks.is_empty() {
            let threads = self.post.member.kernel.block_size as usize;
            self.block
                .clocks
                .resize_with(threads, ThreadClocks::default);
        }
        &mut self.block.clocks[thread]
    }

    /// All that has happened before this point of a thread.
    pub(super) fn past(&mut self, thread: usize) -> Clock {
        let (mut past, id) = (self.block.known.clone(), self.block.id);
        past.join(&self.clocks(thread).known);
        // No clock is ever asked about a group that has left no stamp. So mere counters keep none.
        if self.block.has_older_stamps {
            past.learn(Group::Block(id), self.block.synced);
        }
        if self.block.stamped[thread / WARP] >> (thread % WARP) & 1 == 1 {
            past.learn(Group::Thread(id, thread), self.ledger.tick());
        }
        past
    }

    /// The threads that share each of the family's scopes with this block, as far as `widest`.
    fn audiences(&self, widest: MemoryScope) -> impl Iterator<Item = (usize, Audience)> + use<> {
        let mut audiences = [None; 3];
        for (audience, &scope) in audiences.iter_mut().zip(&self.ledger.family.scopes) {
            let number = match scope {
                MemoryScope::Thread | MemoryScope::Block => self.block.id as usize,
                MemoryScope::Device => self.ledger.places[self.post.place].device,
                MemoryScope::System => 0,
            };
            *audience = (scope <= widest).then_some((scope, number));
        }
        audiences.into_iter().flatten().enumerate()
    }

    /// The part of an atomic access that reads, if it has one.
    pub(super) fn acquire(&mut self, access: Access, byte: usize, thread: usize) {
        let Some(Atomicity { order, scope }) = access.atomicity else {
            return;
        };
        if access.effect == Effect::Store || !(acquires(order) || self.ledger.family.has_fences) {
            return;
        }
        for (level, audience) in self.audiences(scope) {
            let released = self.shadow(access.memory).released.get(&byte);
            let Some(clock) = released.and_then(|all| all.get(&audience)).cloned() else {
                continue;
            };
            let own = self.clocks(thread);
            match acquires(order) {
                true => own.known.join(&clock),
                false => own.glimpsed[level].join(&clock),
            }
        }
    }

    /// The part that writes.
    pub(super) fn release(&mut self, access: Access, byte: usize, thread: usize) {
        let Some(Atomicity { order, scope }) = access.atomicity else {
            return;
        };
        if access.effect == Effect::Store {
            self.shadow(access.memory).released.remove(&byte);
        }
        let past = releases(order).then(|| self.past(thread));
        for (level, audience) in self.audiences(scope) {
            let clock = (past.clone()).unwrap_or_else(|| self.clocks(thread).fenced[level].clone());
            if !clock.is_empty() {
                let released = self.shadow(access.memory).released.entry(byte).or_default();
                released.entry(audience).or_default().join(&clock);
            }
        }
    }

    pub(super) fn fence(&mut self, Atomicity { order, scope }: Atomicity) {
        let levels = self.audiences(scope).count();
        if levels == 0 {
            return;
        }
        for (_, thread) in self.threads() {
            if acquires(order) {
                let own = self.clocks(thread);
                for glimpsed in &mut own.glimpsed[..levels] {
                    own.known.join(&std::mem::take(glimpsed));
                }
            }
            if releases(order) {
                let past = self.past(thread);
                self.clocks(thread).fenced[..levels].fill(past);
            }
        }
    }
}
