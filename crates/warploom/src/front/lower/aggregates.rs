//! Builds arrays, ranges, structs and enums, and finds their fields and variants.

use std::rc::Rc;

use warploom_ir::{CompareOp, Constant, Operand, Type};

use super::{Lowered, Lowering};
use crate::front::layout::{Form, Layout, Variants};
use crate::front::place::Place;
use crate::front::syntax::{End, Expr, LeafId};
use crate::front::value::Val;

impl Lowering {
    pub(super) fn repeated(&mut self, element: &Expr, layout: LeafId) -> Lowered<Val> {
        let (element, layout) = (self.value(element)?, self.layout(layout));
        self.check_size(&layout)?;
        let Layout::Array(_, len) = layout else {
            unreachable!("`[x; N]` is an array");
        };
        Ok(Val::array(std::iter::repeat_n(element, len)))
    }

    pub(super) fn range(&mut self, bounds: [Option<&Expr>; 2], end: End) -> Lowered<Val> {
        let bound = |bound: Option<&Expr>| bound.map_or(Ok(Val::Unset), |b| self.value(b));
        let bounds = bounds.into_iter().map(bound).collect::<Lowered<_>>()?;
        Ok(Val::Parts(Form::Range(end), bounds))
    }

    pub(super) fn construct(
        &mut self,
        name: &str,
        fields: &[(&str, Expr)],
        base: Option<&Expr>,
        layout: LeafId,
    ) -> Lowered<Val> {
        let fields = fields
            .iter()
            .map(|(name, expr)| Ok((*name, self.value(expr)?)));
        let fields = fields.collect::<Lowered<Vec<_>>>()?;
        let layout = self.layout(layout);
        let blank = match base {
            Some(base) => self.value(base)?,
            None => self.zero(&layout)?,
        };
        self.assemble(blank, name, fields)
    }

    /// Puts `fields` into a struct, or makes an enum its variant `name` with them.
    pub(super) fn assemble(
        &mut self,
        mut whole: Val,
        name: &str,
        fields: Vec<(&str, Val)>,
    ) -> Lowered<Val> {
        let Val::Parts(form, parts) = &mut whole else {
            return self.refuse(format!("`{name}` is not a struct or a variant"));
        };
        let parts = Rc::make_mut(parts);
        if let Form::Enum(variants) = *form {
            let position = self.position(*form, name)?;
            parts[0] = tag(variants, position - 1).into();
            parts[position] = self.assemble(parts[position].clone(), name, fields)?;
            return Ok(whole);
        }
        for (field, value) in fields {
            parts[self.position(*form, field)?] = value;
        }
        Ok(whole)
    }

    fn position(&self, form: Form, name: &str) -> Lowered<usize> {
        let unknown = || {
            let advice = "use the name that it was declared with, and name constants in UPPER_CASE";
            self.refuse(format!(
                "`{name}` is not a field or a variant here; {advice}"
            ))
        };
        form.position(name).map_or_else(unknown, Ok)
    }

    /// A field of the struct or tuple that a place holds or points to, or a variant of the enum.
    pub(super) fn field(&mut self, base: &Place, name: &str) -> Lowered<Place> {
        let parts = self.parts(base)?;
        let form = base.dereferenced().form().unwrap_or(Form::Tuple);
        Ok(parts[self.position(form, name)?].clone())
    }

    /// Whether a place holds the variant `name`, and that variant's fields. A struct is its own
    /// only variant.
    pub(super) fn variant(&mut self, place: &Place, name: &str) -> Lowered<(Operand, Place)> {
        let place = place.dereferenced();
        match place.form() {
            Some(form @ Form::Enum(variants)) => {
                let (found, position) = (self.tag(&place, variants)?, self.position(form, name)?);
                let is_it = self.compare(CompareOp::Eq, found, tag(variants, position - 1));
                Ok((is_it, self.field(&place, name)?))
            }
            Some(Form::Struct(_) | Form::Range(_)) => Ok((Operand::constant(true), place)),
            _ if place.is_unset() => self.unreachable(),
            _ => self.refuse(format!(
                "`{name}` is not a variant; name constants in UPPER_CASE"
            )),
        }
    }

    /// The discriminant of an enum's current variant, as an `I64`.
    pub(super) fn discriminant(&mut self, place: &Place, variants: &Variants) -> Lowered<Operand> {
        let found = self.tag(place, variants)?;
        let mut discriminant = self.convert(Type::I64, found);
        for (position, &declared) in variants.discriminants.iter().enumerate() {
            if declared != position as i64 {
                let is_it = self.compare(CompareOp::Eq, found, tag(variants, position));
                discriminant = self.select(is_it, Operand::constant(declared), discriminant);
            }
        }
        Ok(discriminant)
    }
}

pub(super) fn tag(variants: &Variants, position: usize) -> Operand {
    Constant::from_bits(variants.tag(), position as u64).into()
}
