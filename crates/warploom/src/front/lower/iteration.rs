//! Iterators and `for`: the item that each round gets.

use std::rc::Rc;

use warploom_ir::BinaryOp::{Add, Min, Mul, Sub};
use warploom_ir::{Handle, Label, Operand};

use super::counting::Round;
use super::{Lowered, Lowering};
use crate::front::layout::Form;
use crate::front::place::{Place, View};
use crate::front::syntax::{End, Expr, Pattern};
use crate::front::value::{Static, Val};

/// An iterator.
#[derive(Clone)]
pub(crate) struct Items {
    pub walk: Walk,
    pub stages: Vec<Stage>,
}

/// An iterator whose length, and item at any position, can be computed.
#[derive(Clone)]
pub(crate) enum Walk {
    Range(Operand, Option<(Operand, End)>),
    /// Gives references.
    Elements(View),
    /// Gives slices.
    Pieces(Pieces),
    Copied(Rc<Walk>),
    Enumerate(Rc<Walk>),
    Rev(Rc<Walk>),
    /// Adds a number to each item.
    Shifted(Rc<Walk>, Operand),
    /// The step is not 0.
    StepBy(Rc<Walk>, Operand),
    Skip(Rc<Walk>, Operand),
    Take(Rc<Walk>, Operand),
    Zip(Rc<Walk>, Rc<Walk>),
}

/// The chunks or the windows of a slice. Each starts within it, and is cut short at its end.
#[derive(Clone)]
pub(crate) struct Pieces {
    pub whole: View,
    pub count: Operand,
    pub len: Operand,
    /// From the start of one to that of the next.
    pub spacing: Operand,
}

/// An adaptor that must see each item in turn.
#[derive(Clone)]
pub(crate) enum Stage {
    Map(Val),
    Filter(Val),
    TakeWhile(Val),
    Copied,
    Enumerate,
}

impl From<Items> for Val {
    fn from(items: Items) -> Self {
        Self::Static(Static::Iterator(Rc::new(items)))
    }
}

impl From<Walk> for Val {
    fn from(walk: Walk) -> Self {
        Items {
            walk,
            stages: Vec::new(),
        }
        .into()
    }
}

impl Place {
    fn is_iterator(&self) -> bool {
        match self {
            Self::Fixed(Val::Static(Static::Iterator(_))) => true,
            Self::Picked(_, options) => options.iter().any(Self::is_iterator),
            _ => matches!(self.form(), Some(Form::Range(_))),
        }
    }
}

impl Lowering {
    /// Rust's `into_iter`.
    pub fn items(&mut self, value: &Val) -> Lowered<Items> {
        let place = value.pointee();
        let walk = match (&place, place.form()) {
            (Place::Fixed(Val::Static(Static::Iterator(items))), _) => {
                return Ok(Items::clone(items));
            }
            (_, Some(Form::Range(kind))) => {
                let ends = self.parts(&place)?;
                let end = match self.read(&ends[1])? {
                    Val::Unset => None,
                    end => Some((self.scalar(&end)?, kind)),
                };
                Walk::Range(self.scalar(&ends[0].borrow())?, end)
            }
            (_, Some(Form::Array)) if matches!(value, Val::Ref(_)) => {
                Walk::Elements(self.view(&place)?)
            }
            (_, Some(Form::Array)) => {
                let array = self.fixed_variable("array", value)?;
                Walk::Copied(Rc::new(Walk::Elements(self.view(&array)?)))
            }
            (Place::Fixed(Val::Unset), _) => return self.unreachable(),
            _ => {
                return self.refuse(
                    "only a range, a slice or an array can be walked; write a `while let`",
                );
            }
        };
        Ok(Items {
            walk,
            stages: Vec::new(),
        })
    }

    /// An iterator keeps no position, so a user must not see one that has been partly walked.
    pub(super) fn refuse_borrowed_iterator(&mut self, place: &Place) -> Lowered<()> {
        if place.is_iterator() && !self.is_in_library() {
            let advice = "call the method where the iterator is made, or pass it by value";
            return self.refuse(format!(
                "an iterator or a range cannot be resumed; {advice}"
            ));
        }
        Ok(())
    }

