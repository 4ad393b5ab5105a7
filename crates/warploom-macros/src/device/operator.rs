//! `#[device]` on an implementation of an operator's trait.

use proc_macro2::TokenStream;
use quote::quote;
use syn::visit_mut::{self, VisitMut};
use syn::{FnArg, ImplItem, ItemImpl, Path, ReceiverKind, Result, TypePath, parse_quote};

use crate::overloads;
use crate::sibling::{self, Function};
use crate::twin::Owner;
use crate::unsupported::unsupported;

pub fn expand(mut block: ItemImpl, mirror: &TokenStream) -> Result<TokenStream> {
    let mut methods = block.items.iter_mut().filter_map(|item| match item {
        ImplItem::Fn(method) => Some(method),
        _ => None,
    });
    let Some(method) = methods.next() else {
        return Ok(quote!(#block));
    };
    if let Some(second) = methods.next() {
        let advice = "keep only the trait's required method";
        return unsupported(&second.sig.ident, "a second method of an operator", advice);
    }

    let (mut signature, mut body) = (method.sig.clone(), method.block.clone());
    if let Some((path, _)) = &block.trait_ {
        let mut qualify = QualifyOutput(owner_of_output(path));
        qualify.visit_signature_mut(&mut signature);
        qualify.visit_block_mut(&mut body);
    }
    let function = Function::new(&mut method.attrs, &signature, Some(&body), Owner::Trait)?;
    let (twin, shared) = (function.twin(), &function.shared);
    let parameters = signature.inputs.iter().map(|input| match input {
        FnArg::Typed(parameter) => parameter.ty.clone(),
        FnArg::Receiver(receiver) => match &receiver.kind {
            ReceiverKind::Reference(_, _, mutability) => parse_quote!(&#mutability Self),
            _ => parse_quote!(Self),
        },
    });

    let (mut generics, ty, generated) =
        (block.generics.clone(), &block.self_ty, sibling::generated());
    overloads::mirror_generics(&mut generics);
    let (declared, _, bounds) = generics.split_for_impl();
    let allowances = sibling::allowances(&block.attrs);
    Ok(quote! {
        #block

        #generated
        #allowances
        impl #declared #mirror for #ty #bounds {
            #shared
            fn __callee() -> ::warploom::__private::Callee {
                let __arguments = ::warploom::__private::Probe::<(#(#parameters,)*)>::new();
                #twin
            }
        }
    })
}

/// The trait that declares `Output`, for an implementation of `path`.
fn owner_of_output(path: &Path) -> Path {
    match path.segments.last() {
        Some(last) if last.ident == "IndexMut" => {
            let arguments = &last.arguments;
            parse_quote!(::core::ops::Index #arguments)
        }
        _ => path.clone(),
    }
}

/// Spells out `Self::Output`, which means nothing in the mirror's `impl`.
struct QualifyOutput(Path);

impl VisitMut for QualifyOutput {
    fn visit_type_path_mut(&mut self, ty: &mut TypePath) {
        let names = ty.path.segments.iter().map(|s| s.ident.to_string());
        if ty.qself.is_none() && names.eq(["Self", "Output"]) {
            let owner = &self.0;
            *ty = parse_quote!(<Self as #owner>::Output);
        } else {
            visit_mut::visit_type_path_mut(self, ty);
        }
    }
}
