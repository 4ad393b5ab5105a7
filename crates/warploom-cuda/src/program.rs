//! A loaded kernel, and how a launch becomes its arguments.

use std::sync::Arc;

use smallvec::SmallVec;
use warploom_hal::{Capability, Concurrency, Error, ForeignShape, KernelId, Launch, Result};
use warploom_ir::{self as ir, Cycles, Kernel, Reach};

use crate::codegen::{self, Company};
use crate::device::CudaDevice;
use crate::driver::{Allocation, Call, Function};
use crate::entry::{Entry, Extras};
use crate::faults::{Header, Layout, Room};
use crate::foreign::ForeignKernel;
use crate::meeting::Invitation;
use crate::parking::Need;
use crate::prints::Script;
use crate::resident::Terms;
use crate::unit::Portion;
use crate::waves::Waves;

/// The local memory of one thread, on every GPU.
const MAX_PRIVATE_BYTES: usize = 512 << 10;

/// What a [`Program`](warploom_hal::Program) holds.
#[derive(Debug)]
pub(crate) enum Loaded {
    Ours(Compiled),
    Foreign(ForeignKernel),
}

impl Loaded {
    pub fn ours(&self) -> Option<&Compiled> {
        match self {
            Self::Ours(compiled) => Some(compiled),
            Self::Foreign(_) => None,
        }
    }

    /// What the kernel can print, if anything.
    pub fn script(&self) -> Option<&Script> {
        self.ours()?.script.as_ref()
    }

    pub fn waves(&self) -> Option<&Waves> {
        self.ours()?.waves.as_deref()
    }

    pub fn cycles(&self) -> Option<Cycles> {
        self.ours()?.cycles
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Ours(kernel) => &kernel.name,
            Self::Foreign(kernel) => &kernel.name,
        }
    }

    pub fn function(&self) -> &Function {
        match self {
            Self::Ours(kernel) => &kernel.root.function,
            Self::Foreign(kernel) => &kernel.function,
        }
    }

    pub fn shape(&self, launch: &Launch) -> ForeignShape {
        match self {
            Self::Ours(kernel) => kernel.root.shape(launch.blocks, &launch.params),
            Self::Foreign(_) => ForeignShape::from_params(&launch.params).0,
        }
    }

    pub fn concurrency(&self, launch: &Launch) -> Concurrency {
        (self.ours()).map_or(launch.venue.concurrency, |kernel| {
            kernel.concurrency(launch)
        })
    }

    /// The room that a launch with no seat needs beside resident ones.
    pub fn need(&self, launch: &Launch) -> Need {
        match self.ours().map(|kernel| kernel.concurrency(launch)) {
            Some(Concurrency::Independent) => Need::Corner,
            Some(Concurrency::Cooperative) => Need::Blocks(launch.blocks),
            None => Need::Whole,
        }
    }

    /// How much of a block's `shared_bytes` a launch asks for, or none if no such block can run.
    pub fn dynamic_shared(&self, block_size: u32, shared_bytes: usize) -> Option<u32> {
        let (max_block_size, max_bytes) = match self {
            Self::Ours(kernel) => (kernel.root.block_size as usize, kernel.max_shared_bytes),
            Self::Foreign(kernel) => (kernel.max_block_size, kernel.max_dynamic_shared_bytes),
        };
        let is_static = self
            .ours()
            .is_some_and(|kernel| kernel.root.dynamic_shared.is_empty());
        let fits =
            (1..=max_block_size).contains(&(block_size as usize)) && shared_bytes <= max_bytes;
        fits.then_some(if is_static { 0 } else { shared_bytes as u32 })
    }
}

/// The addresses of device memory that only one step uses meanwhile. A program ignores those that it
/// has no use for.
#[derive(Clone, Copy)]
pub(crate) struct Scratch {
    pub grid: u64,
    pub opening: u64,
}

#[derive(Debug)]
pub(crate) struct Compiled {
    name: String,
    root: Entry,
    pub waves: Option<Box<Waves>>,
    cycles: Option<Cycles>,
    pub company: Company,
    reach: Option<Reach>,
    max_shared_bytes: usize,
    params: usize,
    element_sizes: Vec<usize>,
    pub script: Option<Script>,
    pub room: Room,
    /// That of a launch outside a graph.
    pub layout: Arc<Layout>,
}

