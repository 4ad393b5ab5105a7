//! Builds the members that follow a root: a kernel for each kind of child, `open` and `steer`.

use std::mem;

use warploom_ir::BinaryOp::Mul;
use warploom_ir::{Access, Buffer, Input, Kernel, Memory, Note, Operand, Piece, Waves};

use super::{Buffers, Family, Kind, Own};
use crate::call::Bound;
use crate::error::saturated;
use crate::front::groups::GroupOf;
use crate::front::lower::{Lowered, Lowering, Shown, Stop, message};
use crate::front::place::Place;
use crate::front::probe::any;
use crate::front::shape::{ExtraValue, Grid, Levels, Spread};
use crate::front::twin::{Callee, twin_of};
use crate::front::value::Val;
use crate::nested::history::Subject;
use crate::nested::{queue, steer};
use crate::{Dim3, Element};

/// What the host needs to know of a root's nested launches.
#[derive(Clone, Debug)]
pub(crate) struct Offspring {
    pub queue_words: usize,
    pub root_has_continuation: bool,
    /// For each child, the launches that may have made it.
    pub origins: Vec<String>,
}

/// Gives a root that has been lowered its [`Waves`], if it launches anything. `adapt` is what has been
/// done to the root's accesses.
pub(crate) fn build_members(
    root: &mut Lowering,
    adapt: impl Fn(&mut Kernel),
) -> Lowered<Option<Offspring>> {
    let Some(Buffers { queue, .. }) = root.family.buffers else {
        return Ok(None);
    };
    // This may give the root more params, which the others must have too.
    let [subject, grid] = describe_root(root);
    let mut children = Vec::new();
    while let Some(kind) = root.family.kinds.get(children.len()).cloned() {
        let (name, shape) = (Bound::name_of(kind.callee), kind.shape);
        let build = |cx: &mut Lowering| child(cx, &kind);
        children.push(member(root, name, shape.extent, shape.levels, build)?);
    }
    let origin = |child: &Kernel| root.family.ancestry.possible(&child.name);
    let origins: Vec<_> = children.iter().map(origin).collect();
    for (child, origin) in children.iter_mut().zip(&origins) {
        adapt_child(child, &adapt, origin);
    }

    let first_id = root.family.rules.id.0 as usize + Waves::FIRST_CHILD;
    let kinds = (root.family.kinds.iter().zip(&children).enumerate()).map(|(n, (kind, child))| {
        let [x, y, z] = kind.shape.extent.map(|width| width as usize);
        let subject = Subject {
            kernel: first_id + n,
            block: Dim3 { x, y, z },
            shared_bytes: child.shared_bytes(&[]),
        };
        Val::constant((kind.records, subject))
    });
    let kinds = Place::Fixed(Val::array(kinds)).borrow();
    let open = twin_of(|| steer::open::__kernel_call(any(), any(), any()));
    let open = lone_thread(root, open(), vec![kinds.clone(), subject, grid])?;
    let steer = twin_of(|| steer::steer::__kernel_call(any()));
    let steer = lone_thread(root, steer(), vec![kinds])?;

    let family = &root.family;
    let offspring = Offspring {
        queue_words: family.queue_words(),
        root_has_continuation: family.ancestry.root_has_continuation(),
        origins,
    };
    let mut waves = Waves {
        queue,
        open,
        steer,
        children,
    };
    for member in waves.members_mut() {
        member.print_sites = root.builder.kernel.print_sites.clone();
    }
    root.builder.kernel.waves = Some(Box::new(waves)).filter(|waves| !waves.children.is_empty());
    Ok(Some(offspring))
}

/// The checks that `adapt` adds know nothing of the child's own launch, so they name its `origin`.
fn adapt_child(child: &mut Kernel, adapt: impl Fn(&mut Kernel), origin: &str) {
    let own_sites = child.fault_sites.len();
    adapt(child);
    for site in &mut child.fault_sites.items_mut()[own_sites..] {
        site.message.0.push(Piece::Text(format!("; {origin}")));
    }
}

/// The root's `Subject` and grid, for the history.
fn describe_root(root: &mut Lowering) -> [Val; 2] {
    let [zero, one] = [0_usize, 1].map(Operand::constant);
    let [blocks, shared_bytes] = match root.family.rules.limits.history {
        0 => [zero; 2],
        _ => [ExtraValue::OwnBlocks, ExtraValue::SharedBytes].map(|value| root.extra_value(value)),
    };
    let [x, y, z] = root.block.map(|width| Operand::constant(u64::from(width)));
    let id = Operand::constant(u64::from(root.family.rules.id.0));
    let cuboid = root.cuboid.filter(|_| root.levels.spread == Spread::One);
    [
        Val::of(&Subject::__layout(), [id, x, y, z, shared_bytes]),
        Val::of(&Dim3::__layout(), cuboid.unwrap_or([blocks, one, one])),
    ]
}

