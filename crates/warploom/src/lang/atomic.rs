//! Atomic elements, and fences.

use std::marker::PhantomData;
use std::sync::atomic::Ordering;

use warploom_ir::{Address, AtomicOp, Atomicity, Expr, MemoryOrder, Op, Operand, Type, UnaryOp};

use super::in_kernels_only;
use super::number::primitives::unary;
use crate::front::layout::Layout;
use crate::front::lower::{Lowered, Lowering};
use crate::front::place::{Place, Stored};
use crate::front::value::{Static, Val};
use crate::{Int, Number, device};

/// A [`Number`] that can be [`Atomic`]: an integer or float of 32 or 64 bits.
///
/// It is sealed: only Warploom implements it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be atomic",
    label = "use an integer or float of 32 or 64 bits"
)]
pub trait AtomicElement: Number {}

impl AtomicElement for i32 {}
impl AtomicElement for i64 {}
impl AtomicElement for isize {}
impl AtomicElement for u32 {}
impl AtomicElement for u64 {}
impl AtomicElement for usize {}
impl AtomicElement for f32 {}
impl AtomicElement for f64 {}

/// The threads for which an access is atomic, and among which an ordering holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum MemoryScope {
    /// This thread alone.
    Thread,
    /// The threads of this block.
    Block,
    /// The threads of this device.
    Device,
    /// The threads of every device, and the host.
    System,
}

/// An element that many threads may change at once. A `&[Atomic<T>]` parameter takes an ordinary
/// `&Data<[T]>`.
///
/// The methods are named after those of the standard library's atomics. They hold among the
/// threads of the device, unless [`scoped`](Self::scoped) says otherwise.
///
/// ```
/// # use warploom::prelude::*;
/// #[kernel]
/// fn histogram(i: usize, x: &[u8], bins: &[Atomic<u32>]) {
///     bins[x[i] as usize].fetch_add(1, Ordering::Relaxed);
/// }
/// ```
#[derive(Debug)]
pub struct Atomic<T>(PhantomData<T>);

#[device]
impl<T: AtomicElement> Atomic<T> {
    /// The same element, for accesses that need hold only among the threads of `scope`, or that
    /// must hold beyond the device.
    #[intrinsic(scoped)]
    #[must_use]
    pub fn scoped(&self, scope: MemoryScope) -> &Self {
        in_kernels_only()
    }

    /// Returns the element.
    #[intrinsic(|cx, arguments| {
        let order = load_order(cx, &arguments[1])?;
        access(cx, &arguments[0], order, |cx, at, how| cx.builder.compute(Expr::Load(at, Some(how))).into())
    })]
    pub fn load(&self, order: Ordering) -> T {
        in_kernels_only()
    }

    /// Replaces the element.
    #[intrinsic(store)]
    pub fn store(&self, value: T, order: Ordering) {
        in_kernels_only()
    }

    /// Replaces the element, and returns the old one.
    #[intrinsic(|cx, arguments| fetch(cx, arguments, AtomicOp::Swap))]
    pub fn swap(&self, value: T, order: Ordering) -> T {
        in_kernels_only()
    }

    /// Adds to the element, and returns the old one. Integers wrap.
    #[intrinsic(|cx, arguments| fetch(cx, arguments, AtomicOp::Add))]
    pub fn fetch_add(&self, value: T, order: Ordering) -> T {
        in_kernels_only()
    }

    /// Subtracts from the element, and returns the old one. Integers wrap.
    pub fn fetch_sub(&self, value: T, order: Ordering) -> T {
        self.fetch_add(unary(UnaryOp::Neg, value), order)
    }

    /// Keeps the lesser of the element and `value`, and returns the old element.
    #[intrinsic(|cx, arguments| fetch(cx, arguments, AtomicOp::Min))]
    pub fn fetch_min(&self, value: T, order: Ordering) -> T {
        in_kernels_only()
    }

    /// Keeps the greater of the element and `value`, and returns the old element.
    #[intrinsic(|cx, arguments| fetch(cx, arguments, AtomicOp::Max))]
    pub fn fetch_max(&self, value: T, order: Ordering) -> T {
        in_kernels_only()
    }

    /// Replaces the element with `new` if it has the same bits as `current`. Returns the old
    /// element, in `Ok` if it was replaced and in `Err` if not.
    pub fn compare_exchange(
        &self,
        current: T,
        new: T,
        success: Ordering,
        failure: Ordering,
    ) -> Result<T, T> {
        let (old, is_replaced) = self.exchange_if(current, new, success, failure);
        if is_replaced { Ok(old) } else { Err(old) }
    }

    /// The same as [`compare_exchange`](Self::compare_exchange): it never fails spuriously.
    pub fn compare_exchange_weak(
        &self,
        current: T,
        new: T,
        success: Ordering,
        failure: Ordering,
    ) -> Result<T, T> {
        self.compare_exchange(current, new, success, failure)
    }

    /// Replaces the element with what `update` makes of it, trying again if another thread comes
    /// between. Returns the old element, in `Err` if `update` gave `None`.
    pub fn fetch_update(
        &self,
        set_order: Ordering,
        fetch_order: Ordering,
        mut update: impl FnMut(T) -> Option<T>,
    ) -> Result<T, T> {
        let mut old = self.load(fetch_order);
        while let Some(new) = update(old) {
            match self.compare_exchange(old, new, set_order, fetch_order) {
                Ok(old) => return Ok(old),
                Err(seen) => old = seen,
            }
        }
        Err(old)
    }

    #[intrinsic(exchange_if)]
    fn exchange_if(&self, current: T, new: T, success: Ordering, failure: Ordering) -> (T, bool) {
        in_kernels_only()
    }
}

