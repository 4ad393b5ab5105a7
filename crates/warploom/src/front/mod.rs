//! The front end: from a kernel's twin to its IR.
//!
//! The macros leave each function as a [`syntax`] tree, with the [`twin::Leaf`]s that rustc
//! inferred. [`lower`] walks those trees, inlines calls and takes aggregates apart, and [`entry`]
//! wraps the result in what the runtime adds: the loop over indices, and the reductions.

mod entry;
mod indices;
mod lower;
pub mod methods;
pub(crate) mod plain;
pub mod syntax;
pub(crate) mod twin;
mod value;

pub(crate) use entry::{Entry, Partials, build};
pub use value::Cell;
