//! The JIT: [`emit`] prints a kernel as vectorised LLVM IR, and [`llvm`] makes machine code of it.

mod emit;
mod llvm;
mod recent;
mod symbols;

use std::ops::Range;
use std::ptr;
use std::sync::Arc;

use warploom_hal::Result;
use warploom_ir::passes::{Resumable, make_resumable};
use warploom_ir::{Arena, Kernel, PrintSite};

use crate::engine::{Arguments, Executable, Outcome, Phaser, Report, Span, Step, Stepper, Waiter};
use crate::frame::{Extent, Line};
use llvm::Code;
pub(crate) use llvm::Llvm;
pub use llvm::LlvmLibrary;

const ENTRY_NAME: &str = "kernel";

/// The function that [`emit`] defines. If the kernel has a schedule it runs `step` of the first
/// block, and if not it runs whole blocks. If it has barriers that reach beyond the block, it runs
/// the first block from the segment of `step` as far as the next of those.
type Entry = unsafe extern "C" fn(
    params: *const u64,
    buffers: *const Span,
    shared: *const Extent,
    frame: *mut Line,
    report: *mut Report,
    print_sites: *const Arena<PrintSite>,
    step: *const Step,
    block_count: u64,
    first_block: u64,
    end_block: u64,
) -> Status;

#[derive(Clone, Copy)]
#[repr(u32)]
enum Status {
    Finished,
    /// The `Report` has been filled in.
    Failed,
    /// The block is at a barrier that reaches beyond it, whose position is the `Report`'s site.
    Parked,
}

/// The LLVM IR for a kernel, before LLVM's own passes.
pub fn source(kernel: &Kernel) -> String {
    let module = |member| emit::module(&make_resumable(member)).text;
    Vec::from_iter(kernel.members().map(module)).join("\n")
}

pub(crate) struct Compiled {
    code: Arc<Code>,
    frame_bytes: usize,
    print_sites: Arena<PrintSite>,
}

impl Compiled {
    pub fn new(llvm: &'static Llvm, resumable: &Resumable) -> Result<Self> {
        let module = emit::module(resumable);
        Ok(Self {
            code: llvm.code(&module.text)?,
            frame_bytes: module.frame_bytes,
            print_sites: resumable.kernel.print_sites.clone(),
        })
    }

    /// # Safety
    ///
    /// As for [`Executable::run`]. There is a step if [`Entry`] reads one.
    unsafe fn call(
        &self,
        arguments: &Arguments,
        blocks: Range<u64>,
        step: Option<&Step>,
        frame: &mut [Line],
    ) -> Outcome<Option<Waiter>> {
        let mut report = Report::default();
        // SAFETY: the code is a function of type `Entry` and lives as long as `self`. It touches
        // only the frame and the buffers' elements, for which the caller vouches.
        let status = unsafe {
            std::mem::transmute::<*const (), Entry>(self.code.address())(
                arguments.params.as_ptr(),
                arguments.buffers.as_ptr(),
                arguments.shared.as_ptr(),
                frame.as_mut_ptr(),
                &raw mut report,
                &raw const self.print_sites,
                step.map_or(ptr::null(), ptr::from_ref),
                arguments.block_count,
                blocks.start,
                blocks.end,
            )
        };
        match status {
            Status::Finished => Ok(None),
            Status::Parked => Ok(Some(Waiter {
                block: blocks.start,
                thread: report.thread as usize,
                barrier: report.site as usize,
            })),
            Status::Failed => Err(Box::new(report)),
        }
    }
}

impl Executable for Compiled {
    fn frame_bytes(&self) -> usize {
        self.frame_bytes
    }

    unsafe fn run(&self, arguments: &Arguments, blocks: Range<u64>, frame: &mut [Line]) -> Outcome {
        // SAFETY: the caller's promises are the ones that `call` asks for.
        unsafe { self.call(arguments, blocks, None, frame) }.map(drop)
    }

    unsafe fn phaser<'a>(&'a self, arguments: &'a Arguments) -> Box<Phaser<'a>> {
        Box::new(move |block, segment, frame| {
            let step = Step {
                segment: segment as u64,
                ..Step::default()
            };
            // SAFETY: the caller's promises are the ones that `call` asks for.
            unsafe { self.call(arguments, block..block + 1, Some(&step), frame) }
        })
    }

    unsafe fn stepper<'a>(&'a self, arguments: &'a Arguments) -> Box<Stepper<'a>> {
        Box::new(move |block, step, frame| {
            // SAFETY: the caller's promises are the ones that `call` asks for.
            unsafe { self.call(arguments, block..block + 1, Some(&step), frame) }.map(drop)
        })
    }
}
