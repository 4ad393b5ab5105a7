//! The programs that Warploom is measured against, each written as a capable user would write it.

pub mod bare;
pub mod nvcc;
pub mod oclgrind;
pub mod pocl;
pub mod process;
pub mod rayon;
pub mod tokio;
pub mod wgsl;

use anyhow::{Result, anyhow};
use warploom::{Context, Engine};

use self::nvcc::Program;

/// A peer that has been set up, and whose result is values of this type.
pub trait Rival<T> {
    /// Returns when the repeats are complete.
    fn run(&mut self, repeats: u32) -> Result<()>;

    fn output(self) -> Result<Vec<T>>;
}

/// A peer on the host: the values, and a function that does one repeat on them.
pub struct OnHost<T, F: FnMut(&mut [T])>(pub Vec<T>, pub F);

impl<T, F: FnMut(&mut [T])> Rival<T> for OnHost<T, F> {
    fn run(&mut self, repeats: u32) -> Result<()> {
        (0..repeats).for_each(|_| self.1(&mut self.0));
        Ok(())
    }

    fn output(self) -> Result<Vec<T>> {
        Ok(self.0)
    }
}

/// What a benchmark's other side is written with.
#[derive(Clone, Copy)]
pub enum Peer {
    /// Safe Rust on all the CPU's cores.
    Rayon,
    /// Warploom itself, with 100 live data or parts.
    FewData,
    /// Warploom itself, with each task handed over as it is submitted.
    StreamMode,
    /// Warploom itself, with all the children's blocks in one launch from the host.
    FlatLaunch,
    /// CUDA C++ whose kernels launch kernels through NVIDIA's device runtime.
    NativeCuda,
    /// Tasks and channels on tokio's default runtime.
    Tokio,
    /// The same on one thread, which no message leaves.
    LocalTokio,
    /// A resident CUDA C++ kernel that answers through mapped memory.
    Echo,
    /// A launch of a CUDA C++ kernel through the driver, and a wait for its stream.
    Launch,
    /// CUDA C++ with no checks, launched through the driver.
    BareCuda,
    /// OpenCL C under Oclgrind's race detector.
    Oclgrind,
    /// The checker itself, with the problem cut into 16 launches.
    SmallLaunches,
    /// WGSL on the same adapter.
    Wgsl,
    /// Textbook OpenCL C on PoCL.
    Pocl,
    /// The same algorithm, in the form that a trial finds fastest on PoCL.
    TunedPocl,
    /// CUDASTF's `stream_ctx`.
    Cudastf,
    /// CUDASTF's `graph_ctx`.
    CudastfGraph,
    /// A CUDA graph that is built through the driver.
    CudaGraph,
    /// CUB's device-wide algorithms.
    Cub,
    /// The grid barrier of CUDA's cooperative groups.
    CooperativeGroups,
    /// Warploom itself, on a tenth of the problem.
    Tenth,
}

impl Peer {
    pub fn name(self) -> &'static str {
        match self {
            Self::Rayon => "rayon",
            Self::FewData => "100 live",
            Self::StreamMode => "stream",
            Self::FlatLaunch => "flat",
            Self::NativeCuda | Self::BareCuda => "CUDA C++",
            Self::Tokio => "tokio",
            Self::LocalTokio => "tokio-local",
            Self::Echo => "echo",
            Self::Launch => "launch",
            Self::Oclgrind => "Oclgrind",
            Self::SmallLaunches => "16 parts",
            Self::Wgsl => "WGSL",
            Self::Pocl => "pocl",
            Self::TunedPocl => "pocl-tuned",
            Self::Cudastf => "cudastf",
            Self::CudastfGraph => "cudastf-graph",
            Self::CudaGraph => "cuda-graph",
            Self::Cub => "cub",
            Self::CooperativeGroups => "coop-groups",
            Self::Tenth => "a tenth",
        }
    }

    /// What `nvcc` must build for it.
    pub fn program(self) -> Option<Program> {
        match self {
            Self::NativeCuda => Some(Program::Nested),
            Self::Cudastf | Self::CudastfGraph => Some(Program::Cudastf),
            Self::Cub => Some(Program::Cub),
            Self::CooperativeGroups => Some(Program::CooperativeGroups),
            _ => None,
        }
    }

    /// Why it cannot run beside this context, and what to do about that.
    pub fn obstacle(self, ctx: &Context) -> Option<String> {
        match self {
            Self::Oclgrind | Self::SmallLaunches if ctx.engine() != Engine::Checker => {
                Some("it measures the checker; use `--place check --only check`".to_owned())
            }
            Self::Oclgrind => oclgrind::obstacle(),
            Self::Echo | Self::Launch | Self::BareCuda | Self::CudaGraph => {
                gpu_of(ctx).err().map(|why| why.to_string())
            }
            Self::Wgsl => wgsl::adapter_of(ctx).err().map(|why| why.to_string()),
            Self::Pocl | Self::TunedPocl => pocl::obstacle(ctx),
            _ => self.program()?.obstacle(ctx),
        }
    }
}

/// The contents of a buffer for that many results of 32 bits.
pub fn zeros(results: usize) -> Vec<u8> {
    vec![0; results * size_of::<u32>()]
}

/// The peer has a whole GPU, so Warploom must too.
fn gpu_of(ctx: &Context) -> Result<usize> {
    let place = ctx.place().to_string();
    let number = place.strip_prefix("cuda:").and_then(|n| n.parse().ok());
    number.ok_or_else(|| anyhow!("it needs one whole GPU, not {place}; use `--place cuda:0`"))
}
