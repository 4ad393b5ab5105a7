//! Jumps out of any number of constructs. WGSL's `break` leaves only the innermost, so a longer jump
//! names its target in a flag, which is tested after each construct on the way.

use warploom_ir::analysis::contains;
use warploom_ir::{Block, Handle, Label, Op, Stmt};

use super::writer::Writer;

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
#[derive(Clone, Copy)]
pub(super) enum Construct {
    Loop,
    /// Runs once.
    Once,
    /// Runs once, for a thread that is not away.
    Guard,
}

struct Open {
    construct: Construct,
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

    pub fn open(&mut self, out: &mut Writer, construct: Construct, label: Option<Handle<Label>>) {
        out.open(match construct {
            Construct::Loop => "loop",
            Construct::Once => "switch 0u { default",
            Construct::Guard => "switch away { default {} case 0u",
        });
        self.open.push(Open {
            construct,
            target: label.map(Target::Scope),
            is_flagged: false,
            is_passed: false,
        });
    }

    pub fn close(&mut self, out: &mut Writer) {
        let (closed, flag) = (self.open.pop().expect("a construct is open"), self.flag);
        out.close_with(match closed.construct {
            Construct::Loop => "}",
            Construct::Once | Construct::Guard => "} }",
        });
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
