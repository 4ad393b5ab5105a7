//! The kernels of one thread that keep the protocol where no kernel of the user's can.
//!
//! They are loaded with the device, so that no work ever waits for them to compile.

use std::sync::Arc;

use warploom_hal::{Concurrency, ForeignShape, Result};

use super::{Header, Layout};
use crate::codegen::{COMMON_PRELUDE, MEETING_PRELUDE};
use crate::driver::{Call, Function, Modules};
use crate::meeting::Invitation;
use crate::nvrtc::Nvrtc;

/// These are two modules, as an older NVRTC or driver would refuse the second.
const STEPS: &str = include_str!("steps.cu");
const LOOPS: &str = include_str!("loops.cu");

/// The first version of CUDA with conditional nodes that repeat.
const LOOPS_SINCE: (u32, u32) = (12, 4);

#[derive(Debug)]
pub(crate) struct Helper(Arc<Function>);

impl Helper {
    pub fn call(&self, words: &[u64]) -> Call {
        Call {
            function: Arc::clone(&self.0),
            shape: ForeignShape {
                grid: [1; 3],
                block: [1; 3],
                shared_bytes: 0,
            },
            concurrency: Concurrency::Independent,
            words: words.to_vec(),
        }
    }
}

#[derive(Debug)]
pub(crate) struct Helpers {
    /// Takes a [`Header`], and marks its step if a guard is spoilt.
    pub relay: Helper,
    /// That of a launch of `relay` outside a graph.
    pub relay_layout: Arc<Layout>,
    /// Takes a [`Header`], and marks its step.
    pub spoil: Helper,
    /// Takes a [`Header`], a grid's words and an [`Invitation`], and answers for the next kernel.
    pub roll_call: Helper,
    /// Takes the alarm and a graph's state, and comes first in a graph that does not loop.
    pub begin_run: Helper,
    /// The error says why graphs cannot loop.
    pub loops: Result<LoopHelpers, String>,
}

/// Each takes the alarm, a graph's state, the loop's condition and its flag.
#[derive(Debug)]
pub(crate) struct LoopHelpers {
    pub begin_loop: Helper,
    pub end_round: Helper,
}

impl Helpers {
    pub fn load(
        nvrtc: &Nvrtc,
        sm: u32,
        modules: &Arc<Modules>,
        driver: (u32, u32),
    ) -> Result<Self> {
        let load = |kernels| {
            let cubin = nvrtc.compile_ours(&source(kernels), sm)?;
            // SAFETY: the cubin is NVRTC's, or a copy that has passed its checksum.
            unsafe { modules.load(&cubin) }
        };
        let load_loops = || -> Result<_> {
            let module = load(LOOPS)?;
            let find = |name| module.function(name, [1; 4]).map(Helper);
            Ok(LoopHelpers {
                begin_loop: find("warploom_begin_loop")?,
                end_round: find("warploom_end_round")?,
            })
        };
        let need = "a loop in a graph needs CUDA 12.4";
        let loops = match driver {
            (major, minor) if driver < LOOPS_SINCE => {
                Err(format!("{need}, but the driver supports {major}.{minor}"))
            }
            _ => load_loops().map_err(|cause| format!("{need}, also of NVRTC: {cause}")),
        };
        let module = load(STEPS)?;
        let invited = [Header::WORDS, 1, Invitation::WORDS];
        Ok(Self {
            relay: Helper(module.function("warploom_relay", [Header::WORDS])?),
            relay_layout: Layout::new([None].into_iter()),
            spoil: Helper(module.function("warploom_spoil", [Header::WORDS])?),
            roll_call: Helper(module.function("warploom_roll_call", invited)?),
            begin_run: Helper(module.function("warploom_begin_run", [1; 2])?),
            loops,
        })
    }
}

fn source(kernels: &str) -> String {
    let meeting = MEETING_PRELUDE.join("\n");
    [
        COMMON_PRELUDE,
        &meeting,
        include_str!("helpers.cuh"),
        kernels,
    ]
    .join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nvrtc_compiles_the_helpers() {
        let Some(nvrtc) = Nvrtc::for_test() else {
            return;
        };
        for kernels in [STEPS, LOOPS] {
            assert!(!nvrtc.compile_ours(&source(kernels), 90).unwrap().is_empty());
        }
    }
}
