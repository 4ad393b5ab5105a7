//! In seeded random hierarchies on random grids, each rank occurs once.

use fastrand::Rng;
use warploom::prelude::*;
use warploom::{Engine, Hierarchy, Result, Width};
use warploom_testkit::{Need, skip};

use super::{halves, pair, threads_of};
use crate::cases::Case;

/// Counts a visit to each rank from `first` on, and notes the place and the size that it sees.
#[kernel]
fn sign_in(t: Thread, first: usize, visits: &[Atomic<u32>], seen: &mut [(usize, usize)]) {
    if t.rank() >= first {
        visits[t.rank() - first].fetch_add(1, Ordering::Relaxed);
        seen[t.rank() - first] = (t.place(), t.size());
    }
}

/// Checks the last `most` ranks, and returns how many there are in all.
fn check_ranks(ctx: &Context, shape: Hierarchy, most: usize) -> Result<usize> {
    let plan = ctx.plan(shape, &sign_in(0, &ctx.empty(0)?, &ctx.empty(0)?))?;
    let (size, checked) = (threads_of(&plan), threads_of(&plan).min(most));
    let (visits, seen) = (ctx.data(vec![0; checked]), ctx.data(vec![(0, 0); checked]));
    ctx.launch(shape, sign_in(size - checked, &visits, &seen))?;

    let runs = plan.blocks().enumerate().flat_map(|(place, (_, blocks))| {
        std::iter::repeat_n((place, size), blocks * plan.block_size())
    });
    let expected: Vec<_> = runs.skip(size - checked).collect();
    assert!(visits.to_vec()? == vec![1; checked], "{plan}");
    assert!(seen.to_vec()? == expected, "{plan}");
    Ok(size)
}

fn random_blocks(rng: &mut Rng) -> Width {
    match rng.u8(..8) {
        0 => Auto.into(),
        1 => [rng.usize(..4), rng.usize(1..4)].into(),
        2 => [rng.usize(1..3), rng.usize(1..3), rng.usize(1..3)].into(),
        _ => rng.usize(..12).into(),
    }
}

fn random_hierarchy(rng: &mut Rng, places: usize) -> Hierarchy {
    let threads: [Width; 4] = [1.into(), 33.into(), [2, 32].into(), [2, 3, 5].into()];
    let places: Width = rng
        .choice([Auto.into(), places.into(), [places, 1].into()])
        .unwrap();
    let (threads, blocks) = (rng.choice(threads).unwrap(), random_blocks(rng));
    match rng.u8(..8) {
        0 => par(threads),
        1 | 2 => par(blocks).con(threads),
        3 | 4 => con(blocks).con(threads),
        5 => par(places).par(blocks).par(threads),
        6 => par(places).con(blocks).con(threads),
        _ => con(places).con(blocks).con(threads),
    }
}

fn each_rank_occurs_once(case: &Case) -> Result<()> {
    let (ctx, members) = (
        case.context(),
        Place::grid([pair(case), case.place.clone()]),
    );
    // Nearly every seed is another compile.
    let seeds = match ctx.engine() {
        Engine::Cuda => 8,
        Engine::Jit => 40,
        _ => 300,
    };
    for mut rng in (0..seeds).map(Rng::with_seed) {
        let places = rng.usize(1..5);
        let grid = (0..places)
            .map(|_| rng.choice(&members).unwrap().clone())
            .collect();
        check_ranks(
            &ctx.on(&grid),
            random_hierarchy(&mut rng, places),
            usize::MAX,
        )?;
    }
    Ok(())
}

fn ranks_go_past_32_bits(case: &Case) -> Result<()> {
    let ctx = case.context().on(&halves(&case.place));
    if ctx.engine() != Engine::Jit {
        skip(Need::Cpu, "there is no libLLVM");
        return Ok(());
    }
    let size = check_ranks(&ctx, par(2).par((1 << 21) + 1).con(1024), 4096)?;
    assert_eq!(size, (1 << 32) + 2048);
    Ok(())
}

run!([cpu_stream interp_stream interp_graph sim_stream cuda_stream]: each_rank_occurs_once);
run!([cpu_stream]: ranks_go_past_32_bits);
