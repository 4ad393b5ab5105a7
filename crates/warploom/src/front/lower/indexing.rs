//! Elements and parts of slices, arrays and `Array`s, checked on each axis.

use std::rc::Rc;

use warploom_ir::{BinaryOp, CompareOp, Memory, Operand, Table};

use super::{Lowered, Lowering, Shown, message};
use crate::front::layout::{Form, Layout};
use crate::front::place::{Axis, Place, Storage, Stored, View};
use crate::front::syntax::End;
use crate::front::value::{Static, Val};

/// A constant array with more elements becomes a table when it is given a computed index.
const MAX_CONSTANTS_TO_SELECT: usize = 4;

/// Whether an index is checked.
#[derive(Clone, Copy)]
pub(crate) enum Bounds {
    /// It is, and a fault names this.
    Checked(&'static str),
    /// Only a checker tests it.
    Unchecked,
}

impl Lowering {
    /// The built-in `base[index]`, whose third argument is the text of `base`.
    pub fn index(&mut self, arguments: &[Val]) -> Lowered<Val> {
        let [base, index, Val::Static(Static::Text(name))] = arguments else {
            unreachable!("only an index expression calls this");
        };
        self.subscript(base, index, Bounds::Checked(name))
    }

    /// A reference to the element or the part of `base` that a number, a range, or an array of
    /// either names.
    pub fn subscript(&mut self, base: &Val, index: &Val, bounds: Bounds) -> Lowered<Val> {
        let view = self.view(&base.pointee())?;
        let each_axis = match index {
            Val::Parts(Form::Array, each) => each,
            only => std::slice::from_ref(only),
        };
        let mut place = Place::View(view.clone());
        for (axis, index) in each_axis.iter().enumerate() {
            let rest = self.view(&place)?;
            place = match index {
                Val::Parts(Form::Range(kind), ends) => {
                    let (start, end) = self.range_on(&view, axis, ends, *kind, bounds)?;
                    Place::View(self.narrowed(rest, axis, start, end))
                }
                index => {
                    let index = self.scalar(index)?;
                    let inside = self.compare(CompareOp::Lt, index, rest.len());
                    let problem = message!["index ", index, " is out of range for "];
                    self.check_bound(inside, problem, &view, axis, bounds);
                    self.at(&rest, index)
                }
            };
        }
        // Not `borrow`, which would skip a level if the element is itself a reference.
        Ok(Val::Ref(Rc::new(place)))
    }

    /// The start and the excluded end of a range on one axis.
    fn range_on(
        &mut self,
        view: &View,
        axis: usize,
        ends: &[Val],
        kind: End,
        bounds: Bounds,
    ) -> Lowered<(Operand, Operand)> {
        let len = view.axes[axis].len;
        let mut bound = |bound: &Val, default| match bound {
            Val::Unset => Ok(default),
            given => self.scalar(given),
        };
        let (start, written_end) = (
            bound(&ends[0], Operand::constant(0_usize))?,
            bound(&ends[1], len)?,
        );
        let (end, fits, dots) = match kind {
            End::Excluded => (written_end, CompareOp::Le, ".."),
            End::Included => (
                self.binary(BinaryOp::Add, written_end, Operand::constant(1_usize)),
                CompareOp::Lt,
                "..=",
            ),
        };
        let (fits, ordered) = (
            self.compare(fits, written_end, len),
            self.compare(CompareOp::Le, start, end),
        );
        let valid = self.binary(BinaryOp::And, fits, ordered);
        let problem = message!["range ", start, dots, written_end, " is not a part of "];
        self.check_bound(valid, problem, view, axis, bounds);
        Ok((start, end))
    }

    fn check_bound(
        &mut self,
        holds: Operand,
        mut problem: Vec<Shown>,
        view: &View,
        axis: usize,
        bounds: Bounds,
    ) {
        let subject = match bounds {
            Bounds::Unchecked if !self.family.rules.is_checked => return,
            Bounds::Checked(name) if !self.is_in_library() => format!("`{name}`"),
            Bounds::Checked(_) | Bounds::Unchecked => "the slice".to_owned(),
        };
        let subject = match view.axes.len() {
            1 => subject,
            _ => format!("axis {axis} of {subject}"),
        };
        problem.extend(message![&*subject, " (length ", view.axes[axis].len, ")"]);
        match bounds {
            Bounds::Checked(_) => self.check(holds, problem),
            Bounds::Unchecked => self.check_promise(holds, problem),
        }
    }

