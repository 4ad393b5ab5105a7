//! Where paths meet: the value of an `if`, a `match`, a `loop` or a function with a `return`.
//!
//! Each path delivers its value to variables, which are declared once all paths have shown what
//! they need. For a reference, the variables say which path came and hold its indices.

use std::cell::RefCell;
use std::rc::Rc;

use warploom_ir::analysis::falls_through;
use warploom_ir::{Block, Constant, Handle, Local, Op, Operand};

use super::access::COPIED_SLICES;
use super::{Lowered, Lowering};
use crate::front::layout::Form;
use crate::front::place::{Atom, Place};
use crate::front::syntax::Expr;
use crate::front::value::{Static, Val};

const CHOSEN_STATIC: &str = "a group, an ordering, a scope, a text, a closure or an iterator \
                             cannot be chosen at run time; use it in each branch";

#[derive(Clone)]
pub(super) struct Join(Rc<RefCell<State>>);

struct State {
    slot: Slot,
    variables: Variables,
}

/// The locals that must be declared before the paths part.
struct Variables {
    carriers: Vec<Handle<Local>>,
    /// Temporaries of a path, to which the value points.
    escaping: Vec<Handle<Local>>,
    /// The index of the first local that a path declares.
    first_inner: usize,
    /// The depth of a path that has taken no branch.
    depth: usize,
}

/// Carries one part of the value.
enum Slot {
    Unset,
    Scalar(Handle<Local>),
    Parts(Form, Vec<Slot>),
    Static(Static),
    /// Which of the targets was delivered.
    Ref(Handle<Local>, Vec<Target>),
}

/// A place, and a local for each value that it depends on.
struct Target(Place, Vec<Handle<Local>>);

impl Lowering {
    /// The value that the paths of `lower` deliver.
    pub(super) fn joined(
        &mut self,
        lower: impl FnOnce(&mut Self, &Join) -> Lowered<()>,
    ) -> Lowered<Val> {
        let variables = Variables {
            carriers: Vec::new(),
            escaping: Vec::new(),
            first_inner: self.builder.kernel.locals.len(),
            depth: self.depth + 1,
        };
        let join = Join(Rc::new(RefCell::new(State {
            slot: Slot::Unset,
            variables,
        })));
        let mut paths = self.nested(|cx| lower(cx, &join))?;

        let mut state = join.0.borrow_mut();
        let Variables {
            carriers, escaping, ..
        } = &mut state.variables;
        escaping.retain(|&local| undeclare(&mut paths, local));
        for &local in carriers.iter().chain(&*escaping) {
            let zero = Constant::zero(self.builder.kernel.locals[local].ty);
            self.builder.push(Op::Declare(local, zero.into()));
        }
        if falls_through(&self.builder.kernel.body) {
            self.builder.kernel.body.extend(paths);
        }
        Ok(self.collect(&state.slot))
    }

    pub(super) fn deliver(&mut self, join: &Join, value: &Val) -> Lowered<()> {
        let State { slot, variables } = &mut *join.0.borrow_mut();
        self.fill(slot, value, variables)
    }

    pub(super) fn deliver_expr(&mut self, join: &Join, expr: Option<&Expr>) -> Lowered<()> {
        let value = self.optional_value(expr)?;
        self.deliver(join, &value)
    }

