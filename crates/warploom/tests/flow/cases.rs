//! Runs a test on each place and in each mode, under a watchdog.

use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::{panic, thread};

use warploom::__private::{Settings, build_wrapped};
use warploom::{Context, ContextBuilder, Mode, Place, Result, Scope};
use warploom_cuda::CudaDevice;
use warploom_testkit::{Hooked, Need, skip};

use crate::child::output_of;
use crate::waiting::PATIENCE;

/// Makes a test of each `fn(&Case) -> Result<()>` in each of the cases in brackets, or in a usual set.
macro_rules! run {
    (everywhere: $($tests:tt)*) => {
        run!([cpu_stream cpu_graph sim_stream sim_graph cuda_stream cuda_graph wgpu_stream wgpu_graph]: $($tests)*);
    };
    (on_devices: $($tests:tt)*) => {
        run!([sim_stream sim_graph cuda_stream cuda_graph wgpu_stream wgpu_graph]: $($tests)*);
    };
    (on_cuda: $($tests:tt)*) => { run!([cuda_stream cuda_graph]: $($tests)*); };
    (in_stream_mode: $($tests:tt)*) => { run!([cpu_stream sim_stream cuda_stream wgpu_stream]: $($tests)*); };
    (in_graph_mode: $($tests:tt)*) => { run!([cpu_graph sim_graph cuda_graph wgpu_graph]: $($tests)*); };
    // For what needs the emulator's switches.
    (emulated: $($test:ident),* $(,)?) => {$(
        mod $test {
            #[test]
            #[ignore = "needs the emulator"]
            fn emulated_cuda() {
                crate::cases::Case::named("cuda_stream").run(super::$test);
            }
        }
    )*};
    (@one $test:ident [$($case:ident)*]) => {
        mod $test {$(
            #[test]
            fn $case() {
                crate::cases::Case::named(stringify!($case)).run(super::$test);
            }
        )*}
    };
    ($cases:tt: $($test:ident),* $(,)?) => { $(run!(@one $test $cases);)* };
}

pub struct Case {
    pub place: Place,
    pub mode: Mode,
}

impl Case {
    pub fn named(name: &str) -> Self {
        let (place, mode) = name.split_once('_').expect("a place and a mode");
        let place = match place {
            "sim" => "sim:0",
            "interp" => "cpu-interp",
            other => other,
        };
        let (place, mode) = (place.parse().unwrap(), mode.parse().unwrap());
        Self { place, mode }
    }

    /// Runs the test on a thread of its own, which is left behind if it hangs.
    pub fn run(self, test: fn(&Self) -> Result<()>) {
        let (is_running, ended) = mpsc::channel::<()>();
        let name = thread::current().name().unwrap_or_default().to_owned();
        let watched = thread::Builder::new().name(name).spawn(move || {
            let _is_running = is_running;
            if (self.place != Place::cuda(0) || has_cuda())
                && (self.place != Place::wgpu(0) || has_wgpu())
            {
                test(&self).unwrap();
            }
        });
        let has_hung = ended.recv_timeout(2 * PATIENCE) == Err(RecvTimeoutError::Timeout);
        assert!(!has_hung, "the test hangs");
        (watched.unwrap().join()).unwrap_or_else(|payload| panic::resume_unwind(payload));
    }

    pub fn has_own_memory(&self) -> bool {
        ![Place::cpu(), Place::cpu_interp()].contains(&self.place)
    }

    /// Green contexts, which wgpu has not.
    pub fn finest_scope(&self) -> Scope {
        match self.place == Place::wgpu(0) {
            true => Scope::Split(8),
            false => Scope::GreenContext,
        }
    }

    pub fn builder(&self) -> ContextBuilder {
        Context::builder().place(self.place.clone()).mode(self.mode)
    }

    pub fn context(&self) -> Context {
        self.builder().build().unwrap()
    }

    pub fn limited_to(&self, bytes: usize) -> Context {
        self.builder().memory_limit(bytes).build().unwrap()
    }

    /// A context whose devices each get the hooks that `hook` sets.
    pub fn hooked(&self, hook: impl Fn(&mut Hooked) + Send + Sync + 'static) -> Context {
        self.hooked_by(move |_, device| hook(device))
    }

    /// The same for one device.
    pub fn hooked_on(&self, only: Place, hook: fn(&mut Hooked)) -> Context {
        self.hooked_by(move |place, device| {
            if *place == only {
                hook(device);
            }
        })
    }

    fn hooked_by(&self, hook: impl Fn(&Place, &mut Hooked) + Send + Sync + 'static) -> Context {
        let built = build_wrapped(self.builder(), move |place, device| {
            let mut hooked = Hooked::new(device);
            hook(place, &mut hooked);
            Arc::new(hooked)
        });
        built.unwrap()
    }
}

/// It makes no context, which would show in a picture or a timeline.
fn has_cuda() -> bool {
    match CudaDevice::open(0, &Settings::from_environment().unwrap().cuda) {
        Err(warploom_hal::Error::Unavailable(why)) => {
            skip(Need::Cuda, why);
            false
        }
        opened => opened.map(|_| true).unwrap(),
    }
}

/// Nor does this.
fn has_wgpu() -> bool {
    match Place::wgpu(0).processors() {
        Err(why) if why.kind() == warploom::ErrorKind::Unavailable => {
            skip(Need::Wgpu, why);
            false
        }
        found => found.map(|_| true).unwrap(),
    }
}

/// A device that no case runs on.
pub fn another_device() -> Place {
    "sim:1".parse().unwrap()
}

/// Runs the rest of a test in a process that has these variables.
pub fn passes_with(variables: &[(&str, &str)], test: impl FnOnce() -> Result<()>) -> Result<()> {
    output_of(variables, || test().unwrap());
    Ok(())
}
