//! The tasks of a `launch`.

use std::sync::Arc;

use super::Planner;
use super::extras::Position;
use super::occupancy::{Resolvable, Subject, ThreadCall};
use super::resolve::Request;
use crate::call::Bound;
use crate::flow::{Program, Task};
use crate::front::{Entry, Grid};
use crate::hierarchy::Extent;
use crate::{Hierarchy, KernelCall, Result, Thread};

impl Request<'_> {
    fn entry(&self, block: Extent) -> Entry {
        Entry::Threads {
            block: block.narrow(),
            grid: self.grid(),
            levels: self.levels(),
        }
    }

    /// The values that the entry adds to the call's own.
    fn values(&self) -> impl Iterator<Item = u64> {
        let cuboid = self.width(1).filter(|_| self.grid() == Grid::Cuboid);
        cuboid
            .into_iter()
            .flat_map(|blocks| blocks.lens)
            .map(|len| len as u64)
    }

    /// That of the first place, before any block is dealt.
    pub(super) fn position(&self) -> Position {
        Position {
            places: self.sites.len() as u64,
            scratch: self
                .hierarchy
                .levels
                .map(|level| level.and_then(|l| l.scratch).unwrap_or(0)),
            concurrency: self.concurrency(),
            ..Position::default()
        }
    }
}

impl ThreadCall for KernelCall<Thread> {
    fn __subject(&self) -> Subject<'_> {
        Subject(&self.bound)
    }
}

impl Resolvable for Bound {
    fn name(&self) -> String {
        Self::name(self).to_owned()
    }

    fn is_compiled_once(&self) -> bool {
        false
    }

    fn tasks(&self, planner: Planner<'_>, hierarchy: Hierarchy) -> Result<Vec<Task>> {
        planner.threads(hierarchy, self.clone())
    }

    fn program(
        &self,
        planner: Planner<'_>,
        request: &Request<'_>,
        block: Extent,
    ) -> Result<(Arc<Program>, usize)> {
        let mut call = self.clone();
        call.values.extend(request.values());
        let kernel = planner.kernel(&mut call, request.entry(block), &request.position())?;
        Ok((
            Arc::clone(&kernel.program),
            kernel.ir.shared_bytes(&call.values),
        ))
    }
}

impl Planner<'_> {
    pub fn threads(self, hierarchy: Hierarchy, mut call: Bound) -> Result<Vec<Task>> {
        self.check_data(&call)?;
        let callee = call.callee;
        let name = move || Bound::name_of(callee).to_owned();
        let request = Request::new(&name, hierarchy, self.site)?;
        let plan = self.resolve(&call, &request)?;
        let (entry, mut position) = (request.entry(plan.width(0)), request.position());
        position.all_blocks = plan.blocks.iter().map(|(_, blocks)| blocks).sum();
        call.values.extend(request.values());
        if let [only] = request.sites {
            return self
                .on(only)
                .tasks(call, entry, position.all_blocks, &mut position);
        }
        let mut spread = self.spread(call);
        for (site, &(_, blocks)) in request.sites.iter().zip(&plan.blocks) {
            if blocks > 0 || position.all_blocks == 0 && position.place == 0 {
                spread.add(site, |planner, call| {
                    planner.launch(call, entry, blocks, &mut position)
                })?;
            }
            position.first_block += blocks;
            position.place += 1;
        }
        spread.finish(request.togetherness())
    }
}
