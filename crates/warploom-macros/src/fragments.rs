//! Keeps the meaning of the `$expr` fragments that `macro_rules!` puts in a function.
//!
//! A fragment arrives inside invisible delimiters, which rustc ignores in a macro's output:
//! `x * $e` would come back as `x * 1 + 2`. Without them, syn prints real parentheses where the
//! tree needs them.

use quote::ToTokens;
use syn::punctuated::Punctuated;
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, Item, Macro, Stmt, Token};

use crate::matches::Matches;

pub fn unwrap(item: &mut Item) {
    Unwrap.visit_item_mut(item);
}

struct Unwrap;

impl VisitMut for Unwrap {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        visit_mut::visit_expr_mut(self, expr);
        if let Expr::Group(group) = expr {
            *expr = std::mem::replace(&mut group.expr, Expr::PLACEHOLDER);
        }
    }

    fn visit_stmt_mut(&mut self, stmt: &mut Stmt) {
        visit_mut::visit_stmt_mut(self, stmt);
        // A `$stmt` that holds a `let` parses as an expression.
        if let Stmt::Expr(Expr::Let(binding), _) = stmt {
            *stmt = syn::parse_quote!(#binding;);
        }
    }

    fn visit_macro_mut(&mut self, invocation: &mut Macro) {
        let parser = Punctuated::<Expr, Token![,]>::parse_terminated;
        if let Ok(mut arguments) = invocation.parse_body_with(parser) {
            arguments.iter_mut().for_each(|a| self.visit_expr_mut(a));
            invocation.tokens = arguments.into_token_stream();
        } else if let Ok(mut matches) = invocation.parse_body::<Matches>() {
            self.visit_expr_mut(&mut matches.scrutinee);
            self.visit_pat_mut(&mut matches.pattern);
            matches
                .guard
                .iter_mut()
                .for_each(|g| self.visit_expr_mut(g));
            invocation.tokens = matches.into_token_stream();
        }
    }
}
