//! A function's hidden sibling, which twins call in its place.
//!
//! It takes what the function takes, so rustc resolves and infers a call of it in the same way.
//! It is never run: its result type names both the function's result and its twin.
//!
//! ```text
//! fn scale(&self, k: f32) -> Point { .. }
//! fn __kernel_scale(&self, k: f32) -> Called<Point, impl Twin> { .. }
//! ```

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::{
    Attribute, Block, Error, FnArg, Ident, Result, ReturnType, Safety, Signature, parse_quote,
};

use crate::twin::{self, Owner};
use crate::{overloads, unsupported};

/// A function, a method, or a trait's method.
pub struct Function {
    pub signature: Signature,
    source: Source,
    /// The attributes that its twin must share.
    pub shared: TokenStream,
}

/// What a function's twin is made from.
enum Source {
    /// Nothing: it is a trait's required method.
    Declaration,
    Body(Block, Owner),
    /// The closure in `#[intrinsic(..)]`, which builds IR.
    Intrinsic(TokenStream),
}

/// The name of the sibling of the method or associated function `name`.
pub fn name(name: &Ident) -> Ident {
    format_ident!("__kernel_{}", name, span = name.span())
}

/// The attributes of generated code. `warnings` does not reach a lint that the user denies by name, but
/// to name one that they forbid is an error, so these name only what our own code sets off.
pub fn generated() -> TokenStream {
    quote! {
        #[doc(hidden)]
        #[allow(warnings, overflowing_literals, arithmetic_overflow)]
        #[allow(dead_code, path_statements, redundant_semicolons, unreachable_code, unreachable_patterns)]
        #[allow(unused_assignments, unused_braces, unused_imports, unused_labels, unused_must_use)]
        #[allow(unused_mut, unused_parens, unused_unsafe, unused_variables)]
        #[allow(non_camel_case_types, non_snake_case)]
        #[allow(clippy::all, clippy::pedantic, clippy::nursery, clippy::restriction)]
    }
}

/// Each `#[allow]` and `#[expect]`, for a copy of the code that has them. A lint may or may not fire there.
pub fn allowances(attributes: &[Attribute]) -> TokenStream {
    let lists = attributes.iter().filter(|a| is_allowance(a));
    let lints = lists
        .flat_map(|a| a.meta.require_list())
        .map(|list| &list.tokens);
    quote!(#(#[allow(#lints)])*)
}

pub fn is_allowance(attribute: &Attribute) -> bool {
    attribute.path().is_ident("allow") || attribute.path().is_ident("expect")
}

impl Function {
    /// Takes from `attributes` those that are ours, and adds those that the original needs.
    pub fn new(
        attributes: &mut Vec<Attribute>,
        signature: &Signature,
        body: Option<&Block>,
        owner: Owner,
    ) -> Result<Self> {
        unsupported::check_signature(signature)?;
        let intrinsic = attributes.extract_if(.., |a| a.path().is_ident("intrinsic"));
        let source = match (intrinsic.last(), body) {
            (Some(attribute), _) => {
                attributes.push(parse_quote!(#[allow(unused_variables)]));
                Source::Intrinsic(attribute.meta.require_list()?.tokens.clone())
            }
            (None, Some(body)) => Source::Body(body.clone(), owner),
            (None, None) => Source::Declaration,
        };
        // The standard library has reserved `erf` and `erfc`, with our meaning.
        attributes.insert(0, parse_quote!(#[allow(unstable_name_collisions)]));
        let conditions = attributes.iter().filter(|a| a.path().is_ident("cfg"));
        let allowances = allowances(attributes);
        Ok(Self {
            signature: signature.clone(),
            source,
            shared: quote!(#(#conditions)* #allowances),
        })
    }

    /// The sibling's signature. Its parameters are `self`, `__argument1` and so on.
    pub fn sibling_signature(&self) -> Signature {
        let mut signature = self.signature.clone();
        overloads::mirror_signature(&mut signature);
        signature.ident = name(&signature.ident);
        (signature.constness, signature.abi) = (None, None);
        signature.safety = Safety::Default;
        for (position, input) in signature.inputs.iter_mut().enumerate() {
            match input {
                FnArg::Receiver(receiver) => receiver.mutability = None,
                FnArg::Typed(parameter) => {
                    let name = argument(position);
                    (parameter.attrs, *parameter.pat) = (Vec::new(), parse_quote!(#name));
                }
            }
        }
        let result = match &signature.output {
            ReturnType::Default => quote!(()),
            ReturnType::Type(_, ty) => quote!(#ty),
        };
        signature.output = parse_quote! {
            -> ::warploom::__private::Called<#result, impl ::warploom::__private::Twin>
        };
        signature
    }

    /// The sibling, under `signature`: [`Self::sibling_signature`] as the caller has adapted it.
    pub fn sibling(&self, visibility: impl quote::ToTokens, signature: &Signature) -> TokenStream {
        let (shared, generated) = (&self.shared, generated());
        let heading = quote!(#shared #generated #visibility #signature);
        if let Source::Declaration = self.source {
            return quote!(#heading;);
        }
        let inputs = signature.inputs.iter().enumerate();
        let arguments = inputs.map(|(position, input)| match input {
            FnArg::Receiver(receiver) => Ident::new("self", receiver.self_token.span),
            FnArg::Typed(_) => argument(position),
        });
        let twin = self.twin();
        quote! {
            #heading {
                ::warploom::__private::called((#(#arguments,)*), |__arguments| { #twin })
            }
        }
    }

    /// Code that gives the `Callee`, from a probe of the parameters' types called `__arguments`.
    pub fn twin(&self) -> TokenStream {
        let receiver = twin::receiver(&self.signature);
        match &self.source {
            // An error here leaves the rest in place, so that callers add no errors of their own.
            Source::Body(body, owner) => unsupported::check_body(body)
                .and_then(|()| twin::expand(&self.signature, body, *owner))
                .unwrap_or_else(Error::into_compile_error),
            Source::Intrinsic(lower) => quote! {
                ::warploom::__private::Callee::intrinsic(#lower)
                    .with_receiver(::warploom::__private::syntax::Access::#receiver)
            },
            Source::Declaration => {
                let message = format!("`{}` needs a body", self.signature.ident.unraw());
                Error::new_spanned(&self.signature, message).into_compile_error()
            }
        }
    }
}

pub fn argument(position: usize) -> Ident {
    Ident::new(&format!("__argument{position}"), Span::call_site())
}
