//! Parallel algorithms on slices of any length, on any place.
//!
//! Each submits a few tasks and returns at once, so it can be recorded, and a fault in its input reaches
//! its output. All are kernels like your own. None waits for another block, and no result depends on
//! scheduling or on the number of workers.
//!
//! ```
//! use warploom::algo;
//! use warploom::prelude::*;
//!
//! let ctx = Context::new()?;
//! let (x, sums) = (ctx.data(vec![3, -1, 2]), ctx.empty(3)?);
//! algo::sort(&ctx, &x)?;
//! algo::inclusive_scan(&ctx, &x, Sum, &sums)?;
//! assert_eq!(sums.to_vec()?, [-1, 1, 4]);
//! # Ok::<(), warploom::Error>(())
//! ```

mod histogram;
mod reduce;
mod runs;
mod scan;
mod select;
mod sort;

pub use histogram::{Binning, ByValue, histogram};
pub use reduce::reduce;
pub use scan::{exclusive_scan, inclusive_scan};
pub use select::{Predicate, select};
pub use sort::{SortKey, sort, sort_pairs};

use crate::{Error, ErrorKind, Result};

/// Refuses two slices that must be of one length and are not. Each has its name in the signature.
fn check_lengths(
    doing: &str,
    (first, len): (&str, usize),
    (second, other): (&str, usize),
) -> Result<()> {
    if len == other {
        return Ok(());
    }
    let message =
        format!("cannot {doing}: `{first}` has {len} elements, and `{second}` has {other}");
    Err(Error::new(ErrorKind::InvalidInput, message))
}
