//! Refuses to read what nothing has written.

use rustc_hash::FxHashMap;

use super::datum::DatumId;
use super::op::{Link, Op, Outcome};
use super::tiling::Tiling;
use super::{Locked, Region, Task, Use};
use crate::{Error, ErrorKind, Result};

/// The elements of a datum that no task submitted so far writes.
pub(super) struct Unwritten {
    is_unwritten: Tiling<bool>,
    count: usize,
}

impl Unwritten {
    pub fn all(len: usize) -> Self {
        let is_unwritten = Tiling::new(len, true);
        Self {
            is_unwritten,
            count: len,
        }
    }

    fn within(&mut self, region: &Region) -> Vec<Region> {
        let mut found = Vec::new();
        self.is_unwritten.visit(region, |cell, is_unwritten| {
            found.extend(is_unwritten.then_some(*cell));
        });
        found
    }

    fn write(&mut self, region: &Region) {
        self.count -= self.within(region).iter().map(Region::len).sum::<usize>();
        self.is_unwritten.assign(region, false);
    }
}

impl Locked<'_> {
    /// Checks tasks that are to run in this order, and changes nothing.
    pub(super) fn check_written(&mut self, tasks: &[Task]) -> Result<()> {
        // What the earlier ones among them leave unwritten.
        let mut left = FxHashMap::<DatumId, Unwritten>::default();
        for (task, used) in tasks
            .iter()
            .flat_map(|t| t.uses.iter().map(move |u| (t, u)))
        {
            let (datum, region) = (&used.part.datum, &used.part.region);
            let Some(unwritten) = &mut self.data[datum.id.0].unwritten else {
                continue;
            };
            let left = (left.entry(datum.id)).or_insert_with(|| Unwritten::all(datum.size.len));
            if used.access.reads() {
                let gaps = unwritten.within(region);
                if let Some(gap) = gaps.iter().flat_map(|gap| left.within(gap)).next() {
                    // The user knows nothing of the tasks that finish a reduction.
                    let blamed = if task.merges() { &tasks[0] } else { task };
                    return Err(refusal(blamed, used, gap));
                }
            } else {
                left.write(region);
            }
        }
        Ok(())
    }

    /// Gives an error to what is unwritten among a loop's outputs, to keep if it makes no round.
    pub(super) fn spoil_unwritten(&mut self, task: &Task) {
        for Use { part, .. } in task.uses.iter().filter(|used| !used.access.reads()) {
            let record = &mut self.data[part.datum.id.0];
            let Some(unwritten) = &mut record.unwritten else {
                continue;
            };
            let message = format!(
                "nothing has written {}, since the loop `{}` made no round",
                part.datum.name, task.label.name
            );
            let (op, error) = (Op::new(), Error::new(ErrorKind::InvalidInput, message));
            op.outcome.get_or_init(|| Outcome::Failed(error.read()));
            for gap in unwritten.within(&part.region) {
                record
                    .cells
                    .visit(&gap, |_, cell| cell.blame(Link::to(&op)));
            }
        }
    }

    pub(super) fn note_writes(&mut self, task: &Task) {
        for Use { part, .. } in task.uses.iter().filter(|used| used.access.writes()) {
            (self.data[part.datum.id.0].unwritten).take_if(|unwritten| {
                unwritten.write(&part.region);
                unwritten.count == 0
            });
        }
    }
}

fn refusal(task: &Task, used: &Use, gap: Region) -> Error {
    let datum = &used.part.datum;
    let what = match gap.len() == datum.size.len {
        true => datum.name.to_string(),
        false => format!("element {} of {}", gap.start, datum.name),
    };
    let role = match used.parameter {
        "" => String::new(),
        parameter => format!(", which it reads as `{parameter}`"),
    };
    let message = format!(
        "{}: nothing has written {what}{role}; fill it first, or write it as an output",
        task.refusal()
    );
    Error::new(ErrorKind::InvalidInput, message)
}
