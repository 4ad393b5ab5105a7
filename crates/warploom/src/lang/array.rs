//! Data with two or three axes.

use std::marker::PhantomData;
use std::ops::{Index, IndexMut, Range};

use super::in_kernels_only;
use crate::device;
use crate::front::lower::{Lowered, Lowering};
use crate::front::methods::unchecked;
use crate::front::place::Place;
use crate::front::value::Val;

/// Elements along 2 or 3 axes, as a kernel sees them. The last axis is the fastest.
///
/// Like a slice it is used by reference, and the host passes it [`Data`](crate::Data) that has been
/// [reshaped](crate::Data::reshape). Each axis is checked on its own.
///
/// | Index | Gives |
/// |---|---|
/// | `a[[row, column]]` | an element |
/// | `a[row]` | a row as a slice, or a plane of a 3-D array as a 2-D one |
/// | `a[[1..4, 2..8]]` | a window, which is an `Array` too |
///
/// ```
/// # use warploom::prelude::*;
/// #[kernel]
/// fn smooth([y, x]: [usize; 2], from: &Array<f32, 2>, to: &mut Array<f32, 2>) {
///     to[[y, x]] = (from[[y - 1, x]] + from[[y + 1, x]] + from[[y, x - 1]] + from[[y, x + 1]]) / 4.0;
/// }
///
/// let ctx = Context::new()?;
/// let from = ctx.data(vec![8.0; 9]).reshape([3, 3])?;
/// let to = ctx.data(vec![0.0; 9]).reshape([3, 3])?;
/// ctx.parallel_for([1..2, 1..2], smooth(&from, &to))?;
/// assert_eq!(to.to_vec()?, [0.0, 0.0, 0.0, 0.0, 8.0, 0.0, 0.0, 0.0, 0.0]);
/// # Ok::<(), warploom::Error>(())
/// ```
#[derive(Debug)]
pub struct Array<T, const AXES: usize>(PhantomData<T>);

#[device]
impl<T, const AXES: usize> Array<T, AXES> {
    /// Sees a slice, such as shared memory, as an array. It faults unless the lengths agree.
    #[must_use]
    pub fn from_slice(elements: &[T], shape: [usize; AXES]) -> &Self {
        check_shape(elements.len(), shape);
        reshape(elements, shape)
    }

    /// Like [`from_slice`](Self::from_slice), for writing.
    #[must_use]
    pub fn from_slice_mut(elements: &mut [T], shape: [usize; AXES]) -> &mut Self {
        check_shape(elements.len(), shape);
        reshape(elements, shape)
    }

    /// The length of each axis.
    #[intrinsic(|cx, arguments| {
        let axes = cx.view(&arguments[0].pointee())?.axes;
        Ok(Val::array(axes.iter().map(|axis| axis.len.into())))
    })]
    #[must_use]
    pub fn shape(&self) -> [usize; AXES] {
        in_kernels_only()
    }

    /// An element, with no check.
    ///
    /// # Safety
    ///
    /// The index is in range on each axis.
    #[intrinsic(unchecked)]
    #[must_use]
    pub unsafe fn get_unchecked(&self, index: [usize; AXES]) -> &T {
        in_kernels_only()
    }

    /// An element to write, with no check.
    ///
    /// # Safety
    ///
    /// The index is in range on each axis.
    #[intrinsic(unchecked)]
    #[must_use]
    pub unsafe fn get_unchecked_mut(&mut self, index: [usize; AXES]) -> &mut T {
        in_kernels_only()
    }
}

#[device]
fn check_shape<const AXES: usize>(len: usize, shape: [usize; AXES]) {
    const { assert!(AXES == 2 || AXES == 3, "an `Array` has 2 or 3 axes") };
    let counts = shape
        .iter()
        .fold(1_usize, |count, &axis| count.saturating_mul(axis));
    if counts != len {
        panic!("cannot see {len} elements as an array of shape {shape:?}");
    }
}

#[device]
#[intrinsic(reshaped)]
#[allow(clippy::mut_from_ref, reason = "the host never gets the reference")]
fn reshape<T, const AXES: usize>(elements: &[T], shape: [usize; AXES]) -> &mut Array<T, AXES> {
    panic!("an `Array` exists only inside kernels; on the host, use `Data::reshape`")
}

fn reshaped(cx: &mut Lowering, arguments: &[Val]) -> Lowered<Val> {
    let (slice, shape) = (cx.view(&arguments[0].pointee())?, arguments[1].scalars());
    Ok(Place::View(cx.reshaped(slice, &shape.unwrap_or_default())).borrow())
}

macro_rules! indices {
    ($([$($generics:tt)*] $axes:tt: $index:ty => $output:ty;)*) => {$(
        impl<T, $($generics)*> Index<$index> for Array<T, $axes> {
            type Output = $output;

            fn index(&self, _: $index) -> &$output {
                in_kernels_only()
            }
        }

        impl<T, $($generics)*> IndexMut<$index> for Array<T, $axes> {
            fn index_mut(&mut self, _: $index) -> &mut $output {
                in_kernels_only()
            }
        }
    )*};
}

indices! {
    [const AXES: usize] AXES: [usize; AXES] => T;
    [const AXES: usize] AXES: [Range<usize>; AXES] => Self;
    [] 2: usize => [T];
    [] 3: usize => Array<T, 2>;
}
