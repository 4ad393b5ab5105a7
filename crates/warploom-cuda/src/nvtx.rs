//! Named ranges for NVIDIA's profilers.
//!
//! NVTX 3 has no library to link. A profiler names one of its own in `NVTX_INJECTION64_PATH`, and
//! each client in the process introduces itself to that:
//!
//! 1. The client calls `InitializeInjectionNvtx2`, with a function that looks up *export tables*.
//! 2. Through one of those, the profiler asks for the *slots* of each *module* of the API.
//! 3. It stores its own functions in the slots of the calls that it wants, and returns nonzero.
//!
//! The client then calls whatever is in a slot. The profiler may keep any of these addresses, so
//! all of them are static.

use std::array;
use std::ffi::{CString, c_char, c_int, c_uint, c_void};
use std::marker::PhantomData;
use std::mem::transmute;
use std::path::Path;
use std::ptr::{from_ref, null, null_mut};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicPtr, Ordering};

type Initialise = unsafe extern "C" fn(extern "C" fn(u32) -> *const c_void) -> c_int;
type Push = unsafe extern "C" fn(*const c_char) -> c_int;
type Pop = unsafe extern "C" fn() -> c_int;
type Slot = AtomicPtr<c_void>;

const CALLBACKS_TABLE: u32 = 1;
const VERSION_TABLE: u32 = 3;

/// How many calls each module has, from module 1 on: the core, CUDA's driver, OpenCL, CUDA's
/// runtime, domains and locks. A profiler may give up if one is missing.
const CALL_COUNTS: [usize; 6] = [15, 8, 14, 6, 15, 6];

/// Calls are numbered from 1, and each module's list of slots has a null at both ends.
const LIST_LEN: usize = 17;

const CORE: usize = 0;
const RANGE_PUSH_A: usize = 9;
const RANGE_POP: usize = 11;

static SLOTS: [[Slot; LIST_LEN]; CALL_COUNTS.len()] =
    [const { [const { Slot::new(null_mut()) }; LIST_LEN] }; CALL_COUNTS.len()];

/// A profiler that has asked for ranges, or none.
#[derive(Debug)]
pub(crate) struct Nvtx(Option<Profiler>);

#[derive(Clone, Copy, Debug)]
struct Profiler {
    push: Push,
    pop: Pop,
}

impl Nvtx {
    /// Attaches the profiler whose library is at `injection`. The first path that the process
    /// gives is the only one tried, and if it does not work there are no ranges.
    pub fn open(injection: Option<&Path>) -> Self {
        static PROFILER: OnceLock<Option<Profiler>> = OnceLock::new();
        Self(injection.and_then(|path| *PROFILER.get_or_init(|| Profiler::load(path))))
    }

    /// Starts a range on this thread, which ends when the result is dropped.
    pub fn range(&self, name: &str) -> impl Drop + use<'_> {
        if let Some(profiler) = &self.0 {
            profiler.start(name);
        }
        Range(self, PhantomData)
    }
}

/// It is not `Send`, as each thread has its own stack of ranges.
struct Range<'a>(&'a Nvtx, PhantomData<*const ()>);

impl Drop for Range<'_> {
    fn drop(&mut self) {
        if let Nvtx(Some(profiler)) = self.0 {
            // SAFETY: its library is never closed, and this thread has pushed a range.
            unsafe { (profiler.pop)() };
        }
    }
}

impl Profiler {
    fn load(path: &Path) -> Option<Self> {
        // SAFETY: on the user's word the file is a profiler, whose entry point has NVTX's type. It
        // stays open for good, as it may have started threads even if it then declines.
        unsafe {
            let library = Box::leak(Box::new(libloading::Library::new(path).ok()?));
            Self::attach(*library.get("InitializeInjectionNvtx2").ok()?)
        }
    }

    /// # Safety
    ///
    /// `initialise` keeps to the protocol, and its code stays loaded.
    unsafe fn attach(initialise: Initialise) -> Option<Self> {
        // SAFETY: the caller vouches for it.
        if unsafe { initialise(export_table) } == 0 {
            return None;
        }
        // Relaxed is enough, as the slots were filled before that call returned.
        let function = |call: usize| SLOTS[CORE][call].load(Ordering::Relaxed);
        // SAFETY: a slot holds null or a function with the type of its call.
        unsafe {
            Some(Self {
                push: transmute::<*mut c_void, Option<Push>>(function(RANGE_PUSH_A))?,
                pop: transmute::<*mut c_void, Option<Pop>>(function(RANGE_POP))?,
            })
        }
    }

