//! Keeps a lane at a shuffle or a ballot until each lane that belongs there with it has come, in a kernel
//! whose lanes drift apart because they wait for each other.
//!
//! Whether one lane is [behind](Stop::is_behind) another depends only on their two stops and on the
//! outermost loop in which their rounds differ. So the answers are a table, with a word for each pair of
//! stops: for each depth, a bit for an earlier round and one for a later; then one for no difference.

use std::cmp::Ordering;

use warploom_hal::{Error, Result};
use warploom_ir::passes::{Reason, Schedule, Stop};
use warploom_ir::{Memory, Type};

use super::emitter::Emitter;

const SAME_ROUNDS: usize = 31;
const MOST_DEPTH: usize = SAME_ROUNDS / 2;

pub(super) struct Gates {
    /// The most loops round a gate.
    depth: usize,
    /// Where the table starts among the words of all the tables.
    start: usize,
}

impl Gates {
    /// Adds its table to the others, if the schedule has any gate.
    pub fn new(schedule: &Schedule, tables: &mut Vec<u8>) -> Result<Option<Self>> {
        let gates = schedule
            .stops
            .iter()
            .filter(|stop| stop.reason == Reason::Gate);
        let Some(depth) = gates.map(Stop::depth).max() else {
            return Ok(None);
        };
        if depth > MOST_DEPTH {
            return Err(Error::Unsupported(format!(
                "its threads wait for each other, and it has a warp's operation inside {depth} loops; \
                 wgpu keeps such lanes in step through at most {MOST_DEPTH}"
            )));
        }
        let start = tables.len() / 4;
        // The first segment and the end are no stops.
        let stops = || {
            [None]
                .into_iter()
                .chain(schedule.stops.iter().map(Some))
                .chain([None])
        };
        for (other, own) in stops().flat_map(|other| stops().map(move |own| (other, own))) {
            let word = other
                .zip(own)
                .map_or(0, |(other, own)| verdicts(other, own, depth));
            tables.extend(word.to_le_bytes());
        }
        Ok(Some(Self { depth, start }))
    }

    pub fn shared_bytes(&self, threads: u32) -> usize {
        4 * (1 + self.depth) * threads as usize
    }

    pub fn declaration(&self) -> String {
        format!(
            "var<workgroup> gate_notes: array<u32, {}u * THREADS>;",
            1 + self.depth
        )
    }
}

/// When a lane at `other` holds up one at `own`. Lanes at one gate pass it a round at a time.
fn verdicts(other: &Stop, own: &Stop, depth: usize) -> u32 {
    if own.reason != Reason::Gate || matches!(other.reason, Reason::Barrier(_)) {
        return 0;
    }
    let holds_up = |at: usize, order: Ordering| {
        let is_earlier_here = std::ptr::eq(other, own) && at < own.depth() && order.is_lt();
        let rounds = |depth| if depth == at { order } else { Ordering::Equal };
        u32::from(is_earlier_here || other.is_behind(own, rounds))
    };
    let by_depth = (0..depth).map(|at| {
        (holds_up(at, Ordering::Less) | holds_up(at, Ordering::Greater) << 1) << (2 * at)
    });
    by_depth.sum::<u32>() | holds_up(0, Ordering::Equal) << SAME_ROUNDS
}

impl Emitter<'_> {
    /// Sets `is_held`. A vote follows, so the notes are not overwritten while they are read.
    pub fn look_for_stragglers(&mut self, gates: &Gates, schedule: &Schedule) {
        self.out.line("gate_notes[rank] = segment;");
        for depth in 0..gates.depth {
            let round = self.spot_at(
                Memory::Private(schedule.notes.rounds),
                Type::U64,
                &format!("{depth}u"),
            );
            (self.out).line(format!(
                "gate_notes[{}u * THREADS + rank] = u32({});",
                1 + depth,
                round.load()
            ));
        }
        let Gates { depth, start } = gates;
        self.out.lines(format!(
            "
            workgroupBarrier();
            if STOPS[segment] % 8u == GATE {{
                let first = rank / 32u * 32u;
                for (var other = first; other < min(first + 32u, THREADS); other++) {{
                    var bit = {SAME_ROUNDS}u;
                    for (var depth = {depth}u; depth > 0u; depth--) {{
                        let lead = bitcast<i32>(gate_notes[depth * THREADS + other] - gate_notes[depth * THREADS + rank]);
                        if lead != 0 {{ bit = 2u * (depth - 1u) + u32(lead > 0); }}
                    }}
                    let verdicts = tables[{start}u + gate_notes[other] * (ENDED + 1u) + segment];
                    if ((verdicts >> bit) & 1u) != 0u {{ is_held = true; }}
                }}
            }}"
        ));
    }
}
