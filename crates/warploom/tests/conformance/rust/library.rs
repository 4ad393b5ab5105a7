//! Another crate's generic kernel, trait and type, used with a type of this one.

use std::ops::Add;

use warploom::prelude::*;
use warploom_fixture::{Linear, Stencil, convolve};

#[derive(Clone, Copy, Debug, PartialEq, Element)]
struct Complex {
    re: i64,
    im: i32,
}

#[device]
impl Add for Complex {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            re: self.re + other.re,
            im: self.im + other.im,
        }
    }
}

#[device]
impl Linear for Complex {
    fn scaled(self, factor: i32) -> Self {
        Self {
            re: self.re * i64::from(factor),
            im: self.im.scaled(factor),
        }
    }
}

fn an_exported_kernel_takes_a_local_type(ctx: &Context) {
    let values: Vec<_> = (0..40)
        .map(|n| Complex {
            re: 1 << n,
            im: n * n,
        })
        .collect();
    let (x, y) = (ctx.data(values.clone()), ctx.data(values.clone()));
    for stencil in [Stencil::clamped(2), Stencil::clamped(5).wrapped()] {
        ctx.parallel_for(40, convolve(stencil, &x, &y)).unwrap();
        let expected: Vec<_> = (0..40).map(|i| stencil.apply(&values, i)).collect();
        assert_eq!(y.to_vec().unwrap(), expected);
    }

    ctx.parallel_for(41, convolve(Stencil::clamped(2), &x, &y))
        .unwrap();
    let fault = y.to_vec().unwrap_err().to_string();
    assert!(fault.contains("warploom-fixture/src/lib.rs:"), "{fault}");
    assert!(
        fault.contains("Stencil { centre: 2, edge: Clamped } has no element 40"),
        "{fault}"
    );
}

#[device]
fn private_parts_are_inlined(n: u32) -> (i32, bool) {
    let plain = Stencil::clamped(n as i16);
    let stencil = if n & 1 == 0 { plain.wrapped() } else { plain };
    (
        stencil.apply(&[1, 10, 100], n as usize % 3),
        stencil == plain,
    )
}

on_every_place!(an_exported_kernel_takes_a_local_type);

as_on_the_host!(private_parts_are_inlined -> (i32, bool));
