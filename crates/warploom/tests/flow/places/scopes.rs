//! What `partition` makes of the CPU, and what it refuses anywhere.

use warploom::Result;
use warploom::prelude::*;

use super::halves;
use crate::cases::{Case, passes_with};
use crate::checks::assert_invalid;

const SEVEN_WORKERS: (&str, &str) = ("WARPLOOM_WORKERS", "7");

/// The size of each part, and what is left over.
pub fn sizes(place: &Place, scope: Scope) -> Result<(Vec<usize>, usize)> {
    let parts = place.partition(scope)?;
    assert_eq!(place.partition(scope)?, parts);
    let sizes = parts.iter().map(Place::processors).collect::<Result<_>>()?;
    Ok((sizes, place.left_over(scope)?))
}

fn scopes_print(_: &Case) -> Result<()> {
    for (scope, text) in [
        (Scope::Device, "devices"),
        (Scope::GreenContext, "green contexts"),
        (Scope::GreenContextOf(16), "green contexts of 16 SMs"),
        (Scope::Stream, "streams"),
        (Scope::Split(1), "1 part"),
        (Scope::Split(3), "3 parts"),
    ] {
        assert_eq!(scope.to_string(), text);
    }
    Ok(())
}

fn the_parts_of_the_cpu_are_sets_of_workers(case: &Case) -> Result<()> {
    passes_with(&[SEVEN_WORKERS], || {
        for (scope, each, left_over) in [
            (Scope::Split(2), vec![4, 3], 0),
            (Scope::Split(3), vec![3, 2, 2], 0),
            (Scope::Split(9), vec![1; 9], 0),
            (Scope::GreenContext, vec![1; 7], 0),
            (Scope::GreenContextOf(16), vec![2; 3], 1),
            (Scope::GreenContextOf(17), vec![3; 2], 1),
            (Scope::GreenContextOf(40), vec![5], 2),
        ] {
            assert_eq!(sizes(&case.place, scope)?, (each, left_over), "{scope}");
        }
        let one_of_five = case.place.partition(Scope::GreenContextOf(40))?;
        assert_eq!(one_of_five.to_string(), format!("{}/green40:0", case.place));
        Ok(())
    })
}

fn a_place_that_stays_whole_is_itself(case: &Case) -> Result<()> {
    let half = &halves(&case.place)[1];
    for scope in [
        Scope::Stream,
        Scope::Split(1),
        Scope::GreenContextOf(500_000),
    ] {
        assert_eq!(case.place.partition(scope)?, case.place);
        assert_eq!(&half.partition(scope)?, half);
        assert_eq!(case.place.left_over(scope)?, 0);
    }
    assert_eq!(case.place.partition(Scope::Device)?, case.place);
    Ok(())
}

fn partition_recurses_through_grids_and_parts(_: &Case) -> Result<()> {
    passes_with(&[SEVEN_WORKERS], || {
        let halves = halves(&Place::cpu());
        assert_eq!(
            halves.partition(Scope::Split(2))?.to_string(),
            "[cpu/split2:0/split2:0, cpu/split2:0/split2:1, cpu/split2:1/split2:0, cpu/split2:1/split2:1]"
        );
        assert_eq!(sizes(&halves, Scope::Split(2))?, (vec![2, 2, 2, 1], 0));

        let list: Place = "[sim:1, cpu/split2:1, sim:1]".parse()?;
        assert_eq!(list.processors()?, 17);
        let in_threes = sizes(&list, Scope::GreenContextOf(24))?;
        assert_eq!(in_threes, (vec![3; 5], 2));
        assert_eq!(list.partition(Scope::Device)?.to_string(), "[sim:1, cpu]");
        Ok(())
    })
}

fn the_environment_sizes_a_green_context_unless_the_call_does(case: &Case) -> Result<()> {
    passes_with(
        &[SEVEN_WORKERS, ("WARPLOOM_GREEN_CONTEXT_SIZE", "16")],
        || {
            let by_default = case.place.partition(Scope::GreenContext)?;
            assert_eq!(by_default, case.place.partition(Scope::GreenContextOf(16))?);
            assert_eq!(
                by_default[1].to_string(),
                format!("{}/green16:1", case.place)
            );
            let smaller = case.place.partition(Scope::GreenContextOf(8))?;
            assert!(smaller.len() > by_default.len());
            Ok(())
        },
    )
}

fn a_bad_size_in_the_environment_matters_only_where_it_is_used(case: &Case) -> Result<()> {
    const NAME: &str = "WARPLOOM_GREEN_CONTEXT_SIZE";
    for bad in ["0", "-8", "8.5", "eight", "65536"] {
        passes_with(&[(NAME, bad)], || {
            let given = std::env::var(NAME).unwrap();
            let message = format!("{NAME} is `{given}`; give a number from 1 to 65535");
            assert_invalid(case.place.partition(Scope::GreenContext), &message);
            assert_invalid(case.place.left_over(Scope::GreenContext), &message);
            case.place.partition(Scope::GreenContextOf(8))?;
            case.builder().build().map(drop)
        })?;
    }
    Ok(())
}

fn a_count_that_makes_no_sense_is_refused(_: &Case) -> Result<()> {
    for scope in [
        Scope::Split(0),
        Scope::GreenContextOf(0),
        Scope::Split(1 << 32),
    ] {
        let message =
            format!("cannot divide a place into {scope}; give a number from 1 to 4294967295");
        assert_invalid(Place::cpu().partition(scope), &message);
    }
    assert_invalid(
        Place::cpu().partition(Scope::Split(1025)),
        "cannot divide cpu into 1025 parts: the CPU splits into 1 to 1024 parts, not 1025",
    );
    assert_invalid(
        Place::simulated(5).partition(Scope::Split(1000)),
        "cannot divide sim:0..5 into 1000 parts: that makes 5000 places, and a grid has at most 4096",
    );
    Ok(())
}

run!([cpu_stream]:
    scopes_print,
    partition_recurses_through_grids_and_parts,
    a_bad_size_in_the_environment_matters_only_where_it_is_used,
    a_count_that_makes_no_sense_is_refused,
);
run!([cpu_stream interp_stream sim_stream]:
    the_parts_of_the_cpu_are_sets_of_workers,
    a_place_that_stays_whole_is_itself,
);
run!([cpu_stream cuda_stream]: the_environment_sizes_a_green_context_unless_the_call_does);
