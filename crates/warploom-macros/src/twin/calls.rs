//! Calls. Each goes to the hidden sibling of its target, whose return type names the target's twin.
//!
//! | Source | Copy |
//! |---|---|
//! | `square(x)` | `square::__kernel_call(x)` |
//! | `x.sqrt()` | `Receiver::of(&x).__kernel_sqrt()` |
//! | `f32::from_bits(x)` | `f32::__kernel_from_bits(x)` |

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, ExprCall, ExprMethodCall, ExprPath, Ident, Path, Result, parse_quote_spanned};

use super::aggregates::last_name;
use super::{Owner, Translator, rewrite, ungroup, unsupported};
use crate::{child, sibling};

/// The functions of the standard library that `warploom` has a `#[device]` version of.
const STANDARD_FUNCTIONS: [[&str; 2]; 5] = [
    ["array", "from_fn"],
    ["cmp", "max"],
    ["cmp", "min"],
    ["mem", "replace"],
    ["mem", "swap"],
];

/// The standard methods whose only argument is a closure with one parameter.
const TAKE_UNARY_CLOSURE: [&str; 16] = [
    "all",
    "and_then",
    "any",
    "binary_search_by",
    "filter",
    "find",
    "for_each",
    "is_none_or",
    "is_some_and",
    "map",
    "map_err",
    "max_by_key",
    "min_by_key",
    "partition_point",
    "position",
    "take_while",
];

