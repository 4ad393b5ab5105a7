//! Questions about a kernel that passes and back ends share.

mod control;
mod shapes;

pub use control::{
    accessed_arrays, assigned_locals, contains, escapes, falls_through, use_counts, walk,
};
pub use shapes::{Lockstep, Shape, Shapes};
