//! `#[device]` on a trait, and on an implementation of one. Siblings are methods of the trait.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{ImplItem, ItemImpl, ItemTrait, Result, Signature, TraitItem, Type, parse_quote};

use crate::overloads;
use crate::sibling::Function;
use crate::twin::Owner;
use crate::unsupported::unsupported;

/// Required, so that an ordinary `impl` cannot override a method and keep the default's twin.
fn reminder() -> TokenStream {
    quote!(#[doc(hidden)] fn __put_the_device_attribute_on_this_impl() where Self: ::core::marker::Sized)
}

/// Returns the trait, and its methods.
pub fn definition(mut item: ItemTrait) -> Result<(TokenStream, Vec<Function>)> {
    overloads::mirror_generics(&mut item.generics);
    overloads::mirror_bounds(&mut item.supertraits);
    let mut functions = Vec::new();
    for member in &mut item.items {
        match member {
            TraitItem::Type(ty) => overloads::mirror_bounds(&mut ty.bounds),
            TraitItem::Fn(method) => {
                let (attributes, body) = (&mut method.attrs, method.default.as_ref());
                functions.push(Function::new(attributes, &method.sig, body, Owner::Trait)?);
            }
            _ => {}
        }
    }
    let siblings = functions.iter().map(|f| f.sibling(quote!(), &signature(f)));
    item.items.extend(siblings.map(TraitItem::Verbatim));
    let reminder = reminder();
    item.items.push(TraitItem::Verbatim(quote!(#reminder;)));
    Ok((quote!(#item), functions))
}

pub fn implementation(mut block: ItemImpl) -> Result<TokenStream> {
    // Kernel code has these for every element.
    let name = block
        .trait_
        .as_ref()
        .and_then(|(path, _)| path.segments.last());
    if name.is_some_and(|name| name.ident == "Default" || name.ident == "Clone") {
        return Ok(quote!(#block));
    }
    match &*block.self_ty {
        Type::Slice(_) => {
            let advice = "write a `#[device]` function that takes the slice";
            return unsupported(&block.self_ty, "a trait on a slice", advice);
        }
        // A twin cannot tell `self: &mut T` from a `self: T` that was reached through one.
        Type::Reference(reference) if reference.mutability.is_some() => {
            let advice = "implement it for the type itself, and take `&mut self`";
            return unsupported(&block.self_ty, "a trait on a `&mut`", advice);
        }
        _ => {}
    }
    overloads::mirror_generics(&mut block.generics);
    let mut siblings = Vec::new();
    for item in &mut block.items {
        if let ImplItem::Fn(method) = item {
            let (attributes, body) = (&mut method.attrs, Some(&method.block));
            let function = Function::new(attributes, &method.sig, body, Owner::Trait)?;
            siblings.push(function.sibling(quote!(), &signature(&function)));
        }
    }
    let reminder = reminder();
    siblings.push(quote!(#reminder {}));
    block
        .items
        .extend(siblings.into_iter().map(ImplItem::Verbatim));
    Ok(quote!(#block))
}

/// `Self: Sized` lets the host still use the trait as `dyn`.
fn signature(function: &Function) -> Signature {
    let mut signature = function.sibling_signature();
    let clause = signature.generics.make_where_clause();
    clause
        .predicates
        .push(parse_quote!(Self: ::core::marker::Sized));
    signature
}
