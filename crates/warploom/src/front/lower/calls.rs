//! Calls of functions, methods and closures. Each is inlined.

use std::ptr;
use std::rc::Rc;

use super::control::{Exit, JumpTarget};
use super::{Lowered, Lowering};
use crate::front::place::Place;
use crate::front::syntax::{Access, Body, Expr, Function, LeafId, VariableId};
use crate::front::twin::{Callee, Leaf, Target};
use crate::front::value::{Static, Val};

/// How often a function may be inside itself. Generic code does that with no recursion, when it is
/// given a closure that uses it, or a type that contains its own kind.
const MAX_NESTING: usize = 8;

/// One inlined call.
#[derive(Clone)]
pub(super) struct Frame {
    pub function: &'static Function,
    pub leaves: Rc<[Leaf]>,
    pub variables: Vec<Option<Place>>,
    /// The enclosing loops and labelled blocks, outermost first.
    pub targets: Vec<JumpTarget>,
    /// Where `return` goes, if the body has one.
    pub exit: Option<Return>,
}

/// How a function is left.
#[derive(Clone)]
pub(super) enum Return {
    /// To its caller, where its warp's lanes come together again.
    To(Exit),
    /// For good, after this has been given its result.
    Last(Finish),
}

type Finish = Rc<dyn Fn(&mut Lowering, Val) -> Lowered<()>>;

/// A closure's code, and the variables that it borrows.
///
/// Its value is a tuple of this and the variables that it has moved. So copying a closure copies
/// its state, as in Rust.
pub(crate) struct Closure {
    body: &'static Body,
    moved: &'static [VariableId],
    frame: Frame,
}

impl Lowering {
    pub(super) fn frame(&mut self) -> &mut Frame {
        self.frames.last_mut().expect("code is inside a function")
    }

    pub fn is_in_library(&mut self) -> bool {
        self.frame().function.is_in_library()
    }

    pub fn call(&mut self, callee: Callee, arguments: Vec<Val>) -> Lowered<Val> {
        let (function, leaves) = match callee.target {
            Target::Intrinsic(lower) => return lower(self, &arguments),
            Target::Fieldwise(comparison) => return self.fieldwise(&comparison, &arguments),
            Target::Child(kernel) => {
                let kernel = Val::Static(Static::Child(kernel));
                return Ok(Val::tuple(std::iter::once(kernel).chain(arguments)));
            }
            Target::Function(function, leaves) => (function, leaves),
        };
        let outer_calls = self.frames.iter().filter(|f| ptr::eq(f.function, function));
        if outer_calls.count() > MAX_NESTING {
            return self.refuse(format!("`{}` is recursive; write a loop", function.name));
        }
        self.inline(Frame::new(function, leaves), &function.body, arguments)
    }

    /// Calls a function with which the thread ends, and gives its result to `finish`. A thread that
    /// returns early waits for no other, so it holds up no barrier.
    pub fn call_last(
        &mut self,
        callee: Callee,
        arguments: Vec<Val>,
        finish: Finish,
    ) -> Lowered<()> {
        let Target::Function(function, leaves) = callee.target else {
            unreachable!("a handler has a body")
        };
        let frame = Frame {
            exit: Some(Return::Last(Rc::clone(&finish))),
            ..Frame::new(function, leaves)
        };
        let result = self.inline(frame, &function.body, arguments)?;
        finish(self, result)
    }

    fn inline(&mut self, frame: Frame, body: &Body, arguments: Vec<Val>) -> Lowered<Val> {
        self.frames.push(frame);
        let result = self.located(&body.expr, |cx| {
            for (pattern, argument) in body.parameters.iter().zip(arguments) {
                cx.bind(pattern, argument)?;
            }
            if !body.has_return || cx.frame().exit.is_some() {
                return cx.value(&body.expr);
            }
            cx.scope(|cx, exit| {
                cx.frame().exit = Some(Return::To(exit.clone()));
                let delivered = cx.deliver_expr(&exit.join, Some(&body.expr));
                cx.note_returns(exit.label);
                delivered
            })
        });
        self.frames.pop();
        result
    }

    pub(super) fn function_call(&mut self, callee: LeafId, arguments: &[Expr]) -> Lowered<Val> {
        let (callee, arguments) = (self.callee(callee), self.values(arguments)?);
        self.call(callee, arguments)
    }

    /// Does what rustc does to a receiver: follows references, then copies or borrows.
    pub(super) fn method_call(
        &mut self,
        callee: LeafId,
        receiver: &Expr,
        rest: &[Expr],
    ) -> Lowered<Val> {
        let callee = self.callee(callee);
        let place = self.place(receiver, callee.receiver)?;
        let may_be_resumed = match callee.receiver {
            Access::Copy => place.holds_reference(),
            Access::Shared => false,
            Access::Mutable => place.holds_reference() || receiver.is_place(),
        };
        let receiver = place.dereferenced();
        if may_be_resumed {
            self.refuse_borrowed_iterator(&receiver)?;
        }
        let mut arguments = vec![match callee.receiver {
            Access::Copy => self.read(&receiver)?,
            Access::Shared | Access::Mutable => receiver.borrow(),
        }];
        arguments.extend(self.values(rest)?);
        self.call(callee, arguments)
    }

    pub(super) fn closure(
        &mut self,
        body: &'static Body,
        moved: &'static [VariableId],
    ) -> Lowered<Val> {
        let frame = Frame {
            targets: Vec::new(),
            exit: None,
            ..self.frame().clone()
        };
        let state = moved
            .iter()
            .map(|&variable| self.read(&frame.variable(variable)));
        let state = state.collect::<Lowered<Vec<_>>>()?;
        let code = Static::Closure(Rc::new(Closure { body, moved, frame }));
        Ok(Val::tuple(std::iter::once(Val::Static(code)).chain(state)))
    }

    pub(super) fn closure_call(&mut self, closure: &Expr, arguments: &[Expr]) -> Lowered<Val> {
        let (closure, arguments) = (
            self.place(closure, Access::Shared)?,
            self.values(arguments)?,
        );
        self.apply(&closure, arguments)
    }

    /// Calls the closure that a place holds or points to.
    pub fn apply(&mut self, closure: &Place, arguments: Vec<Val>) -> Lowered<Val> {
        let parts = self.parts(closure)?;
        let Some((Place::Fixed(Val::Static(Static::Closure(code))), state)) = parts.split_first()
        else {
            return self.refuse("a closure cannot be chosen at run time; choose inside it");
        };
        let mut frame = code.frame.clone();
        for (&variable, place) in code.moved.iter().zip(state) {
            frame.variables[variable] = Some(match place {
                // The closure is called for the last time, or does not change this.
                Place::Fixed(value) if frame.function.variables[variable].is_mutable => {
                    self.variable(frame.function.variables[variable].name, value)?
                }
                place => place.clone(),
            });
        }
        self.inline(frame, code.body, arguments)
    }
}

impl Frame {
    fn new(function: &'static Function, leaves: Rc<[Leaf]>) -> Self {
        Self {
            function,
            leaves,
            variables: vec![None; function.variables.len()],
            targets: Vec::new(),
            exit: None,
        }
    }

    pub fn variable(&self, variable: VariableId) -> Place {
        let place = self.variables[variable].clone();
        place.expect("a variable is bound before it is used")
    }
}
