//! Reductions.
//!
//! Each thread pushes into a partial result of its own, and a later launch combines those. Nothing
//! depends on which block finishes first, so the tree is fixed by the launch's shape.
//!
//! - For one element, that is a variable. [`reduce_block`] combines a block's when the kernel ends,
//!   and [`fold`] combines the blocks'.
//! - For a slice, it is a slice in scratch memory, and [`fold_slices`] combines them all.

use std::marker::PhantomData;

use warploom_ir::{Access, WARP};

use super::in_kernels_only;
use crate::call::{Bound, Extent, Reduction, Role, Start, bind};
use crate::flow::Part;
use crate::front::lower::{Lowered, Lowering};
use crate::front::probe::any;
use crate::front::twin::twin_of;
use crate::front::value::Val;
use crate::{Element, Operator, Thread, device};

/// A kernel parameter that combines the values pushed by all threads: into one element for
/// `Reduce<T, Op>`, or into each element of a slice for `Reduce<[T], Op>`.
///
/// The result overwrites the datum, with the operator's identity where nothing was pushed, unless
/// the call [accumulates](crate::KernelCall::accumulate).
///
/// The order of combining depends on the device and the launch's shape, and never on scheduling
/// or the number of workers. So a sum of floats is the same on every run.
///
/// Each thread keeps a copy of a `Reduce<[T], Op>` in scratch memory, so it suits short slices. For
/// a long one, use [`Atomic`](crate::Atomic).
///
/// ```
/// # use warploom::prelude::*;
/// #[kernel]
/// fn tally(i: usize, x: &[i32], least: Reduce<i32, Min>, by_sign: Reduce<[i32], Sum>) {
///     least.push(x[i]);
///     by_sign.push(usize::from(x[i] < 0), x[i]);
/// }
///
/// let ctx = Context::new()?;
/// let x = ctx.data(vec![3, -4, 5]);
/// let (least, by_sign) = (ctx.scalar(0), ctx.data(vec![0; 2]));
/// ctx.parallel_for(3, tally(&x, &least, &by_sign))?;
/// assert_eq!((least.get()?, by_sign.to_vec()?), (-4, vec![8, -4]));
/// # Ok::<(), warploom::Error>(())
/// ```
#[derive(Debug)]
pub struct Reduce<T: ?Sized, Op>(PhantomData<Op>, PhantomData<T>);

impl<T: ?Sized, Op> Copy for Reduce<T, Op> {}

impl<T: ?Sized, Op> Clone for Reduce<T, Op> {
    fn clone(&self) -> Self {
        *self
    }
}

#[device]
impl<T: Element, Op: Operator<T>> Reduce<T, Op> {
    /// Adds a value to the reduction. A thread may push any number of them.
    pub fn push(self, value: T) {
        let partial = self.partial();
        *partial = Op::combine(*partial, value);
    }

    #[intrinsic(own_partial)]
    fn partial(self) -> &'static mut T {
        in_kernels_only()
    }
}

#[device]
impl<T: Element, Op: Operator<T>> Reduce<[T], Op> {
    /// Adds a value to the reduction for the element at `index`.
    pub fn push(self, index: usize, value: T) {
        let partials = self.partials();
        if index >= partials.len() {
            panic!(
                "index {index} is out of range for a reduction of length {}",
                partials.len()
            );
        }
        partials[index] = Op::combine(partials[index], value);
    }

    /// The number of elements.
    #[must_use]
    pub fn len(self) -> usize {
        self.partials().len()
    }

    /// Whether there are no elements.
    #[must_use]
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    #[intrinsic(own_partial)]
    fn partials(self) -> &'static mut [T] {
        in_kernels_only()
    }
}

fn own_partial(cx: &mut Lowering, arguments: &[Val]) -> Lowered<Val> {
    Ok(cx.parts(&arguments[0].pointee())?[0].borrow())
}

