//! CUDA C++ kernels that are launched straight through the driver, with nothing of Warploom's between.
//!
//! They include no headers, so NVRTC builds them and they need no toolkit.

mod actors;
mod gpu;
mod graph;
mod kernel;
mod nvrtc;
mod words;

pub use self::actors::{Echo, Launcher, Pipelines, Ring};
pub use self::gpu::{architecture, is_emulated};
pub use self::graph::Graph;
pub use self::kernel::{Job, ROWS};

#[cfg(test)]
mod tests {
    use warploom_cuda::{Nvrtc, Settings};
    use warploom_testkit::{Need, skip};

    use super::*;

    #[test]
    fn the_nvrtc_that_warploom_opened_compiles_the_kernels() {
        let settings = Settings {
            nvrtc: std::env::var_os("WARPLOOM_NVRTC").map(Into::into),
            ..Settings::default()
        };
        match Nvrtc::open(&settings) {
            Ok(_open) => {
                for source in [words::SOURCE, graph::SOURCE, kernel::SOURCE] {
                    assert!(!nvrtc::compile(source, 90, 13).unwrap().is_empty());
                }
                let error = nvrtc::compile("int x = undeclared;", 90, 13).unwrap_err();
                assert!(error.to_string().contains("undeclared"), "{error}");
            }
            Err(why) => skip(Need::Nvrtc, why),
        }
    }
}
