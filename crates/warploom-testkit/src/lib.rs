//! What Warploom's tests do when the machine lacks something: say so, or fail if told to.

mod hooked;

use std::fmt::Display;
use std::io::Write;
use std::sync::Mutex;

pub use hooked::{Hook, Hooked};

/// Something that a test needs and a machine may lack.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    /// The JIT, and so libLLVM.
    Cpu,
    /// The interpreter.
    CpuInterp,
    /// NVRTC, with or without a GPU.
    Nvrtc,
    /// A CUDA device.
    Cuda,
    /// cuBLAS, where there is a CUDA device.
    Cublas,
    /// A wgpu adapter, which may be a software one.
    Wgpu,
    /// The folder of real matrices.
    Data,
    /// The release of rustc whose messages the tests expect.
    Rustc,
    /// Oclgrind, which the checker is measured against.
    Oclgrind,
    /// PoCL, which the JIT is measured against.
    Pocl,
}

impl Need {
    const ALL: [Self; 10] = [
        Self::Cpu,
        Self::CpuInterp,
        Self::Nvrtc,
        Self::Cuda,
        Self::Cublas,
        Self::Wgpu,
        Self::Data,
        Self::Rustc,
        Self::Oclgrind,
        Self::Pocl,
    ];

    /// Its name in `WARPLOOM_REQUIRE`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Cpu => "cpu",
            Self::CpuInterp => "cpu-interp",
            Self::Nvrtc => "nvrtc",
            Self::Cuda => "cuda",
            Self::Cublas => "cublas",
            Self::Wgpu => "wgpu",
            Self::Data => "data",
            Self::Rustc => "rustc",
            Self::Oclgrind => "oclgrind",
            Self::Pocl => "pocl",
        }
    }

    fn is_in(self, list: &str) -> bool {
        let names = list.split(',').map(str::trim).filter(|n| !n.is_empty());
        let parse = |name| {
            let known = Self::ALL.into_iter().find(|need| need.name() == name);
            let all = Self::ALL.map(Self::name).join(", ");
            known.unwrap_or_else(|| panic!("WARPLOOM_REQUIRE names `{name}`; use any of {all}"))
        };
        names.map(parse).collect::<Vec<_>>().contains(&self)
    }
}

/// Says, once for each need, that tests are being skipped for want of it.
///
/// # Panics
///
/// If `WARPLOOM_REQUIRE` lists the need, or a name that is no need.
pub fn skip(need: Need, why: impl Display) {
    static REPORTED: Mutex<Vec<Need>> = Mutex::new(Vec::new());

    let name = need.name();
    let required = std::env::var("WARPLOOM_REQUIRE").unwrap_or_default();
    assert!(
        !need.is_in(&required),
        "WARPLOOM_REQUIRE lists `{name}`, which is missing: {why}"
    );
    let mut reported = REPORTED.lock().unwrap_or_else(|poison| poison.into_inner());
    if !reported.contains(&need) {
        reported.push(need);
        // The test harness captures `eprintln!`, but not this.
        let _ = writeln!(std::io::stderr(), "skipped {name}: {why}");
    }
}

#[cfg(test)]
mod tests {
    use super::Need;

    #[test]
    fn a_list_requires_exactly_its_names() {
        assert!(Need::Nvrtc.is_in("cpu-interp, nvrtc"));
        assert!(!Need::Cpu.is_in("cpu-interp, nvrtc"));
        assert!(!Need::Cpu.is_in(""));
    }

    #[test]
    #[should_panic(expected = "names `cdua`")]
    fn a_misspelt_name_is_refused() {
        Need::Cpu.is_in("cpu,cdua");
    }
}
