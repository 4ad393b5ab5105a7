//! The likely mend for a race.

use super::Ledger;
use crate::check::report::Gravity;
use crate::check::shadow::{Distance, Stamp};
use crate::check::sites::{Access, Class};

impl Ledger {
    pub(super) fn mend_for_race(&self, accesses: [(Stamp, Access); 2], race: Gravity) -> String {
        let (stamps, scope) = (accesses.map(|(stamp, _)| stamp), race.distance.scope());
        let accesses = accesses.map(|(_, access)| access);
        if accesses.iter().all(|access| access.atomicity.is_some()) {
            return format!(
                "an atomic holds only among the threads of its scope: give both accesses \
                 `MemoryScope::{scope:?}`"
            );
        }
        let plain_mend = self.mend_without_atomics(stamps, race);
        let polls = |access: &Access| access.is_in_wait && access.class() == Class::READ;
        if (stamps.iter()).any(|stamp| self.member_of(stamp.block).has_own_atomics) {
            format!(
                "to order them with an atomic, use `Release` after the first and `Acquire` before the \
                 second, in `MemoryScope::{scope:?}` or wider\notherwise, {plain_mend}"
            )
        } else if accesses.iter().any(polls) {
            format!("a loop can wait only for an `Atomic` to change\notherwise, {plain_mend}")
        } else {
            plain_mend.to_owned()
        }
    }

    fn mend_without_atomics(&self, stamps: [Stamp; 2], race: Gravity) -> &'static str {
        let [line, other_line] = stamps.map(|stamp| self.site_of(stamp).location.line);
        let is_nested = stamps.iter().any(|&stamp| self.origin_of(stamp).is_some());
        match race.distance {
            _ if race.both_write && line == other_line => {
                "give each thread its own element, or combine their values with an `Atomic` or a \
                 `Reduce`"
            }
            Distance::Device | Distance::System if is_nested => {
                "a child runs beside its parent and the other children: make the access before \
                 `launch!`, or in a `launch_after!`"
            }
            _ if self.index_at(stamps[0]).is_some() => {
                "indices run in any order: read from one array and write to another, or use an `Atomic`"
            }
            Distance::Warp => "lanes need not run in step: put `t.warp().sync()` between the two",
            Distance::Block => "put `t.block().sync()` between the two",
            Distance::Grid if is_nested => {
                "a child's blocks are independent: make the later access in a `launch_after!`"
            }
            Distance::Grid => {
                "put `t.sync()` between the two, with `con` blocks, or make the later access in \
                 another task"
            }
            Distance::Device | Distance::System => {
                "put `t.sync()` between the two, with `con` places, or make the later access in \
                 another task"
            }
        }
    }
}
