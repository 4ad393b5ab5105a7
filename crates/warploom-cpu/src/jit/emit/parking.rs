//! Leaves a block at a barrier that reaches beyond it, and takes it up again in a later call.
//!
//! The frame already holds all that lives between two segments, each scalar in its own shape. So
//! this is only a way out of the loop over segments, and a way back in.

use std::mem::offset_of;

use warploom_ir::{Input, Reach, Type};

use super::blocks::Barrier;
use super::lanes::BITS;
use super::text::{Odds, Reg, Target, Variable};
use super::{Emitter, signature};
use crate::engine::Report;
use crate::jit::Status;

impl Emitter<'_> {
    /// The block's next segment and its first waiter, if it may be parked.
    fn parking(&self) -> Option<(Variable, Variable)> {
        let Barrier {
            next_segment,
            first_waiter,
            ..
        } = self.barrier.clone()?;
        Some((next_segment, first_waiter?))
    }

    /// Sends a block that was parked to the target that this returns, with its next segment set.
    pub(super) fn unpark(&mut self) -> Option<Target> {
        let (next_segment, _) = self.parking()?;
        let ([_, segment, _], unparked) = (self.step(), self.text.target());
        let segment = self.cast(&segment, Type::U32);
        self.text.set(&next_segment, &segment);
        let was_parked = self.text.test("icmp ne", &segment, &Reg::zero(BITS));
        self.text.jump_if(&was_parked, Odds::Likely, unparked);
        Some(unparked)
    }

    /// Keeps the first active thread, which is suspending, if it `is_first` in its block.
    pub(super) fn note_waiter(&mut self, is_first: &Reg) {
        let Some((_, first_waiter)) = self.parking() else {
            return;
        };
        let (threads, lane) = (self.lanes(Input::ThreadRank.into()), self.first_active());
        let (own, earlier) = (self.in_lane(threads, &lane), self.text.get(&first_waiter));
        let first = self.text.select(is_first, &own, &earlier);
        self.text.set(&first_waiter, &first);
    }

    /// Returns from the call if the next segment follows a barrier that reaches beyond the block.
    pub(super) fn park(&mut self, barriers: &[Reach]) {
        let (next_segment, first_waiter) = self.parking().expect("the block may be parked");
        let next = self.text.get(&next_segment);
        for (position, _) in (0_u32..).zip(barriers).filter(|(_, r)| **r > Reach::Block) {
            let is_next = (self.text).test("icmp eq", &next, &Reg::constant(position + 1));
            let another = self.text.target();
            self.text.proceed_if(&is_next, Odds::Unknown, another);
            let thread = self.text.get(&first_waiter);
            self.tell(offset_of!(Report, thread), &thread);
            self.tell(
                offset_of!(Report, site),
                &Reg::constant(u64::from(position)),
            );
            self.finish(Status::Parked);
            self.text.begin(another);
        }
    }

    fn tell(&mut self, offset: usize, word: &Reg) {
        let field = (self.text).offset(&signature::report(), Type::U8, &Reg::constant(offset));
        self.text.store(word, &field);
    }
}
