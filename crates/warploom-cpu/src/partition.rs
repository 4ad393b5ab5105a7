//! Divides the workers into sets, which are to the CPU what green contexts are to a GPU.
//!
//! Each set that is used gets that many threads of its own. So the parts of one cut never wait for
//! each other's workers, and where there are more parts than cores the system shares those out.

use std::num::NonZero;

use warploom_hal::{Cut, Error, Parts, Result, Share};

use crate::Settings;

/// How many multiprocessors a worker counts as.
const PROCESSORS_PER_WORKER: u32 = 8;

/// As many multiprocessors as the most workers that can be asked for.
const MAX_PROCESSORS: u32 = PROCESSORS_PER_WORKER * u16::MAX as u32;

/// The most parts that one split gives: far more than any GPU does.
const MAX_PARTS: u32 = 1024;

/// What a cut gives of the share of the CPU that `path` leads to.
pub fn partition(settings: &Settings, path: &[Share], cut: Cut) -> Result<Parts> {
    let workers = Team::find(settings.worker_count(), path)?.workers.get() as u32;
    let processors = divide(workers, cut)?;
    Ok(Parts {
        left_over: workers.saturating_sub(processors.iter().sum()),
        processors,
    })
}

/// A share of the CPU.
#[derive(PartialEq, Eq, Hash)]
pub(crate) struct Team {
    /// The way to it, less the steps that leave a share whole.
    path: Vec<Share>,
    pub workers: NonZero<usize>,
}

impl Team {
    /// Follows `path` from a whole CPU with this many workers.
    pub fn find(workers: NonZero<usize>, path: &[Share]) -> Result<Self> {
        let whole = Self {
            path: Vec::new(),
            workers,
        };
        path.iter().copied().try_fold(whole, Self::narrow)
    }

    fn narrow(mut self, share: Share) -> Result<Self> {
        let (cut, number) = match share {
            Share::Part(cut, number) => (cut, number),
            Share::Stream(address) => {
                return Err(Error::Invalid(format!(
                    "the CPU cannot run work on the CUDA stream {address:#x}"
                )));
            }
        };
        let workers = self.workers.get() as u32;
        let sizes = divide(workers, cut)?;
        let Some(&size) = sizes.get(number as usize) else {
            let last = sizes.len() - 1;
            return Err(Error::Invalid(format!(
                "there is no part {number} of {workers} CPU workers: the last is part {last}"
            )));
        };
        if sizes != [workers] {
            self.path.push(share);
            self.workers = NonZero::new(size as usize).expect("a part has a worker");
        }
        Ok(self)
    }
}

/// The workers of each part.
fn divide(workers: u32, cut: Cut) -> Result<Vec<u32>> {
    match cut {
        Cut::Streams => Ok(vec![workers]),
        Cut::Green(processors @ 1..=MAX_PROCESSORS) => {
            let size = processors.div_ceil(PROCESSORS_PER_WORKER).min(workers);
            Ok(vec![size; (workers / size) as usize])
        }
        Cut::Green(processors) => Err(Error::Invalid(format!(
            "a green context on the CPU has 1 to {MAX_PROCESSORS} multiprocessors, not {processors}"
        ))),
        Cut::Split(parts @ 1..=MAX_PARTS) => {
            let size = |part| (workers / parts + u32::from(part < workers % parts)).max(1);
            Ok((0..parts).map(size).collect())
        }
        Cut::Split(parts) => Err(Error::Invalid(format!(
            "the CPU splits into 1 to {MAX_PARTS} parts, not {parts}"
        ))),
    }
}
