//! The built-in methods of kernel code.
//!
//! A twin calls `x.__kernel_sqrt()` where the source calls `x.sqrt()`, with the traits here in
//! scope. So rustc picks the method by the receiver's type, as it did in the source, and one that
//! kernels lack is a compile error.

#![allow(missing_docs, reason = "each mirrors the method that it is named for")]

/// Declares an extension trait of hidden siblings. Each returns a marker type of its own, whose
/// twin is the closure after `=`.
macro_rules! siblings {
    (
        trait $trait:ident $(<$($arg:ident),*>)? $(: $base:ident)? in $markers:ident
        for [$($generics:tt)*] $receiver:ty {
            $(
                fn $name:ident $([$($own:tt)*])? ($($parameters:tt)*) -> $output:ty = $lower:expr;
            )*
        }
    ) => {
        #[allow(non_camel_case_types)]
        mod $markers {
            $(pub struct $name;)*
        }

        $(impl $crate::front::twin::Twin for $markers::$name {
            fn callee() -> $crate::front::twin::Callee {
                $crate::front::twin::Callee::intrinsic($lower)
            }
        })*

        pub trait $trait $(<$($arg),*>)? $(: $base)? {
            $(fn $name $(<$($own)*>)? ($($parameters)*)
                -> $crate::front::twin::Called<$output, $markers::$name>
            {
                $crate::front::twin::Called::NEW
            })*
        }

        impl<$($generics)*> $trait $(<$($arg),*>)? for $receiver {}
    };
}

mod aggregates;
mod atomics;
mod elements;
mod floats;
mod groups;
mod integers;

pub use aggregates::{__Options, __Results, __Slices};
pub use atomics::__Atomics;
pub use elements::{__Elements, __Operand, __Overloaded};
pub use floats::{__FloatBits, __Floats};
pub(super) use groups::thread_rank;
pub use groups::{__Blocks, __Reducers, __SharedMemory, __Threads, __Warps};
pub use integers::{__Integers, __Signed, __Unsigned};

use warploom_ir::Operand;

use super::lower::Lowered;
use super::value::Val;

fn scalar(operand: impl Into<Operand>) -> Lowered<Val> {
    Ok(Val::Scalar(operand.into()))
}
