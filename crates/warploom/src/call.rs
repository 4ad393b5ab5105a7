//! A kernel with its arguments bound.

use std::any::TypeId;
use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use warploom_ir::{Access, Type};

use crate::flow::Datum;
use crate::front::plain::{Layout, Plain};
use crate::front::twin::{Callee, Twin};
use crate::{AtomicElement, Data, Element, Number, Operator, Thread};

/// What calling a kernel on the host gives. `I` is the type of the kernel's first parameter.
#[derive(Clone)]
#[must_use = "a kernel call runs nothing until it is given to `parallel_for` or `launch`"]
pub struct KernelCall<I> {
    pub(crate) bound: Bound,
    first: PhantomData<fn(I)>,
}

impl<I> fmt::Debug for KernelCall<I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "KernelCall({})", self.bound.name())
    }
}

/// The index of an element kernel, and the extent of its launch: `usize`, `[usize; 2]` or
/// `[usize; 3]`.
pub trait KernelIndex: First {
    #[doc(hidden)]
    fn axes(&self) -> &[usize];
}

impl KernelIndex for usize {
    fn axes(&self) -> &[usize] {
        std::slice::from_ref(self)
    }
}

impl<const N: usize> KernelIndex for [usize; N]
where
    Self: First,
{
    fn axes(&self) -> &[usize] {
        self
    }
}

/// The type of a kernel's first parameter.
#[diagnostic::on_unimplemented(
    message = "a kernel's first parameter cannot be `{Self}`",
    label = "write `usize`, `[usize; 2]`, `[usize; 3]` or `Thread`"
)]
pub trait First {}

impl First for usize {}
impl First for [usize; 2] {}
impl First for [usize; 3] {}
impl First for Thread {}

/// A kernel call with its index type erased.
#[derive(Clone)]
pub(crate) struct Bound {
    /// Tells this kernel, with its generic arguments, from every other.
    pub identity: TypeId,
    pub callee: fn() -> Callee,
    /// One for each parameter but the first.
    pub arguments: Vec<Argument>,
    /// The scalars of all the arguments that are values, in order.
    pub values: Vec<u64>,
}

impl Bound {
    pub fn name(&self) -> &'static str {
        (self.callee)().name()
    }

    /// The arguments that are data, in order.
    pub fn data(&self) -> impl Iterator<Item = (&'static str, &DataArgument)> + Clone {
        self.arguments.iter().filter_map(|a| match &a.kind {
            ArgumentKind::Data(data) => Some((a.name, data)),
            ArgumentKind::Value(_) => None,
        })
    }
}

#[derive(Clone)]
pub(crate) struct Argument {
    pub name: &'static str,
    pub kind: ArgumentKind,
}

#[derive(Clone)]
pub(crate) enum ArgumentKind {
    Value(fn() -> Layout),
    Data(DataArgument),
}

#[derive(Clone)]
pub(crate) struct DataArgument {
    pub datum: Arc<Datum>,
    pub element: Type,
    pub is_slice: bool,
    pub role: Role,
}

/// How a kernel sees a datum.
#[derive(Clone, Copy)]
pub(crate) enum Role {
    Plain(Access),
    Atomic,
    Reduce(Reduction),
}

impl Role {
    pub fn access(self) -> Access {
        match self {
            Self::Plain(access) => access,
            Self::Atomic => Access::ReadWrite,
            Self::Reduce(_) => Access::Overwrite,
        }
    }
}

/// The generic code behind one `Reduce<T, Op>` parameter.
#[derive(Clone, Copy)]
pub(crate) struct Reduction {
    pub op: warploom_ir::BinaryOp,
    pub identity: warploom_ir::Constant,
    /// Combines a block's accumulators into its partial result.
    pub reduce_block: fn() -> Callee,
    /// Binds the kernel that combines partial results into a total.
    pub fold: fn(Arc<Datum>, Arc<Datum>) -> Bound,
}

/// What a `Data` holds: one element, or a slice of them.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot take a reference to `{Self}`",
    label = "use a number or `bool`, or a slice of them"
)]
pub trait Contents {
    /// The type of each element.
    type Element: Element;
    /// Whether this is a slice.
    const IS_SLICE: bool;
}

impl<T: Element> Contents for T {
    type Element = T;
    const IS_SLICE: bool = false;
}

impl<T: Element> Contents for [T] {
    type Element = T;
    const IS_SLICE: bool = true;
}

/// Collects a call's arguments, with one method for each kind of parameter.
pub struct Binder<I>(KernelCall<I>);

/// Starts a call of the kernel `K`, whose first parameter is an `I`.
pub fn bind<K: Twin + 'static, I: First>() -> Binder<I> {
    let bound = Bound {
        identity: TypeId::of::<K>(),
        callee: K::callee,
        arguments: Vec::with_capacity(8),
        values: Vec::with_capacity(8),
    };
    let first = PhantomData;
    Binder(KernelCall { bound, first })
}

#[allow(missing_docs, reason = "only `#[kernel]` calls these")]
impl<I> Binder<I> {
    pub fn value<T: Plain>(mut self, name: &'static str, value: T) -> Self {
        value.write_bits(&mut self.0.bound.values);
        let kind = ArgumentKind::Value(T::layout);
        self.0.bound.arguments.push(Argument { name, kind });
        self
    }

    pub fn read<C: Contents + ?Sized>(self, name: &'static str, data: &Data<C>) -> Self {
        self.data(name, data, Role::Plain(Access::Read))
    }

    pub fn modify<C: Contents + ?Sized>(self, name: &'static str, data: &Data<C>) -> Self {
        self.data(name, data, Role::Plain(Access::ReadWrite))
    }

    pub fn overwrite<T: Element>(self, name: &'static str, data: &Data<[T]>) -> Self {
        self.data(name, data, Role::Plain(Access::Overwrite))
    }

    pub fn atomic<C>(self, name: &'static str, data: &Data<C>) -> Self
    where
        C: Contents<Element: AtomicElement> + ?Sized,
    {
        self.data(name, data, Role::Atomic)
    }

    pub fn reduce<T: Number, Op: Operator>(self, name: &'static str, data: &Data<T>) -> Self {
        self.data(name, data, Role::Reduce(Reduction::of::<T, Op>()))
    }

    pub fn finish(self) -> KernelCall<I> {
        self.0
    }

    fn data<C: Contents + ?Sized>(self, name: &'static str, data: &Data<C>, role: Role) -> Self {
        self.datum::<C>(name, Arc::clone(&data.datum), role)
    }

    pub(crate) fn datum<C>(mut self, name: &'static str, datum: Arc<Datum>, role: Role) -> Self
    where
        C: Contents + ?Sized,
    {
        let kind = ArgumentKind::Data(DataArgument {
            datum,
            element: <C::Element as crate::lang::Scalar>::TYPE,
            is_slice: C::IS_SLICE,
            role,
        });
        self.0.bound.arguments.push(Argument { name, kind });
        self
    }
}
