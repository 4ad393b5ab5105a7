//! The front end: from a kernel's twin to its IR.
//!
//! The macros leave each function as a [`syntax`] tree, with the [`twin::Leaf`]s that rustc
//! inferred. [`lower`] walks those trees, inlines calls and takes aggregates apart, and [`entry`]
//! wraps the result in what the runtime adds: the loop over indices, and the reductions.

mod entry;
mod indices;
pub(crate) mod layout;
pub(crate) mod lower;
pub mod methods;
pub mod ops;
pub(crate) mod place;
pub(crate) mod probe;
pub mod require;
pub mod standard;
pub mod syntax;
pub(crate) mod twin;
pub(crate) mod value;

pub(crate) use entry::{Entry, Grid, Partials, build};
pub(crate) use indices::{Origin, Space};
