//! The attribute macros of Warploom. Use them through the `warploom` crate, which documents them.
//!
//! Each macro keeps the user's function for rustc to check, and adds a *twin*: the function's
//! syntax as constant data, with the types, constants and callees that rustc inferred for it.
//! `warploom` turns twins into IR when a kernel is first launched.

mod device;
mod fragments;
mod kernel;
mod signature;
mod twin;

use proc_macro::TokenStream;
use syn::{Error, ItemFn};

/// `#[kernel]` takes no arguments, and goes on a free function.
#[proc_macro_attribute]
pub fn kernel(arguments: TokenStream, item: TokenStream) -> TokenStream {
    expand(arguments, item, kernel::expand)
}

/// `#[device]` takes no arguments, and goes on a free function.
#[proc_macro_attribute]
pub fn device(arguments: TokenStream, item: TokenStream) -> TokenStream {
    expand(arguments, item, device::expand)
}

fn expand(
    arguments: TokenStream,
    item: TokenStream,
    generate: fn(ItemFn) -> syn::Result<proc_macro2::TokenStream>,
) -> TokenStream {
    let arguments = proc_macro2::TokenStream::from(arguments);
    let expansion = if arguments.is_empty() {
        syn::parse(item).and_then(|mut function| {
            fragments::unwrap(&mut function);
            generate(function)
        })
    } else {
        let message = "this attribute takes no arguments";
        Err(Error::new_spanned(arguments, message))
    };
    expansion.unwrap_or_else(Error::into_compile_error).into()
}
