//! Rust's values and places, as trees over the IR's scalars.
//!
//! A reference never reaches the IR: what it points to is known when the kernel is built. A
//! reference to a reference is the same as the inner one, which makes every deref coercion free.

use std::rc::Rc;
use std::sync::atomic::Ordering;

use warploom_ir::{
    Address, BinaryOp, Builder, CompareOp, Constant, Expr, Handle, Local, Memory, Op, Operand, Type,
};

use super::plain::Layout;

/// The value of an expression.
#[derive(Clone, Debug)]
pub(crate) enum Val {
    Scalar(Operand),
    /// A tuple, an array, or an enum as its [`Layout`] has it.
    Tuple(Vec<Val>),
    /// A reference, an `Out` or a `Shared`.
    Ref(Rc<Place>),
    /// A `Thread`, `Block` or `Warp`. They hold nothing.
    Group,
    Ordering(Ordering),
    /// A `Reduce`: the thread's accumulator, and the operator.
    Reducer(Handle<Local>, BinaryOp),
}

/// Something that can be read, and perhaps written or borrowed.
#[derive(Clone, Debug)]
pub(crate) enum Place {
    /// An immutable variable or a temporary.
    Fixed(Val),
    Local(Handle<Local>),
    Tuple(Vec<Place>),
    Element(Address, Cell),
    Slice(Slice),
    /// The one of several places that a `U64` picks at run time.
    Picked(Operand, Vec<Place>),
}

/// Whether an element of memory is an `Atomic`.
#[derive(Clone, Copy, Debug)]
pub enum Cell {
    /// It is not.
    Plain,
    /// It is.
    Atomic,
}

/// A run of elements, which lies within its storage.
#[derive(Clone, Debug)]
pub(crate) struct Slice {
    pub storage: Storage,
    pub start: Operand,
    pub len: Operand,
}

#[derive(Clone, Debug)]
pub(crate) enum Storage {
    Memory(Memory, Cell),
    /// An array value.
    Parts(Vec<Place>),
}

impl Layout {
    /// A value with this layout, whose scalars come from `scalar` in order.
    pub(crate) fn fill(&self, scalar: &mut impl FnMut(Type) -> Operand) -> Val {
        match self {
            Self::Scalar(ty) => Val::Scalar(scalar(*ty)),
            Self::Tuple(parts) => Val::Tuple(parts.iter().map(|part| part.fill(scalar)).collect()),
        }
    }

    pub(crate) fn zero(&self) -> Val {
        self.fill(&mut |ty| Constant::zero(ty).into())
    }
}

impl Val {
    pub const UNIT: Self = Self::Tuple(Vec::new());

    /// The place that this points to; or, if it is no reference, the value itself.
    pub fn pointee(self) -> Place {
        match self {
            Self::Ref(place) => Rc::unwrap_or_clone(place),
            value => Place::Fixed(value),
        }
    }

    /// The scalar that this is or points to.
    pub fn scalar(&self, builder: &mut Builder) -> Operand {
        match self.clone().pointee().read(builder) {
            Self::Scalar(operand) => operand,
            other => unreachable!("rustc allows only a scalar here, not {other:?}"),
        }
    }

    /// A mutable variable that starts with this value.
    pub fn into_variable(self, name: &str, builder: &mut Builder) -> Place {
        match self {
            Self::Scalar(first) => Place::Local(builder.declare(name, first)),
            Self::Tuple(parts) => {
                let parts = parts.into_iter().map(|p| p.into_variable(name, builder));
                Place::Tuple(parts.collect())
            }
            fixed => Place::Fixed(fixed),
        }
    }

    /// `if condition { self } else { other }`.
    pub fn or_else(self, condition: Operand, other: Self, builder: &mut Builder) -> Self {
        match (self, other) {
            (Self::Scalar(a), Self::Scalar(b)) => Self::Scalar(builder.select(condition, a, b)),
            (Self::Tuple(a), Self::Tuple(b)) => {
                let pairs = a.into_iter().zip(b);
                Self::Tuple(
                    pairs
                        .map(|(a, b)| a.or_else(condition, b, builder))
                        .collect(),
                )
            }
            (other, _) => unreachable!("only plain data is chosen at run time, not {other:?}"),
        }
    }
}

