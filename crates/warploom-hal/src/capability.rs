//! What a device may lack.

use std::fmt;

/// Something that some places lack, for `Context::require` to ask about. The CPU has them all.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Capability {
    /// The type `f64`.
    F64,
    /// Atomics of 64 bits, on which nested launches and actors are built too.
    Atomics64,
    /// Acquire and release between blocks, as in a spin lock.
    OrderBetweenBlocks,
    /// Float arithmetic with IEEE's bits. Without it a kernel still runs, but subnormal numbers may count
    /// as zero, sums may be regrouped, and the last bits of a result may differ.
    StrictFloats,
    /// Loops of launches that need no help from the host, on which nested launches are built too. CUDA
    /// has them from 12.4 on.
    DeviceLoops,
}

impl fmt::Display for Capability {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::F64 => "`f64`",
            Self::Atomics64 => "64-bit atomics",
            Self::OrderBetweenBlocks => "acquire and release between blocks",
            Self::StrictFloats => "strict IEEE floats",
            Self::DeviceLoops => "loops on the device",
        })
    }
}
