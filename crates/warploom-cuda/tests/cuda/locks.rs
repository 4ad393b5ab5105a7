//! Lanes that spin hold up no lane that they wait for, whatever collectives are near.

use warploom_ir::{
    Access, Address, BinaryOp, Builder, CompareOp, Expr, Handle, Label, Memory, MemoryOrder, Op,
    Operand, Type, UnaryOp, WARP,
};

use crate::build::{Build, LANE, THREAD, index};
use crate::harness::Gpu;

/// The last warp is partial.
const THREADS: usize = 70;
const BLOCKS: usize = 2;

/// A spin that is this long fails, so that a deadlock ends the test.
const PATIENCE: u64 = 1 << 17;

/// The memory of a kernel under test.
#[derive(Clone, Copy)]
struct Guarded {
    lock: Address,
    count: Memory,
    out: Memory,
}

impl Guarded {
    /// Repeats `attempt` until it gives true.
    fn spin(builder: &mut Builder, attempt: impl FnOnce(&mut Builder) -> Operand) {
        builder.scope(|builder, done| {
            builder.count_to(index(PATIENCE), |builder, _| {
                let succeeded = attempt(builder);
                builder.when(succeeded, |builder| builder.push(Op::Break(done)));
            });
            builder.check(Operand::constant(false), &[]);
        });
    }

    fn try_lock(self, builder: &mut Builder) -> Operand {
        let old = builder.compute(Expr::CompareExchange {
            address: self.lock,
            expected: index(0),
            new: index(1),
            order: MemoryOrder::Acquire.into(),
        });
        builder.compare(CompareOp::Eq, old, index(0))
    }

    fn lock(self, builder: &mut Builder) {
        Self::spin(builder, |builder| self.try_lock(builder));
    }

    fn unlock(self, builder: &mut Builder) {
        builder.atomic_store(self.lock, index(0), MemoryOrder::Release);
    }

    /// Adds 1 to the count, by way of branches and a loop that differ between lanes.
    fn increment(self, builder: &mut Builder) {
        let before = builder.load(self.count, index(0));
        let detours = builder.binary(BinaryOp::Rem, LANE, index(3));
        builder.count_to(detours, |builder, _| {
            let is_even = lane_is_multiple_of(builder, 2);
            // The emulator switches threads at an atomic access.
            builder.when(is_even, |builder| {
                _ = builder.atomic_load(self.lock, MemoryOrder::Relaxed)
            });
        });
        let after = builder.binary(BinaryOp::Add, before, index(1));
        builder.store(self.count, index(0), after);
    }

    /// Writes the active lanes to the thread's output.
    fn note_active(self, builder: &mut Builder) {
        let (active, rank) = (
            builder.compute(Expr::Ballot(Operand::constant(true))),
            builder.rank(),
        );
        builder.store(self.out, rank, active);
    }
}

fn lane_is_multiple_of(builder: &mut Builder, n: u64) -> Operand {
    let residue = builder.binary(BinaryOp::Rem, LANE, index(n));
    builder.compare(CompareOp::Eq, residue, index(0))
}

fn leave_if_multiple_of(builder: &mut Builder, n: u64, scope: Handle<Label>) {
    let leaves = lane_is_multiple_of(builder, n);
    builder.when(leaves, |builder| builder.push(Op::Break(scope)));
}

/// The lanes of a thread's warp that pass a test.
fn lanes_where(thread: usize, test: impl Fn(usize) -> bool) -> u32 {
    let lanes = 0..WARP.min(THREADS - thread / WARP * WARP);
    lanes.filter(|&lane| test(lane)).map(|lane| 1 << lane).sum()
}

/// Runs a kernel, in which each thread should add `increments` to the count and write `output`.
fn run(increments: usize, output: impl Fn(usize) -> u32, body: impl FnOnce(&mut Builder, Guarded)) {
    let mut builder = Builder::new("locking", THREADS as u32);
    let lock = builder.buffer("lock", Type::U64, Access::ReadWrite);
    let guarded = Guarded {
        lock: builder.checked(lock, index(0)),
        count: builder.buffer("count", Type::U64, Access::ReadWrite),
        out: builder.buffer("out", Type::U32, Access::ReadWrite),
    };
    body(&mut builder, guarded);
    let Some((gpu, [kernel])) = Gpu::with([&builder.finish()]) else {
        return;
    };
    let [mut lock, mut count] = [(); 2].map(|()| gpu.upload(&[0u64]));
    let mut out = gpu.upload(&[0u32; BLOCKS * THREADS]);
    gpu.launch(
        &kernel,
        BLOCKS as u64,
        &[],
        &mut [&mut lock, &mut count, &mut out],
    );
    assert_eq!(
        gpu.read(&count),
        Ok(vec![(increments * BLOCKS * THREADS) as u64])
    );
    let expected = (0..BLOCKS * THREADS).map(|rank| output(rank % THREADS));
    assert_eq!(gpu.read(&out), Ok(expected.collect()));
}

#[test]
fn a_warp_is_whole_again_after_a_critical_section() {
    let neighbour = |thread| thread as u32 ^ 1;
    run(1, neighbour, |builder, guarded| {
        guarded.lock(builder);
        guarded.increment(builder);
        guarded.unlock(builder);
        let lane = builder.binary(BinaryOp::Xor, LANE, index(1));
        let [value, lane] = [THREAD, lane].map(|operand| builder.cast(Type::U32, operand));
        let (theirs, rank) = (
            builder.compute(Expr::Shuffle { value, lane }),
            builder.rank(),
        );
        builder.store(guarded.out, rank, theirs);
        // A mask that is only restored stops no lane, so this kernel pays for no meetings.
        assert!(!warploom_cuda::source(&builder.kernel).contains("Rendezvous"));
    });
}

