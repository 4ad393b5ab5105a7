//! Ordinary Rust means in a kernel what it means on the host.

#![allow(
    clippy::type_complexity,
    reason = "a test returns each thing that it computes"
)]

/// Makes a test on each place of each device function from `u32`, whose result is the host's.
macro_rules! as_on_the_host {
    ($($function:ident -> $ty:ty),+ $(,)?) => {
        mod as_on_the_host {
            #[allow(unused_imports, reason = "only some results are of local types")]
            use super::*;
            $(
                fn $function(ctx: &warploom::Context) {
                    #[warploom::kernel]
                    fn map(i: usize, x: &[u32], y: warploom::Out<[$ty]>) {
                        y[i] = super::$function(x[i]);
                    }
                    crate::rust::compare(ctx, super::$function, map);
                }
            )+
            on_every_place!($($function),+);
        }
    };
}

mod arrays;
mod closures;
mod elements;
mod enums;
mod generics;
mod inference;
mod iterators;
mod library;
mod limits;
mod messages;
mod methods;
mod operators;
mod options;
mod patterns;
mod references;
mod structs;

use std::fmt::Debug;

use warploom::{Context, Data, Element, KernelCall};

/// More than two warps' worth, so that lanes part ways at each small modulus.
const INPUTS: u32 = 72;

#[track_caller]
fn compare<T: Element + Debug + PartialEq>(
    ctx: &Context,
    on_host: fn(u32) -> T,
    kernel: fn(&Data<[u32]>, &Data<[T]>) -> KernelCall<usize>,
) {
    let inputs: Vec<_> = (0..INPUTS).collect();
    // Each starts as its neighbour's answer, so a thread that writes nothing is noticed.
    let results = ctx.data(inputs.iter().map(|n| on_host(n ^ 1)).collect());
    ctx.parallel_for(results.len(), kernel(&ctx.data(inputs), &results))
        .unwrap();
    for (n, result) in (0..).zip(results.to_vec().unwrap()) {
        assert_eq!(result, on_host(n), "for {n}");
    }
}

/// Folds a value into a checksum that depends on order.
#[warploom::device]
fn mix(sum: &mut u32, value: u32) {
    *sum = sum.wrapping_mul(31).wrapping_add(value).wrapping_add(1);
}
