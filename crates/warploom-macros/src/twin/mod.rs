//! Builds a function's twin: a syntax tree, and the *leaves* that only rustc can work out.
//!
//! A leaf is a constant's value, an expression's type, or a call's target. To learn them, the twin
//! holds a copy of the body in a closure that is never called. Each literal and constant in that
//! copy is moved to a variable outside it, and each expression of interest passes through a
//! `Probe` declared outside it:
//!
//! ```text
//! let leaf0 = 2;                  // for `square(x) * 2`
//! let leaf1 = Probe::new();
//! let _ = move || leaf1.call(square::__kernel_call(x)) * leaf0;
//! [Leaf::constant(leaf0), leaf1.callee()]
//! ```
//!
//! rustc infers the copy just as it does the original, so there is no type checker here. The
//! bounds on `Leaf` and `Probe` turn anything that kernels lack into an error at the user's span.
//!
//! Each translating method rewrites its piece of the copy in place, and returns the tokens of the
//! matching node of `warploom::__private::syntax`.

mod assertions;
mod calls;
mod control;
mod expressions;
mod names;
mod patterns;

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::visit::Visit;
use syn::{Attribute, Error, Expr, FnArg, Ident, Item, ItemFn, Result, ReturnType, Stmt};

use names::Names;

/// The tokens of a node of the syntax tree.
type Node = TokenStream;

/// What the surrounding code does with an expression.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Usage {
    /// Takes its value.
    Value,
    /// Borrows it, assigns to it, or picks a part of it.
    Place,
    /// Ignores its value.
    Discarded,
}

struct Translator {
    /// The enclosing function's name.
    function: Ident,
    names: Names,
    /// The `let` statements that come before the copy.
    hoisted: Vec<TokenStream>,
    /// The expression for each leaf, which comes after the copy.
    leaves: Vec<TokenStream>,
    has_return: bool,
}

