//! `#[derive(Element)]`.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Attribute, Data, DataEnum, DeriveInput, Field, Fields, Result, Type, parse_quote};

use crate::sibling;
use crate::unsupported::unsupported;

/// A struct or an enum, as the ways to construct it.
pub struct Shape<'i>(Vec<Constructor<'i>>);

struct Constructor<'i> {
    path: TokenStream,
    fields: &'i Fields,
}

impl<'i> Shape<'i> {
    pub fn of(input: &'i DeriveInput) -> Result<Self> {
        let constructor = |path, fields| Constructor { path, fields };
        let shape = match &input.data {
            Data::Struct(data) => Self(vec![constructor(quote!(Self), &data.fields)]),
            Data::Enum(data) if data.variants.is_empty() => {
                return unsupported(&input.ident, "an enum with no variants", "give it one");
            }
            Data::Enum(data) => {
                let variants = data.variants.iter().map(|v| (&v.ident, &v.fields));
                let each = variants.map(|(name, fields)| constructor(quote!(Self::#name), fields));
                Self(each.collect())
            }
            Data::Union(data) => return unsupported(data.union_token, "a union", "use an enum"),
        };
        let reference = shape.fields().find(|f| matches!(f.ty, Type::Reference(_)));
        match reference {
            Some(field) => unsupported(&field.ty, "a reference in a field", "hold an index"),
            None => Ok(shape),
        }
    }

    /// Every field of every variant, in order.
    pub fn fields(&self) -> impl Iterator<Item = &'i Field> {
        self.0.iter().flat_map(|constructor| constructor.fields)
    }
}

pub fn is_fieldless(data: &DataEnum) -> bool {
    (data.variants.iter()).all(|variant| matches!(variant.fields, Fields::Unit))
}

pub fn expand(input: &DeriveInput) -> Result<TokenStream> {
    let shape = Shape::of(input)?;
    let mut generics = input.generics.clone();
    for param in generics.type_params_mut() {
        param.bounds.push(parse_quote!(::warploom::Element));
    }
    let (declared, arguments, bounds) = generics.split_for_impl();
    let (name, generated) = (&input.ident, sibling::generated());
    let private = quote!(::warploom::__private);

    let (methods, equality) = match &input.data {
        Data::Enum(data) => (enum_methods(data, &input.attrs, &shape), is_fieldless(data)),
        _ => (struct_methods(&shape.0[0]), false),
    };
    // The `for<>` defers the bound, so the enum need not have `==`.
    let equality = equality.then(|| {
        quote! {
            #generated
            impl #declared #private::Overload<#private::ops::PartialEq> for #name #arguments
            where
                for<'any> #name #arguments: ::core::cmp::PartialEq,
            {
                fn __callee() -> #private::Callee {
                    #private::ops::PartialEq::tabulated::<Self>()
                }
            }
        }
    });
    let no_deref =
        quote_spanned!(name.span()=> ::warploom::__private::AnElementCannotImplementDeref<_>);
    Ok(quote! {
        #generated
        impl #declared ::warploom::Element for #name #arguments #bounds { #methods }

        #generated
        impl #declared #private::Overload<#private::ops::From> for #name #arguments #bounds {
            fn __callee() -> #private::Callee {
                <Self as #no_deref>::check();
                #private::ops::From::identity()
            }
        }

        #equality
    })
}

