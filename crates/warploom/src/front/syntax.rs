//! A function's syntax, as the macros write it into a `static`.
//!
//! rustc has checked the function, so a tree is well typed though it holds no types. Variables and
//! labels are resolved to numbers; fields and variants go by name.

#![allow(missing_docs, reason = "each node is the Rust syntax of that name")]

pub use warploom_ir::Stream;

/// An index into the function's leaves.
pub type LeafId = usize;
/// An index into [`Function::variables`].
pub type VariableId = usize;
/// A loop or labelled block, as the number of others that lie outside it.
pub type TargetId = usize;

type Child = &'static Expr;
type Name = &'static str;

#[derive(Debug)]
pub struct Function {
    pub name: Name,
    pub module: &'static str,
    pub file: &'static str,
    /// Its own, and those of its closures.
    pub variables: &'static [Variable],
    pub body: Body,
}

impl Function {
    /// Whether it is Warploom's own.
    pub(crate) fn is_in_library(&self) -> bool {
        self.module.starts_with("warploom::")
    }
}

#[derive(Debug)]
pub struct Variable {
    pub name: Name,
    pub is_mutable: bool,
}

/// Of a function or a closure.
#[derive(Debug)]
pub struct Body {
    pub parameters: &'static [Pattern],
    pub has_return: bool,
    pub expr: Expr,
}

#[derive(Debug)]
pub struct Expr {
    pub line: u32,
    pub column: u32,
    pub kind: Kind,
}

#[derive(Debug)]
pub enum Kind {
    Constant(LeafId),
    Variable(VariableId),
    Tuple(&'static [Expr]),
    Array(&'static [Expr]),
    /// `[element; N]`, and its layout.
    Repeat(Child, LeafId),
    Range(Option<Child>, Option<Child>, End),
    /// A struct, or the variant `name` of an enum.
    Construct {
        name: Name,
        fields: &'static [(Name, Expr)],
        base: Option<Child>,
        layout: LeafId,
    },
    /// With the variables that it captures by `move`.
    Closure(&'static Body, &'static [VariableId]),

    /// A function, or an arithmetic operator.
    Call(LeafId, &'static [Expr]),
    Method(LeafId, Child, &'static [Expr]),
    /// A call of a closure.
    Apply(Child, &'static [Expr]),
    /// With the `eq` or `partial_cmp` of the sides' type.
    Compare(Comparison, LeafId, Child, Child),
    And(Child, Child),
    Or(Child, Child),
    Cast(Child, LeafId),

    Assign(&'static Assignee, Child),
    /// `place op= value`.
    Update {
        place: Child,
        value: Child,
        callee: LeafId,
        is_primitive: LeafId,
    },
    Borrow(Child, Access),
    Deref(Child),
    Field(Child, Name),
    /// `base[index]`, with the text of `base`, and its `index` and `index_mut`.
    Index {
        base: Child,
        index: Child,
        name: Name,
        shared: LeafId,
        mutable: LeafId,
    },

    /// `let pattern = value else { .. };`.
    Let(&'static Pattern, Child, Option<Child>),
    /// `let pattern;`, and its layout.
    Declare(&'static Pattern, LeafId),
    /// `let pattern = value`, in the condition of an `If` or `While`.
    Matches(&'static Pattern, Child),
    Block(&'static [Expr], Option<Child>),
    Labelled(Child),
    If(Child, Child, Option<Child>),
    Match(Child, &'static [Arm]),
    Loop(Child),
    While(Child, Child),
    For(&'static Pattern, Child, Child),
    Break(TargetId, Option<Child>),
    Continue(TargetId),
    Return(Option<Child>),
    /// `operand?`, with the layout of the body's result, and the `from` for the error.
    Try {
        operand: Child,
        layout: LeafId,
        convert: LeafId,
    },

    /// With the condition's text.
    Assert(Child, &'static str, Option<&'static Message>),
    /// With what the kind of panic says.
    Panic(&'static str, Option<&'static Message>),
    /// With the line ending.
    Print(Stream, Option<&'static Message>, &'static str),
}

/// How code gets at a place, from the least demanding way to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    Copy,
    Shared,
    Mutable,
}

/// Whether a range holds its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    Excluded,
    Included,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
}

/// The left side of `=`.
#[derive(Debug)]
pub enum Assignee {
    Nothing,
    Place(Expr),
    Parts(&'static [Assignee]),
}

#[derive(Debug)]
pub struct Arm {
    pub pattern: Pattern,
    pub guard: Option<Child>,
    pub body: Expr,
}

#[derive(Debug)]
pub enum Pattern {
    Any,
    /// `variable @ inner`. With no `ref` or `mut`, it binds in the default mode.
    Bind {
        variable: VariableId,
        by: Option<Access>,
        inner: &'static Pattern,
    },
    Equals(LeafId),
    Between(Option<LeafId>, Option<LeafId>, End),
    Deref(&'static Pattern),
    Sequence(Sequence),
    Fields(&'static [(Name, Pattern)]),
    /// A variant or a struct, and the pattern for its fields.
    Variant(Name, &'static Pattern),
    Or(&'static [Pattern]),
}

/// The pattern of a tuple, an array or a slice.
#[derive(Debug)]
pub struct Sequence {
    pub parts: &'static [Pattern],
    /// The position of the part that is `..` or `name @ ..`.
    pub rest: Option<usize>,
}

/// The arguments of a format string, and the leaf that formats them on the host.
#[derive(Debug)]
pub struct Message {
    pub values: &'static [Expr],
    pub format: LeafId,
}