/// The body of a function that returns the `Callee` for `function`.
pub fn expand(function: &ItemFn) -> Result<TokenStream> {
    let mut attributes = Conditionals(Ok(()));
    attributes.visit_block(&function.block);
    attributes.0?;

    let mut translator = Translator {
        function: function.sig.ident.clone(),
        names: Names::default(),
        hoisted: Vec::new(),
        leaves: Vec::new(),
        has_return: false,
    };
    let (mut parameters, mut declarations) = (Vec::new(), Vec::new());
    for input in &function.sig.inputs {
        if let FnArg::Typed(parameter) = input {
            let (mut pattern, ty) = ((*parameter.pat).clone(), &parameter.ty);
            parameters.push(translator.irrefutable_pattern(&mut pattern)?);
            declarations.push(quote!(let #pattern: #ty = ::warploom::__private::any();));
        }
    }

    // The hoisted constants may name these items, so they move out of the closure too.
    let mut body = (*function.block).clone();
    let is_item = |stmt: &Stmt| matches!(stmt, Stmt::Item(Item::Const(_) | Item::Use(_)));
    let items;
    (items, body.stmts) = body.stmts.into_iter().partition::<Vec<_>, _>(is_item);

    let output = &function.sig.output;
    let usage = match output {
        ReturnType::Default => Usage::Discarded,
        ReturnType::Type(..) => Usage::Value,
    };
    let tree = translator.block(&mut body, usage)?;
    let result = match output {
        ReturnType::Type(_, ty) if translator.has_return => {
            let layout = quote_spanned!(ty.span()=> ::warploom::__private::Leaf::layout::<#ty>());
            Some(translator.leaf(layout))
        }
        _ => None,
    };

    let (name, result) = (function.sig.ident.unraw().to_string(), optional(result));
    let (variables, has_return) = (translator.names.variables(), translator.has_return);
    let (hoisted, leaves) = (&translator.hoisted, &translator.leaves);
    Ok(quote! {
        mod __syntax {
            use ::warploom::__private::syntax::*;
            pub(super) static FUNCTION: Function = Function {
                name: #name,
                file: ::core::file!(),
                variables: &[#(#variables),*],
                parameters: &[#(#parameters),*],
                has_return: #has_return,
                result: #result,
                body: #tree,
            };
        }
        use ::warploom::__private::methods::*;
        #(#items)*
        #(#hoisted)*
        let _ = move || #output { #(#declarations)* #body };
        ::warploom::__private::Callee::function(&__syntax::FUNCTION, [#(#leaves),*])
    })
}

impl Translator {
    /// Adds a leaf, and returns its index.
    fn leaf(&mut self, leaf: TokenStream) -> usize {
        self.leaves.push(leaf);
        self.leaves.len() - 1
    }

    /// Declares the variable of the next leaf.
    fn hoist(&mut self, value: impl ToTokens, span: Span) -> Ident {
        // With the user's span, since rustc would blame the attribute for a hygienic name.
        let variable = Ident::new(&format!("__leaf{}", self.leaves.len()), span);
        self.hoisted.push(quote!(let #variable = #value;));
        variable
    }

    /// Moves a constant expression out of the copy, and returns its leaf.
    fn constant(&mut self, expr: &mut Expr) -> usize {
        let span = expr.span();
        let variable = self.hoist(&expr, span);
        *expr = Expr::Verbatim(quote!(#variable));
        self.leaf(quote_spanned!(span=> ::warploom::__private::Leaf::constant(#variable)))
    }

    fn probe(&mut self, span: Span) -> Ident {
        self.hoist(quote!(::warploom::__private::Probe::new()), span)
    }

    /// Probes an expression of plain data, and returns the leaf of its layout.
    fn layout(&mut self, expr: &mut Expr) -> usize {
        let span = expr.span();
        let probe = self.probe(span);
        *expr = Expr::Verbatim(quote_spanned!(span=> #probe.value(#expr)));
        self.leaf(quote_spanned!(span=> #probe.layout()))
    }

    /// The layout in which the paths of a branching expression meet, if its value is used.
    fn result(&mut self, expr: &mut Expr, usage: Usage) -> TokenStream {
        optional((usage != Usage::Discarded).then(|| self.layout(expr)))
    }
}

/// Passes an expression through the identity function `check`, for the sake of its bound.
fn require(expr: &mut Expr, check: &str) {
    let span = expr.span();
    let check = Ident::new(check, span);
    *expr = Expr::Verbatim(quote_spanned!(span=> ::warploom::__private::require::#check(#expr)));
}

/// An expression node, at the start of `span`.
fn node(span: Span, kind: TokenStream) -> Node {
    let span = span.unwrap();
    let (line, column) = (span.line() as u32, span.column() as u32);
    quote!(Expr { line: #line, column: #column, kind: Kind::#kind })
}

fn optional(value: Option<impl ToTokens>) -> TokenStream {
    value.map_or(quote!(None), |value| quote!(Some(#value)))
}

/// Source text for a message. Tokens print on one line, whatever their layout was.
fn source_text(tokens: impl ToTokens) -> String {
    let text = tokens.to_token_stream().to_string();
    let mut text = text.split_whitespace().collect::<Vec<_>>().join(" ");
    for (loose, tight) in [(" [", "["), (" . ", "."), (" :: ", "::")] {
        text = text.replace(loose, tight);
    }
    text
}

fn unsupported<T>(tokens: impl ToTokens, what: &str, advice: &str) -> Result<T> {
    let message = format!("kernel code cannot use {what}; {advice}");
    Err(Error::new_spanned(tokens, message))
}

/// Finds `#[cfg]`, which the syntax tree would not obey.
struct Conditionals(Result<()>);

impl Visit<'_> for Conditionals {
    fn visit_attribute(&mut self, attribute: &Attribute) {
        if attribute.path().is_ident("cfg") || attribute.path().is_ident("cfg_attr") {
            self.0 = unsupported(attribute, "`#[cfg]` in a body", "write `if cfg!(..)`");
        }
    }
}
