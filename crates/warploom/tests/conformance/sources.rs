//! A kernel's code, as text.

use warploom::prelude::*;
use warploom::{ErrorKind, Language};

use crate::child::output_of;
use crate::errors::assert_refused;
use crate::places;

#[kernel]
fn salt(t: Thread, grains: &mut [u32]) {
    grains[t.rank()] ^= 12345;
}

/// Each language's name, and something that only its code has.
const LANGUAGES: [(&str, &str); 3] = [
    ("ir", "kernel salt"),
    ("cuda", "__global__"),
    ("llvm", "@kernel("),
];

fn each_language_is_available(ctx: &Context) {
    let grains = ctx.data(vec![0; 2]);
    assert!(ctx.kernels().is_empty());
    for threads in [1, 2, 1] {
        ctx.launch(con(threads), salt(&grains)).unwrap();
    }
    let kernels = ctx.kernels();
    assert_eq!(
        Vec::from_iter(kernels.iter().map(|k| k.name())),
        ["salt"; 2]
    );
    for (name, _) in LANGUAGES {
        let source = kernels[1].source(name.parse().unwrap());
        assert!(source.contains("12345"), "{source}");
        for (other, sign) in LANGUAGES {
            assert_eq!(source.contains(sign), other == name, "{sign}: {source}");
        }
    }
}

on_every_place!(each_language_is_available);

#[test]
fn the_environment_asks_for_each_kernel_once() {
    let run = || {
        let ctx = places::cpu_interp().unwrap();
        for _ in 0..2 {
            ctx.launch(con(1), salt(&ctx.data(vec![0]))).unwrap();
        }
        ctx
    };
    for (name, _) in LANGUAGES {
        let Some(written) = output_of(&[("WARPLOOM_PRINT", name)], || drop(run())) else {
            return;
        };
        let source = run().kernels()[0].source(name.parse::<Language>().unwrap());
        assert_eq!(written.stderr, source + "\n");
    }
}

#[test]
fn an_unknown_language_is_refused() {
    output_of(&[("WARPLOOM_PRINT", "ptx")], || {
        assert_refused(
            Context::builder().place(Place::cpu_interp()).build(),
            ErrorKind::InvalidInput,
            "WARPLOOM_PRINT: unknown language `ptx`; use `ir`, `cuda`, `llvm` or `wgsl`",
        );
    });
}