/// A kernel with the root's params and buffers, whose print sites go on from the last member's.
fn member(
    root: &mut Lowering,
    name: &str,
    block: [u32; 3],
    levels: Levels,
    build: impl FnOnce(&mut Lowering) -> Lowered<()>,
) -> Lowered<Kernel> {
    let lent = Family::new(root.family.rules);
    let mut cx = Lowering::new(name, block, levels, mem::replace(&mut root.family, lent));
    let (ours, theirs) = (&mut cx.builder.kernel, &mut root.builder.kernel);
    (ours.params, ours.buffers) = (theirs.params.clone(), theirs.buffers.clone());
    ours.print_sites = mem::take(&mut theirs.print_sites);
    ours.remarks.variables = theirs.remarks.variables.clone();
    (ours.remarks.variables).retain(|memory, _| matches!(memory, Memory::Buffer(_)));
    match build(&mut cx) {
        Ok(()) | Err(Stop::Diverged) => {}
        Err(refusal) => return Err(refusal),
    }
    root.family = Family {
        settled: None,
        own: None,
        ..cx.family
    };
    root.builder.kernel.print_sites = mem::take(&mut cx.builder.kernel.print_sites);
    Ok(cx.builder.kernel)
}

fn lone_thread(root: &mut Lowering, callee: Callee, arguments: Vec<Val>) -> Lowered<Kernel> {
    let own = callee.syntax().map_or("", |syntax| syntax.name);
    let name = format!("{}_{own}", root.builder.kernel.name);
    let build = |cx: &mut Lowering| cx.call(callee, arguments).map(drop);
    member(root, &name, [1; 3], Levels::plain(Spread::One), build)
}

fn child(cx: &mut Lowering, kind: &Kind) -> Lowered<()> {
    let queue = cx.family_buffers().queue;
    let settled = Buffer {
        name: "settled".to_owned(),
        access: Access::Read,
        ..cx.builder.kernel.buffers[queue].clone()
    };
    cx.family.settled = Some(cx.builder.kernel.buffers.push(settled));
    let arguments = enter(cx, kind)?;
    cx.extras.fix_scratch(kind.shape.scratch);
    let arguments = std::iter::once(GroupOf::Launch.into()).chain(arguments);
    let body = cx.nested(|cx| cx.call((kind.callee)(), arguments.collect()).map(drop))?;
    let prologue = cx.extras.take_prologue();
    cx.builder
        .kernel
        .body
        .extend(prologue.into_iter().chain(body));

    let (needed, most) = (
        cx.builder.kernel.shared_bytes(&[]),
        cx.family.rules.device.shared_bytes,
    );
    if needed > most {
        let name = &cx.builder.kernel.name;
        let origin = cx.family.ancestry.possible(name);
        return Err(Stop::Exceeds(format!(
            "the child `{name}` needs {} bytes of shared memory, and a block has {most}; {origin}",
            saturated(needed as u64)
        )));
    }
    Ok(())
}

/// Has a block of a wave find its own launch, and gives that one's arguments.
fn enter(cx: &mut Lowering, kind: &Kind) -> Lowered<Vec<Val>> {
    let find = twin_of(|| queue::find::__kernel_call(any(), any()));
    let rank = Operand::from(Input::BlockRank);
    let found = cx.call(find(), vec![Val::constant(kind.records), rank.into()])?;
    let Some(&[block, x, y, z, depth, lineage, id, arguments]) = found.scalars().as_deref() else {
        unreachable!("these are the fields of `Found`")
    };
    cx.note(Note::Enter, &[arguments, block]);
    let mut blocks = x;
    if kind.shape.grid == Grid::Cuboid {
        cx.cuboid = Some([x, y, z]);
        blocks = [y, z]
            .into_iter()
            .fold(x, |count, width| cx.binary(Mul, count, width));
    }
    cx.family.own = Some(Own {
        block,
        blocks,
        depth,
        lineage,
        id,
    });
    let ancestors = Shown::Formatted(vec![lineage], cx.family.ancestry.formatter());
    cx.culprit = message![
        ", in block ",
        block,
        ", thread ",
        Piece::Thread,
        ", at depth ",
        depth,
        ancestors
    ];
    Ok(cx.receive(&kind.arguments, arguments))
}
