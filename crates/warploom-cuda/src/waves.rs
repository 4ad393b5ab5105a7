//! A launch whose kernel launches others, as nodes of a graph.
//!
//! ```text
//! open -> root -> steer -> while { each child, side by side -> steer }
//! ```
//!
//! `steer` sets the loop's condition itself, so a wave is two nodes deep. CUDA cannot take the size of
//! a grid from the device, so each child has the blocks that its unit holds at once, and they take
//! the wave's in turns.
//!
//! Only `open` is given the step's guards and run. It leaves the run in an *opening* in device memory,
//! where the other members find it, so their nodes change only with the launch's arguments. The root
//! runs no code unless `open` has ended well. Nor does `steer`, or after any fault, and it then ends
//! the loop whatever the queue holds.
//!
//! A launch outside a graph has a graph of just these nodes. A program keeps one for each stream that
//! it has run on, so launches overlap as their streams do.

use std::collections::HashMap;
use std::collections::hash_map::Entry::{Occupied, Vacant};
use std::sync::Arc;

use parking_lot::Mutex;
use warploom_hal::{Concurrency, Result};
use warploom_ir as ir;

use crate::device::CudaDevice;
use crate::driver::{Call, Module, Outcome, Template, WORD};
use crate::entry::{Entry, Extras};
use crate::faults::{Header, Run};
use crate::graph::{Draft, Nodes};
use crate::schedule::Slot;
use crate::unit::Portion;

/// The size of the prelude's `Opening`: a run, and then a claim.
pub(crate) const OPENING_BYTES: usize = size_of::<Run>() + WORD;

/// The members of a program other than its root.
#[derive(Debug)]
pub(crate) struct Waves {
    /// Where the queue's address is among the words of a launch's params and views.
    queue: usize,
    open: Entry,
    steer: Entry,
    children: Vec<Child>,
    graphs: Mutex<HashMap<Setting, Nodes>>,
}

#[derive(Debug)]
struct Child {
    entry: Entry,
    blocks_per_processor: u32,
}

/// A stream's address, and what no update of a graph can change: its green context's address, and
/// the root's concurrency.
#[derive(Debug, PartialEq, Eq, Hash)]
struct Setting(usize, Option<usize>, Concurrency);

impl Waves {
    pub fn find(device: &CudaDevice, module: &Arc<Module>, waves: &ir::Waves) -> Result<Self> {
        let one_more = Extras {
            before: &[],
            after: &[1],
        };
        let child = |(kernel, position)| -> Result<_> {
            let entry = Entry::find(device, module, kernel, position, Extras::default())?;
            let (current, bytes) = (device.context.enter()?, entry.shape(1, &[]).shared_bytes);
            let resident = entry.function.occupancy(current, entry.block_size, bytes)?;
            Ok(Child {
                entry,
                blocks_per_processor: resident.max(1),
            })
        };
        let children = waves.children.iter().zip(ir::Waves::FIRST_CHILD..);
        Ok(Self {
            queue: waves.open.params.len() + 2 * waves.queue.index(),
            open: Entry::find(device, module, &waves.open, ir::Waves::OPEN, one_more)?,
            steer: Entry::find(device, module, &waves.steer, ir::Waves::STEER, one_more)?,
            children: children.map(child).collect::<Result<_>>()?,
            graphs: Mutex::default(),
        })
    }

    pub fn children(&self) -> usize {
        self.children.len()
    }

    /// The calls of `open`, the root, `steer`, each child and `steer` again. `opening` is the address
    /// of words that no other launch uses meanwhile, and `arguments` are the params and views.
    pub fn calls(
        &self,
        header: &Header,
        opening: u64,
        portion: &Portion,
        arguments: &[u64],
        root: impl FnOnce(&Header) -> Call,
    ) -> Vec<Call> {
        let first = Header {
            claim: opening + size_of::<Run>() as u64,
            ..*header
        };
        let later = Header {
            graph_run: opening,
            own_run: Run::default(),
            guards: 0,
            guard_count: 0,
            ..*header
        };
        let open = (self.open).call(1, [first.words(), arguments, &[opening]].concat());
        let steer = self.steer.call(1, [later.words(), arguments].concat());
        let words = [later.words(), arguments, &arguments[self.queue..][..2]].concat();
        let children = self.children.iter().map(|child| {
            let blocks = portion.territory.multiprocessors * child.blocks_per_processor;
            child.entry.call(blocks.into(), words.clone())
        });
        let start = [open, root(&later), steer.clone()];
        start.into_iter().chain(children).chain([steer]).collect()
    }

    /// Queues a launch outside a graph.
    ///
    /// # Safety
    ///
    /// As for [`Call::launch`], for each of the `calls`, which are [this program's](Self::calls).
    pub unsafe fn launch(
        &self,
        slot: &Slot<'_>,
        portion: &Portion,
        concurrency: Concurrency,
        calls: &[Call],
    ) -> Outcome {
        let Slot {
            current, stream, ..
        } = *slot;
        let green = portion.green.map(|green| green.address());
        let mut graphs = self.graphs.lock();
        let graph = match graphs.entry(Setting(stream.raw().addr(), green, concurrency)) {
            Occupied(known) => known.into_mut(),
            Vacant(new) => {
                let mut draft = Draft::new(current, Template::new(current, portion.green)?, calls);
                draft.add_waves(draft.template.top, &[], self.children())?;
                new.insert(draft.instantiate()?)
            }
        };
        graph.switch_to(current, calls)?;
        // SAFETY: the nodes make the calls that the caller vouches for.
        unsafe { graph.executable.launch(current, stream) }
    }
}
