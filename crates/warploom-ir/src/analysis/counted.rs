//! Recognises a loop over a range of unsigned numbers.

use super::{assigned_locals, defines, walk};
use crate::{
    BinaryOp, CompareOp, Expr, Handle, Kernel, Label, Local, Op, Operand, Stmt, Type, Value,
};

/// A loop of this form:
///
/// ```text
/// loop { at = counter; unless at < end, leave; body; counter = at + step }
/// ```
///
/// No round changes `end` or `step`, and the body may leave early.
#[allow(missing_docs, reason = "the outline above names the fields")]
pub struct Counted<'k> {
    pub counter: Handle<Local>,
    pub at: Handle<Value>,
    pub end: Operand,
    pub step: Operand,
    /// It ends with the counter's step.
    pub body: &'k [Stmt],
}

impl<'k> Counted<'k> {
    /// `round` is the loop that ends the scope `label`.
    pub fn of(kernel: &Kernel, label: Handle<Label>, round: &'k [Stmt]) -> Option<Self> {
        let ([read, test, exit], body) = round.split_first_chunk()?;
        let (assign, work) = body.split_last()?;
        let (&Op::Let(at, Expr::Read(counter)), &Op::Assign(assigned, next)) =
            (&read.op, &assign.op)
        else {
            return None;
        };
        let Op::Let(more, Expr::Compare(CompareOp::Lt, tested, end)) = test.op else {
            return None;
        };
        let leaves = matches!(&exit.op, Op::If(holds, then, otherwise)
            if *holds == Operand::Value(more)
                && then.is_empty()
                && matches!(otherwise[..], [Stmt { op: Op::Break(to), .. }] if to == label));
        let step = work.iter().find_map(|stmt| match stmt.op {
            Op::Let(sum, Expr::Binary(BinaryOp::Add, from, step)) => {
                ([from, next] == [at, sum].map(Operand::Value)).then_some(step)
            }
            _ => None,
        })?;
        let mut uses_its_test = false;
        walk(body, |op| {
            op.for_each_operand(|used| uses_its_test |= used == Operand::Value(more))
        });
        let suits = leaves
            && !uses_its_test
            && tested == Operand::Value(at)
            && assigned == counter
            && !assigned_locals(work).contains(&counter)
            && matches!(kernel.type_of(end), Type::U32 | Type::U64)
            && !defines(round, end)
            && !defines(round, step);
        suits.then_some(Self {
            counter,
            at,
            end,
            step,
            body,
        })
    }
}
