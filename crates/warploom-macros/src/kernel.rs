//! `#[kernel]`: the host function that binds a kernel's arguments.
//!
//! Parameter types map to argument types by their syntax, because a projection through a trait
//! would stop rustc inferring a generic kernel's types from its arguments.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{
    Attribute, Error, FnArg, GenericArgument, Ident, ItemFn, Meta, Pat, PatType, PathArguments,
    Result, ReturnType, Type, parse_quote,
};

use crate::signature::{self, Marker};

pub fn expand(mut function: ItemFn) -> Result<TokenStream> {
    let parameters = signature::parameters(&function)?;
    let Some((first, rest)) = parameters.split_first() else {
        let message = "a kernel's first parameter is an index, such as `i: usize`, or `t: Thread`";
        return Err(Error::new(function.sig.paren_token.span.join(), message));
    };
    if let ReturnType::Type(_, ty) = &function.sig.output {
        let message = "a kernel returns nothing; take a `&mut T`, `Out<[T]>` or `Reduce<T, Op>`";
        return Err(Error::new_spanned(ty, message));
    }
    let arguments = rest.iter().enumerate().map(Argument::new);
    let arguments = arguments.collect::<Result<Vec<_>>>()?;
    let inputs = arguments.iter().map(|argument| &argument.input);
    let bindings = arguments.iter().map(|argument| &argument.binding);

    make_outs_mutable(&mut function);
    let marker = Marker::new(&function, Ident::new("__Kernel", Span::call_site()));
    let (definition, marker_type) = (marker.definition(quote!()), marker.ty());
    let mut generics = function.sig.generics.clone();
    for param in marker.generics.type_params() {
        let (name, clause) = (&param.ident, generics.make_where_clause());
        clause.predicates.push(parse_quote!(#name: 'static));
    }
    let (declared, _, bounds) = generics.split_for_impl();

    let host_attributes = function.attrs.iter().map(expectation_as_allowance);
    let body_attributes = function.attrs.iter().filter(|a| !a.path().is_ident("doc"));
    let (visibility, signature, body) = (&function.vis, &function.sig, &function.block);
    let (name, index) = (&signature.ident, &first.ty);
    Ok(quote! {
        #(#host_attributes)*
        #[allow(clippy::too_many_arguments, clippy::multiple_bound_locations)]
        #[allow(clippy::used_underscore_binding)]
        #visibility fn #name #declared (#(#inputs),*) -> ::warploom::KernelCall<#index> #bounds {
            // Never called: this is the copy on which rustc and editors report.
            const _: () = {
                #(#body_attributes)*
                #[allow(dead_code, clippy::too_many_arguments)]
                #signature #body
            };

            #definition

            ::warploom::__private::bind::<#marker_type, #index>() #(#bindings)* .finish()
        }
    })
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

/// Lets a kernel write `out[i] = ..` to an `Out` as it would to a `&mut [T]`.
fn make_outs_mutable(function: &mut ItemFn) {
    for input in &mut function.sig.inputs {
        if let FnArg::Typed(parameter) = input
            && generic_arguments(&parameter.ty, "Out").is_some()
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
    fn new((position, parameter): (usize, &PatType)) -> Result<Self> {
        let name = match &*parameter.pat {
            Pat::Ident(binding) => binding.ident.clone(),
            pattern => format_ident!("argument{}", position + 1, span = pattern.span()),
        };
        let label = name.unraw().to_string();
        let (ty, method) = classify(&parameter.ty)?;
        Ok(Self {
            input: quote!(#name: #ty),
            binding: quote_spanned!(parameter.ty.span()=> .#method(#label, #name)),
        })
    }
}

/// The host's type for a parameter, and the binder's method for it.
fn classify(ty: &Type) -> Result<(TokenStream, TokenStream)> {
    let data = |contents: &dyn ToTokens| quote!(&::warploom::Data<#contents>);
    let span = ty.span();
    if let Type::Reference(reference) = ungroup(ty) {
        let target = ungroup(&reference.elem);
        let (element, is_slice) = match target {
            Type::Slice(slice) => (&*slice.elem, true),
            _ => (target, false),
        };
        return Ok(match generic_arguments(element, "Atomic").as_deref() {
            Some([inner]) if is_slice => (data(&quote!([#inner])), quote_spanned!(span=> atomic)),
            Some([inner]) => (data(inner), quote_spanned!(span=> atomic)),
            _ if reference.mutability.is_some() => (data(target), quote_spanned!(span=> modify)),
            _ => (data(target), quote_spanned!(span=> read)),
        });
    }
    if let Some([contents]) = generic_arguments(ty, "Out").as_deref() {
        return Ok((data(contents), quote_spanned!(span=> overwrite)));
    }
    match generic_arguments(ty, "Reduce").as_deref() {
        Some([Type::Slice(_), _]) => {
            let message = "`Reduce` takes a scalar type; for a slice, use `&[Atomic<T>]`";
            Err(Error::new_spanned(ty, message))
        }
        Some([element, op]) => Ok((data(element), quote_spanned!(span=> reduce::<_, #op>))),
        _ => Ok((quote!(#ty), quote_spanned!(span=> value))),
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
fn generic_arguments<'t>(ty: &'t Type, name: &str) -> Option<Vec<&'t Type>> {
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
