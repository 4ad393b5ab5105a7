//! The front end: from a kernel's twin to its IR.
//!
//! The macros leave each function as a [`syntax`] tree, with the [`twin::Leaf`]s that rustc
//! inferred. [`lower`] walks those trees, inlines calls and takes aggregates apart, and [`entry`]
//! wraps the result in what the runtime adds: the loop over indices, and the reductions.
//! [`groups`] says what each level of the hierarchy means, and [`extras`] declares what that needs.
//! [`family`] adds the kernels that nested launches run, and [`resident`] wraps an actor's handler.
//! [`remarks`] adds what a checker needs.

mod entry;
pub(crate) mod extras;
pub(crate) mod family;
mod groups;
mod indices;
pub(crate) mod layout;
pub(crate) mod lower;
pub mod methods;
pub mod ops;
pub(crate) mod place;
pub(crate) mod probe;
mod remarks;
pub mod require;
pub(crate) mod resident;
mod shape;
pub mod standard;
pub mod syntax;
pub(crate) mod twin;
pub(crate) mod value;

pub(crate) use entry::{MAX_PARAMS, build};
pub(crate) use groups::GroupOf;
pub(crate) use indices::{Origin, Space};
pub(crate) use shape::{
    Entry, ExtraBuffer, ExtraLen, ExtraValue, Grid, Kind, Levels, Partials, Sharers, Spread, Tier,
    Wants,
};
