//! `#[kernel]`: the host function that binds a kernel's arguments.
//!
//! Parameter types map to argument types by their syntax, because a projection through a trait
//! would stop rustc inferring a generic kernel's types from its arguments.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{
    Attribute, Error, FnArg, GenericArgument, GenericParam, ItemFn, Meta, Pat, PatType,
    PathArguments, Result, ReturnType, Type, parse_quote,
};

use crate::overloads;
use crate::sibling::Function;
use crate::twin::Owner;
use crate::unsupported::unsupported;

pub fn expand(mut item: ItemFn) -> Result<TokenStream> {
    make_arrays_mutable(&mut item);
    let function = Function::new(&mut item.attrs, &item.sig, Some(&item.block), Owner::Module)?;
    let parameters = parameters(&item)?;
    let Some((first, rest)) = parameters.split_first() else {
        let message = "a kernel's first parameter is an index, such as `i: usize`, or `t: Thread`";
        return Err(Error::new(item.sig.paren_token.span.join(), message));
    };
    let arguments: Vec<_> = rest.iter().enumerate().map(Argument::new).collect();
    let inputs = arguments.iter().map(|argument| &argument.input);
    let bindings = arguments.iter().map(|argument| &argument.binding);

    let mut generics = item.sig.generics.clone();
    overloads::mirror_generics(&mut generics);
    let mut generic_arguments = Vec::new();
    for param in &mut generics.params {
        match param {
            GenericParam::Type(param) => {
                param.bounds.push(parse_quote!('static));
                generic_arguments.push(param.ident.clone());
            }
            GenericParam::Const(param) => generic_arguments.push(param.ident.clone()),
            GenericParam::Lifetime(_) => {}
        }
    }
    let (declared, _, bounds) = generics.split_for_impl();

    let sibling_signature = function.sibling_signature();
    let sibling = function.sibling(quote!(), &sibling_signature);
    let sibling_name = &sibling_signature.ident;
    let anything = parameters
        .iter()
        .map(|_| quote!(::warploom::__private::any()));

    let host_attributes = item.attrs.iter().map(expectation_as_allowance);
    let body_attributes = item.attrs.iter().filter(|a| !a.path().is_ident("doc"));
    let (visibility, signature, body) = (&item.vis, &item.sig, &item.block);
    let (safety, name, index) = (&signature.safety, &signature.ident, &first.ty);
    Ok(quote! {
        #(#host_attributes)*
        #[allow(clippy::too_many_arguments, clippy::multiple_bound_locations)]
        #[allow(clippy::used_underscore_binding)]
        #visibility #safety fn #name #declared (#(#inputs),*) -> ::warploom::KernelCall<#index>
            #bounds
        {
            // Never called: this is the copy on which rustc and editors report.
            const _: () = {
                #(#body_attributes)*
                #[allow(dead_code, clippy::too_many_arguments)]
                #signature #body
            };

            #sibling

            ::warploom::__private::bind::<#index, _, _>(
                || #sibling_name::<#(#generic_arguments),*>(#(#anything),*),
            )
            #(#bindings)*
            .finish()
        }
    })
}

/// The parameters of a signature that a kernel can have.
fn parameters(item: &ItemFn) -> Result<Vec<&PatType>> {
    if let ReturnType::Type(_, ty) = &item.sig.output {
        let message = "a kernel returns nothing; take a `&mut T`, `Out<[T]>` or `Reduce<T, Op>`";
        return Err(Error::new_spanned(ty, message));
    }
    let inputs = item.sig.inputs.iter().map(|input| match input {
        FnArg::Typed(parameter) if matches!(ungroup(&parameter.ty), Type::ImplTrait(_)) => {
            let advice = "name a type parameter, bound by `Element` and a `#[device]` trait";
            unsupported(
                &parameter.ty,
                "`impl Trait` as a kernel's parameter",
                advice,
            )
        }
        FnArg::Typed(parameter) => Ok(parameter),
        FnArg::Receiver(_) => Err(Error::new_spanned(input, "a kernel is a free function")),
    });
    inputs.collect()
}

/// The host function has the user's names but not the body, so a lint may or may not fire on it.
fn expectation_as_allowance(attribute: &Attribute) -> TokenStream {
    match &attribute.meta {
        Meta::List(list) if list.path.is_ident("expect") => {
            let lints = &list.tokens;
            quote!(#[allow(#lints)])
        }
        _ => quote!(#attribute),
    }
}

/// Lets a kernel write `x[i] = ..` to an `Out` or a `Shared` as it would to a `&mut [T]`.
fn make_arrays_mutable(item: &mut ItemFn) {
    for input in &mut item.sig.inputs {
        if let FnArg::Typed(parameter) = input
            && (["Out", "Shared"].iter()).any(|name| type_arguments(&parameter.ty, name).is_some())
            && let Pat::Ident(binding) = &mut *parameter.pat
        {
            binding.mutability.get_or_insert_default();
            parameter.attrs.push(parse_quote!(#[allow(unused_mut)]));
        }
    }
}

/// One parameter of the host function.
struct Argument {
    /// Its declaration.
    input: TokenStream,
    /// The method call that adds it to the binder.
    binding: TokenStream,
}

impl Argument {
    fn new((position, parameter): (usize, &&PatType)) -> Self {
        let name = match &*parameter.pat {
            Pat::Ident(binding) => binding.ident.clone(),
            pattern => format_ident!("argument{}", position + 1, span = pattern.span()),
        };
        let label = name.unraw().to_string();
        let (ty, method) = classify(&parameter.ty);
        Self {
            input: quote!(#name: #ty),
            binding: quote_spanned!(parameter.ty.span()=> .#method(#label, #name)),
        }
    }
}

/// The host's type for a parameter, and the binder's method for it.
fn classify(ty: &Type) -> (TokenStream, TokenStream) {
    let data = |contents: &dyn ToTokens| quote!(&::warploom::Data<#contents>);
    let span = ty.span();
    if let Type::Reference(reference) = ungroup(ty) {
        let (mut contents, mut atomics) = ((*reference.elem).clone(), UnwrapAtomic(false));
        atomics.visit_type_mut(&mut contents);
        let method = match (atomics.0, reference.mutability) {
            (true, _) => quote_spanned!(span=> atomic),
            (false, Some(_)) => quote_spanned!(span=> modify),
            (false, None) => quote_spanned!(span=> read),
        };
        return (data(&contents), method);
    }
    if let Some([contents]) = type_arguments(ty, "Out").as_deref() {
        return (data(contents), quote_spanned!(span=> overwrite));
    }
    if let Some([contents]) = type_arguments(ty, "Shared").as_deref() {
        return (quote!(usize), quote_spanned!(span=> shared::<#contents>));
    }
    match type_arguments(ty, "Reduce").as_deref() {
        Some([contents, op]) => (data(contents), quote_spanned!(span=> reduce::<_, #op>)),
        _ => (quote!(#ty), quote_spanned!(span=> value)),
    }
}

/// Replaces `Atomic<T>` with `T`, and notes that it did.
struct UnwrapAtomic(bool);

impl VisitMut for UnwrapAtomic {
    fn visit_type_mut(&mut self, ty: &mut Type) {
        match type_arguments(ty, "Atomic").as_deref() {
            Some(&[inner]) => (*ty, self.0) = (inner.clone(), true),
            _ => visit_mut::visit_type_mut(self, ty),
        }
    }
}

/// Looks through parentheses, and the invisible groups that `macro_rules!` puts round a type.
fn ungroup(ty: &Type) -> &Type {
    match ty {
        Type::Group(group) => ungroup(&group.elem),
        Type::Paren(paren) => ungroup(&paren.elem),
        _ => ty,
    }
}

/// The `A, B` of a type written `name<A, B>`.
fn type_arguments<'t>(ty: &'t Type, name: &str) -> Option<Vec<&'t Type>> {
    let Type::Path(path) = ungroup(ty) else {
        return None;
    };
    let last = path
        .path
        .segments
        .last()
        .filter(|last| last.ident == name)?;
    let PathArguments::AngleBracketed(arguments) = &last.arguments else {
        return None;
    };
    let as_type = |argument: &'t GenericArgument| match argument {
        GenericArgument::Type(ty) => Some(ungroup(ty)),
        _ => None,
    };
    arguments.args.iter().map(as_type).collect()
}
