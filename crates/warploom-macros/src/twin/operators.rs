//! Operators. The types of the two sides pick the `Overload` that is called.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{BinOp, ExprBinary, ExprIndex, ExprUnary, Ident, Result, UnOp};

use super::{Translator, rewrite, source_text, unsupported};

enum Operator {
    /// `&&` or `||`, as its node.
    Logic(TokenStream),
    /// A comparison's node, and its trait.
    Comparison(TokenStream, &'static str),
    /// An arithmetic operator's trait.
    Arithmetic(&'static str),
    /// The trait of an `op=`.
    Update(&'static str),
}

impl Translator {
    pub(super) fn unary(&mut self, unary: &mut ExprUnary) -> Result<TokenStream> {
        let (span, operand) = (unary.op.span(), self.value(&mut unary.expr)?);
        let pair = self.pair(span);
        rewrite(
            &mut unary.expr,
            |expr| quote_spanned!(span=> #pair.both(#expr)),
        );
        let name = if let UnOp::Neg(_) = unary.op {
            "Neg"
        } else {
            "Not"
        };
        let callee = self.overload(&pair, name, span);
        Ok(quote!(Call(#callee, &[#operand])))
    }

    pub(super) fn binary(&mut self, binary: &mut ExprBinary) -> Result<TokenStream> {
        let (span, operator) = (binary.op.span(), classify(binary.op)?);
        let left = match operator {
            Operator::Update(_) => self.place(&mut binary.left)?,
            _ => self.value(&mut binary.left)?,
        };
        let right = self.value(&mut binary.right)?;
        let name = match operator {
            Operator::Logic(kind) => return Ok(quote!(#kind(&#left, &#right))),
            Operator::Comparison(_, name) | Operator::Arithmetic(name) | Operator::Update(name) => {
                name
            }
        };

        let pair = self.pair(span);
        rewrite(&mut binary.left, |expr| match operator {
            Operator::Update(_) => quote_spanned!(span=> *#pair.left_place(&mut (#expr))),
            _ => quote_spanned!(span=> #pair.left(#expr)),
        });
        rewrite(
            &mut binary.right,
            |expr| quote_spanned!(span=> #pair.right(#expr)),
        );
        let callee = self.overload(&pair, name, span);
        Ok(match operator {
            Operator::Comparison(kind, _) => {
                quote!(Compare(Comparison::#kind, #callee, &#left, &#right))
            }
            Operator::Update(_) => {
                let is_primitive = self.leaf(quote!(#pair.is_primitive()));
                quote!(Update { place: &#left, value: &#right, callee: #callee, is_primitive: #is_primitive })
            }
            _ => quote!(Call(#callee, &[#left, #right])),
        })
    }

    pub(super) fn index(&mut self, index: &mut ExprIndex) -> Result<TokenStream> {
        let (span, name) = (index.span(), source_text(&index.expr));
        let (base, position) = (self.place(&mut index.expr)?, self.value(&mut index.index)?);
        let pair = self.pair(span);
        // A method finds what is indexed behind any references, as `[]` does.
        rewrite(
            &mut index.expr,
            |expr| quote_spanned!(span=> (#expr).__indexed(#pair)),
        );
        rewrite(
            &mut index.index,
            |expr| quote_spanned!(span=> #pair.right(#expr)),
        );
        let shared = self.overload(&pair, "Index", span);
        let mutable = self.leaf(quote!(#pair.index_mut()));
        Ok(quote! {
            Index { base: &#base, index: &#position, name: #name, shared: #shared, mutable: #mutable }
        })
    }

    fn overload(&mut self, pair: &Ident, name: &str, span: Span) -> usize {
        let name = Ident::new(name, span);
        self.leaf(quote_spanned!(span=> #pair.overload::<::warploom::__private::ops::#name>()))
    }
}

fn classify(op: BinOp) -> Result<Operator> {
    use Operator::{Arithmetic, Comparison, Logic, Update};
    Ok(match op {
        BinOp::And(_) => Logic(quote!(And)),
        BinOp::Or(_) => Logic(quote!(Or)),
        BinOp::Eq(_) => Comparison(quote!(Eq), "PartialEq"),
        BinOp::Ne(_) => Comparison(quote!(Ne), "PartialEq"),
        BinOp::Lt(_) => Comparison(quote!(Lt), "PartialOrd"),
        BinOp::Le(_) => Comparison(quote!(Le), "PartialOrd"),
        BinOp::Gt(_) => Comparison(quote!(Gt), "PartialOrd"),
        BinOp::Ge(_) => Comparison(quote!(Ge), "PartialOrd"),
        BinOp::Add(_) => Arithmetic("Add"),
        BinOp::Sub(_) => Arithmetic("Sub"),
        BinOp::Mul(_) => Arithmetic("Mul"),
        BinOp::Div(_) => Arithmetic("Div"),
        BinOp::Rem(_) => Arithmetic("Rem"),
        BinOp::BitAnd(_) => Arithmetic("BitAnd"),
        BinOp::BitOr(_) => Arithmetic("BitOr"),
        BinOp::BitXor(_) => Arithmetic("BitXor"),
        BinOp::Shl(_) => Arithmetic("Shl"),
        BinOp::Shr(_) => Arithmetic("Shr"),
        BinOp::AddAssign(_) => Update("AddAssign"),
        BinOp::SubAssign(_) => Update("SubAssign"),
        BinOp::MulAssign(_) => Update("MulAssign"),
        BinOp::DivAssign(_) => Update("DivAssign"),
        BinOp::RemAssign(_) => Update("RemAssign"),
        BinOp::BitAndAssign(_) => Update("BitAndAssign"),
        BinOp::BitOrAssign(_) => Update("BitOrAssign"),
        BinOp::BitXorAssign(_) => Update("BitXorAssign"),
        BinOp::ShlAssign(_) => Update("ShlAssign"),
        BinOp::ShrAssign(_) => Update("ShrAssign"),
        _ => return unsupported(op, "this operator", "use another"),
    })
}
