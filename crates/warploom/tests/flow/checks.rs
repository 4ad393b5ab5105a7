//! Assertions that many topics share.

use warploom::{Context, ErrorKind, Result};

use crate::cases::Case;

#[track_caller]
pub fn assert_error<T>(result: Result<T>, kind: ErrorKind, message: &str) {
    let error = result.map(drop).expect_err(message);
    assert_eq!((error.kind(), &*error.to_string()), (kind, message));
}

#[track_caller]
pub fn assert_invalid<T>(result: Result<T>, message: &str) {
    assert_error(result, ErrorKind::InvalidInput, message);
}

/// For a message with `…` in place of what depends on a source line, an address or a driver.
#[track_caller]
pub fn assert_error_like<T>(result: Result<T>, kind: ErrorKind, pattern: &str) {
    let error = result.map(drop).expect_err(pattern);
    assert_like(&error.to_string(), pattern);
    assert_eq!(error.kind(), kind, "{error}");
}

#[track_caller]
pub fn assert_like(text: &str, pattern: &str) {
    let (start, end) = pattern.split_once('…').expect("a pattern has a gap");
    let is_like = (text.strip_prefix(start)).is_some_and(|rest| rest.ends_with(end));
    assert!(is_like, "expected: {pattern}\n   found: {text}");
}

/// What the fault of [`fail`](crate::kernels::fail) says.
pub fn fault(code: u32) -> String {
    format!(
        "kernel `fail` failed at crates/warploom/tests/flow/kernels.rs:…: panicked: code {code}, \
         in the thread for index 0"
    )
}

#[track_caller]
pub fn assert_fault<T>(result: Result<T>, code: u32) {
    assert_error_like(result, ErrorKind::Fault, &fault(code));
}

/// Checks all the bytes that have been uploaded and downloaded. The CPU moves none.
#[track_caller]
pub fn assert_moved(case: &Case, ctx: &Context, expected: [u64; 2]) {
    ctx.finish().unwrap();
    let counters = ctx.counters();
    assert_eq!(
        [counters.bytes_uploaded, counters.bytes_downloaded],
        expected.map(|bytes| bytes * u64::from(case.has_own_memory()))
    );
}

/// How many graphs have been built, updated and reused.
pub fn graph_counts(ctx: &Context) -> [u64; 3] {
    ctx.finish().unwrap();
    let all = ctx.counters();
    [all.graphs_built, all.graphs_updated, all.graphs_reused]
}
