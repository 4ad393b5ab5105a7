//! One launch under the checker, from its roots to the last of its descendants.
//!
//! What threads do may depend on who got to an atomic first. Such a launch is run a second time, in the
//! opposite order and on copies of what it writes, so that of any two blocks or warps each goes first.

use std::ptr;
use std::sync::Arc;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use warploom_hal::{Buffer, Cause, Fault, View};
use warploom_ir::{Access, Location, Memory, Waves};

use super::schedule::{Direction, Schedule};
use super::turns::{self, Watched};
use super::variables::Named;
use super::watch::{Halt, Life, Post, Watch};
use super::{CheckSettings, Checked, MarkedMemory, Marks};
use crate::engine::{Observer, Report, Span};
use crate::launch::CpuLaunch;
use crate::turns::Block;

impl CpuLaunch {
    pub(super) fn checked(&self) -> &Checked {
        let checked = self.program().checked.as_ref();
        checked.expect("the checker is given only its own programs")
    }

    pub(super) fn places_meet(&self) -> bool {
        self.checked().member.kernel.remarks.places_meet
    }

    pub(super) fn most_residents(&self) -> usize {
        let kernel = &self.checked().member.kernel;
        (self.program()).most_residents(kernel.shared_bytes(&self.arguments().params))
    }

    /// A block's first thread that spins, and its loop.
    pub(super) fn spinner(&self, block: &Block) -> Option<(usize, Location)> {
        let (thread, position) = block.first_spinner(self.program().rules.as_ref()?)?;
        Some((thread, self.checked().member.kernel.loops()[position]))
    }
}

/// Runs a launch, given its root on each place in order.
///
/// # Safety
///
/// The buffers are live, and the promises of [`warploom_hal::Device::launch`] hold for all the roots
/// together. Their queues, if they have any, have been opened.
pub(crate) unsafe fn run(roots: &[CpuLaunch]) -> Result<(), Box<Fault>> {
    let checker = &roots[0].checked().checker;
    // SAFETY: the caller's promises are the same.
    let copies = deserves_second_run(roots)
        .then(|| unsafe { Copies::of(roots) })
        .flatten();
    let first = Run::new(roots, checker.settings, Direction::Forwards);
    // SAFETY: as above.
    let outcome =
        unsafe { first.complete(roots, copies.as_ref().map_or(0, |copies| copies.bytes)) };
    for (member, costs) in first.watch.lock().take_costs() {
        checker.profile.add(&member, &costs);
    }
    drop(first);
    let Some(copies) = outcome.map(|()| copies)? else {
        return Ok(());
    };
    let settings = CheckSettings {
        profiles: false,
        ..checker.settings
    };
    let second = Run::new(&copies.roots, settings, Direction::Backwards);
    // SAFETY: these write only the copies, which nothing else uses, and read what the roots did.
    match unsafe { second.complete(&copies.roots, copies.bytes) } {
        // Any other fault is of results that nobody asked for.
        Err(fault) if matches!(fault.cause, Cause::Findings | Cause::Refusal) => Err(fault),
        _ => Ok(()),
    }
}

/// A resident launch, with a watch that lasts as long as it does.
pub(crate) fn watch_stay(launch: CpuLaunch) -> warploom_hal::Result<CpuLaunch> {
    let Some(Checked { checker, .. }) = &launch.program().checked else {
        return Ok(launch);
    };
    let settings = CheckSettings {
        profiles: false,
        ..checker.settings
    };
    let watch = Watch::new(std::slice::from_ref(&launch), settings, Life::Resident);
    let watched = Run::with(watch, settings, Direction::Forwards).watch(launch, 0);
    let refusal = |fault: Box<Fault>| {
        warploom_hal::Error::Invalid(fault.text.unwrap_or_default().to_string())
    };
    watched.map(|watched| watched.launch).map_err(refusal)
}

struct Run {
    watch: Arc<Mutex<Watch>>,
    schedule: Schedule,
}

impl Run {
    fn new(roots: &[CpuLaunch], settings: CheckSettings, direction: Direction) -> Self {
        Self::with(Watch::new(roots, settings, Life::Once), settings, direction)
    }

    fn with(watch: Watch, CheckSettings { seed, .. }: CheckSettings, direction: Direction) -> Self {
        Self {
            watch: Arc::new(Mutex::new(watch)),
            schedule: Schedule { seed, direction },
        }
    }

    fn watch(&self, launch: CpuLaunch, place: usize) -> Result<Watched, Box<Fault>> {
        let post = Arc::new(Post::new(&self.watch, &launch, place, self.schedule));
        post.open(launch.blocks())
            .map_err(|report| post.fault(&report))?;
        let launch = launch.observed_by(Arc::clone(&post) as _);
        Ok(Watched { launch, post })
    }

