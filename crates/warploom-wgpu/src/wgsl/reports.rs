//! Faults and prints, in the forms that [`crate::protocol`] gives them.

use warploom_ir::{Handle, Op, Operand, PrintSite};

use super::emitter::Emitter;
use super::jumps::Target;
use super::numbers::{halves, to_bits};
use super::writer::Writer;
use crate::protocol::{FaultRecord, control, prints};

/// A way to fail.
pub(super) struct Failure {
    /// A `bool` that is safe beside any operator.
    pub holds: String,
    pub cause: u32,
    /// `u64`s.
    pub values: Vec<String>,
}

impl Emitter<'_> {
    /// Opens the branch that a thread takes if any of these checks fails, with the fault of the first.
    pub fn open_checks(&mut self, checks: &[&Op]) {
        let failure = |op: &&Op| match **op {
            Op::Check {
                holds,
                site,
                ref values,
            } => Failure {
                holds: self.operand(holds),
                cause: FaultRecord::FIRST_CHECK + site.index() as u32,
                values: values.iter().map(|&value| self.wide_bits(value)).collect(),
            },
            _ => unreachable!("{op:?} is not a check"),
        };
        self.open_failure(&Vec::from_iter(checks.iter().map(failure)));
    }

    /// Opens the branch that a thread takes unless all of these hold.
    ///
    /// The record is claimed at once, as other threads may go on to fail for want of what this one would
    /// have written. The code that fills it in is at the end, once for all sites.
    pub fn open_failure(&mut self, failures: &[Failure]) {
        let all = Vec::from_iter(failures.iter().map(|failure| &*failure.holds));
        self.out.open(format!("if !({})", all.join(" & ")));
        self.out.open(format!(
            "if atomicExchange(&control[{}], 1u) == 0u",
            self.fault_record()
        ));
        for (
            n,
            Failure {
                holds,
                cause,
                values,
            },
        ) in failures.iter().enumerate()
        {
            self.fault_values = self.fault_values.max(Some(values.len()));
            let notes = (0..)
                .zip(values)
                .map(|(n, value)| format!(" fault{n} = {value};"));
            let notes = format!("fault = {cause}u;{}", String::from_iter(notes));
            self.out.line(match failures.len() {
                1 => notes,
                _ if n == 0 => format!("if !{holds} {{ {notes} }}"),
                _ => format!("else if !{holds} {{ {notes} }}"),
            });
        }
        self.out.close();
        if self.is_accompanied {
            self.out.line("has_failed = true;");
        }
    }

    /// Ends the thread if a condition shows that another has failed.
    pub fn end_if(&mut self, has_seen_fault: &str) {
        let ended = Target::End.number();
        (self.out).line(format!(
            "if {has_seen_fault} {{ away = {ended}u; has_failed = true; }}"
        ));
    }

    /// Where the block's fault record starts among the control words.
    pub fn fault_record(&self) -> String {
        match self.kernel.cycles {
            Some(_) => format!("{}u + {}u * slot", control::FAULTS, FaultRecord::WORDS),
            None => format!("{}u", control::FAULTS),
        }
    }

    /// Whether the block must not run, because of a fault so far. That of a resident block is its own.
    pub fn is_halted(&self) -> String {
        match self.kernel.cycles {
            Some(_) => format!("atomicLoad(&control[{}]) != 0u", self.fault_record()),
            None => format!("atomicLoad(&control[{}]) != 0u", control::HALT),
        }
    }

    pub fn record_fault(&mut self) {
        let Some(values) = self.fault_values else {
            return;
        };
        self.out.open("if fault != 0u");
        self.out
            .line(format!("let record = {};", self.fault_record()));
        let wide = (0..values).map(|n| format!("fault{n}"));
        let halves = std::iter::once("block".to_owned())
            .chain(wide)
            .flat_map(halves);
        let fields = [(FaultRecord::CAUSE, "fault"), (FaultRecord::THREAD, "rank")];
        let fields = fields.into_iter().map(|(at, word)| (at, word.to_owned()));
        for (at, word) in fields.chain((FaultRecord::BLOCK..).zip(halves)) {
            (self.out).line(format!("atomicStore(&control[record + {at}u], {word});"));
        }
        self.signal(control::HALT);
        self.out.close();
    }

    /// Tells the host that what a control word stands for has happened in this dispatch.
    pub fn signal(&mut self, word: impl std::fmt::Display) {
        (self.out).line(format!("atomicStore(&control[{word}], args.serial);"));
    }

    pub fn print(&mut self, site: Handle<PrintSite>, values: &[Operand]) {
        self.prints = true;
        let wide: Vec<_> = values.iter().map(|&value| self.wide_bits(value)).collect();
        let wide = wide.iter().map(|bits| self.temporary(bits));
        let halves = std::iter::once("block".to_owned())
            .chain(wide)
            .flat_map(halves);
        let head = [format!("{}u", site.index()), "rank".to_owned()];
        let words: Vec<_> = head.into_iter().chain(halves).collect();
        let start = self.temporary(&format!("reserve_print({}u)", words.len()));
        self.out.open(format!("if {start} != NOBODY"));
        for (n, word) in words.iter().enumerate() {
            self.out.line(format!("prints[{start} + {n}u] = {word};"));
        }
        self.out.close();
    }

    fn wide_bits(&self, value: Operand) -> String {
        format!(
            "u64({})",
            to_bits(self.kernel.type_of(value), &self.operand(value))
        )
    }
}

/// The count stops rising soon after the room is used up, so it cannot wrap.
pub(super) fn declare_prints(out: &mut Writer) {
    let (printed, dropped, room, end) = (
        control::PRINTED,
        control::DROPPED,
        prints::ROOM,
        prints::END,
    );
    out.lines(format!(
        "
        fn reserve_print(words: u32) -> u32 {{
            if atomicLoad(&control[{printed}]) < {room}u {{
                let start = atomicAdd(&control[{printed}], words);
                if start + words <= {room}u {{ return start; }}
                if start < {room}u {{ prints[start] = {end}u; }}
            }}
            atomicAdd(&control[{dropped}], 1u);
            return NOBODY;
        }}"
    ));
}
