//! Resolves a hierarchy against a kernel and a place. Nothing here touches a device: what it needs to
//! know of one, it is told.

use std::fmt;
use std::sync::Arc;

use warploom_hal::{Concurrency, Occupancy};

use crate::flow::{Site, Togetherness};
use crate::front::{Grid, Levels, Spread};
use crate::hierarchy::Extent;
use crate::{Error, ErrorKind, Hierarchy, Plan, Result, Width};

/// A hierarchy that suits its places, before its blocks are counted.
pub(crate) struct Request<'a> {
    pub name: &'a dyn Fn() -> String,
    pub hierarchy: Hierarchy,
    /// The places that may get blocks.
    pub sites: &'a [Arc<Site>],
}

impl<'a> Request<'a> {
    pub fn new(
        name: &'a dyn Fn() -> String,
        hierarchy: Hierarchy,
        site: &'a Arc<Site>,
    ) -> Result<Self> {
        let all = site.members();
        let sites = if hierarchy.depth == 1 { &all[..1] } else { all };
        let request = Self {
            name,
            hierarchy,
            sites,
        };
        let invalid = |problem| Err(request.refuse(ErrorKind::InvalidInput, problem));
        if hierarchy.depth > hierarchy.levels.len() {
            let depth = hierarchy.depth;
            return invalid(format!("it has {depth} levels, and a launch has at most 3"));
        }
        if let Some(asked) = request
            .width(2)
            .filter(|asked| asked.count() != all.len() as u64)
        {
            let plural = if asked.count() == 1 { "" } else { "s" };
            return invalid(format!(
                "its outermost level is of {} place{plural}, and {} has {}",
                asked.count(),
                site.place,
                all.len()
            ));
        }
        if request.togetherness() == Togetherness::Meeting {
            request.check_meeting()?;
        }
        request
            .width(0)
            .map_or(Ok(()), |block| request.check_block(block))?;
        Ok(request)
    }

    pub fn refuse(&self, kind: ErrorKind, problem: impl fmt::Display) -> Error {
        let (name, hierarchy) = ((self.name)(), self.hierarchy);
        Error::new(
            kind,
            format!("cannot launch `{name}` as {hierarchy}: {problem}"),
        )
    }

    /// Of a level, counted from the innermost, unless that is missing or `Auto`.
    pub fn width(&self, level: usize) -> Option<Extent> {
        self.hierarchy.levels[level]?.width.0
    }

    fn check_meeting(&self) -> Result<()> {
        let first = &self.sites[0];
        self.sites.iter().try_for_each(|site| {
            let times = (self.sites.iter())
                .filter(|other| Arc::ptr_eq(site, other))
                .count();
            let (place, most) = (&site.place, site.most_launches);
            let problem = if !site.name.can_meet(first.name) {
                format!(
                    "{} and {place} cannot meet at a barrier; use par",
                    first.place
                )
            } else if times > most {
                format!(
                    "{times} launches must meet on {place}, which runs {most} at a time; use par, \
                     or repeat it less"
                )
            } else {
                return Ok(());
            };
            Err(self.refuse(ErrorKind::Unsupported, problem))
        })
    }

    fn check_block(&self, block: Extent) -> Result<()> {
        self.sites.iter().try_for_each(|site| {
            let (most, place) = (site.device.info().limits.block_size, &site.place);
            match block.count() {
                0 => Err(self.refuse(
                    ErrorKind::InvalidInput,
                    format!("a block needs from 1 to {most} threads"),
                )),
                threads if threads > most.into() => Err(self.refuse(
                    ErrorKind::Limit,
                    format!("a block on {place} holds at most {most} threads"),
                )),
                _ => Ok(()),
            }
        })
    }

    /// The block that was asked for, or else the one that the devices like.
    pub fn usual_block(&self) -> Extent {
        let usual = self.sites[0].device.info().launch_tuning.block_size;
        self.width(0).unwrap_or(Extent::new(&[usual as usize]))
    }

    pub fn grid(&self) -> Grid {
        match self.width(1).map(|blocks| blocks.lens) {
            None | Some([_, 1, 1]) => Grid::Row,
            Some(_) => Grid::Cuboid,
        }
    }

    pub fn levels(&self) -> Levels {
        let levels = self.hierarchy.levels;
        Levels {
            kinds: levels.map(|level| Some(level?.kind)),
            scratch: levels.map(|level| level.is_some_and(|level| level.scratch.is_some())),
            spread: if self.sites.len() > 1 {
                Spread::Several
            } else {
                Spread::One
            },
        }
    }

    pub fn concurrency(&self) -> Concurrency {
        self.hierarchy.concurrency()
    }

    pub fn togetherness(&self) -> Togetherness {
        match self.levels().places_meet() {
            true => Togetherness::Meeting,
            false => Togetherness::Apart,
        }
    }

