//! The methods of iterators and ranges.

use std::cmp::Ordering;
use std::iter::{Cloned, Copied, Enumerate, Filter, Map, Rev, Skip, StepBy, Take, TakeWhile, Zip};
use std::ops::{Range, RangeFrom, RangeInclusive};
use std::rc::Rc;
use std::{array, slice};

use warploom_ir::{CompareOp, Operand};
use warploom_macros::built_in;

use crate::front::lower::{Lowered, Lowering, Stage, Walk, message};
use crate::front::require::Constructed;
use crate::front::value::Val;
use crate::{Element, Number};

/// An iterator that is a [`Walk`].
#[diagnostic::on_unimplemented(
    message = "kernel code cannot reverse, skip through or zip a `{Self}`",
    label = "do that before `map`, `filter` and `take_while`"
)]
pub trait Direct {}

macro_rules! direct {
    ($([$($generics:tt)*] $ty:ty;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> Direct for $ty {}
    )*};
}

direct! {
    [T] Range<T>;
    [T] RangeFrom<T>;
    [T] RangeInclusive<T>;
    [T] slice::Iter<'_, T>;
    [T] slice::IterMut<'_, T>;
    [T] slice::Chunks<'_, T>;
    [T] slice::ChunksMut<'_, T>;
    [T] slice::ChunksExact<'_, T>;
    [T] slice::ChunksExactMut<'_, T>;
    [T] slice::Windows<'_, T>;
    [T, const N: usize] array::IntoIter<T, N>;
    [I: Direct] Cloned<I>;
    [I: Direct] Copied<I>;
    [I: Direct] Enumerate<I>;
    [I: Direct] Rev<I>;
    [I: Direct] Skip<I>;
    [I: Direct] StepBy<I>;
    [I: Direct] Take<I>;
    [A: Direct, B: Direct] Zip<A, B>;
}

#[built_in(__Iterators)]
impl<I: Iterator> I {
    #[intrinsic(|cx, arguments| Ok(Walk::Rev(walk(cx, &arguments[0])?).into()))]
    fn rev(self) -> Rev<I>
    where
        I: Direct,
    {
    }

    #[intrinsic(step_by)]
    fn step_by(self, step: usize) -> StepBy<I>
    where
        I: Direct,
    {
    }

    #[intrinsic(|cx, a| Ok(Walk::Skip(walk(cx, &a[0])?, cx.scalar(&a[1])?).into()))]
    fn skip(self, count: usize) -> Skip<I>
    where
        I: Direct,
    {
    }

    #[intrinsic(|cx, a| Ok(Walk::Take(walk(cx, &a[0])?, cx.scalar(&a[1])?).into()))]
    fn take(self, count: usize) -> Take<I>
    where
        I: Direct,
    {
    }

    #[intrinsic(|cx, a| Ok(Walk::Zip(walk(cx, &a[0])?, walk(cx, &a[1])?).into()))]
    fn zip<U: IntoIterator<IntoIter: Direct>>(self, other: U) -> Zip<I, U::IntoIter>
    where
        I: Direct,
    {
    }

    #[intrinsic(|cx, arguments| adapt(cx, &arguments[0], Stage::Enumerate))]
    fn enumerate(self) -> Enumerate<I> {}

    #[intrinsic(|cx, arguments| adapt(cx, &arguments[0], Stage::Copied))]
    fn copied<'a, T: Element>(self) -> Copied<I>
    where
        I: Iterator<Item = &'a T>,
    {
    }

    #[intrinsic(|cx, arguments| adapt(cx, &arguments[0], Stage::Copied))]
    fn cloned<'a, T: Element>(self) -> Cloned<I>
    where
        I: Iterator<Item = &'a T>,
    {
    }

    #[intrinsic(|cx, a| adapt(cx, &a[0], Stage::Map(a[1].clone())))]
    fn map<B, F: FnMut(I::Item) -> B>(self, f: F) -> Map<I, F> {}