#[test]
fn a_holder_may_branch_towards_a_collective() {
    let alike = |thread| lanes_where(thread, |lane| lane % 2 == thread % 2);
    run(1, alike, |builder, guarded| {
        let arm = |builder: &mut Builder| {
            guarded.increment(builder);
            guarded.unlock(builder);
            guarded.note_active(builder);
        };
        guarded.lock(builder);
        let is_even = lane_is_multiple_of(builder, 2);
        builder.either(is_even, arm, arm);
    });
}

#[test]
fn a_holder_may_break_past_a_collective() {
    let stayers = |thread| match thread % WARP % 3 {
        0 => 0,
        _ => lanes_where(thread, |lane| lane % 3 != 0),
    };
    run(1, stayers, |builder, guarded| {
        builder.scope(|builder, end| {
            guarded.lock(builder);
            guarded.increment(builder);
            let leaves = lane_is_multiple_of(builder, 3);
            builder.when(leaves, |builder| {
                guarded.unlock(builder);
                builder.push(Op::Break(end));
            });
            guarded.unlock(builder);
            guarded.note_active(builder);
        });
        builder.push(Op::BLOCK_BARRIER);
    });
}

#[test]
fn lanes_that_lock_in_each_round_meet_in_the_same_round() {
    // In its last round a lane is with those that stay as long: all but the multiples of 2 or 3.
    let last_company = |thread| match thread % WARP {
        lane if lane % 2 == 0 => 0,
        lane if lane % 3 == 0 => lanes_where(thread, |lane| lane % 2 != 0),
        _ => lanes_where(thread, |lane| lane % 2 != 0 && lane % 3 != 0),
    };
    run(2, last_company, |builder, guarded| {
        builder.count_to(index(2), |builder, round| {
            builder.scope(|builder, next_round| {
                guarded.lock(builder);
                guarded.increment(builder);
                guarded.unlock(builder);
                leave_if_multiple_of(builder, 2, next_round);
                let is_last = builder.compare(CompareOp::Eq, round, index(1));
                builder.when(is_last, |builder| {
                    leave_if_multiple_of(builder, 3, next_round)
                });
                guarded.note_active(builder);
            });
        });
    });
}

#[test]
fn a_holder_inside_the_loop_is_the_only_active_lane() {
    run(
        1,
        |thread| 1 << (thread % WARP),
        |builder, guarded| {
            Guarded::spin(builder, |builder| {
                let won = guarded.try_lock(builder);
                builder.when(won, |builder| {
                    guarded.increment(builder);
                    guarded.note_active(builder);
                    guarded.unlock(builder);
                });
                won
            });
        },
    );
}

/// How the lanes that spin go round the ballot for whose result they wait.
#[derive(Clone, Copy)]
enum Bypass {
    IfArm,
    ElseArm,
    Break,
    Return,
}

#[test]
fn a_collective_does_not_wait_for_a_spinning_lane_that_cannot_come() {
    let vote = |builder: &mut Builder, guarded: Guarded| {
        let (active, rank) = (
            builder.compute(Expr::Ballot(Operand::constant(true))),
            builder.rank(),
        );
        let own = builder.checked(guarded.out, rank);
        builder.atomic_store(own, active, MemoryOrder::Relaxed);
    };
    let await_neighbour = |builder: &mut Builder, guarded: Guarded| {
        let rank = builder.rank();
        let neighbour = builder.binary(BinaryOp::Xor, rank, index(1));
        let theirs = builder.checked(guarded.out, neighbour);
        Guarded::spin(builder, |builder| {
            let seen = builder.atomic_load(theirs, MemoryOrder::Relaxed);
            builder.compare(CompareOp::Ne, seen, Operand::constant(0u32))
        });
    };
    let odd_lanes = |thread| match thread % 2 {
        0 => 0,
        _ => lanes_where(thread, |lane| lane % 2 == 1),
    };
    for bypass in [
        Bypass::IfArm,
        Bypass::ElseArm,
        Bypass::Break,
        Bypass::Return,
    ] {
        for locks_first in [false, true] {
            run(locks_first.into(), odd_lanes, |builder, guarded| {
                if locks_first {
                    guarded.lock(builder);
                    guarded.increment(builder);
                    guarded.unlock(builder);
                }
                let vote = |builder: &mut Builder| vote(builder, guarded);
                let spin = |builder: &mut Builder| await_neighbour(builder, guarded);
                let is_even = lane_is_multiple_of(builder, 2);
                let is_odd = builder.unary(UnaryOp::Not, is_even);
                builder.scope(|builder, end| {
                    let jump = match bypass {
                        Bypass::IfArm => return builder.either(is_even, spin, vote),
                        Bypass::ElseArm => return builder.either(is_odd, vote, spin),
                        Bypass::Break => Op::Break(end),
                        Bypass::Return => Op::Return,
                    };
                    builder.when(is_even, |builder| {
                        spin(builder);
                        builder.push(jump);
                    });
                    vote(builder);
                });
            });
        }
    }
}
