//! The types that data can hold.

use std::cmp::Ordering;

use half::{bf16, f16};
use warploom_hal::HostMemory;

use super::bits::{self, Reader, Writer};
use crate::front::layout::{Form, Layout, Variants};
use crate::front::ops::{self, Overload, Primitive};

/// A type that [`Data`](crate::Data) can hold, and that a kernel can take, assign and shuffle.
///
/// Numbers and `bool` are elements, and so are tuples, arrays, `Option`s and `Result`s of
/// elements. A struct or an enum whose fields are elements can derive it, and there is no other way to
/// implement it:
///
/// ```
/// # use warploom::prelude::*;
/// #[derive(Clone, Copy, Element)]
/// enum Shape {
///     Circle { radius: f32 },
///     Rectangle(f32, f32),
/// }
///
/// #[kernel]
/// fn areas(i: usize, shapes: &[Shape], out: Out<[f32]>) {
///     out[i] = match shapes[i] {
///         Shape::Circle { radius } => std::f32::consts::PI * radius * radius,
///         Shape::Rectangle(width, height) => width * height,
///     };
/// }
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an `Element`, so kernels cannot hold it",
    label = "use numbers and `bool`, or tuples, arrays, `Option`s and `Result`s of them",
    note = "for a type of your own, write `#[derive(Clone, Copy, Element)]`"
)]
pub trait Element: Copy + Send + Sync + 'static + Overload<ops::From> {
    /// The number of scalars in the layout, which is too dear to build for each value.
    #[doc(hidden)]
    const __SCALARS: usize;

    #[doc(hidden)]
    fn __layout() -> Layout;

    #[doc(hidden)]
    fn __write(self, bits: &mut Writer);

    #[doc(hidden)]
    fn __read(bits: &mut Reader<'_>) -> Self;

    #[doc(hidden)]
    fn __encode(elements: Vec<Self>) -> HostMemory {
        bits::encode(elements)
    }

    /// A kernel's bytes as elements, if they need no translation.
    #[doc(hidden)]
    fn __cast(_bytes: &[u8]) -> Option<&[Self]> {
        None
    }

    #[doc(hidden)]
    fn __cast_mut(_bytes: &mut [u8]) -> Option<&mut [Self]> {
        None
    }
}

/// A primitive is the same on the host and in a kernel, so its data needs no translation.
macro_rules! primitives {
    ($($ty:ty: $raw:ty => $from_raw:expr;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl Element for $ty {
            const __SCALARS: usize = 1;

            fn __layout() -> Layout {
                Layout::Scalar(Self::__IR_TYPE)
            }

            fn __write(self, bits: &mut Writer) {
                bits.push(self.__bits());
            }

            fn __read(bits: &mut Reader<'_>) -> Self {
                let bytes = bits.take().to_le_bytes();
                $from_raw(bytemuck::pod_read_unaligned::<$raw>(&bytes[..size_of::<$raw>()]))
            }

            fn __encode(elements: Vec<Self>) -> HostMemory {
                HostMemory::new(elements)
            }

            fn __cast(bytes: &[u8]) -> Option<&[Self]> {
                bytemuck::checked::try_cast_slice(bytes).ok()
            }

            fn __cast_mut(bytes: &mut [u8]) -> Option<&mut [Self]> {
                bytemuck::checked::try_cast_slice_mut(bytes).ok()
            }
        }
    )*};
    ($($ty:ty)*) => {
        primitives!($($ty: $ty => std::convert::identity;)*);
    };
}

primitives!(bool: u8 => |byte| byte != 0;);
primitives!(i8 i16 i32 i64 isize u8 u16 u32 u64 usize f16 bf16 f32 f64);

const _: () = assert!(
    usize::BITS == 64 && cfg!(target_endian = "little"),
    "Warploom needs a 64-bit, little-endian target"
);

