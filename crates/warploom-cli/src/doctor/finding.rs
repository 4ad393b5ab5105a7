//! What a check found, and how the report shows it.

use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};
use textwrap::{Options, WordSplitter};

const WIDTH: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Verdict {
    Ok,
    /// It is optional, and not there.
    Missing,
    /// It has no effect.
    Unused,
    Failed,
}

impl Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Ok => "ok",
            Self::Missing => "missing",
            Self::Unused => "unused",
            Self::Failed => "FAILED",
        })
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Finding {
    pub verdict: Verdict,
    pub lines: Vec<String>,
    /// The names of the places that it has brought to light.
    pub places: Vec<String>,
}

impl Finding {
    pub fn new(verdict: Verdict, line: impl Display) -> Self {
        Self {
            verdict,
            lines: vec![line.to_string()],
            places: Vec::new(),
        }
    }

    /// Adds a line.
    pub fn and(mut self, line: impl Display) -> Self {
        self.lines.push(line.to_string());
        self
    }

    pub fn render(&self, subject: &str) -> String {
        let label = format!("  {:<7}  {subject:<10}  ", self.verdict);
        let margin = " ".repeat(label.chars().count());
        // A path must stay whole, to be copied.
        let options = Options::new(WIDTH)
            .break_words(false)
            .word_splitter(WordSplitter::NoHyphenation)
            .initial_indent(&label)
            .subsequent_indent(&margin);
        textwrap::fill(&self.lines.join("\n"), options)
    }
}
