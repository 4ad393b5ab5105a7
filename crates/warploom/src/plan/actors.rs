//! The kernels that actors need, which are launched outside the flow.

use warploom_hal as hal;

use super::Planner;
use super::extras::Position;
use super::resolve::Request;
use crate::call::Bound;
use crate::front::resident::{Habits, Visit};
use crate::front::{Entry, Grid, Kind, Levels, Spread};
use crate::{Error, ErrorKind, Hierarchy, Result, actor};

/// A group's kernel for one kind of visit, compiled.
pub(crate) struct Visitor {
    pub program: hal::Program,
    /// With zeros for the plan.
    pub params: Vec<u64>,
    /// The size of each buffer that comes after the stores.
    pub scratch_bytes: Vec<usize>,
    /// How many of its blocks the place holds at once.
    pub most_blocks: usize,
    pub habits: Habits,
}

impl Planner<'_> {
    /// It waits for the compile.
    pub fn visitor(
        self,
        call: &Bound,
        threads: Hierarchy,
        actors: usize,
        visit: Visit,
    ) -> Result<Visitor> {
        self.check_data(call)?;
        let name = || call.name().to_owned();
        if threads.depth != 1 {
            let message = format!(
                "cannot spawn `{}` as {threads}: an actor is one block, and there is one for each \
                 state; give only its threads, as in con(32)",
                name()
            );
            return Err(Error::new(ErrorKind::InvalidInput, message));
        }
        let request = Request::new(&name, threads, self.site)?;
        let (block, mut levels) = (request.usual_block(), request.levels());
        levels.kinds[1] = Some(Kind::Con);
        let entry = Entry::Actors {
            block: block.narrow(),
            levels,
            visit,
        };
        let mut call = call.clone();
        call.values
            .resize(call.values.len() + actor::host::plan_layout().scalars(), 0);
        let kernel = self.kernel(&mut call, entry, &request.position())?;
        let program = kernel.program.compiled()?;
        let shared_bytes = kernel.ir.shared_bytes(&call.values);
        let held = self.site.device.occupancy(
            &program,
            self.site.unit.as_ref(),
            kernel.ir.block_size,
            shared_bytes,
        );
        let held = held.map_err(|error| {
            Error::from_device(format_args!("cannot spawn `{}`", call.name()), &error)
        })?;
        // With no level of blocks to give scratch memory to, each is one that a reduction has for each block.
        let scratch = kernel
            .wants
            .buffers
            .iter()
            .map(|wanted| wanted.element_size * actors);
        Ok(Visitor {
            program,
            params: call.values,
            scratch_bytes: scratch.collect(),
            most_blocks: held.processors as usize * held.blocks_per_processor as usize,
            habits: kernel.wants.habits,
        })
    }

    /// A thread kernel for one block, which wants nothing but its arguments. It waits for the compile.
    pub fn one_block_program(self, mut call: Bound, threads: usize) -> Result<hal::Program> {
        let entry = Entry::Threads {
            block: [threads as u32, 1, 1],
            grid: Grid::Row,
            levels: Levels::plain(Spread::One),
        };
        self.kernel(&mut call, entry, &Position::default())?
            .program
            .compiled()
    }
}