impl Translator {
    pub(super) fn call(&mut self, expr: &mut Expr) -> Result<TokenStream> {
        let span = expr.span();
        let (kind, operands) = match expr {
            Expr::MethodCall(call) => (quote!(Method), self.method_call(call)?),
            Expr::Call(call) => match self.function_call(call)? {
                Some(arguments) => (quote!(Call), arguments),
                None => {
                    let closure = self.place(&mut call.func)?;
                    let arguments = self.values(&mut call.args)?;
                    return Ok(quote!(Apply(&#closure, &[#(#arguments),*])));
                }
            },
            _ => unreachable!("the caller matched one of these"),
        };
        let probe = self.probe(span);
        rewrite(expr, |expr| quote_spanned!(span=> #probe.call(#expr)));
        let callee = self.leaf(quote_spanned!(span=> #probe.callee()));
        Ok(quote!(#kind(#callee, #operands)))
    }

    fn method_call(&mut self, call: &mut ExprMethodCall) -> Result<TokenStream> {
        let on_self = matches!(&*call.receiver, Expr::Path(path) if path.path.is_ident("self"));
        if self.owner == Owner::Type && on_self && call.method == self.function {
            return recursion(&call.method);
        }
        let (receiver, span) = (self.place(&mut call.receiver)?, call.method.span());
        self.wrap_named_function(call);
        let arguments = self.values(&mut call.args)?;
        rewrite(
            &mut call.receiver,
            |receiver| quote_spanned!(span=> ::warploom::__private::Receiver::of(&(#receiver))),
        );
        call.method = sibling::name(&call.method);
        self.methods.insert(call.method.to_string());
        Ok(quote!(&#receiver, &[#(#arguments),*]))
    }

    /// Turns `fold(0.0, f32::max)` into `fold(0.0, |a, b| f32::max(a, b))`. A function has a twin only
    /// where it is called, and a macro knows its number of parameters only by the method's name.
    fn wrap_named_function(&self, call: &mut ExprMethodCall) {
        let arity = match (call.method.to_string().as_str(), call.args.len()) {
            ("fold", 2) | ("max_by" | "min_by" | "reduce", 1) => 2,
            ("map_or" | "map_or_else", 2) => 1,
            (method, 1) if TAKE_UNARY_CLOSURE.contains(&method) => 1,
            _ => return,
        };
        if let Some(last) = call.args.last_mut()
            && let Expr::Path(function) = ungroup(last)
            && self.names.variable(&function.path).is_none()
            && last_name(&function.path).starts_with(char::is_lowercase)
        {
            let span = function.span();
            let names = &["__first", "__second"].map(|name| Ident::new(name, span))[..arity];
            *last = parse_quote_spanned!(span=> |#(#names),*| #function(#(#names),*));
        }
    }

    /// Returns the arguments' node, or nothing if what is called is a closure.
    fn function_call(&mut self, call: &mut ExprCall) -> Result<Option<TokenStream>> {
        let target = match ungroup(&mut call.func) {
            Expr::Path(target) if self.names.variable(&target.path).is_none() => target,
            _ => return Ok(None),
        };
        let names: Vec<_> = target
            .path
            .segments
            .iter()
            .map(|s| s.ident.to_string())
            .collect();
        let is_recursive = match (self.owner, &names[..]) {
            (Owner::Module, [name]) => self.function == name,
            (Owner::Type, [owner, name]) => owner == "Self" && self.function == name,
            _ => false,
        };
        if is_recursive && target.qself.is_none() {
            return recursion(target);
        }
        let redirected = redirect(target.clone(), &names);
        if let Expr::Path(sibling) = &redirected {
            self.methods.insert(last_name(&sibling.path));
        }
        *call.func = redirected;
        let arguments = self.values(&mut call.args)?;
        Ok(Some(quote!(&[#(#arguments),*])))
    }

    /// Offers each sibling that the copy names, under a bound that never holds. rustc then reports
    /// a missing one with that bound's advice.
    pub(super) fn last_resort(&self) -> Option<TokenStream> {
        let names = self.methods.iter().map(|name| format_ident!("{name}"));
        (!self.methods.is_empty()).then(|| {
            quote! {
                trait __KernelMethod { #(fn #names(&self) {})* }
                impl<T: ?::core::marker::Sized + ::warploom::__private::require::HasThisMethodInKernels> __KernelMethod for T {}
            }
        })
    }
}

fn recursion<T>(call: impl quote::ToTokens) -> Result<T> {
    unsupported(
        call,
        "recursion",
        "write a loop, with an array for a stack if it needs one",
    )
}

/// The sibling of the function at a path, whose segments are `names`.
fn redirect(mut target: ExprPath, names: &[String]) -> Expr {
    const PRIMITIVES: &str = "bool f16 bf16 f32 f64 i8 i16 i32 i64 isize u8 u16 u32 u64 usize";
    let (span, owner) = (target.span(), names.iter().nth_back(1));
    let names_type = |name: &String| {
        name.starts_with(char::is_uppercase) || PRIMITIVES.split(' ').any(|ty| ty == name)
    };
    let binds_child = names.last().is_some_and(|name| name == child::BINDER);
    let is_associated = target.qself.is_some() || owner.is_some_and(names_type) || binds_child;
    let tail = &names[names.len().saturating_sub(2)..];
    let standard = STANDARD_FUNCTIONS.iter().find(|&function| tail == function);
    let proof = standard.map(|&[module, _]| proof_of_standard(&target.path, module));

    let segments = &mut target.path.segments;
    match segments.last_mut() {
        Some(last) if proof.is_some() || tail == ["From", "from"] => {
            let sibling =
                quote_spanned!(span=> ::warploom::__private::standard::#last::__kernel_call);
            return Expr::Verbatim(quote_spanned!(span=> ({ #proof #sibling })));
        }
        Some(last) if is_associated => last.ident = sibling::name(&last.ident),
        _ => segments.push(Ident::new("__kernel_call", span).into()),
    }
    Expr::Path(target)
}

/// A block that compiles only if `path` leads to the standard `module`, and not to a user's module
/// of that name: two globs may import one name only if they mean one item.
fn proof_of_standard(path: &Path, module: &str) -> TokenStream {
    let (span, root) = (path.span(), path.leading_colon);
    let mut names: Vec<_> = path.segments.iter().map(|s| &s.ident).collect();
    let (function, module) = (names.pop(), Ident::new(module, span));
    quote_spanned!(span=> { use #root #(#names::)* *; use ::core::#module::*; use #function as _; })
}
