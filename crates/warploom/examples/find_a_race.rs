//! Finds a missing barrier with no GPU, and then checks the mend.
//!
//! ```text
//! cargo run --example find_a_race
//! ```

mod common;

use std::process::ExitCode;

use anyhow::{Result, bail};
use warploom::ErrorKind;
use warploom::prelude::*;

const LEN: usize = 64;

#[kernel]
fn reverse(t: Thread, x: &mut [u32]) {
    let mut tile = t.block().shared::<u32, LEN>();
    tile[t.rank()] = x[t.rank()];
    x[t.rank()] = tile[LEN - 1 - t.rank()];
}

#[kernel]
fn reverse_mended(t: Thread, x: &mut [u32]) {
    let mut tile = t.block().shared::<u32, LEN>();
    tile[t.rank()] = x[t.rank()];
    t.block().sync();
    x[t.rank()] = tile[LEN - 1 - t.rank()];
}

fn main() -> ExitCode {
    common::conclude(run())
}

fn run() -> Result<String> {
    // `WARPLOOM_PLACE=check` does this for any program that calls `Context::new`.
    let ctx = Context::builder().place(Place::check()).build()?;
    let numbers = || 0..LEN as u32;

    let x = ctx.data(numbers().collect());
    ctx.launch(con(LEN), reverse(&x))?;
    let report = match x.to_vec() {
        Err(error) if error.kind() == ErrorKind::Check => error,
        other => bail!("the race was missed: {other:?}"),
    };

    let x = ctx.data(numbers().collect());
    ctx.launch(con(LEN), reverse_mended(&x))?;
    common::compare(
        "the numbers",
        &x.to_vec()?,
        &Vec::from_iter(numbers().rev()),
    )?;
    Ok(format!("{report}\n\nwith that barrier, it finds none\n"))
}
