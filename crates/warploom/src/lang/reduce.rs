//! Reductions.
//!
//! Each thread pushes into an accumulator of its own. When the kernel ends, [`reduce_block`]
//! combines a block's accumulators into one partial result, and a second launch, of [`fold`],
//! combines those. Nothing depends on which block finishes first, so the tree is fixed by the
//! launch's shape.

use std::marker::PhantomData;
use std::sync::Arc;

use warploom_ir::{Access, BinaryOp, Constant, Type, WARP, eval};

use super::in_kernels_only;
use crate::call::{Bound, Reduction, Role, bind};
use crate::flow::Datum;
use crate::front::twin::{Called, Callee, Twin};
use crate::{Number, Thread, Warp, device};

/// A kernel parameter that combines the values pushed by all threads, and overwrites a scalar with
/// the result. With nothing pushed, that is the operator's identity.
///
/// The order of combining depends on the device and the launch's shape, and never on scheduling
/// or the number of workers. So a sum of floats is the same on every run.
///
/// ```
/// # use warploom::prelude::*;
/// #[kernel]
/// fn extremes(i: usize, x: &[i32], least: Reduce<i32, Min>, greatest: Reduce<i32, Max>) {
///     least.push(x[i]);
///     greatest.push(x[i]);
/// }
///
/// let ctx = Context::new()?;
/// let x = ctx.data(vec![3, -4, 5]);
/// let (least, greatest) = (ctx.scalar(0), ctx.scalar(0));
/// ctx.parallel_for(3, extremes(&x, &least, &greatest))?;
/// assert_eq!((least.get()?, greatest.get()?), (-4, 5));
/// # Ok::<(), warploom::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Reduce<T, Op>(PhantomData<(T, Op)>);

impl<T: Number, Op: Operator> Reduce<T, Op> {
    /// Adds a value to the reduction. A thread may push any number of them.
    pub fn push(self, value: T) {
        let _ = value;
        in_kernels_only()
    }
}

/// How a [`Reduce`] combines values: [`Sum`], [`Product`], [`Min`] or [`Max`].
pub trait Operator: Combine + Copy + 'static {}

/// The private side of [`Operator`], which also seals it.
pub trait Combine {
    /// The operator in the IR.
    const OP: BinaryOp;
    /// The identity, once a saturating cast has taken it to the element's type.
    const IDENTITY: f64;
}

macro_rules! operators {
    ($($(#[$doc:meta])* $name:ident = $op:ident, $identity:expr;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug)]
        pub struct $name;

        impl Operator for $name {}

        impl Combine for $name {
            const OP: BinaryOp = BinaryOp::$op;
            const IDENTITY: f64 = $identity;
        }
    )*};
}

operators! {
    /// Adds. Integers wrap. The identity is 0.
    Sum = Add, 0.0;
    /// Multiplies. Integers wrap. The identity is 1.
    Product = Mul, 1.0;
    /// Keeps the least, ignoring NaN. The identity is the type's `MAX`, or infinity.
    Min = Min, f64::INFINITY;
    /// Keeps the greatest, ignoring NaN. The identity is the type's `MIN`, or minus infinity.
    Max = Max, f64::NEG_INFINITY;
}

impl Reduction {
    pub(crate) fn of<T: Number, Op: Operator>() -> Self {
        let [identity] = eval::cast(Type::F64, T::TYPE, &[Op::IDENTITY.to_bits()]);
        Self {
            op: Op::OP,
            identity: Constant::from_bits(T::TYPE, identity),
            reduce_block: reduce_block::<T, Op>::callee,
            fold: bind_fold::<T, Op>,
        }
    }
}

fn bind_fold<T: Number, Op: Operator>(partials: Arc<Datum>, total: Arc<Datum>) -> Bound {
    let binder = bind::<fold<T, Op>, usize>()
        .datum::<[T]>("partials", partials, Role::Plain(Access::Read))
        .datum::<T>("total", total, Role::Reduce(Reduction::of::<T, Op>()));
    binder.finish().bound
}

/// An element kernel. It is bound by hand, because scratch memory has no `Data`.
#[device]
#[allow(dead_code, reason = "only its twin is used")]
fn fold<T: Number, Op: Operator>(i: usize, partials: &[T], total: Reduce<T, Op>) {
    total.push(partials[i]);
}

/// Writes the combination of the whole block's `value`s to `partial`.
#[device]
#[allow(dead_code, reason = "only its twin is used")]
fn reduce_block<T: Number, Op: Operator>(t: Thread, value: T, partial: &mut T) {
    let (block, warp) = (t.block(), t.warp());
    let mut value = reduce_lanes::<T, Op>(warp, value, warp.size());
    if block.size() > WARP {
        let warps = block.size().div_ceil(WARP);
        let mut per_warp = block.shared::<T, WARP>();
        if warp.rank() == 0 {
            per_warp[block.rank() / WARP] = value;
        }
        block.sync();
        if block.rank() / WARP == 0 {
            value = reduce_lanes::<T, Op>(warp, per_warp[warp.rank().min(warps - 1)], warps);
        }
    }
    if block.rank() == 0 {
        *partial = value;
    }
}

/// Gives lane 0 the combination of the `value`s of the first `lanes` lanes.
#[device]
fn reduce_lanes<T: Number, Op: Operator>(warp: Warp, mut value: T, lanes: usize) -> T {
    let mut delta = WARP / 2;
    while delta > 0 {
        let other = warp.shuffle_down(value, delta);
        if warp.rank() + delta < lanes {
            value = combine::<T, Op>(value, other);
        }
        delta /= 2;
    }
    value
}

/// `a Op b`, as a device function whose twin is one instruction.
#[allow(clippy::extra_unused_type_parameters, reason = "the twin uses it")]
fn combine<T, Op>(_: T, _: T) -> T {
    in_kernels_only()
}

#[allow(non_camel_case_types)]
struct combine<T, Op> {
    generics: PhantomData<(T, Op)>,
}

impl<T, Op> combine<T, Op> {
    fn __kernel_call(_: T, _: T) -> Called<T, Self> {
        Called::NEW
    }
}

impl<T, Op: Operator> Twin for combine<T, Op> {
    fn callee() -> Callee {
        Callee::intrinsic(|cx, arguments| cx.binary_intrinsic(Op::OP, arguments))
    }
}