    /// Counts each place's blocks. `occupancy` is asked only for a cooperative launch.
    pub fn resolve(
        &self,
        block: Extent,
        occupancy: impl Fn(usize) -> Result<Occupancy>,
    ) -> Result<Plan> {
        let rooms = match self.concurrency() {
            Concurrency::Cooperative => self.rooms(occupancy)?.into_iter().map(Some).collect(),
            Concurrency::Independent => vec![None; self.sites.len()],
        };
        let counts = self.counts(&rooms);
        for ((site, &blocks), room) in self.sites.iter().zip(&counts).zip(&rooms) {
            let (most, place) = (site.device.info().limits.blocks, &site.place);
            if let Some(room) = room.as_ref().filter(|room| blocks > room.blocks) {
                return Err(self.too_crowded(site, blocks, room));
            }
            if blocks > most {
                return Err(self.refuse(
                    ErrorKind::Limit,
                    format!("{place} runs at most {most} blocks at a time"),
                ));
            }
        }
        let blocks = match self.hierarchy.depth {
            3 => counts[0],
            _ => counts.iter().sum(),
        };
        let (mut hierarchy, widths) = (
            self.hierarchy,
            [block.count(), blocks, self.sites.len() as u64],
        );
        for (level, width) in hierarchy.levels.iter_mut().flatten().zip(widths) {
            level.width = Width(level.width.0.or(Some(Extent::new(&[width as usize]))));
        }
        let places = self.sites.iter().map(|site| site.place.clone());
        Ok(Plan {
            hierarchy,
            blocks: places.zip(counts).collect(),
        })
    }

    fn counts(&self, rooms: &[Option<Room>]) -> Vec<u64> {
        let filling = self.sites.iter().zip(rooms).map(|(site, room)| {
            let each = site.device.info().launch_tuning.blocks_per_processor;
            let wanted = u64::from(site.processors) * u64::from(each);
            // With no room at all, asking for one gets the error.
            room.as_ref()
                .map_or(wanted, |room| wanted.min(room.blocks))
                .max(1)
        });
        match (self.hierarchy.depth, self.width(1).map(Extent::count)) {
            (1, _) => vec![1],
            (2, blocks) => {
                let blocks = blocks.unwrap_or_else(|| filling.sum());
                // In proportion, so that what fits in all fits in each.
                let weight = |(site, room): (&Arc<Site>, &Option<Room>)| {
                    u128::from(
                        room.as_ref()
                            .map_or(site.processors.into(), |room| room.blocks)
                            .max(1),
                    )
                };
                let weights = self.sites.iter().zip(rooms).map(weight);
                let (all, mut so_far) = (weights.clone().sum::<u128>(), 0);
                let dealt = |weight: u128| (weight * u128::from(blocks)).div_ceil(all);
                let share = |weight| {
                    so_far += weight;
                    (dealt(so_far) - dealt(so_far - weight)) as u64
                };
                weights.map(share).collect()
            }
            (_, each) => vec![each.or(filling.min()).unwrap_or(1); self.sites.len()],
        }
    }

    /// A GPU may put all of a place's blocks on the processors that it has in common with another. So
    /// each gets the least of the equal shares that its rivals could give it.
    fn rooms(&self, occupancy: impl Fn(usize) -> Result<Occupancy>) -> Result<Vec<Room>> {
        let (numbers, meets) = (
            0..self.sites.len(),
            self.togetherness() == Togetherness::Meeting,
        );
        let single = |number: usize| self.sites[number].place.as_single();
        // Itself among them.
        let rivals = |own: usize| {
            let overlaps = move |&other: &usize| {
                (single(own).zip(single(other))).is_some_and(|(a, b)| !a.is_apart_from(b))
            };
            if meets { numbers.clone() } else { own..own + 1 }.filter(overlaps)
        };
        let share = |number| {
            let (held, sharers) = (occupancy(number)?, rivals(number).count() as u64);
            let blocks =
                u64::from(held.processors) * u64::from(held.blocks_per_processor) / sharers;
            Ok(Room {
                blocks,
                held,
                sharers,
            })
        };
        let shares = numbers.clone().map(share).collect::<Result<Vec<_>>>()?;
        let least = |number| {
            let offered = rivals(number).map(|rival| shares[rival]);
            offered
                .min_by_key(|room| room.blocks)
                .expect("a place overlaps itself")
        };
        Ok(numbers.clone().map(least).collect())
    }

    fn too_crowded(&self, site: &Site, blocks: u64, room: &Room) -> Error {
        let Occupancy {
            processors,
            blocks_per_processor,
        } = room.held;
        let shared = match room.sharers {
            1 => String::new(),
            sharers => format!(", shared by {sharers} places"),
        };
        let advice = if room.blocks == 0 {
            "use smaller blocks"
        } else {
            "use con(Auto)"
        };
        let message = format!(
            "cooperative launch of `{}` needs {blocks} blocks at once, but {} holds {} ({processors} {} x \
             {blocks_per_processor}{shared}); {advice}",
            (self.name)(),
            site.place,
            room.blocks,
            site.name.processors_word(),
        );
        Error::new(ErrorKind::Limit, message)
    }
}

/// How many blocks of a cooperative launch a place can have.
#[derive(Clone, Copy)]
struct Room {
    blocks: u64,
    held: Occupancy,
    /// How many of the launch's places compete for the same processors.
    sharers: u64,
}
