//! `WARPLOOM_MODE` and `WARPLOOM_MEMORY_LIMIT`, and the builder that overrides them.

use warploom::prelude::*;
use warploom::{ErrorKind, Result};

use crate::cases::Case;
use crate::checks::{assert_error_like, assert_invalid, graph_counts};
use crate::child::output_of;
use crate::kernels::add;

fn the_environment_sets_the_place_the_mode_and_the_limit(_: &Case) -> Result<()> {
    let variables = [
        ("WARPLOOM_PLACE", "sim:2"),
        ("WARPLOOM_MODE", "graph"),
        ("WARPLOOM_MEMORY_LIMIT", "1 KiB"),
    ];
    output_of(&variables, || {
        let add_to = |ctx: &Context, len| ctx.parallel_for(len, add(1, &ctx.data(vec![0; len])));
        let ctx = Context::new().unwrap();
        assert_error_like(
            add_to(&ctx, 257),
            ErrorKind::OutOfMemory,
            "cannot run `add`: it needs 1028 bytes at once, and the memory limit of sim:2 is 1024…",
        );
        assert_eq!((add_to(&ctx, 256), graph_counts(&ctx)), (Ok(()), [1, 0, 0]));

        let builder = Context::builder().mode(Mode::Stream).memory_limit(1028);
        let ctx = builder.build().unwrap();
        assert_eq!((add_to(&ctx, 257), graph_counts(&ctx)), (Ok(()), [0; 3]));
    });
    Ok(())
}

fn a_bad_value_is_an_error_unless_it_is_overridden(case: &Case) -> Result<()> {
    output_of(
        &[
            ("WARPLOOM_MODE", "Graphs"),
            ("WARPLOOM_MEMORY_LIMIT", "-1GB"),
        ],
        || {
            let builder = Context::builder().place(case.place.clone());
            assert_invalid(
                builder.clone().build(),
                "WARPLOOM_MODE: unknown mode `Graphs`; use `stream` or `graph`",
            );
            assert_invalid(
                builder.clone().mode(Mode::Graph).build(),
                "WARPLOOM_MEMORY_LIMIT is `-1GB`; give a size such as `65536`, `500MB` or `2GiB`",
            );
            builder.mode(Mode::Graph).memory_limit(0).build().unwrap();
        },
    );
    Ok(())
}

fn an_empty_variable_counts_as_unset(case: &Case) -> Result<()> {
    let names = [
        "WARPLOOM_MODE",
        "WARPLOOM_MEMORY_LIMIT",
        "WARPLOOM_DOT",
        "WARPLOOM_TRACE",
    ];
    output_of(&names.map(|name| (name, "")), || {
        let ctx = Context::builder()
            .place(case.place.clone())
            .build()
            .unwrap();
        ctx.parallel_for(1, add(1, &ctx.data(vec![0]))).unwrap();
        assert_eq!(graph_counts(&ctx), [0; 3]);
    });
    Ok(())
}

run!([sim_stream]:
    the_environment_sets_the_place_the_mode_and_the_limit,
    a_bad_value_is_an_error_unless_it_is_overridden,
    an_empty_variable_counts_as_unset,
);
