//! A function's syntax, as the macros write it into a `static`.
//!
//! rustc has checked the function, so a tree is well typed though it holds no types. Names are
//! resolved to numbers.

#![allow(missing_docs, reason = "each node is the Rust syntax of that name")]

pub use warploom_ir::{BinaryOp, UnaryOp};

/// An index into the function's leaves.
pub type LeafId = usize;
/// An index into [`Function::variables`].
pub type VariableId = usize;
/// A loop or labelled block, as the number of others that lie outside it.
pub type TargetId = usize;
/// The leaf of the layout in which an expression's paths meet, if its value is used.
pub type Join = Option<LeafId>;

type Child = &'static Expr;

#[derive(Debug)]
pub struct Function {
    pub name: &'static str,
    pub file: &'static str,
    pub variables: &'static [&'static str],
    pub parameters: &'static [Pattern],
    pub has_return: bool,
    pub result: Join,
    pub body: Expr,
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
    /// A tuple or an array.
    Tuple(&'static [Expr]),
    /// `[element; N]`, and its layout.
    Repeat(Child, LeafId),
    /// A variant, its payload, and the layout of its enum.
    Variant(Variant, &'static [Expr], LeafId),
    Unary(UnaryOp, Child),
    Binary(BinaryOp, Child, Child),
    Compare(Comparison, Child, Child),
    And(Child, Child),
    Or(Child, Child),
    Cast(Child, LeafId),
    Assign(Child, Child),
    /// `place op= value`, and a constant that says whether the operator is the built-in one.
    Update(Child, BinaryOp, Child, LeafId),
    Borrow(Child),
    Deref(Child),
    Field(Child, usize),
    /// `base[index]`, and the text of `base`.
    Index(Child, Child, &'static str),
    /// `base[range]`, and the text of `base`.
    SubSlice(Child, Range, &'static str),
    /// A function or a method, whose receiver is its first argument.
    Call(LeafId, &'static [Expr]),
    /// `let pattern = value else { .. };`.
    Let(&'static Pattern, Child, Option<Child>),
    /// `let variable;`, and its layout.
    Declare(VariableId, LeafId),
    /// `let pattern = value`, as the condition of an `If` or `While`.
    Matches(&'static Pattern, Child),
    Block(&'static [Expr], Option<Child>),
    Labelled(Child, Join),
    If(Child, Child, Child, Join),
    Match(Child, &'static [Arm], Join),
    Loop(Child, Join),
    While(Child, Child),
    For(&'static Pattern, &'static Iteration, Child),
    Break(TargetId, Option<Child>),
    Continue(TargetId),
    Return(Option<Child>),
    Assert(Child, &'static [Piece]),
    Panic(&'static [Piece]),
}

#[derive(Clone, Copy, Debug)]
pub enum Comparison {
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
}

#[derive(Clone, Copy, Debug)]
pub enum Variant {
    None,
    Some,
    Ok,
    Err,
}

#[derive(Debug)]
pub struct Range {
    pub start: Option<Child>,
    pub end: Option<Child>,
    pub inclusive: bool,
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
    /// `variable @ inner`.
    Bind {
        variable: VariableId,
        mutable: bool,
        inner: &'static Pattern,
    },
    Equals(LeafId),
    Between {
        start: Option<LeafId>,
        end: Option<LeafId>,
        inclusive: bool,
    },
    Deref(&'static Pattern),
    /// A tuple, an array or a slice.
    Tuple(&'static [Pattern]),
    Variant(Variant, &'static [Pattern]),
    Or(&'static [Pattern]),
}

/// What a `for` walks.
#[derive(Debug)]
pub struct Iteration {
    pub source: Source,
    /// In the order that they are applied.
    pub adaptors: &'static [Adaptor],
}

#[derive(Debug)]
pub enum Source {
    /// A range with both ends.
    Range(Range),
    /// An array, or a reference to an array or a slice.
    Elements(Child),
}

#[derive(Debug)]
pub enum Adaptor {
    Rev,
    StepBy(Child),
    Enumerate,
}

/// A part of the message of an `assert!` or `panic!`.
#[derive(Debug)]
pub enum Piece {
    Text(&'static str),
    Value(Expr),
}
