//! Builds a function's twin: a syntax tree, and the *leaves* that only rustc can work out.
//!
//! A leaf is a constant's value, an expression's type, or the target of a call or an operator. To
//! learn them, the twin holds a copy of the body in a closure that is never called. Each literal
//! and constant in that copy is moved to a variable outside it, and each expression of interest
//! passes through a probe declared outside it:
//!
//! ```text
//! let (leaf0, leaf1, leaf2) = (Probe::new(), 2, Pair::new());       // for `square(x) * 2`
//! let _ = move || {
//!     loop {}
//!     leaf2.left(leaf0.call(square::__kernel_call(x))) * leaf2.right(leaf1)
//! };
//! [leaf0.callee(), Leaf::constant(leaf1), leaf2.overload::<Mul>()]
//! ```
//!
//! rustc infers the copy just as it does the original, so there is no type checker here. The
//! bounds on leaves and probes turn anything that kernels lack into an error at the user's span.
//! The `loop` hides the copy from the borrow checker, which has the original to check; so a probe
//! may catch a type that borrows from inside the copy.
//!
//! Each translating method rewrites its piece of the copy in place, and returns the tokens of the
//! matching node of `warploom::__private::syntax`.

mod aggregates;
mod bodies;
mod calls;
mod constants;
mod control;
mod expressions;
mod macros;
mod names;
mod operators;
mod patterns;

use std::collections::BTreeSet;

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{
    Block, Expr, FnArg, Ident, Item, Member, Pat, ReceiverKind, Result, Signature, Stmt, Type,
    parse_quote,
};

use crate::unsupported::unsupported;
use bodies::Exits;
use names::Names;

/// The tokens of a node of the syntax tree.
type Node = TokenStream;

/// Where a function is declared, which says how it would call itself.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Owner {
    Module,
    Type,
    /// A trait, or an `impl` of one. There, a method's own name may mean another method.
    Trait,
}

/// What the surrounding code does with an expression.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Usage {
    /// Takes its value.
    Value,
    /// Borrows it, assigns to it, or picks a part of it.
    Place,
}

struct Translator {
    /// The enclosing function's name.
    function: Ident,
    owner: Owner,
    names: Names,
    /// The `const` and `use` items of each enclosing inner block, outermost first.
    items: Vec<Vec<Item>>,
    /// The `let` statements that come before the copy.
    hoisted: Vec<TokenStream>,
    /// The expression for each leaf, which comes after the copy.
    leaves: Vec<TokenStream>,
    /// Of the innermost function or closure.
    exits: Exits,
    /// The siblings of methods and associated functions that the copy names.
    methods: BTreeSet<String>,
}

