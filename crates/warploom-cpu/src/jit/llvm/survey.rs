//! Says which libLLVM the JIT uses.

use std::path::PathBuf;

use warploom_hal::Result;

use super::{Llvm, find};
use crate::Settings;

/// A libLLVM that has opened, and has compiled a function.
#[derive(Clone, Debug)]
pub struct LlvmLibrary {
    /// Its file.
    pub path: PathBuf,
    /// Such as `22.1.2`.
    pub version: String,
}

impl LlvmLibrary {
    /// The one that the JIT opens with these settings.
    pub fn find(settings: &Settings) -> Result<Self> {
        let llvm = Llvm::open(settings)?;
        let version = match llvm.api.LLVMGetVersion {
            Some(get_version) => {
                let (mut major, mut minor, mut patch) = (0, 0, 0);
                // SAFETY: the library stays open, and this only writes the three numbers.
                unsafe { get_version(&raw mut major, &raw mut minor, &raw mut patch) };
                format!("{major}.{minor}.{patch}")
            }
            // Each later release has the function.
            None => find::OLDEST_VERSION.to_string(),
        };
        let path = llvm.path.clone();
        Ok(Self { path, version })
    }
}
