//! A child's code keeps its meaning, though each block of its grid runs many of its blocks in turn.

use std::ops::Range;

use warploom_hal::{Cause, Fault, Order};
use warploom_ir::{
    Atomicity, BinaryOp, Builder, CompareOp, Kernel, Memory, MemoryOrder, MemoryScope, Op, Operand,
    Type,
};

use crate::build::{Build, THREAD, index};
use crate::harness::{Gpu, faults};
use crate::nests::{BLOCK, Buffers, SOUND, add, child, nest, nesting, tally};
use crate::units::processors;
use crate::warps::{Barriers, Generator, Loops, Model, THREADS};

/// With this much shared memory, an SM holds at most three blocks.
const BALLAST_BYTES: u64 = 60 << 10;

/// Blocks behave alike if their ranks differ by a multiple of this, which no grid's size is.
const KINDS: u64 = 7;

/// A child of which few blocks fit at once. `body` is given the block's kind.
fn heavy(body: impl FnOnce(&mut Builder, Memory, Operand)) -> Kernel {
    child(THREADS as u32, |builder, arguments| {
        builder.shared(Type::U8, index(BALLAST_BYTES));
        let kind = builder.binary(BinaryOp::Rem, BLOCK, index(KINDS));
        body(builder, arguments.out, kind);
    })
}

/// What each block of a child wrote, one element a thread, or its fault.
type Outcome = Result<Vec<Vec<u64>>, Box<Fault>>;

/// Runs each child in a launch of its own, with at least four turns for each block of its grid.
fn run(children: Vec<Kernel>) -> Vec<Outcome> {
    let count = children.len();
    let Some((gpu, program)) = nesting(Gpu::open(), &nest(children, |_, _, _| {})) else {
        return Vec::new();
    };
    let blocks = 12 * u64::from(processors(&[])) + 5;
    let run_one = |number| {
        let plan: Vec<_> = (0..count)
            .map(|n| blocks * u64::from(n == number))
            .collect();
        let buffers = Buffers::new(&gpu, &plan, blocks as usize * THREADS);
        let launch = gpu.run(buffers.launch(&program, SOUND), Order::default());
        if let Ok([(_, fault)]) = <[_; 1]>::try_from(faults(&launch)) {
            return Err(Box::new(fault));
        }
        let out = gpu.fetch::<u64>(&buffers.out, &[]);
        Ok(out.chunks(THREADS).map(<[_]>::to_vec).collect())
    };
    (0..count).map(run_one).collect()
}

fn assert_blocks(outcome: Outcome, of_kind: impl Fn(u64) -> Vec<u64>, context: &str) {
    let expected: Vec<_> = (0..KINDS).map(of_kind).collect();
    for (block, found) in outcome.unwrap().iter().enumerate() {
        let expected = &expected[block % KINDS as usize];
        assert_eq!(found, expected, "in block {block} {context}");
    }
}

/// Random kernels whose states start from the block's kind. If their loops may wait, only those whose
/// lanes hold meetings.
fn random_children(seeds: Range<u64>, barriers: Barriers, loops: Loops) -> (Vec<u64>, Vec<Kernel>) {
    let random = |seed| {
        heavy(|builder, out, kind| {
            let offset = builder.binary(BinaryOp::Mul, kind, index(1000));
            let first = builder.binary(BinaryOp::Add, offset, THREAD);
            Generator::fill(builder, out, first, seed, barriers, loops);
        })
    };
    let suits = |(_, child): &(u64, Kernel)| {
        let source = warploom_cuda::source(&nest(vec![child.clone()], |_, _, _| {}));
        source.contains("Rendezvous") == (loops == Loops::MayWait)
    };
    let children = seeds.map(|seed| (seed, random(seed))).filter(suits);
    let (seeds, children): (Vec<_>, _) = children.unzip();
    assert!(seeds.len() >= 5);
    (seeds, children)
}

fn match_the_model(seeds: Range<u64>, loops: Loops) {
    let (seeds, children) = random_children(seeds, Barriers::Valid, loops);
    for (seeds, children) in seeds.chunks(12).zip(children.chunks(12)) {
        for ((outcome, child), seed) in run(children.to_vec()).into_iter().zip(children).zip(seeds)
        {
            let context = format!("with seed {seed} and {loops:?} loops");
            assert_blocks(outcome, |kind| Model::run(child, kind), &context);
        }
    }
}

