//! A kernel that runs until the test lets it end, so that what follows it is sure to be in flight.

use std::ptr::null_mut;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread;
use std::time::Duration;

use cudarc::driver::sys;
use warploom_hal::{Event, Order, Parameter, Unit};

use crate::harness::Gpu;
use crate::kernels::{ONE_THREAD, foreign_launch};

/// A test that would hang fails after this long instead.
pub const PATIENCE: Duration = Duration::from_secs(60);

const SPIN: &str = r#"
    extern "C" __global__ void spin(const volatile unsigned* is_open) {
        while (*is_open == 0) {}
    }
"#;

/// It opens when dropped.
pub struct Gate {
    pub event: Event,
    word: &'static AtomicU32,
    _keeps_shut: Sender<()>,
}

impl Gate {
    /// The GPU is the test's [alone](Gpu::alone), and has all its kernels loaded.
    pub fn shut(gpu: &Gpu) -> Self {
        Self::shut_on(gpu, None)
    }

    pub fn shut_on(gpu: &Gpu, unit: Option<&Unit>) -> Self {
        let spin = gpu.load_cuda(SPIN, "spin", &[Parameter::Value(8)]);
        let mut word = null_mut();
        // SAFETY: the load left the context current, and the word is never freed.
        let word = unsafe {
            let mapped = sys::CU_MEMHOSTALLOC_DEVICEMAP;
            sys::cuMemHostAlloc(&mut word, 4, mapped).result().unwrap();
            AtomicU32::from_ptr(word.cast())
        };
        word.store(0, Ordering::SeqCst);
        let (_keeps_shut, dropped) = mpsc::channel();
        thread::spawn(move || {
            if dropped.recv_timeout(PATIENCE) == Err(RecvTimeoutError::Timeout) {
                eprintln!("a gate was never opened");
            }
            word.store(1, Ordering::SeqCst);
        });
        let mut launch = foreign_launch(&spin, ONE_THREAD, &[word.as_ptr() as u64], &[]);
        launch.venue.unit = unit.cloned();
        Self {
            event: gpu.run(launch, Order::default()),
            word,
            _keeps_shut,
        }
    }

    /// What work that is to wait at the gate must follow.
    pub fn events(&self) -> &[Event] {
        std::slice::from_ref(&self.event)
    }

    /// Checks that nothing so far has waited for the gate, and opens it.
    pub fn open(self) {
        assert_eq!(
            self.word.load(Ordering::SeqCst),
            0,
            "something waited for the gate"
        );
        assert!(!self.event.is_done());
    }
}
