//! Runs a kernel that has been cut into segments: one whose barriers are not all steady, or that must be
//! able to stop and go on in a later dispatch.
//!
//! Each thread knows the `segment` that it runs next. In each turn the block votes for one, and runs it
//! [together](super::together) for the threads that are ready for it. The least key wins:
//!
//! | Key | A thread that |
//! |---|---|
//! | 0 | has failed, which ends the block |
//! | below `AT_REST` | can go on by itself. Segments take turns, and the low bit says that it is idle. |
//! | `AT_REST + segment` | is at a barrier or has ended. So a barrier opens when all have come. |
//!
//! A block never waits for another. At a grid barrier, or once its waiting threads have had a good many
//! turns, it saves its [frame](super::frame) and leaves the rest to the next dispatch.

use warploom_ir::passes::{Reason, Resumable};
use warploom_ir::{Memory, Reach, Type};

use super::emitter::Emitter;
use super::frame::Way;
use super::gates::Gates;
use super::names;
use super::numbers::type_name;
use super::reports::Failure;
use super::writer::Writer;
use crate::protocol::{FaultRecord, control};

/// How many turns of waiting threads one dispatch runs, besides two for each segment.
const TURNS: usize = 256;

/// Why a thread is at the start of a segment. `STOPS` has that, plus 8 times the position of the barrier
/// or the loop.
#[derive(Clone, Copy)]
enum Kind {
    Start,
    Yield,
    Gate,
    Barrier,
    GridBarrier,
    Meeting,
    End,
}

pub(super) struct Machine<'k> {
    pub resumable: &'k Resumable,
    pub gates: Option<Gates>,
}

impl Machine<'_> {
    pub fn waits(&self) -> bool {
        self.resumable.schedule.is_some()
    }

    /// Whether a block may leave a dispatch before its end.
    pub fn pauses(&self) -> bool {
        self.waits() || self.resumable.has_wide_barrier()
    }

    pub fn declare(&self, out: &mut Writer) {
        let barriers = &self.resumable.barriers;
        let reasons: Vec<_> = match &self.resumable.schedule {
            Some(schedule) => schedule.stops.iter().map(|stop| stop.reason).collect(),
            None => (0..barriers.len()).map(Reason::Barrier).collect(),
        };
        let stops = reasons.into_iter().map(|reason| match reason {
            Reason::Yield(position) => (Kind::Yield, position),
            Reason::Gate => (Kind::Gate, 0),
            Reason::Barrier(n) => match barriers[n] {
                Reach::Block => (Kind::Barrier, n),
                Reach::Grid => (Kind::GridBarrier, n),
                Reach::Places => (Kind::Meeting, n),
            },
        });
        let stops = [(Kind::Start, 0)]
            .into_iter()
            .chain(stops)
            .chain([(Kind::End, 0)]);
        let stops: Vec<_> = stops
            .map(|(kind, n)| format!("{}u", kind as usize + 8 * n))
            .collect();
        let segments = self.resumable.segments.len();
        let constants = [
            ("ENDED", segments),
            ("AT_REST", 1 + 2 * segments),
            ("YIELD", Kind::Yield as usize),
            ("GATE", Kind::Gate as usize),
            ("GRID_BARRIER", Kind::GridBarrier as usize),
            ("MEETING", Kind::Meeting as usize),
        ];
        for (name, value) in constants {
            out.line(format!("const {name} = {value}u;"));
        }
        out.line(format!("const STOPS = array({});", stops.join(", ")));
        (self.gates.iter()).for_each(|gates| out.line(gates.declaration()));
    }
}

