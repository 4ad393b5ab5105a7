//! Accesses, and the rule for whether one happens before another.

use warploom_ir::{Memory, WARP};

use super::state::{LiveBlock, Map};
use super::{Ledger, Visit};
use crate::check::clock::{Clock, Effort, Group, Time};
use crate::check::profile;
use crate::check::shadow::{Distance, Shadow, Stamp, Viewpoint};
use crate::check::sites::{Access, Class, Effect};
use crate::engine::{Lanes, Mask, lanes, truths};

/// One thread's knowledge, as it makes an access.
struct Outlook<'a> {
    own: Stamp,
    /// All up to this time is ordered.
    floor: Time,
    synced: Time,
    born: Time,
    /// Its block's and its own.
    clocks: [Option<&'a Clock>; 2],
    map: Map<'a>,
    has_only_barriers: bool,
}

impl Viewpoint for Outlook<'_> {
    #[inline]
    fn follows(&self, earlier: Stamp) -> bool {
        self.follows_by(earlier, Effort::Full)
    }

    #[inline]
    fn replaces(&self, earlier: Stamp) -> bool {
        // With only barriers there is no crowd to keep what is in doubt.
        let effort = if self.has_only_barriers {
            Effort::Full
        } else {
            Effort::Glance
        };
        self.follows_by(earlier, effort)
    }

    #[inline]
    fn distance(&self, a: Stamp, b: Stamp) -> Distance {
        self.map.distance(a, b)
    }

    fn has_only_barriers(&self) -> bool {
        self.has_only_barriers
    }
}

impl Outlook<'_> {
    #[inline]
    fn follows_by(&self, earlier: Stamp, effort: Effort) -> bool {
        let Stamp { time, block, .. } = earlier;
        let is_own = earlier.thread == self.own.thread && time >= self.born;
        let knows = |clock: &&Clock| self.is_covered(clock, earlier, effort);
        time <= self.floor
            || block == self.own.block && (time <= self.synced || is_own)
            || self.clocks.iter().flatten().any(knows)
    }

    fn is_covered(&self, clock: &Clock, earlier: Stamp, effort: Effort) -> bool {
        let (block, thread) = (earlier.block, usize::from(earlier.thread));
        let groups = [
            Group::Grid(self.map.blocks[block as usize].0),
            Group::Block(block),
            Group::Warp(block, thread / WARP),
            Group::Thread(block, thread),
        ];
        clock.covers(&groups, earlier.time, effort)
    }
}

impl Visit<'_> {
    pub(super) fn access(&mut self, access: Access, values: &[Lanes]) {
        let (size, active) = (access.ty.size(), self.active);
        let byte = |lane: usize| values[0][lane] as usize * size;
        let writers = match access.effect {
            Effect::Load => 0,
            Effect::Exchange(_) => active & truths(&values[1]),
            Effect::Store | Effect::Swap | Effect::Update => active,
        };
        self.count(|| profile::cost_of_access(access, lanes(active).map(byte)));
        self.check_written(access, byte);
        self.heed_access(access, byte(active.trailing_zeros() as usize), writers != 0);

        let before = self.shadow(access.memory).bytes();
        if access.atomicity.is_some() && !self.ledger.family.scopes.is_empty() {
            for (lane, thread) in self.threads() {
                let writes = writers >> lane & 1 == 1;
                let access = if writes { access } else { access.as_load() };
                self.acquire(access, byte(lane), thread);
                self.record(access, 1 << lane, byte);
                if writes {
                    self.release(access, byte(lane), thread);
                }
            }
        } else {
            self.record(access, writers, byte);
            self.record(access.as_load(), active & !writers, byte);
        }
        let grown = self.shadow(access.memory).bytes().wrapping_sub(before);
        self.ledger.bytes = self.ledger.bytes.saturating_add_signed(grown as isize);
    }

    fn array(&mut self, memory: Memory) -> &mut super::Array {
        match memory {
            Memory::Buffer(buffer) => {
                let position = self.ledger.places[self.post.place].arrays[buffer.index()];
                &mut self.ledger.arrays[position]
            }
            Memory::Shared(array) => &mut self.block.shared[array.index()],
            Memory::Private(_) | Memory::Table(_) => unreachable!("no two threads write those"),
        }
    }

    pub(super) fn shadow(&mut self, memory: Memory) -> &mut Shadow {
        &mut self.array(memory).shadow
    }

    fn check_written(&mut self, access: Access, byte: impl Fn(usize) -> usize) {
        let (threads, mut unwritten) = (self.threads(), Vec::new());
        let Some(marks) = &self.array(access.memory).marks else {
            return;
        };
        for (lane, thread) in threads {
            let (byte, mark) = (byte(lane), marks.get(byte(lane)));
            if mark == 0 {
                continue;
            }
            if access.effect != Effect::Load {
                marks.clear(byte..byte + access.ty.size());
            }
            if access.effect != Effect::Store {
                unwritten.push((thread, byte, marks.origin(mark)));
            }
        }
        for (thread, byte, origin) in unwritten {
            self.report_unwritten(access, thread, byte, origin);
        }
    }

    /// Checks the accesses of some of the active lanes against the shadow, and adds them to it.
    fn record(&mut self, access: Access, chosen: Mask, byte: impl Fn(usize) -> usize) {
        let class = access.class();
        if chosen == 0 || !self.shadow(access.memory).tracks(class) {
            return;
        }
        self.block.stamped[self.warp] |= chosen;
        for (earlier, own, byte) in self.races(access.memory, class, chosen, byte) {
            self.report_race(access, [earlier, own], byte);
        }
    }

    fn races(
        &mut self,
        memory: Memory,
        class: Class,
        chosen: Mask,
        byte: impl Fn(usize) -> usize,
    ) -> Vec<(Stamp, Stamp, usize)> {
        let (first, mut races) = (self.stamp(self.warp * WARP), Vec::new());
        let Ledger {
            arrays,
            blocks,
            grids,
            places,
            wave_start,
            family,
            ..
        } = &mut *self.ledger;
        let LiveBlock {
            shared,
            known,
            clocks,
            born,
            synced,
            ..
        } = &mut *self.block;
        let array = match memory {
            Memory::Buffer(buffer) => &mut arrays[places[self.post.place].arrays[buffer.index()]],
            Memory::Shared(array) => &mut shared[array.index()],
            Memory::Private(_) | Memory::Table(_) => unreachable!("no two threads write those"),
        };
        let mut outlook = Outlook {
            own: first,
            floor: array.marks.as_ref().map_or(*wave_start, |_| 0),
            synced: *synced,
            born: 0,
            clocks: [Some(&*known).filter(|known| !known.is_empty()), None],
            map: Map {
                blocks,
                grids,
                places,
            },
            has_only_barriers: family.has_only_barriers,
        };
        for lane in lanes(chosen) {
            let (thread, byte) = (usize::from(first.thread) + lane, byte(lane));
            outlook.own.thread = thread as u16;
            outlook.born = born.get(thread).copied().unwrap_or(0);
            outlook.clocks[1] = clocks.get(thread).map(|own| &own.known);
            let own = outlook.own;
            let mut race = |earlier| races.push((earlier, own, byte));
            array.shadow.access(byte, (own, class), &outlook, &mut race);
        }
        races
    }
}
