//! Where Rust's values live: in variables, or in memory.
//!
//! A reference never reaches the IR: what it may point to is known when the kernel is built. A
//! reference to a reference is the same as the inner one, which makes every deref coercion free.

use std::rc::Rc;

use warploom_ir::{Handle, Local, Memory, Operand};

use super::layout::{Form, Layout};
use super::value::Val;
use crate::MemoryScope;

/// Something that can be read, and perhaps written or borrowed.
#[derive(Clone)]
pub(crate) enum Place {
    /// An immutable variable or a temporary.
    Fixed(Val),
    Local(Handle<Local>),
    Parts(Form, Rc<[Place]>),
    Stored(Stored),
    View(View),
    /// The one of several places that a `U64` picks at run time.
    Picked(Operand, Rc<[Place]>),
}

/// A value in memory.
#[derive(Clone, PartialEq)]
pub(crate) struct Stored {
    pub memory: Memory,
    pub layout: Layout,
    /// It lies this many bytes into the array, plus the product of each step.
    pub offset: usize,
    /// Each is an index, and the size in bytes of what it counts.
    pub steps: Vec<(Operand, usize)>,
    /// The scope of its accesses, if it is an `Atomic` or an array of them.
    pub atomic: Option<MemoryScope>,
}

/// A slice or an `Array`. Each of its elements lies within its storage.
#[derive(Clone)]
pub(crate) struct View {
    pub storage: Storage,
    pub start: Operand,
    /// Outermost first.
    pub axes: Vec<Axis>,
}

#[derive(Clone, Copy)]
pub(crate) struct Axis {
    pub len: Operand,
    /// In elements.
    pub stride: Operand,
}

/// A row of elements.
#[derive(Clone)]
pub(crate) enum Storage {
    /// The first of them.
    Memory(Stored),
    /// The elements of an array that lives in variables.
    Parts(Rc<[Place]>),
    Picked(Operand, Rc<[Storage]>),
}

/// What a value or a place is made of.
pub(crate) enum Atom<'a> {
    Operand(&'a mut Operand),
    Local(Handle<Local>),
}

impl Place {
    /// The option that `which` picks. No thread picks one that is unset, so any other stands in.
    pub fn picked(which: Operand, options: impl IntoIterator<Item = Self>) -> Self {
        let mut options: Vec<_> = options.into_iter().collect();
        let Some(stand_in) = options.iter().find(|option| !option.is_unset()).cloned() else {
            return Self::Fixed(Val::Unset);
        };
        for unset in options.iter_mut().filter(|option| option.is_unset()) {
            unset.clone_from(&stand_in);
        }
        Self::Picked(which, options.into())
    }

    pub fn is_unset(&self) -> bool {
        matches!(self, Self::Fixed(Val::Unset))
    }

    /// What this points to if it holds a reference, else itself.
    pub fn dereferenced(&self) -> Self {
        match self {
            Self::Fixed(value) => value.pointee(),
            Self::Picked(which, options) => {
                Self::picked(*which, options.iter().map(Self::dereferenced))
            }
            place => place.clone(),
        }
    }

    pub fn holds_reference(&self) -> bool {
        match self {
            Self::Picked(_, options) => options.iter().any(Self::holds_reference),
            place => matches!(place, Self::Fixed(Val::Ref(_))),
        }
    }

    pub fn borrow(&self) -> Val {
        Val::Ref(Rc::new(self.dereferenced()))
    }

    /// The kind of aggregate that this holds. A slice counts as an array.
    pub fn form(&self) -> Option<Form> {
        match self {
            Self::Fixed(Val::Parts(form, _)) | Self::Parts(form, _) => Some(*form),
            Self::Stored(stored) => match stored.layout {
                Layout::Parts(form, _) => Some(form),
                Layout::Array(..) => Some(Form::Array),
                _ => None,
            },
            Self::View(_) => Some(Form::Array),
            Self::Picked(_, options) => options.iter().find_map(Self::form),
            Self::Fixed(_) | Self::Local(_) => None,
        }
    }

