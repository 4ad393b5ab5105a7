//! A compiled kernel, and a launch of one.

use std::ops::{ControlFlow, Range};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use warploom_hal::{Concurrency, Fault, KernelId, Program, Seat, Venue, View};
use warploom_ir::analysis::Effort;
use warploom_ir::passes::Resumable;
use warploom_ir::{Cycles, Element, Reach, SharedArray};

use crate::check::{Checked, Marks};
use crate::engine::{Arguments, Executable, Observer, Outcome, Report, Span};
use crate::frame::{self, Line};
use crate::turns::{self, Residents, Rules};
use crate::waves::CpuWaves;

pub(crate) struct CpuProgram {
    pub id: KernelId,
    pub warps: usize,
    params: usize,
    elements: Vec<Element>,
    pub shared: Vec<SharedArray>,
    pub barriers: Vec<Reach>,
    /// Present if threads may wait for each other.
    pub rules: Option<Rules>,
    pub executable: Box<dyn Executable>,
    /// Present if it is a root that launches kernels.
    pub waves: Option<CpuWaves>,
    /// Present if its launches are resident.
    pub cycles: Option<Cycles>,
    /// Present if it is the checker's.
    pub checked: Option<Checked>,
    /// Present if its launches may be [brief](crate::brief).
    pub effort: Option<Effort>,
}

impl CpuProgram {
    pub fn new(resumable: &Resumable, id: KernelId, executable: Box<dyn Executable>) -> Self {
        let kernel = &resumable.kernel;
        let buffers = kernel.buffers.items().iter();
        Self {
            id,
            warps: kernel.warps(),
            params: kernel.params.len(),
            elements: buffers.map(|buffer| buffer.element).collect(),
            shared: kernel.shared.items().to_vec(),
            barriers: resumable.barriers.clone(),
            rules: Rules::new(resumable),
            executable,
            waves: None,
            cycles: kernel.cycles,
            checked: None,
            effort: None,
        }
    }

    pub fn with_checks(self, checked: Option<Checked>) -> Self {
        Self { checked, ..self }
    }

    pub fn spans(&self, views: &[View]) -> impl Iterator<Item = Span> {
        assert_eq!(views.len(), self.elements.len());
        let span = |(view, element): (&View, &Element)| Span::new(view, element.size());
        views.iter().zip(&self.elements).map(span)
    }

    /// Adds to a launch's params and buffers all that follows from them.
    pub fn complete(&self, arguments: &mut Arguments, blocks: u64) {
        let given = (arguments.params.len(), arguments.buffers.len());
        assert_eq!(given, (self.params, self.elements.len()));
        assert!(blocks > 0, "a launch has a block");
        arguments.block_count = blocks;
        arguments.frame_bytes = self.executable.frame_bytes();
        arguments.shared =
            frame::place_shared(&self.shared, &arguments.params, &mut arguments.frame_bytes);
    }

    /// How many blocks the whole CPU holds at once, if each has this much shared memory.
    pub fn most_residents(&self, shared_bytes: usize) -> usize {
        turns::most_residents(self.warps, self.executable.frame_bytes() + shared_bytes)
    }
}

/// How a step ended.
pub(crate) enum Verdict {
    Sound,
    /// It was skipped or cut short, through no fault of its own.
    Spoilt,
    Failed(Box<Fault>),
}

/// A program with its arguments, to run any number of times. It does not keep its buffers alive.
#[derive(Clone)]
pub(crate) struct CpuLaunch {
    program: Program,
    arguments: Arguments,
    concurrency: Concurrency,
    seat: Option<Seat>,
    /// Those of each buffer, if it is a root of the checker's.
    marks: Vec<Option<Marks>>,
}

/// What the workers share during one run of a launch.
#[derive(Default)]
pub(crate) struct LaunchState {
    /// Used only under [`CpuProgram::rules`].
    residents: OnceLock<Residents>,
    /// The fault of the lowest block that has failed.
    fault: Mutex<Option<Box<Report>>>,
}

impl CpuLaunch {
    pub fn new(
        program: Program,
        blocks: u64,
        params: Vec<u64>,
        views: &[View],
        venue: &Venue,
    ) -> Self {
        let compiled = program.get::<CpuProgram>();
        let spans = compiled.spans(views).collect();
        let marked = views.iter().filter(|_| compiled.checked.is_some());
        Self {
            marks: (marked.map(|view| Marks::of(&view.buffer, view.offset))).collect(),
            concurrency: venue.concurrency,
            seat: venue.seat.clone(),
            ..Self::independent(program, blocks, params, spans)
        }
    }

