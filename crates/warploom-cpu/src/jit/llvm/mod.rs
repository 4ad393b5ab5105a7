//! A libLLVM opened at run time, and the linker that holds the code made with it.

mod api;
mod compile;
mod find;
mod survey;

use std::env::consts::ARCH;
use std::ffi::CString;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::{mem, ptr};

use libloading::Library;
use parking_lot::Mutex;
use warploom_hal::{Error, Result};

use super::recent::Recent;
use super::{ENTRY_NAME, symbols};
use crate::Settings;
use api::{Api, Ref};
pub use survey::LlvmLibrary;

const HOW_TO_GET_ONE: &str = "on Linux, rustup's toolchains bring one; elsewhere install LLVM \
    (such as `apt install llvm`, `brew install llvm` or conda-forge's `libllvm20`), and if need \
    be name the library in WARPLOOM_LLVM";

/// How many functions are kept for reuse, whether or not a program still holds them.
const KEPT_FUNCTIONS: usize = 256;

/// Goes through most of LLVM, which makes its globals as it first needs them. Those that exist
/// before any background compile are covered by the caller's guard against an exit during one.
const WARM_UP: &str = "define <32 x i64> @warm_up(ptr %p, <32 x i64> %x, i64 %n) {
entry:
  br label %round
round:
  %i = phi i64 [0, %entry], [%next, %round]
  %at = getelementptr double, ptr %p, i64 %i
  %old = load <32 x double>, ptr %at, align 8
  %new = fmul <32 x double> %old, %old
  store <32 x double> %new, ptr %at, align 8
  %next = add i64 %i, 32
  %more = icmp ult i64 %next, %n
  br i1 %more, label %round, label %done
done:
  ret <32 x i64> %x
}";

/// An open library. It stays open for the life of the process, since LLVM cannot be unloaded.
pub(crate) struct Llvm {
    path: PathBuf,
    api: Api,
    /// An `LLJIT`, which links object files into this process.
    linker: Handle,
    symbols_made: AtomicU64,
    recent: Recent<Code>,
    /// The trackers of dropped code. The next compile frees them, so a drop never calls LLVM.
    garbage: Mutex<Vec<Handle>>,
}

/// An ORC object.
#[derive(Clone, Copy)]
struct Handle(Ref);

// SAFETY: ORC's linker and resource trackers lock what they share.
unsafe impl Send for Handle {}
// SAFETY: as for `Send`.
unsafe impl Sync for Handle {}

/// One linked function.
pub(crate) struct Code {
    llvm: &'static Llvm,
    tracker: Handle,
    address: usize,
}

impl Code {
    pub fn address(&self) -> *const () {
        ptr::with_exposed_provenance(self.address)
    }
}

impl Drop for Code {
    fn drop(&mut self) {
        self.llvm.garbage.lock().push(self.tracker);
    }
}

