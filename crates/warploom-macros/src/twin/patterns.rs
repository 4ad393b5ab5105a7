//! Patterns.
//!
//! A macro cannot look a name up, so it goes by Rust's conventions: `lower_case` binds,
//! `CamelCase` is a variant or a struct, and `UPPER_CASE` is a constant.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::{Expr, ExprPath, Pat, PatIdent, PatOr, RangeLimits, Result, parse_quote};

use super::aggregates::last_name;
use super::constants::widen_literal;
use super::{Node, Translator, member_name, optional, unsupported};

#[derive(Clone, Copy, PartialEq, Eq)]
struct Context {
    /// Whether the pattern may fail to match. Only there can a bare name be a constant.
    is_refutable: bool,
    /// Whether it is in a later case of an or-pattern, whose first case declared the variables.
    is_repeat: bool,
}

impl Translator {
    /// The pattern of a `match` arm, `if let`, `while let` or `let else`.
    pub(super) fn pattern(&mut self, pattern: &mut Pat) -> Result<Node> {
        self.any_pattern(
            pattern,
            Context {
                is_refutable: true,
                is_repeat: false,
            },
        )
    }

    /// The pattern of a parameter, `for` or plain `let`.
    pub(super) fn irrefutable_pattern(&mut self, pattern: &mut Pat) -> Result<Node> {
        self.any_pattern(
            pattern,
            Context {
                is_refutable: false,
                is_repeat: false,
            },
        )
    }

