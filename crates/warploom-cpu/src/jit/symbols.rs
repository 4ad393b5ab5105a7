//! The functions that generated code may call. A Rust program need not export any of them, so
//! they are bound by address. The maths is [`eval`](warploom_ir::eval)'s, so the JIT and the
//! interpreter agree.

use std::ffi::{c_int, c_void};
use std::fmt::Debug;

use warploom_ir::eval::HostLibrary;
use warploom_ir::{Arena, BinaryOp, Library, PrintSite};

use crate::engine::Report;

/// The name of [`print()`].
pub(super) const PRINT: &str = "warploom.print";

/// The name of a library function, less its type. LLVM does not know it, and so can neither fold
/// it with maths of its own nor rewrite it into another.
pub(super) fn library(function: impl Debug) -> String {
    format!("warploom.{function:?}").to_lowercase()
}

unsafe extern "C" {
    fn memcpy(to: *mut c_void, from: *const c_void, len: usize) -> *mut c_void;
    fn memmove(to: *mut c_void, from: *const c_void, len: usize) -> *mut c_void;
    fn memset(to: *mut c_void, byte: c_int, len: usize) -> *mut c_void;
}

extern "C" fn print(sites: &Arena<PrintSite>, report: &Report) {
    report.print(sites);
}

/// Each name, with the addresses of its `f64` and `f32` forms.
macro_rules! maths {
    ($($name:expr => |$($x:ident),*| $body:expr;)*) => {
        [$(($name, maths!(@one f64 |$($x),*| $body), maths!(@one f32 |$($x),*| $body)),)*]
    };
    (@one $float:ident |$($x:ident),*| $body:expr) => {{
        extern "C" fn function($($x: $float),*) -> $float {
            $body
        }
        function as *const ()
    }};
}

macro_rules! unary_library {
    ($($function:ident)*) => {
        maths! {
            $(library(Library::$function) => |x| evaluate(Library::$function, x);)*
        }
    };
}

fn evaluate<F: HostLibrary>(function: Library, x: F) -> F {
    F::library(function)(x)
}

/// Each symbol's C name and address.
pub(super) fn all() -> Vec<(String, *const ())> {
    let mut symbols = vec![
        ("memcpy".to_owned(), memcpy as *const ()),
        ("memmove".to_owned(), memmove as *const ()),
        ("memset".to_owned(), memset as *const ()),
        (PRINT.to_owned(), print as *const ()),
    ];
    // What LLVM calls where the processor has no instruction.
    let fallbacks = maths! {
        "fma" => |x, y, z| x.mul_add(y, z);
        "fmod" => |x, y| x % y;
        "fmin" => |x, y| x.min(y);
        "fmax" => |x, y| x.max(y);
        "floor" => |x| x.floor();
        "ceil" => |x| x.ceil();
        "trunc" => |x| x.trunc();
        "round" => |x| x.round();
        "roundeven" => |x| x.round_ties_even();
    };
    for (name, double, single) in fallbacks {
        symbols.extend([(name.to_owned(), double), (format!("{name}f"), single)]);
    }
    let unary = unary_library! {
        Cbrt Exp Exp2 ExpM1 Ln Ln1p Log2 Log10 Sin Cos Tan Asin Acos Atan
        Sinh Cosh Tanh Asinh Acosh Atanh Erf Erfc
    };
    let binary = maths! {
        library(BinaryOp::Pow) => |x, y| x.powf(y);
        library(BinaryOp::Atan2) => |x, y| x.atan2(y);
        library(BinaryOp::Hypot) => |x, y| x.hypot(y);
    };
    for (name, double, single) in unary.into_iter().chain(binary) {
        symbols.push((format!("{name}.f64"), double));
        symbols.push((format!("{name}.f32"), single));
    }
    symbols
}
