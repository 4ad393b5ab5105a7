//! Patterns.

use quote::quote;
use syn::spanned::Spanned;
use syn::{Expr, ExprPath, Pat, PatIdent, RangeLimits, Result, parse_quote};

use super::calls::variant;
use super::{Node, Translator, optional, unsupported};

/// Whether a pattern may fail to match. Only there can a bare name be a constant.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Refutable {
    Yes,
    No,
}

impl Translator {
    /// The pattern of a `match` arm, `if let`, `while let` or `let else`.
    pub(super) fn pattern(&mut self, pattern: &mut Pat) -> Result<Node> {
        self.any_pattern(pattern, Refutable::Yes)
    }

    /// The pattern of a parameter, `for` or plain `let`.
    pub(super) fn irrefutable_pattern(&mut self, pattern: &mut Pat) -> Result<Node> {
        self.any_pattern(pattern, Refutable::No)
    }

    fn any_pattern(&mut self, pattern: &mut Pat, refutable: Refutable) -> Result<Node> {
        let kind = match pattern {
            Pat::Paren(inner) => return self.any_pattern(&mut inner.pat, refutable),
            Pat::Type(typed) => return self.any_pattern(&mut typed.pat, refutable),
            Pat::Wild(_) => quote!(Any),
            Pat::Ident(name) if refutable == Refutable::Yes && looks_constant(name) => {
                let name = &name.ident;
                self.path_pattern(&parse_quote!(#name))
            }
            Pat::Ident(binding) => self.binding(binding, refutable)?,
            Pat::Path(path) => self.path_pattern(path),
            Pat::Lit(literal) => {
                let bound = self.bound(&Expr::Lit(literal.clone()));
                quote!(Equals(#bound))
            }
            Pat::Range(range) => {
                let start = optional(range.start.as_deref().map(|start| self.bound(start)));
                let end = optional(range.end.as_deref().map(|end| self.bound(end)));
                let inclusive = matches!(range.limits, RangeLimits::Closed(_));
                quote!(Between { start: #start, end: #end, inclusive: #inclusive })
            }
            // The front end cannot tell `&mut T` from `&mut &mut T`, whose parts bind differently.
            Pat::Reference(reference)
                if reference.mutability.is_some() && !matches!(*reference.pat, Pat::Ident(_)) =>
            {
                return unsupported(
                    reference,
                    "`&mut` before a compound pattern",
                    "match on `*x`",
                );
            }
            Pat::Reference(reference) => {
                let inner = self.any_pattern(&mut reference.pat, refutable)?;
                quote!(Deref(&#inner))
            }
            Pat::Tuple(syn::PatTuple { elems, .. }) | Pat::Slice(syn::PatSlice { elems, .. }) => {
                let parts = self.patterns(elems, refutable)?;
                quote!(Tuple(&[#(#parts),*]))
            }
            Pat::TupleStruct(tuple) => {
                let Some(variant) = variant(&tuple.path) else {
                    return unsupported(tuple, "structs or enums", "use a tuple or an `Option`");
                };
                let payload = self.patterns(&mut tuple.elems, refutable)?;
                quote!(Variant(#variant, &[#(#payload),*]))
            }
            Pat::Or(or) => {
                let before = self.names.variable_count();
                let cases = self.patterns(&mut or.cases, refutable)?;
                if self.names.variable_count() != before {
                    return unsupported(or, "bindings in an or-pattern", "write an arm for each");
                }
                quote!(Or(&[#(#cases),*]))
            }
            _ => return unsupported(pattern, "this pattern", "name each part, or write `_`"),
        };
        Ok(quote!(Pattern::#kind))
    }

    fn patterns<'p>(
        &mut self,
        patterns: impl IntoIterator<Item = &'p mut Pat>,
        refutable: Refutable,
    ) -> Result<Vec<Node>> {
        let each = |pattern| self.any_pattern(pattern, refutable);
        patterns.into_iter().map(each).collect()
    }

    fn binding(&mut self, binding: &mut PatIdent, refutable: Refutable) -> Result<Node> {
        if let Some(keyword) = binding.by_ref {
            return unsupported(keyword, "`ref`", "match on a reference");
        }
        // `name @ _` always binds, so a constant in lower case is an error and not a wrong match.
        let any = || (parse_quote!(@), parse_quote!(_));
        let inner = match refutable {
            Refutable::Yes => Some(binding.subpat.get_or_insert_with(any)),
            Refutable::No => binding.subpat.as_mut(),
        };
        let inner = match inner {
            Some((_, inner)) => self.any_pattern(inner, refutable)?,
            None => quote!(Pattern::Any),
        };
        let variable = self.names.declare(&binding.ident);
        let mutable = binding.mutability.is_some();
        Ok(quote!(Bind { variable: #variable, mutable: #mutable, inner: &#inner }))
    }

    fn path_pattern(&mut self, path: &ExprPath) -> Node {
        match variant(&path.path) {
            Some(variant) => quote!(Variant(#variant, &[])),
            None => {
                let bound = self.bound(&Expr::Path(path.clone()));
                quote!(Equals(#bound))
            }
        }
    }

    /// The leaf of a constant in a pattern. The copy keeps the pattern as it is, so a bare literal
    /// cannot learn its type there: it takes the widest, and is narrowed when it is compared.
    fn bound(&mut self, constant: &Expr) -> usize {
        let span = constant.span();
        let mut constant = constant.clone();
        super::expressions::widen_literal(&mut constant, &parse_quote!(f64));
        self.leaf(quote::quote_spanned! {span=>
            ::warploom::__private::Leaf::constant(::warploom::__private::require::scalar(#constant))
        })
    }
}

fn looks_constant(name: &PatIdent) -> bool {
    let is_bare = name.by_ref.is_none() && name.mutability.is_none() && name.subpat.is_none();
    is_bare && name.ident.to_string().starts_with(char::is_uppercase)
}