    /// `spent` counts against the memory limit.
    ///
    /// # Safety
    ///
    /// As for [`run`].
    unsafe fn complete(&self, roots: &[CpuLaunch], spent: usize) -> Result<(), Box<Fault>> {
        let watched =
            (roots.iter().enumerate()).map(|(place, root)| self.watch(root.clone(), place));
        let watched: Vec<_> = watched.collect::<Result<_, _>>()?;
        let halted = |halt: Halt| Box::new(watched[0].post.fault(&Box::<Report>::from(halt)));
        let charged = self.watch.lock().charge(spent);
        charged.map_err(halted)?;
        // SAFETY: the caller's promises are the same.
        unsafe { self.take_turns(&watched) }?;
        for (place, root) in roots.iter().enumerate() {
            let (waves, mut ended) = (root.program().waves.as_ref(), Waves::ROOT);
            // SAFETY: as above, and the member before has ended with no fault.
            while let Some(child) =
                waves.map_or(Ok(None), |waves| unsafe { waves.next(root, ended) })?
            {
                ended = child.member;
                self.watch.lock().begin_wave();
                // SAFETY: a child has its root's buffers.
                unsafe { self.take_turns(&[self.watch(child.launch, place)?]) }?;
            }
        }
        let has_findings = self.watch.lock().has_findings();
        match has_findings {
            true => Err(halted(Halt)),
            false => Ok(()),
        }
    }

    /// # Safety
    ///
    /// As for [`turns::run`].
    unsafe fn take_turns(&self, launches: &[Watched]) -> Result<(), Box<Fault>> {
        // SAFETY: the caller's promises are the same.
        let outcome = unsafe { turns::run(launches, &self.watch, self.schedule) };
        outcome.map_err(|(position, report)| Box::new(launches[position].post.fault(&report)))
    }
}

fn deserves_second_run(roots: &[CpuLaunch]) -> bool {
    let Checked { member, family, .. } = roots[0].checked();
    let (kernel, has_waves) = (&member.kernel, roots[0].program().waves.is_some());
    // The runtime's own memory may be in use meanwhile, unless it is a queue or a history.
    let can_be_copied = |(handle, buffer): (_, &warploom_ir::Buffer)| {
        buffer.access != Access::ReadWrite
            || kernel
                .remarks
                .variables
                .contains_key(&Memory::Buffer(handle))
    };
    let has_company = roots.len() > 1 || roots[0].blocks() > 1 || kernel.warps() > 1;
    family.heeds_others && (has_waves || has_company && kernel.buffers.iter().all(can_be_copied))
}

/// A launch's roots, with copies of the buffers that they write.
struct Copies {
    roots: Vec<CpuLaunch>,
    /// By the address and the size of what they are copies of.
    views: FxHashMap<(usize, usize), View>,
    bytes: usize,
}

impl Copies {
    /// None if there is no room, and then [`Self::bytes`] is not counted either.
    ///
    /// # Safety
    ///
    /// As for [`run`].
    unsafe fn of(roots: &[CpuLaunch]) -> Option<Self> {
        let mut copies = Self {
            roots: Vec::new(),
            views: FxHashMap::default(),
            bytes: 0,
        };
        for root in roots {
            let (kernel, arguments) = (&root.checked().member.kernel, root.arguments());
            let (mut spans, mut marks) = (arguments.buffers.clone(), root.marks().to_vec());
            for (handle, buffer) in kernel
                .buffers
                .iter()
                .filter(|(_, buffer)| buffer.access.writes())
            {
                let (span, marks) = (&mut spans[handle.index()], &mut marks[handle.index()]);
                let (params, memory) = (&arguments.params, Memory::Buffer(handle));
                // SAFETY: these are the launch's own elements, and it has not begun.
                let view = unsafe {
                    copies.view_for(
                        Named {
                            kernel,
                            params,
                            memory,
                        },
                        *span,
                        marks.as_ref(),
                    )
                }?;
                (*span, *marks) = (
                    Span::new(&view, buffer.element.size()),
                    Marks::of(&view.buffer, 0),
                );
            }
            let copy = root.on_buffers(spans, marks);
            if let Some(waves) = &copy.program().waves {
                // SAFETY: its queue is a new one.
                unsafe { waves.open(&copy) }.ok()?;
            }
            copies.roots.push(copy);
        }
        Some(copies)
    }

    /// # Safety
    ///
    /// `span` is a live view of the buffer `named`, whose elements nothing is writing.
    unsafe fn view_for(
        &mut self,
        named: Named<'_>,
        span: Span,
        marks: Option<&Marks>,
    ) -> Option<View> {
        let bytes = span.len * named.kernel.element_of(named.memory).size();
        if let Some(known) = self.views.get(&(span.start.addr(), bytes)) {
            return Some(known.clone());
        }
        let copy = MarkedMemory::zeroed(bytes).ok()?;
        if matches!(named.memory, Memory::Buffer(buffer) if named.kernel.buffers[buffer].access.reads())
        {
            for row in named.rows(bytes) {
                // SAFETY: the row is within both, and the copy is new.
                unsafe {
                    ptr::copy_nonoverlapping(
                        span.start.add(row.start),
                        copy.memory.as_ptr().add(row.start),
                        row.len(),
                    )
                };
                marks.inspect(|marks| copy.marks.copy_from(marks, row));
            }
        }
        let (buffer, offset) = (Buffer::new(copy), 0);
        let view = View {
            buffer,
            offset,
            bytes,
        };
        self.views.insert((span.start.addr(), bytes), view.clone());
        self.bytes += bytes;
        Some(view)
    }
}