macro_rules! tuples {
    ($(($($part:ident)*))*) => {$(
        #[allow(non_snake_case, unused_variables, clippy::unused_unit)]
        #[diagnostic::do_not_recommend]
        impl<$($part: Element),*> Element for ($($part,)*) {
            const __SCALARS: usize = 0 $(+ $part::__SCALARS)*;

            fn __layout() -> Layout {
                Layout::Parts(Form::Tuple, [$($part::__layout()),*].into())
            }

            fn __write(self, bits: &mut Writer) {
                let ($($part,)*) = self;
                $($part.__write(bits);)*
            }

            fn __read(bits: &mut Reader<'_>) -> Self {
                ($($part::__read(bits),)*)
            }
        }
    )*};
}

tuples! {
    () (A) (A B) (A B C) (A B C D) (A B C D E) (A B C D E F) (A B C D E F G) (A B C D E F G H)
}

#[diagnostic::do_not_recommend]
impl<T: Element, const N: usize> Element for [T; N] {
    const __SCALARS: usize = N * T::__SCALARS;

    fn __layout() -> Layout {
        Layout::Array(T::__layout().into(), N)
    }

    fn __write(self, bits: &mut Writer) {
        self.into_iter().for_each(|element| element.__write(bits));
    }

    fn __read(bits: &mut Reader<'_>) -> Self {
        std::array::from_fn(|_| T::__read(bits))
    }
}

pub(crate) fn option_layout(payload: Layout) -> Layout {
    let variants = &Variants {
        names: &["None", "Some"],
        discriminants: &[],
    };
    Layout::enumeration(
        variants,
        [Layout::record(&[], []), Layout::record(&["0"], [payload])],
    )
}

#[diagnostic::do_not_recommend]
impl<T: Element> Element for Option<T> {
    const __SCALARS: usize = 1 + T::__SCALARS;

    fn __layout() -> Layout {
        option_layout(T::__layout())
    }

    fn __write(self, bits: &mut Writer) {
        let widths = &[0, T::__SCALARS];
        match self {
            None => bits.variant(widths, 0, |_| {}),
            Some(value) => bits.variant(widths, 1, |bits| value.__write(bits)),
        }
    }

    fn __read(bits: &mut Reader<'_>) -> Self {
        bits.variant(&[0, T::__SCALARS], |tag, bits| {
            (tag == 1).then(|| T::__read(bits))
        })
    }
}

#[diagnostic::do_not_recommend]
impl<T: Element, E: Element> Element for Result<T, E> {
    const __SCALARS: usize = 1 + T::__SCALARS + E::__SCALARS;

    fn __layout() -> Layout {
        let variants = &Variants {
            names: &["Ok", "Err"],
            discriminants: &[],
        };
        let payloads = [T::__layout(), E::__layout()];
        Layout::enumeration(
            variants,
            payloads.map(|payload| Layout::record(&["0"], [payload])),
        )
    }

    fn __write(self, bits: &mut Writer) {
        let widths = &[T::__SCALARS, E::__SCALARS];
        match self {
            Ok(value) => bits.variant(widths, 0, |bits| value.__write(bits)),
            Err(error) => bits.variant(widths, 1, |bits| error.__write(bits)),
        }
    }

    fn __read(bits: &mut Reader<'_>) -> Self {
        bits.variant(&[T::__SCALARS, E::__SCALARS], |tag, bits| match tag {
            0 => Ok(T::__read(bits)),
            _ => Err(E::__read(bits)),
        })
    }
}

#[diagnostic::do_not_recommend]
impl Element for Ordering {
    const __SCALARS: usize = 1;

    fn __layout() -> Layout {
        let variants = &Variants {
            names: &["Less", "Equal", "Greater"],
            discriminants: &[-1, 0, 1],
        };
        Layout::enumeration(variants, [(); 3].map(|()| Layout::record(&[], [])))
    }

    fn __write(self, bits: &mut Writer) {
        bits.variant(&[0; 3], (self as isize + 1) as usize, |_| {});
    }

    fn __read(bits: &mut Reader<'_>) -> Self {
        bits.variant(&[0; 3], |tag, _| tag.cmp(&1))
    }
}
