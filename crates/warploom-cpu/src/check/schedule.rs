//! The order in which places, blocks and warps go.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

#[derive(Clone, Copy)]
pub(super) struct Schedule {
    pub seed: u64,
    pub direction: Direction,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Direction {
    Forwards,
    /// Of any two, the other one goes first.
    Backwards,
}

impl Schedule {
    /// Each number below `count`, once. Different `salt`s give unrelated orders.
    pub fn order(self, count: u64, salt: u64) -> impl Iterator<Item = u64> + use<> {
        let (mut stride, mut first) = (1, 0);
        if self.seed != 0 && count > 1 {
            let random = |n: u8| mix(FxBuildHasher.hash_one((self.seed, salt, n))) % count;
            (stride, first) = (random(0), random(1));
            while gcd(stride, count) != 1 {
                stride += 1;
            }
        }
        (0..count).map(move |position| {
            let position = match self.direction {
                Direction::Forwards => position,
                Direction::Backwards => count - 1 - position,
            };
            ((u128::from(position) * u128::from(stride) + u128::from(first)) % u128::from(count))
                as u64
        })
    }

    /// The [`first_lead`](crate::turns::Block::first_lead) of a block whose threads take turns.
    pub fn first_lead(self, block: u64) -> u32 {
        let lead = match self.seed {
            0 => 0,
            seed => mix(FxBuildHasher.hash_one((seed, block))) as u32,
        };
        match self.direction {
            Direction::Forwards => lead,
            Direction::Backwards => !lead,
        }
    }
}

/// Folds the high bits, which a multiplicative hash stirs best, into the low ones.
fn mix(hash: u64) -> u64 {
    hash ^ hash >> 32
}

fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { gcd(b, a % b) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_order_has_each_number_once_and_can_be_reversed() {
        for (seed, count) in (0..20).flat_map(|seed| (0..40).map(move |count| (seed, count))) {
            let order = |direction| Vec::from_iter(Schedule { seed, direction }.order(count, 3));
            let mut forwards = order(Direction::Forwards);
            assert!(order(Direction::Backwards).iter().rev().eq(&forwards));
            assert!(seed != 0 || forwards.is_sorted());
            forwards.sort_unstable();
            assert!(forwards.into_iter().eq(0..count));
        }
    }
}
