//! Indented lines of WGSL, with comments that point back at the Rust source.

use std::iter::repeat_n;

use warploom_ir::Location;

#[derive(Default)]
pub(super) struct Writer {
    text: String,
    depth: usize,
    marked: (&'static str, u32),
}

impl Writer {
    /// For the body of a function.
    pub fn indented() -> Self {
        Self {
            depth: 1,
            ..Self::default()
        }
    }

    pub fn line(&mut self, line: impl AsRef<str>) {
        self.text.extend(repeat_n("    ", self.depth));
        self.text.extend([line.as_ref(), "\n"]);
    }

    /// Writes several lines, which keep their indentation relative to the first.
    pub fn lines(&mut self, text: impl AsRef<str>) {
        let lines = (text.as_ref().lines()).filter(|line| !line.trim().is_empty());
        let margin = |line: &str| line.len() - line.trim_start().len();
        let least = lines.clone().map(margin).min().unwrap_or(0);
        lines.for_each(|line| self.line(&line[least..]));
    }

    /// Writes `head {`, and indents the lines after it.
    pub fn open(&mut self, head: impl AsRef<str>) {
        self.line(format!("{} {{", head.as_ref()));
        self.depth += 1;
    }

    /// Ends what [`Self::open`] began.
    pub fn close(&mut self) {
        self.close_with("}");
    }

    pub fn close_with(&mut self, line: &str) {
        self.depth -= 1;
        self.line(line);
    }

    /// Ends one arm of an `if`, and begins the next.
    pub fn otherwise(&mut self, head: &str) {
        self.depth -= 1;
        self.open(format!("}} {head}"));
    }

    /// Says where the next lines come from, unless it has been said.
    pub fn mark(&mut self, Location { file, line, .. }: Location) {
        if line != 0 && std::mem::replace(&mut self.marked, (file, line)) != (file, line) {
            self.line(format!("// {}:{line}", file.escape_default()));
        }
    }

    /// Writes text that has its own indentation.
    pub fn raw(&mut self, text: &str) {
        self.text += text;
    }

    pub fn finish(self) -> String {
        self.text
    }
}
