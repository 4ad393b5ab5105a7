//! OpenCL C on PoCL, as a textbook has it or tuned by a trial.
//!
//! PoCL runs in a process of its own, for two reasons. It reads its work-group method from the
//! environment, once. And conda's build crashes beside conda's lavapipe, which Warploom loads merely
//! by looking for a GPU. A sample is one request, so the pipe adds only its round trip to it.

mod client;
mod install;
mod protocol;
pub mod server;
mod trial;

use anyhow::Result;
use bytemuck::Pod;
use warploom::Context;

use self::client::Method;
use self::client::Pocl;
pub use self::install::absence;
use self::protocol::{Argument, Launch};
pub use self::trial::Tuning;
use super::Rival;
use crate::script::Task;

pub const HISTOGRAM: &str = include_str!("kernels/histogram.cl");
pub const MANDELBROT: &str = include_str!("kernels/mandelbrot.cl");
pub const NBODY: &str = include_str!("kernels/nbody.cl");
pub const REDUCE: &str = include_str!("kernels/reduce.cl");
pub const SAXPY: &str = include_str!("kernels/saxpy.cl");
pub const SGEMM: &str = include_str!("kernels/sgemm.cl");
pub const SPMV: &str = include_str!("kernels/spmv.cl");
pub const STENCIL: &str = include_str!("kernels/stencil.cl");
pub const WARP_REDUCE: &str = include_str!("kernels/warp_reduce.cl");
const TASKS: &str = include_str!("kernels/tasks.cl");

pub fn obstacle(ctx: &Context) -> Option<String> {
    match ctx.place().to_string().as_str() {
        "cpu" | "cpu-interp" => absence(),
        place => Some(format!(
            "it needs the whole CPU, not {place}; use `--place cpu`"
        )),
    }
}

/// The width and the height of a work-group.
pub type Group = [usize; 2];

/// The textbook's size for a launch with one axis, and then others worth a try.
pub const ROWS: &[Group] = &[[256, 1], [64, 1], [1024, 1], [4096, 1]];

/// One launch, and the choices that a trial has for it.
pub struct Job<'a> {
    pub source: &'a str,
    /// Equivalent kernels, of which even the textbook peer takes the fastest.
    pub kernels: &'a [&'a str],
    /// The kernel's first arguments.
    pub buffers: &'a [&'a [u8]],
    /// The bits of the rest.
    pub words: &'a [u32],
    /// The first is the textbook's.
    pub groups: &'a [Group],
    /// How many work-items have work, given the size of a group.
    pub items: &'a dyn Fn(Group) -> [usize; 2],
}

/// A job that is ready to run.
pub struct Prepared {
    pub pocl: Pocl,
    pub group: Group,
    last_buffer: usize,
}

impl Prepared {
    /// The values in the job's last buffer.
    pub fn output<T: Pod>(&mut self) -> Result<Vec<T>> {
        self.pocl.read(self.last_buffer)
    }
}

impl<T: Pod> Rival<T> for Prepared {
    fn run(&mut self, repeats: u32) -> Result<()> {
        self.pocl.run(repeats)
    }

    fn output(mut self) -> Result<Vec<T>> {
        Prepared::output(&mut self)
    }
}

/// Launches of the kernels in `tasks.cl` on one in-order queue, with a buffer for each cell.
pub struct TinyTasks {
    pocl: Pocl,
    cells: usize,
    tasks: u32,
}

impl TinyTasks {
    pub fn prepare(cells: &[u32], tasks: &[Task]) -> Result<Self> {
        let launch = |&task| {
            let (kernel, arguments) = match task {
                Task::Link { position } => (
                    "chain_link",
                    vec![Argument::Word(position), Argument::Buffer(0)],
                ),
                Task::Blend(cells) => ("blend", cells.map(Argument::Buffer).into()),
            };
            Launch {
                kernel: kernel.to_owned(),
                arguments,
                items: [1; 2],
                group: [1; 2],
            }
        };
        let mut pocl = Pocl::start(Method::Loops)?;
        for cell in cells {
            pocl.add_buffer(bytemuck::bytes_of(cell))?;
        }
        pocl.prepare(TASKS, &Vec::from_iter(tasks.iter().map(launch)))?;
        let (cells, tasks) = (cells.len(), tasks.len() as u32);
        Ok(Self { pocl, cells, tasks })
    }
}

impl Rival<u32> for TinyTasks {
    fn run(&mut self, tasks: u32) -> Result<()> {
        self.pocl.run(tasks / self.tasks)
    }

    fn output(mut self) -> Result<Vec<u32>> {
        let cells = (0..self.cells).map(|cell| self.pocl.read(cell));
        Ok(cells.collect::<Result<Vec<_>>>()?.concat())
    }
}
