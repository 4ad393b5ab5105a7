//! Builds a whole kernel: its arguments, the user's body, and the end of each reduction.

use std::sync::Arc;

use warploom_ir::analysis::contains;
use warploom_ir::{
    BinaryOp, Block, Buffer, Handle, Input, Kernel, Label, Memory, Op, Operand, Param, Piece,
    Purpose, SharedLen, Type, passes, validate,
};

use super::extras::Cells;
use super::family::{Family, Rules, build_members};
use super::groups::GroupOf;
use super::lower::{Lowered, Lowering, Shown, Stop, message};
use super::place::{Axis, Place, Storage, Stored, View};
use super::shape::{Entry, ExtraValue, Grid, Levels, Partials, Spread, Wants};
use super::value::Val;
use crate::call::{Argument, ArgumentKind, Bound, DataArgument, Extent, Reduction, Role};
use crate::{Error, ErrorKind, MemoryScope, Result};

/// The most scalars that a launch passes by value. CUDA has 4 KiB for these and the rest.
pub(crate) const MAX_PARAMS: usize = 256;

/// One thread's share of a reduction to one element.
struct Accumulator {
    variable: Place,
    /// The first of them. The plan gives the buffer one element for each.
    partials: Stored,
    reduction: Reduction,
}

/// The optimised IR for a call.
pub(crate) fn build(call: &Bound, entry: Entry, rules: Rules) -> Result<(Kernel, Wants)> {
    let name = call.name();
    try_build(call, entry, rules).map_err(|stop| {
        let (kind, verb, why) = match stop {
            Stop::Refused(why) => (ErrorKind::Compile, "compile", why),
            Stop::Misfit(why) => (ErrorKind::InvalidInput, "launch", why),
            Stop::Exceeds(why) => (ErrorKind::Limit, "launch", why),
            Stop::Diverged => unreachable!("a kernel may never end"),
        };
        Error::new(kind, format!("cannot {verb} `{name}`: {why}"))
    })
}

fn try_build(call: &Bound, entry: Entry, rules: Rules) -> Lowered<(Kernel, Wants)> {
    let by_value = call
        .arguments
        .iter()
        .filter(|a| matches!(a.kind, ArgumentKind::Value));
    let count: usize = by_value.map(|argument| (argument.layout)().scalars()).sum();
    if count > MAX_PARAMS {
        return Err(Stop::Refused(format!(
            "its arguments hold {count} numbers, and a launch passes at most {MAX_PARAMS} by value; \
             pass the large ones as data"
        )));
    }
    let (block, levels, confined) = match entry {
        Entry::Threads { block, levels, .. } | Entry::Actors { block, levels, .. } => {
            (block, levels, 0)
        }
        Entry::Elements {
            block_size,
            spread,
            confined,
            ..
        } => ([block_size, 1, 1], Levels::plain(spread), confined),
    };
    let mut cx = Lowering::new(call.name(), block, levels, Family::new(rules));
    cx.builder.kernel.remarks.places_meet = levels.places_meet();
    let partials = match lower(&mut cx, call, entry) {
        Err(Stop::Diverged) => Partials::PerBlock,
        lowered => lowered?,
    };
    let prologue = cx.extras.take_prologue();
    cx.builder.kernel.body.splice(..0, prologue);
    let windows = windows(&mut cx, confined);
    let confine = |kernel: &mut Kernel| {
        (windows.iter()).for_each(|&(buffer, window)| passes::confine(kernel, buffer, window));
    };
    confine(&mut cx.builder.kernel);
    let offspring = build_members(&mut cx, confine)?;

    let habits = cx
        .resident
        .map(|resident| resident.habits)
        .unwrap_or_default();
    let mut kernel = cx.builder.kernel;
    optimise(&mut kernel)?;
    let mut others = kernel.waves.iter_mut().flat_map(|w| w.members_mut());
    others.try_for_each(optimise)?;
    drop(others);
    Ok((kernel, cx.extras.finish(partials, offspring, habits)))
}

fn optimise(kernel: &mut Kernel) -> Lowered<()> {
    let check = |kernel: &_| validate(kernel).map_err(|invalid| Stop::Refused(invalid.to_string()));
    check(kernel)?;
    passes::optimise(kernel);
    check(kernel)
}

/// The window of each buffer whose bit is set. A data argument's buffer has its position.
fn windows(cx: &mut Lowering, confined: u64) -> Vec<(Handle<Buffer>, passes::Window)> {
    let buffers = cx.builder.kernel.buffers.iter().map(|(buffer, _)| buffer);
    let buffers: Vec<_> = buffers.take(u64::BITS as usize).collect();
    let confined = (buffers.into_iter()).filter(|buffer| confined >> buffer.index() & 1 == 1);
    let window = |buffer: Handle<Buffer>| {
        let window = passes::Window {
            start: cx.extra_value(ExtraValue::WindowStart(buffer.index())),
            end: cx.extra_value(ExtraValue::WindowEnd(buffer.index())),
            whole_len: cx.extra_value(ExtraValue::WholeLen(buffer.index())),
        };
        let variables = &mut cx.builder.kernel.remarks.variables;
        (variables.entry(Memory::Buffer(buffer)))
            .and_modify(|v| v.window_start = Some(window.start));
        (buffer, window)
    };
    confined.map(window).collect()
}

