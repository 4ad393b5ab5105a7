//! A device's arena and bells, and the host's access to its memory.
//!
//! Kernels may be using the arena at any time. So the host changes it only through a kernel of its own,
//! whose accesses are atomic.

use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Once};

use parking_lot::Mutex;
use warploom_hal::{
    self as hal, Buffer, Direction, Event, HostMemory, Launch, Mapped, Memory, Order, Rows,
    Transfer, Venue, View,
};

use crate::actor::memory::{MOST_IDS, entry};
use crate::flow::Site;
use crate::lang::Writer;
use crate::{Atomic, Context, Element, Error, ErrorKind, Result, Thread, kernel};

const DIRECTORY_WORDS: usize = MOST_IDS * entry::WORDS;
const ARENA_WORDS: usize = (64 << 20) / size_of::<u64>();
const MOST_GROUPS: usize = 1024;
const STAGING_WORDS: usize = 1 << 15;
const ERRAND_THREADS: usize = 256;

#[derive(Clone, Copy, Element)]
enum Errand {
    Read,
    Write,
    Clear,
    /// Closes the mailbox of each entry.
    Close,
}

#[kernel]
fn actor_errand(
    t: Thread,
    errand: Errand,
    start: usize,
    len: usize,
    arena: &[Atomic<u64>],
    staging: &[Atomic<u64>],
) {
    for i in t.share(0..len) {
        match errand {
            Errand::Read => staging[i].store(arena[start + i].load(Relaxed), Relaxed),
            Errand::Write => arena[start + i].store(staging[i].load(Relaxed), Relaxed),
            Errand::Clear => arena[start + i].store(0, Relaxed),
            Errand::Close => {
                arena[(start + i) * entry::WORDS + entry::GIVEN].fetch_or(entry::CLOSED, Relaxed);
            }
        }
    }
}

pub(super) struct Office {
    pub site: Arc<Site>,
    pub arena: View,
    pub bells: Mapped,
    errand: hal::Program,
    staging: Mapped,
    /// Held while an errand uses the staging words.
    is_staging: Mutex<()>,
    vacancies: Mutex<Vacancies>,
}

struct Vacancies {
    /// The parts of the arena that are leased, in order.
    leased: Vec<Range<usize>>,
    bells: Vec<usize>,
}

/// A group's part of an office.
pub(super) struct Lease {
    pub office: Arc<Office>,
    pub words: Range<usize>,
    pub bell: usize,
    end: Once,
}

impl Office {
    /// On the device of the context's place, which is a single one.
    pub fn open(ctx: &Context) -> Result<Self> {
        let planner = ctx.planner()?;
        let site = Arc::clone(planner.site);
        let (arena, staging) = (ctx.data(vec![0]), ctx.data(vec![0]));
        let call = actor_errand(Errand::Read, 0, 0, &arena, &staging);
        let errand = planner.one_block_program(call.bound, ERRAND_THREADS)?;
        let open = || {
            let bytes = ARENA_WORDS * size_of::<u64>();
            let buffer = match site.device.info().memory {
                Memory::Host => Buffer::new(HostMemory::zeroed(bytes)?),
                Memory::Own { .. } => {
                    let zeros = HostMemory::zeroed(DIRECTORY_WORDS * size_of::<u64>())?;
                    let buffer = site.device.allocate(bytes)?;
                    // SAFETY: the buffer is new, and larger than the directory.
                    unsafe { copy(&site, Direction::Upload, &Buffer::new(zeros), &buffer) }?;
                    buffer
                }
            };
            Ok(Self {
                arena: View {
                    buffer,
                    offset: 0,
                    bytes,
                },
                bells: site.device.allocate_mapped(MOST_GROUPS)?,
                staging: site.device.allocate_mapped(STAGING_WORDS)?,
                site: Arc::clone(&site),
                errand,
                is_staging: Mutex::default(),
                vacancies: Mutex::new(Vacancies {
                    leased: vec![0..DIRECTORY_WORDS, ARENA_WORDS..ARENA_WORDS],
                    bells: (0..MOST_GROUPS).rev().collect(),
                }),
            })
        };
        open().map_err(failure(&site))
    }

    /// Words that are zero, and a bell that is silent.
    pub fn lease(self: &Arc<Self>, words: usize) -> Result<Lease> {
        let mut vacancies = self.vacancies.lock();
        let gaps = vacancies
            .leased
            .windows(2)
            .map(|pair| pair[0].end..pair[1].start);
        let Some((position, gap)) = gaps.clone().enumerate().find(|(_, gap)| gap.len() >= words)
        else {
            let largest = gaps.map(|gap| gap.len()).max().unwrap_or(0);
            let [needed, largest] =
                [words, largest].map(|words| words.saturating_mul(size_of::<u64>()));
            return Err(self.limit(format_args!(
                "their mailboxes need {needed} bytes, and there is room for {largest}; give them a \
                 smaller `mailbox`"
            )));
        };
        let Some(bell) = vacancies.bells.pop() else {
            return Err(self.limit(format_args!(
                "it has {MOST_GROUPS} groups already; stop some, and drop their handles"
            )));
        };
        let words = gap.start..gap.start + words;
        vacancies.leased.insert(position + 1, words.clone());
        drop(vacancies);
        let lease = Lease {
            office: Arc::clone(self),
            words,
            bell,
            end: Once::new(),
        };
        lease.bell().store(0, Relaxed);
        self.run(Errand::Clear, lease.words.clone())?;
        Ok(lease)
    }

