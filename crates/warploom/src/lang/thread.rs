//! A thread, and the groups that it belongs to.

use super::in_kernels_only;
use crate::{Element, Shared, SharedElement};

/// One thread of a launch: the first parameter of a thread kernel.
#[derive(Clone, Copy, Debug)]
pub struct Thread(());

impl Thread {
    /// This thread's number in the whole launch, from 0. A block's threads are consecutive.
    pub fn rank(self) -> usize {
        in_kernels_only()
    }

    /// The number of threads in the whole launch.
    pub fn size(self) -> usize {
        in_kernels_only()
    }

    /// This thread's block.
    pub fn block(self) -> Block {
        in_kernels_only()
    }

    /// This thread's warp.
    pub fn warp(self) -> Warp {
        in_kernels_only()
    }
}

/// The threads that share memory and a barrier, as one of them sees it.
#[derive(Clone, Copy, Debug)]
pub struct Block(());

impl Block {
    /// This thread's number in the block, from 0.
    pub fn rank(self) -> usize {
        in_kernels_only()
    }

    /// The number of threads in the block.
    pub fn size(self) -> usize {
        in_kernels_only()
    }

    /// Waits until every thread of the block that has not returned reaches this call. Each then
    /// sees what the others wrote before it.
    pub fn sync(self) {
        in_kernels_only()
    }

    /// An array that the block's threads share, with unspecified contents. Each call in the
    /// source is a different array, and so is each call of a `#[device]` function that makes one.
    pub fn shared<T: SharedElement, const N: usize>(self) -> Shared<T, N> {
        in_kernels_only()
    }
}

/// 32 consecutive threads of a block, called lanes, as one of them sees it. A block's last warp
/// may have fewer.
///
/// A shuffle gives each lane another lane's `value`. A lane gets its own value back if the other
/// is past the warp's end, has returned, or is in another branch.
#[derive(Clone, Copy, Debug)]
pub struct Warp(());

impl Warp {
    /// This thread's lane, from 0.
    pub fn rank(self) -> usize {
        in_kernels_only()
    }

    /// The number of lanes in the warp.
    pub fn size(self) -> usize {
        in_kernels_only()
    }

    /// The `value` of the lane numbered `lane`.
    pub fn shuffle<T: Element>(self, value: T, lane: usize) -> T {
        let _ = (value, lane);
        in_kernels_only()
    }

    /// The `value` of the lane `delta` above this one.
    pub fn shuffle_down<T: Element>(self, value: T, delta: usize) -> T {
        self.shuffle(value, self.rank().saturating_add(delta))
    }

    /// The `value` of the lane `delta` below this one.
    pub fn shuffle_up<T: Element>(self, value: T, delta: usize) -> T {
        self.shuffle(value, self.rank().checked_sub(delta).unwrap_or(usize::MAX))
    }

    /// The `value` of the lane whose number differs from this one's in the bits of `mask`.
    pub fn shuffle_xor<T: Element>(self, value: T, mask: usize) -> T {
        self.shuffle(value, self.rank() ^ mask)
    }
}
