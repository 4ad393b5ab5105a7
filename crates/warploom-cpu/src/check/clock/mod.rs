//! Vector clocks over groups of threads.
//!
//! A run has one count of time. A clock says, for some groups, up to what time all that they did is
//! known to its holder. So a barrier adds one entry, however many threads meet there.
//!
//! A lock that a million threads take in turn gives them clocks of up to a million entries. Each is a
//! [`trie`] that shares nodes with those it came from, so a join costs only what the two differ in.
//! Those of many `SeqCst` counters differ in much, and as a rule nobody asks what they know. So a
//! costly join is put off until somebody does.

mod trie;

use std::cell::Cell;
use std::collections::VecDeque;
use std::marker::PhantomData;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use trie::Node;

/// Enough to join two clocks that differ in a few entries.
const MOST_PROMPT_STEPS: usize = 128;

/// Enough to find the last holder of each of several locks.
const MOST_NEAR_PARTS: usize = 64;

pub(super) type Time = u32;

/// A block's number in its run.
pub(super) type BlockId = u32;

/// The number of a launch in its run: of one place's part of the root, or of a descendant.
pub(super) type GridId = u32;

#[derive(Clone, Copy)]
pub(super) enum Group {
    Thread(BlockId, usize),
    Warp(BlockId, usize),
    Block(BlockId),
    Grid(GridId),
}

impl Group {
    fn key(self) -> u64 {
        let in_block = |block, kind: u64, n| u64::from(block) << 12 | kind << 10 | n as u64;
        match self {
            Self::Thread(block, thread) => in_block(block, 0, thread),
            Self::Warp(block, warp) => in_block(block, 1, warp),
            Self::Block(block) => in_block(block, 2, 0),
            Self::Grid(grid) => 1 << 62 | u64::from(grid),
        }
    }
}

#[derive(Clone, Default)]
pub(super) struct Clock(Option<Knowledge>);

#[derive(Clone)]
enum Knowledge {
    Known(Arc<Node>),
    Deferred(Arc<Union>),
}

/// How hard a clock tries to answer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Effort {
    /// It makes no join, and so may overlook what it knows.
    Glance,
    Full,
}

/// A join that has been put off.
struct Union {
    /// None once it has been made.
    parts: Mutex<Option<[Knowledge; 2]>>,
    result: OnceLock<Arc<Node>>,
    _counted: Counted<Self>,
}

impl Clock {
    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// Whether it knows what any of `groups` did at `time`.
    pub fn covers(&self, groups: &[Group], time: Time, effort: Effort) -> bool {
        let has_it = |trie: &Node| {
            groups
                .iter()
                .any(|group| trie.get(group.key()) >= Some(time))
        };
        self.0.as_ref().is_some_and(|all| match all.trie() {
            Some(trie) => has_it(trie),
            None => all.any_near(has_it) || effort == Effort::Full && has_it(all.settle()),
        })
    }

    pub fn learn(&mut self, group: Group, time: Time) {
        self.join(&Self(Some(Knowledge::Known(Node::leaf(group.key(), time)))));
    }

    pub fn join(&mut self, other: &Self) {
        if let Some(theirs) = &other.0 {
            self.0 = Some((self.0.take()).map_or_else(|| theirs.clone(), |ours| ours.join(theirs)));
        }
    }
}

impl Knowledge {
    fn join(self, other: &Self) -> Self {
        if let (Some(ours), Some(theirs)) = (self.trie(), other.trie())
            && let Some(both) = trie::join(ours, theirs, &mut { MOST_PROMPT_STEPS })
        {
            return Self::Known(both);
        }
        // A thread that polls takes in the same clock again and again.
        let has_other =
            |union: &Union| union.parts.lock().iter().flatten().any(|own| own.is(other));
        if self.is(other) || matches!(&self, Self::Deferred(union) if has_other(union)) {
            return self;
        }
        Self::Deferred(Arc::new(Union {
            parts: Mutex::new(Some([self, other.clone()])),
            result: OnceLock::new(),
            _counted: Counted::new(),
        }))
    }

    fn is(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Known(a), Self::Known(b)) => Arc::ptr_eq(a, b),
            (Self::Deferred(a), Self::Deferred(b)) => Arc::ptr_eq(a, b),
            _ => false,
        }
    }

    fn trie(&self) -> Option<&Arc<Node>> {
        match self {
            Self::Known(trie) => Some(trie),
            Self::Deferred(union) => union.result.get(),
        }
    }

    /// Tests the tries that were joined last. Those have a lock's last holder, which is what is asked for.
    fn any_near(&self, test: impl Fn(&Node) -> bool) -> bool {
        let mut nearest = VecDeque::from([self.clone()]);
        for _ in 0..MOST_NEAR_PARTS {
            match nearest.pop_front() {
                Some(part) if part.trie().is_some_and(|trie| test(trie)) => return true,
                Some(Self::Deferred(union)) => {
                    nearest.extend(union.parts.lock().iter().flatten().cloned())
                }
                Some(Self::Known(_)) => {}
                None => break,
            }
        }
        false
    }

    /// Makes the joins that it needs. There may be a chain of millions, so this does not recurse.
    fn settle(&self) -> &Node {
        let mut unsettled = Vec::from_iter(self.trie().is_none().then(|| self.clone()));
        while let Some(Self::Deferred(union)) = unsettled.last().cloned() {
            let mut parts = union.parts.lock();
            if let Some(part) = parts.iter().flatten().find(|part| part.trie().is_none()) {
                unsettled.push(part.clone());
                continue;
            }
            let both = (parts.take())
                .and_then(|[a, b]| trie::join(a.trie()?, b.trie()?, &mut { usize::MAX }));
            union
                .result
                .get_or_init(|| both.expect("its parts are settled"));
            unsettled.pop();
        }
        self.trie().expect("it has been settled")
    }
}

