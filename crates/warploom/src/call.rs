//! A kernel with its arguments bound.

use std::any::TypeId;
use std::fmt;
use std::marker::PhantomData;

use warploom_ir::Access;

use crate::actor::Handler;
use crate::flow::{Part, Use};
use crate::front::layout::Layout;
use crate::front::twin::{Called, Callee, Twin};
use crate::lang::{Cell, Writer};
use crate::{
    AtomicElement, Contents, Data, Dependencies, Element, MemoryScope, Operator, SharedElement,
    Thread,
};

/// What calling a kernel on the host gives. `I` is the type of the kernel's first parameter.
#[must_use = "a kernel call runs nothing until it is given to `parallel_for` or `launch`"]
pub struct KernelCall<I> {
    pub(crate) bound: Bound,
    first: PhantomData<fn(I)>,
}

impl<I> KernelCall<I> {
    /// Makes the [`Reduce`](crate::Reduce) parameter that was given `data` combine its result with
    /// the old contents, in place of overwriting them.
    ///
    /// ```
    /// # use warploom::prelude::*;
    /// #[kernel]
    /// fn count(_: usize, total: Reduce<u32, Sum>) {
    ///     total.push(1);
    /// }
    ///
    /// let ctx = Context::new()?;
    /// let total = ctx.scalar(100);
    /// ctx.parallel_for(5, count(&total).accumulate(&total))?;
    /// assert_eq!(total.get()?, 105);
    /// # Ok::<(), warploom::Error>(())
    /// ```
    pub fn accumulate<T: ?Sized>(mut self, data: &Data<T>) -> Self {
        let given = data.as_part();
        let start = self
            .bound
            .arguments
            .iter_mut()
            .find_map(|argument| match &mut argument.kind {
                ArgumentKind::Data(DataArgument {
                    part,
                    role: Role::Reduce(_, start),
                    ..
                }) => part.is(&given).then_some(start),
                _ => None,
            });
        match start {
            Some(start) => *start = Start::OldContents,
            None => {
                self.bound.mistake =
                    Some("`accumulate` was given data that is not one of its `Reduce` arguments")
            }
        }
        self
    }

    /// Orders the call as if its kernel also took this data, which is mostly a
    /// [token](crate::Context::token): `save(&x).ordered_by(file.in_out())`.
    pub fn ordered_by(mut self, data: impl Dependencies) -> Self {
        data.__uses(&mut self.bound.ordering);
        self
    }
}

impl<I> Clone for KernelCall<I> {
    fn clone(&self) -> Self {
        let bound = self.bound.clone();
        Self { bound, ..*self }
    }
}

impl<I> fmt::Debug for KernelCall<I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "KernelCall({})", self.bound.name())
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
    /// The scalars that the arguments pass by value, in order: values, lengths and shapes.
    pub values: Vec<u64>,
    /// Data that the kernel does not see.
    pub ordering: Vec<Use>,
    /// Why the call must be refused when it is submitted.
    pub mistake: Option<&'static str>,
    /// Present if the function is an actor's.
    pub handler: Option<fn() -> Handler>,
}

impl Bound {
    pub fn name(&self) -> &'static str {
        Self::name_of(self.callee)
    }

    pub fn name_of(callee: fn() -> Callee) -> &'static str {
        callee().syntax().map_or("", |syntax| syntax.name)
    }

    /// Makes the call suit copies of its data that have no gaps.
    pub fn pack_strides(&mut self) {
        let mut next = 0;
        for argument in &self.arguments {
            next += match &argument.kind {
                ArgumentKind::Value => (argument.layout)().scalars(),
                ArgumentKind::Shared { .. } => 1,
                ArgumentKind::Data(data) => {
                    let Extent::Axes(axes) = data.extent else {
                        continue;
                    };
                    let (lens, strides) = self.values[next..].split_at_mut(axes);
                    for axis in 1..axes {
                        strides[axis - 1] = lens[axis..].iter().product();
                    }
                    2 * axes - 1
                }
            };
        }
    }

    /// The arguments that are data, in order.
    pub fn data(&self) -> impl Iterator<Item = (&'static str, &DataArgument)> + Clone {
        self.arguments.iter().filter_map(|a| match &a.kind {
            ArgumentKind::Data(data) => Some((a.name, data)),
            ArgumentKind::Value | ArgumentKind::Shared { .. } => None,
        })
    }
}