impl Llvm {
    /// Opens the library that the settings name, or else the best that can be found.
    pub fn open(settings: &Settings) -> Result<&'static Self> {
        let candidates = match &settings.llvm {
            Some(folder) if folder.is_dir() => find::libraries(std::slice::from_ref(folder)),
            Some(file) => vec![file.clone()],
            None => find::candidates(settings),
        };
        let mut refusals = String::new();
        for path in candidates {
            match Self::open_once(&path) {
                Ok(llvm) => return Ok(llvm),
                Err(why) => refusals += &format!(" (cannot use {}: {why})", path.display()),
            }
        }
        let place = match &settings.llvm {
            Some(named) => format!("at {}, which WARPLOOM_LLVM names", named.display()),
            None => "in Rust's toolchains, conda's prefix or the system's libraries".to_owned(),
        };
        let oldest = find::OLDEST_VERSION;
        Err(Error::Unavailable(format!(
            "found no libLLVM {oldest} or later {place}{refusals}; {HOW_TO_GET_ONE}"
        )))
    }

    fn open_once(path: &Path) -> Result<&'static Self, String> {
        static OPEN: Mutex<Vec<&'static Llvm>> = Mutex::new(Vec::new());
        let mut open = OPEN.lock();
        if let Some(llvm) = open.iter().find(|llvm| llvm.path == path) {
            return Ok(llvm);
        }
        // SAFETY: the user named this file as a libLLVM, or it lies under that name in a folder of
        // the toolchain's or the system's.
        let llvm: &Self = Box::leak(Box::new(unsafe { Self::load(path) }?));
        llvm.compile(WARM_UP, "warm_up")
            .map_err(|error| error.to_string())?;
        open.push(llvm);
        Ok(llvm)
    }

    /// # Safety
    ///
    /// Opening the file is harmless, and if it has LLVM's functions it is LLVM.
    unsafe fn load(path: &Path) -> Result<Self, String> {
        let target = match ARCH {
            "x86_64" => "X86",
            "aarch64" => "AArch64",
            _ => return Err(format!("the JIT does not support {ARCH}")),
        };
        // SAFETY: the caller vouches for the library, which is leaked. The calls follow LLVM's C
        // API: the target is registered first, and `Define` takes over the symbols.
        unsafe {
            let library = Library::new(path).map_err(|error| describe(&error))?;
            let library = &*Box::leak(Box::new(library));
            let api = Api::load(library)?;
            if api.LLVMGetVersion.is_none() && api.LLVMContextSetOpaquePointers.is_none() {
                return Err("it is too old".to_owned());
            }
            for part in ["TargetInfo", "Target", "TargetMC", "AsmPrinter"] {
                let name = format!("LLVMInitialize{target}{part}");
                api::function::<unsafe extern "C" fn()>(library, &name)?();
            }
            let mut linker = ptr::null_mut();
            api.check((api.LLVMOrcCreateLLJIT)(&raw mut linker, ptr::null_mut()))?;

            let bind = |(name, address): (String, *const ())| api::Symbol {
                name: (api.LLVMOrcLLJITMangleAndIntern)(linker, c_name(&name).as_ptr()),
                address: address.expose_provenance() as u64,
                generic_flags: api::EXPORTED_FUNCTION,
                target_flags: 0,
            };
            let mut symbols: Vec<_> = symbols::all().into_iter().map(bind).collect();
            let symbols = (api.LLVMOrcAbsoluteSymbols)(symbols.as_mut_ptr(), symbols.len());
            let namespace = (api.LLVMOrcLLJITGetMainJITDylib)(linker);
            api.check((api.LLVMOrcJITDylibDefine)(namespace, symbols))?;
            Ok(Self {
                path: path.to_owned(),
                api,
                linker: Handle(linker),
                symbols_made: AtomicU64::new(0),
                recent: Recent::new(KEPT_FUNCTIONS),
                garbage: Mutex::default(),
            })
        }
    }

    /// The code of the entry that starts a module, which is compiled unless the same module lately was.
    pub fn code(&'static self, module: &str) -> Result<Arc<Code>> {
        self.recent.get_or_make(module, || {
            // Each linked function needs a name of its own.
            let number = self.symbols_made.fetch_add(1, Ordering::Relaxed);
            let symbol = format!("warploom_kernel_{number}");
            self.compile(&module.replacen(ENTRY_NAME, &symbol, 1), &symbol)
        })
    }

    /// Compiles a module and links it into this process. It defines the function `symbol`.
    fn compile(&'static self, module: &str, symbol: &str) -> Result<Code> {
        let symbol = c_name(symbol);
        let (api, linker) = (&self.api, self.linker.0);
        let mut address = 0;
        // SAFETY: the linker is live, and takes over the object. Each tracker in the garbage is
        // one whose code has been dropped, and is released once.
        unsafe {
            for Handle(tracker) in mem::take(&mut *self.garbage.lock()) {
                let removed = api.check((api.LLVMOrcResourceTrackerRemove)(tracker));
                (api.LLVMOrcReleaseResourceTracker)(tracker);
                removed.map_err(Error::Compile)?;
            }
            let object = compile::object_file(api, linker, module).map_err(Error::Compile)?;
            let namespace = (api.LLVMOrcLLJITGetMainJITDylib)(linker);
            let tracker = Handle((api.LLVMOrcJITDylibCreateResourceTracker)(namespace));
            let add = (api.LLVMOrcLLJITAddObjectFileWithRT)(linker, tracker.0, object);
            let linked = api.check(add).and_then(|()| {
                api.check((api.LLVMOrcLLJITLookup)(
                    linker,
                    &raw mut address,
                    symbol.as_ptr(),
                ))
            });
            let code = Code {
                llvm: self,
                tracker,
                address: address as usize,
            };
            linked.map(|()| code).map_err(Error::Compile)
        }
    }
}

fn c_name(symbol: &str) -> CString {
    CString::new(symbol).expect("a symbol has no NUL")
}

/// The loader's own words are in the error's source.
fn describe(error: &libloading::Error) -> String {
    let source = std::error::Error::source(error);
    source.map_or_else(|| error.to_string(), ToString::to_string)
}
