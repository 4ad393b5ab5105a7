//! The places that a flow has opened.

use std::sync::Arc;

use warploom_hal::{self as hal, Device, Unit};

use super::memory::{Memory, MemoryId};
use super::{Flow, exit};
use crate::place::{DeviceName, Single};
use crate::{Error, ErrorKind, Place, Result};

pub(crate) type Opener = Box<dyn Fn(DeviceName) -> Result<Arc<dyn Device>> + Send + Sync>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct SiteId(pub usize);

/// An open place. A grid has the device of its first member, which makes its copies.
#[derive(Clone)]
pub(crate) struct Site {
    pub place: Place,
    pub name: DeviceName,
    pub device: Arc<dyn Device>,
    /// None for a whole device.
    pub unit: Option<Unit>,
    pub processors: u32,
    /// How many can be running at once.
    pub most_launches: usize,
    pub grid: Option<Grid>,
    pub(super) id: SiteId,
    /// That of the whole device. Sites with the same one can wait for each other's events.
    pub(super) device_id: SiteId,
    /// The first site that runs the same programs as this one.
    pub(super) programs_of: SiteId,
    /// A grid's is one that all its members can reach.
    pub(super) memory: MemoryId,
    /// The most bytes that one task may use there.
    pub(super) limit: usize,
}

#[derive(Clone)]
pub(crate) struct Grid {
    pub members: Vec<Arc<Site>>,
    /// The devices that its memory is spread over. There are none if its members have one memory, and
    /// this is an error if they can share none.
    pub peers: Result<Vec<usize>>,
}

impl Site {
    /// The single sites in it.
    pub fn members(self: &Arc<Self>) -> &[Arc<Self>] {
        self.grid
            .as_ref()
            .map_or(std::slice::from_ref(self), |grid| &grid.members)
    }

    /// The devices that its memory is spread over, if it is.
    pub(super) fn peers(&self) -> &[usize] {
        let peers = self
            .grid
            .as_ref()
            .and_then(|grid| grid.peers.as_deref().ok());
        peers.unwrap_or_default()
    }
}

impl Flow {
    /// Where tasks on `place` run. It is opened at its first use.
    pub fn site(self: &Arc<Self>, place: &Place) -> Result<Arc<Site>> {
        self.find_or_open(&mut self.sites.lock(), place)
    }

    fn find_or_open(
        self: &Arc<Self>,
        sites: &mut Vec<Arc<Site>>,
        place: &Place,
    ) -> Result<Arc<Site>> {
        if let Some(site) = sites.iter().find(|site| site.place == *place) {
            return Ok(Arc::clone(site));
        }
        let mut site = match place.as_single() {
            Some(single) if single.path.is_empty() => self.open_device(sites, single)?,
            Some(single) => self.open_unit(sites, single)?,
            None => self.open_grid(sites, place)?,
        };
        (site.place, site.id) = (place.clone(), SiteId(sites.len()));
        let mut locked = self.lock();
        let is_new_memory = site.memory == MemoryId::NOWHERE;
        if is_new_memory {
            site.memory = MemoryId(locked.memories.len());
        }
        let site = Arc::new(site);
        locked
            .memories
            .extend(is_new_memory.then(|| Memory::of(&site)));
        locked.places.push(place.clone());
        sites.push(Arc::clone(&site));
        Ok(site)
    }

    fn open_device(&self, sites: &[Arc<Site>], single: &Single) -> Result<Site> {
        let (name, id) = (single.device, SiteId(sites.len()));
        let device = (self.options.open)(name)?;
        // Opening it has made its compiler's globals.
        exit::register_handler();
        let asked = self.options.memory_limit.unwrap_or(isize::MAX as usize);
        let (memory, limit) = match device.info().memory {
            hal::Memory::Host => (MemoryId::HOST, asked),
            hal::Memory::Own { bytes } => (MemoryId::NOWHERE, asked.min(bytes)),
        };
        let twin = sites.iter().find(|site| site.name.shares_programs(name));
        Ok(Site {
            place: name.into(),
            name,
            device,
            unit: None,
            processors: single.processors(&self.options.settings)?,
            most_launches: single.most_launches(&self.options.settings)?,
            grid: None,
            id,
            device_id: id,
            programs_of: twin.map_or(id, |twin| twin.programs_of),
            memory,
            limit,
        })
    }

    fn open_unit(self: &Arc<Self>, sites: &mut Vec<Arc<Site>>, single: &Single) -> Result<Site> {
        let whole = self.find_or_open(sites, &single.device.into())?;
        let processors = single.processors(&self.options.settings)?;
        // SAFETY: a place has a stream of the user's only from `Place::cuda_stream`, whose caller
        // vouches for it.
        let unit = unsafe { whole.device.unit(&single.path) }.map_err(|error| {
            Error::from_device(
                format_args!("cannot open a part of {}", whole.place),
                &error,
            )
        })?;
        Ok(Site {
            unit: Some(unit),
            processors,
            most_launches: single.most_launches(&self.options.settings)?,
            ..Site::clone(&whole)
        })
    }

    fn open_grid(self: &Arc<Self>, sites: &mut Vec<Arc<Site>>, place: &Place) -> Result<Site> {
        drop(place.singles()?);
        let members = place.iter().map(|member| self.find_or_open(sites, member));
        let members = members.collect::<Result<Vec<_>>>()?;
        let (mut site, peers) = (Site::clone(&members[0]), peers(place, &members));
        if let Ok(peers @ [_, ..]) = peers.as_deref() {
            let twin = sites
                .iter()
                .find(|twin| twin.peers() == peers && twin.name == site.name);
            site.memory = twin.map_or(MemoryId::NOWHERE, |twin| twin.memory);
            // Each has an equal share of every buffer.
            let times = |peer: &usize| peers.iter().filter(|&other| other == peer).count();
            let shares = members
                .iter()
                .zip(peers)
                .map(|(member, peer)| member.limit / times(peer));
            site.limit = shares
                .min()
                .unwrap_or(0)
                .saturating_mul(peers.len())
                .min(isize::MAX as usize);
        }
        site.unit = None;
        site.grid = Some(Grid { members, peers });
        Ok(site)
    }
}

/// As [`Grid::peers`].
fn peers(place: &Place, members: &[Arc<Site>]) -> Result<Vec<usize>> {
    let first = &members[0];
    if members.iter().all(|member| member.memory == first.memory) {
        return Ok(Vec::new());
    }
    let refuse = |why: String| {
        let message = format!(
            "the places of {place} cannot share one range of memory: {why}; pass what is read as \
             `replicated()`, or use a partitioner with a halo"
        );
        Error::new(ErrorKind::Unsupported, message)
    };
    let peers: Option<Vec<_>> = members
        .iter()
        .map(|m| m.name.as_peer_of(first.name))
        .collect();
    let peers = peers.ok_or_else(|| refuse("they are of different kinds".to_owned()))?;
    let checked = first.device.check_peers(&peers);
    checked
        .map(|()| peers)
        .map_err(|error| refuse(error.to_string()))
}
