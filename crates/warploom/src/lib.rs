//! A GPU runtime for stable Rust. Write a kernel once, in Rust, and it runs with one meaning on
//! CUDA and, vectorised, on the CPU.
//!
//! A program is a sequence of kernel calls. Each call returns at once; Warploom infers the
//! dependencies from the kernels' signatures and moves the data.
//!
//! ```
//! use warploom::prelude::*;
//!
//! #[kernel]
//! fn axpy(i: usize, a: f64, x: &[f64], y: &mut [f64]) {
//!     y[i] += a * x[i];
//! }
//!
//! # fn main() -> warploom::Result<()> {
//! let ctx = Context::new()?;
//! let x = ctx.data(vec![1.0; 1000]);
//! let y = ctx.data(vec![2.0; 1000]);
//! ctx.parallel_for(1000, axpy(3.0, &x, &y))?;
//! assert_eq!(y.to_vec()?, [5.0; 1000]);
//! # Ok(())
//! # }
//! ```
//!
//! Start at [`Context`] for the host's side, and at [`kernel`] for the device's.

// Lets this crate's own kernel code use the macros, whose output names `::warploom`.
extern crate self as warploom;

mod call;
mod context;
mod data;
mod error;
mod flow;
mod front;
mod hierarchy;
mod lang;
mod place;
mod plan;
mod settings;
mod source;
mod space;

pub use call::KernelCall;
pub use context::{Context, ContextBuilder};
pub use data::Data;
pub use error::{Error, ErrorKind, Result};
pub use half::{bf16, f16};
pub use hierarchy::{Blocks, Hierarchy, Width, con, par};
pub use lang::{
    Array, Atomic, AtomicElement, Block, Dim3, Element, Float, Int, Max, MemoryScope, Min, Number,
    Operator, Out, Product, Reduce, Shared, SharedElement, Sum, Thread, Warp, fence,
};
pub use place::Place;
pub use source::{BuiltKernel, Language};
pub use space::IndexSpace;
pub use warploom_hal::Engine;

/// Derives [`Element`](trait@Element) for a struct or an enum, which must also be `Copy`.
///
pub use warploom_macros::Element;

/// Makes code callable from kernels, as well as from the host.
///
/// The code stays ordinary Rust, and is inlined into each kernel that calls it. It may be generic,
/// and may live in another crate.
///
/// | On | Kernels can then use |
/// |---|---|
/// | a function | that function |
/// | an `impl` block | its methods and associated functions |
/// | a trait, and each `impl` of it | the trait's methods |
/// | an `impl` of `Add`, `Neg`, `PartialEq`, `Index`, `From` or the like | that operator |
/// | a type, above a `#[derive]` of `PartialEq` or `PartialOrd` | those comparisons |
///
/// ```
/// # use warploom::prelude::*;
/// #[derive(Clone, Copy, Element)]
/// struct Point(f32, f32);
///
/// #[device]
/// impl std::ops::Sub for Point {
///     type Output = Self;
///
///     fn sub(self, other: Self) -> Self {
///         Self(self.0 - other.0, self.1 - other.1)
///     }
/// }
///
/// #[device]
/// fn distance(a: Point, b: Point) -> f32 {
///     let Point(x, y) = a - b;
///     x.hypot(y)
/// }
///
/// assert_eq!(distance(Point(3.0, 4.0), Point(0.0, 0.0)), 5.0);
/// ```
///
/// On a function it also declares a hidden type with that name, so a module beside the function
/// cannot have the name too.
///
pub use warploom_macros::device;

/// Makes a function a kernel. Calling it on the host then binds arguments and runs nothing.
///
/// The first parameter says what kind of kernel it is. An *element kernel* takes an index
/// (`usize`, `[usize; 2]` or `[usize; 3]`) and runs with [`Context::parallel_for`]. A *thread
/// kernel* takes a [`Thread`] and runs with [`Context::launch`].
///
/// The other parameters are the kernel's dependency list:
///
/// | Parameter | Argument | Access |
/// |---|---|---|
/// | an [`Element`](trait@Element) | a value | none |
/// | [`Shared<[T]>`](Shared) | its length | none |
/// | `&T`, `&[T]`, `&`[`Array<T, N>`] | `&Data<T>`, `&Data<[T]>`, `&Data<Array<T, N>>` | read |
/// | the same with `&mut`, or with [`Atomic<T>`] for `T` | the same | read and write |
/// | [`Out<[T]>`](Out), `Out<Array<T, N>>` | the same | write |
/// | [`Reduce<T, Op>`], `Reduce<[T], Op>` | the same | write |
///
/// The body is ordinary Rust, and computes what a release build would. What kernels lack is a
/// compile error.
///
pub use warploom_macros::kernel;

/// What most programs need: `use warploom::prelude::*;`.
pub mod prelude {
    pub use core::sync::atomic::Ordering;

    pub use crate::{
        Array, Atomic, Context, Data, Element, Float, Int, Max, MemoryScope, Min, Number, Operator,
        Out, Place, Product, Reduce, Shared, Sum, Thread, con, device, fence, kernel, par,
    };
}

/// What the macros' output and Warploom's own tests use. It may change in any release.
#[doc(hidden)]
pub mod __private {
    pub use crate::call::{Binder, bind};
    pub use crate::context::context_on_device;
    pub use crate::front::layout::{Layout, Variants};
    pub use crate::front::ops::Overload;
    pub use crate::front::probe::{Pair, Probe, Receiver, any};
    pub use crate::front::require::AnElementCannotImplementDeref;
    pub use crate::front::twin::{Called, Callee, Leaf, Twin, called};
    pub use crate::front::{methods, ops, require, standard, syntax};
    pub use crate::lang::{Reader, Writer};
    pub use crate::settings::Settings;
}

/// Runs the manual's programs as tests.
#[cfg(doctest)]
#[doc = include_str!("../../../README.md")]
#[doc = include_str!("../../../docs/language.md")]
#[doc = include_str!("../../../docs/threads.md")]
struct Manual;
