//! The functions that generated code may call. A Rust program need not export any of them, so
//! they are bound by address. The maths is Rust's own, so the JIT and the interpreter agree.

use std::ffi::{CStr, c_int, c_void};

unsafe extern "C" {
    fn memcpy(to: *mut c_void, from: *const c_void, len: usize) -> *mut c_void;
    fn memmove(to: *mut c_void, from: *const c_void, len: usize) -> *mut c_void;
    fn memset(to: *mut c_void, byte: c_int, len: usize) -> *mut c_void;
}

macro_rules! maths {
    ($($double:literal $single:literal |$($x:ident),*| $body:expr;)*) => {
        [$(
            maths!(@one $double f64 |$($x),*| $body),
            maths!(@one $single f32 |$($x),*| $body),
        )*]
    };
    (@one $name:literal $float:ident |$($x:ident),*| $body:expr) => {{
        extern "C" fn function($($x: $float),*) -> $float {
            $body
        }
        ($name, function as *const ())
    }};
}

/// Each symbol's C name and address.
pub(super) fn all() -> impl Iterator<Item = (&'static CStr, *const ())> {
    let memory = [
        (c"memcpy", memcpy as *const ()),
        (c"memmove", memmove as *const ()),
        (c"memset", memset as *const ()),
    ];
    // What LLVM calls where the processor has no instruction.
    let fallbacks = maths! {
        c"fma" c"fmaf" |x, y, z| x.mul_add(y, z);
        c"fmod" c"fmodf" |x, y| x % y;
        c"fmin" c"fminf" |x, y| x.min(y);
        c"fmax" c"fmaxf" |x, y| x.max(y);
        c"floor" c"floorf" |x| x.floor();
        c"ceil" c"ceilf" |x| x.ceil();
        c"trunc" c"truncf" |x| x.trunc();
        c"round" c"roundf" |x| x.round();
    };
    // Under names that LLVM does not know, so that it cannot rewrite one into another.
    let library = maths! {
        c"warploom.exp.f64" c"warploom.exp.f32" |x| x.exp();
        c"warploom.ln.f64" c"warploom.ln.f32" |x| x.ln();
        c"warploom.sin.f64" c"warploom.sin.f32" |x| x.sin();
        c"warploom.cos.f64" c"warploom.cos.f32" |x| x.cos();
        c"warploom.tanh.f64" c"warploom.tanh.f32" |x| x.tanh();
        c"warploom.pow.f64" c"warploom.pow.f32" |x, y| x.powf(y);
    };
    memory.into_iter().chain(fallbacks).chain(library)
}
