//! Tiny tasks, whose time is the runtime's own.
//!
//! A time runs from the first submission to the end of the last task. Each side has a context or a
//! queue of its own, and repeats one batch of tasks.

use anyhow::Result;
use bytemuck::{bytes_of, cast_slice};
use warploom::prelude::*;

use super::problem::{Problem, Work};
use super::values::any_word;
use super::{Size, check, random};
use crate::peers::nvcc::Program;
use crate::peers::{Rival, bare, pocl};
use crate::race::{Race, Times};
use crate::script::{Task, mix};

/// The cells in each of the stencil's two rows.
const WIDTH: usize = 8;
/// The tasks of a batch, and the batches of a sample.
const FULL: (u32, u32) = (256, 40);
const SMALL: (u32, u32) = (32, 2);

#[kernel]
fn link(_: usize, position: u32, cell: &mut u32) {
    *cell = mix(*cell, position);
}

/// Its code does not show it to be short, so the CPU queues it for a worker.
#[kernel]
fn link_in_a_loop(_: usize, rounds: u32, position: u32, cell: &mut u32) {
    for _ in 0..rounds {
        *cell = mix(*cell, position);
    }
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

impl Pattern {
    pub const ALL: [Self; 2] = [Self::Chain, Self::Stencil];

    /// Of its benchmarks in stream mode, in graph mode and recorded.
    pub fn names(self) -> [&'static str; 3] {
        match self {
            Self::Chain => ["task_chain", "task_chain/graph", "task_chain/recorded"],
            Self::Stencil => [
                "task_stencil",
                "task_stencil/graph",
                "task_stencil/recorded",
            ],
        }
    }

    pub fn work(self) -> &'static str {
        match self {
            Self::Chain => "a task of a chain",
            Self::Stencil => "a task of a stencil 8 wide",
        }
    }

    fn task(self, position: u32) -> Task {
        let cell = position as usize % (2 * WIDTH);
        let other_row = if cell < WIDTH { WIDTH } else { 0 };
        let beside = |offset| other_row + (cell + offset) % WIDTH;
        match self {
            Self::Chain => Task::Link { position },
            Self::Stencil => Task::Blend([beside(WIDTH - 1), beside(0), beside(1), cell]),
        }
    }
}

/// How a batch reaches the device.
#[derive(Clone, Copy)]
pub enum Submission {
    /// It is submitted task by task in this mode, and flushed.
    Tasks(Mode),
    /// It is recorded once, and replayed.
    Recorded,
    /// As in stream mode, but no link of a chain can run during its submission.
    Queued,
}

fn first_values() -> Vec<u32> {
    random(2 * WIDTH, 1, any_word)
}

/// A repeat is one task.
#[derive(Clone, Copy)]
pub struct Tasks {
    pattern: Pattern,
    submission: Submission,
    /// The tasks of a batch.
    batch: u32,
    batches: u32,
}

impl Tasks {
    fn new(pattern: Pattern, submission: Submission, (batch, batches): (u32, u32)) -> Self {
        Self {
            pattern,
            submission,
            batch,
            batches,
        }
    }

    /// This many tasks of the stencil, one after another in stream mode.
    pub fn stream(tasks: u32) -> Self {
        let submission = Submission::Tasks(Mode::Stream);
        Self::new(Pattern::Stencil, submission, (tasks, 1))
    }

    fn batch(self) -> impl Iterator<Item = Task> {
        (0..self.batch).map(move |position| self.pattern.task(position))
    }

    fn submit(self, ctx: &Context, cells: &[Data<u32>]) -> warploom::Result<()> {
        self.batch().try_for_each(|task| match task {
            Task::Link { position } if matches!(self.submission, Submission::Queued) => {
                ctx.parallel_for(1, link_in_a_loop(1, position, &cells[0]))
            }
            Task::Link { position } => ctx.parallel_for(1, link(position, &cells[0])),
            Task::Blend(used) => {
                let [left, middle, right, cell] = used.map(|cell| &cells[cell]);
                ctx.parallel_for(1, blend(left, middle, right, cell))
            }
        })
    }
}

impl Problem for Tasks {
    type Value = u32;

    fn race(&self) -> Race {
        Race::of(self.batch * self.batches)
    }

