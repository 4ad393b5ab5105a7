//! Prints a kernel as CUDA C++ that needs no header.
//!
//! This file prints what surrounds the kernel's own code: the signature, and the two ends of the
//! protocol that [`crate::faults`] describes.

mod arrays;
mod atomics;
mod barriers;
mod company;
mod cycles;
mod expression;
mod landmarks;
mod masks;
mod members;
mod names;
mod prelude;
mod rendezvous;
mod statement;
mod turns;
mod writer;

use warploom_ir::analysis::{contains, walk};
use warploom_ir::{Access, Kernel, Memory, Op, Waves};

pub(crate) use arrays::{OWN_SHARED_BYTES, Placement, private_bytes};
use barriers::Barriers;
pub(crate) use company::{Company, GRID_BYTES};
pub(crate) use cycles::COMMONS_BYTES;
use landmarks::Landmarks;
use masks::Masks;
pub(crate) use members::entry_point;
use members::{Member, Role};
use names::Names;
use turns::Turns;
use writer::Writer;

/// What every module of ours starts with.
pub(crate) const COMMON_PRELUDE: &str = concat!(
    include_str!("prelude/core.cuh"),
    "\n",
    include_str!("prelude/faults.cuh")
);

/// What a module adds to that to take a roll-call.
pub(crate) const MEETING_PRELUDE: [&str; 4] = [
    prelude::ATOMICS,
    prelude::GRID,
    prelude::CLOCK,
    prelude::MEETING,
];

/// The CUDA C++ for a valid kernel, with an entry point for each of its [members](Kernel::members).
///
/// An entry point takes a struct that says where faults and prints go, then what it needs to wait
/// beyond its block or to be resident, then each param, and then the address and length of each
/// buffer. `open` and `steer` take one word more.
pub fn source(kernel: &Kernel) -> String {
    let members = Member::all(kernel);
    let outlines: Vec<_> = members.iter().map(Outline::of).collect();
    let mut out = Writer::new(prelude::text(&outlines));
    for outline in &outlines {
        function(&mut out, outline);
    }
    out.finish()
}

fn function(out: &mut Writer, outline: &Outline<'_>) {
    let names = outline.names;
    let code = |out: &mut Writer| match outline.turns {
        Some(_) if outline.is_resident() => cycles::repeat(out, outline),
        Some(turns) => turns::repeat(out, outline, turns),
        None => statement::body(out, outline),
    };
    let position = names.role.position();
    if position != Waves::ROOT {
        out.line("");
    }
    arrays::tables(out, names);
    signature(out, outline);
    members::admit(out, names);
    outline.company.join(out);
    arrays::shared(out, names);
    arrays::private(out, names);
    if let Some(values) = outline.fault_values {
        // C++ has no empty arrays, and the braces keep `goto failed` from passing an initialisation.
        out.line(format!("Fault<{}> fault;", values.max(1)));
        out.open("{");
        code(out);
        out.line("return;");
        out.close("}");
        out.line("failed:");
        out.line(match (position, names.block_rank()) {
            _ if outline.is_resident() => "thread.fail(fault);".to_owned(),
            (Waves::ROOT, _) => "record_fault(launch, fault);".to_owned(),
            (_, block) => format!("record_fault(launch, fault, {position}, {block});"),
        });
        if outline.company == Company::Places {
            out.line("thread.tell_of_failure();");
        }
    } else {
        code(out);
    }
    out.close("}");
}

/// The most values that a launch of the kernel writes with a fault.
pub(crate) fn recorded_values(kernel: &Kernel) -> usize {
    // A roll-call's fault has one.
    let least = usize::from(Company::of(kernel) == Company::Places);
    let of_member = |member| most_fault_values(member, Barriers::of(member));
    let most = kernel.members().filter_map(of_member).max();
    most.map_or(least, |values| values.max(1))
}

/// Whether the kernel's own code needs a log.
pub(crate) fn prints(kernel: &Kernel) -> bool {
    contains(&kernel.body, |op| matches!(op, Op::Print { .. }))
}

/// What is decided for a kernel as a whole.
struct Outline<'k> {
    names: Names<'k>,
    lanes: Lanes<'k>,
    barriers: Barriers,
    company: Company,
    /// Only a child or a resident kernel takes any.
    turns: Option<Turns>,
    /// The most values that one of its faults shows, or `None` if it cannot fail.
    fault_values: Option<usize>,
}

/// How a shuffle, a ballot or a warp barrier learns its active lanes.
enum Lanes<'k> {
    /// From a mask that ballots keep up to date wherever the lanes part and meet.
    Tracked(Masks),
    /// By asking the other lanes where they are. This costs more, but is safe beside a lock.
    Gathered(Landmarks<'k>),
}

impl<'k> Outline<'k> {
    fn of(member: &'k Member<'_>) -> Self {
        let (kernel, role) = (&*member.kernel, member.role);
        let (masks, landmarks) = (Masks::of(kernel), Landmarks::of(kernel));
        Self {
            names: Names { kernel, role },
            lanes: if rendezvous::is_needed(kernel, &masks, &landmarks) {
                Lanes::Gathered(landmarks)
            } else {
                Lanes::Tracked(masks)
            },
            barriers: member.barriers,
            company: member.company,
            turns: match role {
                Role::Child { .. } => Some(Turns::of(kernel)),
                Role::Resident { .. } => Some(Turns::Together),
                _ => None,
            },
            fault_values: most_fault_values(kernel, member.barriers),
        }
    }

    fn is_resident(&self) -> bool {
        matches!(self.names.role, Role::Resident { .. })
    }

    /// Whether a fault, its own or another kernel's, can end some of its threads and not others.
    fn can_lose_threads(&self) -> bool {
        self.fault_values.is_some() || self.company == Company::Places || self.turns.is_some()
    }
}

fn most_fault_values(kernel: &Kernel, barriers: Barriers) -> Option<usize> {
    let mut most = (barriers == Barriers::MaySplit).then_some(2);
    walk(&kernel.body, |op| {
        if let Op::Check { values, .. } = op {
            most = most.max(Some(values.len()));
        }
    });
    most
}

fn signature(out: &mut Writer, outline: &Outline<'_>) {
    let names @ Names { kernel, role } = outline.names;
    let (threads, entry) = (kernel.block_size, entry_point(kernel, role.position()));
    out.open(format!(
        "extern \"C\" __global__ void __launch_bounds__({threads}) {entry}("
    ));
    let mut previous = "const Launch launch".to_owned();
    let params = kernel.params.iter();
    let params =
        params.map(|(handle, param)| format!("const {} {}", param.ty, names.param(handle)));
    let buffers = kernel.buffers.iter().map(|(handle, buffer)| {
        let memory = Memory::Buffer(handle);
        let (unit, name, len) = (names.unit(memory), names.array(memory), names.len(handle));
        match buffer.access {
            Access::Read => format!("const {unit}* __restrict__ {name}, const u64 {len}"),
            _ => format!("{unit}* {name}, const u64 {len}"),
        }
    });
    let own = outline
        .company
        .parameters()
        .iter()
        .chain(outline.is_resident().then_some(&"const Stay stay"))
        .map(|&own| own.to_owned());
    let last = role.parameter().map(str::to_owned);
    for next in own.chain(params).chain(buffers).chain(last) {
        out.line(std::mem::replace(&mut previous, next) + ",");
    }
    out.line(previous);
    out.reopen(") {");
}
