//! Branches, loops and jumps, for lanes that may disagree.
//!
//! Lanes that jump record themselves at the [`Meeting`] they are bound for. Control then goes not
//! there but to the innermost construct that has other lanes waiting, which run next. A meeting
//! that no lane reached passes control outwards in the same way.

use warploom_ir::analysis::{Shape, contains, escapes, falls_through, size};
use warploom_ir::passes::Resumable;
use warploom_ir::{Block, Handle, Label, Op, Operand, Stmt};

use super::Emitter;
use super::lanes::Active;
use super::text::{Odds, Reg, Target, Ty, Variable};

/// How many statements a kernel may emit a second time. Copies nest, so they need a bound.
pub(super) fn copy_budget(resumable: &Resumable) -> usize {
    200 + 3 * resumable.source_size
}

/// A point where paths join, and the lanes that have got there.
pub(super) struct Meeting {
    target: Target,
    arrived: Variable,
    /// Whether any code jumps here.
    is_reached: bool,
    /// Whether control may come here with no lane having arrived.
    may_be_empty: bool,
    /// Whether any code sends lanes here, and if so whether it always sends them all.
    always_all: Option<bool>,
}

/// A construct around the current point.
pub(super) struct Frame {
    label: Option<Handle<Label>>,
    /// Whether lanes may be waiting for control to reach `end`.
    is_divergent: bool,
    end: Meeting,
}

