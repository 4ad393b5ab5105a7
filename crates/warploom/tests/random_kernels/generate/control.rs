//! Branches, loops and jumps.

use warploom_ir::BinaryOp::{Add, And};
use warploom_ir::{CompareOp, Input, Op, Operand};

use super::{Company, Feature, Generator, word};

impl Generator {
    /// A number below 4 that is the same for the whole block, or for the whole grid.
    fn common_count(&mut self) -> (Company, Operand) {
        let (company, offset) = match self.has(Feature::GridBarriers) && self.rng.u8(..4) > 0 {
            true => (Company::Grid, word(self.rng.u64(..4))),
            false => (Company::Block, Input::BlockRank.into()),
        };
        let sum = self.b.binary(Add, self.param, offset);
        (company, self.b.binary(And, sum, word(3)))
    }

    pub(super) fn branch(&mut self, fuel: u32) {
        let (company, condition) = if self.rng.u8(..4) == 0 {
            let (company, count) = self.common_count();
            (company, self.b.compare(CompareOp::Lt, count, word(2)))
        } else {
            (Company::Lanes, self.condition())
        };
        let first = self.rng.u32(fuel.div_ceil(2)..=fuel);
        let mut arms =
            [first, fuel - first].map(|fuel| self.nested(company, |g| g.statements(fuel)));
        self.rng.shuffle(&mut arms);
        let [then, otherwise] = arms;
        self.b.push(Op::If(condition, then, otherwise));
    }

    pub(super) fn repeat(&mut self, fuel: u32) {
        let (company, rounds) = match self.rng.u8(..3) {
            0 => self.common_count(),
            _ => (Company::Lanes, self.below(4)),
        };
        let (exit, next) = (self.b.label(), self.b.label());
        let counter = self.b.declare("counter", word(0));
        let enclosing = self.b.open();
        let done = self.b.read(counter);
        let more = self.b.compare(CompareOp::Lt, done, rounds);
        self.b.break_unless(more, exit);
        let body = self.nested(company, |g| {
            g.scope.values.push(done);
            if g.scope.company < Company::Block {
                g.scope.labels.extend([exit, next]);
            }
            g.statements(fuel);
        });
        self.b.push(Op::Scope(next, body));
        let done = self.b.binary(Add, done, word(1));
        self.b.push(Op::Assign(counter, done));
        let round = self.b.close(enclosing);
        let scope = self.b.block(|b| b.push(Op::Loop(round)));
        self.b.push(Op::Scope(exit, scope));
    }

    /// A return ends most of what a kernel shows, so it is rare.
    pub(super) fn may_jump(&mut self) -> bool {
        !self.scope.labels.is_empty() || (self.may_return() && self.rng.u8(..4) == 0)
    }

    fn may_return(&self) -> bool {
        self.scope.company >= Company::Lanes
    }

    pub(super) fn jump(&mut self) {
        let jump = match self.rng.choice(&self.scope.labels) {
            Some(&label) if !self.may_return() || self.rng.u8(..8) > 0 => Op::Break(label),
            _ => Op::Return,
        };
        let condition = self.condition();
        let mut arms = [self.b.block(|b| b.push(jump)), Vec::new()];
        self.rng.shuffle(&mut arms);
        let [then, otherwise] = arms;
        self.b.push(Op::If(condition, then, otherwise));
    }
}
