use warploom::prelude::*;

#[kernel]
fn no_index() {}

#[kernel]
fn returns(i: usize) -> usize {
    i
}

#[kernel]
fn narrow_index(_i: u32) {}

#[kernel]
fn opaque(_i: usize, _f: impl Fn()) {}

#[kernel]
fn text(_i: usize, _name: String) {}

#[kernel]
fn bins(_i: usize, _bins: Reduce<[u32], Sum>) {}

#[kernel(fast)]
fn with_arguments(_i: usize) {}

fn main() {}
