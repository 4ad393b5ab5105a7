//! Turns the device's times into the host's.
//!
//! The driver gives only the time between two markers, as an `f32`. So each start is measured from
//! the one before, which keeps the numbers small. As the two clocks drift, it is then moved to lie
//! between the moment when the work was queued and the moment when it was seen to have ended.

use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use warploom_hal::Timing;

use crate::driver::{Current, Marker, Markers, Outcome, Stream};

/// A timed marker, and a moment no later than when the device passes it.
#[derive(Debug)]
pub(super) struct Start {
    marker: Marker,
    instant: Instant,
}

impl Start {
    fn on(stream: &Stream, current: Current, markers: &Arc<Markers>) -> Outcome<Self> {
        let (mut marker, instant) = (markers.take(current)?, Instant::now());
        stream.record(current, &mut marker)?;
        Ok(Self { marker, instant })
    }
}

#[derive(Debug)]
pub(super) struct Stopwatch {
    pub markers: Arc<Markers>,
    /// The last start that was placed.
    anchor: Mutex<Start>,
}

impl Stopwatch {
    pub fn new(current: Current, idle: &Stream) -> Outcome<Self> {
        let markers = Markers::new(current.context, Timing::On);
        let anchor = Mutex::new(Start::on(idle, current, &markers)?);
        idle.synchronize(current)?;
        Ok(Self { markers, anchor })
    }

    pub fn start(&self, current: Current, stream: &Stream) -> Outcome<Start> {
        Start::on(stream, current, &self.markers)
    }

    /// When the device went from `start` to `end`, which it has passed.
    pub fn stop(&self, start: Start, end: &Marker) -> Outcome<Range<Instant>> {
        let mut anchor = self.anchor.lock();
        let seconds = |seconds| Duration::try_from_secs_f64(seconds).unwrap_or_default();
        let (now, lead) = (Instant::now(), start.marker.seconds_since(&anchor.marker)?);
        let length = seconds(end.seconds_since(&start.marker)?).min(now - start.instant);
        // One of the two durations is zero.
        let measured = (anchor.instant + seconds(lead)).checked_sub(seconds(-lead));
        let instant = (measured.unwrap_or(start.instant)).clamp(start.instant, now - length);
        *anchor = Start { instant, ..start };
        Ok(instant..instant + length)
    }
}
