//! A GPU runtime for stable Rust. Write a kernel once, in Rust, and it runs with one meaning on
//! CUDA, on wgpu and, vectorised, on the CPU.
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
//! That runs on a GPU if there is one, and else on the CPU. `WARPLOOM_PLACE=check` runs it under a
//! [checker](Place::check) for races.
//!
//! # The words
//!
//! | Word | Meaning | Start at |
//! |---|---|---|
//! | Kernel | A Rust function that is compiled for every place. Calling it binds arguments and runs nothing. | [`kernel`], [`device`], [`Element`](trait@Element) |
//! | Data | A cheap handle to values, with a replica in each memory that needs one | [`Data`] |
//! | Task | One kernel call, host closure or foreign call, with the data that it touches | [`Context`] |
//! | Place | Where tasks run: the CPU, a device, a share of one, or a grid of those | [`Place`] |
//! | Hierarchy | The levels of a launch. [`par`] members are independent, and [`con`] members may meet. | [`Hierarchy`] |
//! | Group | A thread's warp, block, grid or whole launch | [`Thread`] |
//! | Actor | A resident kernel with a state, a mailbox and a clock | [`actor`](mod@actor) |
//!
//! # Where to look
//!
//! | To | See |
//! |---|---|
//! | Combine values across threads | [`Reduce`], [`Atomic`], [`Block`], [`Warp`] |
//! | Sort, scan, select or count | [`algo`] |
//! | Run the same tasks many times | [`Context::record`], [`Mode::Graph`] |
//! | Launch kernels from kernels | [`launch!`] |
//! | Use several devices | [`Context::on`], [`Context::partitioned`] |
//! | Await results | [`Pending`] |
//! | Run CUDA C++ or a CUDA library | [`cuda`] |
//! | Handle a fault in a kernel | [`Error`] |
//!
//! The manual, with a page for each topic, is the repository's `docs` folder.
//!
//! # Features
//!
//! `wgpu`, which is off by default, adds the [places](Place::wgpu) of Vulkan, Metal and DirectX 12. The CPU
//! and CUDA need no feature, and nothing but Rust to build.
//!
//! # Stability
//!
//! The API is what these pages show. What they hide, such as every name that starts with two underscores,
//! is for the macros and may change in any release. So may the other `warploom-*` libraries, and the
//! wording of messages. The one public dependency is version 2 of `half`, for [`f16`](struct@f16) and
//! [`bf16`].
//!
//! The macros' output names `::warploom`. If you rename the dependency, write
//! `extern crate its_name as warploom;` at your crate's root.

// Lets this crate's own kernel code use the macros, whose output names `::warploom`.
extern crate self as warploom;

pub mod actor;
pub mod algo;
mod call;
mod context;
pub mod cuda;
mod data;
mod error;
mod flow;
mod front;
mod hierarchy;
mod inside;
mod lang;
mod nested;
mod observe;
mod partitioner;
mod pending;
mod place;
mod plan;
mod settings;
mod source;
mod space;
mod wgpu;

pub use call::KernelCall;
pub use context::{Context, ContextBuilder, LoopDriver, Mode, Recording};
pub use data::{Contents, Data, Dependencies, InOut, Input, Output};
pub use error::{Error, ErrorKind, Result};
pub use half::{bf16, f16};
pub use hierarchy::{Auto, Hierarchy, Width, con, par};
pub use lang::{
    Array, Atomic, AtomicElement, Block, Dim3, Element, Float, Group, Int, Max, MemoryScope, Min,
    Number, Operator, Out, Product, Reduce, Shared, SharedElement, Sum, Thread, Warp, fence,
};
pub use nested::{LaunchHistory, LaunchKind, LaunchRecord, Refusal};
pub use observe::{Counters, Profile, TaskTime};
pub use partitioner::Partitioner;
pub use pending::Pending;
pub use place::{Place, Scope};
pub use plan::{Occupancy, Plan, ThreadCall};
pub use source::{BuiltKernel, Language};
pub use space::IndexSpace;
pub use warploom_hal::{Capability, Cost, Engine, LineProfile};