fn lower(cx: &mut Lowering, call: &Bound, entry: Entry) -> Lowered<Partials> {
    let mut accumulators = Vec::new();
    let syntax = (call.callee)().syntax();
    let is_users = syntax.is_none_or(|function| !function.is_in_library());
    let arguments = (call.arguments.iter()).map(|a| declare(cx, a, is_users, &mut accumulators));
    let arguments = arguments.collect::<Lowered<Vec<_>>>()?;
    let body = |cx: &mut Lowering, first: Val| {
        let arguments = std::iter::once(first).chain(arguments.clone()).collect();
        cx.call((call.callee)(), arguments).map(drop)
    };

    let thread = Val::from(GroupOf::Launch);
    match entry {
        Entry::Elements { space, .. } => cx.for_each_index(space, body)?,
        Entry::Actors { visit, .. } => {
            let handler = call.handler.expect("only an actor's call is spawned");
            cx.culprit = by_thread(cx);
            cx.serve(visit, ((call.callee)(), handler()), arguments.clone())?;
        }
        Entry::Threads { grid, .. } => {
            if grid == Grid::Cuboid {
                let names = ["grid_x", "grid_y", "grid_z"];
                cx.cuboid = Some(names.map(|name| cx.param(name, Type::U64)));
            }
            cx.culprit = by_thread(cx);
            body(cx, thread.clone())?;
            if may_part_at_barrier(&cx.builder.kernel.body) {
                finish_each_thread(cx, call, &accumulators)?;
                return Ok(Partials::PerThread);
            }
        }
    }

    cx.culprit = by_thread(cx);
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

/// Names the thread that fails, and its block by its number in the whole launch.
fn by_thread(cx: &mut Lowering) -> Vec<Shown> {
    let block = match cx.levels.spread {
        Spread::One => Piece::Block.into(),
        Spread::Several => {
            let first = cx.extra_value(ExtraValue::FirstBlock);
            let sum = |terms: &[u64]| terms.iter().sum::<u64>().to_string();
            Shown::Formatted(vec![first, Input::BlockRank.into()], Arc::new(sum))
        }
    };
    message![", in block ", block, ", thread ", Piece::Thread]
}

impl Lowering {
    /// The next scalar that the launch passes.
    pub(super) fn param(&mut self, name: &str, ty: Type) -> Operand {
        Input::Param(self.param_handle(name, ty)).into()
    }

    pub(super) fn param_handle(&mut self, name: &str, ty: Type) -> Handle<Param> {
        let name = name.to_owned();
        self.builder.kernel.params.push(Param { name, ty })
    }
}

/// Adds an argument to the kernel's tables, and returns what the body sees of it.
fn declare(
    cx: &mut Lowering,
    argument: &Argument,
    is_users: bool,
    accumulators: &mut Vec<Accumulator>,
) -> Lowered<Val> {
    let (name, layout) = (argument.name, (argument.layout)());
    let data = match argument.kind {
        ArgumentKind::Data(ref data) => data,
        ArgumentKind::Value => return Ok(layout.fill(&mut |ty| cx.param(name, ty))),
        ArgumentKind::Shared { atomic } => {
            let (is_atomic, len) = (atomic.is_some(), cx.param_handle(name, Type::U64));
            let len = SharedLen::Param(len);
            return Ok(Place::View(cx.shared_slice(Cells { layout, is_atomic }, len)).borrow());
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
        Role::Atomic => {
            first.atomic = Some(match cx.levels.spread {
                Spread::One => MemoryScope::Device,
                Spread::Several => MemoryScope::System,
            });
        }
        Role::Reduce(reduction, _) => {
            cx.remark(&Place::Stored(first.clone()), None, Purpose::Partials);
            return reducer(cx, name, data, first, reduction(), accumulators);
        }
    }
    let whole = View::slice(Storage::Memory(first.clone()), Input::Len(buffer).into());
    let place = match data.extent {
        Extent::One => Place::Stored(first),
        Extent::Slice => Place::View(whole),
        Extent::Axes(axes) => {
            let shape: Vec<_> = (0..axes).map(|_| cx.param(name, Type::U64)).collect();
            let mut view = cx.reshaped(whole, &shape);
            for axis in &mut view.axes[..axes - 1] {
                axis.stride = cx.param(name, Type::U64);
            }
            Place::View(view)
        }
    };
    // Warploom's own kernels may copy what nothing has written, and that is no mistake.
    if is_users || access.writes() {
        cx.remark(&place, is_users.then_some(name), Purpose::Data);
    }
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
    inner_blocks.any(|block| contains(block, |op| matches!(op, Op::Barrier(_))))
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
        let (rank, value) = (cx.rank_in(GroupOf::Grid), cx.read(&accumulator.variable)?);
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
