//! Where OpenCL's loader is, and what to do if PoCL is not behind it.

use std::env;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use super::client::{Method, Pocl};

const ADVICE: &str = "install it with `micromamba create --prefix PREFIX --channel conda-forge \
    pocl-cpu ocl-icd`, and set OCL_ICD_VENDORS=PREFIX/etc/OpenCL/vendors";

/// Why PoCL does not start, if it does not.
pub fn absence() -> Option<String> {
    static ABSENCE: LazyLock<Option<String>> = LazyLock::new(|| {
        let error = Pocl::start(Method::Loops).err()?;
        Some(format!("its peer is PoCL, but {error:#}; {ADVICE}"))
    });
    ABSENCE.clone()
}

/// The loader that was installed with the vendors' files, or else conda's. It goes before the system's.
pub fn preferred_loader() -> Option<PathBuf> {
    let of_vendors = env::var_os("OCL_ICD_VENDORS")
        .and_then(|vendors| Some(Path::new(&vendors).ancestors().nth(3)?.to_owned()));
    let of_conda = env::var_os("CONDA_PREFIX").map(PathBuf::from);
    (of_vendors.into_iter().chain(of_conda))
        .map(|prefix| prefix.join("lib/libOpenCL.so.1"))
        .find(|loader| loader.exists())
}
