//! Plain data: the Rust types that are just a tree of scalars.

use warploom_ir::{Constant, Type};

use crate::lang::Scalar;

/// The longest array value. Each element is a variable of its own, and a computed index tests
/// them all.
const MAX_ARRAY_LEN: usize = 64;

/// The scalars of a plain type.
///
/// An `Option<T>` is `(is_some, T)` and a `Result<T, E>` is `(is_err, T, E)`, with zeros in the
/// payload that is not in use.
#[derive(Clone, Debug)]
pub enum Layout {
    /// One scalar.
    Scalar(Type),
    /// The parts of a tuple, array or enum.
    Tuple(Vec<Layout>),
}

/// A type that a kernel can take by value, choose at run time, and assign.
#[diagnostic::on_unimplemented(
    message = "kernel code cannot use a value of type `{Self}` here",
    label = "not plain data",
    note = "plain data is numbers and `bool`, and tuples, arrays, `Option`s and `Result`s of them",
    note = "a reference cannot be chosen or assigned at run time; choose an index in its place"
)]
pub trait Plain: Copy {
    /// The type's scalars.
    fn layout() -> Layout;

    /// Appends the bits of this value's scalars, in the layout's order.
    fn write_bits(self, bits: &mut Vec<u64>);
}

macro_rules! scalars {
    ($($ty:ty),*) => {$(
        impl Plain for $ty {
            fn layout() -> Layout {
                Layout::Scalar(Self::TYPE)
            }

            fn write_bits(self, bits: &mut Vec<u64>) {
                bits.push(Constant::from(self).bits());
            }
        }
    )*};
}

scalars!(
    bool, i8, i16, i32, i64, isize, u8, u16, u32, u64, usize, f32, f64
);

macro_rules! tuples {
    ($(($($part:ident)*))*) => {$(
        #[allow(non_snake_case, unused_variables)]
        impl<$($part: Plain),*> Plain for ($($part,)*) {
            fn layout() -> Layout {
                Layout::Tuple(vec![$($part::layout()),*])
            }

            fn write_bits(self, bits: &mut Vec<u64>) {
                let ($($part,)*) = self;
                $($part.write_bits(bits);)*
            }
        }
    )*};
}

tuples! {
    () (A) (A B) (A B C) (A B C D) (A B C D E) (A B C D E F) (A B C D E F G) (A B C D E F G H)
}

impl<T: Plain, const N: usize> Plain for [T; N] {
    fn layout() -> Layout {
        const {
            assert!(
                N <= MAX_ARRAY_LEN,
                "an array value in a kernel has at most 64 elements; use data or shared memory"
            );
        }
        Layout::Tuple(vec![T::layout(); N])
    }

    fn write_bits(self, bits: &mut Vec<u64>) {
        self.into_iter().for_each(|part| part.write_bits(bits));
    }
}

impl<T: Plain> Plain for Option<T> {
    fn layout() -> Layout {
        <(bool, T)>::layout()
    }

    fn write_bits(self, bits: &mut Vec<u64>) {
        self.is_some().write_bits(bits);
        write_payload(self, bits);
    }
}

impl<T: Plain, E: Plain> Plain for Result<T, E> {
    fn layout() -> Layout {
        <(bool, T, E)>::layout()
    }

    fn write_bits(self, bits: &mut Vec<u64>) {
        self.is_err().write_bits(bits);
        write_payload(self.ok(), bits);
        write_payload(self.err(), bits);
    }
}

fn write_payload<T: Plain>(payload: Option<T>, bits: &mut Vec<u64>) {
    match payload {
        Some(payload) => payload.write_bits(bits),
        None => drop(T::layout().fill(&mut |ty| {
            bits.push(0);
            Constant::zero(ty).into()
        })),
    }
}
