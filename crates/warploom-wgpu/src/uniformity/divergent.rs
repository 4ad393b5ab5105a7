//! What a failed proof reports.

use std::fmt;

use naga::Span;

/// A statement that the threads of a workgroup must run alike, and may not.
#[derive(Clone, Debug)]
pub(crate) struct Divergent {
    /// Where the statement is in the shader's text.
    pub span: Span,
    pub(super) rule: Rule,
}

/// Why something must be uniform.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Rule {
    Barrier,
    UniformLoad,
    UniformLoadAddress,
    Call,
    /// Holds the argument's index.
    Argument(usize),
}

impl fmt::Display for Divergent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SOME: &str = "may be reached by only some threads of a workgroup";
        const DIFFERS: &str = "may differ between the threads of a workgroup";
        match self.rule {
            Rule::Barrier => write!(f, "a barrier {SOME}"),
            Rule::UniformLoad => write!(f, "a `workgroupUniformLoad` {SOME}"),
            Rule::UniformLoadAddress => {
                write!(f, "the address of a `workgroupUniformLoad` {DIFFERS}")
            }
            Rule::Call => write!(f, "a call that leads to a barrier {SOME}"),
            Rule::Argument(index) => write!(
                f,
                "a barrier depends on argument {} of a call, which {DIFFERS}",
                index + 1
            ),
        }
    }
}

impl std::error::Error for Divergent {}
