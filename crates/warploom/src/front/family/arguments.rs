//! How a child's arguments travel: as words in its record.
//!
//! A reference is a position in one of the root's buffers. Which buffer that is, is part of the
//! child's kind, so the IR needs no pointers and the child can reach nothing else.

use warploom_ir::{Expr, Memory, Op, Operand, SharedLen, Type};

use super::Through;
use crate::call::SharedSlice;
use crate::front::extras::Cells;
use crate::front::layout::Layout;
use crate::front::lower::{Lowered, Lowering, unsigned};
use crate::front::place::{Axis, Place, Storage, Stored, View};
use crate::front::value::Val;

/// A kernel's parameter, as far as a launch from kernel code needs to know it.
#[derive(Clone, Copy)]
pub struct Parameter {
    name: &'static str,
    role: Role,
}

#[derive(Clone, Copy)]
enum Role {
    /// A value or a reference, which is passed as it is.
    Plain,
    /// Its argument is its length.
    Shared(fn() -> Cells),
    Reduce,
}

#[allow(missing_docs, reason = "only `#[kernel]` calls these")]
impl Parameter {
    pub fn plain(name: &'static str) -> Self {
        let role = Role::Plain;
        Self { name, role }
    }

    pub fn shared<S: SharedSlice + ?Sized>(name: &'static str) -> Self {
        let role = Role::Shared(Cells::of::<S::Element>);
        Self { name, role }
    }

    pub fn reduce(name: &'static str) -> Self {
        let role = Role::Reduce;
        Self { name, role }
    }
}

/// What is known of an argument when the child is built.
#[derive(Clone, PartialEq)]
pub(super) enum Passed {
    Value(Layout),
    Shared(Cells, usize),
    /// A position, in units of the element's alignment, and then each axis.
    Reference {
        /// What it would be at position 0.
        first: Stored,
        /// None if it is not a slice or an `Array`.
        axes: Vec<Stride>,
    },
}

/// An axis passes its length, and then its stride unless that is known.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stride {
    One,
    Passed,
}

/// If a reference is chosen at run time: the number that picks it, and those that it may be.
pub(super) fn choice(argument: &Val) -> Option<(Operand, Vec<Val>)> {
    match argument {
        Val::Ref(_) => match argument.pointee() {
            Place::Picked(which, options) => {
                Some((which, options.iter().map(Place::borrow).collect()))
            }
            Place::View(view) => {
                let Storage::Picked(which, options) = &view.storage else {
                    return None;
                };
                let option = |storage: &Storage| {
                    let storage = storage.clone();
                    Place::View(View {
                        storage,
                        ..view.clone()
                    })
                    .borrow()
                };
                Some((*which, options.iter().map(option).collect()))
            }
            _ => None,
        },
        _ => None,
    }
}

impl Lowering {
    /// Takes apart an argument that has no [`choice`] in it, and adds its scalars to `scalars`.
    pub(super) fn pass(
        &mut self,
        child: &str,
        (Parameter { name, role }, argument): (Parameter, &Val),
        scalars: &mut Vec<Operand>,
    ) -> Lowered<Passed> {
        match (role, argument) {
            (Role::Reduce, _) => self.refuse(format!(
                "the child `{child}` takes `{name}` as a `Reduce`, which only the host can give; \
                 take an `Atomic`"
            )),
            (Role::Shared(cells), len) => match self.scalar(len)?.as_constant() {
                Some(len) => Ok(Passed::Shared(cells(), len.bits() as usize)),
                None => self.misfit(format!(
                    "the length of `{name}`, the shared memory of the child `{child}`, is not a constant"
                )),
            },
            (Role::Plain, Val::Ref(_)) => match self.reference(&argument.pointee(), scalars) {
                Some(passed) => Ok(passed),
                None => self.refuse(format!(
                    "the child `{child}` is given shared, local or constant memory for `{name}`, \
                     which ends with its parent's block; pass a value, or a part of the parent's data"
                )),
            },
            (Role::Plain, value) => {
                let Some(own) = value.scalars() else {
                    return self.unreachable();
                };
                scalars.extend(own);
                Ok(Passed::Value(value.layout(&self.builder.kernel)))
            }
        }
    }

    fn reference(&mut self, place: &Place, scalars: &mut Vec<Operand>) -> Option<Passed> {
        let (stored, axes) = match place {
            Place::Stored(stored) => (stored.clone(), &[][..]),
            Place::View(View {
                storage: Storage::Memory(first),
                start,
                axes,
            }) => (first.after(*start), &axes[..]),
            _ => return None,
        };
        matches!(stored.memory, Memory::Buffer(_)).then_some(())?;
        let unit = unsigned(stored.layout.alignment());
        scalars.push(self.address(&stored, unit).index);
        let stride = |&Axis { len, stride }: &Axis| {
            scalars.push(len);
            if stride == Operand::constant(1_usize) {
                return Stride::One;
            }
            scalars.push(stride);
            Stride::Passed
        };
        Some(Passed::Reference {
            axes: axes.iter().map(stride).collect(),
            first: Stored {
                atomic: stored.atomic,
                ..Stored::first(stored.memory, stored.layout)
            },
        })
    }

    /// Writes each scalar to a word of the queue, from `first` on.
    pub(super) fn write_words(&mut self, first: Operand, scalars: &[Operand]) {
        let mut words = self.words(Through::Queue, first);
        for &scalar in scalars {
            let (word, at) = (self.scalar_to_word(scalar), self.address(&words, Type::U64));
            self.builder.push(Op::Store(at, word, None));
            words.offset += Type::U64.size();
        }
    }

    /// The arguments of the launch whose words start at `first`.
    pub(super) fn receive(&mut self, arguments: &[Passed], first: Operand) -> Vec<Val> {
        let mut words = self.words(Through::SettledQueue, first);
        let mut next = |cx: &mut Self, ty: Type| {
            let at = cx.address(&words, Type::U64);
            words.offset += Type::U64.size();
            let word = cx.builder.compute(Expr::Load(at, None));
            cx.word_to_scalar(word, ty)
        };
        let argument = |passed: &Passed| match passed {
            Passed::Value(layout) => layout.fill(&mut |ty| next(self, ty)),
            Passed::Shared(cells, len) => {
                Place::View(self.shared_slice(cells.clone(), SharedLen::Fixed(*len))).borrow()
            }
            Passed::Reference { first, axes } => {
                let mut stored = first.clone();
                (stored.steps).push((next(self, Type::U64), first.layout.alignment()));
                if axes.is_empty() {
                    return Place::Stored(stored).borrow();
                }
                let axis = |stride: &Stride| Axis {
                    len: next(self, Type::U64),
                    stride: match stride {
                        Stride::One => Operand::constant(1_usize),
                        Stride::Passed => next(self, Type::U64),
                    },
                };
                Place::View(View {
                    storage: Storage::Memory(stored),
                    start: Operand::constant(0_usize),
                    axes: axes.iter().map(axis).collect(),
                })
                .borrow()
            }
        };
        arguments.iter().map(argument).collect()
    }

    fn words(&mut self, through: Through, first: Operand) -> Stored {
        Stored::first(self.memory_of(through), Layout::Scalar(Type::U64)).after(first)
    }
}
