//! The operators that kernel code has: a mirror of each standard trait, and the built-in cases.

#![allow(
    missing_docs,
    reason = "each marker is the standard trait of that name"
)]

use std::slice::SliceIndex;

use half::{bf16, f16};
use warploom_ir::{BinaryOp, Constant, Type, UnaryOp};

use super::lower::{Fieldwise, Lowering};
use super::twin::{Callee, Target};
use super::value::Val;
use crate::lang::Reader;
use crate::{Array, Element};

/// Stands beside the standard trait that `Operator` names, and leads to its method's twin.
#[diagnostic::on_unimplemented(
    message = "kernel code cannot apply `{Operator}` to `{Self}` and `{Rhs}`",
    label = "not marked `#[device]`",
    note = "for a type of your own, put `#[device]` on the operator's `impl`, or above the \
            `#[derive]` that makes it",
    note = "for a type parameter, use `Number`, `Int`, `Float`, or a `#[device]` trait that has \
            the operator as a supertrait; compare slices element by element"
)]
pub trait Overload<Operator, Rhs: ?Sized = Self> {
    fn __callee() -> Callee;
}

/// A number or a `bool`, or a reference to one.
pub trait Primitive {
    const __IR_TYPE: Type;

    fn __bits(&self) -> u64;
}

/// An operator that primitives have.
pub trait BuiltIn {
    fn callee<L: Primitive>() -> Callee;
}

#[diagnostic::do_not_recommend]
impl<Operator: BuiltIn, L: Primitive, R: Primitive> Overload<Operator, R> for L {
    fn __callee() -> Callee {
        Operator::callee::<L>()
    }
}

macro_rules! built_in {
    ($($name:ident<$left:ident> = $lower:expr;)*) => {$(
        pub struct $name;

        impl BuiltIn for $name {
            fn callee<$left: Primitive>() -> Callee {
                Callee::intrinsic($lower)
            }
        }
    )*};
}

macro_rules! arithmetic {
    ($($name:ident $update:ident $op:ident,)*) => {built_in! {$(
        $name<L> = |cx, arguments| {
            let [a, b] = cx.scalars(arguments)?;
            Ok(cx.arithmetic(BinaryOp::$op, a, b).into())
        };
        $update<L> = |cx, arguments| {
            let [a, b] = cx.scalars(arguments)?;
            let new = cx.arithmetic(BinaryOp::$op, a, b);
            cx.write(&arguments[0].pointee(), &new.into()).map(|()| Val::unit())
        };
    )*}};
}

arithmetic! {
    Add AddAssign Add,
    Sub SubAssign Sub,
    Mul MulAssign Mul,
    Div DivAssign Div,
    Rem RemAssign Rem,
    BitAnd BitAndAssign And,
    BitOr BitOrAssign Or,
    BitXor BitXorAssign Xor,
    Shl ShlAssign Shl,
    Shr ShrAssign Shr,
}

built_in! {
    Neg<L> = |cx, arguments| cx.scalars(arguments).map(|[a]| cx.unary(UnaryOp::Neg, a).into());
    Not<L> = |cx, arguments| cx.scalars(arguments).map(|[a]| cx.unary(UnaryOp::Not, a).into());
    From<L> = |cx, arguments| cx.scalars(arguments).map(|[a]| cx.convert(L::__IR_TYPE, a).into());
}

pub struct PartialEq;
pub struct PartialOrd;
pub struct Index;
pub struct IndexMut;

impl From {
    pub fn identity() -> Callee {
        Callee::intrinsic(|_, arguments| Ok(arguments[0].clone()))
    }
}

impl PartialEq {
    /// The `eq` that `derive` would make from that of each field.
    pub fn fieldwise(fields: &[fn() -> Callee]) -> Callee {
        Target::Fieldwise(Fieldwise::Equality(fields.to_vec())).into()
    }

    /// The `eq` of an enum with no fields, whether derived or not: the host tries every pair.
    pub fn tabulated<E: Element + std::cmp::PartialEq>() -> Callee {
        Callee::intrinsic(|cx, arguments| {
            let variant = |tag| E::__read(&mut Reader::new(&[tag]));
            cx.equal_by_table(arguments, variant)
        })
    }
}