#[device]
impl<T: AtomicElement + Int> Atomic<T> {
    /// Applies `&` to the element, and returns the old one.
    #[intrinsic(|cx, arguments| fetch(cx, arguments, AtomicOp::And))]
    pub fn fetch_and(&self, value: T, order: Ordering) -> T {
        in_kernels_only()
    }

    /// Applies `|` to the element, and returns the old one.
    #[intrinsic(|cx, arguments| fetch(cx, arguments, AtomicOp::Or))]
    pub fn fetch_or(&self, value: T, order: Ordering) -> T {
        in_kernels_only()
    }

    /// Applies `^` to the element, and returns the old one.
    #[intrinsic(|cx, arguments| fetch(cx, arguments, AtomicOp::Xor))]
    pub fn fetch_xor(&self, value: T, order: Ordering) -> T {
        in_kernels_only()
    }
}

/// Orders this thread's accesses as [`std::sync::atomic::fence`] does, for the threads of `scope`.
/// The ordering cannot be `Relaxed`.
#[device]
#[intrinsic(|cx, arguments| match (order(&arguments[0]), scope(&arguments[1])) {
    (MemoryOrder::Relaxed, _) => cx.refuse("a fence cannot be `Relaxed`; use `AcqRel`"),
    (order, scope) => {
        cx.builder.push(Op::Fence(atomicity(order, scope)));
        Ok(Val::unit())
    }
})]
pub fn fence(order: Ordering, scope: MemoryScope) {
    std::sync::atomic::fence(order);
}

fn order(ordering: &Val) -> MemoryOrder {
    match ordering.pointee() {
        Place::Fixed(Val::Static(Static::Ordering(ordering))) => match ordering {
            Ordering::Relaxed => MemoryOrder::Relaxed,
            Ordering::Acquire => MemoryOrder::Acquire,
            Ordering::Release => MemoryOrder::Release,
            Ordering::AcqRel => MemoryOrder::AcqRel,
            _ => MemoryOrder::SeqCst,
        },
        _ => MemoryOrder::SeqCst,
    }
}

fn scope(scope: &Val) -> MemoryScope {
    match scope.pointee() {
        Place::Fixed(Val::Static(Static::Scope(scope))) => scope,
        _ => MemoryScope::System,
    }
}

