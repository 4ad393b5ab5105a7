//! Checks, panics and prints, and what they say.

use std::sync::Arc;

use warploom_ir::{
    Constant, FaultSite, Formatter, MAX_MESSAGE_VALUES, Message, Op, Operand, Piece, PrintSite,
    Stream,
};

use super::{Lowered, Lowering};
use crate::front::layout::{Form, Layout};
use crate::front::syntax::{self, Expr, Kind};
use crate::front::twin::Fact;
use crate::front::value::Val;

/// The most scalars in a user's message. The rest are for an element kernel's index.
const MAX_USER_VALUES: usize = MAX_MESSAGE_VALUES - 3;

/// A part of a message.
#[derive(Clone)]
pub(crate) enum Shown {
    Fixed(Piece),
    Value(Operand),
    Formatted(Vec<Operand>, Formatter),
}

impl From<Piece> for Shown {
    fn from(piece: Piece) -> Self {
        Self::Fixed(piece)
    }
}

impl From<&str> for Shown {
    fn from(text: &str) -> Self {
        Self::Fixed(Piece::Text(text.to_owned()))
    }
}

impl From<Operand> for Shown {
    fn from(value: Operand) -> Self {
        Self::Value(value)
    }
}

/// A message from text and operands.
macro_rules! message {
    ($($part:expr),* $(,)?) => {
        vec![$($crate::front::lower::Shown::from($part)),*]
    };
}
pub(crate) use message;

impl Lowering {
    /// Faults with `problem` unless `holds`.
    pub fn check(&mut self, holds: Operand, mut problem: Vec<Shown>) {
        if holds == Operand::constant(true) {
            return;
        }
        problem.extend(self.culprit.iter().cloned());
        let ((message, values), location) = (self.record(problem), self.builder.location);
        let site = self
            .builder
            .kernel
            .fault_sites
            .push(FaultSite { location, message });
        self.builder.push(Op::Check {
            holds,
            site,
            values,
        });
    }

    /// Faults whenever it is reached.
    pub fn fail<T>(&mut self, problem: Vec<Shown>) -> Lowered<T> {
        self.check(Operand::constant(false), problem);
        self.unreachable()
    }

    pub(super) fn panic<T>(
        &mut self,
        heading: &str,
        custom: Option<&syntax::Message>,
    ) -> Lowered<T> {
        let problem = match self.custom(custom)? {
            // Warploom's own panics are whole sentences about the caller's mistake.
            Some(custom) if self.is_in_library() => vec![custom],
            Some(custom) => message![heading, ": ", custom],
            None => message![heading],
        };
        self.fail(problem)
    }

    /// The message's arguments are evaluated only if the assertion fails, as in Rust. If the
    /// condition is a comparison, the message shows both sides.
    pub(super) fn assertion(
        &mut self,
        condition: &Expr,
        text: &str,
        custom: Option<&syntax::Message>,
    ) -> Lowered<()> {
        let (holds, sides) = match condition.kind {
            Kind::Compare(comparison, callee, a, b) => {
                let (holds, sides) = self.comparison(comparison, callee, [a, b])?;
                (holds, Some(sides))
            }
            _ => (self.condition(condition)?, None),
        };
        let complain = |cx: &mut Self| {
            let mut problem = message![&*format!("assertion `{text}` failed")];
            if let Some(custom) = cx.custom(custom)? {
                problem.extend(message![": ", custom]);
            }
            if let Some([Some(left), Some(right)]) =
                sides.map(|sides| sides.map(|s| cx.debugged(&s)))
            {
                let with_sides = [
                    problem.clone(),
                    message![" (left: ", left, ", right: ", right, ")"],
                ]
                .concat();
                if cx.record(with_sides.clone()).1.len() <= MAX_USER_VALUES {
                    problem = with_sides;
                }
            }
            cx.check(holds, problem);
            Ok(())
        };
        self.branch(holds, |_| Ok(()), complain)
    }

    pub(super) fn print(
        &mut self,
        stream: Stream,
        text: Option<&syntax::Message>,
        ending: &str,
    ) -> Lowered<()> {
        let parts = self.custom(text)?.into_iter().chain([ending.into()]);
        let (message, values) = self.record(parts.collect());
        let site = self
            .builder
            .kernel
            .print_sites
            .push(PrintSite { stream, message });
        self.builder.push(Op::Print { site, values });
        Ok(())
    }

    /// Evaluates the arguments of a user's format string.
    fn custom(&mut self, message: Option<&syntax::Message>) -> Lowered<Option<Shown>> {
        let Some(message) = message else {
            return Ok(None);
        };
        let mut scalars = Vec::new();
        for argument in self.values(message.values)? {
            let Some(more) = self.read(&argument.pointee())?.scalars() else {
                return self.unreachable();
            };
            scalars.extend(more);
        }
        if scalars.len() > MAX_USER_VALUES {
            let count = scalars.len();
            return self.refuse(format!(
                "a message has {count} numbers, and one holds at most {MAX_USER_VALUES}; split it"
            ));
        }
        let Fact::Format(format) = self.fact(message.format) else {
            unreachable!("the macro made this leaf a format");
        };
        Ok(Some(Shown::Formatted(scalars, format)))
    }

    /// A value much as `Debug` would show it, though its type need not have that.
    fn debugged(&self, value: &Val) -> Option<Shown> {
        let (scalars, layout) = (value.scalars()?, value.layout(&self.builder.kernel));
        let format = move |bits: &[u64]| describe(&layout, &mut bits.iter().copied());
        Some(Shown::Formatted(scalars, Arc::new(format)))
    }

    /// Splits a message into what is fixed and what a thread records.
    fn record(&self, parts: Vec<Shown>) -> (Message, Vec<Operand>) {
        let mut values = Vec::new();
        let pieces = parts.into_iter().map(|shown| match shown {
            Shown::Fixed(piece) => piece,
            Shown::Value(value) => {
                values.push(value);
                Piece::Value(self.type_of(value))
            }
            Shown::Formatted(scalars, format) => {
                values.extend(&scalars);
                Piece::Formatted(scalars.iter().map(|&s| self.type_of(s)).collect(), format)
            }
        });
        (Message(pieces.collect()), values)
    }
}

fn describe(layout: &Layout, bits: &mut (impl Iterator<Item = u64> + Clone)) -> String {
    let tag = bits.clone().next().unwrap_or(0) as usize;
    let (form, parts): (_, Vec<_>) = match layout {
        Layout::Scalar(ty) => {
            return Constant::from_bits(*ty, bits.next().unwrap_or(0)).to_string();
        }
        Layout::Parts(form, parts) => (
            *form,
            parts.iter().map(|part| describe(part, bits)).collect(),
        ),
        Layout::Array(element, len) => (
            Form::Array,
            (0..*len).map(|_| describe(element, bits)).collect(),
        ),
        Layout::Reference => return "_".to_owned(),
    };
    match form {
        Form::Array => format!("[{}]", parts.join(", ")),
        Form::Struct([]) => String::new(),
        Form::Tuple | Form::Range(_) | Form::Struct(["0", ..]) => format!("({})", parts.join(", ")),
        Form::Struct(names) => {
            let fields = names
                .iter()
                .zip(parts)
                .map(|(name, part)| format!("{name}: {part}"));
            format!("{{ {} }}", fields.collect::<Vec<_>>().join(", "))
        }
        Form::Enum(variants) => {
            let tag = tag.min(variants.names.len() - 1);
            let gap = if parts[tag + 1].starts_with('{') {
                " "
            } else {
                ""
            };
            format!("{}{gap}{}", variants.names[tag], parts[tag + 1])
        }
    }
}