impl PartialOrd {
    /// The `partial_cmp` that `derive` would make from that of each field.
    pub fn fieldwise(fields: &[fn() -> Callee]) -> Callee {
        Target::Fieldwise(Fieldwise::Order(fields.to_vec())).into()
    }
}

macro_rules! overloads {
    ($([$($generics:tt)*] $ty:ty: $operator:ident<$right:ty> = $callee:expr;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> Overload<$operator, $right> for $ty {
            fn __callee() -> Callee {
                $callee
            }
        }
    )*};
}

macro_rules! primitives {
    ($($rust:ty => $ty:ident),*) => {$(
        impl Primitive for $rust {
            const __IR_TYPE: Type = Type::$ty;

            #[inline]
            fn __bits(&self) -> u64 {
                Constant::from(*self).bits()
            }
        }

        primitives!(@references $rust: &$rust, &mut $rust);
        overloads! {
            [] $rust: PartialEq<Self> = Callee::intrinsic(Lowering::equal_scalars);
            [] $rust: PartialOrd<Self> = Callee::intrinsic(Lowering::order_scalars);
        }
    )*};
    (@references $rust:ty: $($reference:ty),*) => {$(
        impl Primitive for $reference {
            const __IR_TYPE: Type = <$rust>::__IR_TYPE;

            fn __bits(&self) -> u64 {
                <$rust>::__bits(self)
            }
        }
    )*};
}

primitives! {
    bool => Bool,
    i8 => I8, i16 => I16, i32 => I32, i64 => I64, isize => I64,
    u8 => U8, u16 => U16, u32 => U32, u64 => U64, usize => U64,
    f16 => F16, bf16 => BF16, f32 => F32, f64 => F64
}

/// For a type whose comparisons and `From` are those that `derive` and the standard library make.
macro_rules! structural {
    ($([$($part:ident)*] $(const $len:ident)? $ty:ty;)*) => {$(overloads! {
        [$($part,)* $(const $len: usize)?] $ty: From<Self> = From::identity();
        [$($part: Overload<PartialEq>,)* $(const $len: usize)?] $ty: PartialEq<Self> =
            PartialEq::fieldwise(&[$($part::__callee),*]);
        [$($part: Overload<PartialOrd>,)* $(const $len: usize)?] $ty: PartialOrd<Self> =
            PartialOrd::fieldwise(&[$($part::__callee),*]);
    })*};
}

structural! {
    [T] const N [T; N];
    [T] Option<T>;
    [T E] Result<T, E>;
    [] std::cmp::Ordering;
    [] ();
    [A] (A,);
    [A B] (A, B);
    [A B C] (A, B, C);
    [A B C D] (A, B, C, D);
    [A B C D E] (A, B, C, D, E);
    [A B C D E F] (A, B, C, D, E, F);
    [A B C D E F G] (A, B, C, D, E, F, G);
    [A B C D E F G H] (A, B, C, D, E, F, G, H);
}

macro_rules! compared_through_references {
    ($($operator:ident)*) => {$(overloads! {
        [A: Overload<$operator, B> + ?Sized, B: ?Sized] &A: $operator<&B> = A::__callee();
        [A: Overload<$operator, B> + ?Sized, B: ?Sized] &mut A: $operator<&mut B> = A::__callee();
    })*};
}

compared_through_references!(PartialEq PartialOrd);

macro_rules! indexed {
    ($($operator:ident)*) => {$(overloads! {
        [T, I: SliceIndex<[T]>] [T]: $operator<I> = Callee::intrinsic(Lowering::index);
        [T, I: SliceIndex<[T]>, const N: usize] [T; N]: $operator<I> = Callee::intrinsic(Lowering::index);
        [T, I, const N: usize] Array<T, N>: $operator<I> = Callee::intrinsic(Lowering::index);
    })*};
}

indexed!(Index IndexMut);
