//! `warploom::algo`, against CUB and rayon. All the results are exact.

pub mod scan;
pub mod sort;
pub mod sum;