#[test]
fn random_control_flow_matches_the_model_in_every_turn() {
    match_the_model(0..24, Loops::Plain);
}

#[test]
fn random_control_flow_round_atomics_matches_the_model_in_every_turn() {
    match_the_model(0..24, Loops::MayWait);
}

#[test]
#[ignore = "takes minutes"]
fn much_more_random_control_flow_matches_the_model_in_every_turn() {
    match_the_model(24..150, Loops::Plain);
    match_the_model(24..200, Loops::MayWait);
}

fn never_deadlock(seeds: Range<u64>) {
    for loops in [Loops::Plain, Loops::MayWait] {
        let (_, children) = random_children(seeds.clone(), Barriers::Anywhere, loops);
        for outcome in children.chunks(12).flat_map(|some| run(some.to_vec())) {
            match outcome {
                Ok(blocks) => assert!(!blocks.concat().contains(&0)),
                Err(fault) => assert_eq!(fault.cause, Cause::SplitBarrier),
            }
        }
    }
}

#[test]
fn barriers_anywhere_never_deadlock_with_a_collective_or_a_turn() {
    never_deadlock(0..20);
}

#[test]
#[ignore = "takes minutes"]
fn many_more_barriers_never_deadlock_with_a_collective_or_a_turn() {
    never_deadlock(20..200);
}

/// How a thread leaves [`relay`].
#[derive(Clone, Copy)]
enum Exit {
    Return,
    /// This makes the kernel look for a split at each barrier.
    Break,
}

/// The rounds for which a thread of [`relay`] stays: over 256 barriers for one thread of one kind.
fn rounds(kind: u64, thread: u64) -> u64 {
    (thread * 5 + kind) % (kind + 2) + 130 * u64::from((kind, thread) == (3, 40))
}

/// In each of its rounds, a thread adds its neighbour's element of a shared array to its own.
fn relay(exit: Exit) -> Kernel {
    heavy(|builder, out, kind| {
        let each = (0..KINDS).flat_map(|kind| (0..THREADS as u64).map(move |t| rounds(kind, t)));
        let table = builder.table(Type::U64, bytemuck::cast_slice(&Vec::from_iter(each)));
        let row = builder.binary(BinaryOp::Mul, kind, Operand::constant(THREADS));
        let first = builder.binary(BinaryOp::Add, row, THREAD);
        let (rounds, rank) = (builder.load(table, first), builder.rank());
        let next = builder.binary(BinaryOp::Add, THREAD, index(1));
        let next = builder.binary(BinaryOp::Rem, next, Operand::constant(THREADS));
        let slots = builder.shared(Type::U64, Operand::constant(THREADS));
        builder.store(slots, THREAD, first);
        builder.scope(|builder, end| {
            builder.count_to(index(u64::MAX), |builder, round| {
                let is_done = builder.compare(CompareOp::Eq, round, rounds);
                builder.when(is_done, |builder| {
                    builder.push(match exit {
                        Exit::Return => Op::Return,
                        Exit::Break => Op::Break(end),
                    });
                });
                builder.push(Op::BLOCK_BARRIER);
                let [own, theirs] = [THREAD, next].map(|slot| builder.load(slots, slot));
                builder.push(Op::BLOCK_BARRIER);
                let sum = builder.binary(BinaryOp::Add, own, theirs);
                builder.store(slots, THREAD, sum);
                builder.store(out, rank, sum);
            });
        });
    })
}

fn relayed(kind: u64) -> Vec<u64> {
    let first = kind * THREADS as u64;
    let (mut slots, mut out) = (Vec::from_iter((first..).take(THREADS)), vec![0; THREADS]);
    for round in 0..200 {
        let stayers = (0..THREADS).filter(|&thread| round < rounds(kind, thread as u64));
        let before = slots.clone();
        for thread in stayers {
            slots[thread] = before[thread].wrapping_add(before[(thread + 1) % THREADS]);
            out[thread] = slots[thread];
        }
    }
    out
}

