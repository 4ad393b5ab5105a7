//! The programs that Warploom is measured against, each written as a capable user would write it.

pub mod rayon;

/// What a benchmark's other side is written with.
#[derive(Clone, Copy)]
pub enum Peer {
    /// Safe Rust on all the CPU's cores.
    Rayon,
}

impl Peer {
    pub fn name(self) -> &'static str {
        match self {
            Self::Rayon => "rayon",
        }
    }
}
