//! One run of a graph.

use std::sync::Arc;

use warploom_hal::{Buffer, Event, Graph, Report, Result};

use super::{Built, Version};
use crate::driver::Pinned;
use crate::faults::{Head, Ledger, Mark, Verdict, Verdicts};
use crate::parking::Claim;
use crate::prints::Log;
use crate::schedule::{Operation, Route, Slot};

pub(crate) struct GraphRun {
    graph: Graph,
    version: Version,
    ledger: Option<Arc<Ledger>>,
    log: Option<Log>,
    /// What else the device uses until the run has ended.
    marks: Vec<Mark>,
    pinned: Vec<Pinned>,
    _buffers: Vec<Buffer>,
    _claim: Claim,
}

impl GraphRun {
    /// # Safety
    ///
    /// It is queued as [`Device::run_graph`](warploom_hal::Device::run_graph) asks.
    pub unsafe fn new(graph: &Graph, buffers: Vec<Buffer>) -> Self {
        let Built { latest, plan, .. } = graph.get();
        let (version, need) = latest.lock().clone();
        Self {
            graph: graph.clone(),
            version,
            ledger: None,
            log: None,
            marks: Vec::new(),
            pinned: Vec::new(),
            _buffers: buffers,
            _claim: Claim::new(&plan.portion.territory, need),
        }
    }

    /// The start of the run's ledger, with the list of its guards and its log.
    fn head(&mut self, slot: &Slot<'_>) -> Result<Head> {
        let (mut head, mut guards) = (Head::default(), Vec::new());
        (head.run.serial, head.run.oldest_guard) = (slot.serial, u64::MAX);
        for (step, verdict) in slot.guards() {
            assert!(
                step < self.built().plan.layout.steps(),
                "a guard is on a step that exists"
            );
            let (address, serial) = match &verdict {
                Verdict::Sound => continue,
                Verdict::Spoilt => (0, 0),
                Verdict::Open(mark) => {
                    self.marks.push(mark.clone());
                    (mark.address(), mark.serial())
                }
            };
            guards.push([step as u64, address]);
            head.run.oldest_guard = head.run.oldest_guard.min(serial);
        }
        if !guards.is_empty() {
            let list = slot.pinned.holding(slot.current, guards.as_flattened())?;
            (head.guards, head.guard_count) = (list.address(0), guards.len() as u64);
            self.pinned.push(list);
        }
        if self.prints() {
            let log = self.log.insert(Log::open(slot)?);
            (head.run.log_counts, head.run.log_lines) = (slot.log_counts(), log.lines());
        }
        Ok(head)
    }

    fn built(&self) -> &Built {
        self.graph.get()
    }
}

impl Operation for GraphRun {
    fn route(&self) -> Route {
        Route::Compute(self.built().plan.portion.lanes.clone())
    }

    fn prints(&self) -> bool {
        self.built().plan.prints
    }

    /// Runs share the graph's device memory, so each follows the last.
    fn predecessor(&self) -> Option<Event> {
        self.built().instance.lock().last_run.clone()
    }

    fn queue(&mut self, slot: &Slot<'_>) -> Result<Verdicts> {
        let head = self.head(slot)?;
        let Built { instance, plan, .. } = self.graph.get();
        let mut instance = instance.lock();
        instance.switch_to(slot.current, &self.version)?;
        // SAFETY: the caller of `new` vouches for this version, the slot follows the predecessor,
        // and `self` is kept until the end.
        let ledger = unsafe {
            let ledger = self
                .ledger
                .insert(instance.launch(slot, plan, head, &mut self.pinned)?);
            self.log.iter().try_for_each(|log| log.close(slot))?;
            ledger
        };
        Ok(match plan.condition {
            Some(_) => Verdicts::All(Verdict::Open(ledger.overall_mark())),
            None => Verdicts::Open(Arc::clone(ledger)),
        })
    }

    unsafe fn finish(&mut self) -> Report {
        if let Some(log) = &self.log {
            // SAFETY: the run has ended.
            unsafe { log.show(|step| self.built().plan.program(step)?.script(), "a graph") };
        }
        // SAFETY: as above.
        let report = |ledger: &Arc<Ledger>| unsafe { ledger.report() };
        self.ledger.as_ref().map(report).unwrap_or_default()
    }
}
