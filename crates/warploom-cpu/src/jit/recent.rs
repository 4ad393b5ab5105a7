//! What was last made from each of some texts, so that devices and contexts share one compile.

use std::collections::VecDeque;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use parking_lot::Mutex;

/// Stands for a text, which may have megabytes. Its 128 bits come from a keyed hash.
type Digest = [u64; 2];

/// Locked while its value is made, so a second thread waits for that and does not repeat it.
type Slot<T> = Arc<Mutex<Option<Arc<T>>>>;

pub(super) struct Recent<T> {
    capacity: usize,
    hasher: RandomState,
    /// The least recently used comes first.
    slots: Mutex<VecDeque<(Digest, Slot<T>)>>,
}

impl<T> Recent<T> {
    pub fn new(capacity: usize) -> Self {
        Self {
            capacity,
            hasher: RandomState::new(),
            slots: Mutex::new(VecDeque::with_capacity(capacity)),
        }
    }

    /// A failure is not remembered.
    pub fn get_or_make<E>(
        &self,
        text: &str,
        make: impl FnOnce() -> Result<T, E>,
    ) -> Result<Arc<T>, E> {
        let slot = self.slot(text);
        let mut value = slot.lock();
        match &*value {
            Some(made) => Ok(made.clone()),
            None => Ok(value.insert(Arc::new(make()?)).clone()),
        }
    }

    fn slot(&self, text: &str) -> Slot<T> {
        let digest = [0_u8, 1].map(|half| self.hasher.hash_one((half, text)));
        let mut slots = self.slots.lock();
        let position = slots.iter().position(|(known, _)| *known == digest);
        let known = position.and_then(|position| slots.remove(position));
        let slot = known.map_or_else(Slot::default, |(_, slot)| slot);
        if slots.len() == self.capacity {
            slots.pop_front();
        }
        slots.push_back((digest, slot.clone()));
        slot
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
    use std::thread;

    use super::*;

    fn get(recent: &Recent<u32>, text: &str, otherwise: u32) -> u32 {
        *recent.get_or_make(text, || Ok::<_, ()>(otherwise)).unwrap()
    }

    #[test]
    fn forgets_the_least_recently_used() {
        let recent = Recent::new(2);
        let asked = ["a", "b", "a", "c", "a", "b"].into_iter().zip(0..);
        let given = Vec::from_iter(asked.map(|(text, turn)| get(&recent, text, turn)));
        assert_eq!(given, [0, 1, 0, 3, 0, 5]);
    }

    #[test]
    fn tries_again_after_a_failure() {
        let recent = Recent::new(2);
        assert_eq!(recent.get_or_make("a", || Err("no")), Err("no"));
        assert_eq!(get(&recent, "a", 7), 7);
    }

    #[test]
    fn threads_that_want_one_text_make_it_once() {
        let (recent, start, made) = (Recent::new(2), Barrier::new(8), AtomicUsize::new(0));
        let make = || {
            thread::yield_now();
            Ok::<_, ()>(made.fetch_add(1, SeqCst))
        };
        thread::scope(|scope| {
            for _ in 0..8 {
                scope.spawn(|| {
                    start.wait();
                    assert_eq!(*recent.get_or_make("a", make).unwrap(), 0);
                });
            }
        });
        assert_eq!(made.into_inner(), 1);
    }
}
