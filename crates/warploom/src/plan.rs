//! Turns a kernel call into tasks: checks it, picks a launch shape, and adds a task to finish
//! each reduction.

use std::ops::ControlFlow;
use std::sync::Arc;

use warploom_hal::ElementTuning;
use warploom_ir::WARP;

use crate::call::{ArgumentKind, Bound, Role};
use crate::flow::{Datum, Flow, Task, Use};
use crate::front::{Entry, Partials};
use crate::{Error, ErrorKind, Hierarchy, Result};

/// One block folds up to this many partial results a thread, which saves another launch.
const MAX_FOLD_ROUNDS: u64 = 64;

/// A launch that has failed stops between blocks, so none may be very long.
const MAX_ROUNDS: u64 = 1024;

/// The tasks of a `launch`.
pub(crate) fn threads(flow: &Flow, hierarchy: Hierarchy, call: Bound) -> Result<Vec<Task>> {
    check_data(flow, &call)?;
    let (limits, place) = (flow.device.info().limits, &flow.place);
    let refuse = |kind, problem: String| {
        let message = format!("cannot launch `{}` as {hierarchy}: {problem}", call.name());
        Err(Error::new(kind, message))
    };
    let (blocks, most) = (hierarchy.blocks as u64, limits.block_size);
    if hierarchy.threads == 0 {
        let problem = format!("a block needs from 1 to {most} threads");
        return refuse(ErrorKind::InvalidInput, problem);
    }
    if hierarchy.threads > most as usize {
        let problem = format!("a block on {place} holds at most {most} threads");
        return refuse(ErrorKind::Limit, problem);
    }
    if blocks > limits.blocks {
        let problem = format!("{place} runs at most {} blocks at a time", limits.blocks);
        return refuse(ErrorKind::Limit, problem);
    }
    let block_size = hierarchy.threads as u32;
    tasks(flow, call, Entry::Threads { block_size }, blocks)
}

/// The tasks of a `parallel_for`.
pub(crate) fn elements(flow: &Flow, extent: &[usize], call: Bound) -> Result<Vec<Task>> {
    check_data(flow, &call)?;
    let info = flow.device.info();
    let Some(work) = block_rounds(extent, info.element_tuning.block_size) else {
        let name = call.name();
        let message = format!("cannot run `{name}` over {extent:?}: that is 2^64 indices or more");
        return Err(Error::new(ErrorKind::Limit, message));
    };
    let reduces = call.data().any(|(_, d)| matches!(d.role, Role::Reduce(_)));
    let rounds = rounds_per_block(work, reduces, info.element_tuning);
    let rounds = rounds.max(work.div_ceil(info.limits.blocks));
    element_tasks(flow, extent, call, work, rounds)
}

/// How many rounds one block would need for all of `extent`. Each warp stays within a row.
fn block_rounds(extent: &[usize], block_size: u32) -> Option<u64> {
    if extent.contains(&0) {
        return Some(0);
    }
    let (last, outer) = extent.split_last()?;
    let rows = outer
        .iter()
        .try_fold(1, |rows: usize, &n| rows.checked_mul(n))?;
    rows.checked_mul(*last)?;
    let warp_rounds = rows * last.div_ceil(WARP);
    Some(warp_rounds.div_ceil(block_size as usize / WARP) as u64)
}

fn rounds_per_block(work: u64, reduces: bool, tuning: ElementTuning) -> u64 {
    let to_fill = work.div_ceil(tuning.full_grid).clamp(1, MAX_ROUNDS);
    if reduces {
        to_fill.max(tuning.min_reducing_rounds)
    } else {
        to_fill.min(tuning.max_rounds)
    }
}

fn element_tasks(
    flow: &Flow,
    extent: &[usize],
    mut call: Bound,
    work: u64,
    rounds: u64,
) -> Result<Vec<Task>> {
    call.values.push(rounds);
    call.values.extend(extent.iter().map(|&n| n as u64));
    let entry = Entry::Elements {
        block_size: flow.device.info().element_tuning.block_size,
        axes: extent.len(),
    };
    tasks(flow, call, entry, work.div_ceil(rounds))
}

/// The launch itself, then a fold for each reduction that leaves other than one partial result.
fn tasks(flow: &Flow, call: Bound, entry: Entry, blocks: u64) -> Result<Vec<Task>> {
    let kernel = flow.kernel(&call, entry)?;
    let partials = match kernel.partials {
        Partials::PerBlock => blocks,
        Partials::PerThread => blocks.saturating_mul(kernel.ir.block_size.into()),
    } as usize;
    let (mut uses, mut folds) = (Vec::with_capacity(call.arguments.len()), Vec::new());
    for argument in call.arguments {
        let ArgumentKind::Data(data) = argument.kind else {
            continue;
        };
        let mut datum = data.datum;
        if let Role::Reduce(reduction) = data.role
            && partials != 1
        {
            let scratch = Datum::scratch(flow.id(), partials.saturating_mul(data.element.size()));
            let fold = (reduction.fold)(Arc::clone(&scratch), datum);
            folds.extend(fold_tasks(flow, partials, fold)?);
            datum = scratch;
        }
        let access = data.role.access();
        uses.push(Use { datum, access });
    }
    let launch = (blocks > 0).then(|| Task {
        kernel,
        blocks,
        params: call.values,
        uses,
    });
    Ok(launch.into_iter().chain(folds).collect())
}

/// Even with no partial results one block runs, and writes the operator's identity.
fn fold_tasks(flow: &Flow, partials: usize, fold: Bound) -> Result<Vec<Task>> {
    let tuning = flow.device.info().element_tuning;
    let work = (partials as u64).div_ceil(tuning.block_size.into()).max(1);
    let rounds = rounds_per_block(work, true, tuning).max(MAX_FOLD_ROUNDS);
    element_tasks(flow, &[partials], fold, work, rounds)
}

/// Refuses data from another context, and a written datum that the call also uses in another way.
fn check_data(flow: &Flow, call: &Bound) -> Result<()> {
    let problem = call
        .data()
        .enumerate()
        .try_for_each(|(position, (name, data))| {
            if data.datum.flow != flow.id() {
                let advice = "make it with the context that runs the kernel";
                return ControlFlow::Break(format!(
                    "`{name}` is data from another context; {advice}"
                ));
            }
            let clash = call.data().take(position).find(|(_, other)| {
                Arc::ptr_eq(&data.datum, &other.datum)
                    && (data.role.access().writes() || other.role.access().writes())
            });
            let Some((earlier, _)) = clash else {
                return ControlFlow::Continue(());
            };
            let written = if data.role.access().writes() {
                name
            } else {
                earlier
            };
            ControlFlow::Break(format!(
                "`{earlier}` and `{name}` are the same data, and `{written}` is written; pass \
             different data, or write a kernel that takes it once"
            ))
        });
    problem.break_value().map_or(Ok(()), |problem| {
        let message = format!("cannot run `{}`: {problem}", call.name());
        Err(Error::new(ErrorKind::InvalidInput, message))
    })
}