    /// A launch whose blocks need not run at once.
    pub fn independent(
        program: Program,
        blocks: u64,
        params: Vec<u64>,
        buffers: Vec<Span>,
    ) -> Self {
        let mut arguments = Arguments {
            buffers,
            params,
            ..Arguments::default()
        };
        program.get::<CpuProgram>().complete(&mut arguments, blocks);
        Self {
            program,
            arguments,
            concurrency: Concurrency::Independent,
            seat: None,
            marks: Vec::new(),
        }
    }

    pub fn observed_by(mut self, observer: Arc<dyn Observer>) -> Self {
        self.arguments.observer = Some(observer);
        self
    }

    /// The same launch, with other buffers of the same sizes.
    pub fn on_buffers(&self, buffers: Vec<Span>, marks: Vec<Option<Marks>>) -> Self {
        let mut launch = self.clone();
        (launch.arguments.buffers, launch.marks) = (buffers, marks);
        launch
    }

    pub fn marks(&self) -> &[Option<Marks>] {
        &self.marks
    }

    pub fn is_cooperative(&self) -> bool {
        self.concurrency == Concurrency::Cooperative
    }

    pub fn program(&self) -> &CpuProgram {
        self.program.get()
    }

    pub fn arguments(&self) -> &Arguments {
        &self.arguments
    }

    pub fn seat(&self) -> Option<&Seat> {
        self.seat.as_ref()
    }

    /// Whether it runs in [phases](crate::phases), and not in batches.
    pub fn has_phases(&self) -> bool {
        let program = self.program();
        self.seat.is_some()
            || program.barriers.iter().any(|&reach| reach > Reach::Block)
            || (self.is_cooperative() && program.rules.is_some())
    }

    pub fn blocks(&self) -> u64 {
        self.arguments.block_count
    }

    /// Runs a batch of blocks, and breaks if the launch has failed.
    ///
    /// # Safety
    ///
    /// The buffers are live, and the promises of [`warploom_hal::Device::launch`] hold. `state` is
    /// used for no other launch. This one has no phases.
    pub unsafe fn run(
        &self,
        blocks: Range<u64>,
        state: &LaunchState,
        frame: &mut Vec<Line>,
    ) -> ControlFlow<()> {
        // SAFETY: the caller's promises are the same.
        unsafe { self.try_run(blocks, state, frame) }.unwrap_or_else(|report| {
            // Batches start in order and, unless threads wait, those that have started finish. So
            // the lowest block that fails is seen, and keeping it makes the error the same each run.
            let mut fault = state.fault.lock();
            if fault.as_ref().is_none_or(|kept| report.block < kept.block) {
                *fault = Some(report);
            }
            ControlFlow::Break(())
        })
    }

    /// # Safety
    ///
    /// As for [`Self::run`].
    unsafe fn try_run(
        &self,
        blocks: Range<u64>,
        state: &LaunchState,
        frame: &mut Vec<Line>,
    ) -> Outcome<ControlFlow<()>> {
        let CpuProgram {
            executable, rules, ..
        } = self.program();
        let frame_bytes = self.arguments.frame_bytes;
        if let Some(rules) = rules {
            let residents =
                (state.residents).get_or_init(|| Residents::new(self.blocks(), frame_bytes));
            // SAFETY: `new` matched the arguments to the program, `residents` knows the size of a
            // frame, and the caller vouches for the buffers.
            let mut stepper = unsafe { executable.stepper(&self.arguments) };
            return residents.serve(rules, blocks.end - blocks.start, &mut stepper);
        }
        Line::grow(frame, frame_bytes);
        // SAFETY: as above, with a frame that has just been sized.
        unsafe { executable.run(&self.arguments, blocks, frame) }.map(ControlFlow::Continue)
    }

    /// The fault of a run that has ended, if it had one.
    pub fn fault(&self, state: &LaunchState) -> Option<Box<Fault>> {
        let report = state.fault.lock().take()?;
        Some(Box::new(self.fault_of(&report)))
    }

    pub fn fault_of(&self, report: &Report) -> Fault {
        match &self.arguments.observer {
            Some(observer) => observer.fault(report),
            None => report.to_fault(self.program().id),
        }
    }
}