fn atomicity(order: MemoryOrder, scope: MemoryScope) -> Atomicity {
    let scope = match scope {
        MemoryScope::Thread => warploom_ir::MemoryScope::Thread,
        MemoryScope::Block => warploom_ir::MemoryScope::Block,
        MemoryScope::Device => warploom_ir::MemoryScope::Device,
        MemoryScope::System => warploom_ir::MemoryScope::System,
    };
    Atomicity { order, scope }
}

fn load_order(cx: &Lowering, ordering: &Val) -> Lowered<MemoryOrder> {
    match order(ordering) {
        order @ (MemoryOrder::Release | MemoryOrder::AcqRel) => {
            cx.refuse(format!("a load cannot be `{order:?}`; use `Acquire`"))
        }
        order => Ok(order),
    }
}

fn scoped(cx: &mut Lowering, arguments: &[Val]) -> Lowered<Val> {
    let atomic = Some(scope(&arguments[1]));
    cx.for_picked(&arguments[0].pointee(), &mut |_, place| match place {
        Place::Stored(stored) => Ok(Place::Stored(Stored {
            atomic,
            ..stored.clone()
        })
        .borrow()),
        _ => Ok(Val::Unset),
    })
}

/// What `build` makes of the address of the atomic that `reference` points to.
fn access(
    cx: &mut Lowering,
    reference: &Val,
    order: MemoryOrder,
    build: impl Fn(&mut Lowering, Address, Atomicity) -> Val,
) -> Lowered<Val> {
    cx.for_picked(&reference.pointee(), &mut |cx, place| match *place {
        Place::Stored(
            ref stored @ Stored {
                layout: Layout::Scalar(ty),
                atomic: Some(scope),
                ..
            },
        ) => {
            let address = cx.address(stored, ty);
            Ok(build(cx, address, atomicity(order, scope)))
        }
        _ => Ok(Val::Unset),
    })
}

fn store(cx: &mut Lowering, arguments: &[Val]) -> Lowered<Val> {
    let (value, order) = (cx.scalar(&arguments[1])?, order(&arguments[2]));
    if matches!(order, MemoryOrder::Acquire | MemoryOrder::AcqRel) {
        return cx.refuse(format!("a store cannot be `{order:?}`; use `Release`"));
    }
    access(cx, &arguments[0], order, |cx, address, atomicity| {
        cx.builder.push(Op::Store(address, value, Some(atomicity)));
        Val::unit()
    })
}

fn fetch(cx: &mut Lowering, arguments: &[Val], op: AtomicOp) -> Lowered<Val> {
    let value = cx.scalar(&arguments[1])?;
    access(
        cx,
        &arguments[0],
        order(&arguments[2]),
        |cx, address, order| {
            cx.builder
                .compute(Expr::Atomic {
                    op,
                    address,
                    value,
                    order,
                })
                .into()
        },
    )
}

fn exchange_if(cx: &mut Lowering, arguments: &[Val]) -> Lowered<Val> {
    let [expected, new] = cx.scalars(&arguments[1..])?;
    let orders = [order(&arguments[3]), load_order(cx, &arguments[4])?];
    // The IR has one ordering, so it takes the weakest that covers both.
    let order = match orders {
        [_, MemoryOrder::SeqCst] => MemoryOrder::SeqCst,
        [MemoryOrder::Relaxed, failure] => failure,
        [MemoryOrder::Release, MemoryOrder::Acquire] => MemoryOrder::AcqRel,
        [success, _] => success,
    };
    access(cx, &arguments[0], order, |cx, address, order| {
        cx.note(warploom_ir::Note::Orders(orders), &[]);
        let old = cx.builder.compute(Expr::CompareExchange {
            address,
            expected,
            new,
            order,
        });
        let [seen, wanted] = [old, expected].map(|value| as_integer(cx, value));
        let is_replaced = cx.compare(warploom_ir::CompareOp::Eq, seen, wanted);
        Val::tuple([old.into(), is_replaced.into()])
    })
}

fn as_integer(cx: &mut Lowering, value: Operand) -> Operand {
    match cx.type_of(value) {
        Type::F32 => cx.compute(Expr::Bitcast(Type::U32, value)),
        Type::F64 => cx.compute(Expr::Bitcast(Type::U64, value)),
        _ => value,
    }
}
