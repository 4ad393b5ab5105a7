//! An actor's hybrid logical clock, which is a word of its desk.

use std::sync::atomic::Ordering::Relaxed;

use super::access::{busy_desk, elapsed_nanos, is_gathering, own_id, plan};
use crate::actor::Timestamp;
use crate::actor::memory::desk;
use crate::actor::timestamp::{just_before, time_at};
use crate::device;

/// In microseconds. The device's own timer need not agree with the host's, so it only adds to that.
#[device]
pub(super) fn wall() -> u64 {
    plan().wall
        + if is_gathering() {
            0
        } else {
            elapsed_nanos() / 1000
        }
}

#[device]
pub(super) fn stamp(time: u64) -> Timestamp {
    let node = own_id().0;
    Timestamp { time, node }
}

#[device]
pub(super) fn now() -> Timestamp {
    let wall = time_at(wall());
    stamp(busy_desk(desk::CLOCK).fetch_max(wall, Relaxed).max(wall))
}

/// A new time, which is greater than `floor` and no less than the wall's.
#[device]
pub(super) fn after(floor: u64) -> u64 {
    let clock = busy_desk(desk::CLOCK);
    clock.fetch_max(floor.max(just_before(wall())), Relaxed);
    clock.fetch_add(1, Relaxed) + 1
}

/// Takes note of a message's time. Nothing waits for the result.
#[device]
pub(super) fn observe(time: u64) {
    busy_desk(desk::CLOCK).fetch_max(time + 1, Relaxed);
}
