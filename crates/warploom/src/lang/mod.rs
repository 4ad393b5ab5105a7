//! The types that kernel code uses.
//!
//! Most have values only inside kernels, so the host can never call their methods. A method is
//! either kernel code, or an `#[intrinsic]` that builds its IR.

mod array;
mod atomic;
mod bits;
mod block;
mod element;
mod group;
mod memory;
mod number;
mod operator;
mod reduce;
mod relay;
mod thread;
mod warp;

pub use array::Array;
pub use atomic::{Atomic, AtomicElement, MemoryScope, fence};
pub use bits::{Reader, Writer};
pub(crate) use bits::{decode, encode_into, pack};
pub use block::Block;
pub use element::Element;
pub(crate) use element::option_layout;
pub use group::Group;
pub(crate) use memory::Cell;
pub use memory::{Out, Shared, SharedElement};
pub use number::{__Floats, __Ints, __OrderedNumbers, Float, Int, Number, Ordered};
pub use operator::{Max, Min, Operator, Product, Sum};
pub use reduce::Reduce;
pub use thread::{Dim3, Thread};
pub use warp::Warp;

/// The body of a method whose receiver the host cannot make.
pub(crate) fn in_kernels_only() -> ! {
    unreachable!("values of this type exist only inside kernels")
}
