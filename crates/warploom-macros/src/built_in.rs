//! `#[built_in(Name)]`: siblings for methods of the standard library, in a trait called `Name`.

use proc_macro2::TokenStream;
use quote::quote;
use syn::visit_mut::VisitMut;
use syn::{
    Error, Ident, ImplItem, Item, ItemImpl, ItemTrait, ReceiverKind, Result, TraitItem, parse_quote,
};

use crate::sibling::{self, Function};
use crate::twin::Owner;
use crate::{device, overloads};

/// The methods of the number traits that no number has of its own. They must not beat a user's.
const OURS_ALONE: [&str; 3] = ["rsqrt", "erf", "erfc"];

/// The methods of `Int` that only the unsigned integers have of their own.
const UNSIGNED: [&str; 8] = [
    "cast_signed",
    "checked_add_signed",
    "div_ceil",
    "is_multiple_of",
    "is_power_of_two",
    "next_multiple_of",
    "next_power_of_two",
    "wrapping_add_signed",
];

pub fn expand(name: &Ident, item: Item) -> Result<TokenStream> {
    match item {
        Item::Impl(block) => extension(name, block),
        Item::Trait(definition) => number_trait(name, definition),
        other => Err(Error::new_spanned(other, "expected an `impl` or a trait")),
    }
}

/// An `impl` block for a foreign type, which says in kernel code what its methods do.
fn extension(name: &Ident, mut block: ItemImpl) -> Result<TokenStream> {
    let (mut signatures, mut siblings) = (Vec::new(), Vec::new());
    for item in &mut block.items {
        if let ImplItem::Fn(method) = item {
            let (attributes, body) = (&mut method.attrs, Some(&method.block));
            let function = Function::new(attributes, &method.sig, body, Owner::Trait)?;
            let signature = function.sibling_signature();
            siblings.push(function.sibling(quote!(), &signature));
            signatures.push(signature);
        }
    }
    overloads::mirror_generics(&mut block.generics);
    let (declared, arguments, bounds) = block.generics.split_for_impl();
    let (ty, generated) = (&block.self_ty, sibling::generated());
    Ok(quote! {
        #generated
        pub trait #name #declared #bounds { #(#signatures;)* }

        impl #declared #name #arguments for #ty #bounds { #(#siblings)* }
    })
}

/// A `#[device]` trait whose methods the primitive numbers have of their own. Inherent methods beat
/// any trait's, so their siblings must too: they are repeated on `Receiver`, which is tried first.
fn number_trait(name: &Ident, mut definition: ItemTrait) -> Result<TokenStream> {
    describe(&mut definition);
    let bound = definition.ident.clone();
    let (definition, functions) = device::expand_trait(definition)?;
    let forwarders = functions.iter().filter_map(|function| {
        let mut signature = function.sibling_signature();
        let is_ours = OURS_ALONE
            .iter()
            .any(|name| function.signature.ident == name);
        (matches!(signature.receiver()?.kind, ReceiverKind::Value) && !is_ours).then_some(())?;
        RenameSelf.visit_signature_mut(&mut signature);
        let arguments = (1..signature.inputs.len()).map(sibling::argument);
        let target = &signature.ident;
        Some(quote! {
            #signature { <N as #bound>::#target(::warploom::__private::any(), #(#arguments),*) }
        })
    });
    let generated = sibling::generated();
    Ok(quote! {
        #definition

        #generated
        pub trait #name<N: #bound>: Sized { #(#forwarders)* }

        impl<N: #bound + crate::front::probe::Native> #name<N>
            for ::warploom::__private::Receiver<N> {}
    })
}

/// Makes each method `#[must_use]`, and gives each item that has no documentation a link to its namesake.
fn describe(definition: &mut ItemTrait) {
    for item in &mut definition.items {
        let (name, attributes) = match item {
            TraitItem::Const(constant) => (&constant.ident, &mut constant.attrs),
            TraitItem::Fn(method) => {
                method.attrs.push(parse_quote!(#[must_use]));
                (&method.sig.ident, &mut method.attrs)
            }
            _ => continue,
        };
        let model = match definition.ident == "Float" {
            true => "f32",
            false if UNSIGNED.iter().any(|unsigned| name == unsigned) => "u32",
            false => "i32",
        };
        if !attributes.iter().any(|a| a.path().is_ident("doc")) {
            let text = format!("As [`{model}::{name}`].");
            attributes.push(parse_quote!(#[doc = #text]));
        }
    }
}

struct RenameSelf;

impl VisitMut for RenameSelf {
    fn visit_ident_mut(&mut self, ident: &mut Ident) {
        if ident == "Self" {
            *ident = Ident::new("N", ident.span());
        }
    }
}
