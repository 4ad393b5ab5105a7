//! From IR to WGSL.
//!
//! WGSL allows a barrier only where all of a block's threads are sure to be, and has no way to wait for
//! another block. There are three layers, and a kernel pays only for those that it needs:
//!
//! | Layer | For | In |
//! |---|---|---|
//! | A thread runs alone, with real branches | Code with no barrier or warp operation | [`alone`] |
//! | The block runs together, and a thread that is elsewhere has a flag set | Steady barriers, and all warp operations | [`together`] |
//! | The kernel is cut into segments, and the block votes for the next | Other barriers, waiting loops and actors | [`machine`] |
//!
//! [`numbers`] gives arithmetic Rust's meaning, and [`arrays`] gives memory Rust's layout.

mod access;
mod alone;
mod arrays;
mod company;
mod cycles;
mod depth;
mod emitter;
mod exchange;
mod frame;
mod gates;
mod jumps;
mod machine;
mod names;
mod needs;
mod numbers;
mod outline;
mod reports;
mod steady;
mod together;
mod writer;

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use warploom_hal::Result;
use warploom_ir::analysis::{contains, may_wait, walk};
use warploom_ir::passes::{Resumable, make_resumable};
use warploom_ir::{Block, Kernel, Location, Memory, Op, Reach};

use crate::Abilities;
use crate::protocol::Fixture;
pub(crate) use arrays::Bindings;
use arrays::{Arrays, Usage};
use emitter::Emitter;
use exchange::Warps;
use gates::Gates;
use machine::Machine;
use needs::Needs;
use steady::Steady;

/// A kernel in WGSL, with its entry point `main`.
pub(crate) struct Shader {
    pub text: String,
    /// The contents of [`Fixture::Tables`].
    pub tables: Vec<u8>,
    pub interface: Interface,
}

/// What the host must know of a shader to dispatch it.
#[derive(Clone, Debug)]
pub(crate) struct Interface {
    pub fixtures: Vec<Fixture>,
    pub bindings: Bindings,
    /// The size of a block's frame, if a block may need more than one dispatch.
    pub frame_bytes: Option<usize>,
    /// Whether threads may wait for each other in loops.
    pub waits: bool,
    /// All the shared memory that a block takes, with what the translation adds.
    pub shared_bytes: usize,
    /// An acquire that makes it wrong to run more than one block.
    pub order_between_blocks: Option<Location>,
}

/// Translates one kernel, and not the other members of its waves. `shared_bytes` has the size of each of
/// its shared arrays.
pub(crate) fn translate(
    kernel: &Kernel,
    shared_bytes: &[usize],
    abilities: &Abilities,
) -> Result<Shader> {
    let needs = Needs::of(kernel);
    needs.check(abilities)?;
    depth::check_loops(&kernel.body, 0)?;
    let warps = Warps::choose(kernel, &needs, abilities);
    let resumable = must_be_cut(kernel).then(|| make_resumable(kernel));
    let (kernel, bodies) = match &resumable {
        Some(cut) => (
            &cut.kernel,
            cut.segments.iter().map(|segment| &segment.body).collect(),
        ),
        None => (kernel, vec![&kernel.body]),
    };
    let usage = usage(&bodies, resumable.as_ref());
    let mut arrays = Arrays::new(kernel, &usage, shared_bytes, abilities.bindings);
    let mut tables = std::mem::take(&mut arrays.tables);
    let schedule = resumable.as_ref().and_then(|cut| cut.schedule.as_ref());
    let gates = schedule.map_or(Ok(None), |schedule| Gates::new(schedule, &mut tables))?;
    let gate_bytes = gates
        .as_ref()
        .map(|gates| gates.shared_bytes(kernel.block_size));
    let machine = resumable
        .as_ref()
        .map(|resumable| Machine { resumable, gates });

    let mut emitter = Emitter::new(kernel, &bodies, &arrays, &needs, warps);
    match &machine {
        Some(machine) => emitter.machine(machine),
        None => emitter.body(&kernel.body, &BTreeSet::new()),
    }
    emitter.record_fault();

    let paused = machine.as_ref().filter(|machine| machine.pauses());
    let optional = [
        emitter.prints.then_some(Fixture::Prints),
        paused.map(|_| Fixture::Frames),
        (!tables.is_empty()).then_some(Fixture::Tables),
    ];
    let shared = arrays.shared().map(|array| array.bytes());
    let shared = shared
        .chain(emitter.exchanges.shared_bytes(kernel))
        .chain(gate_bytes);
    let interface = Interface {
        fixtures: [Fixture::Args, Fixture::Control]
            .into_iter()
            .chain(optional.into_iter().flatten())
            .collect(),
        bindings: arrays.bindings.clone(),
        frame_bytes: paused.map(|machine| emitter.frame_words(machine.resumable).saturating_mul(4)),
        waits: schedule.is_some(),
        // WebGPU counts each variable in sixteens.
        shared_bytes: shared
            .map(|bytes| bytes.div_ceil(16).saturating_mul(16))
            .fold(0, usize::saturating_add),
        order_between_blocks: needs.order_between_blocks(),
    };
    let text = emitter.outline(
        &bodies,
        machine.as_ref(),
        &interface.fixtures,
        needs.f64.is_some(),
    );
    Ok(Shader {
        text,
        tables,
        interface,
    })
}

fn must_be_cut(kernel: &Kernel) -> bool {
    let steady = Steady::of(&kernel.body, &BTreeSet::new());
    kernel.cycles.is_some()
        || contains(&kernel.body, |op| match op {
            Op::Barrier(reach) => *reach > Reach::Block || !steady.has(op),
            Op::Loop(body) => may_wait(kernel, body),
            _ => false,
        })
}

/// How each array is accessed, by the kernel or by the machine that runs it.
fn usage(bodies: &[&Block], resumable: Option<&Resumable>) -> FxHashMap<Memory, Usage> {
    let mut usage = FxHashMap::<_, Usage>::default();
    for body in bodies {
        walk(body, |op| {
            if let Some(address) = op.address() {
                usage.entry(address.memory).or_default().add(op, address);
            }
        });
    }
    if let Some(Resumable {
        kernel, schedule, ..
    }) = resumable
    {
        let notes = schedule
            .iter()
            .flat_map(|schedule| [schedule.notes.idle, schedule.notes.rounds]);
        let words = kernel.cycles.map(|cycles| Memory::Buffer(cycles.words));
        for memory in notes.map(Memory::Private).chain(words) {
            usage.entry(memory).or_default();
        }
    }
    usage
}
