//! The shares of a GPU: what each cut gives, and where a path of them leads.
//!
//! The driver's answer to each cut is kept for the life of the process, and so is each green
//! context. One is made only when work is to run on it, or when it is itself cut into more.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;
use warploom_hal::{Cut, Error, Parts, Result, Share};

use crate::driver::{Context, Driver, Gpu, Grain, Green, Multiprocessors, Stream};
use crate::schedule::{DEVICE_STREAMS, GREEN_STREAMS};

/// What a cut gives of a GPU, or of the share of it that `path` leads to. It needs no open device.
///
/// A [`Share::Stream`] is handed to the driver, so it must be one that
/// [`Device::unit`](warploom_hal::Device::unit) would accept.
///
/// # Errors
///
/// [`Unavailable`](Error::Unavailable) if there is no such GPU, or the cut needs green contexts and
/// the driver has none. [`Invalid`](Error::Invalid) if there is no such share, or it is too small.
pub fn partition(ordinal: usize, path: &[Share], cut: Cut) -> Result<Parts> {
    let driver = Driver::get()?;
    let whole = Piece::find(driver, Gpu::find(driver, ordinal)?, path)?;
    let processors: Vec<_> = (whole.cut(cut)?.iter())
        .map(|part| part.multiprocessors)
        .collect();
    Ok(Parts {
        left_over: (whole.multiprocessors).saturating_sub(processors.iter().sum()),
        processors,
    })
}

/// Where a path leads.
#[derive(Clone)]
pub(crate) struct Piece {
    driver: Driver,
    gpu: Gpu,
    extent: Extent,
    pub multiprocessors: u32,
    pub streams: Streams,
}

/// Whose multiprocessors a piece has.
#[derive(Clone)]
enum Extent {
    Gpu,
    Group(Arc<Group>),
    Callers(Green),
}

/// Which streams a piece has.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Streams {
    Pool,
    OneOfPool(usize),
    /// The address of a `CUstream`.
    Callers(usize),
}

/// Multiprocessors that the driver has split off, and their green context once there is one.
struct Group {
    members: Multiprocessors,
    green: Mutex<Option<Green>>,
}

/// The groups of each cut so far, by the GPU and the address of the green context that was cut.
type Cuts = HashMap<(i32, Option<usize>, Cut), Vec<Arc<Group>>>;
static CUTS: LazyLock<Mutex<Cuts>> = LazyLock::new(Mutex::default);

impl Piece {
    pub fn find(driver: Driver, gpu: Gpu, path: &[Share]) -> Result<Self> {
        let whole = Self {
            driver,
            gpu,
            extent: Extent::Gpu,
            multiprocessors: gpu.multiprocessors,
            streams: Streams::Pool,
        };
        let step = |piece: Self, (depth, &share)| match share {
            Share::Part(cut, number) => piece.part(cut, number),
            Share::Stream(address) if depth == 0 => piece.callers_stream(address),
            Share::Stream(_) => Err(Error::Invalid(
                "a caller's stream is no part of another share".to_owned(),
            )),
        };
        path.iter().enumerate().try_fold(whole, step)
    }

    /// Its green context, which is made if need be, or none if it has the whole GPU.
    pub fn green(&self) -> Result<Option<Green>> {
        let group = match &self.extent {
            Extent::Gpu => return Ok(None),
            Extent::Callers(green) => return Ok(Some(*green)),
            Extent::Group(group) => group,
        };
        let mut green = group.green.lock();
        if green.is_none() {
            let current = Context::of(&self.gpu)?.enter()?;
            *green = Some(Green::new(current, &self.gpu, group.members)?);
        }
        Ok(*green)
    }

    fn part(&self, cut: Cut, number: u32) -> Result<Self> {
        let parts = self.cut(cut)?;
        parts.get(number as usize).cloned().ok_or_else(|| {
            let last = parts.len() - 1;
            Error::Invalid(format!("there is no part {number}, only 0 to {last}"))
        })
    }

    fn callers_stream(mut self, address: usize) -> Result<Self> {
        let current = Context::of(&self.gpu)?.enter()?;
        // SAFETY: whoever names a stream vouches for it.
        if let Some(green) = unsafe { Stream::identify(current, self.driver, address) }? {
            self.multiprocessors = green.multiprocessors()?.count();
            self.extent = Extent::Callers(green);
        }
        self.streams = Streams::Callers(address);
        Ok(self)
    }

    /// There is at least one part.
    fn cut(&self, cut: Cut) -> Result<Vec<Self>> {
        let pool = match self.extent {
            Extent::Gpu => DEVICE_STREAMS,
            _ => GREEN_STREAMS,
        };
        let on_stream = |number| Self {
            streams: Streams::OneOfPool(number),
            ..self.clone()
        };
        let on_group = |group: Arc<Group>| Self {
            multiprocessors: group.members.count(),
            extent: Extent::Group(group),
            ..self.clone()
        };
        match (cut, self.streams) {
            (Cut::Streams, Streams::Pool) => Ok((0..pool).map(on_stream).collect()),
            (Cut::Streams | Cut::Split(1), _) => Ok(vec![self.clone()]),
            (_, Streams::Pool) => Ok(self.groups(cut)?.into_iter().map(on_group).collect()),
            _ => Err(Error::Invalid(
                "a stream cannot be divided into green contexts; divide its device".to_owned(),
            )),
        }
    }

    fn groups(&self, cut: Cut) -> Result<Vec<Arc<Group>>> {
        let green = self.green()?;
        let (mut cuts, key) = (
            CUTS.lock(),
            (self.gpu.ordinal, green.map(Green::address), cut),
        );
        if let Some(groups) = cuts.get(&key) {
            return Ok(groups.clone());
        }
        let all = match green {
            Some(green) => green.multiprocessors()?,
            None => Multiprocessors::of(self.driver, &self.gpu)?,
        };
        let split = match cut {
            Cut::Green(least) => groups_of(&all, least)?,
            Cut::Split(parts) => equal_parts(&all, parts)?,
            Cut::Streams => unreachable!("streams share their multiprocessors"),
        };
        let group = |members| {
            let green = Mutex::default();
            Arc::new(Group { members, green })
        };
        let groups = split.into_iter().map(group).collect();
        Ok(cuts.entry(key).or_insert(groups).clone())
    }
}

/// The fine grain costs foreign kernels their large clusters, so it is the second choice.
const GRAINS: [Grain; 2] = [Grain::Clusters, Grain::Fine];

fn groups_of(all: &Multiprocessors, least: u32) -> Result<Vec<Multiprocessors>> {
    let count = all.count();
    if (1..=count).contains(&least) {
        for grain in GRAINS {
            let groups = all.split(least, count / least, grain)?;
            if !groups.is_empty() {
                return Ok(groups);
            }
        }
    }
    Err(Error::Invalid(format!(
        "{count} SMs give no green context of {least}; ask for 1 to {count}"
    )))
}

/// The driver rounds a size up, and then gives fewer groups. So each size is tried, largest first.
fn equal_parts(all: &Multiprocessors, parts: u32) -> Result<Vec<Multiprocessors>> {
    let count = all.count();
    for least in (1..=count.checked_div(parts).unwrap_or(0)).rev() {
        for grain in GRAINS {
            let groups = all.split(least, parts, grain)?;
            if groups.len() == parts as usize {
                return Ok(groups);
            }
        }
    }
    let most = all.split(1, count, Grain::Fine)?.len().max(1);
    Err(Error::Invalid(format!(
        "{count} SMs cannot be split into {parts} green contexts; the driver gives 1 to {most}"
    )))
}
