//! Calls. Each goes to a hidden sibling of its target, whose return type names the target's twin.
//!
//! | Source | Copy |
//! |---|---|
//! | `square(x)` | `square::__kernel_call(x)` |
//! | `x.sqrt()` | `x.__kernel_sqrt()` |
//! | `f32::from_bits(x)` | `f32::__kernel_from_bits(x)` |

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, ExprPath, Ident, Path, Result};

use super::expressions::ungroup;
use super::{Translator, Usage, unsupported};

impl Translator {
    pub(super) fn call(&mut self, expr: &mut Expr) -> Result<TokenStream> {
        let span = expr.span();
        let mut arguments = Vec::new();
        if let Expr::MethodCall(call) = expr {
            arguments.push(self.expr(&mut call.receiver, Usage::Place)?);
            arguments.extend(self.values(&mut call.args)?);
            call.method = sibling(&call.method);
        }
        if let Expr::Call(call) = expr {
            arguments.extend(self.values(&mut call.args)?);
            let Expr::Path(target) = ungroup(&mut call.func) else {
                let advice = "call a `#[device]` function by its name";
                return unsupported(&call.func, "a computed function", advice);
            };
            if let Some(variant) = variant(&target.path) {
                let layout = self.layout(expr);
                return Ok(quote!(Variant(#variant, &[#(#arguments),*], #layout)));
            }
            if target.path.is_ident(&self.function) {
                return unsupported(target, "recursion", "write a loop");
            }
            redirect(target);
        }
        let probe = self.probe(span);
        *expr = Expr::Verbatim(quote_spanned!(span=> #probe.call(#expr)));
        let callee = self.leaf(quote!(#probe.callee()));
        Ok(quote!(Call(#callee, &[#(#arguments),*])))
    }
}

/// The node for the variant of `Option` or `Result` that a path names.
pub(super) fn variant(path: &Path) -> Option<TokenStream> {
    let name = &path.segments.last()?.ident;
    let known = ["None", "Some", "Ok", "Err"].iter().any(|v| name == v);
    known.then(|| quote!(Variant::#name))
}

fn sibling(name: &Ident) -> Ident {
    format_ident!("__kernel_{}", name, span = name.span())
}

fn redirect(target: &mut ExprPath) {
    const PRIMITIVES: &str = "bool f32 f64 i8 i16 i32 i64 isize u8 u16 u32 u64 usize";
    let names_type = |name: String| {
        name.starts_with(char::is_uppercase) || PRIMITIVES.split(' ').any(|ty| ty == name)
    };
    let segments = &mut target.path.segments;
    let owner = segments.iter().nth_back(1).map(|s| s.ident.to_string());
    let is_associated = target.qself.is_some() || owner.is_some_and(names_type);
    match segments.last_mut() {
        Some(last) if is_associated => last.ident = sibling(&last.ident),
        _ => segments.push(Ident::new("__kernel_call", segments.span()).into()),
    }
}
