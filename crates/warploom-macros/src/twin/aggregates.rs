//! Expressions that build tuples, arrays, ranges, structs and enums.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::{Expr, ExprPath, Path, RangeLimits, Result};

use super::{Translator, member_name};

impl Translator {
    pub(super) fn sequence(&mut self, expr: &mut Expr) -> Result<TokenStream> {
        Ok(match expr {
            Expr::Tuple(tuple) => {
                let parts = self.values(&mut tuple.elems)?;
                quote!(Tuple(&[#(#parts),*]))
            }
            Expr::Array(array) => {
                let parts = self.values(&mut array.elems)?;
                quote!(Array(&[#(#parts),*]))
            }
            Expr::Repeat(repeat) => {
                let element = self.value(&mut repeat.expr)?;
                let layout = self.layout(expr);
                quote!(Repeat(&#element, #layout))
            }
            Expr::Range(range) => {
                let start = self.optional_value(range.start.as_deref_mut())?;
                let end = self.optional_value(range.end.as_deref_mut())?;
                match range.limits {
                    RangeLimits::HalfOpen(_) => quote!(Range(#start, #end, End::Excluded)),
                    RangeLimits::Closed(_) => quote!(Range(#start, #end, End::Included)),
                }
            }
            _ => unreachable!("the caller matched one of these"),
        })
    }

    /// Translates `expr` if it is a struct or a variant, other than a constant one.
    pub(super) fn construction(&mut self, expr: &mut Expr) -> Result<Option<TokenStream>> {
        let (mut fields, mut base, mut proof) = (Vec::new(), quote!(None), None);
        let name = match expr {
            // Not a constant, since it may stand for an `Option` of a reference.
            Expr::Path(path) if last_name(&path.path) == "None" => last_name(&path.path),
            Expr::Struct(literal) => {
                for field in &mut literal.fields {
                    fields.push((member_name(&field.member), self.value(&mut field.expr)?));
                    field.colon_token.get_or_insert_default();
                }
                base = self.optional_value(literal.rest.as_deref_mut())?;
                last_name(&literal.path)
            }
            Expr::Call(call) => {
                let Expr::Path(ExprPath {
                    qself: None, path, ..
                }) = &*call.func
                else {
                    return Ok(None);
                };
                let name = last_name(path);
                if !name.starts_with(char::is_uppercase) || self.names.variable(path).is_some() {
                    return Ok(None);
                }
                // A function with a name like a type's must not be taken for a constructor.
                proof = Some(quote!(.made_by(|value| if let #path { .. } = value {})));
                for (position, argument) in call.args.iter_mut().enumerate() {
                    fields.push((position.to_string(), self.value(argument)?));
                }
                name
            }
            _ => return Ok(None),
        };
        let probe = self.probed(expr);
        let layout = self.leaf(quote_spanned!(probe.span()=> #probe #proof .constructed()));
        let fields = fields.iter().map(|(name, value)| quote!((#name, #value)));
        Ok(Some(quote! {
            Construct { name: #name, fields: &[#(#fields),*], base: #base, layout: #layout }
        }))
    }
}

/// The name of the struct or variant that a path ends in.
pub(super) fn last_name(path: &Path) -> String {
    let last = path.segments.last();
    last.map(|last| last.ident.unraw().to_string())
        .unwrap_or_default()
}
