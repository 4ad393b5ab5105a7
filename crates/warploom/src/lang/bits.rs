//! Moves elements between Rust's layout and a kernel's, by way of the bits of their scalars.
//!
//! Any bits make a valid element, since a kernel with a race may leave any.

use warploom_hal::HostMemory;
use warploom_ir::Type;

use crate::Element;

/// Collects the bits of each scalar, in the order of a layout.
#[derive(Clone, Debug, Default)]
pub struct Writer(pub(crate) Vec<u64>);

/// Hands out what a [`Writer`] collected.
#[derive(Debug)]
pub struct Reader<'b>(&'b [u64]);

impl Writer {
    pub(crate) fn bits_of(value: impl Element) -> Vec<u64> {
        let mut writer = Self::default();
        value.__write(&mut writer);
        writer.0
    }

    pub(crate) fn push(&mut self, bits: u64) {
        self.0.push(bits);
    }

    /// Writes an enum, with zeros for the variants that it is not. `widths` has the number of
    /// scalars in each variant.
    pub fn variant(&mut self, widths: &[usize], tag: usize, fields: impl FnOnce(&mut Self)) {
        self.push(tag as u64);
        self.skip(&widths[..tag]);
        fields(self);
        self.skip(&widths[tag + 1..]);
    }

    fn skip(&mut self, widths: &[usize]) {
        self.0.extend(std::iter::repeat_n(0, widths.iter().sum()));
    }
}

impl<'b> Reader<'b> {
    pub(crate) fn new(bits: &'b [u64]) -> Self {
        Self(bits)
    }

    pub(crate) fn take(&mut self) -> u64 {
        self.0.split_off_first().copied().unwrap_or(0)
    }

    /// Reads an enum. A tag that is too great means the last variant, as it does in a kernel.
    pub fn variant<E>(
        &mut self,
        widths: &[usize],
        fields: impl FnOnce(usize, &mut Self) -> E,
    ) -> E {
        let tag = (self.take() as usize).min(widths.len() - 1);
        self.skip(&widths[..tag]);
        let value = fields(tag, self);
        self.skip(&widths[tag + 1..]);
        value
    }

    fn skip(&mut self, widths: &[usize]) {
        self.0 = self.0.get(widths.iter().sum()..).unwrap_or_default();
    }
}

/// Writes each scalar at its offset in one element's bytes.
pub(crate) fn pack(
    offsets: &[(usize, Type)],
    bits: impl IntoIterator<Item = u64>,
    record: &mut [u8],
) {
    for (&(offset, ty), bits) in offsets.iter().zip(bits) {
        record[offset..][..ty.size()].copy_from_slice(&bits.to_le_bytes()[..ty.size()]);
    }
}

pub(super) fn encode<T: Element>(elements: Vec<T>) -> HostMemory {
    let bytes = T::__layout().element().size() * elements.len();
    // Words, for the sake of their alignment.
    let mut words = vec![0_u64; bytes.div_ceil(size_of::<u64>())];
    encode_into(
        &elements,
        [bytemuck::cast_slice_mut(&mut words)].into_iter(),
    );
    HostMemory::new(words).truncated(bytes)
}

/// Writes elements into rows, each of which has room for a whole number of them.
pub(crate) fn encode_into<'r, T: Element>(
    elements: &[T],
    rows: impl Iterator<Item = &'r mut [u8]>,
) {
    let (layout, mut writer) = (T::__layout(), Writer::default());
    let (size, offsets) = (layout.element().size(), layout.offsets());
    for (element, record) in elements
        .iter()
        .zip(rows.flat_map(|row| row.chunks_mut(size)))
    {
        element.__write(&mut writer);
        pack(&offsets, writer.0.drain(..), record);
    }
}

/// Reads `len` elements from rows. A token has one element and no bytes.
pub(crate) fn decode<'r, T: Element>(
    rows: impl Iterator<Item = &'r [u8]>,
    len: usize,
    into: &mut Vec<T>,
) {
    let layout = T::__layout();
    let (size, offsets) = (layout.element().size(), layout.offsets());
    let mut bits = vec![0; offsets.len()];
    let mut element = |record: &[u8]| {
        for (bits, &(offset, ty)) in bits.iter_mut().zip(&offsets) {
            *bits = 0;
            bytemuck::bytes_of_mut(bits)[..ty.size()]
                .copy_from_slice(&record[offset..][..ty.size()]);
        }
        T::__read(&mut Reader(&bits))
    };
    for row in rows {
        match T::__cast(row) {
            Some(elements) => into.extend_from_slice(elements),
            None => into.extend(row.chunks(size).map(&mut element)),
        }
    }
    into.resize_with(len, || T::__read(&mut Reader(&[])));
}