impl Emitter<'_> {
    pub(super) fn block(&mut self, block: &[Stmt]) {
        for (position, stmt) in block.iter().enumerate() {
            if self.active.is_none() {
                return;
            }
            match stmt.op {
                Op::If(condition, ref then, ref otherwise) => {
                    let rest = &block[position + 1..];
                    if self.conditional(condition, [then, otherwise], rest) {
                        return;
                    }
                }
                _ => self.statement(&stmt.op),
            }
        }
    }

    /// Any statement but an `If`.
    pub(super) fn statement(&mut self, op: &Op) {
        match *op {
            Op::Scope(..) if self.is_better_serial(op) => self.serially(op),
            Op::Scope(label, ref body) => {
                if let Some(range) = self.range_of(label, body) {
                    return self.ranged_scope(label, body, &range);
                }
                let is_divergent = self.only_lane.is_none() && self.shapes.is_divergent(label);
                let kept = self.kept_through(&[body]);
                self.framed(Some(label), is_divergent, kept, |this| this.block(body));
            }
            Op::Loop(ref body) => self.repeat(body),
            Op::Break(label) => {
                let depth = self.frames.iter().rposition(|f| f.label == Some(label));
                self.leave_for(depth.expect("a break is inside its scope"));
            }
            Op::Return => self.pass_outwards(),
            Op::Suspend(segment) => {
                self.suspend(segment);
                self.pass_outwards();
            }
            _ => self.simple(op),
        }
    }

    /// The active lanes, if they will all be active again after running any of `blocks`.
    pub(super) fn kept_through(&self, blocks: &[&[Stmt]]) -> Option<Active> {
        let all_stay = !blocks.iter().any(|block| escapes(block));
        self.active.clone().filter(|_| all_stay)
    }

    /// Emits a construct, then carries on with the lanes that reach its end. If those are known
    /// to be `kept`, no mask is computed.
    pub(super) fn framed(
        &mut self,
        label: Option<Handle<Label>>,
        is_divergent: bool,
        kept: Option<Active>,
        emit: impl FnOnce(&mut Self),
    ) {
        self.open(label, is_divergent);
        emit(self);
        self.fall_to(self.frames.len() - 1);
        let end = self.close();
        let Some(always_all) = end.always_all else {
            return self.pass_outwards_if(end.is_reached);
        };
        if kept.is_some() {
            self.active = kept;
            return;
        }
        let arrived = self.text.get(&end.arrived);
        if end.may_be_empty {
            self.proceed_if_any(&arrived);
        }
        self.active = Some(if always_all {
            Active::All
        } else {
            Active::Some(arrived)
        });
    }

    fn open(&mut self, label: Option<Handle<Label>>, is_divergent: bool) {
        let end = Meeting {
            target: self.text.target(),
            arrived: self.text.variable(&Reg::zero(Ty::MASK)),
            is_reached: false,
            may_be_empty: false,
            always_all: None,
        };
        self.frames.push(Frame {
            label,
            is_divergent,
            end,
        });
    }

    /// Ends the innermost construct, and starts the code after it if anything jumps there.
    fn close(&mut self) -> Meeting {
        let end = self.frames.pop().expect("it was opened").end;
        if end.is_reached {
            self.text.begin(end.target);
        }
        end
    }

    /// Like [`Self::leave_for`], where control may have jumped away already.
    fn fall_to(&mut self, depth: usize) {
        if self.active.is_some() {
            self.leave_for(depth);
        }
    }

    /// Sends the active lanes to the end of the frame at `depth`.
    fn leave_for(&mut self, depth: usize) {
        let (mask, is_all) = (self.mask(), self.all_active());
        let end = &mut self.frames[depth].end;
        end.always_all = Some(end.always_all.unwrap_or(true) && is_all);
        let earlier = self.text.get(&end.arrived);
        let arrived = self.text.op("or", &earlier, &mask);
        self.text.set(&end.arrived, &arrived);
        if self.frames[depth + 1..].iter().any(|f| f.is_divergent) {
            return self.pass_outwards();
        }
        let end = &mut self.frames[depth].end;
        end.is_reached = true;
        self.text.jump(end.target);
        self.active = None;
    }

    /// No lane is active here, so control goes to the nearest that may be waiting.
    fn pass_outwards(&mut self) {
        let target = self.nearest_waiting();
        self.text.jump(target);
        self.active = None;
    }

    fn pass_outwards_if(&mut self, is_reached: bool) {
        if is_reached {
            self.pass_outwards();
        }
    }

    fn nearest_waiting(&mut self) -> Target {
        let frame = self.frames.iter_mut().rfind(|frame| frame.is_divergent);
        let end = &mut frame.expect("a segment is a divergent frame").end;
        (end.is_reached, end.may_be_empty) = (true, true);
        end.target
    }

    /// Makes `mask` the active lanes, or passes control outwards if it is empty.
    fn proceed_if_any(&mut self, mask: &Reg) {
        let (any, waiting) = (self.any(mask), self.nearest_waiting());
        self.text.proceed_if(&any, Odds::Unknown, waiting);
        self.active = Some(Active::Some(mask.clone()));
    }

    /// Emits `emit` as a whole warp's code, from which any jump may leave.
    pub(super) fn isolated(&mut self, emit: impl FnOnce(&mut Self)) {
        self.open(None, true);
        emit(self);
        self.pass_outwards_if(self.active.is_some());
        self.nearest_waiting();
        self.close();
    }

    /// An `If`. Returns whether it has emitted `rest`, the statements after it, too.
    fn conditional(&mut self, condition: Operand, arms: [&Block; 2], rest: &[Stmt]) -> bool {
        if self.shape(condition) == Shape::Uniform {
            self.uniform_branch(condition, arms);
            return false;
        }
        // After `if c { break }`, it is the rest of the block that gains from having no mask.
        let takes_rest = !arms.iter().all(|arm| falls_through(arm));
        let rest = if takes_rest { rest } else { &[] };
        let cost = size(arms[0]) + size(arms[1]) + size(rest);
        if !self.all_active() || cost > self.copy_budget {
            self.masked_branch(condition, arms);
            return false;
        }
        self.copy_budget -= cost;

        let kept = self.kept_through(&[arms[0], arms[1], rest]);
        self.framed(None, false, kept, |this| {
            for (arm, truth) in arms.into_iter().zip([true, false]) {
                if falls_through(arm) && !(arm.is_empty() && rest.is_empty()) {
                    this.unanimous(condition, truth, [arm, rest]);
                }
            }
            this.masked_branch(condition, arms);
            this.block(rest);
        });
        takes_rest
    }

    /// Runs `blocks` with no mask if `condition == truth` in every lane, and else carries on.
    fn unanimous(&mut self, condition: Operand, truth: bool, blocks: [&[Stmt]; 2]) {
        let agreed = self.settle(condition, truth).unwrap_or_else(|| {
            let holds = self.vector(condition);
            let agrees = if truth { holds } else { self.text.not(&holds) };
            self.all(&agrees)
        });
        let mixed = self.text.target();
        self.text.proceed_if(&agreed, Odds::Unknown, mixed);
        blocks.into_iter().for_each(|block| self.block(block));
        self.fall_to(self.frames.len() - 1);
        self.text.begin(mixed);
        self.active = Some(Active::All);
    }

    fn uniform_branch(&mut self, condition: Operand, [then, otherwise]: [&Block; 2]) {
        let (condition, entering) = (self.scalar(condition), self.active.clone());
        self.framed(None, false, self.kept_through(&[then, otherwise]), |this| {
            let second = this.text.target();
            this.text.proceed_if(&condition, Odds::Unknown, second);
            this.block(then);
            this.fall_to(this.frames.len() - 1);
            this.text.begin(second);
            this.active = entering;
            this.block(otherwise);
        });
    }

    /// Runs each arm in turn for the lanes that take it, if there are any.
    fn masked_branch(&mut self, condition: Operand, arms: [&Block; 2]) {
        let holds = self.vector(condition);
        let fails = self.text.not(&holds);
        let masks = [self.active_where(&holds), self.active_where(&fails)];
        let kept = self.kept_through(&[arms[0], arms[1]]);
        self.framed(None, true, kept, |this| {
            let join = this.frames.len() - 1;
            for (arm, mask) in arms.into_iter().zip(&masks) {
                this.isolated(|this| {
                    this.proceed_if_any(mask);
                    this.block(arm);
                    this.fall_to(join);
                });
            }
            this.pass_outwards();
        });
    }

    /// A loop: with no mask while every lane stays in it, and then a second copy with one.
    fn repeat(&mut self, body: &Block) {
        let (remaining, masked) = (self.text.variable(&self.mask()), self.text.target());
        if self.all_active() && (self.only_lane.is_some() || self.afford_copy_of(body)) {
            let unmasked = self.text.target();
            self.text.enter(unmasked);
            self.block(body);
            match self.active.take() {
                None => return,
                Some(Active::All) => return self.text.jump(unmasked),
                Some(Active::Some(mask)) => {
                    let all = self.all(&mask);
                    self.text.jump_if(&all, Odds::Unknown, unmasked);
                    self.text.set(&remaining, &mask);
                }
            }
        }
        self.text.enter(masked);
        self.active = Some(Active::Some(self.text.get(&remaining)));
        self.block(body);
        if self.active.is_some() {
            self.text.set(&remaining, &self.mask());
            self.text.jump(masked);
            self.active = None;
        }
    }

    /// Only a loop that lanes may leave one by one has a second copy to pay for.
    fn afford_copy_of(&mut self, body: &Block) -> bool {
        let parts_lanes = |op: &Op| match op {
            Op::If(condition, then, otherwise) => {
                self.shape(*condition) != Shape::Uniform && (escapes(then) || escapes(otherwise))
            }
            _ => false,
        };
        let cost = if contains(body, parts_lanes) {
            size(body)
        } else {
            0
        };
        let left = self.copy_budget.checked_sub(cost);
        self.copy_budget = left.unwrap_or(self.copy_budget);
        left.is_some()
    }
}
