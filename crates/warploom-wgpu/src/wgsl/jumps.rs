//! Jumps out of any number of constructs. WGSL's `break` leaves only the innermost, so a longer jump
//! names its target in a flag, which is tested after each construct on the way.

use warploom_ir::analysis::contains;
use warploom_ir::{Block, Handle, Label, Op, Stmt};

use super::writer::Writer;

/// A driver may put all that follows an exit inside an `else`, and so go [too deep](super::depth). A construct
/// with more exits than this is written as a loop, which the driver cannot know to run only once.
const MOST_NESTED_EXITS: usize = 12;

/// Where a jump goes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Target {
    Scope(Handle<Label>),
    /// The end of the kernel, or of its segment.
    End,
}

impl Target {
    /// Its value in a flag. That is 0 when there is no jump.
    pub fn number(self) -> usize {
        match self {
            Self::End => 1,
            Self::Scope(label) => 2 + label.index(),
        }
    }
}

/// A WGSL statement that `break` leaves.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Construct {
    Loop,
    /// Runs once.
    Once,
    /// Runs once, for a thread that is not away.
    Guard,
}

struct Open {
    closing: &'static str,
    /// How many levels of nesting a driver may make of it.
    levels: usize,
    /// The scope that ends where it does.
    target: Option<Target>,
    is_flagged: bool,
    is_passed: bool,
}

/// The constructs round the current statement.
pub(super) struct Jumps {
    flag: &'static str,
    open: Vec<Open>,
}

impl Jumps {
    pub fn new(flag: &'static str) -> Self {
        let open = Vec::new();
        Self { flag, open }
    }

    /// `body` is what will be inside it.
    pub fn open<'s>(
        &mut self,
        out: &mut Writer,
        construct: Construct,
        label: Option<Handle<Label>>,
        body: impl IntoIterator<Item = &'s Stmt>,
    ) {
        let mut exits = 0;
        for stmt in body.into_iter().filter(|_| construct != Construct::Loop) {
            stmt.op.walk(&mut |op| {
                exits += usize::from(matches!(
                    op,
                    Op::Break(_) | Op::Return | Op::Suspend(_) | Op::Check { .. }
                ))
            });
        }
        let is_opaque =
            exits + self.open.iter().map(|open| open.levels).sum::<usize>() > MOST_NESTED_EXITS;
        let (opening, closing) = match (construct, is_opaque) {
            (Construct::Loop, _) => ("loop", "}"),
            (Construct::Once, false) => ("switch 0u { default", "} }"),
            (Construct::Guard, false) => ("switch away { default {} case 0u", "} }"),
            (Construct::Once, true) => ("loop", "if args.zero == 0u { break; } }"),
            (Construct::Guard, true) => {
                ("if away == 0u { loop", "if args.zero == 0u { break; } } }")
            }
        };
        out.open(opening);
        self.open.push(Open {
            closing,
            levels: if is_opaque { 0 } else { exits },
            target: label.map(Target::Scope),
            is_flagged: false,
            is_passed: false,
        });
    }

    pub fn close(&mut self, out: &mut Writer) {
        let (closed, flag) = (self.open.pop().expect("a construct is open"), self.flag);
        out.close_with(closed.closing);
        if let Some(target) = closed.target.filter(|_| closed.is_flagged) {
            out.line(format!(
                "if {flag} == {}u {{ {flag} = 0u; }}",
                target.number()
            ));
        }
        if closed.is_passed && !self.open.is_empty() {
            out.line(format!("if {flag} != 0u {{ break; }}"));
        }
    }

    /// A jump to a target that is not open leaves all the constructs, with the flag set.
    pub fn jump(&mut self, out: &mut Writer, target: Target) {
        let is_target = |open: &Open| open.target == Some(target);
        if !self.open.last().is_some_and(is_target) {
            out.line(format!("{} = {}u;", self.flag, target.number()));
            let position = self.open.iter().position(is_target);
            let (kept, passed) = self.open.split_at_mut(position.map_or(0, |n| n + 1));
            passed.iter_mut().for_each(|open| open.is_passed = true);
            kept.last_mut()
                .into_iter()
                .for_each(|open| open.is_flagged = true);
        }
        out.line("break;");
    }
}

/// If a scope is left only from a loop that ends it, what comes before the loop, and the loop. One
/// construct then serves for both.
pub(super) fn final_loop(label: Handle<Label>, body: &Block) -> Option<(&[Stmt], &Op)> {
    let (last, before) = body.split_last()?;
    let leaves_early = contains(before, |op| matches!(op, Op::Break(to) if *to == label));
    (matches!(last.op, Op::Loop(_)) && !leaves_early).then_some((before, &last.op))
}
