//! What kernels and device functions have in common: a checked signature, and a marker type that
//! carries the function's generic arguments to its twin.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::visit::Visit;
use syn::{
    Error, FnArg, GenericParam, Generics, Ident, ItemFn, PatType, Result, Safety, Type,
    TypeParamBound, WherePredicate, parse_quote,
};

use crate::twin;

/// Refuses what no kernel can do, and returns the parameters.
pub fn parameters(function: &ItemFn) -> Result<Vec<PatType>> {
    let signature = &function.sig;
    if let Some(token) = signature.asyncness {
        let message = "kernel code cannot be `async`; a launch is asynchronous already";
        return Err(Error::new_spanned(token, message));
    }
    if let Safety::Unsafe(token) = signature.safety {
        return Err(Error::new_spanned(token, "kernel code cannot be `unsafe`"));
    }
    let mut finder = MissingTypes(Ok(()));
    finder.visit_signature(signature);
    finder.0?;
    let typed = |input: &FnArg| match input {
        FnArg::Typed(parameter) => Ok(parameter.clone()),
        FnArg::Receiver(_) => {
            let message = "kernel code cannot take `self`; write a free function";
            Err(Error::new_spanned(input, message))
        }
    };
    signature.inputs.iter().map(typed).collect()
}

struct MissingTypes(Result<()>);

impl Visit<'_> for MissingTypes {
    fn visit_type(&mut self, ty: &Type) {
        if matches!(ty, Type::ImplTrait(_) | Type::TraitObject(_)) {
            let message = "kernel code cannot use `impl` or `dyn` types; name a type parameter";
            self.0 = Err(Error::new_spanned(ty, message));
        }
        if matches!(ty, Type::Never(_)) {
            let message = "kernel code cannot use `!`; write the `panic!` where it is needed";
            self.0 = Err(Error::new_spanned(ty, message));
        }
        syn::visit::visit_type(self, ty);
    }
}

/// A struct that has the function's type and const parameters, and implements `Twin`.
pub struct Marker<'f> {
    function: &'f ItemFn,
    name: Ident,
    /// The function's generics, less its lifetimes.
    pub generics: Generics,
}

impl<'f> Marker<'f> {
    pub fn new(function: &'f ItemFn, name: Ident) -> Self {
        let mut generics = function.sig.generics.clone();
        let is_static = |param: &GenericParam| !matches!(param, GenericParam::Lifetime(_));
        generics.params = generics.params.into_iter().filter(is_static).collect();
        let predicates = generics
            .where_clause
            .iter_mut()
            .flat_map(|w| &mut w.predicates);
        let in_clause = predicates.filter_map(|predicate| match predicate {
            WherePredicate::Type(predicate) => Some(&mut predicate.bounds),
            _ => None,
        });
        let inline = generics.params.iter_mut().filter_map(|param| match param {
            GenericParam::Type(param) => Some(&mut param.bounds),
            _ => None,
        });
        // The types of kernel code own their data, so `'static` is as good as any lifetime.
        for bound in in_clause.chain(inline).flatten() {
            if let TypeParamBound::Lifetime(lifetime) = bound {
                *lifetime = parse_quote!('static);
            }
        }
        Self {
            function,
            name,
            generics,
        }
    }

    /// The marker as a type, with its generic arguments.
    pub fn ty(&self) -> TokenStream {
        let (name, (_, arguments, _)) = (&self.name, self.generics.split_for_impl());
        quote!(#name #arguments)
    }

    /// The struct, and its implementation of `Twin`.
    pub fn definition(&self, visibility: impl ToTokens) -> TokenStream {
        let (name, ty) = (&self.name, self.ty());
        let (declared, arguments, bounds) = self.generics.split_for_impl();
        let (with_lifetimes, ..) = self.function.sig.generics.split_for_impl();
        let arguments = arguments.as_turbofish();
        let types = self.generics.type_params().map(|param| &param.ident);
        // An error here leaves the rest in place, so that callers add no errors of their own.
        let twin = twin::expand(self.function).unwrap_or_else(Error::into_compile_error);
        quote! {
            #[doc(hidden)]
            #[allow(non_camel_case_types, dead_code)]
            #visibility struct #name #declared #bounds {
                generics: ::core::marker::PhantomData<fn(#(&#types),*)>,
            }

            #[automatically_derived]
            #[allow(warnings, unused, overflowing_literals, arithmetic_overflow)]
            #[allow(clippy::all, clippy::pedantic, clippy::nursery, clippy::restriction)]
            impl #declared ::warploom::__private::Twin for #ty #bounds {
                fn callee() -> ::warploom::__private::Callee {
                    fn __twin #with_lifetimes () -> ::warploom::__private::Callee #bounds {
                        #twin
                    }
                    __twin #arguments ()
                }
            }
        }
    }
}
