//! The standard traits behind operators.
//!
//! Those traits cannot be given siblings, so each has a mirror: `Overload<ops::Add, Rhs>` stands
//! beside `Add<Rhs>`. A `#[device]` impl implements both, and a bound in kernel code asks for both.

use proc_macro2::TokenStream;
use quote::quote_spanned;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{
    GenericArgument, Generics, Ident, Path, PathArguments, PredicateType, Signature, Token,
    TypeImplTrait, TypeParam, TypeParamBound, parse_quote,
};

const ARITHMETIC: &str = "Add Sub Mul Div Rem BitAnd BitOr BitXor Shl Shr";
const OTHERS: &str = "Neg Not PartialEq PartialOrd Index IndexMut From";

/// The mirror of the trait that `path` names, if it has one.
pub fn mirror(path: &Path) -> Option<TokenStream> {
    let last = path.segments.last()?;
    let name = last.ident.to_string();
    let plain = name.strip_suffix("Assign").unwrap_or(&name);
    let is_known = ARITHMETIC.split(' ').any(|known| known == plain)
        || OTHERS.split(' ').any(|known| known == name);
    is_known.then(|| mirror_of(&name, path))
}

/// The mirror of the trait `name`, with the right-hand type that `path` gives it.
fn mirror_of(name: &str, path: &Path) -> TokenStream {
    let span = path.span();
    let operator = Ident::new(name, span);
    let right = match path.segments.last().map(|last| &last.arguments) {
        Some(PathArguments::AngleBracketed(arguments)) => arguments.args.first(),
        _ => None,
    };
    let right = right.filter(|right| matches!(right, GenericArgument::Type(_)));
    quote_spanned!(span=> ::warploom::__private::Overload<::warploom::__private::ops::#operator, #right>)
}

/// Adds to `bounds` the mirror of each, and of the supertraits that it implies.
pub fn mirror_bounds(bounds: &mut Punctuated<TypeParamBound, Token![+]>) {
    let mut mirrors = Vec::<TypeParamBound>::new();
    for bound in bounds.iter() {
        let TypeParamBound::Trait(bound) = bound else {
            continue;
        };
        let last = bound.path.segments.last();
        let implied: &[_] = match &*last.map(|last| last.ident.to_string()).unwrap_or_default() {
            "Eq" | "PartialOrd" => &["PartialEq"],
            "Ord" => &["PartialEq", "PartialOrd"],
            "IndexMut" => &["Index"],
            _ => &[],
        };
        let implied = implied.iter().map(|name| mirror_of(name, &bound.path));
        let all = mirror(&bound.path).into_iter().chain(implied);
        let lifetimes = &bound.lifetimes;
        mirrors.extend(all.map(|mirror| -> TypeParamBound { parse_quote!(#lifetimes #mirror) }));
    }
    bounds.extend(mirrors);
}

pub fn mirror_generics(generics: &mut Generics) {
    Mirror.visit_generics_mut(generics);
}

pub fn mirror_signature(signature: &mut Signature) {
    Mirror.visit_signature_mut(signature);
}

struct Mirror;

impl VisitMut for Mirror {
    fn visit_type_param_mut(&mut self, param: &mut TypeParam) {
        mirror_bounds(&mut param.bounds);
    }

    fn visit_predicate_type_mut(&mut self, predicate: &mut PredicateType) {
        mirror_bounds(&mut predicate.bounds);
    }

    fn visit_type_impl_trait_mut(&mut self, ty: &mut TypeImplTrait) {
        visit_mut::visit_type_impl_trait_mut(self, ty);
        mirror_bounds(&mut ty.bounds);
    }
}
