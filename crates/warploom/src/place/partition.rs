//! Dividing places.

use std::fmt;

use warploom_hal::{Cut, Parts, Share};

use super::{MOST_PLACES, Place, Single};
use crate::settings::{self, Settings};
use crate::{Error, ErrorKind, Result};

/// The multiprocessors of a green context, unless something says otherwise.
const GREEN_CONTEXT_SIZE: usize = 8;

/// What to [divide a place](Place::partition) into.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Scope {
    /// Its devices, each once.
    Device,
    /// Green contexts of at least 8 SMs, or as many as `WARPLOOM_GREEN_CONTEXT_SIZE` says. On the CPU
    /// these are sets of workers, each of which counts as 8.
    GreenContext,
    /// Green contexts of at least this many SMs.
    GreenContextOf(usize),
    /// The streams of its pool. The CPU stays whole.
    Stream,
    /// This many green contexts, as large as they can be. On the CPU these are sets of workers, which
    /// share cores only if there are too few.
    Split(usize),
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Device => f.pad("devices"),
            Self::GreenContext => f.pad("green contexts"),
            Self::GreenContextOf(size) => f.pad(&format!("green contexts of {size} SMs")),
            Self::Stream => f.pad("streams"),
            Self::Split(1) => f.pad("1 part"),
            Self::Split(parts) => f.pad(&format!("{parts} parts")),
        }
    }
}

impl Scope {
    /// None if it cuts no device.
    fn cut(self) -> Result<Option<Cut>> {
        let counted = |count: usize| {
            let count = u32::try_from(count).ok().filter(|&count| count > 0);
            count.ok_or_else(|| {
                let message = format!(
                    "cannot divide a place into {self}; give a number from 1 to {}",
                    u32::MAX
                );
                Error::new(ErrorKind::InvalidInput, message)
            })
        };
        Ok(Some(match self {
            Self::Device => return Ok(None),
            Self::GreenContext => {
                let size = settings::green_context_size()?.map(|size| size.get().into());
                Cut::Green(counted(size.unwrap_or(GREEN_CONTEXT_SIZE))?)
            }
            Self::GreenContextOf(size) => Cut::Green(counted(size)?),
            Self::Stream => Cut::Streams,
            Self::Split(parts) => Cut::Split(counted(parts)?),
        }))
    }
}

impl Single {
    fn place(&self) -> Place {
        Place::share(self.device, self.path.iter().copied())
    }

    fn parts(&self, cut: Cut, scope: Scope, settings: &Settings) -> Result<Parts> {
        self.device
            .parts(&self.path, cut, settings)
            .map_err(|error| {
                Error::from_device(
                    format_args!("cannot divide {} into {scope}", self.place()),
                    &error,
                )
            })
    }

    /// How many launches it can have running at once.
    pub(crate) fn most_launches(&self, settings: &Settings) -> Result<usize> {
        match self.device.has_streams() {
            true => Ok(self
                .parts(Cut::Streams, Scope::Stream, settings)?
                .processors
                .len()),
            false => Ok(usize::MAX),
        }
    }

    /// Each stream has all the processors of what it is a stream of.
    pub(crate) fn processors(&self, settings: &Settings) -> Result<u32> {
        let streams = self.device.parts(&self.path, Cut::Streams, settings);
        let opening =
            |error| Error::from_device(format_args!("cannot open {}", self.place()), &error);
        Ok(streams.map_err(opening)?.processors[0])
    }
}

impl Place {
    /// Divides each of its single places, and gives a grid of all the parts, or the part itself if there
    /// is only one. Doing so again gives equal places, and makes no new green context.
    ///
    /// The driver rounds sizes, so ask for each part's [`processors`](Self::processors).
    ///
    /// ```
    /// # use warploom::prelude::*;
    /// let halves = Place::cpu().partition(Scope::Split(2))?;
    /// assert_eq!(halves.to_string(), "[cpu/split2:0, cpu/split2:1]");
    /// assert_eq!(halves.partition(Scope::Device)?, Place::cpu());
    /// # Ok::<(), warploom::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`InvalidInput`](ErrorKind::InvalidInput) for a count of 0 or a grid of over 4,096. Otherwise, why
    /// a device cannot be opened or divided in that way.
    pub fn partition(&self, scope: Scope) -> Result<Self> {
        let (settings, mut all) = (Settings::from_environment()?, Vec::new());
        for single in self.singles()? {
            let Some(cut) = scope.cut()? else {
                let device = Self::from(single.device);
                all.extend((!all.contains(&device)).then_some(device));
                continue;
            };
            let parts = single.parts(cut, scope, &settings)?;
            if parts.processors.len() == 1 && parts.left_over == 0 {
                all.push(single.place());
                continue;
            }
            all.extend((0..parts.processors.len() as u32).map(|number| {
                let path = single.path.iter().copied();
                Self::share(single.device, path.chain([Share::Part(cut, number)]))
            }));
        }
        if all.len() > MOST_PLACES {
            let message = format!(
                "cannot divide {self} into {scope}: that makes {} places, and a grid has at most \
                 {MOST_PLACES}",
                all.len()
            );
            return Err(Error::new(ErrorKind::InvalidInput, message));
        }
        Ok(Self::grid(all))
    }

    /// The SMs, or on the CPU the workers, that it really has. A grid has the sum of its members'.
    pub fn processors(&self) -> Result<usize> {
        let settings = Settings::from_environment()?;
        let each = self
            .singles()?
            .map(|single| Ok(single.processors(&settings)? as usize));
        each.sum()
    }

    /// The SMs or workers that are in none of the parts which [`partition`](Self::partition) gives.
    pub fn left_over(&self, scope: Scope) -> Result<usize> {
        let (settings, singles) = (Settings::from_environment()?, self.singles()?);
        let Some(cut) = scope.cut()? else {
            return Ok(0);
        };
        let each =
            singles.map(|single| Ok(single.parts(cut, scope, &settings)?.left_over as usize));
        each.sum()
    }
}