/// Nor does this.
impl Drop for Union {
    fn drop(&mut self) {
        let mut orphans = Vec::from_iter(self.parts.get_mut().take().into_iter().flatten());
        while let Some(orphan) = orphans.pop() {
            if let Knowledge::Deferred(union) = orphan
                && let Some(mut union) = Arc::into_inner(union)
            {
                orphans.extend(union.parts.get_mut().take().into_iter().flatten());
            }
        }
    }
}

thread_local! {
    static BYTES: Cell<isize> = const { Cell::new(0) };
}

/// The bytes of the clocks that this thread has made, less those that it has freed.
pub(super) fn bytes_made() -> isize {
    BYTES.get()
}

/// Counts the `Arc<T>` that it is in.
struct Counted<T>(PhantomData<fn(T)>);

impl<T> Counted<T> {
    const BYTES: isize = (size_of::<T>() + 2 * size_of::<usize>()) as isize;

    fn new() -> Self {
        BYTES.set(BYTES.get() + Self::BYTES);
        Self(PhantomData)
    }
}

impl<T> Drop for Counted<T> {
    fn drop(&mut self) {
        BYTES.set(BYTES.get() - Self::BYTES);
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;

    #[test]
    fn clocks_agree_with_maps() {
        const GROUPS: usize = 400;
        let mut rng = fastrand::Rng::with_seed(8);
        let groups: Vec<_> = (0..GROUPS)
            .map(|n| match n % 4 {
                0 => Group::Thread(rng.u32(..3), rng.usize(..1024)),
                1 => Group::Warp(rng.u32(..3), rng.usize(..32)),
                2 => Group::Block(rng.u32(..)),
                _ => Group::Grid(rng.u32(..9)),
            })
            .collect();
        let mut all = vec![(Clock::default(), HashMap::<u64, Time>::new()); 6];
        for round in 0..3000 {
            let (other, times) = all[rng.usize(..6)].clone();
            let (clock, model) = &mut all[rng.usize(..6)];
            let mut raise = |key, time: Time| {
                let known = model.entry(key).or_default();
                *known = time.max(*known);
            };
            match rng.u8(..12) {
                0 => (*clock, *model) = Default::default(),
                1..4 => {
                    clock.join(&other);
                    times.into_iter().for_each(|(key, time)| raise(key, time));
                }
                _ => {
                    for _ in 0..40 {
                        let (group, time) = (groups[rng.usize(..GROUPS)], rng.u32(1..1000));
                        clock.learn(group, time);
                        raise(group.key(), time);
                    }
                }
            }
            // Most joins must be left unasked, to be put off.
            for &group in groups.iter().filter(|_| round % 16 == 0) {
                let known = model.get(&group.key()).copied();
                assert!(known.is_none_or(|time| clock.covers(&[group], time, Effort::Full)));
                assert!(!clock.covers(&[group], known.unwrap_or(0) + 1, Effort::Full));
            }
        }
    }

    #[test]
    fn a_chain_of_clocks_shares_its_nodes() {
        let (before, mut lock) = (bytes_made(), Clock::default());
        let holders: Vec<_> = (0..4096)
            .map(|block| {
                let mut own = lock.clone();
                own.learn(Group::Block(block), 1);
                lock.join(&own);
                own
            })
            .collect();
        assert!(bytes_made() - before < 4096 * 1024);
        drop((holders, lock));
        assert_eq!(bytes_made(), before);
    }

    #[test]
    fn a_long_chain_of_deferred_joins_is_settled_or_dropped_without_recursion() {
        let before = bytes_made();
        for is_asked in [false, true] {
            let mut clocks = [Clock::default(), Clock::default()];
            (0..1000).for_each(|block| clocks[block as usize % 2].learn(Group::Block(block), 1));
            let [mut all, odd] = clocks;
            all.join(&odd);
            (1000..100_000).for_each(|block| all.learn(Group::Block(block), 1));
            assert!(!all.covers(&[Group::Block(0)], 1, Effort::Glance));
            assert!(
                !is_asked
                    || (0..100_000).all(|block| all.covers(
                        &[Group::Block(block)],
                        1,
                        Effort::Full
                    ))
            );
        }
        assert_eq!(bytes_made(), before);
    }
}
