//! Access to one element. Kernels may race, so even a plain access is a relaxed atomic one.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64, Ordering};

use warploom_ir::{Atomicity, MemoryOrder, Type};

/// The memory of an array.
#[derive(Clone, Copy)]
pub(super) struct Array {
    pub start: *mut u8,
    pub bytes: usize,
}

#[derive(Clone, Copy)]
pub(super) struct Element {
    address: *mut u8,
    ty: Type,
}

/// Runs `$body` with `$cell` as the element's atomic, which holds a `$word`.
macro_rules! with_cell {
    ($element:expr, |$cell:ident: $word:ident| $body:expr) => {
        match $element.ty.size() {
            1 => with_cell!($element, AtomicU8, u8, $cell, $word, $body),
            2 => with_cell!($element, AtomicU16, u16, $cell, $word, $body),
            4 => with_cell!($element, AtomicU32, u32, $cell, $word, $body),
            _ => with_cell!($element, AtomicU64, u64, $cell, $word, $body),
        }
    };
    ($element:expr, $atomic:ty, $bits:ty, $cell:ident, $word:ident, $body:expr) => {{
        type $word = $bits;
        // SAFETY: `Element::new` found a live, aligned element of this size, and all concurrent
        // access to it is through atomics of that size.
        let $cell = unsafe { <$atomic>::from_ptr($element.address.cast::<$word>()) };
        $body
    }};
}

/// The strongest ordering serves for all that are not relaxed.
fn ordering(order: Option<Atomicity>) -> Ordering {
    match order.map(|atomicity| atomicity.order) {
        None | Some(MemoryOrder::Relaxed) => Relaxed,
        Some(_) => SeqCst,
    }
}

#[allow(clippy::unnecessary_cast, reason = "one expansion's word is a `u64`")]
impl Element {
    /// # Safety
    ///
    /// `array` is aligned for `ty`, and outlives the element.
    ///
    /// # Panics
    ///
    /// If the index is out of range, which means that the kernel lacks a check.
    #[inline]
    pub unsafe fn new(array: Array, ty: Type, index: usize) -> Self {
        let len = array.bytes >> ty.size().trailing_zeros();
        assert!(index < len, "an access is not guarded by a check");
        let address = array.start.wrapping_add(index * ty.size());
        Self { address, ty }
    }

    #[inline]
    pub fn load(self, order: Option<Atomicity>) -> u64 {
        match with_cell!(self, |cell: Word| cell.load(ordering(order)) as u64) {
            byte if self.ty == Type::Bool => (byte != 0).into(),
            bits => self.ty.wrap(bits),
        }
    }

    #[inline]
    pub fn store(self, bits: u64, order: Option<Atomicity>) {
        with_cell!(self, |cell: Word| cell.store(bits as Word, ordering(order)));
    }

    /// Replaces the element atomically with what `change` makes of it, and returns the old one.
    pub fn update(self, change: impl Fn(u64) -> u64) -> u64 {
        self.ty.wrap(with_cell!(self, |cell: Word| {
            let change = |old| Some(change(self.ty.wrap(old as u64)) as Word);
            let (Ok(old) | Err(old)) = cell.fetch_update(SeqCst, SeqCst, change);
            old as u64
        }))
    }
}
