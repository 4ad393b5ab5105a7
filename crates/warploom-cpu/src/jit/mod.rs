//! The JIT: [`emit`] prints a kernel as vectorised LLVM IR, and [`llvm`] makes machine code of it.

mod emit;
mod llvm;
mod symbols;

use std::ops::Range;
use std::sync::atomic::AtomicBool;

use warploom_hal::Result;
use warploom_ir::Kernel;

use crate::engine::{Arguments, Executable, Failure, Halt, Line, Span};
use llvm::Code;
pub(crate) use llvm::Llvm;

/// The function that [`emit`] defines.
type Entry = unsafe extern "C" fn(
    params: *const u64,
    buffers: *const Span,
    frame: *mut Line,
    failure: *mut Failure,
    failed: *const AtomicBool,
    block_count: u64,
    first_block: u64,
    end_block: u64,
) -> Outcome;

#[derive(Clone, Copy)]
#[repr(u32)]
enum Outcome {
    Finished,
    /// The `Failure` has been filled in.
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
}

impl Compiled {
    pub fn new(llvm: &'static Llvm, kernel: &Kernel) -> Result<Self> {
        let symbol = llvm.fresh_symbol();
        let module = emit::module(kernel, &symbol);
        Ok(Self {
            code: llvm.compile(&module.text, &symbol)?,
            frame_bytes: module.frame_bytes,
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
        let mut failure = Failure::default();
        // SAFETY: the code is a function of type `Entry` and lives as long as `self`. It touches
        // `frame_bytes` of the frame and the buffers' elements, for which the caller vouches.
        let outcome = unsafe {
            std::mem::transmute::<*const (), Entry>(self.code.address())(
                arguments.params.as_ptr(),
                arguments.buffers.as_ptr(),
                frame.as_mut_ptr(),
                &raw mut failure,
                &raw const arguments.failed,
                arguments.block_count,
                blocks.start,
                blocks.end,
            )
        };
        match outcome {
            Outcome::Finished => Ok(()),
            Outcome::Failed => Err(Halt::Failed(failure)),
            Outcome::Released => Err(Halt::Released),
        }
    }
}
