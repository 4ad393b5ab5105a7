//! Turns a kernel call into tasks: checks it, picks a launch shape, and adds a task to finish
//! each reduction.

mod reductions;

use std::ops::ControlFlow;
use std::sync::Arc;

use warploom_hal::ElementTuning;
use warploom_ir::WARP;

use crate::call::{ArgumentKind, Bound, Role};
use crate::flow::{Flow, Task, Use};
use crate::front::{Entry, Grid, Origin, Space};
use crate::space::Indices;
use crate::{Error, ErrorKind, Hierarchy, Result};
use reductions::Producer;

/// A launch that has failed stops between blocks, so none may be very long.
const MAX_ROUNDS: u64 = 1024;

/// The tasks of a `launch`.
pub(crate) fn threads(flow: &Flow, hierarchy: Hierarchy, mut call: Bound) -> Result<Vec<Task>> {
    check_data(flow, &call)?;
    let (limits, place) = (flow.device.info().limits, &flow.place);
    let refuse = |kind, problem: String| {
        let message = format!("cannot launch `{}` as {hierarchy}: {problem}", call.name());
        Err(Error::new(kind, message))
    };
    let (blocks, threads, most) = (
        hierarchy.blocks.count(),
        hierarchy.threads.count(),
        limits.block_size,
    );
    if threads == 0 {
        let problem = format!("a block needs from 1 to {most} threads");
        return refuse(ErrorKind::InvalidInput, problem);
    }
    if threads > most.into() {
        let problem = format!("a block on {place} holds at most {most} threads");
        return refuse(ErrorKind::Limit, problem);
    }
    if blocks > limits.blocks {
        let problem = format!("{place} runs at most {} blocks at a time", limits.blocks);
        return refuse(ErrorKind::Limit, problem);
    }
    let grid = match hierarchy.blocks.extent {
        [_, 1, 1] => Grid::Row,
        extent => {
            call.values.extend(extent.map(|len| len as u64));
            Grid::Cuboid
        }
    };
    let block = hierarchy.threads.extent.map(|len| len as u32);
    tasks(flow, call, Entry::Threads { block, grid }, blocks)
}

/// The tasks of a `parallel_for`.
pub(crate) fn elements(flow: &Flow, indices: &Indices, call: Bound) -> Result<Vec<Task>> {
    check_data(flow, &call)?;
    let (info, extent) = (flow.device.info(), indices.extent());
    let tuning = info.element_tuning;
    let Some(work) = block_rounds(extent, tuning.block_size) else {
        let name = call.name();
        let message = format!("cannot run `{name}` over {extent:?}: that is 2^64 indices or more");
        return Err(Error::new(ErrorKind::Limit, message));
    };
    let reduces = call.data().any(|(_, d)| matches!(d.role, Role::Reduce(..)));
    let mut rounds = rounds_per_block(work, reduces, tuning).max(work.div_ceil(info.limits.blocks));
    if reduces {
        rounds = rounds.max(reductions::least_rounds(&call, work, tuning.block_size).min(work));
    }
    element_tasks(flow, indices, call, work, rounds)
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
    indices: &Indices,
    mut call: Bound,
    work: u64,
    rounds: u64,
) -> Result<Vec<Task>> {
    let (extent, origin) = (indices.extent(), indices.origin());
    call.values.push(rounds);
    call.values.extend(
        extent
            .iter()
            .chain(origin.unwrap_or_default())
            .map(|&n| n as u64),
    );
    let space = Space {
        axes: extent.len(),
        origin: origin.map_or(Origin::Zero, |_| Origin::Given),
    };
    let block_size = flow.device.info().element_tuning.block_size;
    tasks(
        flow,
        call,
        Entry::Elements { block_size, space },
        work.div_ceil(rounds),
    )
}

/// The launch itself, then what finishes each reduction.
fn tasks(flow: &Flow, call: Bound, entry: Entry, blocks: u64) -> Result<Vec<Task>> {
    let kernel = flow.kernel(&call, entry)?;
    let producer = Producer {
        blocks,
        block_size: kernel.ir.block_size,
        partials: kernel.partials,
    };
    let (mut uses, mut later) = (Vec::with_capacity(call.arguments.len()), Vec::new());
    for argument in call.arguments {
        let ArgumentKind::Data(mut data) = argument.kind else {
            continue;
        };
        if let Role::Reduce(reduction, start) = data.role {
            let size = (argument.layout)().element().size();
            let (partials, tasks) =
                reductions::finish(flow, producer, &data, size, (reduction, start))?;
            data.datum = partials;
            later.extend(tasks);
        }
        uses.push(Use {
            datum: data.datum,
            access: data.role.access(),
        });
    }
    let launch = (blocks > 0).then(|| Task {
        kernel,
        blocks,
        params: call.values,
        uses,
    });
    Ok(launch.into_iter().chain(later).collect())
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
    problem
        .break_value()
        .or(call.mistake.map(str::to_owned))
        .map_or(Ok(()), |problem| {
            let message = format!("cannot run `{}`: {problem}", call.name());
            Err(Error::new(ErrorKind::InvalidInput, message))
        })
}
