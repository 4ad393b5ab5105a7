//! The part of LLVM's C API that the JIT uses, looked up in a library at run time.

#![allow(non_snake_case)]

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};

use libloading::Library;

/// Any of LLVM's opaque handles.
pub(super) type Ref = *mut c_void;
/// An `LLVMErrorRef`, which is null for success.
pub(super) type ErrorRef = *mut c_void;
type Text = *const c_char;
type Message = *mut c_char;

/// An `LLVMOrcCSymbolMapPair`.
#[repr(C)]
pub(super) struct Symbol {
    pub name: Ref,
    pub address: u64,
    pub generic_flags: u8,
    pub target_flags: u8,
}

/// `LLVMJITSymbolGenericFlagsExported | LLVMJITSymbolGenericFlagsCallable`.
pub(super) const EXPORTED_FUNCTION: u8 = 1 | 4;
/// `LLVMReturnStatusAction`.
pub(super) const RETURN_STATUS: c_int = 2;
/// `LLVMCodeGenLevelDefault`.
pub(super) const OPTIMISE: c_int = 2;
/// `LLVMRelocDefault`.
pub(super) const DEFAULT_RELOCATION: c_int = 0;
/// `LLVMCodeModelJITDefault`.
pub(super) const JIT_CODE_MODEL: c_int = 1;

macro_rules! api {
    (
        always { $(fn $name:ident($($arg:ty),*) $(-> $ret:ty)?;)* }
        sometimes { $(fn $maybe:ident($($maybe_arg:ty),*) $(-> $maybe_ret:ty)?;)* }
    ) => {
        pub(super) struct Api {
            $(pub $name: unsafe extern "C" fn($($arg),*) $(-> $ret)?,)*
            $(pub $maybe: Option<unsafe extern "C" fn($($maybe_arg),*) $(-> $maybe_ret)?>,)*
        }

        impl Api {
            /// Fails with the name of the first function that is missing.
            ///
            /// # Safety
            ///
            /// `library` is a libLLVM, and is never closed.
            pub unsafe fn load(library: &Library) -> Result<Self, String> {
                // SAFETY: each type is that of the function in LLVM's headers.
                unsafe {
                    Ok(Self {
                        $($name: function(library, stringify!($name))?,)*
                        $($maybe: function(library, stringify!($maybe)).ok(),)*
                    })
                }
            }
        }
    };
}

api! {
    always {
        fn LLVMDisposeMessage(Message);
        fn LLVMGetErrorMessage(ErrorRef) -> Message;
        fn LLVMDisposeErrorMessage(Message);
        fn LLVMContextCreate() -> Ref;
        fn LLVMCreateMemoryBufferWithMemoryRangeCopy(Text, usize, Text) -> Ref;
        fn LLVMParseIRInContext(Ref, Ref, *mut Ref, *mut Message) -> c_int;
        fn LLVMVerifyModule(Ref, c_int, *mut Message) -> c_int;
        fn LLVMDisposeModule(Ref);
        fn LLVMSetTarget(Ref, Text);
        fn LLVMSetDataLayout(Ref, Text);
        fn LLVMGetHostCPUName() -> Message;
        fn LLVMGetHostCPUFeatures() -> Message;
        fn LLVMGetTargetFromTriple(Text, *mut Ref, *mut Message) -> c_int;
        fn LLVMCreateTargetMachine(Ref, Text, Text, Text, c_int, c_int, c_int) -> Ref;
        fn LLVMDisposeTargetMachine(Ref);
        fn LLVMCreatePassBuilderOptions() -> Ref;
        fn LLVMPassBuilderOptionsSetLoopVectorization(Ref, c_int);
        fn LLVMPassBuilderOptionsSetLoopInterleaving(Ref, c_int);
        fn LLVMDisposePassBuilderOptions(Ref);
        fn LLVMRunPasses(Ref, Text, Ref, Ref) -> ErrorRef;
        fn LLVMTargetMachineEmitToMemoryBuffer(Ref, Ref, c_int, *mut Message, *mut Ref) -> c_int;
        fn LLVMContextDispose(Ref);
        fn LLVMOrcCreateLLJIT(*mut Ref, Ref) -> ErrorRef;
        fn LLVMOrcLLJITGetTripleString(Ref) -> Text;
        fn LLVMOrcLLJITGetDataLayoutStr(Ref) -> Text;
        fn LLVMOrcLLJITGetMainJITDylib(Ref) -> Ref;
        fn LLVMOrcLLJITMangleAndIntern(Ref, Text) -> Ref;
        fn LLVMOrcAbsoluteSymbols(*mut Symbol, usize) -> Ref;
        fn LLVMOrcJITDylibDefine(Ref, Ref) -> ErrorRef;
        fn LLVMOrcJITDylibCreateResourceTracker(Ref) -> Ref;
        fn LLVMOrcLLJITAddObjectFileWithRT(Ref, Ref, Ref) -> ErrorRef;
        fn LLVMOrcLLJITLookup(Ref, *mut u64, Text) -> ErrorRef;
        fn LLVMOrcResourceTrackerRemove(Ref) -> ErrorRef;
        fn LLVMOrcReleaseResourceTracker(Ref);
    }
    sometimes {
        // From LLVM 16.
        fn LLVMGetVersion(*mut c_uint, *mut c_uint, *mut c_uint);
        // In LLVM 15 and 16 only.
        fn LLVMContextSetOpaquePointers(Ref, c_int);
    }
}

/// `LLVMObjectFile`.
pub(super) const OBJECT_FILE: c_int = 1;

/// # Safety
///
/// `F` is the function's type, and `library` is never closed.
pub(super) unsafe fn function<F: Copy>(library: &Library, name: &str) -> Result<F, String> {
    // SAFETY: the caller vouches for the type and the lifetime.
    let symbol = unsafe { library.get::<F>(name) };
    symbol.map(|f| *f).map_err(|_| format!("it has no {name}"))
}

impl Api {
    /// The text of a message from LLVM, which this frees.
    ///
    /// # Safety
    ///
    /// `message` is null, or LLVM's and not used again.
    pub unsafe fn take_message(&self, message: Message) -> String {
        if message.is_null() {
            return String::new();
        }
        // SAFETY: LLVM's messages are C strings, and the caller gives this one up.
        unsafe {
            let text = CStr::from_ptr(message).to_string_lossy().into_owned();
            (self.LLVMDisposeMessage)(message);
            text
        }
    }

    /// Makes a `Result` of a call that returns 0 for success, and a message through its argument.
    ///
    /// # Safety
    ///
    /// `call` leaves the pointer null, or sets it to a message of LLVM's.
    pub unsafe fn status(&self, call: impl FnOnce(*mut Message) -> c_int) -> Result<(), String> {
        let mut message = std::ptr::null_mut();
        let status = call(&raw mut message);
        // SAFETY: as the caller promises.
        let text = unsafe { self.take_message(message) };
        if status == 0 { Ok(()) } else { Err(text) }
    }

    /// Makes a `Result` of an error, which this consumes.
    ///
    /// # Safety
    ///
    /// `error` is null, or LLVM's and not used again.
    pub unsafe fn check(&self, error: ErrorRef) -> Result<(), String> {
        if error.is_null() {
            return Ok(());
        }
        // SAFETY: the caller gives up the error, and its message is a C string of LLVM's.
        unsafe {
            let message = (self.LLVMGetErrorMessage)(error);
            let text = CStr::from_ptr(message).to_string_lossy().into_owned();
            (self.LLVMDisposeErrorMessage)(message);
            Err(text)
        }
    }
}
