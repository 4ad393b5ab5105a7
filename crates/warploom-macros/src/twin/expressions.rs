//! Operators, places and aggregates, and the dispatch on every other kind of expression.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{
    BinOp, Expr, ExprBinary, ExprIndex, ExprRange, Lit, LitFloat, LitInt, Member, RangeLimits,
    Result, Stmt, Type, UnOp,
};

use super::{Node, Translator, Usage, node, optional, require, source_text, unsupported};

impl Translator {
    pub(super) fn value(&mut self, expr: &mut Expr) -> Result<Node> {
        self.expr(expr, Usage::Value)
    }

    pub(super) fn values<'e>(
        &mut self,
        exprs: impl IntoIterator<Item = &'e mut Expr>,
    ) -> Result<Vec<Node>> {
        exprs.into_iter().map(|expr| self.value(expr)).collect()
    }

    /// An `Option<&Expr>` node.
    pub(super) fn optional_value(&mut self, expr: Option<&mut Expr>) -> Result<TokenStream> {
        let value = expr.map(|expr| self.value(expr)).transpose()?;
        Ok(optional(value.map(|value| quote!(&#value))))
    }

    pub(super) fn expr(&mut self, expr: &mut Expr, usage: Usage) -> Result<Node> {
        let span = expr.span();
        if let Expr::Path(path) = expr
            && let Some(variable) = path.path.get_ident().and_then(|n| self.names.variable(n))
        {
            return Ok(node(span, quote!(Variable(#variable))));
        }
        if self.is_constant(expr) {
            let leaf = self.constant(expr);
            return Ok(node(span, quote!(Constant(#leaf))));
        }
        let kind = match expr {
            Expr::Paren(inner) => return self.expr(&mut inner.expr, usage),
            Expr::Macro(invocation) => {
                let invocation = invocation.mac.clone();
                return self.invocation(&invocation, expr);
            }
            Expr::Tuple(syn::ExprTuple { elems, .. })
            | Expr::Array(syn::ExprArray { elems, .. }) => {
                let usage = if usage == Usage::Place {
                    usage
                } else {
                    Usage::Value
                };
                let parts = elems.iter_mut().map(|part| self.expr(part, usage));
                let parts = parts.collect::<Result<Vec<_>>>()?;
                quote!(Tuple(&[#(#parts),*]))
            }
            Expr::Repeat(repeat) => {
                let (element, layout) = (self.value(&mut repeat.expr)?, self.layout(expr));
                quote!(Repeat(&#element, #layout))
            }
            Expr::Unary(unary) => {
                let inner = self.expr(&mut unary.expr, Usage::Place)?;
                match unary.op {
                    UnOp::Neg(_) => quote!(Unary(UnaryOp::Neg, &#inner)),
                    UnOp::Not(_) => quote!(Unary(UnaryOp::Not, &#inner)),
                    _ => {
                        if usage == Usage::Value {
                            require(expr, "copy");
                        }
                        quote!(Deref(&#inner))
                    }
                }
            }
            Expr::Binary(binary) => self.binary(binary)?,
            Expr::Cast(cast) => {
                widen_literal(&mut cast.expr, &cast.ty);
                let (operand, layout) = (self.value(&mut cast.expr)?, self.layout(expr));
                quote!(Cast(&#operand, #layout))
            }
            Expr::Assign(assign) => {
                let value = self.value(&mut assign.right)?;
                require(&mut assign.right, "plain");
                let place = self.expr(&mut assign.left, Usage::Place)?;
                quote!(Assign(&#place, &#value))
            }
            Expr::Reference(reference) => {
                let place = self.expr(&mut reference.expr, Usage::Place)?;
                quote!(Borrow(&#place))
            }
            Expr::Field(field) => {
                let Member::Unnamed(index) = &field.member else {
                    return unsupported(field, "structs", "use a tuple");
                };
                let index = index.index as usize;
                let base = self.expr(&mut field.base, Usage::Place)?;
                quote!(Field(&#base, #index))
            }
            Expr::Index(index) => self.index(index)?,
            Expr::Call(_) | Expr::MethodCall(_) => self.call(expr)?,
            Expr::Block(_) | Expr::If(_) | Expr::Match(_) => return self.branching(expr, usage),
            Expr::Loop(_) | Expr::While(_) | Expr::ForLoop(_) => self.looping(expr)?,
            Expr::Break(_) | Expr::Continue(_) | Expr::Return(_) => self.jump(expr)?,
            _ => return refuse(expr),
        };
        Ok(node(span, kind))
    }

    /// Whether an expression can be evaluated outside the function.
    fn is_constant(&self, expr: &Expr) -> bool {
        match expr {
            Expr::Lit(_) | Expr::Const(_) => true,
            Expr::Path(path) => path
                .path
                .get_ident()
                .is_none_or(|n| self.names.variable(n).is_none()),
            // `-128i8` is one constant: its digits alone are out of range.
            Expr::Unary(unary) => matches!((unary.op, &*unary.expr), (UnOp::Neg(_), Expr::Lit(_))),
            Expr::Cast(cast) => !matches!(*cast.ty, Type::Infer(_)) && self.is_constant(&cast.expr),
            Expr::Paren(inner) => self.is_constant(&inner.expr),
            Expr::Macro(invocation) => invocation.mac.path.is_ident("cfg"),
            _ => false,
        }
    }

    fn binary(&mut self, binary: &mut ExprBinary) -> Result<TokenStream> {
        let (role, op) = match binary.op {
            BinOp::And(_) => (Role::Logic, quote!(And)),
            BinOp::Or(_) => (Role::Logic, quote!(Or)),
            BinOp::Eq(_) => (Role::Comparison, quote!(Eq)),
            BinOp::Ne(_) => (Role::Comparison, quote!(Ne)),
            BinOp::Lt(_) => (Role::Comparison, quote!(Lt)),
            BinOp::Le(_) => (Role::Comparison, quote!(Le)),
            BinOp::Gt(_) => (Role::Comparison, quote!(Gt)),
            BinOp::Ge(_) => (Role::Comparison, quote!(Ge)),
            op => {
                let assigns = source_text(op).ends_with('=');
                let role = if assigns {
                    Role::Update
                } else {
                    Role::Arithmetic
                };
                (role, arithmetic(op)?)
            }
        };
        let usage = match role {
            Role::Update => Usage::Place,
            _ => Usage::Value,
        };
        let left = self.expr(&mut binary.left, usage)?;
        let right = self.value(&mut binary.right)?;
        Ok(match role {
            Role::Logic => quote!(#op(&#left, &#right)),
            Role::Arithmetic => quote!(Binary(BinaryOp::#op, &#left, &#right)),
            Role::Update => {
                let (operand, span) = (&binary.right, binary.right.span());
                let probe = self.probe(span);
                let caught = quote_spanned!(span=> ::warploom::__private::methods::__Operand(#operand).catch(#probe));
                *binary.right = Expr::Verbatim(caught);
                let is_built_in = self.leaf(quote!(#probe.flag()));
                quote!(Update(&#left, BinaryOp::#op, &#right, #is_built_in))
            }
            Role::Comparison => {
                require(&mut binary.left, "scalar");
                quote!(Compare(Comparison::#op, &#left, &#right))
            }
        })
    }

    fn index(&mut self, index: &mut ExprIndex) -> Result<TokenStream> {
        let text = source_text(&index.expr);
        let base = self.expr(&mut index.expr, Usage::Place)?;
        Ok(match ungroup(&mut index.index) {
            Expr::Range(range) => {
                let range = self.range(range)?;
                quote!(SubSlice(&#base, #range, #text))
            }
            position => {
                let position = self.value(position)?;
                quote!(Index(&#base, &#position, #text))
            }
        })
    }

    pub(super) fn range(&mut self, range: &mut ExprRange) -> Result<Node> {
        let start = self.optional_value(range.start.as_deref_mut())?;
        let end = self.optional_value(range.end.as_deref_mut())?;
        let inclusive = matches!(range.limits, RangeLimits::Closed(_));
        Ok(quote!(Range { start: #start, end: #end, inclusive: #inclusive }))
    }
}

enum Role {
    Logic,
    Comparison,
    Arithmetic,
    Update,
}

fn arithmetic(op: BinOp) -> Result<TokenStream> {
    Ok(match op {
        BinOp::Add(_) | BinOp::AddAssign(_) => quote!(Add),
        BinOp::Sub(_) | BinOp::SubAssign(_) => quote!(Sub),
        BinOp::Mul(_) | BinOp::MulAssign(_) => quote!(Mul),
        BinOp::Div(_) | BinOp::DivAssign(_) => quote!(Div),
        BinOp::Rem(_) | BinOp::RemAssign(_) => quote!(Rem),
        BinOp::BitAnd(_) | BinOp::BitAndAssign(_) => quote!(And),
        BinOp::BitOr(_) | BinOp::BitOrAssign(_) => quote!(Or),
        BinOp::BitXor(_) | BinOp::BitXorAssign(_) => quote!(Xor),
        BinOp::Shl(_) | BinOp::ShlAssign(_) => quote!(Shl),
        BinOp::Shr(_) | BinOp::ShrAssign(_) => quote!(Shr),
        _ => return unsupported(op, "this operator", "use another"),
    })
}

/// Looks through parentheses.
pub(super) fn ungroup(expr: &mut Expr) -> &mut Expr {
    match expr {
        Expr::Paren(inner) => ungroup(&mut inner.expr),
        _ => expr,
    }
}

/// rustc gives a bare literal under `as` the cast's type, which it would not do for the literal's
/// hoisted variable. A suffix wide enough for any such literal has the same effect.
pub(super) fn widen_literal(expr: &mut Expr, target: &Type) {
    match ungroup(expr) {
        Expr::Unary(unary) => widen_literal(&mut unary.expr, target),
        Expr::Block(block) => {
            if let Some(Stmt::Expr(tail, None)) = block.block.stmts.last_mut() {
                widen_literal(tail, target);
            }
        }
        Expr::Lit(literal) if literal.lit.suffix().is_empty() => match &mut literal.lit {
            Lit::Int(int) => {
                let signed = int.base10_parse::<i128>().is_ok_and(|n| n <= 1 << 63);
                let suffix = if signed { "i64" } else { "u64" };
                *int = LitInt::new(&format!("{}{suffix}", int.base10_digits()), int.span());
            }
            Lit::Float(float) if source_text(target) == "f32" => {
                *float = LitFloat::new(&format!("{}f32", float.base10_digits()), float.span());
            }
            _ => {}
        },
        _ => {}
    }
}

fn refuse<T>(expr: &Expr) -> Result<T> {
    let (what, advice) = match expr {
        Expr::Closure(_) => ("closures", "write a `#[device]` function"),
        Expr::Struct(_) => ("structs", "use a tuple"),
        Expr::Range(_) => (
            "a range here",
            "a range goes in `for .. in` or in `slice[..]`",
        ),
        Expr::Let(_) => ("`let` in a chain", "nest the `if let`"),
        Expr::Try(_) => ("`?`", "write a `match`"),
        Expr::Unsafe(_) | Expr::RawAddr(_) => ("`unsafe` or pointers", "index a slice"),
        Expr::Infer(_) => ("`_` in an assignment", "write a `let`"),
        _ => (
            "this expression",
            "compute it on the host and pass the value",
        ),
    };
    unsupported(expr, what, advice)
}
