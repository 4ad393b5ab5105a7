//! Measures what each simulated device really holds, by watching the heap free its buffers.

use std::alloc::{GlobalAlloc, Layout, System};
use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use warploom_hal::{Buffer, HostMemory};

/// The device and size of each live buffer, by its address.
static BUFFERS: Mutex<BTreeMap<usize, (usize, usize)>> = Mutex::new(BTreeMap::new());

struct Watching;

#[global_allocator]
static WATCHING: Watching = Watching;

// SAFETY: it passes each call on to the system's allocator.
unsafe impl GlobalAlloc for Watching {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // A buffer lies in a vector of bytes. The map's nodes do not, so this is not re-entered.
        if layout.align() == 1 {
            let mut buffers = BUFFERS.lock().unwrap();
            let mut inside = buffers.range(block.addr()..block.addr() + layout.size());
            if let Some((&address, _)) = inside.next() {
                buffers.remove(&address);
            }
        }
        // SAFETY: the caller's promises are the same.
        unsafe { System.dealloc(block, layout) }
    }
}

/// One device's.
pub struct Gauge(usize);

impl Gauge {
    pub fn new() -> Self {
        static DEVICES: AtomicUsize = AtomicUsize::new(0);
        Self(DEVICES.fetch_add(1, Relaxed))
    }

    /// Notes a new buffer, and returns the bytes that the device now holds.
    pub fn add(&self, buffer: &Buffer) -> usize {
        let (memory, mut buffers) = (buffer.get::<HostMemory>(), BUFFERS.lock().unwrap());
        buffers.insert(memory.as_ptr().addr(), (self.0, memory.len()));
        let ours = buffers.values().filter(|(device, _)| *device == self.0);
        ours.map(|(_, bytes)| bytes).sum()
    }
}
