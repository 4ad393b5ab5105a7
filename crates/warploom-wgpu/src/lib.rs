//! Warploom's back end for Vulkan, Metal and DirectX 12. This crate is an internal part of `warploom`
//! and has no stable API.
//!
//! | Module | Job |
//! |---|---|
//! | `adapters`, `abilities`, `probe` | Find an adapter, and what it can really do |
//! | `wgsl` | Translates a kernel |
//! | `uniformity` | Checks that the translation's barriers are where WGSL allows them |
//! | `program`, `listing` | Turn it into pipelines, or into text |
//! | `protocol` | What shaders and the host tell each other |
//! | `gpu`, `storage`, `mirror` | Own wgpu's device and buffers |
//! | `queue` | Runs work in order, in few submissions |

mod abilities;
mod adapters;
mod device;
mod gpu;
mod listing;
mod mirror;
mod probe;
mod program;
mod protocol;
mod queue;
mod storage;
mod uniformity;
mod wgsl;

pub use abilities::Abilities;
pub use adapters::{abilities, adapter, adapter_count, hardware_count, partition};
pub use device::WgpuDevice;
pub use listing::{source, to_hlsl, to_msl};
pub use queue::Traffic;