/// Derives [`Element`](trait@Element) for a struct or an enum, which must also be `Copy`. The trait has an
/// example.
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
/// ```
/// # use warploom::prelude::*;
/// #[kernel]
/// fn squares(i: usize, x: Out<[usize]>) {
///     x[i] = i * i;
/// }
///
/// let ctx = Context::new()?;
/// let x = ctx.empty(4)?;
/// let call = squares(&x); // a `KernelCall`
/// ctx.parallel_for(4, call)?;
/// assert_eq!(x.to_vec()?, [0, 1, 4, 9]);
/// # Ok::<(), warploom::Error>(())
/// ```
///
/// Other kernels can [`launch!`] a thread kernel. For their sake it also declares a hidden type with
/// its name, so a module beside it cannot have the name too.
///
pub use warploom_macros::kernel;

/// Makes a function the handler of a kind of [actor](mod@actor). Calling it on the host then binds
/// arguments, for [`Context::spawn`].
///
/// Each of an actor's threads runs it for each message. What the first returns is the reply.
///
/// | Parameter | Is | Argument |
/// |---|---|---|
/// | First, [`Actor<M>`](actor::Actor) | The actor | none |
/// | Second, `&mut T` or `&Atomic<T>` | Its state | `&Data<[T]>`, with an element for each actor |
/// | or `&mut [T]` or `&[Atomic<T>]` | | `&Data<Array<T, 2>>`, with a row for each |
/// | Third, `M` | The message | none |
/// | Any more | Values, shared memory, and data that all the actors read | as for a [`kernel`] |
///
/// ```
/// # use std::time::Duration;
/// # use warploom::prelude::*;
/// /// Adds to its row, and replies with the row's weighted sum.
/// #[actor]
/// fn row(me: Actor<f32>, own: &mut [f32], step: f32, weights: &[f32]) -> f32 {
///     let block = me.thread().block();
///     own[block.rank()] += step;
///     block.reduce(own[block.rank()] * weights[block.rank()], Sum)
/// }
///
/// let ctx = Context::new()?;
/// let rows = ctx.data(vec![1.0; 8]).reshape([2, 4])?;
/// let actors = ctx.spawn(con(4), row(&rows, &ctx.data(vec![1.0, 2.0, 3.0, 4.0])))?;
/// assert_eq!(actors[0].ask(0.5, Duration::MAX)?, 15.0);
/// # Ok::<(), warploom::Error>(())
/// ```
///
pub use warploom_macros::actor;

/// Launches a thread kernel from kernel code, and does not wait for it.
///
/// The child sees every write that happened before its launch. Its number of blocks may be computed,
/// while its block and its shared memory are constants. It takes values, and references to the data
/// that its parent has.
///
/// ```
/// # use warploom::prelude::*;
/// #[kernel]
/// fn fill(t: Thread, value: usize, row: &mut [usize]) {
///     if t.rank() < row.len() {
///         row[t.rank()] = value;
///     }
/// }
///
/// #[kernel]
/// fn fill_rows(i: usize, starts: &[usize], x: &mut [usize]) {
///     let row = &mut x[starts[i]..starts[i + 1]];
///     launch!(par(row.len().div_ceil(64)).con(64), fill(i, row));
/// }
///
/// let ctx = Context::new()?;
/// let (starts, x) = (ctx.data(vec![0, 1, 4]), ctx.data(vec![9; 4]));
/// ctx.parallel_for(2, fill_rows(&starts, &x))?;
/// assert_eq!(x.to_vec()?, [0, 1, 1, 1]);
/// # Ok::<(), warploom::Error>(())
/// ```
///
/// A launch beyond the context's limits is a fault. [`try_launch!`] returns the [`Refusal`] instead.
///
/// # Panics
///
/// If the host calls a [`device`] function, and that reaches it.
///
pub use warploom_macros::launch;

