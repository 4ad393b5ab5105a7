//! The dispatch on each kind of expression, and the simplest kinds.

use proc_macro2::TokenStream;
use quote::quote;
use syn::spanned::Spanned;
use syn::{Expr, Result, UnOp};

use super::constants::widen_literal;
use super::{Node, Translator, Usage, member_name, names, node, optional, require, unsupported};

impl Translator {
    pub(super) fn value(&mut self, expr: &mut Expr) -> Result<Node> {
        self.expr(expr, Usage::Value)
    }

    pub(super) fn place(&mut self, expr: &mut Expr) -> Result<Node> {
        self.expr(expr, Usage::Place)
    }

    pub(super) fn values<'e>(
        &mut self,
        exprs: impl IntoIterator<Item = &'e mut Expr>,
    ) -> Result<Vec<Node>> {
        exprs.into_iter().map(|expr| self.value(expr)).collect()
    }

    /// An `Option<&Expr>` node.
    pub(super) fn optional_value(&mut self, expr: Option<&mut Expr>) -> Result<TokenStream> {
        let value = expr.map(|expr| self.value(expr)).transpose()?;
        Ok(optional(value.map(|value| quote!(&#value))))
    }

    fn expr(&mut self, expr: &mut Expr, usage: Usage) -> Result<Node> {
        let span = expr.span();
        if let Expr::Path(path) = expr
            && let Some(variable) = self.names.use_variable(&path.path)
        {
            if path.path.is_ident("self") {
                path.path = names::self_in_copy().into();
            }
            return Ok(node(span, quote!(Variable(#variable))));
        }
        if let Some(kind) = self.construction(expr)? {
            return Ok(node(span, kind));
        }
        if self.is_constant(expr) {
            let leaf = self.constant(expr);
            return Ok(node(span, quote!(Constant(#leaf))));
        }
        let kind = match expr {
            Expr::Paren(inner) => return self.expr(&mut inner.expr, usage),
            Expr::Macro(invocation) => {
                let invocation = invocation.mac.clone();
                return self.invocation(&invocation, expr);
            }
            Expr::Tuple(_) | Expr::Array(_) | Expr::Repeat(_) | Expr::Range(_) => {
                self.sequence(expr)?
            }
            Expr::Unary(unary) if matches!(unary.op, UnOp::Deref(_)) => {
                let pointer = self.place(&mut unary.expr)?;
                if usage == Usage::Value {
                    require(expr, "copy");
                }
                quote!(Deref(&#pointer))
            }
            Expr::Unary(unary) => self.unary(unary)?,
            Expr::Binary(binary) => self.binary(binary)?,
            Expr::Index(index) => self.index(index)?,
            Expr::Cast(cast) => {
                widen_literal(&mut cast.expr, &cast.ty);
                let (operand, layout) = (self.value(&mut cast.expr)?, self.layout(expr));
                quote!(Cast(&#operand, #layout))
            }
            Expr::Assign(assign) => {
                let value = self.value(&mut assign.right)?;
                require(&mut assign.right, "assignable");
                let target = self.assignee(&mut assign.left)?;
                quote!(Assign(&#target, &#value))
            }
            Expr::Reference(reference) => {
                let place = self.place(&mut reference.expr)?;
                match reference.mutability {
                    Some(_) => quote!(Borrow(&#place, Access::Mutable)),
                    None => quote!(Borrow(&#place, Access::Shared)),
                }
            }
            Expr::Field(field) => {
                let (base, name) = (self.place(&mut field.base)?, member_name(&field.member));
                quote!(Field(&#base, #name))
            }
            Expr::Call(_) | Expr::MethodCall(_) => self.call(expr)?,
            Expr::Closure(closure) => self.closure(closure)?,
            Expr::Try(attempt) => self.question_mark(attempt)?,
            Expr::Unsafe(block) => return self.block(&mut block.block),
            Expr::Block(block) if block.label.is_none() => return self.block(&mut block.block),
            Expr::Block(_) | Expr::If(_) | Expr::Match(_) | Expr::Let(_) => self.branching(expr)?,
            Expr::Loop(_) | Expr::While(_) | Expr::ForLoop(_) => self.looping(expr)?,
            Expr::Break(_) | Expr::Continue(_) | Expr::Return(_) => self.jump(expr)?,
            _ => return refuse(expr),
        };
        Ok(node(span, kind))
    }

    /// What stands on the left of `=`.
    fn assignee(&mut self, expr: &mut Expr) -> Result<Node> {
        Ok(match expr {
            Expr::Paren(inner) => self.assignee(&mut inner.expr)?,
            Expr::Infer(_) => quote!(Assignee::Nothing),
            Expr::Tuple(syn::ExprTuple { elems, .. })
            | Expr::Array(syn::ExprArray { elems, .. }) => {
                let parts = elems.iter_mut().map(|part| self.assignee(part));
                let parts = parts.collect::<Result<Vec<_>>>()?;
                quote!(Assignee::Parts(&[#(#parts),*]))
            }
            Expr::Struct(_) | Expr::Call(_) | Expr::Range(_) => {
                return unsupported(expr, "this pattern in an assignment", "write a `let`");
            }
            _ => {
                let place = self.place(expr)?;
                quote!(Assignee::Place(#place))
            }
        })
    }
}

fn refuse<T>(expr: &Expr) -> Result<T> {
    let (what, advice) = match expr {
        Expr::RawAddr(_) => ("a raw pointer", "use a slice and an index"),
        Expr::Async(_) | Expr::Await(_) => ("`async`", "a launch is asynchronous already"),
        _ => (
            "this expression",
            "compute it on the host and pass the value",
        ),
    };
    unsupported(expr, what, advice)
}