fn struct_methods(only: &Constructor<'_>) -> TokenStream {
    let (layout, pattern, write, read) = (only.layout(), only.pattern(), only.write(), only.read());
    methods(
        &only.scalars(),
        &layout,
        &quote!(let #pattern = self; #write),
        &read,
    )
}

/// An enum's scalars are its tag, then the fields of each variant in turn.
fn enum_methods(data: &DataEnum, attributes: &[Attribute], shape: &Shape<'_>) -> TokenStream {
    let names = data.variants.iter().map(|v| v.ident.unraw().to_string());
    let discriminants = discriminants(data, attributes);
    let layouts = shape.0.iter().map(Constructor::layout);
    let layout = quote! {
        ::warploom::__private::Layout::enumeration(
            const {
                &::warploom::__private::Variants {
                    names: &[#(#names),*],
                    discriminants: &[#(#discriminants),*],
                }
            },
            [#(#layouts),*],
        )
    };

    let widths: Vec<_> = shape.0.iter().map(Constructor::scalars).collect();
    let (mut writes, mut reads) = (Vec::new(), Vec::new());
    for (tag, variant) in shape.0.iter().enumerate() {
        let (pattern, write, read) = (variant.pattern(), variant.write(), variant.read());
        writes.push(quote!(#pattern => bits.variant(widths, #tag, |bits| { #write })));
        reads.push(quote!(#tag => #read));
    }
    let write = quote! {
        let widths = const { &[#(#widths),*] };
        match self { #(#writes,)* }
    };
    let read = quote! {
        bits.variant(const { &[#(#widths),*] }, |tag, bits| match tag {
            #(#reads,)*
            _ => ::core::unreachable!("a tag is validated as it is read"),
        })
    };
    let fields = shape.0.iter().flat_map(Constructor::elements);
    methods(&quote!(1 #(+ #fields::__SCALARS)*), &layout, &write, &read)
}

/// Each variant's discriminant, as an `i64`. An enum with fields has no `as` to ask, but a derived
/// order still goes by them.
fn discriminants(data: &DataEnum, attributes: &[Attribute]) -> Vec<TokenStream> {
    let reprs = attributes.iter().filter(|a| a.path().is_ident("repr"));
    let mut hints = reprs
        .flat_map(|a| a.meta.require_list())
        .flat_map(|list| list.tokens.clone());
    let integer = hints.find(|hint| hint.to_string().starts_with(['i', 'u']));
    let integer = integer.map_or(quote!(isize), ToTokens::into_token_stream);

    let (mut base, mut steps) = (quote!(0_i64), -1_i64);
    let each = data.variants.iter().map(|variant| {
        steps += 1;
        if let Some((_, declared)) = &variant.discriminant {
            (base, steps) = (
                quote!((::core::convert::identity::<#integer>(#declared) as i64)),
                0,
            );
        }
        quote!(#base.wrapping_add(#steps))
    });
    each.collect()
}

fn methods(
    scalars: &TokenStream,
    layout: &TokenStream,
    write: &TokenStream,
    read: &TokenStream,
) -> TokenStream {
    quote! {
        const __SCALARS: usize = #scalars;
        fn __layout() -> ::warploom::__private::Layout { #layout }
        fn __write(self, bits: &mut ::warploom::__private::Writer) { #write }
        fn __read(bits: &mut ::warploom::__private::Reader<'_>) -> Self { #read }
    }
}

impl Constructor<'_> {
    /// Each field's type, as an `Element`. An error about one is at that field.
    fn elements(&self) -> impl Iterator<Item = TokenStream> {
        let types = self.fields.iter().map(|field| &field.ty);
        types.map(|ty| quote_spanned!(ty.span()=> <#ty as ::warploom::Element>))
    }

    fn variables(&self) -> impl Iterator<Item = syn::Ident> {
        (0..self.fields.len()).map(|position| format_ident!("__field{position}"))
    }

    fn scalars(&self) -> TokenStream {
        let elements = self.elements();
        quote!(0_usize #(+ #elements::__SCALARS)*)
    }

    fn layout(&self) -> TokenStream {
        let names = self
            .fields
            .members()
            .map(|member| crate::twin::member_name(&member));
        let elements = self.elements();
        quote!(::warploom::__private::Layout::record(&[#(#names),*], [#(#elements::__layout()),*]))
    }

    fn pattern(&self) -> TokenStream {
        let (path, members, variables) = (&self.path, self.fields.members(), self.variables());
        quote!(#path { #(#members: #variables),* })
    }

    fn write(&self) -> TokenStream {
        let (elements, variables) = (self.elements(), self.variables());
        quote!(#(#elements::__write(#variables, bits);)*)
    }

    fn read(&self) -> TokenStream {
        let (path, members, elements) = (&self.path, self.fields.members(), self.elements());
        quote!(#path { #(#members: #elements::__read(bits)),* })
    }
}
