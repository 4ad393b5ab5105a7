//! Warploom's wgpu back end. This crate is an internal part of `warploom` and has no stable API.

#[cfg_attr(not(test), expect(dead_code, reason = "nothing compiles shaders yet"))]
mod uniformity;
