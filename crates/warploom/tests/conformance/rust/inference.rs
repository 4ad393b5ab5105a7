//! Code whose types and names rustc must work out again in a function's twin.

use std::ops::Neg;

use warploom::prelude::*;

#[derive(Clone, Copy, Element)]
struct Offset(i32);

#[device]
impl Neg for &Offset {
    type Output = i64;

    fn neg(self) -> i64 {
        (-self.0).into()
    }
}

#[device]
fn either<'a, 'b: 'a, T: ?Sized>(first: bool, a: &'a T, b: &'b T) -> &'a T {
    if first { a } else { b }
}

#[device]
fn inferred(n: u32) -> (f32, u8, i64) {
    let (mut sum, half) = (0.0, -0.5);
    let mut add = |term| sum += term;
    add(n as f32);
    add(either(n > 3, &[1.0, 2.0][..], &[3.0])[0]);
    let mask = !(1 << (n % 8));
    let wide: i64 = -&Offset(n as i32);
    (-half * -sum, mask, wide - (1 << 40))
}

#[device]
fn inner_items(n: u32) -> u32 {
    #[derive(Clone, Copy, Element)]
    struct Local(u32);

    #[device]
    fn successor(local: Local) -> u32 {
        local.0 + 1
    }

    if n > 9 {
        const STEP: u32 = 3;
        return successor(Local(n * STEP));
    }
    successor(Local(n))
}

as_on_the_host! {
    inferred -> (f32, u8, i64),
    inner_items -> u32,
}
