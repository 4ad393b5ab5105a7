//! Making data.

use super::Context;
use crate::data::count;
use crate::flow::{Initial, Region, Size};
use crate::{Contents, Data, Element, Result};

impl Context {
    /// Takes over a vector. It is copied to a device when a task there needs it; on the CPU, a vector
    /// of numbers is never copied.
    #[track_caller]
    #[must_use]
    pub fn data<T: Element>(&self, elements: Vec<T>) -> Data<[T]> {
        let shape = <[T]>::__axes(elements.len());
        Data::new(
            self.flow(),
            self.home(),
            shape,
            Initial::Host(T::__encode(elements)),
        )
    }

    /// Makes a scalar that kernels can read, change or reduce into.
    #[track_caller]
    #[must_use]
    pub fn scalar<T: Element>(&self, value: T) -> Data<T> {
        let initial = Initial::Host(T::__encode(vec![value]));
        Data::new(self.flow(), self.home(), T::__axes(()), initial)
    }

    /// Makes data that has a shape and no values. It takes no memory until a task writes it, and then
    /// only where that task runs. A task or a read that would see an unwritten element is refused.
    ///
    /// ```
    /// # use warploom::prelude::*;
    /// let ctx = Context::new()?;
    /// let image = ctx.empty::<Array<f32, 2>>([2, 3])?.named("image");
    /// assert!(image.to_vec().unwrap_err().to_string().contains("nothing has written `image`"));
    /// image.fill(0.5)?;
    /// assert_eq!(image.to_vec()?, [0.5; 6]);
    /// # Ok::<(), warploom::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`OutOfMemory`](crate::ErrorKind::OutOfMemory) if the shape takes 2^63 bytes or more.
    #[track_caller]
    pub fn empty<C: Contents + ?Sized>(&self, shape: C::Shape) -> Result<Data<C>> {
        count::<C>(shape)?;
        Ok(Data::new(
            self.flow(),
            self.home(),
            C::__axes(shape),
            Initial::Unwritten,
        ))
    }

    /// Makes data that holds nothing, and only orders the tasks that use it. It stands for something
    /// that Warploom cannot see, such as a file. Like other data, it carries a failed writer's error.
    ///
    /// A kernel takes it as `&()` or `&mut ()`, or through
    /// [`ordered_by`](crate::KernelCall::ordered_by).
    #[track_caller]
    #[must_use]
    pub fn token(&self) -> Data<()> {
        let (one, size) = (Region::row(0..1), Size::WEIGHTLESS);
        Data::sized(self.flow(), self.home(), one, size, Initial::Unspecified)
    }
}
