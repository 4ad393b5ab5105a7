//! Faults and prints, in the forms that [`crate::protocol`] gives them.

use warploom_ir::{FaultSite, Handle, Operand, PrintSite};

use super::emitter::Emitter;
use super::numbers::to_bits;
use super::writer::Writer;
use crate::protocol::{FaultRecord, control, prints};

impl Emitter<'_> {
    pub fn check(&mut self, holds: Operand, site: Handle<FaultSite>, values: &[Operand]) {
        let values: Vec<_> = values.iter().map(|&value| self.wide_bits(value)).collect();
        self.out.open(format!("if !{}", self.operand(holds)));
        self.fail(FaultRecord::FIRST_CHECK + site.index() as u32, &values);
        self.end();
        self.out.close();
    }

    /// A thread only notes its fault. The code that records one is at the end, once for all sites.
    pub fn fail(&mut self, cause: u32, values: &[String]) {
        self.fault_values = self.fault_values.max(Some(values.len()));
        self.out.line(format!("fault = {cause}u;"));
        for (n, value) in values.iter().enumerate() {
            self.out.line(format!("fault{n} = {value};"));
        }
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

    /// Makes `claim` 1 in the first thread to have failed. That must come before the next barrier, as
    /// threads may fail after it for want of what this one would have written.
    pub fn claim_record(&mut self) {
        let exchange = format!("atomicExchange(&control[{}], 1u)", self.fault_record());
        (self.out).line(format!(
            "if fault != 0u && claim == 0u {{ claim = 1u + {exchange}; }}"
        ));
    }

    pub fn record_fault(&mut self) {
        let Some(values) = self.fault_values else {
            return;
        };
        self.claim_record();
        self.out.open("if claim == 1u");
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

/// The low and the high half of a `u64`.
pub(super) fn halves(wide: String) -> [String; 2] {
    [
        format!("u32({wide} & 0xfffffffflu)"),
        format!("u32({wide} >> 32u)"),
    ]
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