    #[intrinsic(|cx, a| adapt(cx, &a[0], Stage::Filter(a[1].clone())))]
    fn filter<P: FnMut(&I::Item) -> bool>(self, test: P) -> Filter<I, P> {}

    #[intrinsic(|cx, a| adapt(cx, &a[0], Stage::TakeWhile(a[1].clone())))]
    fn take_while<P: FnMut(&I::Item) -> bool>(self, test: P) -> TakeWhile<I, P> {}

    fn for_each(self, mut f: impl FnMut(I::Item)) {
        for item in self {
            f(item);
        }
    }

    fn fold<B: Element>(self, first: B, mut f: impl FnMut(B, I::Item) -> B) -> B {
        let mut folded = first;
        for item in self {
            folded = f(folded, item);
        }
        folded
    }

    fn reduce(self, mut f: impl FnMut(I::Item, I::Item) -> I::Item) -> Option<I::Item>
    where
        I::Item: Element,
    {
        self.fold(None, |folded, item| {
            Some(folded.map_or(item, |folded| f(folded, item)))
        })
    }

    fn min<S: Element + Ord>(self) -> Option<I::Item>
    where
        I::Item: Term<S>,
    {
        as_item(
            self.map(|item| item.value())
                .reduce(|a, b| std::cmp::min(a, b)),
        )
    }

    fn max<S: Element + Ord>(self) -> Option<I::Item>
    where
        I::Item: Term<S>,
    {
        as_item(
            self.map(|item| item.value())
                .reduce(|a, b| std::cmp::max(a, b)),
        )
    }

    fn min_by<S: Element>(
        self,
        mut compare: impl FnMut(&I::Item, &I::Item) -> Ordering,
    ) -> Option<I::Item>
    where
        I::Item: Term<S>,
    {
        winner::<S, I>(self, |a, b| compare(a, b).is_gt())
    }

    fn max_by<S: Element>(
        self,
        mut compare: impl FnMut(&I::Item, &I::Item) -> Ordering,
    ) -> Option<I::Item>
    where
        I::Item: Term<S>,
    {
        winner::<S, I>(self, |a, b| compare(a, b).is_le())
    }

    fn min_by_key<K: Element + Ord, S: Element>(
        self,
        mut key: impl FnMut(&I::Item) -> K,
    ) -> Option<I::Item>
    where
        I::Item: Term<S>,
    {
        let keyed = self.map(|item| (key(&item), item.value()));
        let least = keyed.reduce(|a, b| if b.0 < a.0 { b } else { a });
        as_item(least.map(|(_, value)| value))
    }

    fn max_by_key<K: Element + Ord, S: Element>(
        self,
        mut key: impl FnMut(&I::Item) -> K,
    ) -> Option<I::Item>
    where
        I::Item: Term<S>,
    {
        let keyed = self.map(|item| (key(&item), item.value()));
        let greatest = keyed.reduce(|a, b| if b.0 < a.0 { a } else { b });
        as_item(greatest.map(|(_, value)| value))
    }

    fn count(self) -> usize {
        self.fold(0, |count, _| count + 1)
    }

    fn sum<S: Number>(self) -> S
    where
        I::Item: Term<S>,
    {
        // The standard library starts a sum of floats at -0.0, and `half` sums in `f32`.
        if const { S::__IR_TYPE.is_half() } {
            self.fold(-0.0, |sum: f32, item| sum + item.value().cast::<f32>())
                .cast()
        } else {
            self.fold((-0.0_f32).cast(), |sum: S, item| sum + item.value())
        }
    }

    fn product<S: Number>(self) -> S
    where
        I::Item: Term<S>,
    {
        if const { S::__IR_TYPE.is_half() } {
            self.fold(1.0, |product: f32, item| {
                product * item.value().cast::<f32>()
            })
            .cast()
        } else {
            self.fold(S::ONE, |product, item| product * item.value())
        }
    }

    fn position(&mut self, mut test: impl FnMut(I::Item) -> bool) -> Option<usize> {
        for (position, item) in self.enumerate() {
            if test(item) {
                return Some(position);
            }
        }
        None
    }

