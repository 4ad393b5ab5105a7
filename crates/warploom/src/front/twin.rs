//! What the macros' output hands over: functions, and all that rustc inferred about them.

use std::marker::PhantomData;
use std::rc::Rc;
use std::sync::atomic::Ordering;

use warploom_ir::{BinaryOp, Formatter, Library, UnaryOp};

use super::family::{ChildKernel, Parameter};
use super::layout::Layout;
use super::lower::{Fieldwise, Lowered, Lowering};
use super::place::Place;
use super::probe::Probe;
use super::syntax::{Access, Function};
use super::value::{Static, Val};
use crate::{Element, MemoryScope};

/// A type that stands for one function, with its generic arguments.
pub trait Twin {
    /// The function.
    fn callee() -> Callee;
}

/// What a hidden sibling returns: its function's result type `R`, and its twin `T`.
pub struct Called<R, T>(PhantomData<(R, T)>);

/// The twin that the closure `F` makes, for a function whose parameters are `A`.
pub struct Made<A, F>(PhantomData<(A, F)>);

/// The body of each sibling.
pub fn called<R, A, F: Fn(Probe<A>) -> Callee + Copy>(_: A, _: F) -> Called<R, Made<A, F>> {
    Called(PhantomData)
}

impl<A, F: Fn(Probe<A>) -> Callee + Copy> Twin for Made<A, F> {
    fn callee() -> Callee {
        const { assert!(size_of::<F>() == 0, "a twin's closure captures nothing") };
        // SAFETY: a sibling never runs, so its closure must be made here. It captures nothing, so
        // its type has one value, with no bytes.
        let make: F = unsafe { std::mem::zeroed() };
        make(Probe::new())
    }
}

/// The twin of the function whose sibling `call` would call.
pub(crate) fn twin_of<R, T: Twin>(_call: impl FnOnce() -> Called<R, T>) -> fn() -> Callee {
    T::callee
}

/// Builds the IR for a call of a built-in function, from its arguments.
pub(crate) type Intrinsic = fn(&mut Lowering, &[Val]) -> Lowered<Val>;

/// Something that kernel code can call.
pub struct Callee {
    pub(crate) target: Target,
    /// How a method call passes its receiver.
    pub(crate) receiver: Access,
}

pub(crate) enum Target {
    Function(&'static Function, Rc<[Leaf]>),
    Intrinsic(Intrinsic),
    Fieldwise(Fieldwise),
    /// Binds the arguments of a nested launch.
    Child(Rc<ChildKernel>),
}

impl Callee {
    /// A `#[kernel]` or `#[device]` function.
    pub fn function<const N: usize>(syntax: &'static Function, leaves: [Leaf; N]) -> Self {
        Target::Function(syntax, leaves.into()).into()
    }

    /// What binds the kernel whose sibling `call` would call as a child.
    pub fn child<T: Twin, const N: usize>(
        call: impl FnOnce() -> Called<(), T>,
        parameters: [Parameter; N],
    ) -> Self {
        let (callee, parameters) = (twin_of(call), parameters.into());
        Target::Child(Rc::new(ChildKernel { callee, parameters })).into()
    }

    pub(crate) fn intrinsic(lower: Intrinsic) -> Self {
        Target::Intrinsic(lower).into()
    }

    /// Says whether a method takes `self`, `&self` or `&mut self`.
    #[must_use]
    pub fn with_receiver(self, receiver: Access) -> Self {
        Self { receiver, ..self }
    }

    pub(crate) fn syntax(&self) -> Option<&'static Function> {
        match self.target {
            Target::Function(syntax, _) => Some(syntax),
            _ => None,
        }
    }
}

impl From<Target> for Callee {
    fn from(target: Target) -> Self {
        let receiver = Access::Copy;
        Self { target, receiver }
    }
}

/// One fact about a function that its syntax does not give.
pub struct Leaf(pub(crate) Fact);

#[derive(Clone)]
pub(crate) enum Fact {
    Constant(Val),
    Layout(Layout),
    /// Not yet called, so that a recursive function has a finite twin.
    Callee(fn() -> Callee),
    Format(Formatter),
}

impl Leaf {
    /// The value of a literal or a constant.
    pub fn constant(value: impl Literal) -> Self {
        value.into_leaf()
    }

    /// The value of a constant in a pattern.
    pub fn element(value: impl Element) -> Self {
        Self(Fact::Constant(Val::constant(value)))
    }
}

/// A type of which kernel code can name a constant.
#[diagnostic::on_unimplemented(
    message = "kernel code cannot use a constant of type `{Self}`",
    label = "not an `Element`",
    note = "for a type of your own, write `#[derive(Clone, Copy, Element)]`",
    note = "to pass a function `f`, write `|x| f(x)`; for a `char` or a 128-bit number, use \
            integers of up to 64 bits"
)]
pub trait Literal: Copy {
    /// The constant as a leaf.
    fn into_leaf(self) -> Leaf;
}

#[diagnostic::do_not_recommend]
impl<T: Element> Literal for T {
    fn into_leaf(self) -> Leaf {
        Leaf::element(self)
    }
}

#[diagnostic::do_not_recommend]
impl<T: Element> Literal for &[T] {
    fn into_leaf(self) -> Leaf {
        let array = Val::array(self.iter().copied().map(Val::constant));
        Leaf(Fact::Constant(Place::Fixed(array).borrow()))
    }
}

#[diagnostic::do_not_recommend]
impl<T: Element, const N: usize> Literal for &[T; N] {
    fn into_leaf(self) -> Leaf {
        self.as_slice().into_leaf()
    }
}

macro_rules! static_literals {
    ($($ty:ty => $make:expr,)*) => {$(
        #[diagnostic::do_not_recommend]
        impl Literal for $ty {
            fn into_leaf(self) -> Leaf {
                Leaf(Fact::Constant(Val::Static($make(self))))
            }
        }
    )*};
}

static_literals! {
    &'static str => Static::Text,
    Ordering => Static::Ordering,
    MemoryScope => Static::Scope,
    BinaryOp => Static::Binary,
    UnaryOp => Static::Unary,
    Library => |function| Static::Unary(UnaryOp::Library(function)),
}
