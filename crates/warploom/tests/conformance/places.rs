//! Opens each place for a test, or says why it cannot.

use std::sync::{Arc, OnceLock};

use warploom::__private::{Settings, build_wrapped};
use warploom::{Context, ContextBuilder, Engine, ErrorKind, Place, Scope};
use warploom_cuda::Nvrtc;
use warploom_hal::Device;
use warploom_ir::Kernel;
use warploom_testkit::{Hooked, Need, skip};

/// Makes a test on each place of each `fn(&Context)` or, after `opening:`, of each `fn(&Opener)`.
/// After `reported:` come tests of what happens to a mistake, which the checker must report instead.
macro_rules! on_every_place {
    (reported: $($test:ident),* $(,)?) => {$(
        mod $test {
            on_every_place!(@one $test: cpu, cpu_interp, cuda, nvrtc, naga);

            #[test]
            #[should_panic(expected = "the checker found")]
            fn check() {
                super::$test(&crate::places::check().unwrap());
            }
        }
    )*};
    (opening: $($test:ident),* $(,)?) => {$(
        mod $test {
            on_every_place!(@opening $test: cpu, cpu_interp, check, cuda, nvrtc, naga);
        }
    )*};
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            on_every_place!(@one $test: cpu, cpu_interp, check, cuda, nvrtc, naga);
        }
    )*};
    (@one $test:ident: $($place:ident),*) => {
        on_every_place!(@each $test: $($place),*; |ctx, _| super::$test(ctx));
    };
    (@opening $test:ident: $($place:ident),*) => {
        on_every_place!(@each $test: $($place),*; |ctx, place| {
            super::$test(&crate::places::Opener::like(ctx, place))
        });
    };
    (@each $test:ident: $($place:ident),*; $run:expr) => {
        const RUN: fn(&warploom::Context, &str) = $run;
        $(
            #[test]
            fn $place() {
                if let Some(ctx) = crate::places::$place() {
                    RUN(&ctx, stringify!($place));
                }
            }
        )*

        #[test]
        fn wgpu() {
            if let Some(ctx) = crate::places::wgpu() {
                crate::exceptions::allowing_for(&ctx, stringify!($test), || RUN(&ctx, "wgpu"));
            }
        }
    };
}

/// Opens one of the places for a test that has settings of its own.
pub enum Opener {
    Plain(Place),
    Nvrtc,
    Naga,
}

impl Opener {
    /// `ctx` is from the function with this name.
    pub fn like(ctx: &Context, function: &str) -> Self {
        match function {
            "nvrtc" => Self::Nvrtc,
            "naga" => Self::Naga,
            _ => Self::Plain(ctx.place().clone()),
        }
    }

    pub fn open(&self, builder: ContextBuilder) -> Context {
        match self {
            Self::Plain(place) => builder.place(place.clone()).build().unwrap(),
            Self::Nvrtc => watched_with(builder, compile_to_cubin),
            Self::Naga => watched_with(builder, translate_for_metal_and_directx),
        }
    }
}

pub fn cpu() -> Option<Context> {
    let ctx = Context::builder().place(Place::cpu()).build().unwrap();
    if ctx.engine() != Engine::Jit {
        skip(Need::Cpu, "there is no libLLVM");
        return None;
    }
    Some(ctx)
}

pub fn cpu_interp() -> Option<Context> {
    let builder = Context::builder().place(Place::cpu_interp());
    Some(builder.build().unwrap())
}

pub fn check() -> Option<Context> {
    Some(Context::builder().place(Place::check()).build().unwrap())
}

pub fn cuda() -> Option<Context> {
    gpu(Place::cuda(0), Need::Cuda)
}

pub fn wgpu() -> Option<Context> {
    gpu(Place::wgpu(0), Need::Wgpu)
}

fn gpu(place: Place, need: Need) -> Option<Context> {
    let opened = Context::builder().place(place).build();
    let missing = |error: warploom::Error| {
        assert_eq!(error.kind(), ErrorKind::Unavailable, "{error}");
        skip(need, error);
    };
    opened.map_err(missing).ok()
}

/// The same context, on its place split into this many parts.
pub fn split(ctx: &Context, parts: usize) -> Context {
    ctx.on(&ctx.place().partition(Scope::Split(parts)).unwrap())
}