impl Place {
    /// What this points to if it holds a reference, else itself.
    pub fn dereferenced(self) -> Self {
        match self {
            Self::Fixed(value) => value.pointee(),
            place => place,
        }
    }

    pub fn borrow(self) -> Val {
        Val::Ref(Rc::new(self.dereferenced()))
    }

    /// The parts of the tuple, array or enum that this holds or points to.
    pub fn parts(self) -> Vec<Self> {
        match self.dereferenced() {
            Self::Fixed(Val::Tuple(parts)) => parts.into_iter().map(Self::Fixed).collect(),
            Self::Tuple(parts) => parts,
            Self::Picked(index, options) => {
                let options: Vec<_> = options.into_iter().map(Self::parts).collect();
                let column = |n: usize| options.iter().map(|parts| parts[n].clone()).collect();
                let width = options.first().map_or(0, Vec::len);
                (0..width).map(|n| Self::Picked(index, column(n))).collect()
            }
            other => unreachable!("rustc allows only an aggregate here, not {other:?}"),
        }
    }

    /// The elements of the slice or array that this holds or points to.
    pub fn elements(self) -> Slice {
        match self.dereferenced() {
            Self::Slice(slice) => slice,
            array => {
                let parts = array.parts();
                let len = Operand::constant(parts.len());
                Slice::whole(Storage::Parts(parts), len)
            }
        }
    }

    /// The value here. What cannot be copied, such as a slice or an atomic, gives a reference.
    pub fn read(&self, builder: &mut Builder) -> Val {
        match self {
            Self::Fixed(value) => value.clone(),
            Self::Local(local) => Val::Scalar(builder.read(*local)),
            Self::Tuple(parts) => Val::Tuple(parts.iter().map(|p| p.read(builder)).collect()),
            Self::Element(address, Cell::Plain) => {
                Val::Scalar(builder.compute(Expr::Load(*address, None)))
            }
            Self::Element(_, Cell::Atomic) | Self::Slice(_) => self.clone().borrow(),
            Self::Picked(index, options) => {
                let mut picked = options[0].read(builder);
                for (n, option) in options.iter().enumerate().skip(1) {
                    let is_it = builder.compare(CompareOp::Eq, *index, Operand::constant(n));
                    picked = option.read(builder).or_else(is_it, picked, builder);
                }
                picked
            }
        }
    }

    /// Assigns plain data.
    pub fn write(&self, value: Val, builder: &mut Builder) {
        match (self, value) {
            (Self::Fixed(Val::Ref(place)), value) => place.write(value, builder),
            (Self::Local(local), Val::Scalar(value)) => builder.push(Op::Assign(*local, value)),
            (Self::Element(address, _), Val::Scalar(value)) => {
                builder.push(Op::Store(*address, value, None));
            }
            (Self::Tuple(places), Val::Tuple(values)) => {
                for (place, value) in places.iter().zip(values) {
                    place.write(value, builder);
                }
            }
            (Self::Picked(index, options), value) => {
                for (n, option) in options.iter().enumerate() {
                    let is_it = builder.compare(CompareOp::Eq, *index, Operand::constant(n));
                    let old = option.read(builder);
                    option.write(value.clone().or_else(is_it, old, builder), builder);
                }
            }
            (place, value) => unreachable!("rustc does not allow {place:?} = {value:?}"),
        }
    }

    /// Whether this is plain data that lives in variables, so that it can be picked at run time.
    pub fn is_plain(&self) -> bool {
        match self {
            Self::Fixed(Val::Scalar(_)) | Self::Local(_) | Self::Picked(..) => true,
            Self::Fixed(Val::Tuple(_)) | Self::Tuple(_) => {
                self.clone().parts().iter().all(Self::is_plain)
            }
            _ => false,
        }
    }
}

impl Slice {
    pub fn whole(storage: Storage, len: Operand) -> Self {
        let start = Operand::constant(0_usize);
        Self {
            storage,
            start,
            len,
        }
    }

    /// `self.start + offset`, as a constant if it can be one.
    pub fn offset(&self, offset: Operand, builder: &mut Builder) -> Operand {
        if self.start == Operand::constant(0_usize) {
            return offset;
        }
        builder.binary(BinaryOp::Add, self.start, offset)
    }
}
