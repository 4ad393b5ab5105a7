//! Questions about a kernel that passes and back ends share.

mod control;
mod counted;
mod draws;
mod effort;
mod lock_free;
mod shapes;
mod waiting;

pub use control::{
    accessed_arrays, assigned_locals, contains, defines, escapes, falls_through, size, use_counts,
    walk,
};
pub use counted::Counted;
pub use effort::Effort;
pub use shapes::{Lockstep, Shape, Shapes};
pub use waiting::{exit_depends_on, may_wait};
