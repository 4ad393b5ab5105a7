//! `#[device]` on a free function.
//!
//! Its sibling belongs to a type with the function's own name, so one `use` imports both, and
//! `f::<T>(x)` becomes `f::<T>::__kernel_call(x)`.

use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::{
    Error, GenericParam, Generics, Ident, ItemFn, Result, Signature, TypeParamBound,
    WherePredicate, parse_quote,
};

use crate::sibling::{self, Function};
use crate::twin::Owner;

pub fn expand(mut item: ItemFn) -> Result<TokenStream> {
    if let Some(receiver) = item.sig.receiver() {
        let message = "put `#[device]` on the whole `impl` or trait, not on one method";
        return Err(Error::new_spanned(receiver, message));
    }
    let function = Function::new(&mut item.attrs, &item.sig, Some(&item.block), Owner::Module)?;
    let mut signature = function.sibling_signature();
    signature.ident = Ident::new("__kernel_call", Span::call_site());
    let generics = take_generics(&mut signature);

    let sibling = function.sibling(&item.vis, &signature);
    let namesake = namesake(&item, &generics, &sibling);
    Ok(quote!(#item #namesake))
}

/// A hidden type with a function's name and these generics, whose `impl` has `items`.
pub fn namesake(function: &ItemFn, generics: &Generics, items: &TokenStream) -> TokenStream {
    let (visibility, name, generated) = (&function.vis, &function.sig.ident, sibling::generated());
    let (declared, arguments, _) = generics.split_for_impl();
    let types = generics.type_params().map(|param| &param.ident);
    quote! {
        #generated
        #visibility struct #name #declared {
            generics: ::core::marker::PhantomData<fn(#(&#types),*)>,
        }

        #generated
        impl #declared #name #arguments { #items }
    }
}

/// Takes a signature's type and const parameters, and leaves their bounds in its `where` clause.
pub fn take_generics(signature: &mut Signature) -> Generics {
    let (mut taken, mut predicates) = (Generics::default(), Vec::<WherePredicate>::new());
    for mut param in std::mem::take(&mut signature.generics.params) {
        if let GenericParam::Type(param) = &mut param {
            // `?Sized` may stand only where the parameter is declared.
            let relaxes = |b: &_| matches!(b, TypeParamBound::Trait(b) if b.maybe.is_some());
            let (name, bounds) = (&param.ident, std::mem::take(&mut param.bounds));
            let others: Vec<_> = bounds.iter().filter(|bound| !relaxes(bound)).collect();
            predicates.push(parse_quote!(#name: #(#others)+*));
            param.bounds = bounds.into_iter().filter(relaxes).collect();
        }
        match param {
            GenericParam::Lifetime(_) => signature.generics.params.push(param),
            _ => taken.params.push(param),
        }
    }
    let clause = signature.generics.make_where_clause();
    clause.predicates.extend(predicates);
    taken
}
