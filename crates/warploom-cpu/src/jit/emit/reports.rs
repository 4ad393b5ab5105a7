//! Checks and prints, and the ways out of a batch that cannot go on.

use warploom_ir::analysis::Shape;
use warploom_ir::{Input, Operand, Type};

use super::text::{Odds, Reg};
use super::{Emitter, signature};
use crate::jit::{Outcome, symbols};

impl Emitter<'_> {
    pub(super) fn check(&mut self, holds: Operand, site: usize, values: &[Operand]) {
        let passed = self.text.target();
        if let Some(settled) = self.settle(holds, true) {
            self.text.jump_if(&settled, Odds::Likely, passed);
        }
        let lane = if self.shape(holds) == Shape::Uniform {
            self.first_active()
        } else {
            let holds = self.vector(holds);
            let fails = self.text.not(&holds);
            let failing = self.active_where(&fails);
            let any_fails = self.any(&failing);
            let none_fails = self.text.not(&any_fails);
            self.text.jump_if(&none_fails, Odds::Likely, passed);
            let failing = self.bits(&failing);
            self.lowest(&failing)
        };
        let mut in_lane = |&value| {
            let lanes = self.lanes(value);
            self.in_lane(lanes, &lane)
        };
        let values: Vec<_> = values.iter().map(&mut in_lane).collect();
        self.fail(site as u64, &lane, &values);
        self.text.begin(passed);
    }

    /// A print, in serial code.
    pub(super) fn print(&mut self, site: usize, values: &[Operand]) {
        let values: Vec<_> = values.iter().map(|&value| self.scalar(value)).collect();
        let lane = self.first_active();
        self.report(site as u64, &lane, &values);
        let (sites, report) = (signature::print_sites(), signature::report());
        self.text.call(None, symbols::PRINT, &[&sites, &report]);
    }

    /// Ends the batch with one lane's fault.
    pub(super) fn fail(&mut self, site: u64, lane: &Reg, values: &[Reg]) {
        self.report(site, lane, values);
        self.finish_batch(Outcome::Failed);
    }

    /// Fills in the [`Report`](crate::engine::Report) for one lane.
    fn report(&mut self, site: u64, lane: &Reg, values: &[Reg]) {
        let thread = self.lanes(Input::ThreadRank.into());
        let header = [
            Reg::constant(site),
            self.block_rank.clone(),
            self.in_lane(thread, lane),
        ];
        for (position, value) in header.iter().chain(values).enumerate() {
            let bits = match value.ty.scalar {
                Type::F32 => self.text.convert("bitcast", value, value.ty.of(Type::U32)),
                Type::F64 => self.text.convert("bitcast", value, value.ty.of(Type::U64)),
                Type::F16 | Type::BF16 => Reg::named(value.ty.of(Type::U16), value.name.clone()),
                _ => value.clone(),
            };
            let word = self.cast(&bits, Type::U64);
            let field =
                (self.text).offset(&signature::report(), Type::U64, &Reg::constant(position));
            self.text.store(&word, &field);
        }
    }

    /// Gives up if another block has failed, since this one may be waiting for it.
    pub(super) fn poll_for_failure(&mut self) {
        let (byte, running) = (Reg::constant(0_u8), self.text.target());
        let load = format!("load atomic i8, {} monotonic, align 1", signature::failed());
        let failed = self.text.reg(byte.ty, load);
        let is_clear = self.text.test("icmp eq", &failed, &byte);
        self.text.jump_if(&is_clear, Odds::Likely, running);
        self.finish_batch(Outcome::Released);
        self.text.begin(running);
    }

    pub(super) fn finish_batch(&mut self, outcome: Outcome) {
        self.text.line(format_args!("ret i32 {}", outcome as u32));
    }
}
