//! `assert!`, `panic!` and their relatives.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{BinOp, Error, Expr, Ident, Lit, LitStr, Macro, Result, Token, parse_quote_spanned};

use super::expressions::ungroup;
use super::{Node, Translator, Usage, node, require, source_text, unsupported};

/// A fault holds eight values, and up to three of them are an element kernel's index.
const MAX_VALUES: usize = 5;

/// A part of a message.
enum Part {
    Text(String),
    Value(Box<Expr>),
}

impl Translator {
    /// Translates `invocation`, and leaves in `copy` code with the same types.
    pub(super) fn invocation(&mut self, invocation: &Macro, copy: &mut Expr) -> Result<Node> {
        let span = invocation.span();
        let last = invocation.path.segments.last();
        let name = last.map(|last| last.ident.to_string()).unwrap_or_default();
        let arguments = || -> Result<Vec<Expr>> {
            let parser = Punctuated::<Expr, Token![,]>::parse_terminated;
            Ok(invocation.parse_body_with(parser)?.into_iter().collect())
        };
        let too_few = || Error::new_spanned(invocation, "this macro needs more arguments");
        match name.as_str() {
            "debug_assert" | "debug_assert_eq" | "debug_assert_ne" => {
                let always = Ident::new(name.trim_start_matches("debug_"), span);
                let body = &invocation.tokens;
                *copy = parse_quote_spanned!(span=> if cfg!(debug_assertions) { #always!(#body); });
                self.expr(copy, Usage::Discarded)
            }
            "assert" => {
                let arguments = arguments()?;
                let (condition, custom) = arguments.split_first().ok_or_else(too_few)?;
                self.assertion(span, condition.clone(), custom, copy)
            }
            "assert_eq" | "assert_ne" => {
                let arguments = arguments()?;
                let ([left, right], custom) = arguments.split_first_chunk().ok_or_else(too_few)?;
                let condition = Expr::Binary(syn::ExprBinary {
                    attrs: Vec::new(),
                    left: Box::new(left.clone()),
                    op: match name.as_str() {
                        "assert_eq" => BinOp::Eq(Default::default()),
                        _ => BinOp::Ne(Default::default()),
                    },
                    right: Box::new(right.clone()),
                });
                self.assertion(span, condition, custom, copy)
            }
            "panic" | "unreachable" => {
                let heading = match name.as_str() {
                    "panic" => "panicked",
                    _ => "entered unreachable code",
                };
                let (message, values) = self.message(span, message(heading, &arguments()?)?)?;
                *copy = parse_quote_spanned!(span=> { #values loop {} });
                Ok(node(span, quote!(Panic(#message))))
            }
            _ => {
                let advice = "kernels have `assert!`, `panic!` and their relatives";
                unsupported(&invocation.path, &format!("`{name}!`"), advice)
            }
        }
    }

    /// An assertion. If its condition is a comparison, the message shows both sides.
    fn assertion(
        &mut self,
        span: Span,
        mut condition: Expr,
        custom: &[Expr],
        copy: &mut Expr,
    ) -> Result<Node> {
        let heading = format!("assertion `{}` failed", source_text(&condition));
        let mut parts = message(&heading, custom)?;
        let (mark, mut statements, mut setup) = (self.names.mark(), Vec::new(), quote!());
        if let Expr::Binary(comparison) = ungroup(&mut condition)
            && is_comparison(comparison.op)
        {
            let sides = [
                ("left", &mut comparison.left),
                ("right", &mut comparison.right),
            ];
            for ((label, side), opening) in sides.into_iter().zip([" (", ", "]) {
                let name = Ident::new(&format!("__{label}"), Span::mixed_site());
                let value = self.value(side)?;
                let pattern = self.irrefutable_pattern(&mut syn::parse_quote!(#name))?;
                statements.push(node(span, quote!(Let(&#pattern, &#value, None))));
                setup.extend(quote!(let #name = #side;));
                **side = syn::parse_quote!(#name);
                parts.push(Part::Text(format!("{opening}{label}: ")));
                parts.push(Part::Value(side.clone()));
            }
            parts.push(Part::Text(")".to_owned()));
        }
        let holds = self.value(&mut condition)?;
        let (message, values) = self.message(span, parts)?;
        self.names.rewind(mark);
        *copy = parse_quote_spanned!(span=> { #setup let _: bool = #condition; #values });
        statements.push(node(span, quote!(Assert(&#holds, #message))));
        Ok(node(span, quote!(Block(&[#(#statements),*], None))))
    }

    /// The node for a message, and statements for the copy that check its values' types.
    fn message(&mut self, span: Span, parts: Vec<Part>) -> Result<(Node, TokenStream)> {
        if parts.iter().filter(|p| matches!(p, Part::Value(_))).count() > MAX_VALUES {
            let message = format!(
                "a message shows at most {MAX_VALUES} values, a comparison's sides included"
            );
            return Err(Error::new(span, message));
        }
        let (mut pieces, mut checks) = (Vec::new(), quote!());
        for part in parts {
            pieces.push(match part {
                Part::Text(text) => quote!(Piece::Text(#text)),
                Part::Value(mut expr) => {
                    let value = self.value(&mut expr)?;
                    require(&mut expr, "scalar");
                    checks.extend(quote_spanned!(span=> #expr;));
                    quote!(Piece::Value(#value))
                }
            });
        }
        Ok((quote!(&[#(#pieces),*]), checks))
    }
}

fn is_comparison(op: BinOp) -> bool {
    use BinOp::{Eq, Ge, Gt, Le, Lt, Ne};
    matches!(op, Eq(_) | Ne(_) | Lt(_) | Le(_) | Gt(_) | Ge(_))
}

/// A heading, then the user's own format string and its arguments, if any.
fn message(heading: &str, custom: &[Expr]) -> Result<Vec<Part>> {
    let Some((format, arguments)) = custom.split_first() else {
        return Ok(vec![Part::Text(heading.to_owned())]);
    };
    let mut format = format.clone();
    let Expr::Lit(syn::ExprLit {
        lit: Lit::Str(format),
        ..
    }) = ungroup(&mut format)
    else {
        return unsupported(&format, "a computed message", "write a string literal");
    };
    let (mut parts, mut text) = (Vec::new(), format!("{heading}: "));
    let (source, mut arguments) = (format.value(), arguments.iter());
    let mut characters = source.chars().peekable();
    while let Some(character) = characters.next() {
        let is_brace = matches!(character, '{' | '}');
        if !is_brace || characters.next_if_eq(&character).is_some() {
            text.push(character);
            continue;
        }
        let hole: String = characters.by_ref().take_while(|&c| c != '}').collect();
        let value = placeholder(&hole, format, &mut arguments)?;
        parts.extend([
            Part::Text(std::mem::take(&mut text)),
            Part::Value(value.into()),
        ]);
    }
    parts.push(Part::Text(text));
    Ok(parts)
}

/// The value for `{hole}`.
fn placeholder(
    hole: &str,
    format: &LitStr,
    arguments: &mut std::slice::Iter<'_, Expr>,
) -> Result<Expr> {
    let name = hole.trim_end_matches(":?");
    if let Some(named) = arguments.clone().find(|a| matches!(a, Expr::Assign(_))) {
        return unsupported(named, "a named argument in a message", "write `{}`");
    }
    let value = if name.is_empty() {
        arguments.next().cloned()
    } else {
        syn::parse_str::<Ident>(name).ok().map(|mut name| {
            name.set_span(format.span());
            syn::parse_quote!(#name)
        })
    };
    let what = format!("`{{{hole}}}` in a message");
    value.map_or_else(|| unsupported(format, &what, "write `{}` or `{name}`"), Ok)
}
