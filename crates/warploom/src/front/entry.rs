//! Builds a whole kernel: its arguments, the user's body, and the end of each reduction.

use warploom_ir::analysis::contains;
use warploom_ir::{
    BinaryOp, Block, Buffer, Handle, Input, Kernel, Label, Memory, Op, Operand, Param, Piece,
    SharedArray, SharedLen, Type, passes, validate,
};

use super::indices::Space;
use super::lower::{Lowered, Lowering, Stop, message};
use super::place::{Axis, Place, Storage, Stored, View};
use super::value::{Static, Val};
use crate::call::{Argument, ArgumentKind, Bound, DataArgument, Extent, Reduction, Role};
use crate::lang::thread_rank;
use crate::{Error, ErrorKind, MemoryScope, Result};

/// The most scalars that a launch passes by value. CUDA has 4 KiB for these and the rest.
const MAX_PARAMS: usize = 256;

/// How a kernel's body is entered. Each needs IR of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Entry {
    /// Once a thread, in blocks of this extent along x, y and z.
    Threads { block: [u32; 3], grid: Grid },
    /// Once an index. After the call's own values, the launch passes the rounds that each block
    /// makes, the extent of each axis, and then any origin.
    Elements { block_size: u32, space: Space },
}

/// How the blocks of a launch are arranged.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Grid {
    Row,
    /// After the call's own values, the launch passes the extent along x, y and z.
    Cuboid,
}

/// How many partial results a launch leaves in the buffer of each reduction to one element.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Partials {
    PerBlock,
    /// For a kernel in which some threads may finish while others wait at a barrier, so that a
    /// block's threads cannot meet at the end.
    PerThread,
}

/// One thread's share of a reduction to one element.
struct Accumulator {
    variable: Place,
    /// The first of them. The plan gives the buffer one element for each.
    partials: Stored,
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
    let by_value = call
        .arguments
        .iter()
        .filter(|a| matches!(a.kind, ArgumentKind::Value));
    let count: usize = by_value.map(|argument| (argument.layout)().scalars()).sum();
    if count > MAX_PARAMS {
        return Err(refused(format!(
            "its arguments hold {count} numbers, and a launch passes at most {MAX_PARAMS} by value; \
             pass the large ones as data"
        )));
    }
    let block = match entry {
        Entry::Threads { block, .. } => block,
        Entry::Elements { block_size, .. } => [block_size, 1, 1],
    };
    let mut cx = Lowering::new(name, block);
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
    let arguments = call
        .arguments
        .iter()
        .map(|a| declare(cx, a, &mut accumulators));
    let arguments = arguments.collect::<Lowered<Vec<_>>>()?;
    let body = |cx: &mut Lowering, first: Val| {
        let arguments = std::iter::once(first).chain(arguments).collect();
        cx.call((call.callee)(), arguments).map(drop)
    };

    let (thread, by_thread) = (
        Val::Static(Static::Group),
        message![", in block ", Piece::Block, ", thread ", Piece::Thread],
    );
    match entry {
        Entry::Elements { space, .. } => cx.for_each_index(space, body)?,
        Entry::Threads { grid, .. } => {
            if grid == Grid::Cuboid {
                cx.grid = ["grid_x", "grid_y", "grid_z"].map(|name| cx.param(name, Type::U64));
            }
            cx.culprit = by_thread.clone();
            body(cx, thread.clone())?;
            if may_part_at_barrier(&cx.builder.kernel.body) {
                finish_each_thread(cx, call, &accumulators)?;
                return Ok(Partials::PerThread);
            }
        }
    }

    cx.culprit = by_thread;
    for Accumulator {
        variable,
        partials,
        reduction,
    } in accumulators
    {
        let (value, partial) = (cx.read(&variable)?, partials.after(Input::BlockRank.into()));
        let arguments = vec![thread.clone(), value, Place::Stored(partial).borrow()];
        cx.call((reduction.reduce_block)(), arguments)?;
    }
    Ok(Partials::PerBlock)
}

impl Lowering {
    /// The next scalar that the launch passes.
    pub(super) fn param(&mut self, name: &str, ty: Type) -> Operand {
        Input::Param(self.param_handle(name, ty)).into()
    }

    fn param_handle(&mut self, name: &str, ty: Type) -> Handle<Param> {
        let name = name.to_owned();
        self.builder.kernel.params.push(Param { name, ty })
    }
}

