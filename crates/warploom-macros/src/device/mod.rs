//! `#[device]`, on each kind of item.

mod derived;
mod function;
mod operator;
mod traits;

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Error, ImplItem, Item, ItemImpl, Result};

use crate::overloads;
use crate::sibling::{self, Function};
use crate::twin::Owner;

pub use function::{namesake, take_generics};
pub use traits::definition as expand_trait;

pub fn expand(item: Item) -> Result<TokenStream> {
    match item {
        Item::Fn(function) => function::expand(function),
        Item::Trait(definition) => traits::definition(definition).map(|(tokens, _)| tokens),
        Item::Struct(item) => derived::expand(&item.into()),
        Item::Enum(item) => derived::expand(&item.into()),
        Item::Impl(block) => match block
            .trait_
            .as_ref()
            .map(|(path, _)| overloads::mirror(path))
        {
            None => inherent(block),
            Some(None) => traits::implementation(block),
            Some(Some(mirror)) => operator::expand(block, &mirror),
        },
        other => {
            let message = "`#[device]` goes on a function, an `impl`, a trait, a struct or an enum";
            Err(Error::new_spanned(other, message))
        }
    }
}

/// The siblings get a block of their own, whose bounds are mirrored.
fn inherent(mut block: ItemImpl) -> Result<TokenStream> {
    let mut siblings = Vec::new();
    for item in &mut block.items {
        if let ImplItem::Fn(method) = item {
            let (attributes, body) = (&mut method.attrs, Some(&method.block));
            let function = Function::new(attributes, &method.sig, body, Owner::Type)?;
            siblings.push(function.sibling(&method.vis, &function.sibling_signature()));
        }
    }
    let (mut generics, ty) = (block.generics.clone(), &block.self_ty);
    overloads::mirror_generics(&mut generics);
    let (declared, _, bounds) = generics.split_for_impl();
    let allowances = sibling::allowances(&block.attrs);
    Ok(quote! {
        #block

        #[doc(hidden)]
        #allowances
        #[allow(clippy::multiple_inherent_impl, clippy::multiple_bound_locations)]
        impl #declared #ty #bounds { #(#siblings)* }
    })
}
