//! Seeded random accesses and barriers, against a comparison of every pair.

use warploom::ErrorKind;
use warploom::prelude::*;

use crate::bugs::{checker, zeros};

const BLOCKS: usize = 3;
const BLOCK: usize = 40;
const PHASES: usize = 4;
const CELLS: usize = 2;

/// The narrowest group that has two threads, or the one that meets after a phase.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Element)]
enum Span {
    Thread,
    Warp,
    Block,
    Grid,
}

#[derive(Clone, Copy, Debug, Element)]
struct Access {
    phase: usize,
    thread: usize,
    cell: usize,
    writes: bool,
}

/// With no warp's barrier in a kernel, the checker keeps fewer reads.
#[kernel]
fn follow<const WARPS_MEET: bool>(
    t: Thread,
    script: &[Access],
    barriers: [Span; PHASES],
    cells: &mut [u32],
    sums: &mut [u32],
) {
    for (phase, barrier) in barriers.into_iter().enumerate() {
        for access in script {
            if (access.phase, access.thread) == (phase, t.rank()) {
                match access.writes {
                    true => cells[access.cell] = 1,
                    false => sums[t.rank()] += cells[access.cell],
                }
            }
        }
        match barrier {
            Span::Warp if WARPS_MEET => t.warp().sync(),
            Span::Thread | Span::Warp => {}
            Span::Block => t.block().sync(),
            Span::Grid => t.sync(),
        }
    }
}

fn span_of(a: usize, b: usize) -> Span {
    match (a / BLOCK == b / BLOCK, a % BLOCK / 32 == b % BLOCK / 32) {
        _ if a == b => Span::Thread,
        (true, true) => Span::Warp,
        (true, false) => Span::Block,
        (false, _) => Span::Grid,
    }
}

fn has_race(script: &[Access], barriers: [Span; PHASES]) -> bool {
    let races = |a: &Access, b: &Access| {
        let (span, between) = (
            span_of(a.thread, b.thread),
            &barriers[a.phase.min(b.phase)..a.phase.max(b.phase)],
        );
        let is_ordered = span == Span::Thread || between.iter().any(|&barrier| barrier >= span);
        a.cell == b.cell && a.writes && !is_ordered
    };
    script.iter().any(|a| script.iter().any(|b| races(a, b)))
}

#[test]
fn a_race_is_reported_exactly_when_there_is_one() {
    let (contexts, mut racy) = ([0, 1, 2].map(checker), 0);
    for seed in 0..1500 {
        let (mut rng, ctx) = (fastrand::Rng::with_seed(seed), &contexts[seed as usize % 3]);
        let kinds = [Span::Thread, Span::Warp, Span::Block, Span::Grid];
        let barriers = [(); PHASES].map(|()| kinds[rng.usize(..4)]);
        // Most are close to each other, or every write would race.
        let (reach, writer) = (
            rng.choice([3, BLOCK, BLOCKS * BLOCK]).unwrap(),
            rng.usize(..PHASES),
        );
        let access = |n| Access {
            phase: if n == 0 {
                writer
            } else {
                (writer + rng.usize(1..PHASES)) % PHASES
            },
            thread: if rng.u8(..4) == 0 {
                rng.usize(..reach)
            } else {
                rng.usize(..4)
            },
            cell: rng.usize(..CELLS),
            writes: n == 0 || rng.u8(..20) == 0,
        };
        let script = Vec::from_iter((0..seed % 16).map(access));

        let (ours, cells, sums) = (
            ctx.data(script.clone()),
            zeros(ctx, CELLS),
            zeros(ctx, BLOCKS * BLOCK),
        );
        let call = match barriers.contains(&Span::Warp) {
            true => follow::<true>(&ours, barriers, &cells, &sums),
            false => follow::<false>(&ours, barriers, &cells, &sums),
        };
        ctx.launch(con(BLOCKS).con(BLOCK), call).unwrap();
        let expected = has_race(&script, barriers).then_some(ErrorKind::Check);
        let found = ctx.finish().err().map(|error| error.kind());
        assert_eq!(found, expected, "seed {seed}: {barriers:?} {script:#?}");
        racy += usize::from(found.is_some());
    }
    assert!((400..1100).contains(&racy), "{racy}");
}
