//! Blocks, branches, loops and jumps.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Block, Error, Expr, ExprMacro, Label, Local, Pat, Result, Stmt};

use super::expressions::ungroup;
use super::{Node, Translator, Usage, node, optional, require, source_text, unsupported};

impl Translator {
    pub(super) fn block(&mut self, block: &mut Block, usage: Usage) -> Result<Node> {
        let (span, mark) = (block.span(), self.names.mark());
        let mut statements = Vec::new();
        let mut tail = None;
        let mut rest = std::mem::take(&mut block.stmts).into_iter().peekable();
        while let Some(mut stmt) = rest.next() {
            if let Stmt::Macro(invocation) = stmt {
                let (attrs, mac) = (invocation.attrs, invocation.mac);
                stmt = Stmt::Expr(Expr::Macro(ExprMacro { attrs, mac }), invocation.semi_token);
            }
            match &mut stmt {
                Stmt::Local(local) => statements.push(self.declaration(local, &mut block.stmts)?),
                // A stray semicolon.
                Stmt::Expr(Expr::Verbatim(tokens), _) if tokens.is_empty() => {}
                Stmt::Expr(expr, None) if rest.peek().is_none() => {
                    tail = Some(self.expr(expr, as_result(usage))?);
                }
                Stmt::Expr(expr, _) => statements.push(self.expr(expr, Usage::Discarded)?),
                _ => {
                    let advice = "put `const` and `use` at the function's top level, and other \
                                  items outside it";
                    return unsupported(stmt, "an item here", advice);
                }
            }
            block.stmts.push(stmt);
        }
        self.names.rewind(mark);
        let tail = optional(tail.map(|tail| quote!(&#tail)));
        Ok(node(span, quote!(Block(&[#(#statements),*], #tail))))
    }

    /// A `let`. Statements that the copy needs before it go to `before`.
    fn declaration(&mut self, local: &mut Local, before: &mut Vec<Stmt>) -> Result<Node> {
        let span = local.span();
        let Some(init) = &mut local.init else {
            // A twin of the declaration, which is given a value, reveals the type.
            let name = match &local.pat {
                Pat::Type(typed) => &*typed.pat,
                pattern => pattern,
            };
            let Pat::Ident(binding) = name else {
                return unsupported(local, "a pattern with no value", "give it one");
            };
            let variable = self.names.declare(&binding.ident);
            let mut first = Expr::Verbatim(quote_spanned!(span=> ::warploom::__private::any()));
            let layout = self.layout(&mut first);
            let (name, declaration) = (binding.ident.clone(), local.clone());
            before.push(Stmt::Local(declaration));
            *local = match syn::parse_quote!(let _ = if false { #name = #first; loop {} };) {
                Stmt::Local(reveal) => reveal,
                _ => unreachable!("a `let` parses as one"),
            };
            return Ok(node(span, quote!(Declare(#variable, #layout))));
        };
        let value = self.value(&mut init.expr)?;
        let kind = match &mut init.diverge {
            None => {
                let pattern = self.irrefutable_pattern(&mut local.pat)?;
                quote!(Let(&#pattern, &#value, None))
            }
            Some((_, otherwise)) => {
                let otherwise = self.expr(otherwise, Usage::Discarded)?;
                let pattern = self.pattern(&mut local.pat)?;
                quote!(Let(&#pattern, &#value, Some(&#otherwise)))
            }
        };
        Ok(node(span, kind))
    }

    /// A block, `if` or `match`.
    pub(super) fn branching(&mut self, expr: &mut Expr, usage: Usage) -> Result<Node> {
        let (span, usage) = (expr.span(), as_result(usage));
        let kind = match expr {
            Expr::Block(block) if block.label.is_none() => {
                return self.block(&mut block.block, usage);
            }
            Expr::Block(block) => {
                self.names.enter_target(name(&block.label), false);
                let body = self.block(&mut block.block, usage)?;
                self.names.leave_target();
                let result = self.result(expr, usage);
                quote!(Labelled(&#body, #result))
            }
            Expr::If(branch) => {
                let usage = branch.else_branch.as_ref().map(|_| usage);
                let usage = usage.unwrap_or(Usage::Discarded);
                let mark = self.names.mark();
                let condition = self.condition(&mut branch.cond)?;
                let then = self.block(&mut branch.then_branch, usage)?;
                self.names.rewind(mark);
                let otherwise = match &mut branch.else_branch {
                    Some((_, otherwise)) => self.otherwise(otherwise, usage)?,
                    None => node(span, quote!(Tuple(&[]))),
                };
                let result = self.result(expr, usage);
                quote!(If(&#condition, &#then, &#otherwise, #result))
            }
            Expr::Match(choice) => {
                let scrutinee = self.value(&mut choice.expr)?;
                let arms = choice.arms.iter_mut().map(|arm| self.arm(arm, usage));
                let arms = arms.collect::<Result<Vec<_>>>()?;
                let result = self.result(expr, usage);
                quote!(Match(&#scrutinee, &[#(#arms),*], #result))
            }
            _ => unreachable!("the caller matched one of these"),
        };
        Ok(node(span, kind))
    }

    /// What follows `else`, which must stay a block or an `if` when it is probed.
    fn otherwise(&mut self, expr: &mut Expr, usage: Usage) -> Result<Node> {
        let translated = self.expr(expr, usage)?;
        if let Expr::Verbatim(probed) = expr {
            *expr = syn::parse_quote!({ #probed });
        }
        Ok(translated)
    }

    fn arm(&mut self, arm: &mut syn::Arm, usage: Usage) -> Result<Node> {
        let mark = self.names.mark();
        let (pattern, guard) = match &mut arm.pat {
            Pat::Guard(guarded) => (&mut *guarded.pat, Some(&mut *guarded.guard)),
            pattern => (pattern, None),
        };
        let pattern = self.pattern(pattern)?;
        let guard = self.optional_value(guard)?;
        let body = self.expr(&mut arm.body, usage)?;
        arm.comma.get_or_insert_default();
        self.names.rewind(mark);
        Ok(quote!(Arm { pattern: #pattern, guard: #guard, body: #body }))
    }

    /// The condition of an `if` or `while`. Its bindings stay in scope.
    fn condition(&mut self, condition: &mut Expr) -> Result<Node> {
        let Expr::Let(test) = condition else {
            return self.value(condition);
        };
        let value = self.value(&mut test.expr)?;
        let pattern = self.pattern(&mut test.pat)?;
        Ok(node(test.span(), quote!(Matches(&#pattern, &#value))))
    }

    /// A `loop`, `while` or `for`.
    pub(super) fn looping(&mut self, expr: &mut Expr) -> Result<TokenStream> {
        let (span, mark) = (expr.span(), self.names.mark());
        let kind = match expr {
            Expr::Loop(forever) => {
                self.names.enter_target(name(&forever.label), true);
                let body = self.block(&mut forever.body, Usage::Discarded)?;
                let result = optional(self.names.leave_target().then(|| self.layout(expr)));
                quote!(Loop(&#body, #result))
            }
            Expr::While(repeat) => {
                self.names.enter_target(name(&repeat.label), true);
                let condition = self.condition(&mut repeat.cond)?;
                let body = self.block(&mut repeat.body, Usage::Discarded)?;
                self.names.leave_target();
                quote!(While(&#condition, &#body))
            }
            Expr::ForLoop(each) => {
                let iteration = self.iteration(&mut each.expr, span)?;
                let pattern = self.irrefutable_pattern(&mut each.pat)?;
                self.names.enter_target(name(&each.label), true);
                let body = self.block(&mut each.body, Usage::Discarded)?;
                self.names.leave_target();
                quote!(For(&#pattern, &#iteration, &#body))
            }
            _ => unreachable!("the caller matched one of these"),
        };
        self.names.rewind(mark);
        Ok(kind)
    }

    /// What follows `in`: a range or a slice, under any of the adaptors that kernels have.
    fn iteration(&mut self, expr: &mut Expr, span: Span) -> Result<Node> {
        let mut adaptors = Vec::new();
        let source = self.iteration_source(expr, span, &mut adaptors)?;
        Ok(quote!(Iteration { source: Source::#source, adaptors: &[#(Adaptor::#adaptors),*] }))
    }

    fn iteration_source(
        &mut self,
        expr: &mut Expr,
        span: Span,
        adaptors: &mut Vec<Node>,
    ) -> Result<Node> {
        match ungroup(expr) {
            Expr::Range(range) if range.start.is_some() && range.end.is_some() => {
                let range = self.range(range)?;
                Ok(quote!(Range(#range)))
            }
            Expr::Range(range) => unsupported(range, "an endless range", "write a `loop`"),
            Expr::MethodCall(call) => {
                let method = source_text(&call.method);
                if method == "iter" || method == "iter_mut" {
                    let receiver = &mut *call.receiver;
                    let place = self.expr(receiver, Usage::Place)?;
                    *receiver = Expr::Verbatim(quote_spanned!(span=> (#receiver)[..]));
                    let elements = node(span, quote!(Borrow(&#place)));
                    return Ok(quote!(Elements(&#elements)));
                }
                let source = self.iteration_source(&mut call.receiver, span, adaptors)?;
                adaptors.push(match (method.as_str(), call.args.first_mut()) {
                    ("rev", None) => quote!(Rev),
                    ("enumerate", None) => quote!(Enumerate),
                    ("step_by", Some(step)) => {
                        let step = self.value(step)?;
                        quote!(StepBy(&#step))
                    }
                    _ => {
                        let advice = "a `for` takes a range or a slice, with `rev`, `step_by` or \
                                      `enumerate`";
                        return unsupported(&call.method, "this iterator", advice);
                    }
                });
                Ok(source)
            }
            sequence => {
                let elements = self.value(sequence)?;
                require(sequence, "sequence");
                Ok(quote!(Elements(&#elements)))
            }
        }
    }

    /// A `break`, `continue` or `return`.
    pub(super) fn jump(&mut self, expr: &mut Expr) -> Result<TokenStream> {
        let span = expr.span();
        let stray = || Error::new(span, "there is no enclosing loop for this jump");
        Ok(match expr {
            Expr::Break(jump) => {
                let target = self.names.target(jump.label.as_ref(), jump.expr.is_some());
                let target = target.ok_or_else(stray)?;
                let value = self.optional_value(jump.expr.as_deref_mut())?;
                quote!(Break(#target, #value))
            }
            Expr::Continue(jump) => {
                let target = self.names.target(jump.label.as_ref(), false);
                let target = target.ok_or_else(stray)?;
                quote!(Continue(#target))
            }
            Expr::Return(jump) => {
                self.has_return = true;
                let value = self.optional_value(jump.expr.as_deref_mut())?;
                quote!(Return(#value))
            }
            _ => unreachable!("the caller matched one of these"),
        })
    }
}

/// A block gives a value even where a place is wanted.
fn as_result(usage: Usage) -> Usage {
    match usage {
        Usage::Place => Usage::Value,
        _ => usage,
    }
}

fn name(label: &Option<Label>) -> Option<&syn::Lifetime> {
    label.as_ref().map(|label| &label.name)
}
