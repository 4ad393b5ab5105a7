//! A loaded kernel, and how a launch becomes its arguments.

use std::sync::Arc;

use warploom_hal::{Buffer, Error, KernelId, Launch, Limits, Result};
use warploom_ir::{Access, Element, Kernel, SharedArray};

use crate::codegen::{self, Placement};
use crate::driver::{Allocation, Grid, Module};
use crate::prints::Script;

/// The local memory of one thread, on every GPU.
const MAX_PRIVATE_BYTES: usize = 512 << 10;

/// Refuses with the numbers what the driver would refuse only at a launch, as an invalid value.
pub(crate) fn check_private_memory(kernel: &Kernel) -> Result<()> {
    match codegen::private_bytes(kernel) {
        ..=MAX_PRIVATE_BYTES => Ok(()),
        bytes => Err(Error::Compile(format!(
            "its local arrays take {bytes} bytes in each thread, but a CUDA thread has \
             {MAX_PRIVATE_BYTES}; pass large arrays as data"
        ))),
    }
}

pub(crate) struct Compiled {
    module: Module,
    id: KernelId,
    block_size: u32,
    params: usize,
    buffers: Vec<(Element, Access)>,
    /// The shared arrays for which each launch asks for room.
    dynamic_shared: Vec<SharedArray>,
    /// What the kernel can print, if anything.
    pub script: Option<Arc<Script>>,
}

impl Compiled {
    /// `module` holds the code of `kernel`.
    pub fn new(kernel: &Kernel, id: KernelId, mut module: Module, limits: Limits) -> Result<Self> {
        let dynamic_shared = match Placement::of(kernel) {
            Placement::Static => Vec::new(),
            Placement::Dynamic => {
                module.allow_dynamic_shared(limits.shared_bytes)?;
                kernel.shared.items().to_vec()
            }
        };
        let buffers = kernel.buffers.items().iter();
        Ok(Self {
            module,
            id,
            block_size: kernel.block_size,
            params: kernel.params.len(),
            buffers: buffers.map(|b| (b.element, b.access)).collect(),
            dynamic_shared,
            script: codegen::prints(kernel).then(|| Arc::new(Script::of(kernel))),
        })
    }

    /// Puts a launch of this kernel on the compute stream.
    ///
    /// # Safety
    ///
    /// The kernel guards each access with a check, and `log` is an empty log if it has a script.
    pub unsafe fn queue(
        &self,
        launch: &Launch,
        serial: u64,
        log: Option<&Allocation>,
    ) -> Result<()> {
        let given = (launch.params.len(), launch.buffers.len());
        let wanted = (self.params, self.buffers.len());
        assert_eq!(given, wanted, "a launch gives each param and buffer");
        let grid = self.grid(launch).expect("a launch is within the limits");
        let allocations = launch.buffers.iter().map(Buffer::get::<Allocation>);
        let buffers = allocations.zip(&self.buffers);

        let mut words = Vec::with_capacity(self.params + 2 * self.buffers.len() + 1);
        words.extend(&launch.params);
        for (allocation, &(element, access)) in buffers.clone() {
            allocation.prepare(access)?;
            let len = allocation.bytes() / element.size();
            words.extend([allocation.elements(), len as u64]);
        }
        words.extend(log.map(Allocation::elements));
        // SAFETY: the arguments are in the order that `source` gives, the kernel checks each access
        // against these lengths, and the buffers are freed in stream order.
        unsafe {
            self.module
                .launch(grid, &[serial, self.id.0.into()], &words)
        }?;
        for (allocation, _) in buffers.filter(|(_, (_, access))| access.writes()) {
            allocation.mark_written();
        }
        Ok(())
    }

    fn grid(&self, launch: &Launch) -> Option<Grid> {
        let sizes = self
            .dynamic_shared
            .iter()
            .map(|array| array.bytes(&launch.params));
        Some(Grid {
            blocks: launch.blocks.try_into().ok()?,
            threads: self.block_size,
            dynamic_shared_bytes: sizes.fold(0, usize::saturating_add).try_into().ok()?,
        })
    }
}
