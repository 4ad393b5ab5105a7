//! The ledger and the guards of a step outside a graph, and the helpers that stand in for its code.

use std::sync::Arc;

use warploom_hal::{Fault, Result};

use crate::driver::Pinned;
use crate::faults::{Head, Header, Layout, Ledger, Mark, Room, Run, Verdict};
use crate::meeting::Attendance;
use crate::program::Compiled;
use crate::schedule::Slot;

/// What the one step of some work needs until it has ended.
#[derive(Default)]
pub(crate) struct LoneStep {
    ledger: Option<Arc<Ledger>>,
    /// The guards' marks, and the list of them that the device reads.
    guards: Option<(Vec<Mark>, Pinned)>,
}

impl LoneStep {
    /// Makes the step spoilt if a guard is, when its own code cannot.
    pub fn relay(&mut self, slot: &Slot<'_>, guards: Vec<Verdict>) -> Result<Verdict> {
        let Some(guards) = open_marks(guards) else {
            return Ok(Verdict::Spoilt);
        };
        let mark = match guards.as_slice() {
            [] => return Ok(Verdict::Sound),
            [only] => only.clone(),
            _ => {
                let (header, mark) = self.open(slot, &slot.helpers.relay_layout, guards)?;
                let relay = slot.helpers.relay.call(header.words());
                // SAFETY: `self` holds all that the header points at.
                unsafe { relay.launch(slot.current, slot.stream) }?;
                mark
            }
        };
        Ok(Verdict::Open(mark))
    }

    /// Answers a roll-call for `kernel`, and gives a mark that is set unless that is to run.
    pub fn answer(
        &mut self,
        slot: &Slot<'_>,
        kernel: &Compiled,
        attendance: &Attendance,
        guards: Vec<Mark>,
    ) -> Result<Mark> {
        let room = Room {
            values: 1,
            ..kernel.room
        };
        let (header, mark) = self.open(slot, &Layout::new([Some(room)].into_iter()), guards)?;
        let words = [
            header.words(),
            &[slot.grid()],
            attendance.invitation(1).words(),
        ]
        .concat();
        // SAFETY: `self` holds all that the header points at, and the launch holds its seat as long.
        unsafe { (slot.helpers.roll_call.call(&words)).launch(slot.current, slot.stream) }?;
        Ok(mark)
    }

    /// # Safety
    ///
    /// The work has ended.
    pub unsafe fn faults(&self) -> Vec<(usize, Fault)> {
        // SAFETY: the caller has seen it end.
        (self.ledger.as_ref()).map_or_else(Vec::new, |ledger| unsafe { ledger.report() }.faults)
    }

    /// Gives the header of a kernel with these guards, and its own mark.
    pub fn open(
        &mut self,
        slot: &Slot<'_>,
        layout: &Arc<Layout>,
        guards: Vec<Mark>,
    ) -> Result<(Header, Mark)> {
        let memory = slot.pinned.take(slot.current, layout.bytes)?;
        let run = Run {
            serial: slot.serial,
            oldest_guard: guards.iter().map(Mark::serial).min().unwrap_or(u64::MAX),
            ledger: memory.address(0),
            ..Run::default()
        };
        let mut header = Header {
            alarm: slot.alarm(),
            claim: slot.claim(),
            own_run: run,
            record: layout.record(0),
            ..Header::default()
        };
        if !guards.is_empty() {
            let distance = |mark: &Mark| mark.address().wrapping_sub(run.ledger);
            let distances: Vec<_> = guards.iter().map(distance).collect();
            let list = slot.pinned.holding(slot.current, &distances)?;
            (header.guards, header.guard_count) = (list.address(0), guards.len() as u64);
            self.guards = Some((guards, list));
        }
        let head = Head {
            run,
            ..Head::default()
        };
        let ledger = self.ledger.insert(Ledger::new(memory, layout, head));
        Ok((header, ledger.mark(0)))
    }
}

/// The marks of the guards that may be spoilt, each once, or `None` if one is known to be.
pub(crate) fn open_marks(guards: Vec<Verdict>) -> Option<Vec<Mark>> {
    let mut marks = Vec::new();
    for verdict in guards {
        match verdict {
            Verdict::Sound => {}
            Verdict::Spoilt => return None,
            Verdict::Open(mark) => marks.push(mark),
        }
    }
    marks.sort_unstable_by_key(Mark::address);
    marks.dedup_by_key(|mark| mark.address());
    Some(marks)
}
