//! The arguments of `matches!`, which are not all expressions.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::parse::{Parse, ParseStream};
use syn::{Expr, Pat, Result, Token};

pub struct Matches {
    pub scrutinee: Expr,
    pub pattern: Pat,
    pub guard: Option<Expr>,
}

impl Parse for Matches {
    fn parse(input: ParseStream<'_>) -> Result<Self> {
        let (scrutinee, _): (Expr, Token![,]) = (input.parse()?, input.parse()?);
        let pattern = Pat::parse_multi_with_leading_vert(input)?;
        let keyword: Option<Token![if]> = input.parse()?;
        let guard = keyword.map(|_| input.parse()).transpose()?;
        input.parse::<Option<Token![,]>>()?;
        Ok(Self {
            scrutinee,
            pattern,
            guard,
        })
    }
}

impl ToTokens for Matches {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let (scrutinee, pattern, guard) = (&self.scrutinee, &self.pattern, self.guard.iter());
        tokens.extend(quote!(#scrutinee, #pattern #(if #guard)*));
    }
}
