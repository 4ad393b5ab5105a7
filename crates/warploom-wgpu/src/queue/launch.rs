//! Launches as dispatches. Most are one, or a few if they have very many blocks. Those with grid barriers
//! or waiting loops have [phases](super::phases), and those with nested launches have waves.

use std::sync::Arc;

use warploom_hal::{Capability, Error, KernelId, Result};
use warploom_ir::{
    Access, Address, Buffer, Builder, Expr, FaultSite, Kernel, Location, Memory, Message, Op,
    Operand, Type, Waves,
};

use super::dispatch::Dispatch;
use super::driver::{Driver, Stop};
use super::phases::{guess, held_blocks};
use super::work::{Call, Step};
use crate::gpu::Gpu;
use crate::program::{Member, Pipeline, Program};
use crate::protocol::ROW;
use crate::storage::Span;

/// The rows of one dispatch. A longer launch is submitted in parts, so that it ends soon after a fault.
const MOST_ROWS: u32 = 64;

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
        return Err(gpu
            .abilities
            .refuse(Capability::OrderBetweenBlocks, location));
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
        let mut looks = 0;
        loop {
            for _ in 0..guess(looks) {
                self.mark.kernel = None;
                self.dispatch(&Dispatch::of(&test, member, &pipeline, 1))?;
                self.mark.rounds += 1;
                for (number, step) in steps.iter().enumerate() {
                    self.mark.step = number;
                    step.call.iter().try_for_each(|call| self.launch(call))?;
                }
            }
            self.flush()?;
            looks = looks.saturating_add(1);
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
