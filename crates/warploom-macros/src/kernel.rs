//! `#[kernel]`.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Error, ItemFn, Result, ReturnType, Type};

use crate::child;
use crate::host::{Argument, HostFunction, make_arrays_mutable, parameters, ungroup};
use crate::sibling::Function;
use crate::twin::Owner;

pub fn expand(mut item: ItemFn) -> Result<TokenStream> {
    make_arrays_mutable(&mut item);
    let function = Function::new(&mut item.attrs, &item.sig, Some(&item.block), Owner::Module)?;
    if let ReturnType::Type(_, ty) = &item.sig.output {
        let message = "a kernel returns nothing; take a `&mut T`, `Out<[T]>` or `Reduce<T, Op>`";
        return Err(Error::new_spanned(ty, message));
    }
    let parameters = parameters(&item)?;
    let no_index = "a kernel's first parameter is an index, such as `i: usize`, or `t: Thread`";
    let Some((first, rest)) = parameters.split_first() else {
        return Err(Error::new(item.sig.paren_token.span.join(), no_index));
    };
    // rustc would ask for a lifetime, since the type goes into the host function's result.
    if let Type::Reference(_) = ungroup(&first.ty) {
        return Err(Error::new_spanned(&first.ty, no_index));
    }
    let arguments = (0..)
        .zip(rest)
        .map(|(position, rest)| Argument::new(position, rest));
    let (host, index) = (HostFunction::new(&item, arguments.collect()), &first.ty);

    let (before, (inside, call)) = if is_thread(index) {
        let (name, turbofish, sibling) = (&item.sig.ident, &host.turbofish, child::body());
        let call = host.call_of(&quote!(#name #turbofish::#sibling));
        let child = child::expand(&item, &function, rest);
        // A kernel that only other kernels launch is not unused.
        (quote!(#child #[allow(dead_code)]), (quote!(), call))
    } else {
        (quote!(), host.inner_sibling(&function))
    };
    let bindings = host.bindings();
    let body = quote! {
        #inside
        ::warploom::__private::bind::<#index, _, _>(#call) #(#bindings)* .finish()
    };
    let function = host.expand(&quote!(::warploom::KernelCall<#index>), &body);
    Ok(quote!(#before #function))
}

fn is_thread(ty: &Type) -> bool {
    let Type::Path(path) = ungroup(ty) else {
        return false;
    };
    (path.path.segments.last()).is_some_and(|last| last.ident == "Thread")
}
