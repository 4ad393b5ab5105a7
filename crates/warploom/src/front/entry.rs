//! Builds a whole kernel: its arguments, the user's body, and the end of each reduction.

use warploom_ir::analysis::contains;
use warploom_ir::{
    Address, Block, Buffer, Builder, Handle, Input, Kernel, Label, Local, Memory, Op, Operand,
    Param, Piece, passes, validate,
};

use super::lower::{Lowered, Lowering, Stop, message};
use super::methods::thread_rank;
use super::value::{Cell, Place, Slice, Storage, Val};
use crate::call::{Argument, ArgumentKind, Bound, Reduction, Role};
use crate::{Error, ErrorKind, Result};

/// How a kernel's body is entered. Each needs IR of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Entry {
    /// Once a thread.
    Threads { block_size: u32 },
    /// Once an index. After the call's own values, the launch passes the rounds that each block
    /// makes and the extent of each axis.
    Elements { block_size: u32, axes: usize },
}

/// How many partial results a launch leaves in the buffer of each reduction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Partials {
    PerBlock,
    /// For a kernel in which some threads may finish while others wait at a barrier, so that a
    /// block's threads cannot meet at the end.
    PerThread,
}

/// One thread's share of a reduction.
struct Accumulator {
    local: Handle<Local>,
    partials: Memory,
    reduction: Reduction,
}

/// The optimised IR for a call.
pub(crate) fn build(call: &Bound, entry: Entry) -> Result<(Kernel, Partials)> {
    let name = call.name();
    let refused = |why| {
        Error::new(
            ErrorKind::Compile,
            format!("cannot compile `{name}`: {why}"),
        )
    };
    let (Entry::Threads { block_size } | Entry::Elements { block_size, .. }) = entry;
    let mut cx = Lowering::new(Builder::new(name, block_size));
    let partials = match lower(&mut cx, call, entry) {
        Ok(partials) => partials,
        Err(Stop::Diverged) => Partials::PerBlock,
        Err(Stop::Refused(why)) => return Err(refused(why)),
    };
    let mut kernel = cx.builder.kernel;
    validate(&kernel).map_err(|invalid| refused(invalid.to_string()))?;
    passes::optimise(&mut kernel);
    validate(&kernel).map_err(|invalid| refused(invalid.to_string()))?;
    Ok((kernel, partials))
}

fn lower(cx: &mut Lowering, call: &Bound, entry: Entry) -> Lowered<Partials> {
    let mut accumulators = Vec::new();
    let arguments = call.arguments.iter();
    let arguments: Vec<_> = arguments
        .map(|argument| declare(&mut cx.builder, argument, &mut accumulators))
        .collect();
    let body = |cx: &mut Lowering, first: Val| {
        let arguments = std::iter::once(first).chain(arguments).collect();
        cx.call((call.callee)(), arguments).map(drop)
    };

    let by_thread = message![", in block ", Piece::Block, ", thread ", Piece::Thread];
    if let Entry::Elements { axes, .. } = entry {
        cx.for_each_index(axes, body)?;
    } else {
        cx.culprit = by_thread.clone();
        body(cx, Val::Group)?;
        if may_part_at_barrier(&cx.builder.kernel.body) {
            finish_each_thread(&mut cx.builder, call, &accumulators);
            return Ok(Partials::PerThread);
        }
    }

    cx.culprit = by_thread;
    for accumulator in accumulators {
        let value = Val::Scalar(cx.builder.read(accumulator.local));
        let partial = accumulator.partial(Input::BlockRank.into()).borrow();
        let reduce_block = (accumulator.reduction.reduce_block)();
        cx.call(reduce_block, vec![Val::Group, value, partial])?;
    }
    Ok(Partials::PerBlock)
}

/// Adds an argument to the kernel's tables, and returns what the body sees of it.
fn declare(builder: &mut Builder, argument: &Argument, accumulators: &mut Vec<Accumulator>) -> Val {
    let name = || argument.name.to_owned();
    let data = match &argument.kind {
        ArgumentKind::Data(data) => data,
        ArgumentKind::Value(layout) => {
            let params = &mut builder.kernel.params;
            return layout()
                .fill(&mut |ty| Input::Param(params.push(Param { name: name(), ty })).into());
        }
    };
    let buffer = builder.kernel.buffers.push(Buffer {
        name: name(),
        element: data.element.into(),
        access: data.role.access(),
    });
    let memory = Memory::Buffer(buffer);
    let cell = match data.role {
        Role::Plain(_) => Cell::Plain,
        Role::Atomic => Cell::Atomic,
        Role::Reduce(reduction) => {
            let local = builder.declare(argument.name, reduction.identity.into());
            accumulators.push(Accumulator {
                local,
                partials: memory,
                reduction,
            });
            return Val::Reducer(local, reduction.op);
        }
    };
    let place = if data.is_slice {
        let storage = Storage::Memory(memory, cell);
        Place::Slice(Slice::whole(storage, Input::Len(buffer).into()))
    } else {
        let index = Operand::constant(0_usize);
        let ty = data.element;
        Place::Element(Address { memory, ty, index }, cell)
    };
    place.borrow()
}

impl Accumulator {
    /// Unchecked, because the plan gives the buffer one element for each partial result.
    fn partial(&self, index: Operand) -> Place {
        let memory = self.partials;
        let ty = self.reduction.identity.ty();
        Place::Element(Address { memory, ty, index }, Cell::Plain)
    }
}

/// Whether some threads may reach the end of `body` while others wait at a barrier in it.
fn may_part_at_barrier(body: &Block) -> bool {
    let mut inner_blocks = body.iter().flat_map(|stmt| stmt.op.blocks());
    inner_blocks.any(|block| contains(block, |op| matches!(op, Op::Barrier)))
}

/// Ends each thread where it leaves the body. Waiting for the others, even within its warp, could
/// hold up their barrier.
fn finish_each_thread(builder: &mut Builder, call: &Bound, accumulators: &[Accumulator]) {
    // The scope that `return` leaves is the body's last statement.
    let returns = (call.callee)().has_return();
    if let Some(Op::Scope(label, mut body)) = builder.kernel.body.pop_if(|_| returns).map(|s| s.op)
    {
        replace_breaks(builder, &mut body, label, accumulators);
        builder.kernel.body.extend(body);
    }
    write_own_partials(builder, accumulators);
}

fn write_own_partials(builder: &mut Builder, accumulators: &[Accumulator]) {
    for accumulator in accumulators {
        let (rank, value) = (thread_rank(builder), builder.read(accumulator.local));
        accumulator.partial(rank).write(Val::Scalar(value), builder);
    }
}

fn replace_breaks(
    builder: &mut Builder,
    block: &mut Block,
    label: Handle<Label>,
    accumulators: &[Accumulator],
) {
    for inner in block.iter_mut().flat_map(|stmt| stmt.op.blocks_mut()) {
        replace_breaks(builder, inner, label, accumulators);
    }
    if let Some(jump) = block.pop_if(|last| matches!(last.op, Op::Break(to) if to == label)) {
        builder.location = jump.location;
        block.extend(builder.block(|builder| {
            write_own_partials(builder, accumulators);
            builder.push(Op::Return);
        }));
    }
}