#[derive(Clone)]
pub(crate) struct Argument {
    pub name: &'static str,
    /// Of the value, or of each element.
    pub layout: fn() -> Layout,
    pub kind: ArgumentKind,
}

#[derive(Clone)]
pub(crate) enum ArgumentKind {
    Value,
    /// Its length is a value.
    Shared {
        atomic: Option<MemoryScope>,
    },
    Data(DataArgument),
}

#[derive(Clone)]
pub(crate) struct DataArgument {
    pub part: Part,
    pub extent: Extent,
    pub role: Role,
    /// Whether each place of a grid that reads it has a copy.
    pub is_replicated: bool,
}

/// How a kernel learns the shape of a datum.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extent {
    /// It is one element.
    One,
    /// From the size of its buffer.
    Slice,
    /// From the length of each of this many axes, and then the stride of each but the last.
    Axes(usize),
}

impl Extent {
    pub(crate) fn axes(self) -> usize {
        match self {
            Self::One => 0,
            Self::Slice => 1,
            Self::Axes(axes) => axes,
        }
    }
}

/// How a kernel sees a datum.
#[derive(Clone, Copy)]
pub(crate) enum Role {
    Plain(Access),
    Atomic,
    /// Not the reduction itself, which would make each call's arguments too large to allocate quickly.
    Reduce(fn() -> Reduction, Start),
}

/// What a reduction's result is combined with.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Start {
    Identity,
    OldContents,
}

impl Role {
    /// What the kernel itself does to its buffer, which for a reduction may be scratch memory.
    pub fn access(self) -> Access {
        match self {
            Self::Plain(access) => access,
            Self::Atomic => Access::ReadWrite,
            Self::Reduce(..) => Access::Overwrite,
        }
    }
}

/// The generic code behind a `Reduce` parameter. `lang::reduce` describes each function.
#[derive(Clone, Copy)]
pub(crate) struct Reduction {
    pub identity: fn() -> Callee,
    pub clear: fn() -> Callee,
    pub reduce_block: fn() -> Callee,
    pub fold: BindStep,
    pub fold_slices: BindStep,
    pub merge: BindStep,
}

/// Binds a kernel that reads one datum and writes another.
type BindStep = fn(Part, Part) -> Bound;

/// Collects a call's arguments, with one method for each kind of parameter.
pub struct Binder<I>(KernelCall<I>);

/// Starts a call of the kernel whose sibling `F` would call, and whose first parameter is an `I`.
pub fn bind<I: First, K: Twin, F: FnOnce() -> Called<(), K> + 'static>(_: F) -> Binder<I> {
    start::<I, K, F>()
}

/// Starts a call of an actor's handler.
pub fn bind_actor<R, K: Twin, F: FnOnce() -> Called<R, K> + 'static>(_: F) -> Binder<Thread> {
    start::<Thread, K, F>()
}

fn start<I, K: Twin, F: 'static>() -> Binder<I> {
    let bound = Bound {
        identity: TypeId::of::<F>(),
        callee: K::callee,
        arguments: Vec::with_capacity(8),
        values: Vec::with_capacity(8),
        ordering: Vec::new(),
        mistake: None,
        handler: None,
    };
    let first = PhantomData;
    Binder(KernelCall { bound, first })
}

/// What a `Shared` parameter holds.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot take `Shared<{Self}>`",
    label = "take `Shared<[T]>`, or call `t.block().shared::<T, N>()` for a fixed length"
)]
pub trait SharedSlice {
    /// The type of each element.
    type Element: SharedElement;
}

