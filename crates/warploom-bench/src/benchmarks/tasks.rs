//! Tiny tasks: in graph mode or a recording against stream mode, and in stream mode against PoCL.
//!
//! A time runs from the first submission to the end of the last task. Each side has a context or a
//! queue of its own, and repeats one batch of tasks.

use anyhow::Result;
use warploom::prelude::*;

use super::{Size, check};
use crate::peers::pocl::{self, Argument, Launch};
use crate::race::{Race, Times};
use crate::script::mix;

/// The cells in each of the stencil's two rows.
const WIDTH: usize = 8;

#[kernel]
fn link(_: usize, position: u32, cell: &mut u32) {
    *cell = mix(*cell, position);
}

#[kernel]
fn blend(_: usize, left: &u32, middle: &u32, right: &u32, cell: &mut u32) {
    *cell = mix(mix(*left, *middle), *right);
}

/// How the tasks depend on each other.
#[derive(Clone, Copy)]
pub enum Pattern {
    /// Each changes what the one before it wrote.
    Chain,
    /// Each writes a cell of one row from the three nearest in the other, which is a ring.
    Stencil,
}

/// How a batch reaches the device.
#[derive(Clone, Copy)]
pub enum Submission {
    /// It is submitted task by task in this mode, and flushed.
    Tasks(Mode),
    /// It is recorded once, and replayed.
    Recorded,
}

pub fn against_stream(
    ctx: &Context,
    size: Size,
    pattern: Pattern,
    ours: Submission,
) -> Result<Times> {
    let (tasks, batches) = size.pick((256, 40), (32, 2));
    let batch = Batch { pattern, tasks };
    let race = Race {
        repeats: tasks * batches,
    };
    let ours = Side::new(ctx.place(), batch, ours)?;
    let peer = Side::new(ctx.place(), batch, Submission::Tasks(Mode::Stream))?;
    let times = race.run(|tasks| ours.run(tasks), |tasks| peer.run(tasks))?;

    let expected = batch.values_after(race);
    check("a cell", &ours.values()?, &expected, 0.0)?;
    check("a cell in stream mode", &peer.values()?, &expected, 0.0)?;
    Ok(times)
}

pub fn against_pocl(ctx: &Context, size: Size, pattern: Pattern) -> Result<Times> {
    let (tasks, batches) = size.pick((256, 10), (32, 2));
    let batch = Batch { pattern, tasks };
    let race = Race {
        repeats: tasks * batches,
    };
    let ours = Side::new(ctx.place(), batch, Submission::Tasks(Mode::Stream))?;
    let mut peer = pocl::tiny_tasks(&first_values(), &batch.opencl_launches())?;
    let times = race.run(|tasks| ours.run(tasks), |all| peer.run(all / tasks))?;

    let expected = batch.values_after(race);
    let peer_values = (0..expected.len()).map(|cell| peer.read::<u32>(cell));
    let peer_values = peer_values.collect::<Result<Vec<_>>>()?.concat();
    check("Warploom's cell", &ours.values()?, &expected, 0.0)?;
    check("PoCL's cell", &peer_values, &expected, 0.0)?;
    Ok(times)
}

type Cells<T> = [T; 2 * WIDTH];

fn first_values() -> Cells<u32> {
    std::array::from_fn(|cell| cell as u32)
}

/// The three cells that a task of the stencil reads, and the one that it writes.
fn stencil_cells(task: u32) -> [usize; 4] {
    let cell = task as usize % (2 * WIDTH);
    let other_row = if cell < WIDTH { WIDTH } else { 0 };
    let beside = |offset| other_row + (cell + offset) % WIDTH;
    [beside(WIDTH - 1), beside(0), beside(1), cell]
}

#[derive(Clone, Copy)]
struct Batch {
    pattern: Pattern,
    tasks: u32,
}

impl Batch {
    fn submit(self, ctx: &Context, cells: &Cells<Data<u32>>) -> warploom::Result<()> {
        (0..self.tasks).try_for_each(|task| match self.pattern {
            Pattern::Chain => ctx.parallel_for(1, link(task, &cells[0])),
            Pattern::Stencil => {
                let [left, middle, right, cell] = stencil_cells(task).map(|cell| &cells[cell]);
                ctx.parallel_for(1, blend(left, middle, right, cell))
            }
        })
    }

    fn opencl_launches(self) -> Vec<Launch> {
        let launch = |task| {
            let (kernel, arguments) = match self.pattern {
                Pattern::Chain => (
                    "chain_link",
                    vec![Argument::Word(task), Argument::Buffer(0)],
                ),
                Pattern::Stencil => ("blend", stencil_cells(task).map(Argument::Buffer).into()),
            };
            Launch {
                kernel: kernel.to_owned(),
                arguments,
                items: [1; 2],
                group: [1; 2],
            }
        };
        (0..self.tasks).map(launch).collect()
    }

    fn values_after(self, race: Race) -> Cells<f64> {
        let mut cells = first_values();
        (0..race.total_repeats() / self.tasks).for_each(|_| self.run_on_host(&mut cells));
        cells.map(f64::from)
    }

    fn run_on_host(self, cells: &mut Cells<u32>) {
        (0..self.tasks).for_each(|task| match self.pattern {
            Pattern::Chain => cells[0] = mix(cells[0], task),
            Pattern::Stencil => {
                let [left, middle, right, cell] = stencil_cells(task);
                cells[cell] = mix(mix(cells[left], cells[middle]), cells[right]);
            }
        });
    }
}

struct Side {
    ctx: Context,
    batch: Batch,
    cells: Cells<Data<u32>>,
    recording: Option<warploom::Recording>,
}

impl Side {
    fn new(place: &Place, batch: Batch, submission: Submission) -> Result<Self> {
        let builder = Context::builder().place(place.clone());
        let ctx = match submission {
            Submission::Tasks(mode) => builder.mode(mode).build()?,
            Submission::Recorded => builder.build()?,
        };
        let cells = first_values().map(|value| ctx.scalar(value));
        let recording = match submission {
            Submission::Tasks(_) => None,
            Submission::Recorded => Some(ctx.record(|ctx| batch.submit(ctx, &cells))?),
        };
        Ok(Self {
            ctx,
            batch,
            cells,
            recording,
        })
    }

    fn run(&self, tasks: u32) -> Result<()> {
        for _ in 0..tasks / self.batch.tasks {
            if let Some(recording) = &self.recording {
                recording.replay()?;
            } else {
                self.batch.submit(&self.ctx, &self.cells)?;
                self.ctx.flush()?;
            }
        }
        Ok(self.ctx.finish()?)
    }

    fn values(&self) -> warploom::Result<Vec<u32>> {
        self.cells.iter().map(Data::get).collect()
    }
}
