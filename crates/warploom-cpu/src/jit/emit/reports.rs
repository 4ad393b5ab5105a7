//! Checks and prints, which report to the host.

use warploom_ir::analysis::Shape;
use warploom_ir::{Input, Operand, Type};

use super::text::{Odds, Reg};
use super::{Emitter, signature};
use crate::jit::{Status, symbols};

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

    /// Returns with one lane's fault.
    pub(super) fn fail(&mut self, site: u64, lane: &Reg, values: &[Reg]) {
        self.report(site, lane, values);
        self.finish(Status::Failed);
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

    pub(super) fn finish(&mut self, status: Status) {
        self.text.line(format_args!("ret i32 {}", status as u32));
    }
}
