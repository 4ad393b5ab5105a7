//! From LLVM IR text to an object file for this processor.
//!
//! Each compile has a context and a target machine of its own, so several can run at once.

use std::ffi::CStr;
use std::ptr;

use super::api::{self, Api, Ref};

const PIPELINE: &CStr = c"default<O2>";

/// An object of LLVM's, and the function that disposes of it.
struct Owned(Ref, unsafe extern "C" fn(Ref));

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: each `Owned` is made from a live object and its own disposer.
        unsafe { (self.1)(self.0) }
    }
}

/// A memory buffer with the object file, which the caller owns.
///
/// # Safety
///
/// `linker` is a live `LLJIT` of the library that `api` came from.
pub(super) unsafe fn object_file(api: &Api, linker: Ref, text: &str) -> Result<Ref, String> {
    // SAFETY: the calls follow LLVM's C API. The parser takes over its buffer, and locals drop in
    // reverse, so the module goes before its context.
    unsafe {
        let triple = (api.LLVMOrcLLJITGetTripleString)(linker);
        let mut target = ptr::null_mut();
        api.status(|message| (api.LLVMGetTargetFromTriple)(triple, &raw mut target, message))?;
        let (cpu, features) = ((api.LLVMGetHostCPUName)(), (api.LLVMGetHostCPUFeatures)());
        let machine = (api.LLVMCreateTargetMachine)(
            target,
            triple,
            cpu,
            features,
            api::OPTIMISE,
            api::DEFAULT_RELOCATION,
            api::JIT_CODE_MODEL,
        );
        (api.LLVMDisposeMessage)(cpu);
        (api.LLVMDisposeMessage)(features);
        let machine = Owned(machine, api.LLVMDisposeTargetMachine);

        let context = Owned((api.LLVMContextCreate)(), api.LLVMContextDispose);
        let (start, name) = (text.as_ptr().cast(), c"kernel".as_ptr());
        let buffer = (api.LLVMCreateMemoryBufferWithMemoryRangeCopy)(start, text.len(), name);
        let mut module = ptr::null_mut();
        api.status(|message| {
            (api.LLVMParseIRInContext)(context.0, buffer, &raw mut module, message)
        })?;
        let module = Owned(module, api.LLVMDisposeModule);
        (api.LLVMSetTarget)(module.0, triple);
        (api.LLVMSetDataLayout)(module.0, (api.LLVMOrcLLJITGetDataLayoutStr)(linker));
        api.status(|message| (api.LLVMVerifyModule)(module.0, api::RETURN_STATUS, message))?;

        // The code is vectorised already, and the loops left scalar are short on purpose.
        let options = (api.LLVMCreatePassBuilderOptions)();
        let options = Owned(options, api.LLVMDisposePassBuilderOptions);
        (api.LLVMPassBuilderOptionsSetLoopVectorization)(options.0, 0);
        (api.LLVMPassBuilderOptionsSetLoopInterleaving)(options.0, 0);
        api.check((api.LLVMRunPasses)(
            module.0,
            PIPELINE.as_ptr(),
            machine.0,
            options.0,
        ))?;

        let mut object = ptr::null_mut();
        let emit = api.LLVMTargetMachineEmitToMemoryBuffer;
        api.status(|message| {
            emit(
                machine.0,
                module.0,
                api::OBJECT_FILE,
                message,
                &raw mut object,
            )
        })?;
        Ok(object)
    }
}
