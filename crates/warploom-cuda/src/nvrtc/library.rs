//! One copy of NVRTC, opened by path. cudarc can open it only by name, and only for one version.

use std::error::Error as _;
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::fmt;
use std::path::Path;
use std::ptr::{null, null_mut};

use warploom_hal::{Error, Result};

type Code = c_int;
type Program = *mut c_void;
type Texts = *const *const c_char;
type GetSize = unsafe extern "C" fn(Program, *mut usize) -> Code;
type GetBytes = unsafe extern "C" fn(Program, *mut c_char) -> Code;

const SUCCESS: Code = 0;

#[derive(Clone, Copy, Debug)]
pub(super) struct Version {
    pub major: u32,
    pub minor: u32,
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}

/// The functions of `nvrtc.h` that compile. They may run on several threads at once.
#[derive(Debug)]
pub(super) struct Library {
    pub version: Version,
    /// The GPUs that it compiles for, as in `sm_90`.
    pub architectures: Vec<u32>,
    create: unsafe extern "C" fn(
        *mut Program,
        *const c_char,
        *const c_char,
        c_int,
        Texts,
        Texts,
    ) -> Code,
    compile: unsafe extern "C" fn(Program, c_int, Texts) -> Code,
    destroy: unsafe extern "C" fn(*mut Program) -> Code,
    log: (GetSize, GetBytes),
    cubin: (GetSize, GetBytes),
    describe: unsafe extern "C" fn(Code) -> *const c_char,
}

impl Library {
    /// Opens a file, or a bare name on the loader's path. The error is the loader's reason.
    pub fn open(path: &Path) -> std::result::Result<Self, String> {
        // SAFETY: the file is NVRTC, by its name or on the user's word.
        let library = unsafe { load(path).and_then(|library| Self::bind(library)) };
        let library = library.map_err(|error| match error.source() {
            Some(reason) => reason.to_string(),
            None => error.to_string(),
        })?;

        // NVRTC asks the loader for this by name, which fails outside the loader's path unless it
        // is open already. If it is missing altogether, the first compile says so.
        let builtins = format!("libnvrtc-builtins.so.{}", library.version);
        if let Ok(file) = path.canonicalize()
            && path.is_absolute()
        {
            // SAFETY: it is a part of the library that was just opened.
            let _ = unsafe { load(&file.with_file_name(builtins)) };
        }
        Ok(library)
    }

    /// # Safety
    ///
    /// Each symbol of NVRTC's that `library` has, has the type in `nvrtc.h`.
    unsafe fn bind(
        library: &'static libloading::Library,
    ) -> std::result::Result<Self, libloading::Error> {
        type GetOne = unsafe extern "C" fn(*mut c_int) -> Code;
        type GetTwo = unsafe extern "C" fn(*mut c_int, *mut c_int) -> Code;

        // SAFETY: the types are the header's, the library stays open for good, and the list of
        // architectures has the length that NVRTC asks for. A failed query leaves zeros.
        unsafe {
            let (mut major, mut minor, mut count) = (0, 0, 0);
            library.get::<GetTwo>("nvrtcVersion")?(&mut major, &mut minor);
            library.get::<GetOne>("nvrtcGetNumSupportedArchs")?(&mut count);
            let mut architectures = vec![0u32; count as usize];
            library.get::<GetOne>("nvrtcGetSupportedArchs")?(architectures.as_mut_ptr().cast());
            Ok(Self {
                version: Version {
                    major: major as u32,
                    minor: minor as u32,
                },
                architectures,
                create: *library.get("nvrtcCreateProgram")?,
                compile: *library.get("nvrtcCompileProgram")?,
                destroy: *library.get("nvrtcDestroyProgram")?,
                log: (
                    *library.get("nvrtcGetProgramLogSize")?,
                    *library.get("nvrtcGetProgramLog")?,
                ),
                cubin: (
                    *library.get("nvrtcGetCUBINSize")?,
                    *library.get("nvrtcGetCUBIN")?,
                ),
                describe: *library.get("nvrtcGetErrorString")?,
            })
        }
    }

    /// Compiles `source` to a cubin.
    pub fn compile(&self, source: &str, options: &[&str]) -> Result<Vec<u8>> {
        let c_string = |text: &str| CString::new(text).expect("the text has no NUL");
        let source = c_string(source);
        let options: Vec<_> = options.iter().copied().map(c_string).collect();
        let options: Vec<_> = options.iter().map(|option| option.as_ptr()).collect();
        let (mut program, name) = (null_mut(), c"kernel.cu".as_ptr());

        // SAFETY: the strings outlive the calls, and the program is used between its creation and
        // its destruction.
        unsafe {
            let created = (self.create)(&mut program, source.as_ptr(), name, 0, null(), null());
            succeeded(created).map_err(|code| self.refusal(code, &[]))?;
            let compiled = (self.compile)(program, options.len() as c_int, options.as_ptr());
            let cubin = succeeded(compiled)
                .and_then(|()| fetch(program, self.cubin))
                .map_err(|code| self.refusal(code, &fetch(program, self.log).unwrap_or_default()));
            (self.destroy)(&mut program);
            cubin
        }
    }

    fn refusal(&self, code: Code, log: &[u8]) -> Error {
        // SAFETY: NVRTC gives a static string for every code.
        let name = unsafe { CStr::from_ptr((self.describe)(code)) }.to_string_lossy();
        let log = String::from_utf8_lossy(log);
        let log = log.trim_end_matches(['\0', '\n']);
        Error::Compile(format!("NVRTC {} gave {name}: {log}", self.version))
    }
}

/// Opens a library and never closes it, as NVRTC keeps state for each thread that has used it.
///
/// # Safety
///
/// The library's initialisers are sound.
unsafe fn load(
    path: &Path,
) -> std::result::Result<&'static libloading::Library, libloading::Error> {
    // SAFETY: the caller vouches for the library.
    let library = unsafe { libloading::Library::new(path) }?;
    Ok(Box::leak(Box::new(library)))
}

fn succeeded(code: Code) -> std::result::Result<(), Code> {
    if code == SUCCESS { Ok(()) } else { Err(code) }
}

/// # Safety
///
/// The program is live, and the two functions describe the same output of it.
unsafe fn fetch(
    program: Program,
    (get_size, get_bytes): (GetSize, GetBytes),
) -> std::result::Result<Vec<u8>, Code> {
    let mut size = 0;
    // SAFETY: the program is live.
    succeeded(unsafe { get_size(program, &mut size) })?;
    let mut bytes = vec![0u8; size];
    // SAFETY: `bytes` has the size that NVRTC asked for.
    succeeded(unsafe { get_bytes(program, bytes.as_mut_ptr().cast()) })?;
    Ok(bytes)
}