    fn fill(&mut self, slot: &mut Slot, value: &Val, variables: &mut Variables) -> Lowered<()> {
        if let Slot::Unset = slot {
            *slot = match value {
                Val::Unset => Slot::Unset,
                Val::Scalar(operand) => Slot::Scalar(self.carrier(*operand, variables)),
                Val::Parts(form, parts) => {
                    Slot::Parts(*form, parts.iter().map(|_| Slot::Unset).collect())
                }
                // The values that it holds would not outlive the branch.
                Val::Static(Static::Closure(_) | Static::Iterator(_))
                    if self.depth > variables.depth =>
                {
                    return self.refuse(CHOSEN_STATIC);
                }
                Val::Static(first) => {
                    *slot = Slot::Static(first.clone());
                    return Ok(());
                }
                Val::Ref(_) => Slot::Ref(
                    self.carrier(Operand::constant(0_usize), variables),
                    Vec::new(),
                ),
            };
        }
        match (slot, value) {
            (_, Val::Unset) => {}
            (Slot::Scalar(local), Val::Scalar(operand)) => {
                self.builder.push(Op::Assign(*local, *operand))
            }
            (Slot::Parts(_, slots), Val::Parts(_, parts)) => {
                self.check_same_length(slots.len(), parts.len())?;
                let mut pairs = slots.iter_mut().zip(parts.iter());
                pairs.try_for_each(|(slot, part)| self.fill(slot, part, variables))?;
            }
            (Slot::Static(known), Val::Static(new)) if is_same(known, new) => {}
            (Slot::Ref(which, targets), value) => {
                self.builder
                    .push(Op::Assign(*which, Operand::constant(targets.len())));
                targets.push(self.save(value.pointee(), variables));
            }
            // Another path's `*x`, for an `x: &&T`, gave the `T` itself.
            (slot @ (Slot::Scalar(_) | Slot::Parts(..)), Val::Ref(_)) => {
                if value.pointee().is_slice() {
                    return self.refuse(COPIED_SLICES);
                }
                let value = self.read(&value.pointee())?;
                self.fill(slot, &value, variables)?;
            }
            _ => return self.refuse(CHOSEN_STATIC),
        }
        Ok(())
    }

    fn carrier(&mut self, like: Operand, variables: &mut Variables) -> Handle<Local> {
        let (name, ty) = ("result".to_owned(), self.builder.kernel.type_of(like));
        let local = self.builder.kernel.locals.push(Local { name, ty });
        variables.carriers.push(local);
        local
    }

    fn save(&mut self, mut place: Place, variables: &mut Variables) -> Target {
        let mut saved = Vec::new();
        place.visit(&mut |atom| match atom {
            Atom::Operand(&mut operand @ Operand::Value(_)) => {
                let local = self.carrier(operand, variables);
                self.builder.push(Op::Assign(local, operand));
                saved.push(local);
            }
            Atom::Local(local) if local.index() >= variables.first_inner => {
                variables.escaping.push(local)
            }
            _ => {}
        });
        Target(place, saved)
    }

    fn collect(&mut self, slot: &Slot) -> Val {
        match slot {
            Slot::Unset => Val::Unset,
            Slot::Scalar(local) => self.builder.read(*local).into(),
            Slot::Parts(form, slots) => {
                Val::Parts(*form, slots.iter().map(|s| self.collect(s)).collect())
            }
            Slot::Static(value) => Val::Static(value.clone()),
            Slot::Ref(which, targets) => match &targets[..] {
                [only] => self.restore(only).borrow(),
                all => {
                    let which = self.builder.read(*which);
                    Place::picked(which, all.iter().map(|target| self.restore(target))).borrow()
                }
            },
        }
    }

    fn restore(&mut self, Target(place, saved): &Target) -> Place {
        let (mut place, mut saved) = (place.clone(), saved.iter());
        place.visit(&mut |atom| {
            if let Atom::Operand(operand @ Operand::Value(_)) = atom
                && let Some(&local) = saved.next()
            {
                *operand = self.builder.read(local);
            }
        });
        place
    }
}

/// A closure or an iterator is never the same, since it may hold values of its path.
fn is_same(a: &Static, b: &Static) -> bool {
    match (a, b) {
        (Static::Group(a), Static::Group(b)) => a == b,
        (Static::Warp, Static::Warp) => true,
        (Static::Text(a), Static::Text(b)) => a == b,
        (Static::Ordering(a), Static::Ordering(b)) => a == b,
        (Static::Scope(a), Static::Scope(b)) => a == b,
        _ => false,
    }
}

/// Turns the declaration of `local` into an assignment. Returns whether `block` had one.
fn undeclare(block: &mut Block, local: Handle<Local>) -> bool {
    block.iter_mut().any(|stmt| match stmt.op {
        Op::Declare(declared, first) if declared == local => {
            stmt.op = Op::Assign(local, first);
            true
        }
        _ => stmt.op.blocks_mut().any(|inner| undeclare(inner, local)),
    })
}
