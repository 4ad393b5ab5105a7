//! The host's side of a kernel's `println!`.

use std::io::{self, Write};
use std::panic::{self, AssertUnwindSafe};

use warploom_ir::{PrintSite, Stream};

/// Writes one thread's text, in one piece.
pub fn print(site: &PrintSite, block: u64, thread: u32, values: &[u64]) {
    // Formatting runs the user's code, and the caller may be a worker that others wait for.
    let describe = AssertUnwindSafe(|| site.message.describe(block, thread, values));
    let Ok(text) = panic::catch_unwind(describe) else {
        return;
    };
    // A closed stream is no reason to fail a task.
    let _ = match site.stream {
        Stream::Stdout => io::stdout().write_all(text.as_bytes()),
        Stream::Stderr => io::stderr().write_all(text.as_bytes()),
    };
}
