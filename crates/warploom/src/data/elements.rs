//! Data in the host's memory, as Rust's own values.

use crate::flow::Span;
use crate::lang::{decode, encode_into};
use crate::{Element, Error, ErrorKind, Result};

/// The elements of a span: where they lie if they are adjacent numbers, and otherwise in a copy.
pub struct Elements<T> {
    span: Span,
    copy: Option<Vec<T>>,
}

fn with_room<T>(len: usize) -> Result<Vec<T>> {
    let mut elements = Vec::new();
    elements.try_reserve_exact(len).map_err(|_| {
        let message = format!("the host has no room for a copy of {len} elements");
        Error::new(ErrorKind::OutOfMemory, message)
    })?;
    Ok(elements)
}

impl<T: Element> Elements<T> {
    /// # Safety
    ///
    /// The span is in the host's memory, and holds `len` of `T`. Nothing else writes it while this
    /// lives, nor reads it if this is used to write.
    pub(super) unsafe fn of(span: &Span, len: usize) -> Result<Self> {
        // SAFETY: host memory is initialised, and the caller rules out a writer.
        let rows = || span.host_rows().map(|row| unsafe { &*row });
        let first = rows().next().and_then(T::__cast);
        let mut copy = None;
        if first.is_none_or(|elements| elements.len() != len) {
            decode(rows(), len, copy.insert(with_room(len)?));
        }
        let span = span.clone();
        Ok(Self { span, copy })
    }

    fn in_place(&self) -> *mut [u8] {
        self.span.host_rows().next().expect("a span has a row")
    }

    pub(super) fn get(&self) -> &[T] {
        // SAFETY: as `of` was promised.
        let in_place = || T::__cast(unsafe { &*self.in_place() });
        self.copy
            .as_deref()
            .or_else(in_place)
            .expect("`of` has cast it")
    }

    pub(super) fn get_mut(&mut self) -> &mut [T] {
        let row = self.in_place();
        // SAFETY: as `of` was promised.
        let in_place = || T::__cast_mut(unsafe { &mut *row });
        self.copy
            .as_deref_mut()
            .or_else(in_place)
            .expect("`of` has cast it")
    }

    /// Puts back what has been written to a copy.
    pub(super) fn store(self) {
        if let Some(copy) = &self.copy {
            // SAFETY: as `of` was promised, and the rows do not overlap.
            encode_into(copy, self.span.host_rows().map(|row| unsafe { &mut *row }));
        }
    }

    pub(super) fn into_vec(mut self) -> Result<Vec<T>> {
        if let Some(copy) = self.copy.take() {
            return Ok(copy);
        }
        let mut elements = with_room(self.get().len())?;
        elements.extend_from_slice(self.get());
        Ok(elements)
    }
}
