//! How many blocks of a kernel a place holds at once, for kernels of ours and foreign ones alike.

use std::sync::Arc;

use warploom_hal as hal;
use warploom_ir::WARP;

use super::Planner;
use super::resolve::Request;
use crate::flow::{Program, Site, Task};
use crate::hierarchy::Extent;
use crate::{Error, ErrorKind, Hierarchy, Plan, Result};

/// How many blocks of a kernel can be running at once on a place. It comes from
/// [`Context::occupancy`](crate::Context::occupancy).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Occupancy {
    /// The threads in each.
    pub block_size: usize,
    /// The most on each SM, or for each of the CPU's workers. It is 0 if one is too large to run.
    pub blocks_per_processor: usize,
    /// The SMs or workers of the place.
    pub processors: usize,
}

impl Occupancy {
    /// The most on the whole place. That is its largest cooperative grid, and the smallest that fills it.
    #[must_use]
    pub fn blocks(&self) -> usize {
        self.blocks_per_processor * self.processors
    }
}

/// A call that has a hierarchy of threads: a [`KernelCall<Thread>`](crate::KernelCall), or a
/// [`ForeignCall`](crate::cuda::ForeignCall).
///
/// It is sealed: only Warploom implements it.
pub trait ThreadCall {
    /// Other crates cannot name `Subject`, which seals the trait.
    #[doc(hidden)]
    fn __subject(&self) -> Subject<'_>;
}

/// What a [`ThreadCall`] is.
pub struct Subject<'a>(pub(crate) &'a dyn Resolvable);

pub(crate) trait Resolvable {
    fn name(&self) -> String;

    /// Whether asking for the occupancy of many sizes of block is cheap enough for each launch.
    fn is_compiled_once(&self) -> bool;

    /// What a launch of it submits.
    fn tasks(&self, planner: Planner<'_>, hierarchy: Hierarchy) -> Result<Vec<Task>>;

    /// Its program for a block on one of the request's sites, and the shared memory that that takes.
    fn program(
        &self,
        planner: Planner<'_>,
        request: &Request<'_>,
        block: Extent,
    ) -> Result<(Arc<Program>, usize)>;
}

impl Planner<'_> {
    pub fn resolve(self, subject: &dyn Resolvable, request: &Request<'_>) -> Result<Plan> {
        let block = match request.width(0) {
            None if subject.is_compiled_once() => {
                Extent::new(&[self.best(subject, request)?.block_size])
            }
            _ => request.usual_block(),
        };
        request.resolve(block, |number| {
            self.on(&request.sites[number])
                .held(subject, request, block)
        })
    }

    /// With `Auto` threads, this finds the best size of block.
    pub fn occupancy(self, subject: &dyn Resolvable, hierarchy: Hierarchy) -> Result<Occupancy> {
        let name = || subject.name();
        let request = Request::new(&name, hierarchy, self.single("find an occupancy")?)?;
        match request.width(0) {
            Some(block) => self.occupancy_of(subject, &request, block),
            None => self.best(subject, &request),
        }
    }

    /// The largest block among those that keep the most threads running.
    fn best(self, subject: &dyn Resolvable, request: &Request<'_>) -> Result<Occupancy> {
        let most = self.site.device.info().limits.block_size as usize;
        let sizes = std::iter::successors(Some(WARP), |size| {
            Some(size * 2).filter(|&size| size <= most)
        });
        let blocks = sizes.map(|size| Extent::new(&[size]));
        // Their compiles overlap. One that cannot be built is refused again below.
        blocks
            .clone()
            .for_each(|block| drop(subject.program(self, request, block)));
        let each = blocks.map(|block| self.occupancy_of(subject, request, block));
        let threads = |found: &Result<Occupancy>| {
            found
                .as_ref()
                .ok()
                .map(|found| found.block_size * found.blocks())
        };
        each.max_by_key(threads).expect("a block holds a warp")
    }

    fn occupancy_of(
        self,
        subject: &dyn Resolvable,
        request: &Request<'_>,
        block: Extent,
    ) -> Result<Occupancy> {
        let held = self.held(subject, request, block)?;
        Ok(Occupancy {
            block_size: block.count() as usize,
            blocks_per_processor: held.blocks_per_processor as usize,
            processors: held.processors as usize,
        })
    }

    /// Waits for the kernel's compile.
    fn held(
        self,
        subject: &dyn Resolvable,
        request: &Request<'_>,
        block: Extent,
    ) -> Result<hal::Occupancy> {
        let ((program, shared_bytes), site) = (subject.program(self, request, block)?, self.site);
        let (program, threads) = (program.compiled()?, block.count() as u32);
        let held = site
            .device
            .occupancy(&program, site.unit.as_ref(), threads, shared_bytes);
        held.map_err(|error| {
            let doing = format!(
                "cannot find the occupancy of `{}` on {}",
                subject.name(),
                site.place
            );
            Error::from_device(doing, &error)
        })
    }
}

impl<'a> Planner<'a> {
    /// The site, unless it is a grid, on which `doing` is refused.
    pub fn single(self, doing: &str) -> Result<&'a Arc<Site>> {
        if self.site.grid.is_none() {
            return Ok(self.site);
        }
        let message = format!(
            "cannot {doing} on the grid {}; choose one of its places with `on`",
            self.site.place
        );
        Err(Error::new(ErrorKind::Unsupported, message))
    }
}