    fn solve(&self, ctx: &Context, drive: impl FnOnce(Work<'_>) -> Result<()>) -> Result<Vec<u32>> {
        let mut side = Side::new(ctx.place(), *self)?;
        drive(&mut |tasks| side.run(tasks))?;
        side.output()
    }

    fn check(&self, found: &[u32]) -> Result<()> {
        let mut cells = first_values();
        for task in (0..self.race().total_repeats() / self.batch).flat_map(|_| self.batch()) {
            match task {
                Task::Link { position } => cells[0] = mix(cells[0], position),
                Task::Blend([left, middle, right, cell]) => {
                    cells[cell] = mix(mix(cells[left], cells[middle]), cells[right]);
                }
            }
        }
        let expected = Vec::from_iter(cells.into_iter().map(f64::from));
        check("a cell", found, &expected, 0.0)
    }
}

struct Side {
    ctx: Context,
    tasks: Tasks,
    cells: Vec<Data<u32>>,
    recording: Option<warploom::Recording>,
}

impl Side {
    fn new(place: &Place, tasks: Tasks) -> Result<Self> {
        let mode = match tasks.submission {
            Submission::Tasks(mode) => mode,
            Submission::Recorded | Submission::Queued => Mode::Stream,
        };
        let ctx = Context::builder().place(place.clone()).mode(mode).build()?;
        let cells = Vec::from_iter(first_values().into_iter().map(|value| ctx.scalar(value)));
        let recording = match tasks.submission {
            Submission::Tasks(_) | Submission::Queued => None,
            Submission::Recorded => Some(ctx.record(|ctx| tasks.submit(ctx, &cells))?),
        };
        Ok(Self {
            ctx,
            tasks,
            cells,
            recording,
        })
    }
}

impl Rival<u32> for Side {
    fn run(&mut self, tasks: u32) -> Result<()> {
        for _ in 0..tasks / self.tasks.batch {
            if let Some(recording) = &self.recording {
                recording.replay()?;
            } else {
                self.tasks.submit(&self.ctx, &self.cells)?;
                self.ctx.flush()?;
            }
        }
        Ok(self.ctx.finish()?)
    }

    fn output(self) -> Result<Vec<u32>> {
        Ok(self.cells.iter().map(Data::get).collect::<Result<_, _>>()?)
    }
}

pub fn against_stream(
    ctx: &Context,
    size: Size,
    pattern: Pattern,
    ours: Submission,
) -> Result<Times> {
    let [ours, peer] = [ours, Submission::Tasks(Mode::Stream)]
        .map(|submission| Tasks::new(pattern, submission, size.pick(FULL, SMALL)));
    ours.against(ctx, Side::new(ctx.place(), peer)?)
}

pub fn against_pocl(ctx: &Context, size: Size, pattern: Pattern) -> Result<Times> {
    against_pocl_as(Submission::Tasks(Mode::Stream), ctx, size, pattern)
}

pub fn queued_against_pocl(ctx: &Context, size: Size) -> Result<Times> {
    against_pocl_as(Submission::Queued, ctx, size, Pattern::Chain)
}

fn against_pocl_as(ours: Submission, ctx: &Context, size: Size, pattern: Pattern) -> Result<Times> {
    let problem = Tasks::new(pattern, ours, size.pick((256, 10), SMALL));
    let peer = pocl::TinyTasks::prepare(&first_values(), &Vec::from_iter(problem.batch()))?;
    problem.against(ctx, peer)
}

pub fn against_cuda_graph(ctx: &Context, size: Size, pattern: Pattern) -> Result<Times> {
    let problem = Tasks::new(pattern, Submission::Recorded, size.pick((256, 200), SMALL));
    let peer = bare::Graph::build(ctx, &first_values(), &Vec::from_iter(problem.batch()))?;
    problem.against(ctx, peer)
}

pub fn against_cudastf(ctx: &Context, size: Size, pattern: Pattern) -> Result<Times> {
    let workload = match pattern {
        Pattern::Chain => "chain_on_streams",
        Pattern::Stencil => "stencil_on_streams",
    };
    against_cudastf_in(Mode::Stream, ctx, size, pattern, workload)
}

pub fn against_cudastf_graph(ctx: &Context, size: Size, pattern: Pattern) -> Result<Times> {
    let workload = match pattern {
        Pattern::Chain => "chain_on_graphs",
        Pattern::Stencil => "stencil_on_graphs",
    };
    against_cudastf_in(Mode::Graph, ctx, size, pattern, workload)
}

fn against_cudastf_in(
    mode: Mode,
    ctx: &Context,
    size: Size,
    pattern: Pattern,
    workload: &str,
) -> Result<Times> {
    let problem = Tasks::new(pattern, Submission::Tasks(mode), size.pick(FULL, SMALL));
    let cells = first_values();
    let inputs = [cast_slice(&cells), bytes_of(&problem.batch)];
    problem.against(ctx, Program::Cudastf.start(ctx, workload, &inputs)?)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::benchmarks::problem::assert_right_alone;

    #[test]
    fn cells_that_are_mixed_up_are_caught() {
        assert_right_alone(&Tasks::stream(32), |cells| cells.swap(3, 11));
    }
}
