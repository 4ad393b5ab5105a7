//! The macros of Warploom. This crate is an internal part of `warploom` and has no stable API: use
//! them through that, which documents them.
//!
//! Each attribute keeps the user's code for rustc to check, and gives each function a hidden
//! *sibling* that leads to its *twin*: the function's syntax as constant data, with the types,
//! constants and callees that rustc inferred for it. `warploom` turns twins into IR when a kernel
//! is first launched.

mod actor;
mod built_in;
mod child;
mod device;
mod element;
mod fragments;
mod host;
mod kernel;
mod launch;
mod matches;
mod overloads;
mod sibling;
mod twin;
mod unsupported;

use proc_macro::TokenStream;
use proc_macro2::Span;
use syn::{Error, Ident, Item};

/// `#[kernel]` takes no arguments, and goes on a free function.
#[proc_macro_attribute]
pub fn kernel(arguments: TokenStream, item: TokenStream) -> TokenStream {
    expand(arguments, item, |item| match item {
        Item::Fn(function) => kernel::expand(function),
        other => Err(Error::new_spanned(other, "a kernel is a free function")),
    })
}

/// `#[actor]` takes no arguments, and goes on a free function.
#[proc_macro_attribute]
pub fn actor(arguments: TokenStream, item: TokenStream) -> TokenStream {
    expand(arguments, item, |item| match item {
        Item::Fn(function) => actor::expand(function),
        other => Err(Error::new_spanned(other, "an actor is a free function")),
    })
}

/// `#[device]` takes no arguments, and goes on a function, `impl`, trait, struct or enum.
#[proc_macro_attribute]
pub fn device(arguments: TokenStream, item: TokenStream) -> TokenStream {
    expand(arguments, item, device::expand)
}

/// `#[derive(Element)]` goes on a struct or an enum.
#[proc_macro_derive(Element)]
pub fn element(item: TokenStream) -> TokenStream {
    let expansion = syn::parse(item).and_then(|input| element::expand(&input));
    expansion.unwrap_or_else(Error::into_compile_error).into()
}

macro_rules! launch_macros {
    ($($name:ident)*) => {$(
        /// It takes a hierarchy and a call of a thread kernel.
        #[proc_macro]
        pub fn $name(arguments: TokenStream) -> TokenStream {
            let name = Ident::new(stringify!($name), Span::call_site());
            let expansion = launch::expand(&name, arguments.into());
            expansion.unwrap_or_else(Error::into_compile_error).into()
        }
    )*};
}

launch_macros!(launch try_launch launch_after try_launch_after);

/// Gives kernel code the methods of a type that is not ours. Only `warploom` itself uses it.
#[doc(hidden)]
#[proc_macro_attribute]
pub fn built_in(name: TokenStream, item: TokenStream) -> TokenStream {
    let expansion = syn::parse(name).and_then(|name| built_in::expand(&name, syn::parse(item)?));
    expansion.unwrap_or_else(Error::into_compile_error).into()
}

fn expand(
    arguments: TokenStream,
    item: TokenStream,
    generate: fn(Item) -> syn::Result<proc_macro2::TokenStream>,
) -> TokenStream {
    let arguments = proc_macro2::TokenStream::from(arguments);
    let expansion = if arguments.is_empty() {
        syn::parse(item).and_then(|mut item| {
            fragments::unwrap(&mut item);
            generate(item)
        })
    } else {
        let message = "this attribute takes no arguments";
        Err(Error::new_spanned(arguments, message))
    };
    expansion.unwrap_or_else(Error::into_compile_error).into()
}
