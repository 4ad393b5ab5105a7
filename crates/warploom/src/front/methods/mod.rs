//! The methods that kernel code has on the standard library's types.
//!
//! A twin calls `x.__kernel_len()` where the source calls `x.len()`, with the traits here in scope.
//! So rustc picks the method by the receiver's type, as it did in the source, and one that kernels
//! lack is a compile error. Each `#[built_in]` block says, in kernel code or with an `#[intrinsic]`,
//! what the standard method of the same name does.

mod elements;
mod heap;
mod iterators;
mod options;
mod slices;

pub use elements::{
    __Bools, __Comparables, __Elements, __Halves, __Integers, __Orderings, __Reals, __References,
};
pub use heap::__Pointers;
pub use iterators::{__InclusiveRanges, __Iterators, __Ranges};
pub use options::{__OptionalReferences, __Options, __Results};
pub use slices::{__Arrays, __Slices};

pub use super::probe::{__Indexed, __Otherwise};
pub use crate::lang::{
    __Floats, __Ints, __OrderedNumbers, Float as _, Int as _, Number as _, Ordered as _,
};
pub(crate) use slices::unchecked;