    #[cold]
    fn start(&self, name: &str) {
        let name = CString::new(name.replace('\0', " ")).unwrap_or_default();
        // SAFETY: its library is never closed, and it copies the name during the call.
        unsafe { (self.push)(name.as_ptr()) };
    }
}

#[repr(C)]
struct CallbacksTable {
    bytes: usize,
    module_slots: extern "C" fn(c_uint, Option<&mut SlotList>, Option<&mut c_uint>) -> c_int,
}

type SlotList = *const Option<&'static Slot>;

#[repr(C)]
struct VersionTable {
    bytes: usize,
    version: u32,
    reserved: u32,
    set_profiler_version: extern "C" fn(u32),
}

extern "C" fn export_table(id: u32) -> *const c_void {
    extern "C" fn ignore(_: u32) {}

    static CALLBACKS: CallbacksTable = CallbacksTable {
        bytes: size_of::<CallbacksTable>(),
        module_slots,
    };
    static VERSION: VersionTable = VersionTable {
        bytes: size_of::<VersionTable>(),
        version: 3,
        reserved: 0,
        set_profiler_version: ignore,
    };
    match id {
        CALLBACKS_TABLE => from_ref(&CALLBACKS).cast(),
        VERSION_TABLE => from_ref(&VERSION).cast(),
        _ => null(),
    }
}

/// Gives a module's list of slots and its length without the last null, or returns 0.
extern "C" fn module_slots(
    module: c_uint,
    list: Option<&mut SlotList>,
    len: Option<&mut c_uint>,
) -> c_int {
    static LISTS: OnceLock<[[Option<&Slot>; LIST_LEN]; CALL_COUNTS.len()]> = OnceLock::new();

    let lists = LISTS.get_or_init(|| {
        array::from_fn(|module| {
            let calls = 1..=CALL_COUNTS[module];
            array::from_fn(|call| calls.contains(&call).then_some(&SLOTS[module][call]))
        })
    });
    let index = (module as usize).wrapping_sub(1);
    let Some(slots) = lists.get(index) else {
        return 0;
    };
    if let Some(list) = list {
        *list = slots.as_ptr();
    }
    if let Some(len) = len {
        *len = CALL_COUNTS[index] as c_uint + 1;
    }
    1
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;
    use std::ffi::CStr;

    use super::*;

    thread_local! {
        static CALLS: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) };
    }

    unsafe extern "C" fn push(name: *const c_char) -> c_int {
        // SAFETY: a range's name is a C string.
        let name = unsafe { CStr::from_ptr(name) }.to_string_lossy();
        CALLS.with_borrow_mut(|calls| calls.push(format!("push {name}")));
        0
    }

    extern "C" fn pop() -> c_int {
        CALLS.with_borrow_mut(|calls| calls.push("pop".to_owned()));
        0
    }

    /// Fills the slots, by the numbers in NVTX's headers, and then returns `STATUS`.
    extern "C" fn inject<const STATUS: c_int>(
        tables: extern "C" fn(u32) -> *const c_void,
    ) -> c_int {
        // SAFETY: table 1 is that of the callbacks.
        let callbacks = unsafe { &*tables(1).cast::<CallbacksTable>() };
        let (mut list, mut len) = (null(), 0);
        (callbacks.module_slots)(1, Some(&mut list), Some(&mut len));
        // SAFETY: the list has that length.
        let slots = unsafe { std::slice::from_raw_parts(list, len as usize) };
        for (call, function) in [(9, push as *mut c_void), (11, pop as *mut c_void)] {
            slots[call].unwrap().store(function, Ordering::Relaxed);
        }
        STATUS
    }

    #[test]
    fn a_profiler_sees_nested_ranges() {
        // SAFETY: `inject` keeps to the protocol.
        let nvtx = Nvtx(unsafe { Profiler::attach(inject::<1>) });
        let outer = nvtx.range("solve");
        drop(nvtx.range("a\0b"));
        drop(outer);
        assert_eq!(CALLS.take(), ["push solve", "push a b", "pop", "pop"]);
    }

    #[test]
    fn a_profiler_that_declines_is_not_attached() {
        // SAFETY: `inject` keeps to the protocol.
        assert!(unsafe { Profiler::attach(inject::<0>) }.is_none());
    }

    #[test]
    fn a_missing_library_is_no_profiler() {
        assert!(Nvtx::open(None).0.is_none());
        assert!(Nvtx::open(Some("/no/such/library.so".as_ref())).0.is_none());
    }

    #[test]
    fn unknown_tables_and_modules_are_refused() {
        assert!(export_table(2).is_null());
        let known = [0, 1, 6, 7].map(|module| module_slots(module, None, None));
        assert_eq!(known, [0, 1, 1, 0]);
    }
}
