//! The code that a kernel becomes, as text.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use crate::flow::Kernel;
use crate::{Error, ErrorKind, Result};

/// A form that a kernel takes on its way to a place.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Language {
    /// Warploom's own IR, after its passes. Prints and parses as `ir`.
    Ir,
    /// What NVRTC is given. Prints and parses as `cuda`.
    Cuda,
    /// What the CPU's JIT gives LLVM. Prints and parses as `llvm`.
    Llvm,
    /// What wgpu is given, on a typical adapter. It needs this crate's `wgpu` feature. Prints and
    /// parses as `wgsl`.
    Wgsl,
}

/// A kernel as a context has built it, for one set of generic arguments and one shape of block.
/// It comes from [`Context::kernels`](crate::Context::kernels).
#[derive(Clone)]
pub struct BuiltKernel(pub(crate) Arc<Kernel>);

impl BuiltKernel {
    /// The name of its function.
    #[must_use]
    pub fn name(&self) -> &str {
        &self.0.ir.name
    }

    /// Its code, for people to read: the text may change in any release. Every language is
    /// available on every place.
    #[must_use]
    pub fn source(&self, language: Language) -> String {
        language.show(&self.0.ir)
    }
}

impl fmt::Debug for BuiltKernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "BuiltKernel({})", self.name())
    }
}

impl Language {
    pub(crate) fn show(self, kernel: &warploom_ir::Kernel) -> String {
        match self {
            Self::Ir => kernel.to_string(),
            Self::Cuda => warploom_cuda::source(kernel),
            Self::Llvm => warploom_cpu::source(kernel),
            Self::Wgsl => crate::wgpu::source(kernel),
        }
    }
}

impl fmt::Display for Language {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Ir => "ir",
            Self::Cuda => "cuda",
            Self::Llvm => "llvm",
            Self::Wgsl => "wgsl",
        })
    }
}

impl FromStr for Language {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name.trim() {
            "ir" => Ok(Self::Ir),
            "cuda" => Ok(Self::Cuda),
            "llvm" => Ok(Self::Llvm),
            "wgsl" => Ok(Self::Wgsl),
            other => {
                let message = format!(
                    "unknown language `{}`; use `ir`, `cuda`, `llvm` or `wgsl`",
                    other.escape_debug()
                );
                Err(Error::new(ErrorKind::InvalidInput, message))
            }
        }
    }
}
