//! `#[actor]`: the host function that binds a handler's state and its other arguments.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Error, ItemFn, PatType, Result, ReturnType, Type, parse_quote};

use crate::host::{Argument, HostFunction, Passing, parameters};
use crate::sibling::Function;
use crate::twin::Owner;

const USAGE: &str = "an actor's parameters start `me: Actor<M>, state: &mut S, message: M`";

pub fn expand(mut item: ItemFn) -> Result<TokenStream> {
    crate::host::make_arrays_mutable(&mut item);
    let function = Function::new(&mut item.attrs, &item.sig, Some(&item.block), Owner::Module)?;
    let parameters = parameters(&item)?;
    let [me, state, message, rest @ ..] = &parameters[..] else {
        return Err(Error::new(item.sig.paren_token.span.join(), USAGE));
    };
    let state = Argument::new(0, &all_states(state)?);
    let rest = (1..)
        .zip(rest)
        .map(|(position, rest)| read_only(position, rest));
    let contents = state.contents.clone();
    let arguments = std::iter::once(Ok(state)).chain(rest);

    let (me, message) = (&me.ty, &message.ty);
    let reply = match &item.sig.output {
        ReturnType::Default => quote!(()),
        ReturnType::Type(_, reply) => quote!(#reply),
    };
    let host = HostFunction::new(&item, arguments.collect::<Result<_>>()?);
    let (sibling, call) = host.inner_sibling(&function);
    let agreement = quote_spanned! {me.span()=>
        let _ = |me: #me| -> ::warploom::actor::Actor<#message> { me };
    };
    let bindings = host.bindings();
    let body = quote! {
        #sibling
        #agreement
        ::warploom::__private::bind_actor(#call) #(#bindings)* .finish_actor()
    };
    let output = quote!(::warploom::actor::ActorCall<#message, #reply, #contents>);
    Ok(host.expand(&output, &body))
}

/// The parameter that a kernel would have for the states of all the actors.
fn all_states(state: &PatType) -> Result<PatType> {
    let mut all = state.clone();
    let Type::Reference(reference) = &mut *all.ty else {
        return Err(Error::new_spanned(&state.ty, USAGE));
    };
    *reference.elem = match &*reference.elem {
        Type::Slice(row) => {
            let element = &row.elem;
            parse_quote!(::warploom::Array<#element, 2>)
        }
        one => parse_quote!([#one]),
    };
    Ok(all)
}

fn read_only(position: usize, parameter: &PatType) -> Result<Argument> {
    let argument = Argument::new(position, parameter);
    match argument.passing {
        Passing::Value | Passing::Shared | Passing::Read => Ok(argument),
        _ => {
            let message = "an actor changes only its own state; its other data is read-only";
            Err(Error::new_spanned(&parameter.ty, message))
        }
    }
}
