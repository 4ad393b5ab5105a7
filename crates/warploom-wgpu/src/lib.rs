//! Warploom's wgpu back end. This crate is an internal part of `warploom` and has no stable API.
