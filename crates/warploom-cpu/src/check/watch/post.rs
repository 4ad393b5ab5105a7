//! Sets a watch on launches, and stands between it and the interpreter.

use std::sync::Arc;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use warploom_hal::{Cause, Cost, Fault, KernelId};
use warploom_ir::{Access, Memory, MemoryScope, Purpose, WARP};

use super::state::{Array, Grid, Place};
use super::{Halt, Ledger, Life, Watch};
use crate::check::CheckSettings;
use crate::check::clock::{BlockId, Clock, GridId};
use crate::check::schedule::{Direction, Schedule};
use crate::check::shadow::Shadow;
use crate::check::sites::Member;
use crate::check::variables::Named;
use crate::engine::{Lanes, Noter, Observer, Outcome, Report};
use crate::launch::CpuLaunch;

/// What an `Out` starts with, so that the host notices an unwritten element: a float is then NaN.
const POISON: u8 = 0xff;

/// What the watch knows of one launch of one member.
pub(super) struct Seat {
    pub member: Arc<Member>,
    pub place: usize,
    pub first_block: BlockId,
    /// The position of its costs, if there are any.
    pub costs: usize,
}

/// The observer of one launch of one member.
pub(in crate::check) struct Post {
    watch: Arc<Mutex<Watch>>,
    seat: Seat,
    id: KernelId,
    schedule: Schedule,
}

impl Watch {
    /// For the roots of a launch's places. It marks what they leave unspecified.
    ///
    /// # Safety
    ///
    /// Their buffers are live, and what they overwrite is theirs alone.
    pub unsafe fn new(roots: &[CpuLaunch], settings: CheckSettings, life: Life) -> Self {
        let mut ledger = Ledger {
            settings,
            family: Arc::clone(&roots[0].checked().family),
            life,
            now: 1,
            wave_start: 0,
            places: Vec::new(),
            arrays: Vec::new(),
            grids: Vec::new(),
            blocks: Vec::new(),
            records: FxHashMap::default(),
            births: Vec::new(),
            findings: FxHashMap::default(),
            costs: Vec::new(),
            bytes: 0,
            refusal: None,
            polls: 0,
            has_progressed: false,
        };
        let device = |root: &CpuLaunch| root.checked().checker.device;
        let extent = match roots.iter().all(|root| device(root) == device(&roots[0])) {
            true => MemoryScope::Device,
            false => MemoryScope::System,
        };
        let mut written = FxHashMap::default();
        for root in roots {
            // SAFETY: the caller's promises are the same.
            unsafe { ledger.add_place(root, extent, &mut written) };
        }
        let live = FxHashMap::default();
        Self { ledger, live }
    }

    /// Says that all that has run so far has ended.
    pub fn begin_wave(&mut self) {
        self.ledger.wave_start = self.ledger.tick();
    }
}

impl Ledger {
    /// `written` has the array of each writable view so far, by its address, as places may share it.
    ///
    /// # Safety
    ///
    /// As for [`Watch::new`].
    unsafe fn add_place(
        &mut self,
        root: &CpuLaunch,
        extent: MemoryScope,
        written: &mut FxHashMap<(usize, usize), usize>,
    ) {
        let (own, arguments) = (root.checked(), root.arguments());
        let (kernel, params, mut arrays) = (&own.member.kernel, &arguments.params, Vec::new());
        for ((handle, buffer), span) in kernel.buffers.iter().zip(&arguments.buffers) {
            let (memory, bytes) = (Memory::Buffer(handle), span.len * buffer.element.size());
            let next = self.arrays.len();
            let position = match buffer.access.writes() {
                true => *written.entry((span.start.addr(), bytes)).or_insert(next),
                false => next,
            };
            arrays.push(position);
            if position != next {
                continue;
            }
            let named = Named {
                kernel,
                params,
                memory,
            };
            let purpose = named.variable().map(|variable| variable.purpose);
            let marks = purpose.and(root.marks()[handle.index()].clone());
            if let Some(marks) = marks
                .as_ref()
                .filter(|_| buffer.access == Access::Overwrite)
            {
                let mark =
                    marks.mark_for(format!("`{}`, an `Out` of `{}`", named.name(), kernel.name));
                for row in named.rows(bytes) {
                    // SAFETY: the row is the launch's to overwrite, and that has not begun.
                    unsafe { span.start.add(row.start).write_bytes(POISON, row.len()) };
                    marks.set(row, mark);
                }
            }
            let habit = Some(&own.family.buffers[handle.index()]);
            let shadow = Shadow::new(
                bytes,
                habit.filter(|_| purpose != Some(Purpose::Partials)),
                extent,
            );
            self.bytes += shadow.bytes();
            self.arrays.push(Array { shadow, marks });
        }
        // A child has the queue again, for the words that do not change in its wave.
        arrays.push(self.arrays.len());
        let shadow = Shadow::new(0, None, extent);
        self.arrays.push(Array {
            shadow,
            marks: None,
        });

        self.grids.push(Grid {
            member: Some(Arc::clone(&own.member)),
            ..Grid::new(self.places.len(), None, Clock::default())
        });
        self.places.push(Place {
            device: own.checker.device,
            params: params.clone(),
            arrays,
        });
    }