impl<T: SharedElement> SharedSlice for [T] {
    type Element = T;
}

/// The first parameter of a kernel whose blocks are the user's to choose.
#[diagnostic::on_unimplemented(
    message = "an element kernel has no block, so it cannot take `Shared`",
    label = "make the first parameter a `Thread`, and run the kernel with `launch`"
)]
pub trait HasBlock {}

impl HasBlock for Thread {}

#[allow(missing_docs, reason = "only `#[kernel]` calls these")]
impl<I> Binder<I> {
    pub fn value<T: Element>(mut self, name: &'static str, value: T) -> Self {
        let mut values = Writer(std::mem::take(&mut self.0.bound.values));
        value.__write(&mut values);
        self.0.bound.values = values.0;
        self.argument(name, T::__layout, ArgumentKind::Value)
    }

    pub fn shared<S: SharedSlice + ?Sized>(mut self, name: &'static str, len: usize) -> Self
    where
        I: HasBlock,
    {
        self.0.bound.values.push(len as u64);
        let atomic = S::Element::__SCOPE;
        self.argument(
            name,
            S::Element::__cell_layout,
            ArgumentKind::Shared { atomic },
        )
    }

    pub fn read<C: Contents + ?Sized>(self, name: &'static str, data: &Data<C>) -> Self {
        self.data(name, data, C::__EXTENT, Role::Plain(Access::Read))
    }

    pub fn modify<C: Contents + ?Sized>(self, name: &'static str, data: &Data<C>) -> Self {
        self.data(name, data, C::__EXTENT, Role::Plain(Access::ReadWrite))
    }

    pub fn overwrite<C: Contents + ?Sized>(self, name: &'static str, data: &Data<C>) -> Self {
        self.data(name, data, C::__EXTENT, Role::Plain(Access::Overwrite))
    }

    pub fn atomic<C>(self, name: &'static str, data: &Data<C>) -> Self
    where
        C: Contents<Element: AtomicElement> + ?Sized,
    {
        self.data(name, data, C::__EXTENT, Role::Atomic)
    }

    pub fn reduce<C, Op>(self, name: &'static str, data: &Data<C>) -> Self
    where
        C: Contents + ?Sized,
        Op: Operator<C::Element>,
    {
        const {
            assert!(
                !matches!(C::__EXTENT, Extent::Axes(_)),
                "`Reduce` takes an element or a slice"
            )
        };
        // The kernel's buffer holds many partial slices, so its size is not their length.
        let extent = if C::__EXTENT == Extent::One {
            Extent::One
        } else {
            Extent::Axes(1)
        };
        self.data(
            name,
            data,
            extent,
            Role::Reduce(Reduction::of::<C::Element, Op>, Start::Identity),
        )
    }

    pub fn finish(self) -> KernelCall<I> {
        self.0
    }

    fn data<C: Contents + ?Sized>(
        mut self,
        name: &'static str,
        data: &Data<C>,
        extent: Extent,
        role: Role,
    ) -> Self {
        if let Extent::Axes(axes) = extent {
            let (shape, strides) = (
                &data.region.shape[3 - axes..],
                &data.region.strides[3 - axes..],
            );
            (self.0.bound.values).extend(shape.iter().chain(strides).map(|&n| n as u64));
        }
        let argument = DataArgument {
            part: data.as_part(),
            extent,
            role,
            is_replicated: data.is_replicated,
        };
        self.argument(name, C::Element::__layout, ArgumentKind::Data(argument))
    }

    pub(crate) fn datum<T: Element>(
        self,
        name: &'static str,
        part: Part,
        extent: Extent,
        role: Role,
    ) -> Self {
        self.argument(
            name,
            T::__layout,
            ArgumentKind::Data(DataArgument {
                part,
                extent,
                role,
                is_replicated: false,
            }),
        )
    }

    fn argument(mut self, name: &'static str, layout: fn() -> Layout, kind: ArgumentKind) -> Self {
        self.0.bound.arguments.push(Argument { name, layout, kind });
        self
    }
}
