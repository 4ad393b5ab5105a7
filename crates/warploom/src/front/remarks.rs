//! What the front end tells a checker of the source, which the IR alone would not show.

use warploom_ir::analysis::contains;
use warploom_ir::{
    Block, Handle, Indexing, Label, Memory, Note, Op, Operand, Purpose, Stmt, Variable,
};

use super::layout::Layout;
use super::lower::{Lowering, Shown};
use super::place::{Place, Storage, Stored};
use super::value::Val;

impl Lowering {
    /// Only a checker's kernels have notes, so no other pays for them.
    pub fn note(&mut self, note: Note, values: &[Operand]) {
        if self.family.rules.is_checked {
            self.builder.push(Op::Note(note, values.to_vec()));
        }
    }

    /// A check of what `unsafe` code has promised, which only a checker makes.
    pub(super) fn check_promise(&mut self, holds: Operand, problem: Vec<Shown>) {
        let earlier = self.builder.kernel.fault_sites.len();
        self.check(holds, problem);
        let kernel = &mut self.builder.kernel;
        let added = kernel.fault_sites.iter().skip(earlier);
        (kernel.remarks.promises).extend(added.map(|(site, _)| site));
    }

    /// Marks each `return` in the body that is being built, if that has a barrier.
    pub(super) fn note_returns(&mut self, exit: Handle<Label>) {
        let body = &mut self.builder.kernel.body;
        if self.family.rules.is_checked && contains(body, |op| matches!(op, Op::Barrier(_))) {
            note_breaks(body, exit);
        }
    }

    /// Says that `whole` is all of an array, which is then checked for reads that nothing has written.
    pub fn remark(&mut self, whole: &Place, name: Option<&'static str>, purpose: Purpose) {
        let (memory, mut element, indexing) = match whole {
            Place::Stored(only) => match &only.layout {
                Layout::Array(element, _) if matches!(only.memory, Memory::Shared(_)) => {
                    (only.memory, &**element, Indexing::Slice)
                }
                layout => (only.memory, layout, Indexing::One),
            },
            Place::View(view) => {
                let Storage::Memory(first) = &view.storage else {
                    unreachable!("an array's elements are in its memory")
                };
                let indexing = match &view.axes[..] {
                    [_] => Indexing::Slice,
                    axes => Indexing::Axes(axes.iter().map(|a| [a.len, a.stride]).collect()),
                };
                (first.memory, &first.layout, indexing)
            }
            _ => unreachable!("an array is in memory"),
        };
        let mut inner_sizes = Vec::new();
        while let Layout::Array(inner, _) = element {
            inner_sizes.push(inner.size().max(1));
            element = inner;
        }
        let variable = Variable {
            name,
            purpose,
            indexing,
            inner_sizes,
            window_start: None,
        };
        (self.builder.kernel.remarks.variables).insert(memory, variable);
    }

    /// Shared and scratch memory take the name of the first variable that is all of them.
    pub(super) fn name_array(&mut self, name: &'static str, value: &Val) {
        let variables = &mut self.builder.kernel.remarks.variables;
        if let Some(variable) = whole_array(value).and_then(|memory| variables.get_mut(&memory))
            && variable.purpose == Purpose::Scratch
        {
            variable.name.get_or_insert(name);
        }
    }
}

fn note_breaks(block: &mut Block, exit: Handle<Label>) {
    for inner in block.iter_mut().flat_map(|stmt| stmt.op.blocks_mut()) {
        note_breaks(inner, exit);
    }
    if let Some(jump) = block.pop_if(|last| matches!(last.op, Op::Break(to) if to == exit)) {
        let (op, location) = (Op::Note(Note::Leave, Vec::new()), jump.location);
        block.extend([Stmt { op, location }, jump]);
    }
}

fn whole_array(value: &Val) -> Option<Memory> {
    let Val::Ref(place) = value else {
        return None;
    };
    let start =
        |first: &Stored| (first.offset == 0 && first.steps.is_empty()).then_some(first.memory);
    match &**place {
        Place::Stored(array) => start(array),
        Place::View(view) => match &view.storage {
            Storage::Memory(first) if view.start == Operand::constant(0_usize) => start(first),
            _ => None,
        },
        _ => None,
    }
}
