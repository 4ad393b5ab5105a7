//! One launch as work for the pool, and the hal's rules for faults.

use std::ops::{ControlFlow, Range};
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use warploom_hal::{Buffer, Fault, KernelId, Launch, Program};
use warploom_ir::{Access, Element, Kernel, SharedArray};

use crate::buffer::CpuBuffer;
use crate::engine::{Arguments, Executable, Halt, Span};
use crate::frame::{self, Line};
use crate::pool::Work;

pub(crate) struct CpuProgram {
    id: KernelId,
    params: usize,
    buffers: Vec<(Element, Access)>,
    shared: Vec<SharedArray>,
    executable: Box<dyn Executable>,
}

impl CpuProgram {
    pub fn new(kernel: &Kernel, id: KernelId, executable: impl Executable + 'static) -> Self {
        let buffers = kernel.buffers.items().iter();
        Self {
            id,
            params: kernel.params.len(),
            buffers: buffers.map(|b| (b.element, b.access)).collect(),
            shared: kernel.shared.items().to_vec(),
            executable: Box::new(executable),
        }
    }
}

pub(crate) struct CpuLaunch {
    program: Program,
    /// Keeps the spans in `arguments` alive.
    buffers: Vec<Buffer>,
    arguments: Arguments,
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
            failed: AtomicBool::new(false),
        };
        Self {
            program: launch.program,
            buffers: launch.buffers,
            arguments,
            fault: Mutex::new(None),
        }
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
        let program = self.program.get::<CpuProgram>();
        Line::grow(frame, self.arguments.frame_bytes);
        // SAFETY: `new` matched the arguments to the program, `self` keeps the buffers alive, and
        // the frame has just been sized.
        let failure = match unsafe { program.executable.run(&self.arguments, blocks, frame) } {
            Ok(()) => return ControlFlow::Continue(()),
            Err(Halt::Released) => return ControlFlow::Break(()),
            Err(Halt::Failed(failure)) => failure,
        };
        // Batches start in order and those that have started finish, so the lowest block that
        // fails is always seen. Keeping it makes the error the same on every run.
        let mut fault = self.fault.lock();
        if fault.as_ref().is_none_or(|kept| failure.block < kept.block) {
            *fault = Some(Box::new(failure.to_fault(program.id)));
        }
        // Relaxed: the flag publishes nothing but itself.
        self.arguments.failed.store(true, Ordering::Relaxed);
        ControlFlow::Break(())
    }

    fn end(&self) {
        let fault = self.fault.lock();
        for output in self.buffers_that(Access::writes) {
            output.fault.lock().clone_from(&fault);
        }
    }
}
