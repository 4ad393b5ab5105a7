//! One launch as work for the pool, and the hal's rules for faults.

use std::ops::{ControlFlow, Range};

use parking_lot::Mutex;
use warploom_hal::{Buffer, Fault, KernelId, Launch, Program};
use warploom_ir::{Access, Element, Kernel, SharedArray};

use crate::buffer::CpuBuffer;
use crate::engine::{Arguments, Executable, Outcome, Span};
use crate::frame::{self, Line};
use crate::pool::Work;
use crate::turns::{Residents, Rules};

pub(crate) struct CpuProgram {
    id: KernelId,
    params: usize,
    buffers: Vec<(Element, Access)>,
    shared: Vec<SharedArray>,
    /// Present if threads may wait for each other.
    rules: Option<Rules>,
    executable: Box<dyn Executable>,
}

impl CpuProgram {
    pub fn new(
        kernel: &Kernel,
        id: KernelId,
        rules: Option<Rules>,
        executable: impl Executable + 'static,
    ) -> Self {
        let buffers = kernel.buffers.items().iter();
        Self {
            id,
            params: kernel.params.len(),
            buffers: buffers.map(|b| (b.element, b.access)).collect(),
            shared: kernel.shared.items().to_vec(),
            rules,
            executable: Box::new(executable),
        }
    }
}

pub(crate) struct CpuLaunch {
    program: Program,
    /// Keeps the spans in `arguments` alive.
    buffers: Vec<Buffer>,
    arguments: Arguments,
    /// Used only under [`CpuProgram::rules`].
    residents: Residents,
    /// What the written buffers will carry.
    fault: Mutex<Option<Box<Fault>>>,
}

impl CpuLaunch {
    /// # Safety
    ///
    /// As for [`warploom_hal::Device::launch`].
    pub unsafe fn new(launch: Launch) -> Self {
        let program = launch.program.get::<CpuProgram>();
        let given = (launch.params.len(), launch.buffers.len());
        assert_eq!(given, (program.params, program.buffers.len()));
        let span = |(buffer, (element, _)): (&Buffer, &(Element, Access))| {
            let buffer = buffer.get::<CpuBuffer>();
            let (start, len) = (buffer.start(), buffer.len() / element.size());
            Span { start, len }
        };
        let spans = launch.buffers.iter().zip(&program.buffers).map(span);
        let mut frame_bytes = program.executable.frame_bytes();
        let shared = frame::place_shared(&program.shared, &launch.params, &mut frame_bytes);
        let arguments = Arguments {
            shared,
            frame_bytes,
            block_count: launch.blocks,
            buffers: spans.collect(),
            params: launch.params,
        };
        Self {
            program: launch.program,
            buffers: launch.buffers,
            arguments,
            residents: Residents::new(launch.blocks, frame_bytes),
            fault: Mutex::new(None),
        }
    }

    fn run_batch(&self, blocks: Range<u64>, frame: &mut Vec<Line>) -> Outcome<ControlFlow<()>> {
        let CpuProgram {
            executable, rules, ..
        } = self.program.get();
        if let Some(rules) = rules {
            // SAFETY: `new` matched the arguments to the program and told `residents` the size of
            // a frame, and `self` keeps the buffers alive.
            let mut stepper = unsafe { executable.stepper(&self.arguments) };
            return self
                .residents
                .serve(rules, blocks.end - blocks.start, &mut stepper);
        }
        Line::grow(frame, self.arguments.frame_bytes);
        // SAFETY: as above, with a frame that has just been sized.
        unsafe { executable.run(&self.arguments, blocks, frame) }.map(ControlFlow::Continue)
    }

    fn buffers_that(&self, test: fn(Access) -> bool) -> impl Iterator<Item = &CpuBuffer> {
        let declared = &self.program.get::<CpuProgram>().buffers;
        let pairs = self.buffers.iter().zip(declared);
        let chosen = pairs.filter(move |(_, (_, access))| test(*access));
        chosen.map(|(buffer, _)| buffer.get())
    }
}

impl Work for CpuLaunch {
    type Scratch = Vec<Line>;

    fn begin(&self) -> ControlFlow<()> {
        let mut inputs = self.buffers_that(Access::reads);
        let Some(inherited) = inputs.find_map(|input| input.fault.lock().clone()) else {
            return ControlFlow::Continue(());
        };
        *self.fault.lock() = Some(inherited);
        ControlFlow::Break(())
    }

    fn run(&self, blocks: Range<u64>, frame: &mut Vec<Line>) -> ControlFlow<()> {
        self.run_batch(blocks, frame).unwrap_or_else(|report| {
            // Batches start in order and, unless threads wait, those that have started finish. So
            // the lowest block that fails is seen, and keeping it makes the error the same each run.
            let mut fault = self.fault.lock();
            if fault.as_ref().is_none_or(|kept| report.block < kept.block) {
                let id = self.program.get::<CpuProgram>().id;
                *fault = Some(Box::new(report.to_fault(id)));
            }
            ControlFlow::Break(())
        })
    }

    fn end(&self) {
        let fault = self.fault.lock();
        for output in self.buffers_that(Access::writes) {
            output.fault.lock().clone_from(&fault);
        }
    }
}
