//! Blocks, branches, loops and jumps.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Block, Error, Expr, ExprMacro, Item, Label, Local, Pat, Result, Stmt, parse_quote};

use super::patterns::check_guarded;
use super::{Node, Translator, node, optional, require, unsupported};

impl Translator {
    pub(super) fn block(&mut self, block: &mut Block) -> Result<Node> {
        let (span, mark) = (block.span(), self.names.mark());
        self.items.push(inner_items(block)?);
        let (mut statements, mut tail) = (Vec::new(), None);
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
                Stmt::Expr(expr, None) if rest.peek().is_none() => tail = Some(self.value(expr)?),
                Stmt::Expr(expr, semicolon) => {
                    statements.push(self.value(expr)?);
                    // A `const` block needs none, but what replaces it in the copy does.
                    semicolon.get_or_insert_default();
                }
                Stmt::Item(_) | Stmt::Macro(_) => {}
            }
            block.stmts.push(stmt);
        }
        self.items.pop();
        self.names.rewind(mark);
        let tail = optional(tail.map(|tail| quote!(&#tail)));
        Ok(node(span, quote!(Block(&[#(#statements),*], #tail))))
    }

    /// A `let`. Statements that the copy needs before it go to `before`.
    fn declaration(&mut self, local: &mut Local, before: &mut Vec<Stmt>) -> Result<Node> {
        let span = local.span();
        let Some(init) = &mut local.init else {
            return self.declaration_with_no_value(local, before);
        };
        let value = self.value(&mut init.expr)?;
        let otherwise = init.diverge.as_mut().map(|(_, otherwise)| &mut **otherwise);
        let otherwise = self.optional_value(otherwise)?;
        let pattern = match init.diverge {
            None => self.irrefutable_pattern(&mut local.pat)?,
            Some(_) => self.pattern(&mut local.pat)?,
        };
        Ok(node(span, quote!(Let(&#pattern, &#value, #otherwise))))
    }

    /// In the copy, an assignment follows the declaration and reveals the type.
    fn declaration_with_no_value(
        &mut self,
        local: &mut Local,
        before: &mut Vec<Stmt>,
    ) -> Result<Node> {
        let span = local.span();
        let mut pattern = match &local.pat {
            Pat::Type(typed) => (*typed.pat).clone(),
            pattern => pattern.clone(),
        };
        let mut first = Expr::Verbatim(quote_spanned!(span=> ::warploom::__private::any()));
        let layout = self.layout(&mut first);
        let (node_pattern, target) = self.deferred_pattern(&mut pattern)?;
        before.push(Stmt::Local(local.clone()));
        let Stmt::Local(reveal) = parse_quote!(let _ = { #target = #first; };) else {
            unreachable!("a `let` parses as one");
        };
        *local = reveal;
        Ok(node(span, quote!(Declare(&#node_pattern, #layout))))
    }

    /// A labelled block, `if`, `match`, or the `let` in a condition.
    pub(super) fn branching(&mut self, expr: &mut Expr) -> Result<TokenStream> {
        Ok(match expr {
            Expr::Block(block) => {
                self.names.enter_target(name(&block.label), false);
                let body = self.block(&mut block.block)?;
                self.names.leave_target();
                quote!(Labelled(&#body))
            }
            Expr::If(branch) => {
                let mark = self.names.mark();
                let condition = self.value(&mut branch.cond)?;
                let then = self.block(&mut branch.then_branch)?;
                self.names.rewind(mark);
                let otherwise = branch.else_branch.as_mut().map(|(_, expr)| &mut **expr);
                let otherwise = self.optional_value(otherwise)?;
                quote!(If(&#condition, &#then, #otherwise))
            }
            Expr::Match(choice) => {
                let scrutinee = self.place(&mut choice.expr)?;
                let arms = choice.arms.iter_mut().map(|arm| self.arm(arm));
                let arms = arms.collect::<Result<Vec<_>>>()?;
                quote!(Match(&#scrutinee, &[#(#arms),*]))
            }
            // Its bindings stay in scope until the `if` or `while` ends.
            Expr::Let(test) => {
                let value = self.place(&mut test.expr)?;
                let pattern = self.pattern(&mut test.pat)?;
                quote!(Matches(&#pattern, &#value))
            }
            _ => unreachable!("the caller matched one of these"),
        })
    }

    fn arm(&mut self, arm: &mut syn::Arm) -> Result<Node> {
        let mark = self.names.mark();
        let (pattern, guard) = match &mut arm.pat {
            Pat::Guard(guarded) => {
                check_guarded(&guarded.pat)?;
                (&mut *guarded.pat, Some(&mut *guarded.guard))
            }
            pattern => (pattern, None),
        };
        if let Some(Expr::Let(test)) = guard.as_deref() {
            return unsupported(test, "`if let` as a guard", "put the `if let` in the arm");
        }
        let pattern = self.pattern(pattern)?;
        let guard = self.optional_value(guard)?;
        let body = self.value(&mut arm.body)?;
        arm.comma.get_or_insert_default();
        self.names.rewind(mark);
        Ok(quote!(Arm { pattern: #pattern, guard: #guard, body: #body }))
    }

    /// A `loop`, `while` or `for`.
    pub(super) fn looping(&mut self, expr: &mut Expr) -> Result<TokenStream> {
        let mark = self.names.mark();
        let kind = match expr {
            Expr::Loop(forever) => {
                self.names.enter_target(name(&forever.label), true);
                let body = self.block(&mut forever.body)?;
                quote!(Loop(&#body))
            }
            Expr::While(repeat) => {
                self.names.enter_target(name(&repeat.label), true);
                let condition = self.value(&mut repeat.cond)?;
                let body = self.block(&mut repeat.body)?;
                quote!(While(&#condition, &#body))
            }
            Expr::ForLoop(each) => {
                let items = self.value(&mut each.expr)?;
                require(&mut each.expr, "iterable");
                let pattern = self.irrefutable_pattern(&mut each.pat)?;
                self.names.enter_target(name(&each.label), true);
                let body = self.block(&mut each.body)?;
                quote!(For(&#pattern, &#items, &#body))
            }
            _ => unreachable!("the caller matched one of these"),
        };
        self.names.leave_target();
        self.names.rewind(mark);
        Ok(kind)
    }

    /// A `break`, `continue` or `return`.
    pub(super) fn jump(&mut self, expr: &mut Expr) -> Result<TokenStream> {
        let span = expr.span();
        let stray = || Error::new(span, "there is no enclosing loop for this jump");
        Ok(match expr {
            Expr::Break(jump) => {
                let target = self.names.target(jump.label.as_ref()).ok_or_else(stray)?;
                let value = self.optional_value(jump.expr.as_deref_mut())?;
                quote!(Break(#target, #value))
            }
            Expr::Continue(jump) => {
                let target = self.names.target(jump.label.as_ref()).ok_or_else(stray)?;
                quote!(Continue(#target))
            }
            Expr::Return(jump) => {
                self.exits.has_return = true;
                let value = self.optional_value(jump.expr.as_deref_mut())?;
                quote!(Return(#value))
            }
            _ => unreachable!("the caller matched one of these"),
        })
    }
}

/// The items of an inner block. Each leaf repeats them, so none may declare a type.
fn inner_items(block: &Block) -> Result<Vec<Item>> {
    let items = block.stmts.iter().filter_map(|stmt| match stmt {
        Stmt::Item(item @ (Item::Const(_) | Item::Use(_) | Item::Type(_))) => {
            Some(Ok(item.clone()))
        }
        Stmt::Item(item) => {
            let advice = "move it to the function's top level";
            Some(unsupported(item, "this item in an inner block", advice))
        }
        _ => None,
    });
    items.collect()
}

fn name(label: &Option<Label>) -> Option<&syn::Lifetime> {
    label.as_ref().map(|label| &label.name)
}
