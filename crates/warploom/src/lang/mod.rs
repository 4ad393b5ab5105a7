//! The types that kernel code uses.
//!
//! These are declarations for rustc to check against. Their values exist only inside kernels,
//! where the front end gives each method its meaning, so the host can never call one.

mod atomic;
mod element;
mod memory;
mod reduce;
mod thread;

pub use atomic::{Atomic, AtomicElement};
pub(crate) use element::Scalar;
pub use element::{Element, Number};
pub(crate) use memory::Stored;
pub use memory::{Out, Shared, SharedElement};
pub use reduce::{Max, Min, Operator, Product, Reduce, Sum};
pub use thread::{Block, Thread, Warp};

/// The body of a method whose receiver the host cannot make.
fn in_kernels_only() -> ! {
    unreachable!("values of this type exist only inside kernels")
}
