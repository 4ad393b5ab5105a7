//! Rust's values, as trees over the IR's scalars.

use std::rc::Rc;
use std::sync::atomic::Ordering;

use warploom_ir::{BinaryOp, Constant, Kernel, Operand, Type, UnaryOp};

use super::family::ChildKernel;
use super::groups::GroupOf;
use super::layout::{Form, Layout};
use super::lower::{Closure, Items};
use super::place::{Atom, Place};
use crate::lang::Writer;
use crate::{Element, MemoryScope};

/// The value of an expression.
#[derive(Clone)]
pub(crate) enum Val {
    Scalar(Operand),
    Parts(Form, Rc<[Val]>),
    /// A reference, an `Out` or a `Shared`.
    Ref(Rc<Place>),
    Static(Static),
    /// What no code that runs can use: a range's open end, or the reference in a `None`.
    Unset,
}

/// A value that exists only while the kernel is built.
#[derive(Clone)]
pub(crate) enum Static {
    /// A `Thread`, a `Group` or a `Block`.
    Group(GroupOf),
    Warp,
    Text(&'static str),
    Ordering(Ordering),
    Scope(MemoryScope),
    Unary(UnaryOp),
    Binary(BinaryOp),
    Closure(Rc<Closure>),
    Iterator(Rc<Items>),
    /// It comes before a child's arguments, in a tuple.
    Child(Rc<ChildKernel>),
}

impl Layout {
    /// A value with this layout, whose scalars come from `scalar` in order.
    pub(crate) fn fill(&self, scalar: &mut impl FnMut(Type) -> Operand) -> Val {
        match self {
            Self::Scalar(ty) => Val::Scalar(scalar(*ty)),
            Self::Parts(form, parts) => {
                Val::Parts(*form, parts.iter().map(|part| part.fill(scalar)).collect())
            }
            Self::Array(element, len) => Val::array((0..*len).map(|_| element.fill(scalar))),
            Self::Reference => Val::Unset,
        }
    }

    pub(crate) fn zero(&self) -> Val {
        self.fill(&mut |ty| Constant::zero(ty).into())
    }
}

impl From<Operand> for Val {
    fn from(operand: Operand) -> Self {
        Self::Scalar(operand)
    }
}

impl From<GroupOf> for Val {
    fn from(group: GroupOf) -> Self {
        Self::Static(Static::Group(group))
    }
}

impl Val {
    pub fn unit() -> Self {
        Self::tuple([])
    }

    pub fn tuple(parts: impl IntoIterator<Item = Self>) -> Self {
        Self::Parts(Form::Tuple, parts.into_iter().collect())
    }

    pub fn array(elements: impl IntoIterator<Item = Self>) -> Self {
        Self::Parts(Form::Array, elements.into_iter().collect())
    }

    pub fn constant<T: Element>(value: T) -> Self {
        let mut bits = Writer::bits_of(value).into_iter();
        T::__layout().fill(&mut |ty| Constant::from_bits(ty, bits.next().unwrap_or(0)).into())
    }

    /// A value with `layout` and these scalars.
    pub fn of(layout: &Layout, scalars: impl IntoIterator<Item = Operand>) -> Self {
        let mut scalars = scalars.into_iter();
        layout.fill(&mut |ty| scalars.next().unwrap_or(Constant::zero(ty).into()))
    }

    /// The place behind all references; or, if this is no reference, the value itself.
    pub fn pointee(&self) -> Place {
        match self {
            Self::Ref(place) => place.dereferenced(),
            value => Place::Fixed(value.clone()),
        }
    }

    /// The element that this points to, even if that holds a reference too.
    pub fn element(&self) -> Place {
        match self {
            Self::Ref(place) => Place::clone(place),
            value => Place::Fixed(value.clone()),
        }
    }

    /// The scalars in order, if there is nothing else.
    pub fn scalars(&self) -> Option<Vec<Operand>> {
        fn collect(value: &Val, into: &mut Vec<Operand>) -> Option<()> {
            match value {
                Val::Scalar(operand) => into.push(*operand),
                Val::Parts(_, parts) => parts.iter().try_for_each(|part| collect(part, into))?,
                _ => return None,
            }
            Some(())
        }
        let mut scalars = Vec::new();
        collect(self, &mut scalars).map(|()| scalars)
    }

    /// The scalars in order, if there is nothing else and all are constants.
    pub fn constants(&self) -> Option<Vec<Constant>> {
        self.scalars()?
            .into_iter()
            .map(Operand::as_constant)
            .collect()
    }

    /// The layout of a value that has only scalars. That of an empty array has no element type.
    pub fn layout(&self, kernel: &Kernel) -> Layout {
        match self {
            Self::Scalar(operand) => Layout::Scalar(kernel.type_of(*operand)),
            Self::Parts(Form::Array, parts) if !parts.is_empty() => {
                Layout::Array(parts[0].layout(kernel).into(), parts.len())
            }
            Self::Parts(form, parts) => Layout::Parts(
                *form,
                parts.iter().map(|part| part.layout(kernel)).collect(),
            ),
            _ => Layout::Reference,
        }
    }

    /// See [`Place::visit`].
    pub fn visit(&mut self, f: &mut impl FnMut(Atom<'_>)) {
        match self {
            Self::Scalar(operand) => f(Atom::Operand(operand)),
            Self::Parts(_, parts) => Rc::make_mut(parts).iter_mut().for_each(|p| p.visit(f)),
            Self::Ref(place) => Rc::make_mut(place).visit(f),
            Self::Static(_) | Self::Unset => {}
        }
    }
}
