//! The standard library's free functions, as twins call them.

#![allow(missing_docs, reason = "each is the standard function of that name")]

use super::layout::Layout;
use super::lower::{Lowered, Lowering};
use super::ops::{self, Overload};
use super::value::Val;
use crate::{Element, device};

#[device]
pub fn swap<T: Element>(a: &mut T, b: &mut T) {
    let first = replace(a, *b);
    *b = first;
}

#[device]
#[allow(clippy::manual_swap)]
pub fn replace<T: Element>(place: &mut T, value: T) -> T {
    let old = *place;
    *place = value;
    old
}

#[device]
pub fn min<T: Ord>(a: T, b: T) -> T {
    if b < a { b } else { a }
}

#[device]
pub fn max<T: Ord>(a: T, b: T) -> T {
    if b < a { a } else { b }
}

#[device]
#[intrinsic(|cx, arguments| cx.call(<T as Overload<ops::From, S>>::__callee(), arguments.to_vec()))]
pub fn from<T: From<S>, S>(value: S) -> T {
    T::from(value)
}

#[device]
#[intrinsic(|cx, arguments| array_from(cx, &arguments[0], &<[T; N]>::__layout()))]
pub fn from_fn<T: Element, const N: usize, F: FnMut(usize) -> T>(f: F) -> [T; N] {
    std::array::from_fn(f)
}

fn array_from(cx: &mut Lowering, closure: &Val, layout: &Layout) -> Lowered<Val> {
    let (closure, blank) = (cx.variable("closure", closure)?, cx.zero(layout)?);
    let indices = 0..cx.parts(&blank.pointee())?.len();
    let elements = indices.map(|index| cx.apply(&closure, vec![Val::constant(index)]));
    elements.collect::<Lowered<Vec<_>>>().map(Val::array)
}
