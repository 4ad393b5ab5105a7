//! One function of a program, and the shape of its launches.

use std::iter::repeat_n;
use std::sync::Arc;

use warploom_hal::{Concurrency, ForeignShape, Result};
use warploom_ir::{Kernel, SharedArray};

use crate::codegen::{Placement, entry_point};
use crate::device::CudaDevice;
use crate::driver::{Call, Function, Module};
use crate::faults::Header;

#[derive(Debug)]
pub(crate) struct Entry {
    pub function: Arc<Function>,
    pub block_size: u32,
    /// The shared arrays for which each launch asks for room.
    pub dynamic_shared: Vec<SharedArray>,
}

/// The words of the arguments that a function takes besides the header and the kernel's own.
#[derive(Clone, Copy, Default)]
pub(crate) struct Extras<'a> {
    pub before: &'a [usize],
    pub after: &'a [usize],
}

impl Entry {
    /// Finds the member at `position` in its program's module.
    pub fn find(
        device: &CudaDevice,
        module: &Arc<Module>,
        member: &Kernel,
        position: usize,
        Extras { before, after }: Extras<'_>,
    ) -> Result<Self> {
        let scalars = repeat_n(&1, member.params.len() + 2 * member.buffers.len());
        let arguments = ([Header::WORDS].iter().chain(before)).chain(scalars.chain(after));
        let function = module.function(&entry_point(member, position), arguments.copied())?;
        let dynamic_shared = match Placement::of(member) {
            Placement::Static => Vec::new(),
            Placement::Dynamic => {
                let most = device.info.limits.shared_bytes;
                function.allow_dynamic_shared(device.context.enter()?, most)?;
                member.shared.items().to_vec()
            }
        };
        Ok(Self {
            function,
            block_size: member.block_size,
            dynamic_shared,
        })
    }

    pub fn shape(&self, blocks: u64, params: &[u64]) -> ForeignShape {
        const WITHIN: &str = "a launch is within the limits";
        let sizes = self.dynamic_shared.iter().map(|array| array.bytes(params));
        ForeignShape {
            grid: [blocks.try_into().expect(WITHIN), 1, 1],
            block: [self.block_size, 1, 1],
            shared_bytes: sizes
                .fold(0, usize::saturating_add)
                .try_into()
                .expect(WITHIN),
        }
    }

    /// A call with independent blocks, and shared arrays of fixed lengths.
    pub fn call(&self, blocks: u64, words: Vec<u64>) -> Call {
        Call {
            function: Arc::clone(&self.function),
            shape: self.shape(blocks, &[]),
            concurrency: Concurrency::Independent,
            words,
        }
    }
}
