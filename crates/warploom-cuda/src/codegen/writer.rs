//! Indented lines of C++, with `#line` marks that point back at the Rust source.

use std::iter::repeat_n;

use warploom_ir::Location;

/// The greatest number that `#line` accepts.
const MAX_LINE: u32 = i32::MAX as u32;

pub(super) struct Writer {
    text: String,
    depth: usize,
    /// The file that the compiler believes the next line to be in, if we have named one.
    file: Option<&'static str>,
    /// The number that the compiler would give the next line.
    line: u32,
}

impl Writer {
    pub fn new(text: String) -> Self {
        Self {
            text,
            depth: 0,
            file: None,
            line: 0,
        }
    }

    pub fn line(&mut self, line: impl AsRef<str>) {
        self.text.extend(repeat_n("    ", self.depth));
        self.text.extend([line.as_ref(), "\n"]);
        self.line = self.line.saturating_add(1);
    }

    /// Writes a line and indents those after it.
    pub fn open(&mut self, line: impl AsRef<str>) {
        self.line(line);
        self.depth += 1;
    }

    /// Ends what [`Self::open`] began.
    pub fn close(&mut self, line: &str) {
        self.depth -= 1;
        self.line(line);
    }

    /// Writes a line such as `} else {`.
    pub fn reopen(&mut self, line: &str) {
        self.close(line);
        self.depth += 1;
    }

    /// Attributes the next line to `location`.
    pub fn mark(&mut self, Location { file, line, .. }: Location) {
        let same_file = self.file == Some(file);
        if !(1..=MAX_LINE).contains(&line) || (same_file && self.line == line) {
            return;
        }
        self.text += &if same_file {
            format!("#line {line}\n")
        } else {
            format!("#line {line} \"{}\"\n", harmless_path(file))
        };
        (self.file, self.line) = (Some(file), line);
    }

    pub fn finish(self) -> String {
        self.text
    }
}

fn harmless_path(path: &str) -> String {
    let harmless = |c: char| match c {
        '\\' => '/',
        _ if c.is_ascii_alphanumeric() || "/.-+:@ ".contains(c) => c,
        _ => '_',
    };
    // NVRTC 13.0 crashes on two paths that both end in a slash.
    let ending = (path.is_empty() || path.ends_with(['/', '\\'])).then_some('_');
    path.chars().map(harmless).chain(ending).collect()
}
