//! `#[device]` above a `#[derive]`. One derive cannot see the others, so only here is it known
//! that a type's comparisons go field by field.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{Data, DeriveInput, Error, Path, Result, Token, parse_quote};

use crate::element::{self, Shape};
use crate::sibling;

pub fn expand(input: &DeriveInput) -> Result<TokenStream> {
    let mut derived = Vec::new();
    for attribute in input.attrs.iter().filter(|a| a.path().is_ident("derive")) {
        derived.extend(attribute.parse_args_with(Punctuated::<Path, Token![,]>::parse_terminated)?);
    }
    let names = derived.iter().filter_map(|path| path.segments.last());
    let mut comparisons: Vec<_> = names.map(|last| &last.ident).collect();
    comparisons.retain(|&name| name == "PartialEq" || name == "PartialOrd");
    if comparisons.is_empty() {
        let message = "on a type, `#[device]` goes above a derive of `PartialEq` or `PartialOrd`; \
                       for kernel code to hold the type, derive `Element`";
        return Err(Error::new_spanned(&input.ident, message));
    }
    // `#[derive(Element)]` sees to this one.
    let is_fieldless = matches!(&input.data, Data::Enum(data) if element::is_fieldless(data));
    comparisons.retain(|&name| !(is_fieldless && name == "PartialEq"));

    let shape = Shape::of(input)?;
    let implementations = comparisons.into_iter().map(|comparison| {
        let operator = quote!(::warploom::__private::ops::#comparison);
        let mirror = quote!(::warploom::__private::Overload<#operator>);
        let mut generics = input.generics.clone();
        for param in generics.type_params_mut() {
            param.bounds.push(parse_quote!(#mirror));
        }
        let (declared, arguments, bounds) = generics.split_for_impl();
        let fields = shape.fields().map(|field| &field.ty);
        let fields = fields.map(|ty| quote_spanned!(ty.span()=> <#ty as #mirror>::__callee));
        let (name, generated) = (&input.ident, sibling::generated());
        quote! {
            #generated
            impl #declared #mirror for #name #arguments #bounds {
                fn __callee() -> ::warploom::__private::Callee {
                    #operator::fieldwise(&[#(#fields),*])
                }
            }
        }
    });
    Ok(quote!(#input #(#implementations)*))
}