/// Code that gives a function's `Callee`, where `__arguments` is a probe of its parameters' types.
pub fn expand(signature: &Signature, body: &Block, owner: Owner) -> Result<TokenStream> {
    let mut translator = Translator {
        function: signature.ident.clone(),
        owner,
        names: Names::default(),
        items: Vec::new(),
        hoisted: Vec::new(),
        leaves: Vec::new(),
        exits: Exits::default(),
        methods: BTreeSet::new(),
    };
    let mut parameters: Vec<Pat> = signature.inputs.iter().map(parameter).collect();

    // The hoisted constants may name these items, so they move out of the closure too.
    let mut block = body.clone();
    let is_item = |stmt: &mut Stmt| matches!(stmt, Stmt::Item(_));
    let items: Vec<_> = block.stmts.extract_if(.., is_item).collect();
    let mut copy = Expr::Block(syn::ExprBlock {
        attrs: Vec::new(),
        label: None,
        block,
    });
    let (tree, prelude) = translator.body(&mut parameters, &mut copy)?;

    let (name, receiver) = (signature.ident.unraw().to_string(), receiver(signature));
    let (variables, output) = (translator.names.variables(), &signature.output);
    let (hoisted, leaves) = (&translator.hoisted, &translator.leaves);
    let last_resort = translator.last_resort();
    Ok(quote! {
        mod __syntax {
            use ::warploom::__private::syntax::*;
            pub(super) static FUNCTION: Function = Function {
                name: #name,
                module: ::core::module_path!(),
                file: ::core::file!(),
                variables: &[#(#variables),*],
                body: #tree,
            };
        }
        use ::warploom::__private::methods::*;
        #last_resort
        #(#items)*
        #(#hoisted)*
        let _ = move || #output {
            #prelude
            let (#(#parameters,)*) = __arguments.any();
            #copy
        };
        ::warploom::__private::Callee::function(&__syntax::FUNCTION, [#(#leaves),*])
            .with_receiver(::warploom::__private::syntax::Access::#receiver)
    })
}

/// The `Access` that a method call has to its receiver.
pub fn receiver(signature: &Signature) -> Node {
    let mutability = match signature.receiver().map(|receiver| &receiver.kind) {
        Some(ReceiverKind::Reference(_, _, mutability)) => Some(*mutability),
        Some(ReceiverKind::Typed(_, ty)) => match &**ty {
            Type::Reference(reference) => Some(reference.mutability),
            _ => None,
        },
        _ => None,
    };
    match mutability {
        None => quote!(Copy),
        Some(None) => quote!(Shared),
        Some(Some(_)) => quote!(Mutable),
    }
}

fn parameter(input: &FnArg) -> Pat {
    match input {
        FnArg::Typed(parameter) => (*parameter.pat).clone(),
        FnArg::Receiver(receiver) => {
            let (mutability, name) = (receiver.mutability, names::self_in_copy());
            parse_quote!(#mutability #name)
        }
    }
}

/// The name by which a layout knows a field.
pub fn member_name(member: &Member) -> String {
    match member {
        Member::Named(name) => name.unraw().to_string(),
        Member::Unnamed(position) => position.index.to_string(),
    }
}

impl Translator {
    /// Adds a leaf, and returns its index.
    fn leaf(&mut self, leaf: impl ToTokens) -> usize {
        self.leaves.push(self.with_items(leaf));
        self.leaves.len() - 1
    }

    /// Declares a variable before the copy.
    fn hoist(&mut self, value: impl ToTokens, span: Span) -> Ident {
        // With the user's span, since rustc would blame the attribute for a hygienic name.
        let variable = Ident::new(&format!("__leaf{}", self.hoisted.len()), span);
        let value = self.with_items(value);
        self.hoisted.push(quote!(let #variable = #value;));
        variable
    }

    /// Lets code outside the copy see the items of the blocks that it came from.
    fn with_items(&self, code: impl ToTokens) -> TokenStream {
        let blocks = self.items.iter().rev().filter(|items| !items.is_empty());
        blocks.fold(
            code.into_token_stream(),
            |code, items| quote!({ #(#items)* #code }),
        )
    }

    fn probe(&mut self, span: Span) -> Ident {
        self.hoist(quote!(::warploom::__private::Probe::new()), span)
    }

    /// A probe for the two sides of an operator.
    fn pair(&mut self, span: Span) -> Ident {
        self.hoist(quote!(::warploom::__private::Pair::new()), span)
    }

    /// Passes an expression through a new probe, and returns the probe.
    fn probed(&mut self, expr: &mut Expr) -> Ident {
        let span = expr.span();
        let probe = self.probe(span);
        rewrite(expr, |expr| quote_spanned!(span=> #probe.value(#expr)));
        probe
    }

    /// Probes an expression of an element type, and returns the leaf of its layout.
    fn layout(&mut self, expr: &mut Expr) -> usize {
        let probe = self.probed(expr);
        self.leaf(quote_spanned!(probe.span()=> #probe.layout()))
    }
}

/// Replaces a piece of the copy with code that `build` makes from it.
fn rewrite(expr: &mut Expr, build: impl FnOnce(&Expr) -> TokenStream) {
    *expr = Expr::Verbatim(build(expr));
}

/// Passes an expression through the identity function `check`, for the sake of its bound.
fn require(expr: &mut Expr, check: &str) {
    let span = expr.span();
    let check = Ident::new(check, span);
    rewrite(
        expr,
        |expr| quote_spanned!(span=> ::warploom::__private::require::#check(#expr)),
    );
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

/// Looks through parentheses.
fn ungroup(expr: &mut Expr) -> &mut Expr {
    match expr {
        Expr::Paren(inner) => ungroup(&mut inner.expr),
        _ => expr,
    }
}

/// Source text for a message. Tokens print on one line, whatever their layout was.
fn source_text(tokens: impl ToTokens) -> String {
    let text = tokens.to_token_stream().to_string();
    let mut text = text.split_whitespace().collect::<Vec<_>>().join(" ");
    for (loose, tight) in [(" [", "["), (" . ", "."), (" :: ", "::"), ("! ", "!")] {
        text = text.replace(loose, tight);
    }
    text
}
