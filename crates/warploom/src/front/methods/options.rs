//! The methods of `Option` and `Result`.

use warploom_macros::{built_in, device};

use crate::Element;
use crate::front::lower::message;
use crate::front::require::Constructed;
use crate::front::value::{Static, Val};

/// Faults with the caller's own text.
#[device]
#[intrinsic(|cx, arguments| match arguments[0] {
    Val::Static(Static::Text(text)) => cx.fail(message![text]),
    _ => cx.refuse("the text for `expect` must be a literal or a constant"),
})]
#[allow(dead_code, reason = "only its twin is used")]
fn fail<T>(text: &str) -> T {
    panic!("{text}")
}

#[built_in(__Options)]
impl<T> Option<T> {
    fn is_some(&self) -> bool {
        matches!(self, Some(_))
    }

    fn is_none(&self) -> bool {
        matches!(self, None)
    }

    fn is_some_and(self, test: impl FnOnce(T) -> bool) -> bool {
        self.map_or(false, test)
    }

    fn is_none_or(self, test: impl FnOnce(T) -> bool) -> bool {
        self.map_or(true, test)
    }

    fn unwrap(self) -> T {
        self.expect("`unwrap` was called on `None`")
    }

    fn expect(self, text: &str) -> T {
        self.unwrap_or_else(|| fail(text))
    }

    fn unwrap_or(self, otherwise: T) -> T {
        self.unwrap_or_else(|| otherwise)
    }

    fn unwrap_or_default(self) -> T
    where
        T: Element + Default,
    {
        self.unwrap_or(T::default())
    }

    fn unwrap_or_else(self, otherwise: impl FnOnce() -> T) -> T {
        self.map_or_else(otherwise, |value| value)
    }

    fn as_ref(&self) -> Option<&T> {
        if let Some(value) = self {
            Some(value)
        } else {
            None
        }
    }

    fn as_mut(&mut self) -> Option<&mut T> {
        if let Some(value) = self {
            Some(value)
        } else {
            None
        }
    }

    fn map<U, const KIND: u8>(self, f: impl FnOnce(T) -> U) -> Option<U>
    where
        Option<U>: Constructed<KIND>,
    {
        self.and_then(|value| Some(f(value)))
    }

    fn map_or<U>(self, otherwise: U, f: impl FnOnce(T) -> U) -> U {
        self.map_or_else(|| otherwise, f)
    }

    fn map_or_else<U>(self, otherwise: impl FnOnce() -> U, f: impl FnOnce(T) -> U) -> U {
        match self {
            Some(value) => f(value),
            None => otherwise(),
        }
    }

    fn and_then<U, const KIND: u8>(self, f: impl FnOnce(T) -> Option<U>) -> Option<U>
    where
        Option<U>: Constructed<KIND>,
    {
        self.map_or(None, f)
    }

    fn or(self, other: Option<T>) -> Option<T> {
        if self.is_some() { self } else { other }
    }

    fn or_else(self, other: impl FnOnce() -> Option<T>) -> Option<T> {
        if self.is_some() { self } else { other() }
    }

    fn filter<const KIND: u8>(self, test: impl FnOnce(&T) -> bool) -> Option<T>
    where
        Option<T>: Constructed<KIND>,
    {
        self.and_then(|value| if test(&value) { Some(value) } else { None })
    }

    fn ok_or<E: Element>(self, error: E) -> Result<T, E>
    where
        T: Element,
    {
        self.map_or(Err(error), |value| Ok(value))
    }

    fn take(&mut self) -> Option<T>
    where
        T: Element,
    {
        std::mem::replace(self, None)
    }
}

#[built_in(__OptionalReferences)]
impl<T: Element> Option<&T> {
    fn copied(self) -> Option<T> {
        self.map(|value| *value)
    }

    fn cloned(self) -> Option<T> {
        self.copied()
    }
}

#[built_in(__Results)]
impl<T: Element, E: Element> Result<T, E> {
    fn is_ok(&self) -> bool {
        matches!(self, Ok(_))
    }

    fn is_err(&self) -> bool {
        matches!(self, Err(_))
    }

    fn ok(self) -> Option<T> {
        if let Ok(value) = self {
            Some(value)
        } else {
            None
        }
    }

    fn err(self) -> Option<E> {
        if let Err(error) = self {
            Some(error)
        } else {
            None
        }
    }

    fn unwrap(self) -> T {
        self.expect("`unwrap` was called on an `Err`")
    }

    fn expect(self, text: &str) -> T {
        self.unwrap_or_else(|_| fail(text))
    }

    fn unwrap_or(self, otherwise: T) -> T {
        self.unwrap_or_else(|_| otherwise)
    }

    fn unwrap_or_else(self, otherwise: impl FnOnce(E) -> T) -> T {
        match self {
            Ok(value) => value,
            Err(error) => otherwise(error),
        }
    }

    fn map<U: Element>(self, f: impl FnOnce(T) -> U) -> Result<U, E> {
        self.and_then(|value| Ok(f(value)))
    }

    fn map_err<F: Element>(self, f: impl FnOnce(E) -> F) -> Result<T, F> {
        match self {
            Ok(value) => Ok(value),
            Err(error) => Err(f(error)),
        }
    }

    fn and_then<U: Element>(self, f: impl FnOnce(T) -> Result<U, E>) -> Result<U, E> {
        f(self?)
    }
}
