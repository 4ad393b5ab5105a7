//! Launches as dispatches. Most are one, or a few if they have very many blocks. Those with grid barriers
//! or waiting loops have *phases*, and those with nested launches have waves.

use std::sync::Arc;

use warploom_hal::{Error, KernelId, Result};
use warploom_ir::{
    Access, Address, Buffer, Builder, Expr, FaultSite, Kernel, Location, Memory, Message, Op,
    Operand, Type, Waves,
};

use super::driver::{Driver, Stop};
use super::recorder::Dispatch;
use super::work::{Call, Step};
use crate::gpu::Gpu;
use crate::program::{Member, Pipeline, Program};
use crate::protocol::{Header, ROW};
use crate::storage::Span;

/// The most blocks that have frames at once, or that are resident.
pub(crate) const MOST_HELD_BLOCKS: usize = 4096;
const MOST_FRAMES_BYTES: usize = 256 << 20;

/// The rows of one dispatch. A longer launch is submitted in parts, so that it ends soon after a fault.
const MOST_ROWS: u32 = 64;

/// The host cannot know how many phases or rounds are left. So it records this many before it looks, and
/// any that are not needed do nothing.
fn guesses() -> impl Iterator<Item = u32> {
    [4, 8, 16].into_iter().chain(std::iter::repeat(32))
}

/// How many frames of this size there is room for.
pub(crate) fn held_blocks(gpu: &Gpu, frame_bytes: usize) -> usize {
    let room = MOST_FRAMES_BYTES.min(gpu.abilities.binding_bytes);
    (room / frame_bytes).min(MOST_HELD_BLOCKS)
}

/// The pipeline for a launch of a member, if the adapter can run that many blocks of it.
pub(super) fn prepare(
    gpu: &Gpu,
    member: &Member,
    call: &Call,
    blocks: u64,
) -> Result<Arc<Pipeline>> {
    let (pipeline, adapter) = (member.pipeline(gpu, &call.params)?, &gpu.abilities.adapter);
    if let Some(location) = pipeline
        .interface
        .order_between_blocks
        .filter(|_| blocks > 1)
    {
        return Err(Error::Unsupported(format!(
            "it needs acquire and release between blocks at {location}, as a spin lock does, and the \
             adapter {adapter} has only relaxed atomics there; use `Relaxed`, `MemoryScope::Block`, a \
             grid barrier or a second launch"
        )));
    }
    match pipeline.interface.frame_bytes {
        Some(bytes) if held_blocks(gpu, bytes) == 0 => Err(Error::Limit(format!(
            "a block keeps {bytes} bytes while it waits, and the adapter {adapter} has no room for that"
        ))),
        _ => Ok(pipeline),
    }
}

impl Driver {
    pub(super) fn launch(&mut self, call: &Call) -> Result<(), Stop> {
        let Some(queue) = call.program.queue.map(|position| &call.spans[position]) else {
            return self.run_member(call, Waves::ROOT, call.blocks);
        };
        let children = call.program.members.len() - Waves::FIRST_CHILD;
        let head = (
            queue.storage().buffer.clone(),
            queue.offset..queue.offset + 8 * (Waves::BLOCKS + children),
        );
        self.run_member(call, Waves::OPEN, 1)?;
        self.run_member(call, Waves::ROOT, call.blocks)?;
        loop {
            self.run_member(call, Waves::STEER, 1)?;
            let mut words = Vec::<u64>::new();
            self.read(std::slice::from_ref(&head), |bytes| {
                words = bytemuck::pod_collect_to_vec(bytes)
            })?;
            if words[Waves::MORE] == 0 {
                return Ok(());
            }
            for (child, &blocks) in (Waves::FIRST_CHILD..).zip(&words[Waves::BLOCKS..]) {
                self.run_member(call, child, blocks)?;
            }
        }
    }

    fn run_member(&mut self, call: &Call, position: usize, blocks: u64) -> Result<(), Stop> {
        let member = &call.program.members[position];
        self.mark.kernel = Some(member.id);
        if blocks == 0 {
            return Ok(());
        }
        let pipeline = prepare(&self.gpu, member, call, blocks)?;
        let dispatch = Dispatch::of(call, member, &pipeline, blocks);
        match pipeline.interface.frame_bytes {
            Some(frame_bytes) => self.run_held(dispatch, frame_bytes),
            None => self.run_free(dispatch),
        }
    }

