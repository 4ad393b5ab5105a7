//! Turns values into the 32-bit halves that rings carry, as kernels do.

use std::cell::RefCell;
use std::sync::LazyLock;

use smallvec::SmallVec;
use warploom_ir::Type;

use crate::Element;
use crate::actor::memory::{Head, Label, Receipt, words_of};
use crate::lang::{Reader, Writer};

pub(super) type Halves = SmallVec<[u32; 24]>;

pub(super) static HEAD: LazyLock<Codec> = LazyLock::new(Codec::of::<Head>);
pub(super) static LABEL: LazyLock<Codec> = LazyLock::new(Codec::of::<Label>);
pub(super) static RECEIPT: LazyLock<Codec> = LazyLock::new(Codec::of::<Receipt>);

/// Where each scalar of one type goes. Its methods are given that type.
pub(super) struct Codec {
    offsets: Vec<(usize, Type)>,
    pub words: usize,
}

impl Codec {
    pub fn of<T: Element>() -> Self {
        let layout = T::__layout();
        Self {
            offsets: layout.offsets(),
            words: words_of(&layout),
        }
    }

    /// `halves` starts with enough zeros.
    pub fn encode<T: Element>(&self, value: T, halves: &mut [u32]) {
        thread_local!(static WRITER: RefCell<Writer> = RefCell::default());
        let mut pack = |writer: &mut Writer| {
            value.__write(writer);
            for (&(offset, ty), bits) in self.offsets.iter().zip(writer.0.drain(..)) {
                let bits = (bits & u64::MAX >> (64 - ty.bits())) << (offset % 4 * 8);
                halves[offset / 4] |= bits as u32;
                if ty.size() > 4 {
                    halves[offset / 4 + 1] = (bits >> 32) as u32;
                }
            }
        };
        // A thread that is ending has none.
        if WRITER
            .try_with(|writer| pack(&mut writer.borrow_mut()))
            .is_err()
        {
            pack(&mut Writer::default());
        }
    }

    pub fn decode<T: Element>(&self, halves: &[u32]) -> T {
        let scalar = |&(offset, ty): &(usize, Type)| {
            let low = u64::from(halves[offset / 4] >> (offset % 4 * 8));
            match ty.size() {
                8 => low | u64::from(halves[offset / 4 + 1]) << 32,
                _ => ty.wrap(low),
            }
        };
        let bits: SmallVec<[u64; 16]> = self.offsets.iter().map(scalar).collect();
        T::__read(&mut Reader::new(&bits))
    }
}
