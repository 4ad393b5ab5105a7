//! Puts off the checks of a loop that only reads, such as those of a gather, until it has ended.
//!
//! A flag says whether all have held so far. Once it is false, each load that is not proven in range takes
//! its buffer's first element. The twin's work is then undone, and the loop itself finds the fault.

use super::proof::Proof;
use super::twin;
use crate::analysis::{Counted, assigned_locals, contains};
use crate::{
    Address, BinaryOp, Block, Builder, CompareOp, Constant, Expr, Handle, Input, Kernel, Label,
    Memory, Op, Operand, Stmt,
};

/// The most rounds by which a fault may be put off.
const MAX_ROUNDS: u32 = 1 << 16;

/// Shows that a loop's checks can be deferred.
pub(super) struct Deferral(());

impl Deferral {
    /// None if the body has an effect or a branch, or no check is left. Adds what it needs to the proof.
    pub fn of(b: &mut Builder, body: &[Stmt], proof: &mut Proof) -> Option<Self> {
        let is_left =
            |op: &Op| matches!(op, Op::Check { holds, .. } if !proof.conditions.contains(holds));
        let mut lengths = Vec::new();
        only_reads(&b.kernel, body, proof, &mut lengths).filter(|()| contains(body, is_left))?;
        let nonempty = lengths
            .into_iter()
            .map(|len| (Operand::constant(0_u64), len));
        for (less, more) in nonempty.chain([(proof.rounds, Operand::constant(MAX_ROUNDS))]) {
            let condition = b.compare(CompareOp::Lt, less, more);
            proof.require(b, condition);
        }
        Some(Self(()))
    }

    /// Appends the twin, and leaves the scope `label` if all its checks held.
    pub fn run(self, b: &mut Builder, label: Handle<Label>, counted: &Counted<'_>, proof: &Proof) {
        let is_outer = |&local: &_| {
            !contains(
                counted.body,
                |op| matches!(op, Op::Declare(own, _) if *own == local),
            )
        };
        let changed = assigned_locals(counted.body).into_iter().filter(is_outer);
        let before = Vec::from_iter(changed.map(|local| (local, b.read(local))));

        let (is_sound, done) = (b.declare("is_sound", Operand::constant(true)), b.label());
        let twin = b.block(|b| twin::repeat(b, done, counted, proof, Some(is_sound)));
        b.push(Op::Scope(done, twin));

        let (is_sound, leave) = (b.read(is_sound), b.block(|b| b.push(Op::Break(label))));
        b.push(Op::If(is_sound, leave, Block::new()));
        for (local, value) in before {
            b.push(Op::Assign(local, value));
        }
    }
}

/// Collects the length of each buffer that it loads from.
fn only_reads(
    kernel: &Kernel,
    block: &[Stmt],
    proof: &Proof,
    lengths: &mut Vec<Operand>,
) -> Option<()> {
    block.iter().try_for_each(|stmt| match &stmt.op {
        &Op::Let(
            _,
            Expr::Load(
                Address {
                    memory: Memory::Buffer(buffer),
                    ..
                },
                None,
            ),
        ) => {
            lengths.push(Input::Len(buffer).into());
            Some(())
        }
        // Back ends rely on the check before a division of integers.
        &Op::Let(_, Expr::Binary(BinaryOp::Div | BinaryOp::Rem, _, divisor)) => {
            let is_harmless = |divisor: Constant| divisor.bits().cast_signed() > 0;
            (kernel.type_of(divisor).is_float() || divisor.as_constant().is_some_and(is_harmless))
                .then_some(())
        }
        Op::Let(_, expr) => expr.address().is_none().then_some(()),
        Op::If(condition, then, _) if proof.conditions.contains(condition) => {
            only_reads(kernel, then, proof, lengths)
        }
        Op::Declare(..) | Op::Assign(..) | Op::Check { .. } | Op::Note(..) => Some(()),
        _ => None,
    })
}