/// Adds an argument to the kernel's tables, and returns what the body sees of it.
fn declare(
    cx: &mut Lowering,
    argument: &Argument,
    accumulators: &mut Vec<Accumulator>,
) -> Lowered<Val> {
    let (name, layout) = (argument.name, (argument.layout)());
    let data = match argument.kind {
        ArgumentKind::Data(ref data) => data,
        ArgumentKind::Value => return Ok(layout.fill(&mut |ty| cx.param(name, ty))),
        ArgumentKind::Shared { atomic } => {
            let (element, len) = (layout.element(), cx.param_handle(name, Type::U64));
            let array = SharedArray {
                element,
                len: SharedLen::Param(len),
            };
            let memory = Memory::Shared(cx.builder.kernel.shared.push(array));
            let first = Stored {
                atomic,
                ..Stored::first(memory, layout)
            };
            return Ok(Place::View(View::slice(
                Storage::Memory(first),
                Input::Param(len).into(),
            ))
            .borrow());
        }
    };
    let (element, access) = (layout.element(), data.role.access());
    let buffer = cx.builder.kernel.buffers.push(Buffer {
        name: name.to_owned(),
        element,
        access,
    });
    let mut first = Stored::first(Memory::Buffer(buffer), layout);
    match data.role {
        Role::Plain(_) => {}
        Role::Atomic => first.atomic = Some(MemoryScope::Device),
        Role::Reduce(reduction, _) => {
            return reducer(cx, name, data, first, reduction, accumulators);
        }
    }
    let whole = View::slice(Storage::Memory(first.clone()), Input::Len(buffer).into());
    let place = match data.extent {
        Extent::One => Place::Stored(first),
        Extent::Slice => Place::View(whole),
        Extent::Axes(axes) => {
            let shape: Vec<_> = (0..axes).map(|_| cx.param(name, Type::U64)).collect();
            Place::View(cx.reshaped(whole, &shape))
        }
    };
    Ok(place.borrow())
}

/// A `Reduce`: a reference to the thread's own partial result, in a tuple so that it stays one.
fn reducer(
    cx: &mut Lowering,
    name: &str,
    data: &DataArgument,
    partials: Stored,
    reduction: Reduction,
    accumulators: &mut Vec<Accumulator>,
) -> Lowered<Val> {
    if data.extent == Extent::One {
        let identity = cx.call((reduction.identity)(), Vec::new())?;
        let variable = cx.variable(name, &identity)?;
        let reducer = Val::tuple([variable.borrow()]);
        accumulators.push(Accumulator {
            variable,
            partials,
            reduction,
        });
        return Ok(reducer);
    }
    // The buffer's axes are block, index and thread, so a warp's accesses lie together.
    let (len, stride) = (
        cx.param(name, Type::U64),
        Operand::constant(u64::from(cx.builder.kernel.block_size)),
    );
    let per_block = cx.binary(BinaryOp::Mul, len, stride);
    let own = Place::View(View {
        storage: Storage::Memory(partials),
        start: cx.offset(Input::ThreadRank.into(), Input::BlockRank.into(), per_block),
        axes: vec![Axis { len, stride }],
    });
    cx.call((reduction.clear)(), vec![own.borrow()])?;
    Ok(Val::tuple([own.borrow()]))
}

/// Whether some threads may reach the end of `body` while others wait at a barrier in it.
fn may_part_at_barrier(body: &Block) -> bool {
    let mut inner_blocks = body.iter().flat_map(|stmt| stmt.op.blocks());
    inner_blocks.any(|block| contains(block, |op| matches!(op, Op::Barrier)))
}

/// Ends each thread where it leaves the body. Waiting for the others, even within its warp, could
/// hold up their barrier.
fn finish_each_thread(
    cx: &mut Lowering,
    call: &Bound,
    accumulators: &[Accumulator],
) -> Lowered<()> {
    // The scope that `return` leaves is the body's last statement.
    let returns = (call.callee)()
        .syntax()
        .is_some_and(|syntax| syntax.body.has_return);
    let scope = (cx.builder.kernel.body).pop_if(|last| returns && matches!(last.op, Op::Scope(..)));
    if let Some(Op::Scope(label, mut body)) = scope.map(|stmt| stmt.op) {
        replace_breaks(cx, &mut body, label, accumulators)?;
        cx.builder.kernel.body.extend(body);
    }
    write_own_partials(cx, accumulators)
}

fn write_own_partials(cx: &mut Lowering, accumulators: &[Accumulator]) -> Lowered<()> {
    accumulators.iter().try_for_each(|accumulator| {
        let (rank, value) = (thread_rank(cx), cx.read(&accumulator.variable)?);
        cx.write(&Place::Stored(accumulator.partials.after(rank)), &value)
    })
}

fn replace_breaks(
    cx: &mut Lowering,
    block: &mut Block,
    label: Handle<Label>,
    accumulators: &[Accumulator],
) -> Lowered<()> {
    for inner in block.iter_mut().flat_map(|stmt| stmt.op.blocks_mut()) {
        replace_breaks(cx, inner, label, accumulators)?;
    }
    if let Some(jump) = block.pop_if(|last| matches!(last.op, Op::Break(to) if to == label)) {
        cx.builder.location = jump.location;
        let finish = |cx: &mut Lowering| {
            write_own_partials(cx, accumulators).map(|()| cx.builder.push(Op::Return))
        };
        block.extend(cx.nested(finish)?);
    }
    Ok(())
}
