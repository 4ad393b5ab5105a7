//! Which stream work goes on, and which waits it needs there.
//!
//! A *lane* is a stream with a vector clock: for each lane, the serial number of the latest work
//! there that its next work is known to follow. Work keeps the clock that its lane had, so one
//! comparison says whether it follows other work, however indirectly.
//!
//! The first lanes are the device's pool. The next two take only copies that wait for nothing, so
//! none holds up another for long. The rest are added for units, as those are asked for.

use std::ops::Range;
use std::sync::{Arc, Weak};

use smallvec::SmallVec;
use warploom_hal::Direction;

use super::tracks::Track;
use crate::driver::Marker;

/// The sizes of the pools. A GPU may have many green contexts, whose streams all share its queues.
pub(crate) const DEVICE_STREAMS: usize = 8;
pub(crate) const GREEN_STREAMS: usize = 4;

pub(crate) const DEVICE_LANES: Range<usize> = 0..DEVICE_STREAMS;
const COPY_LANES: Range<usize> = DEVICE_STREAMS..DEVICE_STREAMS + 2;

pub(super) fn for_copies(direction: Direction) -> usize {
    match direction {
        Direction::Upload => COPY_LANES.start,
        Direction::Download => COPY_LANES.start + 1,
    }
}

/// It is as long as it has had to be, and reads as zero beyond.
#[derive(Clone, Debug, Default)]
pub(super) struct Clock(SmallVec<[u64; COPY_LANES.end]>);

impl Clock {
    /// Whether the point has been passed by this time.
    pub fn covers(&self, point: &Point) -> bool {
        self.on(point.lane) >= point.serial
    }

    fn on(&self, lane: usize) -> u64 {
        self.0.get(lane).copied().unwrap_or(0)
    }

    fn advance(&mut self, lane: usize, serial: u64) {
        if lane >= self.0.len() {
            self.0.resize(lane + 1, 0);
        }
        self.0[lane] = serial.max(self.0[lane]);
    }
}

/// The end of some queued work.
#[derive(Debug)]
pub(super) struct Point {
    pub lane: usize,
    pub serial: u64,
    pub clock: Clock,
    pub marker: Marker,
}

/// Leaves out the points that another of them follows. The rest come oldest first.
pub(super) fn uncovered(mut points: Vec<Arc<Point>>) -> Vec<Arc<Point>> {
    points.sort_unstable_by_key(|point| point.serial);
    let mut kept: Vec<Arc<Point>> = Vec::new();
    for point in points.into_iter().rev() {
        if !kept.iter().any(|later| later.clock.covers(&point)) {
            kept.push(point);
        }
    }
    kept.reverse();
    kept
}

#[derive(Debug)]
struct Lane {
    track: Arc<Track>,
    clock: Clock,
    /// Its last work. Work in flight holds its point, so if this is dead, the lane is idle.
    tail: Weak<Point>,
    /// How many foreign calls are using the stream.
    borrowers: usize,
}

impl Lane {
    fn new(track: Arc<Track>) -> Self {
        Self {
            track,
            clock: Clock::default(),
            tail: Weak::new(),
            borrowers: 0,
        }
    }

    fn is_known_idle(&self) -> bool {
        self.tail.strong_count() == 0
    }

    fn ask_if_idle(&mut self) -> bool {
        if (self.tail.upgrade()).is_some_and(|tail| tail.marker.is_passed() == Ok(true)) {
            self.tail = Weak::new();
        }
        self.is_known_idle()
    }
}

#[derive(Debug)]
pub(super) struct Lanes {
    lanes: Vec<Lane>,
    last_serial: u64,
}

impl Lanes {
    pub fn new(tracks: Vec<Arc<Track>>) -> Self {
        let lanes = tracks.into_iter().map(Lane::new).collect();
        Self {
            lanes,
            last_serial: 0,
        }
    }

    /// Gives the numbers of the new lanes.
    pub fn add(&mut self, tracks: Vec<Arc<Track>>) -> Range<usize> {
        let first = self.lanes.len();
        self.lanes.extend(tracks.into_iter().map(Lane::new));
        first..self.lanes.len()
    }