    fn run_free(&mut self, mut dispatch: Dispatch<'_>) -> Result<(), Stop> {
        loop {
            let left = dispatch.header.block_count - dispatch.header.first_block;
            let rows = (left / u64::from(ROW)).min(MOST_ROWS.into()) as u32;
            dispatch.grid = match rows {
                0 if left == 0 => return Ok(()),
                0 => [left as u32, 1],
                _ => [ROW, rows],
            };
            self.dispatch(&dispatch)?;
            dispatch.header.first_block += u64::from(dispatch.grid[0] * dispatch.grid[1]);
            if rows == MOST_ROWS {
                self.flush()?;
            }
        }
    }

    /// Runs as many blocks as have frames to their end, and then the next. A cooperative launch has no
    /// more than that.
    fn run_held(&mut self, dispatch: Dispatch<'_>, frame_bytes: usize) -> Result<(), Stop> {
        let blocks = dispatch.header.block_count;
        let held = blocks.min(held_blocks(&self.gpu, frame_bytes) as u64);
        let frames =
            self.recorder
                .frames
                .at_least(&self.gpu, held as usize * frame_bytes, Gpu::STORAGE)?;
        for first_block in (0..blocks).step_by(held as usize) {
            let header = Header {
                first_block,
                // A block that is alone need not stop for the others.
                passes: if blocks == 1 { u32::MAX } else { 0 },
                ..dispatch.header
            };
            self.run_phases(Dispatch {
                header,
                grid: [held.min(blocks - first_block) as u32, 1],
                frames: Some(&frames),
                ..dispatch
            })?;
        }
        Ok(())
    }

    /// The end of a dispatch is a grid barrier, once no block is waiting in a loop.
    fn run_phases(&mut self, mut dispatch: Dispatch<'_>) -> Result<(), Stop> {
        let is_alone = dispatch.header.block_count == 1;
        for guess in guesses() {
            let phases = if dispatch.pipeline.interface.waits || is_alone {
                1
            } else {
                guess
            };
            for _ in 0..phases {
                self.dispatch(&dispatch)?;
                dispatch.header.resumes = 1;
                dispatch.header.passes = dispatch.header.passes.max(1);
            }
            self.flush()?;
            let signals = &self.signals;
            if !signals.is_waiting && !signals.is_at_barrier {
                break;
            } else if signals.is_waiting && !is_alone {
                dispatch.header.passes = 0;
            }
            dispatch.header.gives_up = u32::from(signals.is_waiting && !signals.has_stirred);
        }
        Ok(())
    }

    /// A loop ends as a fault would end it: by the halt of the dispatch that tests its flag.
    pub(super) fn repeat(&mut self, steps: &[Step], flag: &Span) -> Result<(), Stop> {
        let program = match &self.loop_test {
            Some(program) => program,
            None => self
                .loop_test
                .insert(Program::compile(&self.gpu, &loop_test(), KernelId(0))?.into()),
        };
        let test = Call {
            program: Arc::clone(program),
            blocks: 1,
            params: Vec::new(),
            spans: vec![flag.clone()],
        };
        let member = &test.program.members[0];
        let pipeline = member.pipeline(&self.gpu, &[])?;
        let mut guesses = guesses();
        loop {
            for _ in 0..guesses.next().expect("they never end") {
                self.mark.kernel = None;
                self.dispatch(&Dispatch::of(&test, member, &pipeline, 1))?;
                self.mark.rounds += 1;
                for (number, step) in steps.iter().enumerate() {
                    self.mark.step = number;
                    step.call.iter().try_for_each(|call| self.launch(call))?;
                }
            }
            self.flush()?;
        }
    }
}

/// A kernel that fails unless its flag is set.
fn loop_test() -> Kernel {
    let mut builder = Builder::new("loop_test", 1);
    let flag = builder.kernel.buffers.push(Buffer {
        name: "flag".to_owned(),
        element: Type::Bool.into(),
        access: Access::Read,
    });
    let address = Address {
        memory: Memory::Buffer(flag),
        ty: Type::Bool,
        index: Operand::constant(0_u64),
    };
    let holds = builder.compute(Expr::Load(address, None));
    let site = builder.kernel.fault_sites.push(FaultSite {
        location: Location::default(),
        message: Message(Vec::new()),
    });
    let values = Vec::new();
    builder.push(Op::Check {
        holds,
        site,
        values,
    });
    builder.kernel
}