#[test]
fn threads_that_have_left_hold_up_no_barrier_and_spoil_no_shared_memory() {
    let children = vec![relay(Exit::Return), relay(Exit::Break)];
    let source = warploom_cuda::source(&nest(children.clone(), |_, _, _| {}));
    assert_eq!(source.matches("= elect_barrier(").count(), 2);
    for outcome in run(children) {
        assert_blocks(outcome, relayed, "of the relay");
    }
}

#[test]
fn shared_memory_with_no_barrier_is_still_each_turns_own() {
    // The last thread publishes its block's rank, and the others take their time to read it.
    let kernel = heavy(|builder, out, kind| {
        let (words, rank) = (builder.shared(Type::U64, index(2)), builder.rank());
        let [word, unused] = [0, 1].map(|word| builder.at(words, index(word)));
        let is_last = builder.compare(CompareOp::Eq, THREAD, Operand::constant(THREADS - 1));
        let tag = builder.binary(BinaryOp::Xor, BLOCK, index(0x5eed << 40));
        builder.when(is_last, |builder| {
            builder.atomic_store(word, tag, MemoryOrder::Relaxed);
            builder.push(Op::Return);
        });
        builder.count_to(THREAD, |builder, _| {
            builder.atomic_load(unused, MemoryOrder::Relaxed);
        });
        builder.repeat(|builder, exit| {
            let seen = builder.atomic_load(word, MemoryOrder::Relaxed);
            let differs = builder.compare(CompareOp::Ne, seen, tag);
            builder.break_unless(differs, exit);
        });
        builder.store(out, rank, kind);
    });
    for outcome in run(vec![kernel]) {
        let expected = |kind| [vec![kind; THREADS - 1], vec![0]].concat();
        assert_blocks(outcome, expected, "with no barrier");
    }
}

#[test]
fn a_split_barrier_is_a_fault_in_any_turn() {
    const SPLITS: u64 = 120;
    let kernel = heavy(|builder, _, _| {
        let returns = builder.compare(CompareOp::Lt, THREAD, index(5));
        builder.when(returns, |builder| builder.push(Op::Return));
        let rank = builder.rank();
        let strays = builder.compare(CompareOp::Eq, rank, index(SPLITS * THREADS as u64 + 9));
        let barrier = |builder: &mut Builder| builder.push(Op::BLOCK_BARRIER);
        builder.either(strays, barrier, barrier);
    });
    for outcome in run(vec![kernel]) {
        let fault = outcome.unwrap_err();
        assert_eq!((fault.cause, fault.block), (Cause::SplitBarrier, SPLITS));
        assert_eq!(
            fault.values[..2],
            if fault.thread == 9 { [0, 1] } else { [1, 0] }
        );
    }
}

#[test]
fn members_may_spin_at_the_systems_scope_and_each_fill_shared_memory() {
    let spin = |builder: &mut Builder, out| {
        let (order, scope) = (MemoryOrder::Acquire, MemoryScope::System);
        let word = builder.checked(out, index(1));
        builder.shared(Type::U8, index(40 << 10));
        builder.repeat(|builder, exit| {
            let seen = builder.atomic_load(word, Atomicity { order, scope });
            let is_set = builder.compare(CompareOp::Ne, seen, index(0));
            builder.break_unless(is_set, exit);
        });
        add(builder, out, index(0), index(1));
    };
    let spinner = child(2, |builder, arguments| spin(builder, arguments.out));
    let kernel = nest(vec![spinner; 2], |builder, arguments, _| {
        spin(builder, arguments.out)
    });
    let Some((gpu, program)) = nesting(Gpu::open(), &kernel) else {
        return;
    };
    let buffers = Buffers::new(&gpu, &[1000, 500], 2);
    let launch = gpu.run(buffers.launch(&program, SOUND), Order::default());
    assert_eq!(gpu.fetch::<u64>(&buffers.out, &[launch]), [9 + 3000, 0]);
}

#[test]
fn a_child_whose_threads_share_nothing_has_no_barrier() {
    let source = warploom_cuda::source(&tally());
    let children = &source[source.find("warploom3_child").unwrap()..];
    assert!(children.contains("warploom4_child") && children.contains("++turn"));
    assert!(!source.contains("Teammate") && !children.contains("sync"));
}
