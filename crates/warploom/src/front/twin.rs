//! What the macros' output uses to hand over all that rustc inferred about a function.

use std::marker::PhantomData;
use std::sync::atomic::Ordering;

use warploom_ir::Constant;

use super::lower::{Lowered, Lowering};
use super::plain::{Layout, Plain};
use super::syntax::Function;
use super::value::Val;

/// A type that stands for one function, with its generic arguments.
pub trait Twin {
    /// The function.
    fn callee() -> Callee;
}

/// Builds the IR for a call of a built-in function, from its arguments.
pub(crate) type Intrinsic = fn(&mut Lowering, &[Val]) -> Lowered<Val>;

/// Something that kernel code can call.
pub struct Callee(pub(crate) Target);

pub(crate) enum Target {
    Function(&'static Function, Vec<Leaf>),
    Intrinsic(Intrinsic),
}

impl Callee {
    /// A `#[kernel]` or `#[device]` function.
    pub fn function<const N: usize>(syntax: &'static Function, leaves: [Leaf; N]) -> Self {
        Self(Target::Function(syntax, leaves.into()))
    }

    pub(crate) fn intrinsic(lower: Intrinsic) -> Self {
        Self(Target::Intrinsic(lower))
    }

    pub(crate) fn has_return(&self) -> bool {
        matches!(self.0, Target::Function(syntax, _) if syntax.has_return)
    }

    pub(crate) fn name(&self) -> &'static str {
        match self.0 {
            Target::Function(syntax, _) => syntax.name,
            Target::Intrinsic(_) => "intrinsic",
        }
    }
}

/// One fact about a function that its syntax does not give.
pub struct Leaf(pub(crate) Fact);

pub(crate) enum Fact {
    Constant(Val),
    Layout(Layout),
    /// Not yet called, so that a recursive function has a finite twin.
    Callee(fn() -> Callee),
}

impl Leaf {
    /// The value of a literal or a constant.
    pub fn constant(value: impl Literal) -> Self {
        value.into_leaf()
    }

    /// The layout of a type.
    pub fn layout<T: Plain>() -> Self {
        Self(Fact::Layout(T::layout()))
    }
}

/// A type of which kernel code can name a constant.
#[diagnostic::on_unimplemented(
    message = "kernel code cannot use a constant of type `{Self}`",
    label = "not plain data"
)]
pub trait Literal: Copy {
    /// The constant as a leaf.
    fn into_leaf(self) -> Leaf;
}

#[diagnostic::do_not_recommend]
impl<T: Plain> Literal for T {
    fn into_leaf(self) -> Leaf {
        let mut bits = Vec::new();
        self.write_bits(&mut bits);
        let mut bits = bits.into_iter();
        let mut next = |ty| Constant::from_bits(ty, bits.next().unwrap_or(0)).into();
        Leaf(Fact::Constant(T::layout().fill(&mut next)))
    }
}

impl Literal for Ordering {
    fn into_leaf(self) -> Leaf {
        Leaf(Fact::Constant(Val::Ordering(self)))
    }
}

/// What the hidden sibling of a function returns: the function's result type `R`, and its twin.
pub struct Called<R, T>(PhantomData<(R, T)>);

impl<R, T> Called<R, T> {
    /// The only value.
    pub const NEW: Self = Self(PhantomData);
}

/// Catches a type from code that never runs.
pub struct Probe<T>(PhantomData<fn(T) -> T>);

impl<T> Copy for Probe<T> {}

impl<T> Clone for Probe<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Probe<T> {
    /// A probe whose type is still to be inferred.
    #[allow(clippy::new_without_default)]
    pub fn new() -> Self {
        Self(PhantomData)
    }

    /// Catches the type of a value.
    pub fn value(self, value: T) -> T {
        value
    }

    /// The layout of the type that [`Self::value`] caught.
    pub fn layout(self) -> Leaf
    where
        T: Plain,
    {
        Leaf::layout::<T>()
    }

    /// Catches the target of a call.
    pub fn call<R>(self, _: Called<R, T>) -> R {
        any()
    }

    /// The target that [`Self::call`] caught.
    pub fn callee(self) -> Leaf
    where
        T: Twin,
    {
        Leaf(Fact::Callee(T::callee))
    }
}

/// A value of any type, for code that never runs.
pub fn any<T>() -> T {
    unreachable!("a twin's copy of a function is never called")
}

/// Identity functions whose bounds refuse what the front end would get wrong.
pub mod require {
    use super::Plain;
    use crate::Element;

    /// For the value of an assignment: a reference is fixed when the kernel is built.
    pub fn plain<T: Plain>(value: T) -> T {
        value
    }

    /// For a `*x` whose value is used: it is read there and then, so it cannot be a reborrow.
    pub fn copy<T: Copy>(value: T) -> T {
        value
    }

    /// For what is compared or printed.
    pub fn scalar<T: OneScalar<DEPTH>, const DEPTH: u8>(value: T) -> T {
        value
    }

    /// For what a `for` walks, other than a range.
    pub fn sequence<T: Sequence>(value: T) -> T {
        value
    }

    /// A scalar, or a reference to one. `DEPTH` only keeps the implementations apart.
    #[diagnostic::on_unimplemented(
        message = "kernel code cannot compare or print a `{Self}`",
        label = "use its numbers one by one"
    )]
    pub trait OneScalar<const DEPTH: u8> {}

    #[diagnostic::do_not_recommend]
    impl<T: Element> OneScalar<0> for T {}
    #[diagnostic::do_not_recommend]
    impl<T: Element> OneScalar<1> for &T {}
    #[diagnostic::do_not_recommend]
    impl<T: Element> OneScalar<1> for &mut T {}

    /// An array, or a reference to an array or a slice.
    #[diagnostic::on_unimplemented(
        message = "a `for` in kernel code cannot walk a `{Self}`",
        label = "use a range, a slice or an array"
    )]
    pub trait Sequence {}

    impl<T> Sequence for &[T] {}
    impl<T> Sequence for &mut [T] {}
    impl<T, const N: usize> Sequence for [T; N] {}
    impl<T, const N: usize> Sequence for &[T; N] {}
    impl<T, const N: usize> Sequence for &mut [T; N] {}
}
