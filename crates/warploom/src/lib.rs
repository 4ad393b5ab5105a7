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

pub use call::{KernelCall, KernelIndex};
pub use context::{Context, ContextBuilder};
pub use data::Data;
pub use error::{Error, ErrorKind, Result};
pub use hierarchy::{Blocks, Hierarchy, con, par};
pub use lang::{
    Atomic, AtomicElement, Block, Element, Max, Min, Number, Operator, Out, Product, Reduce,
    Shared, SharedElement, Sum, Thread, Warp,
};
pub use place::Place;
pub use warploom_hal::Engine;

/// Makes a function callable from kernels, as well as from the host.
///
/// The function stays an ordinary one, and is inlined into each kernel that calls it. It may be
/// generic, and may live in another crate.
///
/// ```
/// # use warploom::prelude::*;
/// #[device]
/// fn lerp(a: f32, b: f32, t: f32) -> f32 {
///     a + (b - a) * t
/// }
///
/// assert_eq!(lerp(2.0, 4.0, 0.5), 3.0);
/// ```
///
/// The attribute also declares a hidden type with the function's name, so a module beside the
/// function cannot have that name too.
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
/// | a number, `bool`, or a tuple, small array or `Option` of them | a value | none |
/// | `&[T]`, `&T` | `&Data<[T]>`, `&Data<T>` | read |
/// | `&mut [T]`, `&mut T` | the same | read and write |
/// | `&[`[`Atomic<T>`]`]`, `&Atomic<T>` | the same | read and write |
/// | [`Out<[T]>`](Out) | `&Data<[T]>` | write |
/// | [`Reduce<T, Op>`] | `&Data<T>` | write |
///
/// The body is ordinary Rust, and computes what a release build would. What kernels lack is a
/// compile error.
///
pub use warploom_macros::kernel;

/// What most programs need: `use warploom::prelude::*;`.
pub mod prelude {
    pub use core::sync::atomic::Ordering;

    pub use crate::{
        Atomic, Context, Data, Element, Max, Min, Number, Out, Place, Product, Reduce, Sum, Thread,
        con, device, kernel, par,
    };
}

/// What the macros' output and Warploom's own tests use. It may change in any release.
#[doc(hidden)]
pub mod __private {
    pub use crate::call::{Binder, bind};
    pub use crate::context::context_on_device;
    pub use crate::front::twin::{Called, Callee, Leaf, Probe, Twin, any, require};
    pub use crate::front::{methods, syntax};
    pub use crate::settings::Settings;
}

/// Runs the README's program as a test.
#[cfg(doctest)]
#[doc = include_str!("../../../README.md")]
struct Readme;
