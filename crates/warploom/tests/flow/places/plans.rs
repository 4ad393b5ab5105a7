//! What a hierarchy resolves to, and how both print.

use warploom::prelude::*;
use warploom::{Hierarchy, Result};

use super::kernels::{count_threads, rotate};
use super::{assert_rotated, counting, pair, threads_of};
use crate::cases::{Case, passes_with};

fn a_hierarchy_prints_as_it_is_written(_: &Case) -> Result<()> {
    macro_rules! assert_prints_as_written {
        ($($shape:expr),*) => { $(assert_eq!($shape.to_string(), stringify!($shape));)* };
    }
    assert_prints_as_written!(
        con(64),
        par(Auto).con([4, 8]),
        con(2).scratch(1).par([2, 3, 4]).con(Auto).scratch(256)
    );
    assert_eq!(Hierarchy::default(), par(Auto).con(Auto));
    Ok(())
}

fn a_plan_says_what_runs_where(case: &Case) -> Result<()> {
    passes_with(&[("WARPLOOM_WORKERS", "3")], || {
        let ctx = case.context();
        let (halves, call) = (ctx.on(&pair(case)), count_threads(&ctx.scalar(0)));
        let on_halves = |first: &str, second: &str| {
            format!("{first} on cpu/split2:0, {second} on cpu/split2:1")
        };
        for (shape, text) in [
            (con([2, 8]), "con([2, 8]): 1 block on cpu"),
            (Hierarchy::default(), "par(12).con(32): 12 blocks on cpu"),
            (par(0).con(32), "par(0).con(32): 0 blocks on cpu"),
            (
                con(Auto).con(Auto),
                "con(12).con(32), cooperative: 12 blocks on cpu",
            ),
            (
                par(Auto).par(5).con(32),
                "par(1).par(5).con(32): 5 blocks on cpu",
            ),
        ] {
            assert_eq!(ctx.plan(shape, &call)?.to_string(), text);
        }
        for (shape, resolved, blocks) in [
            (con(32), "con(32)", "1 block on cpu/split2:0".to_owned()),
            (
                par([3, 3]).con(32),
                "par([3, 3]).con(32)",
                on_halves("6 blocks", "3 blocks"),
            ),
            (
                par(1).con(32),
                "par(1).con(32)",
                on_halves("1 block", "0 blocks"),
            ),
            (
                par(Auto).con(32),
                "par(12).con(32)",
                on_halves("8 blocks", "4 blocks"),
            ),
            (
                con(Auto).con(Auto).scratch(7).con(Auto),
                "con(2).con(4).scratch(7).con(32), cooperative",
                on_halves("4 blocks", "4 blocks"),
            ),
        ] {
            assert_eq!(
                halves.plan(shape, &call)?.to_string(),
                format!("{resolved}: {blocks}")
            );
        }
        Ok(())
    })
}

fn a_launch_does_what_its_plan_says(case: &Case) -> Result<()> {
    let (ctx, pair) = (case.context(), pair(case));
    let threads = ctx.scalar(0);
    let uneven = Place::grid([pair.clone(), pair[0].clone()]);
    for place in [&pair[1], &pair, &uneven] {
        for (shape, is_cooperative) in [
            (par(Auto).con(32), false),
            (con(Auto).con(32), true),
            (par(Auto).con(Auto).con(32), true),
        ] {
            let ctx = ctx.on(place);
            let plan = ctx.plan(shape, &count_threads(&threads))?;
            assert_eq!(
                (plan.is_cooperative(), plan.block_size()),
                (is_cooperative, 32)
            );
            assert!(plan.blocks().map(|(place, _)| place).eq(place));
            assert!(plan.blocks().all(|(_, blocks)| blocks > 0), "{plan}");
            assert_eq!(ctx.plan(plan.hierarchy(), &count_threads(&threads))?, plan);
            ctx.launch(shape, count_threads(&threads))?;
            assert_eq!(threads.get()? as usize, threads_of(&plan), "{plan}");
        }
    }
    Ok(())
}

fn planning_runs_nothing_and_moves_nothing(case: &Case) -> Result<()> {
    let ctx = case.context().on(&pair(case));
    let x = counting(&ctx, 128);
    ctx.plan(con(4).con(32), &rotate(&x, &ctx.scalar(1)))?;
    ctx.finish()?;
    let counters = ctx.counters();
    assert_eq!((counters.tasks, counters.bytes_uploaded), (0, 0));
    assert_rotated(&x, 0)
}

run!([cpu_stream]: a_hierarchy_prints_as_it_is_written, a_plan_says_what_runs_where);
run!(in_stream_mode: a_launch_does_what_its_plan_says, planning_runs_nothing_and_moves_nothing);
