//! Checks, and the messages of their faults.

use warploom_ir::{FaultSite, Op, Operand, Piece};

use super::{Lowered, Lowering, Stop};
use crate::front::syntax::{self, Expr};

/// A part of a fault's message.
#[derive(Clone)]
pub(crate) enum Shown {
    Fixed(Piece),
    Value(Operand),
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
    pub fn check(&mut self, holds: Operand, problem: Vec<Shown>) {
        let kernel = &mut self.builder.kernel;
        let mut values = Vec::new();
        let pieces = problem.into_iter().chain(self.culprit.iter().cloned());
        let pieces = pieces.map(|shown| match shown {
            Shown::Fixed(piece) => piece,
            Shown::Value(value) => {
                values.push(value);
                Piece::Value(kernel.type_of(value))
            }
        });
        let (message, location) = (
            warploom_ir::Message(pieces.collect()),
            self.builder.location,
        );
        let site = kernel.fault_sites.push(FaultSite { location, message });
        self.builder.push(Op::Check {
            holds,
            site,
            values,
        });
    }

    /// Faults whenever it is reached.
    pub fn fail<T>(&mut self, problem: Vec<Shown>) -> Lowered<T> {
        self.check(Operand::constant(false), problem);
        self.builder.push(Op::Return);
        Err(Stop::Diverged)
    }

    pub(super) fn panic<T>(&mut self, message: &[syntax::Piece]) -> Lowered<T> {
        let problem = self.message(message)?;
        self.fail(problem)
    }

    /// The message's arguments are evaluated only if the assertion fails, as in Rust.
    pub(super) fn assertion(&mut self, condition: &Expr, message: &[syntax::Piece]) -> Lowered<()> {
        let holds = self.scalar(condition)?;
        self.branch(
            holds,
            |_| Ok(()),
            |cx| {
                let problem = cx.message(message)?;
                cx.check(holds, problem);
                Ok(())
            },
        )
    }

    fn message(&mut self, pieces: &[syntax::Piece]) -> Lowered<Vec<Shown>> {
        let show = |piece: &syntax::Piece| match piece {
            syntax::Piece::Text(text) => Ok(Shown::from(*text)),
            syntax::Piece::Value(value) => self.scalar(value).map(Shown::Value),
        };
        pieces.iter().map(show).collect()
    }
}
