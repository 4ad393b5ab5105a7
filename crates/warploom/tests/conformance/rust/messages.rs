//! What `assert!`, `panic!` and their relatives say.

use warploom::ErrorKind;
use warploom::prelude::*;

#[device]
#[derive(Clone, Copy, Debug, PartialEq, Element)]
enum Reading {
    Missing,
    Taken { depth: f32, flags: [u8; 2] },
}

#[derive(Clone, Copy, Element)]
struct Celsius(i16);

impl std::fmt::Display for Celsius {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}°C", self.0)
    }
}

const PROBE: &str = "probe";

#[device]
fn misbehave(case: usize, x: &mut [u8]) {
    let (width, depth) = (case + 6, case as f32 / 3.0);
    let reading = Reading::Taken {
        depth,
        flags: [x[0], 2],
    };
    match case {
        0 => panic!(
            "{PROBE} {{{0:#06x}}} {0:<4}|{1:+e} {name}",
            x[1],
            1500.0,
            name = -1
        ),
        1 => panic!("{depth:>width$.2} {:.*} {case:03}", 1, depth),
        2 => panic!(
            "{reading:?} and {:?} at {}",
            x.first().map(|_| Reading::Missing),
            Celsius(-4)
        ),
        3 => assert!(x[0] > 200 || x[1] == 0, "{:?}", (&x[0], true).0),
        4 => assert_eq!(reading, Reading::Missing, "case {case}"),
        5 => assert_ne!(x[0] + 9, x[1]),
        6 => unreachable!(),
        7 => todo!("case {}", case + 1),
        8 => x[0] = x.get(2).copied().expect("a third byte"),
        9 => x[0] = x.get(case).copied().ok_or(case).unwrap(),
        10 => x.copy_from_slice(&[1, 2, 3]),
        11 => x.swap(0, case),
        12 => x.iter_mut().step_by(case - 12).for_each(|byte| *byte = 0),
        13 => x[0] = x.windows(case - 13).count() as u8,
        _ => assert!(x[0] == 1, "{}", x[case]),
    }
}

#[kernel]
fn misbehaving(_: usize, case: usize, x: &mut [u8]) {
    misbehave(case, x);
}

fn faults_say_what_rust_would(ctx: &Context) {
    let run = |case| {
        let x = ctx.data(vec![1, 10]);
        ctx.parallel_for(1, misbehaving(case, &x)).unwrap();
        x.to_vec()
    };
    let expected = [
        "panicked: probe {0x000a} 10  |+1.5e3 -1",
        "panicked:    0.33 0.3 001",
        "panicked: Taken { depth: 0.6666667, flags: [1, 2] } and Some(Missing) at -4°C",
        "assertion `x[0] > 200 || x[1] == 0` failed: 1",
        "assertion `reading == Reading::Missing` failed: case 4 \
         (left: Taken { depth: 1.3333334, flags: [1, 2] }, right: Missing)",
        "assertion `x[0] + 9 != x[1]` failed (left: 10, right: 10)",
        "entered unreachable code",
        "not implemented: case 8",
        "a third byte",
        "`unwrap` was called on an `Err`",
        "cannot copy 3 elements to a slice of 2",
        "index 11 is out of range for the slice (length 2)",
        "`step_by` was given a step of 0",
        "a chunk or a window cannot have a length of 0",
    ];
    for (case, expected) in expected.into_iter().enumerate() {
        let fault = run(case).unwrap_err();
        assert_eq!(fault.kind(), ErrorKind::Fault, "{fault}");
        let fault = fault.to_string();
        let (location, text) = fault.split_once(": ").unwrap();
        assert!(location.contains(file!()), "{fault}");
        assert_eq!(text, format!("{expected}, in the thread for index 0"));
    }
    // The message of an assertion that holds is not evaluated.
    assert_eq!(run(expected.len()), Ok(vec![1, 10]));
}

on_every_place!(faults_say_what_rust_would);