impl Emitter<'_> {
    pub fn machine(&mut self, machine: &Machine<'_>) {
        let Machine { resumable, .. } = machine;
        self.is_accompanied = true;
        self.enter(machine);
        self.out.open("loop");
        self.choose(machine);
        self.out.lines(
            "
            let runs = segment == next && !is_held;
            away = select(1u, 0u, runs);
            segment = select(segment, ENDED, runs);",
        );
        self.out.open("switch next");
        for (number, segment) in resumable.segments.iter().enumerate() {
            match number {
                0 => self.out.open("default"),
                _ => self.out.open(format!("case {number}u")),
            }
            self.body(&segment.body, &resumable.saved);
            self.out.close();
        }
        self.out.close();
        if machine.waits() && self.kernel.cycles.is_none() {
            let is_idle = self.is_idle(machine);
            (self.out).line(format!(
                "if runs && !(segment == next && {is_idle}) {{ has_stirred = true; }}"
            ));
        }
        self.out.close();
        self.leave(machine);
    }

    fn enter(&mut self, machine: &Machine<'_>) {
        let (kernel, resumable) = (self.kernel, machine.resumable);
        for &local in &resumable.saved {
            let (name, ty) = (names::local(kernel, local), kernel.locals[local].ty);
            self.out.line(format!("var {name}: {};", type_name(ty)));
        }
        self.out.lines("var has_stirred = false;");
        if kernel.cycles.is_some() {
            self.out.lines("var segment = ENDED;\nvar cycles = args.cycles;\nvar rests = 0u;\nvar has_run = false;");
        } else {
            self.out.line("var segment = 0u;");
        }
        if machine.pauses() {
            self.out.line(format!(
                "let frame = slot * {}u;",
                self.frame_words(resumable) as u32
            ));
            self.out
                .lines("var pause = 0u;\nvar passes = args.passes;\nvar meetings = args.meetings;");
            self.out.open("if args.resumes != 0u");
            self.out.line("segment = min(frames[frame + rank], ENDED);");
            self.move_frame(resumable, Way::Restore);
            self.out.close();
        }
        if machine.waits() {
            self.out
                .lines("var last = ENDED - 1u;\nvar turns = 0u;\nvar idle_turns = 0u;");
            self.open_failure(&[Failure {
                holds: "(args.gives_up == 0u || STOPS[segment] % 8u != YIELD)".to_owned(),
                cause: FaultRecord::DEADLOCK,
                values: vec!["u64(STOPS[segment] / 8u)".to_owned()],
            }]);
            self.out.close();
        }
    }

    /// Whether the thread has gone round a loop and changed nothing.
    fn is_idle(&mut self, machine: &Machine<'_>) -> String {
        let schedule = machine.resumable.schedule.as_ref().expect("it waits");
        let note = self.spot_at(Memory::Private(schedule.notes.idle), Type::U32, "0u");
        format!("(STOPS[segment] % 8u == YIELD && {} != 0u)", note.load())
    }

    /// Sets `next` and `is_held`, or leaves the loop.
    fn choose(&mut self, machine: &Machine<'_>) {
        if self.shares_buffers {
            self.out.line("storageBarrier();");
        }
        self.out
            .lines("var is_held = false;\nvar key = AT_REST + segment;");
        if let Some(schedule) = &machine.resumable.schedule {
            if let Some(gates) = &machine.gates {
                self.look_for_stragglers(gates, schedule);
            }
            let is_idle = self.is_idle(machine);
            self.out.lines(format!(
                "
                if STOPS[segment] % 8u <= GATE {{
                    let distance = (segment + ENDED - 1u - last) % ENDED;
                    key = select(1u + 2u * distance + u32({is_idle}), NOBODY, is_held);
                }}"
            ));
        }
        let choice = self.least("select(key, 0u, has_failed)");
        self.out
            .line(format!("if {choice} == 0u {{ segment = ENDED; break; }}"));
        self.out.line(format!("var next = {choice} - AT_REST;"));

        self.out.open("if next == ENDED");
        match self.kernel.cycles {
            Some(cycles) => self.next_cycle(cycles),
            None => self.out.line("break;"),
        }
        if machine.waits() {
            self.out.otherwise(&format!("else if {choice} < AT_REST"));
            self.out.lines(format!(
                "
                next = (last + 1u + ({choice} - 1u) / 2u) % ENDED;
                last = next;
                turns++;
                idle_turns = select(0u, idle_turns + 1u, {choice} % 2u == 0u);
                if idle_turns > 2u * ENDED || turns > 2u * ENDED + {TURNS}u {{ pause = {}u; break; }}",
                control::WAITING
            ));
        }
        self.out.otherwise("else");
        self.open_barrier(machine);
        self.out.close();
        if self.kernel.cycles.is_some() {
            self.out.line("has_run = true;");
        }
    }

    fn open_barrier(&mut self, machine: &Machine<'_>) {
        self.open_failure(&[Failure {
            holds: "(segment == next || segment == ENDED)".to_owned(),
            cause: FaultRecord::SPLIT_BARRIER,
            values: ["segment", "next"]
                .map(|stop| format!("u64(STOPS[{stop}] / 8u)"))
                .into(),
        }]);
        self.out.close();
        if machine.resumable.has_wide_barrier() {
            self.out.lines(format!(
                "
                if STOPS[next] % 8u == MEETING && args.meets != 0u {{
                    if meetings == 0u {{ pause = {}u; break; }}
                    meetings--;
                }} else if STOPS[next] % 8u >= GRID_BARRIER {{
                    if passes == 0u {{ pause = {}u; break; }}
                    passes--;
                }}",
                control::AT_MEETING,
                control::AT_BARRIER
            ));
        }
    }

    fn leave(&mut self, machine: &Machine<'_>) {
        if machine.pauses() {
            self.out.line("frames[frame + rank] = segment;");
            self.out.open("if pause != 0u");
            self.move_frame(machine.resumable, Way::Save);
            self.out.open("if rank == 0u");
            self.signal("pause");
            self.out.close();
            self.out.close();
        }
        self.out.open("if has_stirred");
        self.signal(control::STIRRED);
        self.out.close();
    }
}
