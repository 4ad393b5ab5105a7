//! Runs a test of a context on each place, and checks errors.

use std::fmt::Debug;
use std::time::Duration;

use warploom::{Context, Engine, ErrorKind, Result};

use crate::cases::Case;

/// For a wait that is expected to time out.
pub const BRIEF: Duration = Duration::from_millis(5);

/// Makes a test on each place of each `fn(&Context) -> Result<()>`. With `nvrtc:` there are two more, in
/// which NVRTC and naga compile its kernels too.
macro_rules! everywhere {
    (nvrtc: $($test:ident),* $(,)?) => {$(
        everywhere!(@each $test {
            #[test]
            fn nvrtc() {
                crate::cases::Case::named("interp_stream").run(|_| {
                    crate::places::nvrtc().map_or(Ok(()), |ctx| super::$test(&ctx))
                });
            }

            #[test]
            fn naga() {
                crate::cases::Case::named("interp_stream").run(|_| {
                    crate::places::naga().map_or(Ok(()), |ctx| super::$test(&ctx))
                });
            }
        });
    )*};
    (@each $test:ident { $($more:item)* }) => {
        mod $test {
            everywhere!(@on $test: cpu, interp, sim, check, cuda, wgpu);
            $($more)*
        }
    };
    (@on $test:ident: $($place:ident),*) => {$(
        #[test]
        fn $place() {
            crate::cases::Case::named(concat!(stringify!($place), "_stream"))
                .run(|case| super::$test(&crate::harness::context(case)));
        }
    )*};
    ($($test:ident),* $(,)?) => { $(everywhere!(@each $test {});)* };
}

/// The JIT takes longer over a handler than most tests take to run, so they share what it makes.
pub fn context(case: &Case) -> Context {
    case.hooked(|device| device.shares_programs = device.info.engine == Engine::Jit)
}

#[track_caller]
pub fn assert_error<T: Debug>(result: Result<T>, kind: ErrorKind, message: &str) {
    let error = result.unwrap_err();
    assert_eq!((error.kind(), &*error.to_string()), (kind, message));
}

#[track_caller]
pub fn kind_of<T: Debug>(result: Result<T>) -> ErrorKind {
    result.unwrap_err().kind()
}
