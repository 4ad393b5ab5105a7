//! What a context tells of its work: counters, times, a profile, a picture and a timeline.

mod counters;
mod document;
mod dot;
mod lanes;
mod profile;
mod trace;

use std::collections::BTreeMap;
use std::fmt;
use std::io::{self, Write};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use warploom_hal::Timing;

use crate::settings::{DOT, TRACE};
use crate::{Error, ErrorKind, Result};
pub use counters::{Counters, TaskTime};
use dot::Dot;
pub use profile::Profile;
use trace::Trace;

/// Tells the user of something that has no caller to be returned to.
pub(crate) fn warn(warning: impl fmt::Display) {
    tracing::warn!("{warning}");
    // A closed stderr is no reason to stop.
    let _ = writeln!(io::stderr(), "warploom: warning: {warning}");
}

#[derive(Default)]
pub(crate) struct Observer {
    dot: Option<Dot>,
    nodes: usize,
    trace: Option<Trace>,
    /// For each name, how many timed tasks have run and for how long.
    times: BTreeMap<Arc<str>, (u64, Duration)>,
}

/// The error names the file already.
fn blame(setting: &str) -> impl Fn(io::Error) -> Error {
    move |error| Error::caused_by(ErrorKind::Io, setting, error)
}

impl Observer {
    pub fn new(dot: Option<PathBuf>, trace: Option<PathBuf>) -> Result<Self> {
        Ok(Self {
            dot: dot
                .map(|path| Dot::open(&path))
                .transpose()
                .map_err(blame(DOT))?,
            trace: trace
                .map(|path| Trace::open(&path))
                .transpose()
                .map_err(blame(TRACE))?,
            ..Self::default()
        })
    }

    /// Whether all work is to be timed.
    pub fn timing(&self) -> Timing {
        self.trace.as_ref().map_or(Timing::Off, |_| Timing::On)
    }

    pub fn task_ran(&mut self, place: &str, name: &Arc<str>, time: Range<Instant>) {
        let (count, total) = self.times.entry(Arc::clone(name)).or_default();
        *count += 1;
        *total += time.end - time.start;
        if let Some(trace) = &self.trace {
            trace.slice(place, name, "task", time);
        }
    }

    pub fn copy_ran(&self, place: &str, name: &str, time: Range<Instant>) {
        if let Some(trace) = &self.trace {
            trace.slice(place, &format!("{name} {place}"), "copy", time);
        }
    }

    /// Longest first.
    pub fn timings(&self) -> Vec<TaskTime> {
        let time = |(name, &(count, total)): (&Arc<str>, _)| TaskTime {
            name: name.to_string(),
            count,
            total,
        };
        let mut times: Vec<_> = self.times.iter().map(time).collect();
        times.sort_by_key(|time| std::cmp::Reverse(time.total));
        times
    }

    /// The number of the next task in the picture, if there is a picture.
    pub fn next_node(&mut self) -> Option<usize> {
        self.dot.as_ref()?;
        self.nodes += 1;
        Some(self.nodes)
    }

    pub fn draw(&self, number: usize, name: &str, place: &str, after: &[(u64, String)]) {
        if let Some(dot) = &self.dot {
            let after: Vec<_> = after
                .iter()
                .map(|(task, datum)| (*task, &**datum))
                .collect();
            dot.task(number as u64, name, place, &after);
        }
    }

    /// Makes the files whole.
    pub fn flush(&self) -> Result<()> {
        let dot = self.dot.as_ref().map_or(Ok(()), Dot::flush);
        let trace = self.trace.as_ref().map_or(Ok(()), Trace::flush);
        dot.map_err(blame(DOT)).and(trace.map_err(blame(TRACE)))
    }
}
