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

/// Checks an error's kind and all its text, in which `<mark>` stands for a position on the line of
/// the caller's file that ends with `// {mark}`.
macro_rules! assert_says {
    ($result:expr, $kind:ident, $($expected:tt)+) => {{
        let source = include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/../../", file!()));
        let error = $result.map(drop).unwrap_err();
        let text = crate::errors::with_marks(&error.to_string(), file!(), source);
        assert_eq!(text, format!($($expected)+));
        assert_eq!(error.kind(), warploom::ErrorKind::$kind);
    }};
}

pub fn with_marks(message: &str, file: &str, source: &str) -> String {
    let mut pieces = message.split(file);
    let start = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(start, |text, piece| {
        let (line, rest) = piece[1..].split_once(':').expect("a line and a column");
        let code = source.lines().nth(line.parse::<usize>().unwrap() - 1);
        let mark = code.and_then(|code| code.rsplit_once("// "));
        let rest = rest.trim_start_matches(|c: char| c.is_ascii_digit());
        format!("{text}<{}>{rest}", mark.map_or(line, |(_, mark)| mark))
    })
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
