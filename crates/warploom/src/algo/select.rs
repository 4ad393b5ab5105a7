//! Selection: each [run](super::runs) counts what it keeps, a scan of the counts says where that goes, and
//! each run then copies it there.

use super::inclusive_scan;
use super::runs::{Runs, earlier, lanes, own_number, own_run};
use crate::{Context, Data, Element, Out, Result, Sum, Thread, device, kernel};

const MOST_RUNS: usize = 8192;

/// Says which elements [`select`] keeps. It is asked twice about each, and must answer alike.
#[device]
pub trait Predicate<T: Element>: Element {
    /// Whether `value` is kept.
    fn holds(self, value: T) -> bool;
}

#[kernel]
fn select_count<T: Element, P: Predicate<T>>(
    t: Thread,
    predicate: P,
    len: usize,
    x: &[T],
    counts: Out<[usize]>,
) {
    let own = own_run(t, len, x.len())
        .skip(t.warp().rank())
        .step_by(lanes(t));
    let count = t
        .warp()
        .reduce(own.filter(|&i| predicate.holds(x[i])).count(), Sum);
    if t.warp().rank() == 0 {
        counts[own_number(t)] = count;
    }
}

#[kernel]
fn select_copy<T: Element, P: Predicate<T>>(
    t: Thread,
    predicate: P,
    len: usize,
    ends: &[usize],
    x: &[T],
    out: Out<[T]>,
    count: &mut usize,
) {
    let (total, number) = (ends[ends.len() - 1], own_number(t));
    assert!(
        total <= out.len(),
        "{total} elements are selected, and `out` has room for {}",
        out.len()
    );
    if t.rank() == 0 {
        *count = total;
    }
    let (run, mut next) = (
        own_run(t, len, x.len()),
        if number == 0 { 0 } else { ends[number - 1] },
    );
    let end = run.end;
    for first in run.step_by(lanes(t)) {
        let i = first + t.warp().rank();
        let is_kept = i < end && predicate.holds(x[i]);
        let kept = t.warp().ballot(is_kept);
        if is_kept {
            out[next + earlier(t, kept)] = x[i];
        }
        next += kept.count_ones() as usize;
    }
}

/// Copies the elements of `x` for which `predicate` holds to the front of `out`, in order, and makes `count`
/// their number. The rest of `out` is unspecified, and it is a fault if they do not fit.
///
/// ```
/// # use warploom::{algo, prelude::*};
/// #[derive(Clone, Copy, Element)]
/// struct Above(f32);
///
/// #[device]
/// impl algo::Predicate<f32> for Above {
///     fn holds(self, value: f32) -> bool {
///         value > self.0
///     }
/// }
///
/// let ctx = Context::new()?;
/// let (x, out, count) = (ctx.data(vec![0.9, 0.1, 0.7]), ctx.empty(3)?, ctx.scalar(0));
/// algo::select(&ctx, &x, Above(0.5), &out, &count)?;
/// assert_eq!(out.part(..count.get()?)?.to_vec()?, [0.9, 0.7]);
/// # Ok::<(), warploom::Error>(())
/// ```
pub fn select<T: Element>(
    ctx: &Context,
    x: &Data<[T]>,
    predicate: impl Predicate<T>,
    out: &Data<[T]>,
    count: &Data<usize>,
) -> Result<()> {
    let runs = Runs::of(ctx, x.len(), MOST_RUNS);
    let (counts, ends) = (ctx.empty(runs.count)?, ctx.empty(runs.count)?);
    ctx.launch(runs.shape, select_count(predicate, runs.len, x, &counts))?;
    inclusive_scan(ctx, &counts, Sum, &ends)?;
    ctx.launch(
        runs.shape,
        select_copy(predicate, runs.len, &ends, x, out, count),
    )
}