    pub fn track(&self, lane: usize) -> Arc<Track> {
        Arc::clone(&self.lanes[lane].track)
    }

    /// The lane of `pool` on which work that follows `points` is least likely to wait for anything
    /// else. If it can be helped, it is not behind any of the `companions` that the work must meet.
    pub fn choose(
        &mut self,
        pool: Range<usize>,
        points: &[Arc<Point>],
        companions: &[Arc<Point>],
    ) -> usize {
        let is_beside = |&lane: &usize| {
            !companions
                .iter()
                .any(|point| self.lanes[lane].clock.covers(point))
        };
        let mut open: SmallVec<[usize; DEVICE_STREAMS]> = pool.clone().filter(is_beside).collect();
        if open.is_empty() {
            open.extend(pool);
        }
        let is_free =
            |&lane: &usize| self.lanes[lane].borrowers == 0 && self.lanes[lane].is_known_idle();
        let known = || open.iter().copied().find(is_free);
        if let Some(lane) = self
            .continued(points, |lane| open.contains(&lane))
            .or_else(known)
        {
            return lane;
        }
        // The least recently used lane may be busy with a long kernel, so this is worth a query.
        open.sort_by_key(|&lane| (self.lanes[lane].borrowers, self.lanes[lane].clock.on(lane)));
        let is_idle =
            |&lane: &usize| self.lanes[lane].borrowers == 0 && self.lanes[lane].ask_if_idle();
        match *open {
            [only] => only,
            _ => open.iter().copied().find(is_idle).unwrap_or(open[0]),
        }
    }

    /// A lane on which a copy waits for nothing but `points`, and holds up no other, if there is one.
    pub fn choose_for_copy(&self, direction: Direction, points: &[Arc<Point>]) -> Option<usize> {
        let own = for_copies(direction);
        if points.iter().all(|point| self.implies(own, point)) {
            return Some(own);
        }
        // A caller's stream is promised to last only for the work that is sent to it.
        let suits = |lane| !COPY_LANES.contains(&lane) && self.lanes[lane].track.stream.is_ours();
        self.continued(points, suits)
    }

    /// A lane that `suits`, and ends with one of `points`.
    fn continued(&self, points: &[Arc<Point>], suits: impl Fn(usize) -> bool) -> Option<usize> {
        let is_tail = |point: &&Arc<Point>| {
            let lane = &self.lanes[point.lane];
            suits(point.lane) && lane.borrowers == 0 && lane.clock.on(point.lane) == point.serial
        };
        points.iter().find(is_tail).map(|point| point.lane)
    }

    /// Whether the next work on `lane` follows `point` with no wait.
    pub fn implies(&self, lane: usize, point: &Point) -> bool {
        self.lanes[lane].clock.covers(point) || self.lanes[point.lane].is_known_idle()
    }

    pub fn note_follows(&mut self, lane: usize, point: &Point) {
        for (other, &serial) in point.clock.0.iter().enumerate() {
            self.lanes[lane].clock.advance(other, serial);
        }
    }

    pub fn next_serial(&mut self) -> u64 {
        self.last_serial += 1;
        self.last_serial
    }

    /// Notes that `marker` has been recorded on a lane.
    pub fn append(&mut self, lane: usize, serial: u64, marker: Marker) -> Arc<Point> {
        let Lane { clock, tail, .. } = &mut self.lanes[lane];
        clock.advance(lane, serial);
        let point = Arc::new(Point {
            lane,
            serial,
            clock: clock.clone(),
            marker,
        });
        *tail = Arc::downgrade(&point);
        point
    }

    /// Keeps other work off a lane, unless every lane is lent.
    pub fn lend(&mut self, lane: usize) {
        self.lanes[lane].borrowers += 1;
    }

    pub fn take_back(&mut self, lane: usize) {
        self.lanes[lane].borrowers -= 1;
    }
}
