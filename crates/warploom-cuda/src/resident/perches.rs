//! The streams that only resident launches use.
//!
//! Making a stream can wait for the resident launches, which may be waiting for the very one that needs
//! it. So a place gets all of its streams as soon as it and a resident kernel are both known.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use warploom_hal::Result;

use crate::codegen::COMMONS_BYTES;
use crate::device::CudaDevice;
use crate::driver::{Allocation, Green, Stream};

const DEVICE_PERCHES: usize = 64;
const GREEN_PERCHES: usize = 8;

/// How long a launch that no longer asks for a stream keeps its place in the line.
const PLACE_IN_LINE: Duration = Duration::from_millis(100);

/// Launches do not share a line of the cache.
const STRIDE_BYTES: usize = COMMONS_BYTES.next_multiple_of(128);

/// The streams of the whole device or of a green context, and words of device memory for each.
#[derive(Debug)]
struct Roost {
    streams: Vec<Stream>,
    is_taken: Vec<AtomicBool>,
    commons: Allocation,
    /// The launches that are waiting for a stream, first come first, and when each last asked.
    line: Mutex<Vec<(u64, Instant)>>,
}

impl Roost {
    fn new(device: &CudaDevice, green: Option<Green>) -> Result<Self> {
        let count = green.map_or(DEVICE_PERCHES, |_| GREEN_PERCHES);
        Ok(Self {
            streams: Stream::urgent(device.context.enter()?, green, count)?,
            is_taken: (0..count).map(|_| AtomicBool::new(false)).collect(),
            commons: (device.scheduler).zeroed(&device.allocator, count * STRIDE_BYTES)?,
            line: Mutex::default(),
        })
    }

    /// Each lease ends, and a launch that starts again then goes behind those that are waiting.
    fn take(&self, launch: u64) -> Option<usize> {
        let mut line = self.line.lock();
        line.retain(|&(who, asked)| who == launch || asked.elapsed() < PLACE_IN_LINE);
        let position = line.iter().position(|&(who, _)| who == launch);
        let position = position.unwrap_or_else(|| {
            line.push((launch, Instant::now()));
            line.len() - 1
        });
        let is_free = |&number: &usize| !self.is_taken[number].load(Ordering::Acquire);
        let Some(number) = (0..self.streams.len()).filter(is_free).nth(position) else {
            line[position].1 = Instant::now();
            return None;
        };
        line.remove(position);
        self.is_taken[number].store(true, Ordering::Relaxed);
        Some(number)
    }
}

/// One stream of a roost, with its words.
#[derive(Debug)]
pub(super) struct Perch {
    roost: Arc<Roost>,
    number: usize,
    has_left: AtomicBool,
}

impl Perch {
    pub fn stream(&self) -> &Stream {
        &self.roost.streams[self.number]
    }

    pub fn commons(&self) -> u64 {
        self.roost.commons.address + (self.number * STRIDE_BYTES) as u64
    }

    /// Lets another launch have it.
    pub fn leave(&self) {
        if !self.has_left.swap(true, Ordering::Relaxed) {
            self.roost.is_taken[self.number].store(false, Ordering::Release);
        }
    }
}

impl Drop for Perch {
    fn drop(&mut self) {
        self.leave();
    }
}

#[derive(Debug)]
struct Place {
    green: Option<Green>,
    roost: Option<Arc<Roost>>,
}

/// Those of one device.
#[derive(Debug)]
pub(crate) struct Perches {
    places: Mutex<Vec<Place>>,
    /// Whether a resident kernel has been compiled.
    are_wanted: AtomicBool,
}

impl Perches {
    pub fn new() -> Self {
        let (green, roost) = (None, None);
        Self {
            places: Mutex::new(vec![Place { green, roost }]),
            are_wanted: AtomicBool::new(false),
        }
    }

    pub fn note_kernel(&self, device: &CudaDevice) -> Result<()> {
        self.are_wanted.store(true, Ordering::SeqCst);
        self.provide(device)
    }

    pub fn note_green(&self, device: &CudaDevice, green: Green) -> Result<()> {
        let (mut places, green) = (self.places.lock(), Some(green));
        if places.iter().all(|place| place.green != green) {
            places.push(Place { green, roost: None });
        }
        drop(places);
        match self.are_wanted.load(Ordering::SeqCst) {
            true => self.provide(device),
            false => Ok(()),
        }
    }

    /// The lock is not held meanwhile, as launches that have parked may have to start again.
    fn provide(&self, device: &CudaDevice) -> Result<()> {
        let first_bare = || {
            let places = self.places.lock();
            let index = places.iter().position(|place| place.roost.is_none())?;
            Some((index, places[index].green))
        };
        while let Some((index, green)) = first_bare() {
            let roost = Arc::new(Roost::new(device, green)?);
            (self.places.lock()[index].roost).get_or_insert_with(|| Arc::clone(&roost));
        }
        Ok(())
    }

    /// Gives none if they are all taken, or are kept for launches that have waited longer. `launch` is
    /// the same number each time that one asks.
    pub(super) fn take(&self, green: Option<Green>, launch: u64) -> Option<Perch> {
        let of_place = |place: &Place| place.roost.clone().filter(|_| place.green == green);
        let roost = self.places.lock().iter().find_map(of_place);
        let roost = roost.expect("the kernel and the unit are this device's");
        Some(Perch {
            number: roost.take(launch)?,
            roost,
            has_left: AtomicBool::new(false),
        })
    }
}
