//! How long a kernel can run, where that does not depend on its data.

use crate::{Expr, Handle, Kernel, Op, Param, Stmt, WARP};

/// The most steps that one warp takes. A step is a statement, or one lane's atomic or library call.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Effort {
    once: u64,
    /// Each loop's param from [`Kernel::counted_loops`], and the steps of one round.
    loops: Vec<(Handle<Param>, u64)>,
}

impl Effort {
    /// None if the kernel prints, or has a loop that is not counted.
    pub fn of(kernel: &Kernel) -> Option<Self> {
        let mut effort = Self::default();
        effort.add(kernel, &kernel.body, None).map(|()| effort)
    }

    /// The bound for a launch with these params.
    pub fn steps(&self, params: &[u64]) -> u64 {
        let of_loop =
            |&(rounds, each): &(Handle<Param>, u64)| params[rounds.index()].saturating_mul(each);
        (self.loops.iter().map(of_loop)).fold(self.once, u64::saturating_add)
    }

    /// `rounds` counts the loop that ends `block`, if one does.
    fn add(
        &mut self,
        kernel: &Kernel,
        block: &[Stmt],
        rounds: Option<Handle<Param>>,
    ) -> Option<()> {
        for (position, Stmt { op, .. }) in block.iter().enumerate() {
            self.once += own_steps(op);
            match op {
                Op::Print { .. } => return None,
                Op::Loop(body) => {
                    let mut round = Self::default();
                    round.add(kernel, body, None)?;
                    let is_counted = position + 1 == block.len();
                    self.loops
                        .push((rounds.filter(|_| is_counted)?, round.once));
                    self.loops.extend(round.loops);
                }
                Op::Scope(label, body) => {
                    let counted = kernel.counted_loops.iter().find(|(of, _)| of == label);
                    self.add(kernel, body, counted.map(|&(_, rounds)| rounds))?;
                }
                _ => (op.blocks()).try_for_each(|arm| self.add(kernel, arm, None))?,
            }
        }
        Some(())
    }
}

fn own_steps(op: &Op) -> u64 {
    let is_by_lane = match op {
        Op::Let(_, Expr::Unary(op, _)) => op.is_library_call(),
        Op::Let(_, Expr::Binary(op, ..)) => op.is_library_call(),
        _ => op.order().is_some(),
    };
    if is_by_lane { WARP as u64 } else { 1 }
}