    fn limit(&self, problem: std::fmt::Arguments<'_>) -> Error {
        let message = format!("cannot spawn more actors on {}: {problem}", self.site.place);
        Error::new(ErrorKind::Limit, message)
    }

    pub fn read(&self, start: usize, len: usize) -> Result<Vec<u64>> {
        let (_staging, mut words) = (self.is_staging.lock(), Vec::with_capacity(len));
        while words.len() < len {
            let (first, count) = (start + words.len(), STAGING_WORDS.min(len - words.len()));
            self.run(Errand::Read, first..first + count)?;
            words.extend(
                self.staging.words()[..count]
                    .iter()
                    .map(|word| word.load(Relaxed)),
            );
        }
        Ok(words)
    }

    pub fn write(&self, start: usize, words: &[u64]) -> Result<()> {
        let _staging = self.is_staging.lock();
        for (first, chunk) in (start..)
            .step_by(STAGING_WORDS)
            .zip(words.chunks(STAGING_WORDS))
        {
            for (staged, &word) in self.staging.words().iter().zip(chunk) {
                staged.store(word, Relaxed);
            }
            self.run(Errand::Write, first..first + chunk.len())?;
        }
        Ok(())
    }

    /// Has kernels' sends to these actors refused, and does not wait.
    pub fn close(&self, ids: Range<u32>) -> Result<Event> {
        self.start(Errand::Close, ids.start as usize..ids.end as usize)
    }

    pub fn wait(&self, event: &Event) -> Result<()> {
        event.wait();
        let ran = event.report().and_then(|report| report.check_ran());
        ran.map_err(failure(&self.site))
    }

    fn run(&self, errand: Errand, words: Range<usize>) -> Result<()> {
        self.wait(&self.start(errand, words)?)
    }

    fn start(&self, errand: Errand, words: Range<usize>) -> Result<Event> {
        let launch = Launch {
            program: self.errand.clone(),
            blocks: 1,
            params: Writer::bits_of((errand, words.start, words.len())),
            views: vec![self.arena.clone(), self.staging.view()],
            venue: Venue::default(),
        };
        let order = Order {
            name: "actor_errand",
            ..Order::default()
        };
        // SAFETY: the front end checks each access, and all are atomic. The words that actors access in
        // other ways are touched only before their group's first launch, or after their last cycle.
        unsafe { self.site.device.launch(launch, order) }.map_err(failure(&self.site))
    }
}

impl Lease {
    pub fn bell(&self) -> &AtomicU64 {
        &self.office.bells.words()[self.bell]
    }

    /// Gives it back, without waiting to be dropped. Its words are not to be used again.
    pub fn end(&self) {
        self.end.call_once(|| {
            let mut vacancies = self.office.vacancies.lock();
            vacancies.leased.retain(|words| *words != self.words);
            vacancies.bells.push(self.bell);
        });
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.end();
    }
}

pub(super) fn failure(site: &Site) -> impl Fn(hal::Error) -> Error {
    move |error| Error::from_device(format_args!("cannot keep actors on {}", site.place), &error)
}

/// A buffer of a device's that holds these bytes.
pub(super) fn upload(site: &Site, bytes: HostMemory) -> hal::Result<Buffer> {
    if site.device.info().memory == Memory::Host {
        return Ok(Buffer::new(bytes));
    }
    let buffer = site.device.allocate(bytes.len())?;
    // SAFETY: both are new, and of one size.
    unsafe { copy(site, Direction::Upload, &Buffer::new(bytes), &buffer) }.map(|()| buffer)
}

/// Copies all of a buffer in the host's memory to or from the start of one of a device's, and waits.
///
/// # Safety
///
/// The device's is no smaller, and nothing else is using either.
pub(super) unsafe fn copy(
    site: &Site,
    direction: Direction,
    host: &Buffer,
    device: &Buffer,
) -> hal::Result<()> {
    let ours = host.get::<HostMemory>();
    if ours.is_empty() {
        return Ok(());
    }
    if site.device.info().memory == Memory::Host {
        let (from, to) = match (direction, device.get::<HostMemory>()) {
            (Direction::Upload, theirs) => (ours, theirs),
            (Direction::Download, theirs) => (theirs, ours),
        };
        // SAFETY: they are two allocations of at least this size, which the caller has to itself.
        unsafe {
            to.as_ptr()
                .copy_from_nonoverlapping(from.as_ptr(), ours.len())
        };
        return Ok(());
    }
    let transfer = Transfer {
        direction,
        host: (host.clone(), 0),
        device: (device.clone(), 0),
        rows: Rows::one(ours.len()),
    };
    // SAFETY: the row is within both, and the caller rules out any conflict until this has waited.
    let event = unsafe { site.device.transfer(transfer, Order::default()) }?;
    event.wait();
    event.report().map(drop)
}
