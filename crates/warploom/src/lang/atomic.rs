//! Atomic elements.

use std::marker::PhantomData;
use std::sync::atomic::Ordering;

use super::in_kernels_only;
use crate::Number;

/// A [`Number`] that can be [`Atomic`]: an integer or float of 32 or 64 bits.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be atomic",
    label = "use an integer or float of 32 or 64 bits"
)]
pub trait AtomicElement: Number {}

impl AtomicElement for i32 {}
impl AtomicElement for i64 {}
impl AtomicElement for isize {}
impl AtomicElement for u32 {}
impl AtomicElement for u64 {}
impl AtomicElement for usize {}
impl AtomicElement for f32 {}
impl AtomicElement for f64 {}

/// An element that many threads may change at once. A `&[Atomic<T>]` parameter takes an ordinary
/// `&Data<[T]>`.
///
/// The methods are named after those of the standard library's atomics. An ordering holds among all the
/// threads that can reach the element.
///
/// ```
/// # use warploom::prelude::*;
/// #[kernel]
/// fn histogram(i: usize, x: &[u8], bins: &[Atomic<u32>]) {
///     bins[x[i] as usize].fetch_add(1, Ordering::Relaxed);
/// }
/// ```
#[derive(Debug)]
pub struct Atomic<T>(PhantomData<T>);

macro_rules! read_modify_write {
    ($($(#[$doc:meta])* $name:ident $(where $bound:path)?;)*) => {$(
        $(#[$doc])*
        pub fn $name(&self, value: T, order: Ordering) -> T $(where T: $bound)? {
            let _ = (value, order);
            in_kernels_only()
        }
    )*};
}

impl<T: AtomicElement> Atomic<T> {
    /// Returns the element.
    pub fn load(&self, order: Ordering) -> T {
        let _ = order;
        in_kernels_only()
    }

    /// Replaces the element.
    pub fn store(&self, value: T, order: Ordering) {
        let _ = (value, order);
        in_kernels_only()
    }

    read_modify_write! {
        /// Replaces the element, and returns the old one.
        swap;
        /// Adds to the element, and returns the old one. Integers wrap.
        fetch_add;
        /// Subtracts from the element, and returns the old one. Integers wrap.
        fetch_sub;
        /// Keeps the lesser of the element and `value`, and returns the old element.
        fetch_min;
        /// Keeps the greater of the element and `value`, and returns the old element.
        fetch_max;
        /// Applies `&` to an integer element, and returns the old one.
        fetch_and where Eq;
        /// Applies `|` to an integer element, and returns the old one.
        fetch_or where Eq;
        /// Applies `^` to an integer element, and returns the old one.
        fetch_xor where Eq;
    }

    /// Replaces an integer element with `new` if it equals `current`. Returns the old element, in
    /// `Ok` if it was replaced and in `Err` if not.
    pub fn compare_exchange(
        &self,
        current: T,
        new: T,
        success: Ordering,
        failure: Ordering,
    ) -> Result<T, T>
    where
        T: Eq,
    {
        let _ = (current, new, success, failure);
        in_kernels_only()
    }

    /// The same as [`compare_exchange`](Self::compare_exchange): it never fails spuriously.
    pub fn compare_exchange_weak(
        &self,
        current: T,
        new: T,
        success: Ordering,
        failure: Ordering,
    ) -> Result<T, T>
    where
        T: Eq,
    {
        self.compare_exchange(current, new, success, failure)
    }
}
