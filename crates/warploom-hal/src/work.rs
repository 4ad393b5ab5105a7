//! Descriptions of work, and of what it must follow.

use crate::{Buffer, Event, Program, Venue};

/// A run of bytes inside a buffer. Its start is aligned for its elements, and for nothing wider.
#[derive(Clone, Debug)]
pub struct View {
    /// The buffer.
    pub buffer: Buffer,
    /// Where the run starts.
    pub offset: usize,
    /// Its size, which may be 0.
    pub bytes: usize,
}

/// One run of a program.
#[derive(Clone, Debug)]
pub struct Launch {
    /// The compiled kernel.
    pub program: Program,
    /// The number of blocks: at least 1, and within the device's limit.
    pub blocks: u64,
    /// The bits of each of the kernel's params, extended to 64 by [`warploom_ir::Type::wrap`].
    /// With these, its shared memory is within the device's limit. [`Foreign::load`] says what a
    /// foreign kernel takes.
    ///
    /// [`Foreign::load`]: crate::Foreign::load
    pub params: Vec<u64>,
    /// One for each of the kernel's buffers. A length is the size over the element's size. Views
    /// may interleave, and other work may use the bytes that the kernel does not access.
    pub views: Vec<View>,
    /// Where it runs, and with whom.
    pub venue: Venue,
}

/// Which way a [`Transfer`] goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// From the host to the device.
    Upload,
    /// From the device to the host.
    Download,
}

/// Planes of rows of bytes, none of which overlap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rows {
    /// The size of each row: at least 1.
    pub bytes: usize,
    /// The number of planes, and of rows in each: at least 1.
    pub counts: [usize; 2],
    /// The distance from one plane to the next, and from one row to the next.
    pub pitches: [usize; 2],
}

impl Rows {
    /// One row.
    pub fn one(bytes: usize) -> Self {
        Self {
            bytes,
            counts: [1, 1],
            pitches: [bytes, bytes],
        }
    }

    /// Where each row starts, from the start of the first.
    pub fn offsets(self) -> impl Iterator<Item = usize> {
        let ([planes, rows], [plane_pitch, row_pitch]) = (self.counts, self.pitches);
        (0..planes).flat_map(move |z| (0..rows).map(move |y| z * plane_pitch + y * row_pitch))
    }

    /// The size of all the rows.
    pub fn total_bytes(self) -> usize {
        self.bytes * self.counts[0] * self.counts[1]
    }
}

/// A copy of rows that lie alike on both sides. It leaves the bytes between them alone.
#[derive(Clone, Debug)]
pub struct Transfer {
    /// Which way it goes.
    pub direction: Direction,
    /// A buffer that wraps a [`HostMemory`](crate::HostMemory), and where the first row is in it.
    pub host: (Buffer, usize),
    /// A buffer of the device's, and where the first row is in it.
    pub device: (Buffer, usize),
    /// What is copied.
    pub rows: Rows,
}

/// A launch in a graph.
#[derive(Clone, Debug)]
pub struct Step {
    /// What it runs. With none it is always spoilt, and only passes on the order.
    pub launch: Option<Launch>,
    /// The earlier steps that it follows directly, each once.
    pub after: Vec<usize>,
    /// The earlier steps that spoil it if they are spoilt. It follows them, perhaps not directly.
    pub guards: Vec<usize>,
}

/// A reason for a step of new work to be spoilt.
#[derive(Clone, Debug)]
pub struct Guard {
    /// The step of the new work.
    pub step: usize,
    /// The earlier work, and the step of it, that spoils that step if it is spoilt itself. With
    /// none, the step is spoilt for certain.
    pub source: Option<(Event, usize)>,
}

/// Whether the [`Report`](crate::Report) of some work is to say when it ran.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Timing {
    /// It is not.
    #[default]
    Off,
    /// It is.
    On,
}

/// How new work stands to earlier work.
#[derive(Clone, Copy, Debug, Default)]
pub struct Order<'a> {
    /// It starts once all of these are done. Some may be done already, or implied by others.
    pub after: &'a [Event],
    /// Any number, perhaps with repeats. It follows their sources, perhaps not directly.
    pub guards: &'a [Guard],
    /// What a profiler calls it.
    pub name: &'a str,
    /// Whether it is timed.
    pub timing: Timing,
}
