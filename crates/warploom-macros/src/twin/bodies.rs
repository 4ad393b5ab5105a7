//! The bodies of functions and closures, and the ways out of them.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, ExprClosure, ExprTry, Ident, Pat, Result, parse_quote};

use super::{Node, Translator, rewrite, unsupported};

/// How control may leave a body early.
#[derive(Default)]
pub(super) struct Exits {
    pub has_return: bool,
    /// The probe of the body's result type, once a `?` has needed it.
    result: Option<Ident>,
}

impl Translator {
    /// Returns the `Body` node, and the statements that must come first in the copy.
    pub(super) fn body<'p>(
        &mut self,
        parameters: impl IntoIterator<Item = &'p mut Pat>,
        expr: &mut Expr,
    ) -> Result<(Node, TokenStream)> {
        let (mark, targets) = (self.names.mark(), self.names.hide_targets());
        let outer = std::mem::take(&mut self.exits);
        let parameters = parameters.into_iter().map(|p| self.irrefutable_pattern(p));
        let parameters = parameters.collect::<Result<Vec<_>>>()?;
        let expr = self.value(expr)?;
        let Exits { has_return, result } = std::mem::replace(&mut self.exits, outer);
        self.names.restore_targets(targets);
        self.names.rewind(mark);

        let body =
            quote!(Body { parameters: &[#(#parameters),*], has_return: #has_return, expr: #expr });
        let reveal_result = result.map(|probe| quote!(return #probe.any();));
        Ok((body, quote!(loop {} #reveal_result)))
    }

    pub(super) fn closure(&mut self, closure: &mut ExprClosure) -> Result<TokenStream> {
        if let Some(token) = closure.asyncness {
            return unsupported(token, "`async`", "a launch is asynchronous already");
        }
        let watch = self.names.watch();
        let (body, prelude) = self.body(&mut closure.inputs, &mut closure.body)?;
        let copy = &closure.body;
        *closure.body = parse_quote!({ #prelude #copy });
        let mut moved = self.names.used_since(watch);
        moved.retain(|_| closure.capture.is_some());
        Ok(quote!(Closure(&#body, &[#(#moved),*])))
    }

    pub(super) fn question_mark(&mut self, attempt: &mut ExprTry) -> Result<TokenStream> {
        let span = attempt.question_token.span();
        let operand = self.value(&mut attempt.expr)?;
        self.exits.has_return = true;
        let result = self.exits.result.take().unwrap_or_else(|| self.probe(span));
        let probe = self.probe(span);
        rewrite(
            &mut attempt.expr,
            |expr| quote_spanned!(span=> #probe.value(#expr)),
        );
        let layout = self.leaf(quote_spanned!(span=> #result.constructed()));
        let convert = self.leaf(quote_spanned!(span=> #probe.propagated_to(#result)));
        self.exits.result = Some(result);
        Ok(quote!(Try { operand: &#operand, layout: #layout, convert: #convert }))
    }
}