    /// The parts of the aggregate that this holds. A slice has none, as their number is not fixed.
    pub fn parts(&self) -> Option<Rc<[Self]>> {
        match self {
            Self::Fixed(Val::Parts(_, parts)) => {
                Some(parts.iter().cloned().map(Self::Fixed).collect())
            }
            Self::Parts(_, parts) => Some(Rc::clone(parts)),
            Self::Stored(stored) => Some(stored.parts()?.into_iter().map(Self::Stored).collect()),
            Self::Picked(which, options) => {
                let options = options
                    .iter()
                    .map(Self::parts)
                    .collect::<Option<Vec<_>>>()?;
                let width = options.first()?.len();
                options
                    .iter()
                    .all(|parts| parts.len() == width)
                    .then_some(())?;
                let column = |n: usize| options.iter().map(move |parts| parts[n].clone());
                Some(
                    (0..width)
                        .map(|n| Self::picked(*which, column(n)))
                        .collect(),
                )
            }
            _ => None,
        }
    }

    /// Whether this holds elements whose number is known only at run time.
    pub fn is_slice(&self) -> bool {
        matches!(self.form(), Some(Form::Array)) && self.parts().is_none()
    }

    /// Whether this is scalars in variables, so that it can be read by a thread that won't use it.
    pub fn is_in_variables(&self) -> bool {
        match self {
            Self::Fixed(value) => value.scalars().is_some(),
            Self::Local(_) => true,
            Self::Parts(_, parts) | Self::Picked(_, parts) => {
                parts.iter().all(Self::is_in_variables)
            }
            Self::Stored(_) | Self::View(_) => false,
        }
    }

    /// Calls `f` on each operand and local that this depends on, always in the same order.
    pub fn visit(&mut self, f: &mut impl FnMut(Atom<'_>)) {
        match self {
            Self::Fixed(value) => value.visit(f),
            Self::Local(local) => f(Atom::Local(*local)),
            Self::Parts(_, parts) => visit_all(parts, f),
            Self::Stored(stored) => stored.visit(f),
            Self::View(view) => {
                view.storage.visit(f);
                let axes = view
                    .axes
                    .iter_mut()
                    .flat_map(|a| [&mut a.len, &mut a.stride]);
                axes.chain([&mut view.start])
                    .for_each(|operand| f(Atom::Operand(operand)));
            }
            Self::Picked(which, options) => {
                f(Atom::Operand(which));
                visit_all(options, f);
            }
        }
    }
}

fn visit_all(places: &mut Rc<[Place]>, f: &mut impl FnMut(Atom<'_>)) {
    Rc::make_mut(places)
        .iter_mut()
        .for_each(|place| place.visit(f));
}

impl Stored {
    /// The first element of an array.
    pub fn first(memory: Memory, layout: Layout) -> Self {
        Self {
            memory,
            layout,
            offset: 0,
            steps: Vec::new(),
            atomic: None,
        }
    }

    /// The element that lies `count` after this one.
    pub fn after(&self, count: Operand) -> Self {
        let mut element = self.clone();
        element.steps.push((count, self.layout.size()));
        element
    }

    /// What lies `offset` bytes into this.
    pub fn inside(&self, offset: usize, layout: &Layout) -> Self {
        let (offset, layout) = (self.offset + offset, layout.clone());
        Self {
            offset,
            layout,
            ..self.clone()
        }
    }

    fn parts(&self) -> Option<Vec<Self>> {
        match &self.layout {
            Layout::Parts(_, parts) => {
                let placed = super::layout::placed(parts);
                Some(
                    placed
                        .map(|(offset, part)| self.inside(offset, part))
                        .collect(),
                )
            }
            Layout::Array(element, len) => Some(
                (0..*len)
                    .map(|n| self.inside(n * element.size(), element))
                    .collect(),
            ),
            _ => None,
        }
    }

    fn visit(&mut self, f: &mut impl FnMut(Atom<'_>)) {
        self.steps
            .iter_mut()
            .for_each(|(index, _)| f(Atom::Operand(index)));
    }
}

impl Storage {
    fn visit(&mut self, f: &mut impl FnMut(Atom<'_>)) {
        match self {
            Self::Memory(first) => first.visit(f),
            Self::Parts(parts) => visit_all(parts, f),
            Self::Picked(which, options) => {
                f(Atom::Operand(which));
                Rc::make_mut(options)
                    .iter_mut()
                    .for_each(|option| option.visit(f));
            }
        }
    }
}

impl View {
    /// The first `len` elements of `storage`.
    pub fn slice(storage: Storage, len: Operand) -> Self {
        let [start, stride] = [0_usize, 1].map(Operand::constant);
        let axes = vec![Axis { len, stride }];
        Self {
            storage,
            start,
            axes,
        }
    }

    /// The length of the outermost axis.
    pub fn len(&self) -> Operand {
        self.axes[0].len
    }
}
