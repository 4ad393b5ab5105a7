//! Expressions that rustc evaluates outside the copy.

use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, ExprCall, Lit, LitFloat, LitInt, Stmt, Type, UnOp};

use super::{Translator, source_text, ungroup};

impl Translator {
    /// Whether an expression can be evaluated outside the function.
    pub(super) fn is_constant(&self, expr: &Expr) -> bool {
        match expr {
            Expr::Lit(_) | Expr::Const(_) => true,
            Expr::Path(path) => self.names.variable(&path.path).is_none(),
            // `-128i8` is one constant: its digits alone are out of range.
            Expr::Unary(unary) => matches!((unary.op, &*unary.expr), (UnOp::Neg(_), Expr::Lit(_))),
            Expr::Cast(cast) => !matches!(*cast.ty, Type::Infer(_)) && self.is_constant(&cast.expr),
            Expr::Paren(inner) => self.is_constant(&inner.expr),
            Expr::Macro(invocation) => {
                let names = ["cfg", "line", "file", "concat", "stringify"];
                names.iter().any(|name| invocation.mac.path.is_ident(name))
            }
            Expr::Call(call) => is_nullary_constant(call),
            _ => false,
        }
    }

    /// Moves a constant expression out of the copy, and returns its leaf.
    pub(super) fn constant(&mut self, expr: &mut Expr) -> usize {
        let span = expr.span();
        let variable = self.hoist(&expr, span);
        *expr = Expr::Verbatim(quote!(#variable));
        self.leaf(quote_spanned!(span=> ::warploom::__private::Leaf::constant(#variable)))
    }
}

/// `T::default()`, `size_of::<T>()` or `align_of::<T>()`.
fn is_nullary_constant(call: &ExprCall) -> bool {
    let Expr::Path(function) = &*call.func else {
        return false;
    };
    let is_associated = function.qself.is_some() || function.path.segments.len() > 1;
    let name = function.path.segments.last().map(|last| &last.ident);
    let is_known = |name: &syn::Ident| {
        is_associated && name == "default" || name == "size_of" || name == "align_of"
    };
    call.args.is_empty() && name.is_some_and(is_known)
}

/// rustc gives a bare literal under `as` the cast's type, which it would not do for the literal's
/// hoisted variable. A suffix wide enough for any such literal has the same effect.
pub(super) fn widen_literal(expr: &mut Expr, target: &Type) {
    match ungroup(expr) {
        Expr::Unary(unary) => widen_literal(&mut unary.expr, target),
        Expr::Block(block) => {
            if let Some(Stmt::Expr(tail, None)) = block.block.stmts.last_mut() {
                widen_literal(tail, target);
            }
        }
        Expr::Lit(literal) if literal.lit.suffix().is_empty() => match &mut literal.lit {
            Lit::Int(int) => {
                let signed = int.base10_parse::<i128>().is_ok_and(|n| n <= 1 << 63);
                let suffix = if signed { "i64" } else { "u64" };
                *int = LitInt::new(&format!("{}{suffix}", int.base10_digits()), int.span());
            }
            Lit::Float(float) if source_text(target) == "f32" => {
                *float = LitFloat::new(&format!("{}f32", float.base10_digits()), float.span());
            }
            _ => {}
        },
        _ => {}
    }
}