    /// The elements of what a place holds or points to.
    pub fn view(&mut self, place: &Place) -> Lowered<View> {
        match place.dereferenced() {
            Place::View(view) => Ok(view),
            Place::Stored(
                ref array @ Stored {
                    layout: Layout::Array(ref element, len),
                    ..
                },
            ) => Ok(View::slice(
                Storage::Memory(array.inside(0, element)),
                Operand::constant(len),
            )),
            Place::Picked(which, options) => {
                let options = options.iter().map(|option| self.view(option));
                let options = options.collect::<Lowered<Vec<_>>>()?;
                Ok(self.picked_view(which, &options))
            }
            aggregate => {
                let parts = self.parts(&aggregate)?;
                let len = Operand::constant(parts.len());
                Ok(View::slice(Storage::Parts(parts), len))
            }
        }
    }

    fn picked_view(&mut self, which: Operand, options: &[View]) -> View {
        let mut pick = |part: &dyn Fn(&View) -> Operand| {
            let later = options.iter().map(part).enumerate().skip(1);
            later.fold(part(&options[0]), |picked, (n, option)| {
                let is_it = self.is_picked(which, n);
                self.select(is_it, option, picked)
            })
        };
        let axis = |n: usize| Axis {
            len: pick(&|view| view.axes[n].len),
            stride: pick(&|view| view.axes[n].stride),
        };
        View {
            axes: (0..options[0].axes.len()).map(axis).collect(),
            start: pick(&|view| view.start),
            storage: Storage::Picked(
                which,
                options.iter().map(|view| view.storage.clone()).collect(),
            ),
        }
    }

    /// The same elements, row by row, as an array of this shape.
    pub fn reshaped(&mut self, mut view: View, shape: &[Operand]) -> View {
        let mut stride = Operand::constant(1_usize);
        view.axes.clear();
        for &len in shape.iter().rev() {
            view.axes.insert(0, Axis { len, stride });
            stride = self.offset(Operand::constant(0_usize), len, stride);
        }
        view
    }

    /// The part of `view` from `start` to `end` on one axis, which are known to be in range.
    pub(super) fn narrowed(
        &mut self,
        mut view: View,
        axis: usize,
        start: Operand,
        end: Operand,
    ) -> View {
        view.start = self.offset(view.start, start, view.axes[axis].stride);
        view.axes[axis].len = self.binary(BinaryOp::Sub, end, start);
        view
    }

    /// What lies at an index of the outermost axis, which is known to be in range.
    pub fn at(&mut self, view: &View, index: Operand) -> Place {
        let start = self.offset(view.start, index, view.axes[0].stride);
        match &view.axes[1..] {
            [] => self.element(&view.storage, start),
            inner => Place::View(View {
                storage: view.storage.clone(),
                start,
                axes: inner.to_vec(),
            }),
        }
    }

    fn element(&mut self, storage: &Storage, index: Operand) -> Place {
        let parts = match storage {
            Storage::Memory(first) => return Place::Stored(first.after(index)),
            Storage::Picked(which, options) => {
                return Place::picked(*which, options.iter().map(|o| self.element(o, index)));
            }
            Storage::Parts(parts) => parts,
        };
        match index.as_constant() {
            // Out of range, it lies behind a check that fails, or in an option that is not picked.
            Some(index) => parts
                .get(index.bits() as usize)
                .cloned()
                .unwrap_or(Place::Fixed(Val::Unset)),
            None if parts.is_empty() => Place::Fixed(Val::Unset),
            None => match self.table(parts) {
                Some(first) => Place::Stored(first.after(index)),
                None => Place::picked(index, parts.iter().cloned()),
            },
        }
    }

    /// The first element of a table that holds `parts`, if they are constants and are many.
    pub(super) fn table(&mut self, parts: &[Place]) -> Option<Stored> {
        let (Place::Fixed(first), true) = (&parts[0], parts.len() > MAX_CONSTANTS_TO_SELECT) else {
            return None;
        };
        let layout = first.layout(&self.builder.kernel);
        let (element, offsets) = (layout.element(), layout.offsets());
        let mut bytes = vec![0; element.size() * parts.len()];
        for (part, record) in parts.iter().zip(bytes.chunks_mut(element.size())) {
            let Place::Fixed(value) = part else {
                return None;
            };
            let bits = value
                .constants()?
                .into_iter()
                .map(|constant| constant.bits());
            crate::lang::pack(&offsets, bits, record);
        }
        let (table, tables) = (Table { element, bytes }, &mut self.builder.kernel.tables);
        let known = tables
            .iter()
            .find_map(|(handle, known)| (*known == table).then_some(handle));
        let handle = known.unwrap_or_else(|| tables.push(table));
        Some(Stored::first(Memory::Table(handle), layout))
    }
}