    /// The pattern of a `let` with no value, and the left side of an assignment to its variables.
    pub(super) fn deferred_pattern(&mut self, pattern: &mut Pat) -> Result<(Node, TokenStream)> {
        match pattern {
            Pat::Ident(PatIdent {
                ident,
                by_ref: None,
                subpat: None,
                ..
            }) => {
                let variable = self.names.declare(ident, true);
                let node =
                    quote!(Pattern::Bind { variable: #variable, by: None, inner: &Pattern::Any });
                Ok((node, quote!(#ident)))
            }
            Pat::Tuple(tuple) => {
                let parts = tuple
                    .elems
                    .iter_mut()
                    .map(|part| self.deferred_pattern(part));
                let (nodes, targets): (Vec<_>, Vec<_>) = parts.collect::<Result<_>>()?;
                let node =
                    quote!(Pattern::Sequence(Sequence { parts: &[#(#nodes),*], rest: None }));
                Ok((node, quote!((#(#targets,)*))))
            }
            _ => unsupported(
                pattern,
                "this pattern with no value",
                "declare each variable by name",
            ),
        }
    }

    fn any_pattern(&mut self, pattern: &mut Pat, context: Context) -> Result<Node> {
        let kind = match pattern {
            Pat::Paren(inner) => return self.any_pattern(&mut inner.pat, context),
            Pat::Type(typed) => return self.any_pattern(&mut typed.pat, context),
            Pat::Wild(_) | Pat::Rest(_) => quote!(Any),
            Pat::Ident(name) if context.is_refutable && !binds(name) => {
                let name = &name.ident;
                let path = parse_quote!(#name);
                self.path_pattern(&path, pattern)
            }
            Pat::Ident(binding) => self.binding(binding, context)?,
            Pat::Path(path) => self.path_pattern(&path.clone(), pattern),
            Pat::Lit(literal) => {
                let bound = self.bound(&Expr::Lit(literal.clone()));
                quote!(Equals(#bound))
            }
            Pat::Range(range) => {
                let start = optional(range.start.as_deref().map(|start| self.bound(start)));
                let end = optional(range.end.as_deref().map(|end| self.bound(end)));
                match range.limits {
                    RangeLimits::HalfOpen(_) => quote!(Between(#start, #end, End::Excluded)),
                    RangeLimits::Closed(_) => quote!(Between(#start, #end, End::Included)),
                }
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
                let inner = self.any_pattern(&mut reference.pat, context)?;
                quote!(Deref(&#inner))
            }
            Pat::Tuple(syn::PatTuple { elems, .. }) | Pat::Slice(syn::PatSlice { elems, .. }) => {
                let sequence = self.sequence_pattern(elems, context)?;
                quote!(Sequence(#sequence))
            }
            Pat::TupleStruct(tuple) => {
                let name = last_name(&tuple.path);
                let sequence = self.sequence_pattern(&mut tuple.elems, context)?;
                quote!(Variant(#name, &Pattern::Sequence(#sequence)))
            }
            Pat::Struct(record) => {
                let (name, mut fields) = (last_name(&record.path), Vec::new());
                for field in &mut record.fields {
                    let inner = self.any_pattern(&mut field.pat, context)?;
                    field.colon_token.get_or_insert_default();
                    let name = member_name(&field.member);
                    fields.push(quote!((#name, #inner)));
                }
                quote!(Variant(#name, &Pattern::Fields(&[#(#fields),*])))
            }
            Pat::Or(or) => self.or_pattern(or, context)?,
            _ => return unsupported(pattern, "this pattern", "name each part, or write `_`"),
        };
        Ok(quote!(Pattern::#kind))
    }

    fn sequence_pattern<'p>(
        &mut self,
        patterns: impl IntoIterator<Item = &'p mut Pat>,
        context: Context,
    ) -> Result<Node> {
        let (mut parts, mut rest) = (Vec::new(), None);
        for pattern in patterns {
            let innermost = match &*pattern {
                Pat::Ident(PatIdent {
                    subpat: Some((_, inner)),
                    ..
                }) => inner,
                pattern => pattern,
            };
            if let Pat::Rest(_) = innermost {
                rest = Some(parts.len());
            }
            parts.push(self.any_pattern(pattern, context)?);
        }
        let rest = optional(rest);
        Ok(quote!(Sequence { parts: &[#(#parts),*], rest: #rest }))
    }

    fn or_pattern(&mut self, or: &mut PatOr, context: Context) -> Result<TokenStream> {
        let mut cases = Vec::new();
        for case in &mut or.cases {
            let is_repeat = context.is_repeat || !cases.is_empty();
            cases.push(self.any_pattern(
                case,
                Context {
                    is_refutable: true,
                    is_repeat,
                },
            )?);
        }
        Ok(quote!(Or(&[#(#cases),*])))
    }

    fn binding(&mut self, binding: &mut PatIdent, context: Context) -> Result<Node> {
        // `name @ _` always binds, so a constant in lower case is an error and not a wrong match.
        if context.is_refutable {
            binding
                .subpat
                .get_or_insert_with(|| (parse_quote!(@), parse_quote!(_)));
        }
        let inner = match &mut binding.subpat {
            Some((_, inner)) => self.any_pattern(inner, context)?,
            None => quote!(Pattern::Any),
        };
        let by = match (binding.by_ref, binding.mutability) {
            (Some(_), Some(_)) => quote!(Some(Access::Mutable)),
            (Some(_), None) => quote!(Some(Access::Shared)),
            (None, Some(_)) => quote!(Some(Access::Copy)),
            (None, None) => quote!(None),
        };
        let declared = self.names.variable(&binding.ident.clone().into());
        let variable = declared.filter(|_| context.is_repeat).unwrap_or_else(|| {
            let is_mutable = binding.mutability.is_some() && binding.by_ref.is_none();
            self.names.declare(&binding.ident, is_mutable)
        });
        Ok(quote!(Bind { variable: #variable, by: #by, inner: &#inner }))
    }

    fn path_pattern(&mut self, path: &ExprPath, copy: &mut Pat) -> Node {
        let name = last_name(&path.path);
        if name.contains(char::is_lowercase) && name.starts_with(char::is_uppercase) {
            // No constant takes braces, so one in CamelCase is an error and not a wrong match.
            *copy = Pat::Verbatim(quote_spanned!(path.span()=> #path {}));
            return quote!(Variant(#name, &Pattern::Any));
        }
        let bound = self.bound(&Expr::Path(path.clone()));
        quote!(Equals(#bound))
    }

    /// The leaf of a constant in a pattern. The copy keeps the pattern as it is, so a bare literal
    /// cannot learn its type there: it takes the widest, and is narrowed when it is compared.
    fn bound(&mut self, constant: &Expr) -> usize {
        let (span, mut constant) = (constant.span(), constant.clone());
        widen_literal(&mut constant, &parse_quote!(f64));
        self.leaf(quote_spanned!(span=> ::warploom::__private::Leaf::element(#constant)))
    }
}

fn binds(name: &PatIdent) -> bool {
    let is_bare = name.by_ref.is_none() && name.mutability.is_none() && name.subpat.is_none();
    !is_bare || !name.ident.to_string().starts_with(char::is_uppercase)
}

/// Rust tries a guard once for each way that a pattern matches. The front end does so only for
/// the outermost cases, which is the same unless an inner or-pattern binds.
pub(super) fn check_guarded(pattern: &Pat) -> Result<()> {
    struct Search {
        depth: usize,
        found: Option<PatIdent>,
    }
    impl Visit<'_> for Search {
        fn visit_pat_or(&mut self, or: &PatOr) {
            self.depth += 1;
            visit::visit_pat_or(self, or);
            self.depth -= 1;
        }

        fn visit_pat_ident(&mut self, name: &PatIdent) {
            if self.depth > 0 && binds(name) {
                self.found = Some(name.clone());
            }
            visit::visit_pat_ident(self, name);
        }
    }
    let mut search = Search {
        depth: 0,
        found: None,
    };
    match pattern {
        Pat::Or(or) => or.cases.iter().for_each(|case| search.visit_pat(case)),
        _ => search.visit_pat(pattern),
    }
    let what = "a guard after an inner or-pattern that binds";
    search.found.map_or(Ok(()), |name| {
        unsupported(name, what, "move the `|` to the outside")
    })
}