    fn find<const KIND: u8>(&mut self, mut test: impl FnMut(&I::Item) -> bool) -> Option<I::Item>
    where
        Option<I::Item>: Constructed<KIND>,
    {
        for item in self {
            if test(&item) {
                return Some(item);
            }
        }
        None
    }

    fn any(&mut self, mut test: impl FnMut(I::Item) -> bool) -> bool {
        for item in self {
            if test(item) {
                return true;
            }
        }
        false
    }

    fn all(&mut self, mut test: impl FnMut(I::Item) -> bool) -> bool {
        for item in self {
            if !test(item) {
                return false;
            }
        }
        true
    }
}

/// An element, or a shared reference to one.
#[crate::device]
pub trait Term<S>: Sized {
    /// The element.
    #[intrinsic(|cx, arguments| cx.read(&arguments[0].pointee()))]
    fn value(self) -> S {
        crate::lang::in_kernels_only()
    }
}

#[crate::device]
impl<S: Element> Term<S> for S {}

#[crate::device]
impl<S: Element> Term<S> for &S {}

/// Gives a [`Term`]'s value the term's type. To the front end, a copy serves as a shared reference.
#[crate::device]
#[intrinsic(|_, arguments| Ok(arguments[0].clone()))]
#[allow(dead_code, reason = "only its twin is used")]
fn as_item<S, T>(value: S) -> T {
    crate::lang::in_kernels_only()
}

/// The item that is left when each in turn challenges the winner so far.
#[crate::device]
#[allow(dead_code, reason = "only its twin is used")]
fn winner<S: Element, I: Iterator<Item: Term<S>>>(
    items: I,
    mut later_wins: impl FnMut(&I::Item, &I::Item) -> bool,
) -> Option<I::Item> {
    let pick = |a: S, b: S| {
        if later_wins(&as_item(a), &as_item(b)) {
            b
        } else {
            a
        }
    };
    as_item(items.map(|item| item.value()).reduce(pick))
}

#[built_in(__Ranges)]
impl<T: Number> Range<T> {
    fn contains(&self, item: &T) -> bool {
        self.start <= *item && *item < self.end
    }
}

#[built_in(__InclusiveRanges)]
impl<T: Number> RangeInclusive<T> {
    fn contains(&self, item: &T) -> bool {
        *self.start() <= *item && *item <= *self.end()
    }

    #[intrinsic(|cx, arguments| Ok(cx.parts(&arguments[0].pointee())?[0].borrow()))]
    fn start(&self) -> &T {}

    #[intrinsic(|cx, arguments| Ok(cx.parts(&arguments[0].pointee())?[1].borrow()))]
    fn end(&self) -> &T {}
}

/// The walk of a [`Direct`] iterator.
fn walk(cx: &mut Lowering, iterator: &Val) -> Lowered<Rc<Walk>> {
    Ok(Rc::new(cx.items(iterator)?.walk))
}

fn step_by(cx: &mut Lowering, arguments: &[Val]) -> Lowered<Val> {
    let (inner, step) = (walk(cx, &arguments[0])?, cx.scalar(&arguments[1])?);
    let moves = cx.compare(CompareOp::Ne, step, Operand::constant(0_usize));
    cx.check(moves, message!["`step_by` was given a step of 0"]);
    Ok(Walk::StepBy(inner, step).into())
}

/// Adds a stage. One that needs no closure becomes part of the walk, if nothing comes between.
fn adapt(cx: &mut Lowering, iterator: &Val, stage: Stage) -> Lowered<Val> {
    let mut items = cx.items(iterator)?;
    match (stage, items.stages.is_empty()) {
        (Stage::Copied, true) => items.walk = Walk::Copied(Rc::new(items.walk)),
        (Stage::Enumerate, true) => items.walk = Walk::Enumerate(Rc::new(items.walk)),
        (stage, _) => items.stages.push(stage),
    }
    Ok(items.into())
}
