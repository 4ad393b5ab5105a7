//! Shuffles, ballots, and the votes by which a block steers.
//!
//! A warp is 32 consecutive threads whatever the adapter's subgroups are. Since all its threads come to
//! each of these, away or not, the result never depends on how a driver reconverges them.

use warploom_ir::{Handle, Kernel, Operand, Value, WARP};

use super::emitter::Emitter;
use super::needs::Needs;
use super::numbers::{from_bits, to_bits};
use super::writer::Writer;
use crate::Abilities;

/// How the lanes of a warp reach each other.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Warps {
    /// Each warp is within one subgroup.
    Native,
    /// Through shared memory, with a barrier of the whole block each time.
    Shared,
}

impl Warps {
    /// No subgroup barrier orders memory on every API, so a kernel that needs that has the block's.
    pub fn choose(kernel: &Kernel, needs: &Needs, abilities: &Abilities) -> Self {
        let fits = kernel.block_size.min(WARP as u32) <= abilities.subgroup_lanes;
        match fits && !needs.has_warp_barrier && !needs.synchronises() {
            true => Self::Native,
            false => Self::Shared,
        }
    }
}

/// Which of the functions here a shader calls.
pub(super) struct Exchanges {
    warps: Warps,
    votes: bool,
    ballots: bool,
    /// The size of the largest value that it shuffles, or 0.
    shuffled_bytes: usize,
}

impl Emitter<'_> {
    pub fn ballot(&mut self, result: Handle<Value>, holds: Operand) {
        self.exchanges.ballots = true;
        self.define(
            result,
            &format!("ballot(away == 0u && {})", self.operand(holds)),
        );
    }

    pub fn shuffle(&mut self, result: Handle<Value>, value: Operand, lane: Operand) {
        let ty = self.kernel.type_of(value);
        let (bits, lane) = (to_bits(ty, &self.operand(value)), self.operand(lane));
        let (bytes, exchanges) = (ty.size().max(4), &mut self.exchanges);
        (exchanges.ballots, exchanges.shuffled_bytes) = (true, exchanges.shuffled_bytes.max(bytes));
        let bits = self.temporary(&format!("shuffle{}({bits}, {lane}, away == 0u)", 8 * bytes));
        self.define(result, &from_bits(ty, &bits));
    }

    /// The least of the block's `u32`s, as a uniform value.
    pub fn least(&mut self, key: &str) -> String {
        self.exchanges.votes = true;
        let key = self.temporary(key);
        // Votes use two words in turn, and each clears the other for the next.
        self.out.lines(format!(
            "
            turn ^= 1u;
            if {key} != NOBODY {{ atomicMin(&votes[turn], {key}); }}
            if rank == 0u {{ atomicStore(&votes[turn ^ 1u], NOBODY); }}"
        ));
        self.temporary("workgroupUniformLoad(&votes[turn])")
    }

    /// Whether any of the block's threads is not away. If one has failed, all end.
    pub fn poll_block(&mut self) -> String {
        let vote = self.least("select(select(NOBODY, 1u, away == 0u), 0u, has_failed)");
        self.end_if(&format!("{vote} == 0u"));
        format!("({vote} == 1u)")
    }

    /// The same for at least this thread's warp, for a loop that nothing else keeps in step across the block.
    pub fn poll_warp(&mut self) -> String {
        if self.exchanges.warps == Warps::Shared {
            return self.poll_block();
        }
        self.end_if("subgroupAny(has_failed)");
        "subgroupAny(away == 0u)".to_owned()
    }
}

impl Exchanges {
    pub fn new(warps: Warps) -> Self {
        Self {
            warps,
            votes: false,
            ballots: false,
            shuffled_bytes: 0,
        }
    }

    pub fn uses_subgroups(&self) -> bool {
        self.ballots && self.warps == Warps::Native
    }

    fn uses_masks(&self) -> bool {
        self.ballots && self.warps == Warps::Shared
    }

    /// The size of each variable that they have in shared memory.
    pub fn shared_bytes(&self, kernel: &Kernel) -> [usize; 3] {
        let slots = 2 * kernel.block_size as usize * self.shuffled_bytes;
        let [masks, slots] =
            [12 * kernel.warps(), slots].map(|n| usize::from(self.uses_masks()) * n);
        [8 * usize::from(self.votes), masks, slots]
    }

    /// Writes what must come before the first of them, and says whether a barrier must follow.
    pub fn prepare(&self, out: &mut Writer) -> bool {
        if self.votes {
            out.line("var turn = 0u;");
            out.line("if rank == 0u { atomicStore(&votes[1], NOBODY); }");
        }
        if self.uses_masks() {
            out.line("if rank % 32u == 0u { atomicStore(&exchange_masks[rank / 32u], 0u); }");
        }
        self.votes || self.uses_masks()
    }

    pub fn declare(&self, kernel: &Kernel, out: &mut Writer) {
        if self.votes {
            out.line("var<workgroup> votes: array<atomic<u32>, 2>;");
        }
        if self.uses_subgroups() {
            out.raw(include_str!("parts/native_warps.wgsl"));
        } else if self.uses_masks() {
            out.line(format!("const WARPS = {}u;", kernel.warps()));
            out.raw(include_str!("parts/shared_ballot.wgsl"));
            match self.shuffled_bytes {
                0 => return,
                4 => out.line("alias Slot = u32;"),
                _ => out.line("alias Slot = u64;"),
            }
            out.raw(include_str!("parts/shared_shuffle.wgsl"));
        }
    }
}
