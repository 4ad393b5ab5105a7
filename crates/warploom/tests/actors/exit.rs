//! A process may end while its actors are busy.

use std::process::{self, Command};
use std::sync::OnceLock;
use std::{env, thread};

use warploom::Result;
use warploom::prelude::*;

use crate::cases::Case;
use crate::neighbours::Race;
use crate::waiting::PATIENCE;

/// Set for the child: how to end.
const WAY: &str = "WARPLOOM_TEST_WAY_OUT";
const CODE: i32 = 42;

/// Its handler never ends.
#[actor]
fn stubborn(me: Actor<()>, _: &(), _: ()) {
    me.send(ActorId::HOST, ()).unwrap();
    while me.try_recv().is_none() {}
}

fn leave(case: &Case, way: &str) -> Result<()> {
    static KEPT: OnceLock<Context> = OnceLock::new();
    let ctx = case.context();
    let (race, stuck) = (
        Race::start(&ctx)?,
        ctx.spawn(con(1), stubborn(&ctx.data(vec![()])))?,
    );
    stuck[0].send((), PATIENCE)?;
    stuck.receive::<()>(PATIENCE)?;
    match way {
        "exit" => process::exit(CODE),
        "static" => KEPT.set(ctx).unwrap(),
        "context first" => drop((ctx, race, stuck)),
        _ => drop((race, stuck, ctx)),
    }
    Ok(())
}

fn each_way_out_keeps_its_code(case: &Case) -> Result<()> {
    if let Ok(way) = env::var(WAY) {
        return leave(case, &way);
    }
    for (way, code) in [
        ("exit", CODE),
        ("static", 0),
        ("context first", 0),
        ("context last", 0),
    ] {
        let mut child = Command::new(env::current_exe().unwrap());
        child
            .args(["--exact", thread::current().name().unwrap()])
            .env(WAY, way);
        let output = child.output().unwrap();
        assert_eq!(output.status.code(), Some(code), "{way}: {output:?}");
    }
    Ok(())
}

run!([cpu_stream cuda_stream]: each_way_out_keeps_its_code);
