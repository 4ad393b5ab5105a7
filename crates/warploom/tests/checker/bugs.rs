//! Runs a kernel with its bug, and mended.

use std::collections::BTreeSet;

use warploom::{Context, Data, ErrorKind, Place, Result};

/// A verdict does not depend on the schedule.
const SEEDS: [u64; 3] = [0, 1, 2];

/// Makes two tests of each case. Its expression is run with `MENDED` true, when nothing may be reported,
/// and with it false, when the one report must have the title, and point at just the lines that end with
/// `// {name}`.
macro_rules! bugs {
    (|$ctx:ident| $($name:ident: $title:literal => $run:expr;)*) => {
        mod bug {$(
            mod $name {
                use super::super::*;

                #[test]
                fn is_reported() {
                    const MENDED: bool = false;
                    let source = include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/../../", file!()));
                    crate::bugs::assert_reported(|$ctx| $run, $title, source, stringify!($name));
                }

                #[test]
                fn mended_is_not() {
                    const MENDED: bool = true;
                    crate::bugs::assert_clean(|$ctx| $run);
                }
            }
        )*}
    };
}

pub fn checker(seed: u64) -> Context {
    let builder = Context::builder().place(Place::check());
    builder.check_seed(seed).build().unwrap()
}

pub fn zeros(ctx: &Context, len: usize) -> Data<[u32]> {
    ctx.data(vec![0; len])
}

fn outcome(run: fn(&Context) -> Result<()>, seed: u64) -> Result<()> {
    let ctx = checker(seed);
    run(&ctx).and_then(|()| ctx.finish())
}

pub fn assert_clean(run: fn(&Context) -> Result<()>) {
    for seed in SEEDS {
        outcome(run, seed).unwrap();
    }
}

pub fn assert_reported(run: fn(&Context) -> Result<()>, title: &str, source: &str, name: &str) {
    let mark = format!("// {name}");
    let marked = (1..).zip(source.lines());
    let marked = marked.filter_map(|(number, line)| line.ends_with(&mark).then_some(number));
    let marked = BTreeSet::from_iter(marked);
    for seed in SEEDS {
        let error = outcome(run, seed).expect_err("the bug was missed");
        let report = error.to_string();
        assert_eq!(error.kind(), ErrorKind::Check, "{report}");
        let titles = report
            .lines()
            .filter_map(|line| line.strip_prefix("error: "));
        let titles = Vec::from_iter(titles.map(|own| own.starts_with(title)));
        assert_eq!(titles, [true], "{report}");
        assert_eq!(underlined(&report), marked, "{report}");
    }
}

/// The numbers of the lines that have a label below them.
fn underlined(report: &str) -> BTreeSet<usize> {
    let rows = Vec::from_iter(report.lines().filter_map(|line| line.split_once('|')));
    let labelled = rows.windows(2).filter(|pair| {
        let (margin, below) = pair[1];
        margin.trim().is_empty() && below.trim_start().starts_with(['^', '-'])
    });
    (labelled.filter_map(|pair| pair[0].0.trim().parse().ok())).collect()
}
