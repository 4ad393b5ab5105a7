//! Scans, in three passes: the total of each [run](super::runs), a scan of those, and a scan of each run
//! from its own start. One pass would read less, but needs order between blocks, which some places lack,
//! and its sums of floats differ from run to run.

use super::check_lengths;
use super::runs::{Runs, lanes, own_number, own_run};
use crate::{Context, Data, Element, Operator, Out, Result, Thread, device, kernel};

/// The consecutive elements that a lane takes by itself, for each time that its warp works together.
const ITEMS: usize = 8;
const MOST_RUNS: usize = 8192;

/// Whether an element counts towards its own result.
#[derive(Clone, Copy, Element)]
pub(super) enum Reach {
    Inclusive,
    Exclusive,
}

/// A lane's elements from `first`, with the identity for those at `end` or beyond.
#[device]
fn items<T: Element, Op: Operator<T>>(x: &[T], first: usize, end: usize) -> [T; ITEMS] {
    std::array::from_fn(|n| {
        if first + n < end {
            x[first + n]
        } else {
            Op::identity()
        }
    })
}

#[device]
fn fold<T: Element, Op: Operator<T>>(items: &[T]) -> T {
    items
        .iter()
        .fold(Op::identity(), |all, &item| Op::combine(all, item))
}

#[kernel]
fn scan_totals<T: Element, Op: Operator<T>>(
    t: Thread,
    op: Op,
    len: usize,
    x: &[T],
    totals: Out<[T]>,
) {
    let (run, warp, mut total) = (own_run(t, len, x.len()), t.warp(), Op::identity());
    if lanes(t) == 1 {
        total = fold::<T, Op>(&x[run]);
    } else {
        let end = run.end;
        for tile in run.step_by(lanes(t) * ITEMS) {
            let own = items::<T, Op>(x, tile + warp.rank() * ITEMS, end);
            total = Op::combine(total, warp.reduce(fold::<T, Op>(&own), op));
        }
    }
    if warp.rank() == 0 {
        totals[own_number(t)] = total;
    }
}

/// `starts` has the combination of all before each run, and is empty if there is one run.
#[kernel]
fn scan_runs<T: Element, Op: Operator<T>>(
    t: Thread,
    op: Op,
    reach: Reach,
    len: usize,
    starts: &[T],
    x: &[T],
    out: Out<[T]>,
) {
    let (run, warp) = (own_run(t, len, x.len()), t.warp());
    let mut all = starts.get(own_number(t)).copied().unwrap_or(Op::identity());
    let step = |before: &mut T, item: T| {
        let earlier = std::mem::replace(before, Op::combine(*before, item));
        if matches!(reach, Reach::Inclusive) {
            *before
        } else {
            earlier
        }
    };
    if lanes(t) == 1 {
        for i in run {
            out[i] = step(&mut all, x[i]);
        }
        return;
    }
    let end = run.end;
    for tile in run.step_by(lanes(t) * ITEMS) {
        let first = tile + warp.rank() * ITEMS;
        let own = items::<T, Op>(x, first, end);
        let mut before = Op::combine(all, warp.exclusive_scan(fold::<T, Op>(&own), op));
        for (n, item) in own.into_iter().enumerate() {
            let result = step(&mut before, item);
            if first + n < end {
                out[first + n] = result;
            }
        }
        all = warp.broadcast(before, lanes(t) - 1);
    }
}

pub(super) fn scan<T: Element, Op: Operator<T>>(
    ctx: &Context,
    x: &Data<[T]>,
    op: Op,
    reach: Reach,
    out: &Data<[T]>,
) -> Result<()> {
    check_lengths("scan", ("x", x.len()), ("out", out.len()))?;
    let (runs, none) = (Runs::of(ctx, x.len(), MOST_RUNS), ctx.data(Vec::new()));
    if x.len() <= runs.len {
        let whole = Runs::single(ctx, x.len());
        return ctx.launch(whole.shape, scan_runs(op, reach, whole.len, &none, x, out));
    }
    let (totals, starts) = (ctx.empty(runs.count)?, ctx.empty(runs.count)?);
    let spine = Runs::single(ctx, runs.count);
    ctx.launch(runs.shape, scan_totals(op, runs.len, x, &totals))?;
    ctx.launch(
        spine.shape,
        scan_runs(op, Reach::Exclusive, spine.len, &none, &totals, &starts),
    )?;
    ctx.launch(runs.shape, scan_runs(op, reach, runs.len, &starts, x, out))
}

/// Makes `out[i]` the combination of `x[..=i]`, in order, so the operator need not commute. `out` is other
/// data than `x`, of the same length.
///
/// ```
/// # use warploom::{algo, prelude::*};
/// let ctx = Context::new()?;
/// let records = ctx.empty(4)?;
/// algo::inclusive_scan(&ctx, &ctx.data(vec![2, 5, 1, 9]), Max, &records)?;
/// assert_eq!(records.to_vec()?, [2, 5, 5, 9]);
/// # Ok::<(), warploom::Error>(())
/// ```
pub fn inclusive_scan<T: Element, Op: Operator<T>>(
    ctx: &Context,
    x: &Data<[T]>,
    op: Op,
    out: &Data<[T]>,
) -> Result<()> {
    scan(ctx, x, op, Reach::Inclusive, out)
}

/// As [`inclusive_scan`], but of `x[..i]`. So `out[0]` is the operator's identity.
///
/// ```
/// # use warploom::{algo, prelude::*};
/// let ctx = Context::new()?;
/// let starts = ctx.empty(3)?;
/// algo::exclusive_scan(&ctx, &ctx.data(vec![2_usize, 5, 1]), Sum, &starts)?;
/// assert_eq!(starts.to_vec()?, [0, 2, 7]);
/// # Ok::<(), warploom::Error>(())
/// ```
pub fn exclusive_scan<T: Element, Op: Operator<T>>(
    ctx: &Context,
    x: &Data<[T]>,
    op: Op,
    out: &Data<[T]>,
) -> Result<()> {
    scan(ctx, x, op, Reach::Exclusive, out)
}
