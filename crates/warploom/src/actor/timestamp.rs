//! The stamps of a hybrid logical clock, and the rules that the host and kernels share.
//!
//! A clock is one word: microseconds, with a counter in the bits below. So it moves by two atomic
//! operations, with no lock and no retry. A counter that overflows carries into the microseconds.

use std::fmt;

use crate::{Element, device};

const COUNTER_BITS: u32 = 12;

/// A reading of a hybrid logical clock. Stamps are ordered by physical time, then counter, then node.
/// If one event could have caused another, its stamp is the lesser.
#[device]
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Element)]
pub struct Timestamp {
    pub(super) time: u64,
    pub(super) node: u32,
}

#[device]
impl Timestamp {
    /// A stamp from its parts. `physical` has 52 bits, which last until 2112, and `counter` has 12. A
    /// greater value is taken as the greatest.
    #[must_use]
    pub fn new(physical: u64, counter: u32, node: u32) -> Self {
        let counter = u64::from(counter.min((1 << COUNTER_BITS) - 1));
        let time = time_at(physical) | counter;
        Self { time, node }
    }

    /// Microseconds since the Unix epoch: the latest wall time that its clock had heard of.
    #[must_use]
    pub fn physical(self) -> u64 {
        self.time >> COUNTER_BITS
    }

    /// Orders the events that have one physical time.
    #[must_use]
    pub fn counter(self) -> u32 {
        (self.time % (1 << COUNTER_BITS)) as u32
    }

    /// Whose clock gave it: for an actor the number of its id, and for a context's host 0.
    #[must_use]
    pub fn node(self) -> u32 {
        self.node
    }

    /// Refuses a stamp that is more than `allowed` microseconds ahead of `wall`.
    pub(super) fn check(self, wall: u64, allowed: u64) -> Result<(), Skew> {
        let ahead = self.physical().saturating_sub(wall);
        if ahead > allowed {
            Err(Skew { ahead, allowed })
        } else {
            Ok(())
        }
    }
}

/// A clock's word at the start of a microsecond.
#[device]
pub(super) fn time_at(physical: u64) -> u64 {
    physical.min(u64::MAX >> COUNTER_BITS) << COUNTER_BITS
}

/// What a clock is raised to before it is counted up, so that it gives at least the wall's time.
#[device]
pub(super) fn just_before(wall: u64) -> u64 {
    time_at(wall).max(1) - 1
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (seconds, micros) = (self.physical() / 1_000_000, self.physical() % 1_000_000);
        write!(f, "{seconds}.{micros:06}+{}@{}", self.counter(), self.node)
    }
}

impl fmt::Debug for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Timestamp({self})")
    }
}

/// A stamp was too far ahead of the wall clock to be believed. The clock is as it was.
#[device]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Element)]
#[non_exhaustive]
pub struct Skew {
    /// How far, in microseconds.
    pub ahead: u64,
    /// The most that is allowed.
    pub allowed: u64,
}

impl fmt::Display for Skew {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [ahead, allowed] = [self.ahead, self.allowed].map(std::time::Duration::from_micros);
        write!(
            f,
            "a timestamp is {ahead:?} ahead of the wall clock, and at most {allowed:?} is allowed; \
             mend the clock that gave it, or raise `max_skew`"
        )
    }
}

impl std::error::Error for Skew {}
