//! What kernels lack is a compile error on the user's own line.
//!
//! The expected text is rustc's, so a new compiler may reword it: `TRYBUILD=overwrite` renews it.

#[test]
fn unsupported_rust_is_refused() {
    trybuild::TestCases::new().compile_fail("tests/compile_fail/*.rs");
}
