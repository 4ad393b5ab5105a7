//! Numbered lines of text, in bounded memory.

use std::borrow::Cow;
use std::io::{BufRead, BufReader, Read};

use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};

use crate::error::{Cause, ReadError};

/// Far beyond the format's own limit of 1,024, but a stream with no line ends cannot fill memory.
const MAX_LINE_BYTES: usize = 1 << 20;
const GZIP_MAGIC: &[u8] = b"\x1f\x8b";

pub(super) struct Line<'a> {
    pub number: u64,
    /// Bytes that are not UTF-8, which old comments have, are replaced.
    pub text: Cow<'a, str>,
    /// Whether the file stops in this line, with no line end.
    pub unterminated: bool,
}

impl Line<'_> {
    /// The words before any comment.
    pub fn fields(&self) -> impl Iterator<Item = &str> {
        let end = self.text.find('%').unwrap_or(self.text.len());
        self.text[..end].split_whitespace()
    }
}

pub(super) struct Lines<R> {
    input: BufReader<DecodeReaderBytes<R, Vec<u8>>>,
    bytes: Vec<u8>,
    count: u64,
}

impl<R: Read> Lines<R> {
    pub fn new(input: R) -> Self {
        // This drops a byte-order mark, and turns UTF-16 that has one into UTF-8.
        let decoded = DecodeReaderBytesBuilder::new().build(input);
        Self {
            input: BufReader::new(decoded),
            bytes: Vec::new(),
            count: 0,
        }
    }

    /// The number of the last line read.
    pub fn count(&self) -> u64 {
        self.count
    }

    /// The next line, which ends in LF, CRLF or CR.
    pub fn next(&mut self) -> Result<Option<Line<'_>>, ReadError> {
        self.bytes.clear();
        let ending = self.read_to_line_end()?;
        if ending.is_none() && self.bytes.is_empty() {
            return Ok(None);
        }
        if ending == Some(b'\r') && self.input.fill_buf().map_err(Cause::Io)?.starts_with(b"\n") {
            self.input.consume(1);
        }
        self.count += 1;
        if self.count == 1 && self.bytes.starts_with(GZIP_MAGIC) {
            return Err(Cause::Gzip.into());
        }
        Ok(Some(Line {
            number: self.count,
            text: String::from_utf8_lossy(&self.bytes),
            unterminated: ending.is_none(),
        }))
    }

    /// Moves a line into `bytes`, and returns the byte that ended it.
    fn read_to_line_end(&mut self) -> Result<Option<u8>, ReadError> {
        while self.bytes.len() <= MAX_LINE_BYTES {
            let available = self.input.fill_buf().map_err(Cause::Io)?;
            let end = available
                .iter()
                .position(|byte| matches!(byte, b'\n' | b'\r'));
            let length = end.unwrap_or(available.len());
            let ending = available.get(length).copied();
            self.bytes.extend_from_slice(&available[..length]);
            self.input.consume(length + usize::from(ending.is_some()));
            if ending.is_some() || length == 0 {
                return Ok(ending);
            }
        }
        Err(Cause::LongLine(MAX_LINE_BYTES).at(self.count + 1))
    }
}