    pub(super) fn for_loop(
        &mut self,
        pattern: &Pattern,
        items: &Expr,
        body: &Expr,
    ) -> Lowered<Val> {
        let items = self.value(items)?;
        if let Val::Ref(_) = items {
            self.refuse_borrowed_iterator(&items.pointee())?;
        }
        let items = self.items(&items)?;
        self.scope(|cx, exit| {
            cx.for_each(&items, exit.label, &mut |cx, item| {
                cx.bind(pattern, item)?;
                cx.round(exit, |cx| cx.value(body))
            })
        })?;
        Ok(Val::unit())
    }

    /// Runs `round` for each item, and then leaves the scope `done`.
    fn for_each(
        &mut self,
        items: &Items,
        done: Handle<Label>,
        round: &mut dyn FnMut(&mut Self, Val) -> Lowered<()>,
    ) -> Lowered<()> {
        let state = items.stages.iter().map(|stage| match stage {
            Stage::Map(closure) | Stage::Filter(closure) | Stage::TakeWhile(closure) => {
                self.variable("closure", closure)
            }
            Stage::Copied | Stage::Enumerate => self.variable("count", &Val::constant(0_usize)),
        });
        let state = state.collect::<Lowered<Vec<_>>>()?;
        let round: Round<'_> = &mut |cx, terms| {
            cx.breakable(|cx, skip| {
                let mut item = cx.item(&items.walk, &mut terms.iter().copied())?;
                for (stage, state) in items.stages.iter().zip(&state) {
                    item = cx.stage(stage, state, item, [skip, done])?;
                }
                round(cx, item)
            })
        };
        self.walk(&items.walk, done, round)
    }

    fn item(&mut self, walk: &Walk, terms: &mut dyn Iterator<Item = Operand>) -> Lowered<Val> {
        const PLANNED: &str = "the plan has a term for each range, slice and `enumerate`";
        Ok(match walk {
            Walk::Range(..) => terms.next().expect(PLANNED).into(),
            Walk::Elements(view) => Val::Ref(Rc::new(self.at(view, terms.next().expect(PLANNED)))),
            Walk::Pieces(pieces) => self.piece(pieces, terms.next().expect(PLANNED)).borrow(),
            Walk::Copied(inner) => {
                let reference = self.item(inner, terms)?;
                self.read(&reference.element())?
            }
            Walk::Enumerate(inner) => {
                let item = self.item(inner, terms)?;
                Val::tuple([terms.next().expect(PLANNED).into(), item])
            }
            Walk::Shifted(inner, by) => {
                let item = self.item(inner, terms)?;
                let item = self.scalar(&item)?;
                self.binary(Add, *by, item).into()
            }
            Walk::Zip(a, b) => Val::tuple([self.item(a, terms)?, self.item(b, terms)?]),
            Walk::Rev(inner)
            | Walk::StepBy(inner, _)
            | Walk::Skip(inner, _)
            | Walk::Take(inner, _) => self.item(inner, terms)?,
        })
    }

    fn piece(&mut self, pieces: &Pieces, number: Operand) -> Place {
        let start = self.binary(Mul, number, pieces.spacing);
        let left = self.binary(Sub, pieces.whole.len(), start);
        let len = self.binary(Min, left, pieces.len);
        let end = self.binary(Add, start, len);
        Place::View(self.narrowed(pieces.whole.clone(), 0, start, end))
    }

    fn stage(
        &mut self,
        stage: &Stage,
        state: &Place,
        item: Val,
        [skip, done]: [Handle<Label>; 2],
    ) -> Lowered<Val> {
        match stage {
            Stage::Map(_) => self.apply(state, vec![item]),
            Stage::Filter(_) | Stage::TakeWhile(_) => {
                let exit = if let Stage::Filter(_) = stage {
                    skip
                } else {
                    done
                };
                let keep = self.apply(state, vec![item.pointee().borrow()])?;
                let keep = self.scalar(&keep)?;
                self.branch(keep, |_| Ok(()), |cx| cx.leave(exit))?;
                Ok(item)
            }
            Stage::Copied => self.read(&item.pointee()),
            Stage::Enumerate => {
                let count = self.scalar(&state.borrow())?;
                let next = self.binary(Add, count, Operand::constant(1_usize));
                self.write(state, &next.into())?;
                Ok(Val::tuple([count.into(), item]))
            }
        }
    }
}
