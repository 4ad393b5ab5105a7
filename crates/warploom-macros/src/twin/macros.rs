//! The macros that kernel code has: `assert!`, `panic!`, `println!`, `launch!`, their relatives and
//! `matches!`.
//!
//! A device records only the values in a message. The host makes the text later, with the user's
//! own format string, so every format that Rust has works.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{
    BinOp, Error, Expr, ExprLit, Ident, Lit, Macro, Result, Token, parse_quote, parse_quote_spanned,
};

use super::aggregates::last_name;
use super::{Node, Translator, node, optional, source_text, ungroup, unsupported};
use crate::launch;
use crate::matches::Matches;
use crate::unsupported::NO_HEAP;

/// A message's node, and a statement for the copy that reveals the types of its values.
type Message = (Node, TokenStream);

impl Translator {
    /// Translates `invocation`, and leaves in `copy` code with the same types.
    pub(super) fn invocation(&mut self, invocation: &Macro, copy: &mut Expr) -> Result<Node> {
        let (span, name) = (invocation.span(), last_name(&invocation.path));
        let arguments = || -> Result<Vec<Expr>> {
            let parser = Punctuated::<Expr, Token![,]>::parse_terminated;
            Ok(invocation.parse_body_with(parser)?.into_iter().collect())
        };
        let too_few = || Error::new_spanned(invocation, "this macro needs more arguments");
        let kind = match name.as_str() {
            "matches" => {
                let Matches {
                    scrutinee,
                    pattern,
                    guard,
                } = invocation.parse_body()?;
                let guard = guard.iter();
                *copy = parse_quote_spanned! {span=>
                    match (#scrutinee) { #pattern #(if #guard)* => true, _ => false }
                };
                return self.value(copy);
            }
            "debug_assert" | "debug_assert_eq" | "debug_assert_ne" => {
                let always = Ident::new(name.trim_start_matches("debug_"), span);
                let body = &invocation.tokens;
                *copy = parse_quote_spanned!(span=> if cfg!(debug_assertions) { #always!(#body); });
                return self.value(copy);
            }
            "assert" => {
                let arguments = arguments()?;
                let (condition, custom) = arguments.split_first().ok_or_else(too_few)?;
                self.assertion(span, condition.clone(), custom, copy)?
            }
            "assert_eq" | "assert_ne" => {
                let arguments = arguments()?;
                let ([left, right], custom) = arguments.split_first_chunk().ok_or_else(too_few)?;
                let condition = Expr::Binary(syn::ExprBinary {
                    attrs: Vec::new(),
                    left: Box::new(left.clone()),
                    op: match name.as_str() {
                        "assert_eq" => BinOp::Eq(Token![==](span)),
                        _ => BinOp::Ne(Token![!=](span)),
                    },
                    right: Box::new(right.clone()),
                });
                self.assertion(span, condition, custom, copy)?
            }
            "panic" | "unreachable" | "todo" | "unimplemented" => {
                let heading = match name.as_str() {
                    "panic" => "panicked",
                    "unreachable" => "entered unreachable code",
                    _ => "not implemented",
                };
                let (message, reveal) = self.optional_message(span, &arguments()?)?;
                *copy = parse_quote_spanned!(span=> { #reveal loop {} });
                quote!(Panic(#heading, #message))
            }
            "print" | "println" | "eprint" | "eprintln" => {
                let stream = if name.starts_with('e') {
                    quote!(Stderr)
                } else {
                    quote!(Stdout)
                };
                let ending = if name.ends_with("ln") { "\n" } else { "" };
                let (message, reveal) = self.optional_message(span, &arguments()?)?;
                *copy = parse_quote_spanned!(span=> { #reveal });
                quote!(Print(Stream::#stream, #message, #ending))
            }
            name if launch::MACROS.contains(&name) => {
                let name = Ident::new(name, invocation.path.span());
                *copy = syn::parse2(launch::expand(&name, invocation.tokens.clone())?)?;
                return self.value(copy);
            }
            "vec" | "format" => {
                let what = format!("`{name}!`, which needs a heap");
                return unsupported(&invocation.path, &what, NO_HEAP);
            }
            _ => {
                let advice =
                    "write a `#[device]` function, or let the macro write the whole kernel";
                return unsupported(&invocation.path, &format!("`{name}!`"), advice);
            }
        };
        Ok(node(span, kind))
    }

    fn assertion(
        &mut self,
        span: Span,
        mut condition: Expr,
        custom: &[Expr],
        copy: &mut Expr,
    ) -> Result<TokenStream> {
        let text = source_text(&condition);
        let holds = self.value(&mut condition)?;
        let (message, reveal) = self.optional_message(span, custom)?;
        *copy = parse_quote_spanned!(span=> { let _: bool = #condition; #reveal });
        Ok(quote!(Assert(&#holds, #text, #message)))
    }

    fn optional_message(&mut self, span: Span, arguments: &[Expr]) -> Result<Message> {
        let message = arguments.split_first();
        let message = message.map(|(format, rest)| self.message(span, format, rest));
        let (node, reveal) = message.transpose()?.unzip();
        Ok((optional(node), reveal.unwrap_or_default()))
    }

    fn message(&mut self, span: Span, format: &Expr, arguments: &[Expr]) -> Result<Message> {
        let mut arguments = arguments.to_vec();
        for name in captured_names(format) {
            let is_given = |argument: &Expr| matches!(argument, Expr::Assign(named) if name == source_text(&named.left));
            if self.names.variable(&name.clone().into()).is_some()
                && !arguments.iter().any(is_given)
            {
                arguments.push(parse_quote!(#name = #name));
            }
        }

        // The values go in nested pairs, since a tuple's length is limited.
        let (mut values, mut pattern, mut shown) = (Vec::new(), quote!(()), quote!(()));
        for argument in &mut arguments {
            let argument = match argument {
                Expr::Assign(named) => &mut *named.right,
                positional => positional,
            };
            if !self.is_constant(argument) {
                let (at, name) = (argument.span(), format_ident!("__value{}", values.len()));
                values.push(self.value(argument)?);
                let one = quote_spanned!(at=> ::warploom::__private::require::shown(#argument));
                (pattern, shown) = (quote!((#pattern, #name)), quote!((#shown, #one)));
                *argument = parse_quote!(#name);
            }
        }
        let probe = self.probe(span);
        let format = self.leaf(quote! {
            #probe.format(|#pattern| ::std::format!(#format, #(#arguments),*))
        });
        let message = quote!(&Message { values: &[#(#values),*], format: #format });
        Ok((message, quote!(#probe.value(#shown);)))
    }
}

/// The names in a format string's holes: `x` and `width` in `{x:>width$}`.
fn captured_names(format: &Expr) -> Vec<Ident> {
    let mut format = format.clone();
    let Expr::Lit(ExprLit {
        lit: Lit::Str(format),
        ..
    }) = ungroup(&mut format)
    else {
        return Vec::new();
    };
    let text = format.value().replace("{{", "");
    let holes = text
        .split('{')
        .skip(1)
        .filter_map(|rest| rest.split_once('}'));
    let mut names = Vec::new();
    for (hole, _) in holes {
        let (argument, spec) = hole.split_once(':').unwrap_or((hole, ""));
        let counts = spec
            .split_inclusive('$')
            .filter_map(|part| part.strip_suffix('$'));
        let is_separator = |c: char| !c.is_alphanumeric() && c != '_';
        let counts = counts.filter_map(|part| part.rsplit(is_separator).next());
        // A leading 0 asks for padding, and is no part of a name.
        let words = counts
            .map(|word| word.trim_start_matches('0'))
            .chain([argument.trim()]);
        names.extend(words.filter_map(|word| {
            let mut name =
                syn::parse::Parser::parse_str(syn::ext::IdentExt::parse_any, word).ok()?;
            Ident::set_span(&mut name, format.span());
            Some(name)
        }));
    }
    names
}
