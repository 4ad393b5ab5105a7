//! Scalars and pure expressions in WGSL, with the meaning that [`warploom_ir::eval`] gives them.
//!
//! A WGSL driver may assume that no float is a NaN or infinite, reassociate, split an `fma` and
//! flush subnormals. Plain arithmetic is left to it, for speed. Everything else that could go wrong
//! works on bits, in the functions under `helpers/`, which [`definitions`] adds to a module.
//!
//! The module must have a uniform `args.zero: u32` that is 0. A value that is mixed with it is
//! hidden from the driver's optimiser.

mod casts;
mod definitions;
mod operators;
mod scalars;
#[cfg(test)]
mod tests;

pub(crate) use definitions::definitions;
pub(crate) use operators::expression;
pub(crate) use scalars::{from_bits, from_halves, halves, literal, to_bits, type_name};
