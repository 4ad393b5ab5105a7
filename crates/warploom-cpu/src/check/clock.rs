//! Vector clocks over groups of threads.
//!
//! A run has one count of time. A clock says, for some groups, up to what time all that they did is
//! known to its holder. So a barrier adds one entry, however many threads meet there.
//!
//! A lock that a million threads take in turn gives them clocks of up to a million entries. Each is a
//! binary trie that shares nodes with those it came from, so a join costs only what the two differ in.

use std::cell::Cell;
use std::sync::Arc;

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
pub(super) struct Clock(Option<Arc<Node>>);

impl Clock {
    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// Whether it knows what `group` did at `time`.
    pub fn covers(&self, group: Group, time: Time) -> bool {
        let (key, mut next) = (group.key(), self.0.as_deref());
        while let Some(node) = next.filter(|node| node.spans(key)) {
            match &node.contents {
                Contents::Leaf(known) => return *known >= time,
                Contents::Fork(halves) => next = Some(&halves[node.half_for(key)]),
            }
        }
        false
    }

    pub fn learn(&mut self, group: Group, time: Time) {
        self.join(&Self(Some(Node::new(group.key(), 0, Contents::Leaf(time)))));
    }

    pub fn join(&mut self, other: &Self) {
        if let Some(theirs) = &other.0 {
            let ours = self.0.as_ref();
            self.0 = Some(ours.map_or_else(|| Arc::clone(theirs), |ours| join(ours, theirs)));
        }
    }
}

struct Node {
    /// What all its keys have above `bit`.
    prefix: u64,
    /// The one bit that chooses a fork's half, or 0 in a leaf.
    bit: u64,
    contents: Contents,
}

enum Contents {
    Leaf(Time),
    Fork([Arc<Node>; 2]),
}

thread_local! {
    static NODES: Cell<isize> = const { Cell::new(0) };
}

/// The bytes of the nodes that this thread has made, less those that it has freed.
pub(super) fn bytes_made() -> isize {
    NODES.get() * (size_of::<Node>() + 2 * size_of::<usize>()) as isize
}

impl Node {
    fn new(prefix: u64, bit: u64, contents: Contents) -> Arc<Self> {
        NODES.set(NODES.get() + 1);
        Arc::new(Self {
            prefix,
            bit,
            contents,
        })
    }

    fn spans(&self, key: u64) -> bool {
        key ^ self.prefix < (self.bit << 1).max(1)
    }

    fn half_for(&self, key: u64) -> usize {
        usize::from(key & self.bit != 0)
    }

    fn has_halves(&self, wanted: &[Arc<Self>; 2]) -> bool {
        let are_same = |own: &[_; 2]| (0..2).all(|n| Arc::ptr_eq(&own[n], &wanted[n]));
        matches!(&self.contents, Contents::Fork(own) if are_same(own))
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        NODES.set(NODES.get() - 1);
    }
}

/// Gives one of the two wherever that has all the other's times, which is what keeps them shared.
fn join(a: &Arc<Node>, b: &Arc<Node>) -> Arc<Node> {
    if Arc::ptr_eq(a, b) {
        return Arc::clone(a);
    }
    let (wide, narrow) = if a.bit >= b.bit { (a, b) } else { (b, a) };
    if !wide.spans(narrow.prefix) {
        let bit = 1 << (a.prefix ^ b.prefix).ilog2();
        let halves = if a.prefix & bit == 0 { [a, b] } else { [b, a] };
        let prefix = a.prefix & !((bit << 1) - 1);
        return Node::new(prefix, bit, Contents::Fork(halves.map(Arc::clone)));
    }
    let halves = match (&wide.contents, &narrow.contents) {
        (Contents::Leaf(ours), Contents::Leaf(theirs)) => {
            return Arc::clone(if ours >= theirs { wide } else { narrow });
        }
        (Contents::Fork(ours), Contents::Fork(theirs)) if wide.bit == narrow.bit => {
            [0, 1].map(|n| join(&ours[n], &theirs[n]))
        }
        (Contents::Fork(ours), _) => {
            let (mut halves, n) = (ours.clone(), wide.half_for(narrow.prefix));
            halves[n] = join(&ours[n], narrow);
            halves
        }
        (Contents::Leaf(_), Contents::Fork(_)) => unreachable!("a fork is wider than a leaf"),
    };
    match [a, b].into_iter().find(|node| node.has_halves(&halves)) {
        Some(same) => Arc::clone(same),
        None => Node::new(wide.prefix, wide.bit, Contents::Fork(halves)),
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;

    #[test]
    fn clocks_agree_with_maps() {
        let mut rng = fastrand::Rng::with_seed(8);
        let groups: Vec<_> = (0..40)
            .map(|n| match n % 4 {
                0 => Group::Thread(rng.u32(..3), rng.usize(..1024)),
                1 => Group::Warp(rng.u32(..3), rng.usize(..32)),
                2 => Group::Block(rng.u32(..)),
                _ => Group::Grid(rng.u32(..9)),
            })
            .collect();
        let mut all = vec![(Clock::default(), HashMap::<u64, Time>::new()); 6];
        for _ in 0..3000 {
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
                    let (group, time) = (groups[rng.usize(..40)], rng.u32(1..1000));
                    clock.learn(group, time);
                    raise(group.key(), time);
                }
            }
            for &group in &groups {
                let known = model.get(&group.key()).copied();
                assert!(known.is_none_or(|time| clock.covers(group, time)));
                assert!(!clock.covers(group, known.unwrap_or(0) + 1));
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
}
