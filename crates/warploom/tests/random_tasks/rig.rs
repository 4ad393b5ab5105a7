//! A context whose devices are watched, and fail on request.

use std::fmt;
use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, Mutex};

use fastrand::Rng;
use warploom::__private::build_wrapped;
use warploom::Engine;
use warploom::prelude::*;
use warploom_hal::{self as hal, Device, Memory};
use warploom_testkit::Hooked;

use crate::gauge::Gauge;

/// Room for three or four parts, and for a fifth of a program's data.
pub const TIGHT: Option<usize> = Some(4096);

/// It serves many programs in turn, so that each kernel is compiled once.
#[derive(Clone)]
pub struct Rig {
    pub ctx: Context,
    pub places: Vec<Place>,
    pub mode: Mode,
    pub limit: Option<usize>,
    probes: Arc<Probes>,
}

#[derive(Default)]
struct Probes {
    /// With the period of the failures.
    mishaps: Mutex<Option<(Rng, u32)>>,
    /// The most that any simulated device has held at once.
    peak_bytes: AtomicUsize,
}

impl Probes {
    fn maybe_fail(&self, error: impl FnOnce() -> hal::Error) -> hal::Result<()> {
        let mut mishaps = self.mishaps.lock().unwrap();
        match mishaps
            .as_mut()
            .is_some_and(|(rng, period)| rng.u32(..*period) == 0)
        {
            true => Err(error()),
            false => Ok(()),
        }
    }

    fn attach(self: &Arc<Self>, device: Arc<dyn Device>) -> Arc<dyn Device> {
        let mut hooked = Hooked::new(device);
        hooked.before_compile = Arc::new(|kernel| match &*kernel.name {
            "doomed" => Err(hal::Error::Compile("it is doomed".to_owned())),
            _ => Ok(()),
        });
        let probes = Arc::clone(self);
        hooked.before_allocate =
            Arc::new(move |&bytes| probes.maybe_fail(|| hal::Error::OutOfMemory { bytes }));
        let probes = Arc::clone(self);
        let dropped = || hal::Error::Driver("the copy was dropped".to_owned());
        hooked.before_transfer = Arc::new(move |_| probes.maybe_fail(dropped));
        if ![Engine::Cuda, Engine::Wgpu].contains(&hooked.info.engine)
            && hooked.info.memory != Memory::Host
        {
            let (probes, gauge) = (Arc::clone(self), Gauge::new());
            hooked.after_allocate = Arc::new(move |buffer| {
                probes
                    .peak_bytes
                    .fetch_max(gauge.add(buffer), Ordering::Relaxed);
                Ok(())
            });
        }
        Arc::new(hooked)
    }
}

impl Rig {
    pub fn new(mode: Mode, limit: Option<usize>) -> Self {
        let mut builder = Context::builder().place(Place::cpu_interp()).mode(mode);
        builder = builder.memory_limit(limit.unwrap_or(64 << 20));
        let probes = Arc::<Probes>::default();
        let shared = Arc::clone(&probes);
        let ctx = build_wrapped(builder, move |_, device| shared.attach(device)).unwrap();
        Self {
            ctx,
            places: vec![Place::cpu_interp()],
            mode,
            limit,
            probes,
        }
    }

    /// The same context, for programs that use these places.
    pub fn on(&self, places: &[Place]) -> Self {
        let places = places.to_vec();
        Self {
            places,
            ..self.clone()
        }
    }

    /// Makes one in `period` of the allocations and transfers fail from now on, or none.
    pub fn set_mishaps(&self, period: Option<u32>, seed: u64) {
        *self.probes.mishaps.lock().unwrap() = period.map(|period| (Rng::with_seed(seed), period));
    }

    /// The most that a simulated device has held at once since this was last asked.
    pub fn take_peak_bytes(&self) -> usize {
        self.probes.peak_bytes.swap(0, Ordering::Relaxed)
    }
}

impl fmt::Display for Rig {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{:?} in {} mode with limit {:?}",
            self.places, self.mode, self.limit
        )
    }
}
