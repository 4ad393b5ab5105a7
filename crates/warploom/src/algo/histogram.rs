//! Histograms. Each block counts in its shared memory, if the bins fit there, and then adds that to the whole.

use std::sync::atomic::Ordering::Relaxed;

use super::runs::is_serial;
use crate::{
    Atomic, AtomicElement, Context, Data, Element, Int, Result, Shared, Thread, device, kernel, par,
};

/// The most that every place has room for, at 32 bits each.
const MOST_SHARED_BINS: usize = 4096;
const MOST_BLOCKS: usize = 1024;

/// Says where [`histogram`] counts each element.
#[device]
pub trait Binning<T: Element>: Element {
    /// The number of the bin for `value`. If there is no such bin, it is not counted.
    fn bin(self, value: T) -> usize;
}

/// Counts the integer `n` in bin `n`, and no negative one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Element)]
pub struct ByValue;

#[device]
impl<T: Int> Binning<T> for ByValue {
    fn bin(self, value: T) -> usize {
        value.cast()
    }
}

#[kernel]
fn histogram_by_block<T: Element, B: Binning<T>, C: Int + AtomicElement>(
    t: Thread,
    binning: B,
    x: &[T],
    own: Shared<[Atomic<u32>]>,
    counts: &[Atomic<C>],
) {
    for bin in t.inner().share(0..own.len()) {
        own[bin].store(0, Relaxed);
    }
    t.block().sync();
    for i in t.share(0..x.len()) {
        if let Some(count) = own.get(binning.bin(x[i])) {
            count.fetch_add(1, Relaxed);
        }
    }
    t.block().sync();
    for bin in t.inner().share(0..own.len()) {
        let count = own[bin].load(Relaxed);
        if count > 0 {
            counts[bin].fetch_add(crate::Number::cast(count), Relaxed);
        }
    }
}

#[kernel]
fn histogram_at_once<T: Element, B: Binning<T>, C: Int + AtomicElement>(
    i: usize,
    binning: B,
    x: &[T],
    counts: &[Atomic<C>],
) {
    if let Some(count) = counts.get(binning.bin(x[i])) {
        count.fetch_add(C::ONE, Relaxed);
    }
}

/// Makes each of `counts` the number of elements of `x` that `binning` puts in that bin. A count wraps if its
/// type is too small.
///
/// ```
/// # use warploom::{algo, prelude::*};
/// #[derive(Clone, Copy, Element)]
/// struct Tenths;
///
/// #[device]
/// impl algo::Binning<f32> for Tenths {
///     fn bin(self, value: f32) -> usize {
///         (10.0 * value) as usize
///     }
/// }
///
/// let ctx = Context::new()?;
/// let counts = ctx.empty::<[u32]>(3)?;
/// algo::histogram(&ctx, &ctx.data(vec![0.25, 0.05, 0.21, 0.9]), Tenths, &counts)?;
/// assert_eq!(counts.to_vec()?, [1, 0, 2]);
/// algo::histogram(&ctx, &ctx.data(vec![1_u8, 1, 0]), algo::ByValue, &counts)?;
/// assert_eq!(counts.to_vec()?, [1, 2, 0]);
/// # Ok::<(), warploom::Error>(())
/// ```
pub fn histogram<T: Element, C: Int + AtomicElement>(
    ctx: &Context,
    x: &Data<[T]>,
    binning: impl Binning<T>,
    counts: &Data<[C]>,
) -> Result<()> {
    ctx.fill(counts, C::ZERO)?;
    if counts.len() > MOST_SHARED_BINS {
        return ctx.parallel_for(x.len(), histogram_at_once(binning, x, counts));
    }
    // A block's share pays for clearing and adding its bins, and cannot make one of them wrap.
    let blocks = (x.len() / (4 * MOST_SHARED_BINS))
        .clamp(1, MOST_BLOCKS)
        .max(x.len().div_ceil(1 << 31));
    let shape = par(blocks).con(if is_serial(ctx) { 1 } else { 256 });
    ctx.launch(shape, histogram_by_block(binning, x, counts.len(), counts))
}
