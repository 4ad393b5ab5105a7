//! A persistent map from keys to times, as a binary trie with no single children.

use std::sync::Arc;

use super::{Counted, Time};

pub(super) struct Node {
    /// What all its keys have above `bit`.
    prefix: u64,
    /// The one bit that chooses a fork's half, or 0 in a leaf.
    bit: u64,
    contents: Contents,
    _counted: Counted<Self>,
}

enum Contents {
    Leaf(Time),
    Fork([Arc<Node>; 2]),
}

impl Node {
    fn new(prefix: u64, bit: u64, contents: Contents) -> Arc<Self> {
        Arc::new(Self {
            prefix,
            bit,
            contents,
            _counted: Counted::new(),
        })
    }

    pub fn leaf(key: u64, time: Time) -> Arc<Self> {
        Self::new(key, 0, Contents::Leaf(time))
    }

    pub fn get(&self, key: u64) -> Option<Time> {
        match &self.contents {
            _ if !self.spans(key) => None,
            Contents::Leaf(time) => Some(*time),
            Contents::Fork(halves) => halves[self.half_for(key)].get(key),
        }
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

/// The later time for each key, or None if that takes more than `steps`. It gives one of the two wherever
/// that has all the other's times, which is what keeps them shared.
pub(super) fn join(a: &Arc<Node>, b: &Arc<Node>, steps: &mut usize) -> Option<Arc<Node>> {
    if Arc::ptr_eq(a, b) {
        return Some(Arc::clone(a));
    }
    *steps = steps.checked_sub(1)?;
    let (wide, narrow) = if a.bit >= b.bit { (a, b) } else { (b, a) };
    if !wide.spans(narrow.prefix) {
        let bit = 1 << (a.prefix ^ b.prefix).ilog2();
        let halves = if a.prefix & bit == 0 { [a, b] } else { [b, a] };
        let prefix = a.prefix & !((bit << 1) - 1);
        return Some(Node::new(
            prefix,
            bit,
            Contents::Fork(halves.map(Arc::clone)),
        ));
    }
    let halves = match (&wide.contents, &narrow.contents) {
        (Contents::Leaf(ours), Contents::Leaf(theirs)) => {
            return Some(Arc::clone(if ours >= theirs { wide } else { narrow }));
        }
        (Contents::Fork([a, b]), Contents::Fork([c, d])) if wide.bit == narrow.bit => {
            [join(a, c, steps)?, join(b, d, steps)?]
        }
        (Contents::Fork(ours), _) => {
            let (mut halves, n) = (ours.clone(), wide.half_for(narrow.prefix));
            halves[n] = join(&ours[n], narrow, steps)?;
            halves
        }
        (Contents::Leaf(_), Contents::Fork(_)) => unreachable!("a fork is wider than a leaf"),
    };
    Some(
        match [a, b].into_iter().find(|node| node.has_halves(&halves)) {
            Some(same) => Arc::clone(same),
            None => Node::new(wide.prefix, wide.bit, Contents::Fork(halves)),
        },
    )
}
