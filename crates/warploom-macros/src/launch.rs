//! `launch!` and its relatives, each of which becomes a call of the function with its name.
//!
//! | Source | Becomes |
//! |---|---|
//! | `launch!(shape, sort(keys))` | `launch(shape, sort::__child(keys))` |

use proc_macro2::TokenStream;
use quote::quote_spanned;
use syn::parse::Parser;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{Error, Expr, Ident, Result, Token};

use crate::child;

pub const MACROS: [&str; 4] = ["launch", "try_launch", "launch_after", "try_launch_after"];

pub fn expand(name: &Ident, arguments: TokenStream) -> Result<TokenStream> {
    let usage = format!("write `{name}!(par(blocks).con(threads), kernel(arguments))`");
    let parsed = Punctuated::<Expr, Token![,]>::parse_terminated.parse2(arguments.clone())?;
    let Ok([shape, call]) = <[Expr; 2]>::try_from(Vec::from_iter(parsed)) else {
        return Err(Error::new_spanned(arguments, usage));
    };
    let Expr::Call(mut call) = call else {
        return Err(Error::new_spanned(call, usage));
    };
    let Expr::Path(kernel) = &mut *call.func else {
        return Err(Error::new_spanned(call.func, usage));
    };
    let binder = Ident::new(child::BINDER, kernel.span());
    kernel.path.segments.push(binder.into());
    Ok(quote_spanned!(name.span()=> ::warploom::__private::nested::#name(#shape, #call)))
}
