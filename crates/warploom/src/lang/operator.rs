//! The ways in which reductions and scans combine values.

use crate::{Element, Number, device};

use super::number::primitives::binary;
use warploom_ir::BinaryOp;

/// An associative way to combine values of type `T`: [`Sum`], [`Product`], [`Min`], [`Max`], or
/// one of your own.
///
/// A group's collectives combine in order of rank. A [`Reduce`](crate::Reduce) does not, so there
/// the operator must also commute.
///
/// ```
/// # use warploom::prelude::*;
/// #[derive(Clone, Copy, Element)]
/// struct ArgMax;
///
/// #[device]
/// impl Operator<(f32, usize)> for ArgMax {
///     fn identity() -> (f32, usize) {
///         (f32::NEG_INFINITY, 0)
///     }
///
///     fn combine(a: (f32, usize), b: (f32, usize)) -> (f32, usize) {
///         if a < b { b } else { a }
///     }
/// }
///
/// #[kernel]
/// fn find_greatest(i: usize, x: &[f32], best: Reduce<(f32, usize), ArgMax>) {
///     best.push((x[i], i));
/// }
///
/// let ctx = Context::new()?;
/// let best = ctx.scalar((0.0, 0));
/// ctx.parallel_for(3, find_greatest(&ctx.data(vec![1.0, 7.0, 2.0]), &best))?;
/// assert_eq!(best.get()?, (7.0, 1));
/// # Ok::<(), warploom::Error>(())
/// ```
#[device]
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an operator on `{T}`",
    label = "write `#[device] impl Operator<{T}> for {Self}`",
    note = "if neither type is your own, declare an operator: `#[derive(Clone, Copy, Element)] struct Op;`"
)]
pub trait Operator<T: Element>: Element {
    /// The value that changes nothing when it is combined with another.
    fn identity() -> T;

    /// Combines two values. Where order is kept, `a` is the earlier.
    fn combine(a: T, b: T) -> T;
}

macro_rules! operators {
    ($($(#[$doc:meta])* $name:ident = $op:ident, $identity:expr;)*) => {$(
        $(#[$doc])*
        ///
        /// It applies to numbers, and to arrays element by element.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Element)]
        pub struct $name;

        #[device]
        #[diagnostic::do_not_recommend]
        impl<T: Number> Operator<T> for $name {
            fn identity() -> T {
                $identity.cast()
            }

            fn combine(a: T, b: T) -> T {
                binary(BinaryOp::$op, a, b)
            }
        }

        #[device]
        #[diagnostic::do_not_recommend]
        impl<T: Element, const N: usize> Operator<[T; N]> for $name
        where
            Self: Operator<T>,
        {
            fn identity() -> [T; N] {
                [<Self as Operator<T>>::identity(); N]
            }

            fn combine(a: [T; N], b: [T; N]) -> [T; N] {
                std::array::from_fn(|n| <Self as Operator<T>>::combine(a[n], b[n]))
            }
        }
    )*};
}

operators! {
    /// Adds. Integers wrap. The identity is 0.
    Sum = Add, 0_u8;
    /// Multiplies. Integers wrap. The identity is 1.
    Product = Mul, 1_u8;
    /// Keeps the least, ignoring NaN. The identity is the type's `MAX`, or infinity. Of `bool`s, it
    /// says whether all are true.
    Min = Min, f32::INFINITY;
    /// Keeps the greatest, ignoring NaN. The identity is the type's `MIN`, or minus infinity. Of
    /// `bool`s, it says whether any is true.
    Max = Max, f32::NEG_INFINITY;
}

#[device]
#[diagnostic::do_not_recommend]
impl Operator<bool> for Min {
    fn identity() -> bool {
        true
    }

    fn combine(a: bool, b: bool) -> bool {
        a & b
    }
}

#[device]
#[diagnostic::do_not_recommend]
impl Operator<bool> for Max {
    fn identity() -> bool {
        false
    }

    fn combine(a: bool, b: bool) -> bool {
        a | b
    }
}