    fn seat(&mut self, launch: &CpuLaunch, place: usize) -> Seat {
        let member = Arc::clone(&launch.checked().member);
        let known = (self.costs.iter()).position(|(known, _)| Arc::ptr_eq(known, &member));
        let costs = known.unwrap_or(self.costs.len());
        if known.is_none() && self.settings.profiles {
            let zeros = vec![Cost::default(); member.sites.len()];
            self.costs.push((Arc::clone(&member), zeros));
        }
        Seat {
            member,
            place,
            first_block: self.blocks.len() as BlockId,
            costs,
        }
    }
}

impl Post {
    /// For a launch on the place with this rank. It must be [opened](Self::open) before that runs.
    pub fn new(
        watch: &Arc<Mutex<Watch>>,
        launch: &CpuLaunch,
        place: usize,
        schedule: Schedule,
    ) -> Self {
        Self {
            seat: watch.lock().ledger.seat(launch, place),
            watch: Arc::clone(watch),
            id: launch.program().id,
            schedule,
        }
    }

    /// Makes room for the launch's blocks. A child's learn of their own grids as they begin.
    pub fn open(&self, blocks: u64) -> Outcome {
        let (ledger, place) = (&mut self.watch.lock().ledger, self.seat.place as GridId);
        let total = u64::from(self.seat.first_block) + blocks;
        let bytes = match BlockId::try_from(total) {
            Ok(_) => blocks as isize * size_of::<(GridId, u32)>() as isize,
            Err(_) => isize::MAX,
        };
        ledger.grow(bytes)?;
        ledger
            .blocks
            .extend((0..blocks as u32).map(|rank| (place, rank)));
        Ok(())
    }

    pub fn block_id(&self, rank: u64) -> BlockId {
        self.seat.first_block + rank as BlockId
    }

    pub fn first_lead(&self, rank: u64) -> u32 {
        self.schedule.first_lead(self.block_id(rank).into())
    }
}

impl From<Halt> for Box<Report> {
    fn from(_: Halt) -> Self {
        Self::new(Report::new(Report::HALT, 0, 0, []))
    }
}

impl Observer for Post {
    fn note(&self, noter: Noter, site: u16, values: &[Lanes]) -> Outcome {
        let noted = self.watch.lock().note(&self.seat, noter, site, values);
        noted.map_err(|Halt| Box::new(Report::new(Report::HALT, noter.block, 0, [])))
    }

    fn warp_order(&self, block: u64) -> [u8; WARP] {
        let (warps, mut order) = (self.seat.member.kernel.warps() as u64, [0; WARP]);
        let ranks = self.schedule.order(warps, self.block_id(block).into());
        (order.iter_mut().zip(ranks)).for_each(|(slot, rank)| *slot = rank as u8);
        order
    }

    fn is_silent(&self) -> bool {
        self.schedule.direction == Direction::Backwards
    }

    fn fault(&self, report: &Report) -> Fault {
        let (ledger, fault) = (&mut self.watch.lock().ledger, report.to_fault(self.id));
        let owner = (ledger.life == Life::Resident).then(|| self.block_id(report.block));
        let mut findings = ledger.findings.remove(&owner).unwrap_or_default();
        if let Cause::Check(site) = fault.cause {
            findings.add_failure(&self.seat.member.kernel, site as usize, &fault);
        }
        let name = (ledger.grids[0].member.as_ref()).map_or("", |root| &root.kernel.name);
        let (cause, text) = match &ledger.refusal {
            _ if !findings.is_empty() => (Cause::Findings, findings.render(name)),
            Some(limit) if report.site == Report::HALT => (
                Cause::Refusal,
                format!("the checker cannot follow kernel `{name}`: {limit}"),
            ),
            _ => return fault,
        };
        let text = Some(text.into());
        Fault {
            cause,
            text,
            ..fault
        }
    }
}
