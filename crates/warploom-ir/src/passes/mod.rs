//! Rewrites of a valid kernel.

mod confine;
mod dead_code;
mod fuse;
mod hoist;
mod identities;
mod resumable;
mod simplify;
mod sink;
mod yielding;

pub use confine::{Window, confine};
pub use hoist::hoist_checks;
pub use resumable::{Resumable, Segment, make_resumable};
pub use yielding::{Notes, Reason, Schedule, Stop};

use crate::Kernel;

/// The passes that every kernel goes through, the same for every place.
pub fn optimise(kernel: &mut Kernel) {
    // Dropping dead code lets a second round flatten what the first could not.
    for _ in 0..2 {
        simplify::run(kernel);
        dead_code::run(kernel);
    }
    fuse::run(kernel);
    dead_code::run(kernel);
    sink::run(&mut kernel.body);
}
