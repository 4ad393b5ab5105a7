//! The shares of an open device, and how many blocks each holds.

use std::ops::Range;
use std::sync::Arc;

use warploom_hal::{Concurrency, Error, Launch, Occupancy, Result, Share, Unit};

use crate::device::CudaDevice;
use crate::driver::Green;
use crate::parking::Territory;
use crate::partition::{Piece, Streams};
use crate::program::Loaded;
use crate::schedule::DEVICE_LANES;

/// What a [`Unit`] holds.
#[derive(Clone, Debug)]
pub(crate) struct Portion {
    pub lanes: Range<usize>,
    pub green: Option<Green>,
    pub territory: Territory,
}

impl Portion {
    pub fn new(device: &CudaDevice, path: &[Share]) -> Result<Self> {
        let piece = Piece::find(device.driver, device.gpu, path)?;
        let green = piece.green()?;
        let (scheduler, allocator) = (&device.scheduler, &device.allocator);
        let pool = || {
            green.map_or(Ok(DEVICE_LANES), |green| {
                scheduler.green_lanes(allocator, green)
            })
        };
        let lanes = match piece.streams {
            Streams::Pool => pool()?,
            Streams::OneOfPool(number) => {
                let lane = pool()?.start + number;
                lane..lane + 1
            }
            Streams::Callers(address) => scheduler.callers_lane(allocator, address)?,
        };
        if let (Some(green), Streams::Pool | Streams::OneOfPool(_)) = (green, piece.streams) {
            device.perches.note_green(device, green)?;
        }
        Ok(Self {
            lanes,
            green,
            territory: Territory {
                gpu: device.gpu.ordinal,
                path: path.into(),
                multiprocessors: piece.multiprocessors,
            },
        })
    }
}

impl CudaDevice {
    /// That of a unit, or of the whole device.
    pub(crate) fn portion(&self, unit: Option<&Unit>) -> Portion {
        let whole = Portion {
            lanes: DEVICE_LANES,
            green: None,
            territory: Territory {
                gpu: self.gpu.ordinal,
                path: Arc::default(),
                multiprocessors: self.gpu.multiprocessors,
            },
        };
        unit.map_or(whole, |unit| unit.get::<Portion>().clone())
    }

    pub(crate) fn occupancy_of(
        &self,
        program: &Loaded,
        portion: &Portion,
        block_size: u32,
        shared_bytes: usize,
    ) -> Result<Occupancy> {
        let blocks_per_processor = match program.dynamic_shared(block_size, shared_bytes) {
            Some(bytes) => {
                (program.function()).occupancy(self.context.enter()?, block_size, bytes)?
            }
            None => 0,
        };
        Ok(Occupancy {
            processors: portion.territory.multiprocessors,
            blocks_per_processor,
        })
    }

    /// Refuses a launch that cannot go on a lane or in a graph.
    pub(crate) fn check_fit(&self, launch: &Launch, portion: &Portion) -> Result<()> {
        let program: &Loaded = launch.program.get();
        if program.cycles().is_some() {
            let name = program.name();
            return Err(Error::Invalid(format!(
                "`{name}` has cycles, so it runs only as a resident launch"
            )));
        }
        match program.concurrency(launch) {
            Concurrency::Independent => Ok(()),
            Concurrency::Cooperative => self.cooperative_occupancy(launch, portion).map(drop),
        }
    }

    /// Refuses a cooperative launch whose blocks cannot all run at once. The driver would do so with
    /// no numbers, too late if the launch is held, and perhaps not at all in an update of a graph.
    pub(crate) fn cooperative_occupancy(
        &self,
        launch: &Launch,
        portion: &Portion,
    ) -> Result<Occupancy> {
        let program: &Loaded = launch.program.get();
        let (name, ordinal, shape) = (program.name(), self.gpu.ordinal, program.shape(launch));
        if !self.gpu.can_cooperate {
            return Err(Error::Invalid(format!(
                "launch of `{name}` is cooperative, which cuda:{ordinal} does not support"
            )));
        }
        let volume = |extent: [u32; 3]| extent.map(u128::from).iter().product::<u128>();
        let threads = volume(shape.block).try_into().unwrap_or(u32::MAX);
        let occupancy @ Occupancy {
            processors,
            blocks_per_processor: each,
        } = self.occupancy_of(program, portion, threads, shape.shared_bytes as usize)?;
        let (blocks, limit) = (volume(shape.grid), processors * each);
        if blocks <= limit.into() {
            return Ok(occupancy);
        }
        let share = portion.green.map_or("", |_| "its green context on ");
        Err(Error::Invalid(format!(
            "cooperative launch of `{name}` needs {blocks} blocks at once, but {share}cuda:{ordinal} \
             holds {limit} ({processors} SMs x {each})"
        )))
    }
}
