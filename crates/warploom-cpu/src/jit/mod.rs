//! The JIT: [`emit`] prints a kernel as vectorised LLVM IR, and [`llvm`] makes machine code of it.

mod emit;
mod llvm;
mod symbols;

use std::ops::Range;
use std::sync::atomic::AtomicBool;

use warploom_hal::Result;
use warploom_ir::{Arena, Kernel, PrintSite};

use crate::engine::{Arguments, Executable, Halt, Report, Span};
use crate::frame::{Extent, Line};
use llvm::Code;
pub(crate) use llvm::Llvm;

/// The function that [`emit`] defines.
type Entry = unsafe extern "C" fn(
    params: *const u64,
    buffers: *const Span,
    shared: *const Extent,
    frame: *mut Line,
    report: *mut Report,
    print_sites: *const Arena<PrintSite>,
    failed: *const AtomicBool,
    block_count: u64,
    first_block: u64,
    end_block: u64,
) -> Outcome;

#[derive(Clone, Copy)]
#[repr(u32)]
enum Outcome {
    Finished,
    /// The `Report` has been filled in.
    Failed,
    Released,
}

/// The LLVM IR for a kernel, before LLVM's own passes.
pub fn source(kernel: &Kernel) -> String {
    emit::module(kernel, "kernel").text
}

pub(crate) struct Compiled {
    code: Code,
    frame_bytes: usize,
    print_sites: Arena<PrintSite>,
}

impl Compiled {
    pub fn new(llvm: &'static Llvm, kernel: &Kernel) -> Result<Self> {
        let symbol = llvm.fresh_symbol();
        let module = emit::module(kernel, &symbol);
        Ok(Self {
            code: llvm.compile(&module.text, &symbol)?,
            frame_bytes: module.frame_bytes,
            print_sites: kernel.print_sites.clone(),
        })
    }
}

impl Executable for Compiled {
    fn frame_bytes(&self) -> usize {
        self.frame_bytes
    }

    unsafe fn run(
        &self,
        arguments: &Arguments,
        blocks: Range<u64>,
        frame: &mut [Line],
    ) -> std::result::Result<(), Halt> {
        let mut report = Report::default();
        // SAFETY: the code is a function of type `Entry` and lives as long as `self`. It touches
        // only the frame and the buffers' elements, for which the caller vouches.
        let outcome = unsafe {
            std::mem::transmute::<*const (), Entry>(self.code.address())(
                arguments.params.as_ptr(),
                arguments.buffers.as_ptr(),
                arguments.shared.as_ptr(),
                frame.as_mut_ptr(),
                &raw mut report,
                &raw const self.print_sites,
                &raw const arguments.failed,
                arguments.block_count,
                blocks.start,
                blocks.end,
            )
        };
        match outcome {
            Outcome::Finished => Ok(()),
            Outcome::Failed => Err(Halt::Failed(Box::new(report))),
            Outcome::Released => Err(Halt::Released),
        }
    }
}