/// Launches a *continuation*: a kernel that starts once the launching grid and all its descendants
/// are done. This is how kernel code waits for children. It adds no depth, and is otherwise as
/// [`launch!`].
///
/// ```
/// # use warploom::prelude::*;
/// #[kernel]
/// fn add(t: Thread, x: &mut [u32]) {
///     x[0] += x[x.len() / 2];
/// }
///
/// /// Leaves the total in `x[0]`.
/// #[kernel]
/// fn sum(t: Thread, x: &mut [u32]) {
///     let half = x.len() / 2;
///     if half > 0 {
///         launch!(con(1), sum(&mut x[..half]));
///         launch!(con(1), sum(&mut x[half..]));
///         launch_after!(con(1), add(x));
///     }
/// }
///
/// let ctx = Context::new()?;
/// let x = ctx.data((1..=100).collect());
/// ctx.launch(con(1), sum(&x))?;
/// assert_eq!(x.at(0)?.get()?, 5050);
/// # Ok::<(), warploom::Error>(())
/// ```
///
pub use warploom_macros::launch_after;

/// [`launch!`], but gives a `Result<(), `[`Refusal`]`>` in place of a fault.
///
pub use warploom_macros::try_launch;

/// [`launch_after!`], but gives a `Result<(), `[`Refusal`]`>` in place of a fault.
///
pub use warploom_macros::try_launch_after;

/// What most programs need: `use warploom::prelude::*;`.
pub mod prelude {
    pub use core::sync::atomic::Ordering;

    pub use warploom_macros::actor;

    pub use crate::actor::{Actor, ActorId};
    pub use crate::{
        Array, Atomic, Auto, Context, Data, Element, Float, Int, Max, MemoryScope, Min, Mode,
        Number, Operator, Out, Partitioner, Place, Product, Reduce, Scope, Shared, Sum, Thread,
        con, device, fence, kernel, launch, launch_after, par, try_launch, try_launch_after,
    };
}

/// What the macros' output and Warploom's own crates use. It is no part of the API, and may change in any
/// release.
#[doc(hidden)]
pub mod __private {
    pub use crate::call::{Binder, bind, bind_actor};
    pub use crate::context::build_wrapped;
    pub use crate::front::layout::{Layout, Variants};
    pub use crate::front::ops::Overload;
    pub use crate::front::probe::{Pair, Probe, Receiver, any};
    pub use crate::front::require::AnElementCannotImplementDeref;
    pub use crate::front::twin::{Called, Callee, Leaf, Twin, called};
    pub use crate::front::{methods, ops, require, standard, syntax};
    pub use crate::lang::{Reader, Writer};
    pub use crate::settings::Settings;

    pub mod nested {
        pub use crate::front::family::Parameter;
        pub use crate::nested::{
            Child, launch, launch_after, on_the_host, try_launch, try_launch_after,
        };
    }
}

/// Runs the manual's programs as tests.
#[cfg(doctest)]
#[doc = include_str!("../../../README.md")]
#[doc = include_str!("../../../docs/tutorial.md")]
#[doc = include_str!("../../../docs/language.md")]
#[doc = include_str!("../../../docs/threads.md")]
#[doc = include_str!("../../../docs/places.md")]
#[doc = include_str!("../../../docs/nested.md")]
#[doc = include_str!("../../../docs/actors.md")]
#[doc = include_str!("../../../docs/algorithms.md")]
#[doc = include_str!("../../../docs/data.md")]
#[doc = include_str!("../../../docs/tasks.md")]
#[doc = include_str!("../../../docs/graphs.md")]
#[doc = include_str!("../../../docs/observing.md")]
#[doc = include_str!("../../../docs/checker.md")]
struct Manual;