/// The interpreter, for which a kernel compiles only if NVRTC makes a cubin of it too.
pub fn nvrtc() -> Option<Context> {
    compiler().map(|_| watched(compile_to_cubin))
}

/// Does nothing, but for saying so, where there is no NVRTC.
pub fn compile_to_cubin(kernel: &Kernel) -> warploom_hal::Result<()> {
    if let Some(nvrtc) = compiler() {
        assert!(nvrtc.compile(kernel, 90)?.starts_with(b"\x7fELF"));
    }
    Ok(())
}

/// The interpreter, for which a kernel compiles only if naga makes MSL and HLSL of it too.
pub fn naga() -> Option<Context> {
    if !cfg!(feature = "wgpu") {
        skip(Need::Wgpu, "the `wgpu` feature is off");
        return None;
    }
    Some(watched(translate_for_metal_and_directx))
}

/// wgpu offers `f64` on neither, and 64-bit atomics not on Metal, so a kernel may be refused for those.
#[cfg(feature = "wgpu")]
pub fn translate_for_metal_and_directx(kernel: &Kernel) -> warploom_hal::Result<()> {
    let (msl, hlsl) = (
        warploom_wgpu::to_msl(kernel),
        warploom_wgpu::to_hlsl(kernel),
    );
    for (translation, entry) in [(msl, "kernel void main_("), (hlsl, "[numthreads(")] {
        match translation.map_err(|error| error.to_string()) {
            Ok(text) => assert_eq!(text.matches(entry).count(), kernel.members().count()),
            Err(error) => {
                let needs = |need| error.starts_with(&format!("it needs {need} at "));
                assert!(needs("`f64`") || needs("64-bit atomics"), "{error}");
            }
        }
    }
    Ok(())
}

#[cfg(not(feature = "wgpu"))]
pub fn translate_for_metal_and_directx(_: &Kernel) -> warploom_hal::Result<()> {
    Ok(())
}

fn compiler() -> Option<&'static Nvrtc> {
    static NVRTC: OnceLock<warploom_hal::Result<Nvrtc>> = OnceLock::new();
    let mut settings = Settings::from_environment().unwrap().cuda;
    settings.cache_dir = None;
    let nvrtc = NVRTC.get_or_init(|| Nvrtc::open(&settings)).as_ref();
    nvrtc.map_err(|why| skip(Need::Nvrtc, why)).ok()
}

/// The interpreter, dealing out indices as a small GPU would, with a hook that sees each kernel
/// first and may refuse it.
pub fn watched<F>(before_compile: F) -> Context
where
    F: Fn(&Kernel) -> warploom_hal::Result<()> + Send + Sync + 'static,
{
    watched_with(Context::builder(), before_compile)
}

fn watched_with<F>(builder: ContextBuilder, before_compile: F) -> Context
where
    F: Fn(&Kernel) -> warploom_hal::Result<()> + Send + Sync + 'static,
{
    let before_compile = Arc::new(before_compile);
    let wrap = move |_: &Place, device: Arc<dyn Device>| {
        let mut hooked = Hooked::new(device);
        hooked.info.element_tuning = warploom_hal::ElementTuning {
            block_size: 256,
            full_grid: 8,
            max_rounds: 4,
            min_reducing_rounds: 1,
        };
        hooked.before_compile = before_compile.clone();
        Arc::new(hooked) as _
    };
    build_wrapped(builder.place(Place::cpu_interp()), wrap).unwrap()
}

/// Checks that a device function gives the same in a kernel as on the host, for each input.
macro_rules! assert_maps {
    ($ctx:expr, $function:ident, $inputs:expr, $from:ty => $to:ty) => {{
        #[warploom::kernel]
        fn map(i: usize, x: &[$from], y: warploom::Out<[$to]>) {
            y[i] = $function(x[i]);
        }
        let inputs: Vec<$from> = $inputs.into_iter().collect();
        let expected: Vec<$to> = inputs.iter().map(|&x| $function(x)).collect();
        let y = $ctx.data(vec![<$to>::default(); inputs.len()]);
        $ctx.parallel_for(y.len(), map(&$ctx.data(inputs), &y))
            .unwrap();
        assert_eq!(y.to_vec().unwrap(), expected, stringify!($function));
    }};
}
