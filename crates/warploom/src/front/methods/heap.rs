//! The heap's pointers, which kernels lack. Only rustc can tell them from a user's types of those names.

use std::rc::Rc;
use std::sync::Arc;

use crate::front::probe::{Probe, any};
use crate::front::twin::{Called, Callee, Made};

/// Nothing implements this.
#[diagnostic::on_unimplemented(
    message = "kernel code cannot use `{Self}`, which needs a heap",
    label = "use an array, shared memory, or data that the kernel takes"
)]
pub trait NeedsNoHeap {}

/// The twin of what is never called.
type Absent = Made<(), fn(Probe<()>) -> Callee>;

/// Gives `new` a sibling that cannot be called, and says why.
pub trait __Pointers<T>: Sized {
    /// The sibling.
    fn __kernel_new(_: T) -> Called<Self, Absent>
    where
        Self: NeedsNoHeap,
    {
        any()
    }
}

impl<T> __Pointers<T> for Box<T> {}
impl<T> __Pointers<T> for Rc<T> {}
impl<T> __Pointers<T> for Arc<T> {}
