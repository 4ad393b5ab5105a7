//! `#[device]`.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{ItemFn, Result, ReturnType};

use crate::signature::{self, Marker};

/// The marker takes the function's own name, in the type namespace, so one `use` imports both.
pub fn expand(function: ItemFn) -> Result<TokenStream> {
    let parameters = signature::parameters(&function)?;
    let types = parameters.iter().map(|parameter| &parameter.ty);
    let output = match &function.sig.output {
        ReturnType::Default => quote!(()),
        ReturnType::Type(_, ty) => quote!(#ty),
    };
    let marker = Marker::new(&function, function.sig.ident.clone());
    let (definition, ty) = (marker.definition(&function.vis), marker.ty());
    let (declared, _, bounds) = marker.generics.split_for_impl();
    let lifetimes = function.sig.generics.lifetimes();
    let visibility = &function.vis;
    Ok(quote! {
        #function

        #definition

        #[doc(hidden)]
        #[allow(dead_code, clippy::all, clippy::pedantic, clippy::nursery)]
        impl #declared #ty #bounds {
            #visibility fn __kernel_call<#(#lifetimes),*>(#(_: #types),*)
                -> ::warploom::__private::Called<#output, Self>
            {
                ::warploom::__private::Called::NEW
            }
        }
    })
}
