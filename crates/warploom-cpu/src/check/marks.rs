//! Which bytes nothing has written.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use warploom_hal::{Buffer, HostMemory, Result};

/// A buffer of the checker's. It is a device's own, so the host writes it only by transfers.
pub(crate) struct MarkedMemory {
    pub memory: HostMemory,
    pub(super) marks: Marks,
}

impl MarkedMemory {
    pub fn zeroed(bytes: usize) -> Result<Self> {
        Ok(Self {
            memory: HostMemory::zeroed(bytes)?,
            marks: Marks::new(bytes)?,
        })
    }
}

/// 0 for a byte that has been written, and otherwise the number of what left it unwritten.
pub(super) type Mark = u8;

/// The marks of a buffer, from some byte on.
#[derive(Clone)]
pub(crate) struct Marks {
    all: Arc<Table>,
    offset: usize,
}

struct Table {
    marks: HostMemory,
    /// The first is mark 1's. There is none for the last, which stands for any others.
    origins: Mutex<Vec<String>>,
}

impl Marks {
    /// Marks that all say "written".
    fn new(bytes: usize) -> Result<Self> {
        HostMemory::zeroed(bytes).map(Self::with)
    }

    /// The marks of a new shared array, which is small.
    pub(super) fn unwritten(bytes: usize) -> Self {
        Self::with(HostMemory::new(vec![Mark::MAX; bytes]))
    }

    fn with(marks: HostMemory) -> Self {
        let origins = Mutex::default();
        let all = Arc::new(Table { marks, origins });
        Self { all, offset: 0 }
    }

    /// None for a buffer that the checker did not make.
    pub fn of(buffer: &Buffer, offset: usize) -> Option<Self> {
        let all = Arc::clone(&buffer.try_get::<MarkedMemory>()?.marks.all);
        Some(Self { all, offset })
    }

    /// Relaxed accesses are enough, since a mark is ordered by whatever orders its byte.
    #[inline]
    fn at(&self, bytes: Range<usize>) -> &[AtomicU8] {
        let marks = &self.all.marks;
        // SAFETY: these are initialised bytes that the table owns, and no other access to them is made.
        let all = unsafe { std::slice::from_raw_parts(marks.as_ptr().cast(), marks.len()) };
        &all[self.offset + bytes.start..self.offset + bytes.end]
    }

    #[inline]
    pub(super) fn get(&self, byte: usize) -> Mark {
        self.at(byte..byte + 1)[0].load(Relaxed)
    }

    pub(super) fn set(&self, bytes: Range<usize>, mark: Mark) {
        (self.at(bytes).iter()).for_each(|own| own.store(mark, Relaxed));
    }

    /// It leaves clear marks alone, so that their pages need never be given memory.
    #[inline]
    pub fn clear(&self, bytes: Range<usize>) {
        let set = self.at(bytes).iter().filter(|mark| mark.load(Relaxed) != 0);
        set.for_each(|mark| mark.store(0, Relaxed));
    }

    /// Takes some of another's marks, where its own are clear.
    pub(super) fn copy_from(&self, other: &Self, bytes: Range<usize>) {
        self.all
            .origins
            .lock()
            .clone_from(&other.all.origins.lock());
        for (own, theirs) in self.at(bytes.clone()).iter().zip(other.at(bytes)) {
            if let mark @ 1.. = theirs.load(Relaxed) {
                own.store(mark, Relaxed);
            }
        }
    }

    /// The mark for what these words describe.
    pub(super) fn mark_for(&self, origin: String) -> Mark {
        let mut origins = self.all.origins.lock();
        let known = origins.iter().position(|known| *known == origin);
        let position = known.unwrap_or(origins.len());
        if known.is_none() && position < usize::from(Mark::MAX - 1) {
            origins.push(origin);
        }
        position as Mark + 1
    }

    pub(super) fn origin(&self, mark: Mark) -> Option<String> {
        self.all.origins.lock().get(usize::from(mark) - 1).cloned()
    }
}