impl Compiled {
    pub fn new(device: &CudaDevice, kernel: &Kernel, id: KernelId) -> Result<Self> {
        if let (Some(_), Some(why)) = (&kernel.waves, device.info.lack_of(Capability::DeviceLoops))
        {
            return Err(Error::Unavailable(format!(
                "nested launches need CUDA 12.4, as they run in a graph that loops ({why})"
            )));
        }
        kernel.members().try_for_each(check_private_memory)?;
        let cubin = device.nvrtc.compile(kernel, device.gpu.sm)?;
        // SAFETY: the cubin is NVRTC's, or a copy that has passed its checksum.
        let module = unsafe { device.modules.load(&cubin) }?;
        if kernel.cycles.is_some() {
            device.perches.note_kernel(device)?;
        }
        let company = Company::of(kernel);
        let before: &[_] = match company {
            _ if kernel.cycles.is_some() => &[Terms::WORDS],
            Company::Block => &[],
            Company::Grid => &[1],
            Company::Places => &[1, Invitation::WORDS],
        };
        let extras = Extras { before, after: &[] };
        let find_waves = |waves| Waves::find(device, &module, waves).map(Box::new);
        let room = Room {
            kernel: id,
            values: codegen::recorded_values(kernel),
        };
        let buffers = kernel.buffers.items().iter();
        Ok(Self {
            name: kernel.name.clone(),
            root: Entry::find(device, &module, kernel, ir::Waves::ROOT, extras)?,
            waves: kernel.waves.as_deref().map(find_waves).transpose()?,
            cycles: kernel.cycles,
            company,
            reach: kernel.reach(),
            max_shared_bytes: device.info.limits.shared_bytes,
            params: kernel.params.len(),
            element_sizes: buffers.map(|buffer| buffer.element.size()).collect(),
            script: (kernel.members().any(codegen::prints)).then(|| Script::of(kernel)),
            room,
            layout: Layout::new([Some(room)].into_iter()),
        })
    }

    /// The one call of a launch, or if it has waves, [theirs](Waves::calls). The invitation is ignored
    /// if the kernel has no use for it.
    pub fn calls(
        &self,
        header: &Header,
        scratch: Scratch,
        invitation: &Invitation,
        launch: &Launch,
        portion: &Portion,
    ) -> SmallVec<[Call; 1]> {
        let root = |header: &Header| self.root_call(header, scratch.grid, invitation, launch);
        let Some(waves) = &self.waves else {
            return [root(header)].into();
        };
        let arguments: Vec<_> = self.arguments(launch).collect();
        (waves.calls(header, scratch.opening, portion, &arguments, root)).into()
    }

    /// The arguments are in the order that [`source`](crate::source) gives.
    fn root_call(
        &self,
        header: &Header,
        grid: u64,
        invitation: &Invitation,
        launch: &Launch,
    ) -> Call {
        let mut words = Vec::with_capacity(Header::WORDS + self.params + 2 * launch.views.len());
        words.extend(header.words());
        if self.company >= Company::Grid {
            words.push(grid);
        }
        if self.company == Company::Places {
            words.extend(invitation.words());
        }
        self.complete_call(words, launch)
    }

    pub fn resident_call(&self, header: &Header, terms: &Terms, launch: &Launch) -> Call {
        self.complete_call([header.words(), terms.words()].concat(), launch)
    }

    /// Adds the launch's arguments to the back end's own.
    fn complete_call(&self, mut words: Vec<u64>, launch: &Launch) -> Call {
        words.extend(self.arguments(launch));
        Call {
            function: Arc::clone(&self.root.function),
            shape: self.root.shape(launch.blocks, &launch.params),
            concurrency: self.concurrency(launch),
            words,
        }
    }

    /// Each param, and then the address and length of each view.
    fn arguments(&self, launch: &Launch) -> impl Iterator<Item = u64> {
        let given = (launch.params.len(), launch.views.len());
        let wanted = (self.params, self.element_sizes.len());
        assert_eq!(given, wanted, "a launch gives each param and view");
        let views = launch.views.iter().zip(&self.element_sizes);
        let views = views
            .flat_map(|(view, size)| [Allocation::address_of(view), (view.bytes / size) as u64]);
        launch.params.iter().copied().chain(views)
    }

    /// A wide barrier or a cycle could hang any other launch, whatever its venue says.
    pub fn concurrency(&self, launch: &Launch) -> Concurrency {
        match self.reach {
            _ if self.cycles.is_some() => Concurrency::Cooperative,
            Some(Reach::Grid | Reach::Places) => Concurrency::Cooperative,
            Some(Reach::Block) | None => launch.venue.concurrency,
        }
    }
}

/// Refuses with the numbers what the driver would refuse only at a launch, as an invalid value.
fn check_private_memory(kernel: &Kernel) -> Result<()> {
    match codegen::private_bytes(kernel) {
        ..=MAX_PRIVATE_BYTES => Ok(()),
        bytes => Err(Error::Compile(format!(
            "its local arrays take {bytes} bytes in each thread, but a CUDA thread has \
             {MAX_PRIVATE_BYTES}; pass large arrays as data"
        ))),
    }
}
