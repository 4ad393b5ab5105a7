//! The kernels of a module: one alone, or all the members of a launch with [`Waves`].
//!
//! `prelude/waves.cuh` has what each member does besides its own code, and [`crate::waves`] says why.

use std::borrow::Cow;

use warploom_ir::passes::hoist_checks;
use warploom_ir::{Buffer, Cycles, Handle, Kernel, Memory, Waves};

use super::barriers::Barriers;
use super::names::{Names, identifier};
use super::writer::Writer;
use super::{Company, cycles, turns};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    /// A kernel with neither waves nor cycles.
    Alone,
    Resident {
        words: Handle<Buffer>,
    },
    Root,
    Open,
    Steer {
        queue: Handle<Buffer>,
    },
    Child {
        number: usize,
    },
}

impl Role {
    /// Where it is among [`Kernel::members`].
    pub fn position(self) -> usize {
        match self {
            Self::Alone | Self::Resident { .. } | Self::Root => Waves::ROOT,
            Self::Open => Waves::OPEN,
            Self::Steer { .. } => Waves::STEER,
            Self::Child { number } => Waves::FIRST_CHILD + number,
        }
    }

    /// What the entry point takes last.
    pub fn parameter(self) -> Option<&'static str> {
        match self {
            Self::Open => Some("Opening* opening"),
            Self::Steer { .. } => Some("const u64 condition"),
            _ => None,
        }
    }
}

/// The name of the function of the member at `position`, which profilers show.
pub(crate) fn entry_point(member: &Kernel, position: usize) -> String {
    match position {
        _ if member.cycles.is_some() => identifier("resident_warploom", &member.name),
        Waves::ROOT => identifier("warploom", &member.name),
        _ => identifier(&format!("warploom{position}"), &member.name),
    }
}

pub(super) struct Member<'k> {
    /// As it is to be printed.
    pub kernel: Cow<'k, Kernel>,
    pub role: Role,
    pub barriers: Barriers,
    pub company: Company,
}

impl<'k> Member<'k> {
    pub fn all(root: &'k Kernel) -> Vec<Self> {
        let Some(waves) = &root.waves else {
            let resident = |Cycles { words }| Role::Resident { words };
            return vec![Self::new(root, root.cycles.map_or(Role::Alone, resident))];
        };
        let first = [Role::Root, Role::Open, Role::Steer { queue: waves.queue }];
        let roles = (first.into_iter()).chain((0..).map(|number| Role::Child { number }));
        let members = root.members().zip(roles);
        members
            .map(|(kernel, role)| Self::new(kernel, role))
            .collect()
    }

    fn new(kernel: &'k Kernel, role: Role) -> Self {
        Self {
            role,
            // Returns that become breaks still cannot split a barrier.
            barriers: Barriers::of(kernel),
            company: match role {
                Role::Alone | Role::Root => Company::of(kernel),
                // They have neither a wide barrier nor a seat.
                _ => Company::Block,
            },
            kernel: match role {
                Role::Alone | Role::Root => Cow::Owned(hoist_checks(kernel)),
                Role::Child { .. } => Cow::Owned(turns::without_returns(&hoist_checks(kernel))),
                // Each of its loops looks for an abort, so none would be unrolled.
                Role::Resident { .. } => Cow::Owned(turns::without_returns(kernel)),
                Role::Open | Role::Steer { .. } => Cow::Borrowed(kernel),
            },
        }
    }
}

/// Prints the first lines of a member, which end its threads unless its code is to run.
pub(super) fn admit(out: &mut Writer, names: Names<'_>) {
    match names.role {
        Role::Alone => out.line("if (is_skipped(launch)) return;"),
        Role::Resident { words } => cycles::admit(out, names, words),
        Role::Root => out.line("if (!is_open(launch)) return;"),
        Role::Open => {
            out.line("if (threadIdx.x == 0) opening->run = run_of(launch);");
            out.line("if (is_skipped(launch)) return;");
        }
        Role::Steer { queue } => {
            let more = format!("&{}[{}]", names.array(Memory::Buffer(queue)), Waves::MORE);
            out.line(format!(
                "const SteeringThread thread(launch, condition, {more});"
            ));
            out.line("if (thread.must_stop()) return;");
        }
        Role::Child { number } => turns::admit(out, names, number),
    }
}
