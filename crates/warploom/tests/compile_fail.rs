//! What kernels lack is a compile error on the user's own line.
//!
//! The expected text is one release of rustc's. To move to another, change `RELEASE` and run this
//! with `TRYBUILD=overwrite`.

use std::process::Command;

use warploom_testkit::{Need, skip};

const RELEASE: &str = "rustc 1.95.";

#[test]
fn unsupported_rust_is_refused() {
    let rustc = std::env::var_os("RUSTC").unwrap_or_else(|| "rustc".into());
    let version = Command::new(rustc)
        .arg("--version")
        .output()
        .unwrap()
        .stdout;
    if !version.starts_with(RELEASE.as_bytes()) {
        return skip(Need::Rustc, format!("the errors are those of {RELEASE}x"));
    }
    trybuild::TestCases::new().compile_fail("tests/compile_fail/*.rs");
}
