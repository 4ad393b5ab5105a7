//! The settings of a context.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use warploom_hal::Device;

use super::Context;
use crate::actor::{ActorId, Clock};
use crate::flow::{FlowHandle, Opener, Options};
use crate::observe::Observer;
use crate::place::DeviceName;
use crate::settings::{self, Settings};
use crate::{Error, ErrorKind, Place, Result, nested};

/// When a context's tasks are handed to their devices. The results are the same.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Mode {
    /// Each as it is submitted. Prints and parses as `stream`.
    #[default]
    Stream,
    /// Launches are gathered into a graph, until [`flush`](Context::flush), a read, a task that no
    /// graph can hold, or the 1,024th. A batch that has been seen before is not built again. Prints
    /// and parses as `graph`.
    Graph,
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Stream => "stream",
            Self::Graph => "graph",
        })
    }
}

impl FromStr for Mode {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let mut modes = [Self::Stream, Self::Graph].into_iter();
        modes
            .find(|mode| mode.to_string() == name.trim())
            .ok_or_else(|| {
                let message = format!(
                    "unknown mode `{}`; use `stream` or `graph`",
                    name.escape_debug()
                );
                Error::new(ErrorKind::InvalidInput, message)
            })
    }
}

/// The settings of a [`Context`] to come. It comes from [`Context::builder`]. What is not set here
/// comes from the environment.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct ContextBuilder {
    place: Option<Place>,
    mode: Option<Mode>,
    memory_limit: Option<usize>,
    nesting: nested::Limits,
    max_skew: Option<Duration>,
    check_seed: Option<u64>,
    check_memory: Option<usize>,
    check_profile: bool,
}

impl ContextBuilder {
    /// Sets the place, in place of `WARPLOOM_PLACE`.
    pub fn place(mut self, place: Place) -> Self {
        self.place = Some(place);
        self
    }

    /// Sets the mode, in place of `WARPLOOM_MODE`.
    pub fn mode(mut self, mode: Mode) -> Self {
        self.mode = Some(mode);
        self
    }

    /// Sets the most bytes of data that the context keeps on each device, in place of
    /// `WARPLOOM_MEMORY_LIMIT`. By default that is what the device has free.
    ///
    /// To stay within it, the replicas used least recently are evicted to the host. A task whose own
    /// data exceeds it is refused. The CPU works in the host's memory, so only that applies there.
    pub fn memory_limit(mut self, bytes: usize) -> Self {
        self.memory_limit = Some(bytes);
        self
    }

    /// Sets the greatest [depth](crate::Thread::depth) of a nested launch. By default it is 1,024, and
    /// with 0 no kernel may launch a child.
    pub fn max_depth(mut self, depth: u32) -> Self {
        self.nesting.depth = depth;
        self
    }

    /// Sets the most nested launches that a task may have made and not yet begun. By default it is
    /// 65,536, and it may be up to 2^24. The memory of each task that launches grows with it.
    pub fn max_pending(mut self, launches: usize) -> Self {
        self.nesting.pending = launches;
        self
    }

    /// Turns on the [launch history](Context::launch_history), which keeps this many of the latest
    /// records, up to 2^24. Tasks that launch kernels then run one at a time.
    pub fn launch_history(mut self, records: usize) -> Self {
        self.nesting.history = records;
        self
    }

    /// Sets the [skew](Clock::max_skew) that the context's clock allows, and those of its actors.
    pub fn max_skew(mut self, skew: Duration) -> Self {
        self.max_skew = Some(skew);
        self
    }

    /// Sets the order in which the [checker](Place::check) runs places, blocks and warps, in place of
    /// `WARPLOOM_CHECK_SEED`. By default it is 0, with which they go by rank.
    pub fn check_seed(mut self, seed: u64) -> Self {
        self.check_seed = Some(seed);
        self
    }

    /// Sets the most bytes that the checker keeps for one launch, in place of `WARPLOOM_CHECK_MEMORY`.
    /// By default it is 4 GiB. A launch that needs more fails with [`ErrorKind::OutOfMemory`].
    pub fn check_memory(mut self, bytes: usize) -> Self {
        self.check_memory = Some(bytes);
        self
    }

    /// Has the checker keep a [profile](Context::profile).
    pub fn check_profile(mut self) -> Self {
        self.check_profile = true;
        self
    }

    /// Opens the place.
    ///
    /// # Errors
    ///
    /// [`InvalidInput`](ErrorKind::InvalidInput) if a setting is not valid,
    /// [`Unavailable`](ErrorKind::Unavailable) if the place needs a library or a device that this machine
    /// lacks, and [`Io`](ErrorKind::Io) if a file that the environment asks for cannot be written.
    pub fn build(self) -> Result<Context> {
        build_wrapped(self, |_, device| device)
    }
}

/// Builds a context that uses what `wrap` makes of each device that it opens.
pub fn build_wrapped(
    builder: ContextBuilder,
    wrap: impl Fn(&Place, Arc<dyn Device>) -> Arc<dyn Device> + Send + Sync + 'static,
) -> Result<Context> {
    fn or_else<T>(set: Option<T>, read: fn() -> Result<Option<T>>) -> Result<Option<T>> {
        set.map_or_else(read, |value| Ok(Some(value)))
    }
    builder.nesting.check()?;
    let (mut settings, shows_profile) = (Settings::from_environment()?, settings::check_profile()?);
    let check = &mut settings.cpu.check;
    check.seed = or_else(builder.check_seed, settings::check_seed)?.unwrap_or(check.seed);
    check.memory_limit =
        or_else(builder.check_memory, settings::check_memory)?.unwrap_or(check.memory_limit);
    check.profiles = builder.check_profile || shows_profile;
    let mode = or_else(builder.mode, settings::mode)?.unwrap_or_default();
    let memory_limit = or_else(builder.memory_limit, settings::memory_limit)?;
    let (place, tried) = match or_else(builder.place, settings::place)? {
        Some(place) => (place, None),
        None => {
            DeviceName::open_best(&settings).map(|(name, device)| (name.into(), Some(device)))?
        }
    };
    // The first device to be asked for is that of the context's own place.
    let (tried, given) = (Mutex::new(tried), settings.clone());
    let open: Opener = Box::new(move |name| {
        let device = tried.lock().take().map_or_else(|| name.open(&given), Ok)?;
        Ok(wrap(&name.into(), device))
    });
    let options = Options {
        mode,
        memory_limit,
        shown: settings::print()?,
        shows_profile,
        nesting: builder.nesting,
        settings,
        open,
    };
    let observer = Observer::new(settings::dot(), settings::trace())?;
    let clock = Clock::new(ActorId::HOST.number());
    let clock = clock.max_skew(builder.max_skew.unwrap_or(Clock::DEFAULT_SKEW));
    Context::open(FlowHandle::new(options, observer)?, place, clock)
}
