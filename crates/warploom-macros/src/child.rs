//! What lets kernel code launch a thread kernel: a hidden type with the kernel's name, so that one
//! `use` imports both.
//!
//! ```text
//! impl sort {
//!     fn __kernel_body(t: Thread, keys: &mut [u32]) -> Called<(), impl Twin>   // its own sibling
//!     fn __child(keys: &mut [u32]) -> Child                                    // what `launch!` calls
//!     fn __kernel___child(keys: &mut [u32]) -> Called<Child, impl Twin>        // and that one's sibling
//! }
//! ```

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{FnArg, Ident, ItemFn, PatType, Signature, Type, parse_quote};

use crate::device::{namesake, take_generics};
use crate::host::{argument_name, type_arguments};
use crate::sibling::{self, Function};

/// The name of the function that binds a child's arguments.
pub const BINDER: &str = "__child";

/// The name of the kernel's own sibling.
pub fn body() -> Ident {
    Ident::new("__kernel_body", Span::call_site())
}

/// `parameters` are the kernel's, less the first.
pub fn expand(item: &ItemFn, function: &Function, parameters: &[&PatType]) -> TokenStream {
    let (visibility, body) = (&item.vis, body());
    let mut own = function.sibling_signature();
    own.ident = body.clone();
    let generics = take_generics(&mut own);

    let (names, parameters): (Vec<_>, Vec<_>) =
        parameters.iter().enumerate().map(parameter).unzip();
    let (inputs, described): (Vec<FnArg>, Vec<_>) = parameters.into_iter().unzip();
    let mut binder = Signature {
        ident: Ident::new(BINDER, item.sig.ident.span()),
        inputs: inputs.into_iter().collect(),
        output: parse_quote!(-> ::warploom::__private::nested::Child),
        ..item.sig.clone()
    };
    take_generics(&mut binder);
    let binder_sibling = Signature {
        ident: sibling::name(&binder.ident),
        inputs: binder.inputs.clone(),
        output: parse_quote! {
            -> ::warploom::__private::Called<
                ::warploom::__private::nested::Child,
                impl ::warploom::__private::Twin,
            >
        },
        ..own.clone()
    };

    let anything = own
        .inputs
        .iter()
        .map(|_| quote!(::warploom::__private::any()));
    let (own, generated) = (function.sibling(visibility, &own), sibling::generated());
    let items = quote! {
        #own

        #generated
        #visibility #binder {
            ::warploom::__private::nested::on_the_host()
        }

        #generated
        #visibility #binder_sibling {
            ::warploom::__private::called((#(#names,)*), |_| {
                ::warploom::__private::Callee::child(
                    || Self::#body(#(#anything),*),
                    [#(#described),*],
                )
            })
        }
    };
    namesake(item, &generics, &items)
}

/// A parameter's name in the binder, its declaration there, and its `Parameter`.
fn parameter((position, parameter): (usize, &&PatType)) -> (Ident, (FnArg, TokenStream)) {
    let label = argument_name(position, parameter).1;
    let (ty, span) = (&*parameter.ty, parameter.ty.span());
    let first_of = |name| type_arguments(ty, name)?.first().copied();
    let (ty, kind): (Type, _) = match ["Out", "Shared", "Reduce"].map(first_of) {
        [Some(contents), ..] => (parse_quote!(&mut #contents), quote!(plain)),
        // The host function reports this mistake, and once is enough.
        [_, Some(Type::Array(_)), _] => (parse_quote!(usize), quote!(plain)),
        [_, Some(contents), _] => (parse_quote!(usize), quote!(shared::<#contents>)),
        [.., Some(_)] => (ty.clone(), quote!(reduce)),
        _ => (ty.clone(), quote!(plain)),
    };
    let name = format_ident!("__argument{position}");
    let described = quote_spanned!(span=> ::warploom::__private::nested::Parameter::#kind(#label));
    (name.clone(), (parse_quote!(#name: #ty), described))
}
