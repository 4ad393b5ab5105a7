//! Reduction of a whole slice.

use crate::{Context, Data, Element, Operator, Reduce, Result, kernel};

#[kernel]
fn reduce_all<T: Element, Op: Operator<T>>(i: usize, x: &[T], total: Reduce<T, Op>) {
    total.push(x[i]);
}

/// Makes `total` the combination of all of `x`, or the operator's identity if that is empty. As for a
/// [`Reduce`], the operator must commute.
///
/// ```
/// # use warploom::{algo, prelude::*};
/// let ctx = Context::new()?;
/// let greatest = ctx.scalar(0.0);
/// algo::reduce(&ctx, &ctx.data(vec![1.5, 7.0, -2.0]), Max, &greatest)?;
/// assert_eq!(greatest.get()?, 7.0);
/// # Ok::<(), warploom::Error>(())
/// ```
pub fn reduce<T: Element, Op: Operator<T>>(
    ctx: &Context,
    x: &Data<[T]>,
    _op: Op,
    total: &Data<T>,
) -> Result<()> {
    ctx.parallel_for(x.len(), reduce_all::<T, Op>(x, total))
}
