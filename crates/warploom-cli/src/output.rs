//! Standard output, and the wording of amounts.

use std::fmt::Display;
use std::io::{self, Write};

use anyhow::{Context, Result};
use bytesize::ByteSize;

/// Standard output, whose reader may leave early. The command then carries on, so that its effects
/// and its exit status are the same under `| head`.
pub struct Output;

impl Output {
    pub fn line(&mut self, text: impl Display) -> Result<()> {
        match writeln!(io::stdout(), "{text}") {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
            written => written.context("cannot write to standard output"),
        }
    }
}

/// Such as `1 worker` or `2 workers`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Such as `1.5 MiB`.
pub fn size(bytes: u64) -> impl Display {
    ByteSize(bytes).display().iec()
}
