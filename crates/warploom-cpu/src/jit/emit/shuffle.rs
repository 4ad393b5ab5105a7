//! Shuffles and ballots, which move values between a vector's lanes.

use warploom_ir::{Operand, Type, WARP};

use super::Emitter;
use super::lanes::{BITS, Lanes};
use super::memory::alignment;
use super::text::{Reg, Ty};

const LAST_LANE: i64 = WARP as i64 - 1;

impl Emitter<'_> {
    pub(super) fn ballot(&mut self, condition: Operand) -> Reg {
        let holds = self.vector(condition);
        let voters = self.active_where(&holds);
        self.bits(&voters)
    }

    pub(super) fn shuffle(&mut self, value: Operand, source: Operand) -> Reg {
        let (own, sources) = (self.vector(value), self.vector(source));
        let wrapped = (self.text).op("and", &sources, &Reg::int(sources.ty, LAST_LANE));
        let fetched = match self.lanes(source) {
            Lanes::Uniform(lane) => {
                let lane = self.text.op("and", &lane, &Reg::int(BITS, LAST_LANE));
                let value = self.text.extract(&own, &lane);
                self.text.splat(&value)
            }
            Lanes::Strided(distance, 1) => self.rotate(own.clone(), &distance),
            _ => self.look_up(&own, &wrapped),
        };

        let mut present = self.text.test("icmp eq", &sources, &wrapped);
        if !self.all_active() {
            let active = self.bits(&self.mask());
            let active = self.text.splat(&active);
            let bit = self.text.op("lshr", &active, &wrapped);
            let is_active = self.text.convert("trunc", &bit, Ty::MASK);
            present = self.text.op("and", &present, &is_active);
        }
        self.text.select(&present, &fetched, &own)
    }

    /// A step for each bit of the distance. If that is a constant, they fold into one.
    fn rotate(&mut self, mut vector: Reg, distance: &Reg) -> Reg {
        for step in (0..WARP.ilog2()).map(|bit| 1 << bit) {
            let bit = self.text.op("and", distance, &Reg::int(BITS, step));
            let is_set = self.text.test("icmp ne", &bit, &Reg::zero(BITS));
            let sources = Reg::per_lane(Type::U32, |lane| (lane + step) & LAST_LANE);
            let rotated = self.text.permute(&vector, &sources);
            vector = self.text.select(&is_set, &rotated, &vector);
        }
        vector
    }

    /// Any permutation, through memory.
    fn look_up(&mut self, vector: &Reg, sources: &Reg) -> Reg {
        let (element, stored) = (vector.ty.scalar, vector.ty.stored());
        let table = self.text.slot(stored);
        self.text.store(vector, &table);
        let from = self.addresses(&table, element, sources);
        let gather = format!("llvm.masked.gather.{}.v{WARP}p0", stored.suffix());
        let (align, all, zero) = (alignment(element), Reg::int(Ty::MASK, 1), Reg::zero(stored));
        let fetched = self
            .text
            .apply(stored, &gather, &[&from, &align, &all, &zero]);
        self.text.decode(fetched, element)
    }
}
