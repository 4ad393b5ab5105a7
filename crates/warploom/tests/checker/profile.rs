//! The counts of uncoalesced access, bank conflicts and divergence.

use warploom::prelude::*;
use warploom::{ContextBuilder, Cost, Profile};

use crate::bugs::zeros;
use crate::child::output_of;

#[kernel]
fn habits(t: Thread, x: &mut [u32], wide: &[f64], total: Reduce<f64, Sum>) {
    let (block, lane) = (t.block(), t.warp().rank());
    let mut square = block.shared::<[u32; 32], 32>();
    let mut padded = block.shared::<[u32; 33], 32>();
    let mut doubles = block.shared::<f64, 32>();
    x[lane] = 1; // consecutive
    x[40 + 2 * lane + 1] = 1; // every other
    x[128 + 32 * lane] = 1; // a column
    square[0][lane] = 1; // a row of banks
    t.sync();
    square[lane][1] = 1; // one bank
    padded[lane][1] = 1; // padded
    doubles[lane] = wide[0]; // one word for all
    t.sync();
    let sides = [lane < 5, t.rank() < 99];
    x[lane] = if sides[0] { x[lane] } else { 0 }; // divergent
    x[lane] = if sides[1] { x[lane] } else { 0 }; // uniform
    total.push(doubles[0]); // broadcast
}

fn profile_of(builder: ContextBuilder, places: &[&str]) -> Profile {
    let ctx = builder.place(Place::check()).build().unwrap();
    for place in places {
        let call = habits(&zeros(&ctx, 1200), &ctx.data(vec![1.0]), &ctx.scalar(0.0));
        ctx.on(&place.parse().unwrap())
            .launch(con(32), call)
            .unwrap();
    }
    ctx.finish().unwrap();
    ctx.profile()
}

fn line_of(mark: &str) -> u32 {
    let mut lines = (1..).zip(include_str!("profile.rs").lines());
    let found = lines.find(|(_, line)| line.ends_with(&format!("// {mark}")));
    found.unwrap().0
}

#[test]
fn each_line_has_its_costs_added_up_over_launches_and_devices() {
    let places = ["check", "check", "check:1"];
    let profile = profile_of(Context::builder().check_profile(), &places);
    let expected = [
        ("consecutive", [(4, 4), (0, 0), (0, 0)]),
        ("every other", [(8, 4), (0, 0), (0, 0)]),
        ("a column", [(32, 4), (0, 0), (0, 0)]),
        ("a row of banks", [(0, 0), (1, 1), (0, 0)]),
        ("one bank", [(0, 0), (32, 1), (0, 0)]),
        ("padded", [(0, 0), (1, 1), (0, 0)]),
        ("one word for all", [(1, 1), (2, 2), (0, 0)]),
        ("divergent", [(5, 5), (0, 0), (2, 1)]),
        ("uniform", [(8, 8), (0, 0), (1, 1)]),
        ("broadcast", [(0, 0), (1, 1), (0, 0)]),
    ];
    let found = profile.lines().iter().map(|line| {
        assert_eq!((line.file, &*line.kernel), (file!(), "habits"));
        let each = |cost: Cost| (cost.actual, cost.ideal);
        (
            line.line,
            [line.sectors, line.bank_passes, line.paths].map(each),
        )
    });
    let thrice =
        |(mark, costs): (_, [(u64, u64); 3])| (line_of(mark), costs.map(|(a, b)| (3 * a, 3 * b)));
    assert_eq!(Vec::from_iter(found), expected.map(thrice));
}

#[test]
fn nothing_is_counted_unless_that_is_asked_for() {
    assert_eq!(profile_of(Context::builder(), &["check"]).lines(), []);
}

#[test]
fn the_environment_has_the_costly_lines_shown_at_the_end() {
    let program = || drop(profile_of(Context::builder(), &["check"]));
    if let Some(written) = output_of(&[("WARPLOOM_CHECK_PROFILE", "1")], program) {
        let words = |line: &str| Vec::from_iter(line.split_whitespace()).join(" ");
        let row = |mark, costs| format!("{}:{} habits {costs}", file!(), line_of(mark));
        let expected = [
            "line kernel sectors bank passes paths".to_owned(),
            row("every other", "8 for 4 - -"),
            row("a column", "32 for 4 - -"),
            row("one bank", "- 32 for 1 -"),
            row("divergent", "- - 2 for 1"),
        ];
        assert_eq!(Vec::from_iter(written.stderr.lines().map(words)), expected);
    }
}
