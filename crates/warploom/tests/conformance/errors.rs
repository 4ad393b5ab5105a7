//! Checks on what an error says.

use std::fmt::Debug;

use warploom::{ErrorKind, Result};

/// A fault's message after its location, which must be the line of the caller's file that ends
/// with `// {mark}`.
macro_rules! fault {
    ($result:expr, $kernel:expr, $mark:expr) => {{
        let source = include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/../../", file!()));
        let line = crate::errors::marked_line(source, $mark);
        crate::errors::fault_at($result, $kernel, file!(), line)
    }};
}

#[track_caller]
pub fn marked_line(source: &str, mark: &str) -> usize {
    let ending = format!("// {mark}");
    let position = source.lines().position(|line| line.ends_with(&ending));
    1 + position.expect("a line has the mark")
}

#[track_caller]
pub fn fault_at<T: Debug>(result: Result<T>, kernel: &str, file: &str, line: usize) -> String {
    let error = result.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Fault, "{error}");
    let (message, heading) = (
        error.to_string(),
        format!("kernel `{kernel}` failed at {file}:{line}:"),
    );
    let Some(rest) = message.strip_prefix(&heading) else {
        panic!("expected {heading}, but: {message}");
    };
    rest.split_once(": ").unwrap().1.to_owned()
}

#[track_caller]
pub fn assert_refused<T: Debug>(result: Result<T>, kind: ErrorKind, expected: &str) {
    let error = result.unwrap_err();
    assert!(error.to_string().contains(expected), "{error}");
    assert_eq!(error.kind(), kind);
}
