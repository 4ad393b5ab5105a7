//! Puts together the launches that one call makes on the places of a grid.
//!
//! Each argument is either *shared*, as one range in a memory that all the places reach, or each
//! place's *own*, in its own memory. Launches that write nothing shared and do not meet are ordinary
//! tasks. Any others are a [`Gang`].

use std::sync::Arc;

use warploom_ir::Access;

use super::{Launched, Planner};
use crate::call::{ArgumentKind, Bound, DataArgument, Extent, Role, Start};
use crate::flow::{Gang, Kernel, Site, Task, Togetherness};
use crate::front::Sharers;
use crate::{Error, ErrorKind, Result};

pub(super) struct Spread<'a> {
    planner: Planner<'a>,
    call: Bound,
    /// For each use of a launch.
    is_shared: Vec<bool>,
    launches: Vec<Task>,
    later: Vec<Task>,
    /// That of the first place.
    kernel: Option<Arc<Kernel>>,
}

impl DataArgument {
    /// Whether every place is given all of it, in the place's own memory.
    pub(super) fn is_copied_whole(&self) -> bool {
        match self.role {
            Role::Reduce(..) => true,
            Role::Plain(Access::Read) if self.is_replicated || self.extent == Extent::One => true,
            Role::Plain(_) | Role::Atomic => self.part.bytes() == 0,
        }
    }
}

impl<'a> Planner<'a> {
    pub(super) fn spread(self, call: Bound) -> Spread<'a> {
        Spread {
            planner: self,
            is_shared: call
                .data()
                .map(|(_, data)| !data.is_copied_whole())
                .collect(),
            call,
            launches: Vec::new(),
            later: Vec::new(),
            kernel: None,
        }
    }
}

impl Spread<'_> {
    /// Makes a data argument each place's own.
    pub fn unshare(&mut self, argument: usize) {
        self.is_shared[argument] = false;
    }

    /// Adds the launch that `plan` makes of the call on one site.
    pub fn add(
        &mut self,
        site: &Arc<Site>,
        plan: impl FnOnce(Planner<'_>, Bound) -> Result<Launched>,
    ) -> Result<()> {
        let Launched {
            kernel,
            launch,
            later,
        } = plan(self.planner.on(site), self.call.clone())?;
        if self.launches.is_empty() {
            let extras = kernel
                .wants
                .buffers
                .iter()
                .map(|extra| extra.sharers == Sharers::Launch);
            let ordering = self.call.ordering.iter().map(|used| used.part.bytes() > 0);
            self.is_shared.extend(extras.chain(ordering));
        }
        self.kernel.get_or_insert(kernel);
        self.launches.extend(launch);
        self.later.extend(later);
        // Later places add to this one's totals, in order, so the tree is still fixed.
        for argument in &mut self.call.arguments {
            if let ArgumentKind::Data(DataArgument {
                role: Role::Reduce(_, start),
                ..
            }) = &mut argument.kind
            {
                *start = Start::OldContents;
            }
        }
        Ok(())
    }

    /// Each place drains a queue of its own, and knows nothing of the others' progress.
    fn check_offspring(&self, together: Togetherness) -> Result<()> {
        let offspring = (self.kernel.as_ref()).and_then(|kernel| kernel.wants.offspring.as_ref());
        let problem = match offspring {
            Some(_) if together == Togetherness::Meeting => {
                "places that meet at a barrier cannot launch kernels; use par for them"
            }
            Some(offspring) if offspring.root_has_continuation => {
                "its continuation would have to wait for several places; run it on one, or submit \
                 the continuation as the next task"
            }
            _ => return Ok(()),
        };
        let (name, place) = (self.call.name(), &self.planner.site.place);
        let message = format!("cannot run `{name}` on {place}: {problem}");
        Err(Error::new(ErrorKind::Unsupported, message))
    }

    pub fn finish(mut self, together: Togetherness) -> Result<Vec<Task>> {
        self.check_offspring(together)?;
        let (site, Some(first)) = (self.planner.site, self.launches.first()) else {
            return Ok(self.later);
        };
        let shared = first
            .uses
            .iter()
            .zip(&self.is_shared)
            .filter(|(_, is_shared)| **is_shared);
        let peers = site
            .grid
            .as_ref()
            .map_or(Ok(&[][..]), |grid| grid.peers.as_deref());
        let mut is_gang = together == Togetherness::Meeting;
        for (used, _) in shared {
            let peers = peers.map_err(|error| {
                let (kernel, parameter) = (&first.label.name, used.parameter);
                Error::new(
                    error.kind(),
                    format!("cannot give `{parameter}` to `{kernel}`: {error}"),
                )
            })?;
            is_gang |= used.access.writes() || !peers.is_empty();
        }
        if is_gang {
            self.launches = vec![Gang::task(site, self.launches, &self.is_shared, together)];
        }
        self.launches.append(&mut self.later);
        Ok(self.launches)
    }
}