/// The kernels here are bound by hand, because scratch memory has no `Data`.
impl Reduction {
    pub(crate) fn of<T: Element, Op: Operator<T>>() -> Self {
        Self {
            identity: twin_of(Op::__kernel_identity),
            clear: twin_of(|| clear::<T, Op>::__kernel_call(any())),
            reduce_block: twin_of(|| reduce_block::<T, Op>::__kernel_call(any(), any(), any())),
            fold: bind_fold::<T, Op>,
            fold_slices: bind_fold_slices::<T, Op>,
            merge: bind_merge::<T, Op>,
        }
    }
}

fn bind_fold<T: Element, Op: Operator<T>>(partials: Part, total: Part) -> Bound {
    let role = Role::Reduce(Reduction::of::<T, Op>, Start::Identity);
    bind::<usize, _, _>(|| fold::<T, Op>::__kernel_call(any(), any(), any()))
        .datum::<T>(
            "partials",
            partials,
            Extent::Slice,
            Role::Plain(Access::Read),
        )
        .datum::<T>("total", total, Extent::One, role)
        .finish()
        .bound
}

fn bind_fold_slices<T: Element, Op: Operator<T>>(partials: Part, totals: Part) -> Bound {
    bind::<Thread, _, _>(|| fold_slices::<T, Op>::__kernel_call(any(), any(), any()))
        .datum::<T>(
            "partials",
            partials,
            Extent::Slice,
            Role::Plain(Access::Read),
        )
        .datum::<T>(
            "totals",
            totals,
            Extent::Slice,
            Role::Plain(Access::Overwrite),
        )
        .finish()
        .bound
}

fn bind_merge<T: Element, Op: Operator<T>>(new: Part, totals: Part) -> Bound {
    bind::<usize, _, _>(|| merge::<T, Op>::__kernel_call(any(), any(), any()))
        .datum::<T>("new", new, Extent::Slice, Role::Plain(Access::Read))
        .datum::<T>(
            "totals",
            totals,
            Extent::Slice,
            Role::Plain(Access::ReadWrite),
        )
        .finish()
        .bound
}

#[device]
#[allow(dead_code, reason = "only its twin is used")]
fn clear<T: Element, Op: Operator<T>>(partials: &mut [T]) {
    partials.fill(Op::identity());
}

#[device]
#[allow(dead_code, reason = "only its twin is used")]
fn fold<T: Element, Op: Operator<T>>(i: usize, partials: &[T], total: Reduce<T, Op>) {
    total.push(partials[i]);
}

/// A block for each element, or one if there are none. Blocks are as wide as those that made the partial results.
#[device]
#[allow(dead_code, reason = "only its twin is used")]
fn fold_slices<T: Element, Op: Operator<T>>(t: Thread, partials: &[T], totals: &mut [T]) {
    if totals.is_empty() {
        return;
    }
    let own = partials.iter().skip(t.rank()).step_by(t.size());
    let value = own.fold(Op::identity(), |all, &partial| Op::combine(all, partial));
    reduce_block::<T, Op>(t, value, &mut totals[t.block().index()]);
}

#[device]
#[allow(dead_code, reason = "only its twin is used")]
fn merge<T: Element, Op: Operator<T>>(i: usize, new: &[T], totals: &mut [T]) {
    totals[i] = Op::combine(totals[i], new[i]);
}

/// Writes the combination of the whole block's `value`s to `partial`. No thread has returned, and
/// only one needs the result, so this does less than [`Block::reduce`](crate::Block::reduce).
#[device]
fn reduce_block<T: Element, Op: Operator<T>>(t: Thread, value: T, partial: &mut T) {
    let (block, warp) = (t.block(), t.warp());
    let mut value = warp.reduce_to_first::<T, Op>(value, warp.size());
    if block.size() > WARP {
        let warps = block.size().div_ceil(WARP);
        let mut per_warp = block.shared::<T, WARP>();
        if warp.rank() == 0 {
            per_warp[warp.index()] = value;
        }
        block.meet();
        if warp.index() == 0 {
            value = warp.reduce_to_first::<T, Op>(per_warp[warp.rank().min(warps - 1)], warps);
        }
    }
    if block.rank() == 0 {
        *partial = value;
    }
}
