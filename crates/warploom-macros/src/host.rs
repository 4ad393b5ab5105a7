//! The function that a kernel or an actor becomes on the host, which binds its arguments.
//!
//! Parameter types map to argument types by their syntax, because a projection through a trait
//! would stop rustc inferring a generic kernel's types from its arguments.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{
    Error, FnArg, GenericArgument, GenericParam, Generics, Ident, ItemFn, Pat, PatType,
    PathArguments, Result, Type, parse_quote,
};

use crate::overloads;
use crate::sibling::{self, Function};
use crate::unsupported::unsupported;

pub struct HostFunction<'a> {
    item: &'a ItemFn,
    arguments: Vec<Argument>,
    generics: Generics,
    /// Names its own generic arguments, after a path.
    pub turbofish: TokenStream,
}

impl<'a> HostFunction<'a> {
    pub fn new(item: &'a ItemFn, arguments: Vec<Argument>) -> Self {
        let (mut generics, mut names) = (item.sig.generics.clone(), Vec::new());
        overloads::mirror_generics(&mut generics);
        for param in &mut generics.params {
            match param {
                GenericParam::Type(param) => {
                    param.bounds.push(parse_quote!('static));
                    names.push(param.ident.clone());
                }
                GenericParam::Const(param) => names.push(param.ident.clone()),
                GenericParam::Lifetime(_) => {}
            }
        }
        Self {
            item,
            arguments,
            generics,
            turbofish: quote!(::<#(#names),*>),
        }
    }

    /// A closure that calls the sibling at this path, and so names its twin.
    pub fn call_of(&self, sibling: &TokenStream) -> TokenStream {
        let inputs = self.item.sig.inputs.iter();
        let anything = inputs.map(|_| quote!(::warploom::__private::any()));
        quote!(|| #sibling(#(#anything),*))
    }

    /// A sibling to stand inside the host function, and the closure that calls it.
    pub fn inner_sibling(&self, function: &Function) -> (TokenStream, TokenStream) {
        let signature = function.sibling_signature();
        let (name, turbofish) = (&signature.ident, &self.turbofish);
        let call = self.call_of(&quote!(#name #turbofish));
        (function.sibling(quote!(), &signature), call)
    }

    /// The method calls that add the arguments to a binder.
    pub fn bindings(&self) -> impl Iterator<Item = &TokenStream> {
        self.arguments.iter().map(|argument| &argument.binding)
    }

    pub fn expand(&self, output: &TokenStream, body: &TokenStream) -> TokenStream {
        let ItemFn {
            attrs,
            vis,
            sig,
            block,
            ..
        } = self.item;
        let host_attributes = attrs.iter().filter(|a| !sibling::is_allowance(a));
        let allowances = sibling::allowances(attrs);
        let body_attributes = attrs.iter().filter(|a| !a.path().is_ident("doc"));
        let inputs = self.arguments.iter().map(|argument| &argument.input);
        let (safety, name) = (&sig.safety, &sig.ident);
        let (declared, _, bounds) = self.generics.split_for_impl();
        quote! {
            #(#host_attributes)*
            #allowances
            #[allow(clippy::too_many_arguments, clippy::multiple_bound_locations)]
            #[allow(clippy::used_underscore_binding)]
            #vis #safety fn #name #declared (#(#inputs),*) -> #output #bounds {
                // Never called: this is the copy on which rustc and editors report.
                const _: () = {
                    #(#body_attributes)*
                    #[allow(dead_code, clippy::too_many_arguments)]
                    // A parameter's form is its access, and not a matter of style.
                    #[allow(clippy::trivially_copy_pass_by_ref, clippy::needless_pass_by_value)]
                    #sig #block
                };

                #body
            }
        }
    }
}

/// The parameters of a signature that kernel code can have.
pub fn parameters(item: &ItemFn) -> Result<Vec<&PatType>> {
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

/// Lets a kernel write `x[i] = ..` to an `Out` or a `Shared` as it would to a `&mut [T]`.
pub fn make_arrays_mutable(item: &mut ItemFn) {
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
pub struct Argument {
    /// Its declaration.
    input: TokenStream,
    /// The method call that adds it to the binder.
    binding: TokenStream,
    pub passing: Passing,
    /// What its `Data` holds, if it is one.
    pub contents: TokenStream,
}

/// How a parameter is given its argument.
#[derive(Clone, Copy)]
pub enum Passing {
    Value,
    Shared,
    Read,
    Modify,
    Atomic,
    Overwrite,
    Reduce,
}

impl Argument {
    /// `position` counts the host function's parameters.
    pub fn new(position: usize, parameter: &PatType) -> Self {
        let ((name, label), span) = (argument_name(position, parameter), parameter.ty.span());
        let (passing, contents, operator) = classify(&parameter.ty);
        let data = quote!(&::warploom::Data<#contents>);
        let (ty, method) = match passing {
            Passing::Value => (contents.clone(), quote_spanned!(span=> value)),
            Passing::Shared => (quote!(usize), quote_spanned!(span=> shared::<#contents>)),
            Passing::Read => (data, quote_spanned!(span=> read)),
            Passing::Modify => (data, quote_spanned!(span=> modify)),
            Passing::Atomic => (data, quote_spanned!(span=> atomic)),
            Passing::Overwrite => (data, quote_spanned!(span=> overwrite)),
            Passing::Reduce => (data, quote_spanned!(span=> reduce::<_, #operator>)),
        };
        Self {
            input: quote!(#name: #ty),
            binding: quote_spanned!(span=> .#method(#label, #name)),
            passing,
            contents,
        }
    }
}

/// What the host function calls a parameter, and what messages do.
pub fn argument_name(position: usize, parameter: &PatType) -> (Ident, String) {
    let name = match &*parameter.pat {
        Pat::Ident(binding) => binding.ident.clone(),
        pattern => format_ident!("argument{}", position + 1, span = pattern.span()),
    };
    let label = name.unraw().to_string();
    (name, label)
}

/// How a parameter is passed, the type of what it holds, and its operator if it is a `Reduce`.
fn classify(ty: &Type) -> (Passing, TokenStream, Option<&Type>) {
    if let Type::Reference(reference) = ungroup(ty) {
        let (mut contents, mut atomics) = ((*reference.elem).clone(), UnwrapAtomic(false));
        atomics.visit_type_mut(&mut contents);
        let passing = match (atomics.0, reference.mutability) {
            (true, _) => Passing::Atomic,
            (false, Some(_)) => Passing::Modify,
            (false, None) => Passing::Read,
        };
        return (passing, contents.into_token_stream(), None);
    }
    let wrapped = ["Out", "Shared", "Reduce"].map(|name| type_arguments(ty, name));
    match wrapped.each_ref().map(Option::as_deref) {
        [Some([contents]), ..] => (Passing::Overwrite, quote!(#contents), None),
        [_, Some([contents]), _] => (Passing::Shared, quote!(#contents), None),
        [.., Some(&[contents, operator])] => (Passing::Reduce, quote!(#contents), Some(operator)),
        _ => (Passing::Value, quote!(#ty), None),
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
pub fn ungroup(ty: &Type) -> &Type {
    match ty {
        Type::Group(group) => ungroup(&group.elem),
        Type::Paren(paren) => ungroup(&paren.elem),
        _ => ty,
    }
}

/// The `A, B` of a type written `name<A, B>`.
pub fn type_arguments<'t>(ty: &'t Type, name: &str) -> Option<Vec<&'t Type>> {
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
