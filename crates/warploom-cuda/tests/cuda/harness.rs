//! Opens NVRTC and the device, or says why not, and keeps the device's contract for the tests.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::{Command, Output};
use std::sync::LazyLock;
use std::{env, slice, thread};

use bytemuck::Pod;
use parking_lot::RwLock;
use warploom_cuda::{CudaDevice, Nvrtc, Settings};
use warploom_hal::{
    Buffer, Device, Direction, Error, Event, Fault, Graph, Guard, HostMemory, KernelId, Launch,
    Order, Program, Result, Rows, StreamCall, Transfer, Unit, Venue, View,
};
use warploom_ir::{Access, Constant, Kernel};
use warploom_testkit::{Need, skip};

pub const KERNEL_ID: KernelId = KernelId(77);

pub fn settings() -> Settings {
    let prefixes = ["CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX", "VIRTUAL_ENV"].map(env::var_os);
    Settings {
        nvrtc: env::var_os("WARPLOOM_NVRTC").map(PathBuf::from),
        prefixes: prefixes.into_iter().flatten().map(PathBuf::from).collect(),
        cache_dir: env::var_os("WARPLOOM_CACHE_DIR").map(PathBuf::from),
        nvtx_injection: None,
    }
}

fn unless_missing<T>(need: Need, opened: Result<T>) -> Option<T> {
    match opened {
        Err(Error::Unavailable(why)) => {
            skip(need, why);
            None
        }
        opened => Some(opened.unwrap()),
    }
}

/// Says that a test stops for want of something that even a working CUDA host may lack.
pub fn lacks<T>(why: String) -> Option<T> {
    // The test harness captures `eprintln!`, but not this.
    let _ = writeln!(
        io::stderr(),
        "skipped {}: {why}",
        thread::current().name().unwrap()
    );
    None
}

pub fn refusal<T>(result: Result<T>) -> String {
    match result.err() {
        Some(Error::Invalid(text) | Error::Compile(text)) => text,
        other => panic!("expected a refusal, found {other:?}"),
    }
}

pub fn nvrtc() -> Option<&'static Nvrtc> {
    static NVRTC: LazyLock<Result<Nvrtc>> = LazyLock::new(|| Nvrtc::open(&settings()));
    unless_missing(Need::Nvrtc, NVRTC.as_ref().map_err(Clone::clone))
}

/// Scalars as they lie in memory.
pub fn bytes(values: impl IntoIterator<Item = Constant>) -> Vec<u8> {
    let bytes = |value: Constant| value.bits().to_le_bytes()[..value.ty().size()].to_vec();
    values.into_iter().flat_map(bytes).collect()
}

/// Whether this process is one that [`child`] started.
pub fn is_child() -> bool {
    env::var_os("WARPLOOM_TEST_CHILD").is_some()
}

/// A command that runs the current test again, in a process of its own.
pub fn child() -> Command {
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["--exact", thread::current().name().unwrap()]);
    command.env("WARPLOOM_TEST_CHILD", "1");
    command
}

/// The two streams of a child, which must have passed its test.
pub fn passed(output: Output) -> [String; 2] {
    let [stdout, stderr] = [output.stdout, output.stderr].map(|s| String::from_utf8(s).unwrap());
    assert!(
        output.status.success() && stdout.contains(" 1 passed"),
        "{stdout}{stderr}"
    );
    [stdout, stderr]
}

pub fn after(events: &[Event]) -> Order<'_> {
    Order {
        after: events,
        ..Order::default()
    }
}

pub fn guarded<'a>(after: &'a [Event], guards: &'a [Guard]) -> Order<'a> {
    Order {
        after,
        guards,
        ..Order::default()
    }
}

/// A guard on `step` from a step of earlier work.
pub fn guard(step: usize, source: &Event, source_step: usize) -> Guard {
    let source = Some((source.clone(), source_step));
    Guard { step, source }
}

pub fn host<T: Pod + Send + Sync>(elements: Vec<T>) -> Buffer {
    Buffer::new(HostMemory::new(elements))
}

/// The contents of a host buffer that no work is writing.
pub fn contents<T: Pod>(host: &Buffer) -> Vec<T> {
    let memory: &HostMemory = host.get();
    // SAFETY: the memory has this length, and the tests wait for its writers.
    let bytes = unsafe { slice::from_raw_parts(memory.as_ptr(), memory.len()) };
    let elements = bytes.chunks_exact(size_of::<T>());
    elements.map(bytemuck::pod_read_unaligned).collect()
}

/// Devices share the GPU's context, in which some calls wait for every kernel. So a test that holds
/// a kernel up has the GPU to itself.
static TURNS: RwLock<()> = RwLock::new(());

/// A device of this test's own, and its turn.
pub struct Gpu(pub CudaDevice, pub Box<dyn Sync>);

/// A compiled kernel, and what it does to each buffer.
pub struct Loaded(pub Program, Vec<Access>);

impl Loaded {
    pub fn on(&self, blocks: u64, params: &[u64], views: &[&View]) -> Launch {
        Launch {
            program: self.0.clone(),
            blocks,
            params: params.to_vec(),
            views: views.iter().map(|&view| view.clone()).collect(),
            venue: Venue::default(),
        }
    }
}

/// A buffer, and the last work that used it.
pub struct Array {
    pub view: View,
    pub user: Option<Event>,
    writer: Option<Event>,
}

impl Gpu {
    pub fn open() -> Option<Self> {
        Self::in_turn(Box::new(TURNS.read_recursive()))
    }

    /// Opens a device while no other test has one.
    pub fn alone() -> Option<Self> {
        Self::in_turn(Box::new(TURNS.write()))
    }

    fn in_turn(turn: Box<dyn Sync>) -> Option<Self> {
        let device = unless_missing(Need::Cuda, CudaDevice::open(0, &settings()))?;
        Some(Self(device, turn))
    }

    /// Opens a device and loads the kernels. With no device, it still compiles them.
    pub fn with<const N: usize>(kernels: [&Kernel; N]) -> Option<(Self, [Loaded; N])> {
        Self::loading(Self::open(), kernels)
    }

    /// The same, while no other test has a device.
    pub fn alone_with<const N: usize>(kernels: [&Kernel; N]) -> Option<(Self, [Loaded; N])> {
        Self::loading(Self::alone(), kernels)
    }

    /// The same, on a device that has been opened if there is one.
    pub fn loading<const N: usize>(
        gpu: Option<Self>,
        kernels: [&Kernel; N],
    ) -> Option<(Self, [Loaded; N])> {
        let Some(gpu) = gpu else {
            for kernel in kernels {
                assert!(!nvrtc()?.compile(kernel, 90).unwrap().is_empty());
            }
            return None;
        };
        let loaded = kernels.map(|kernel| gpu.load(kernel));
        Some((gpu, loaded))
    }

    pub fn load(&self, kernel: &Kernel) -> Loaded {
        let accesses = kernel.buffers.items().iter().map(|buffer| buffer.access);
        Loaded(
            self.0.compile(kernel, KERNEL_ID).unwrap(),
            accesses.collect(),
        )
    }

    pub fn run(&self, launch: Launch, order: Order<'_>) -> Event {
        // SAFETY: the tests' kernels stay in range, and each test orders its conflicts.
        unsafe { self.0.launch(launch, order) }.unwrap()
    }

    pub fn run_graph(&self, graph: &Graph, views: &[&View], order: Order<'_>) -> Event {
        let buffers = views.iter().map(|view| view.buffer.clone()).collect();
        // SAFETY: as above, and each test gives all of its graph's buffers.
        unsafe { self.0.run_graph(graph, buffers, order) }.unwrap()
    }

    pub fn on_stream(
        &self,
        unit: Option<&Unit>,
        call: StreamCall<'_>,
        views: &[&View],
        order: Order<'_>,
    ) -> Event {
        let buffers = views.iter().map(|view| view.buffer.clone()).collect();
        // SAFETY: each test gives all of its call's buffers, and orders its conflicts.
        unsafe { self.foreign().on_stream(unit, call, buffers, order) }.unwrap()
    }

    /// Copies between a view that is not empty and a host buffer of the same size.
    pub fn copy(
        &self,
        direction: Direction,
        host: &Buffer,
        view: &View,
        order: Order<'_>,
    ) -> Event {
        assert_eq!(host.get::<HostMemory>().len(), view.bytes);
        let transfer = Transfer {
            direction,
            host: (host.clone(), 0),
            device: (view.buffer.clone(), view.offset),
            rows: Rows::one(view.bytes),
        };
        // SAFETY: the row is all of both sides, and each test orders its conflicts.
        unsafe { self.0.transfer(transfer, order) }.unwrap()
    }

    /// A buffer that holds these elements by the time this returns.
    pub fn filled<T: Pod + Send + Sync>(&self, elements: &[T]) -> View {
        let array = self.upload(elements);
        array.user.iter().for_each(|upload| upload.wait());
        array.view
    }

    /// What a view holds after some work.
    pub fn fetch<T: Pod>(&self, view: &View, work: &[Event]) -> Vec<T> {
        if view.bytes == 0 {
            return Vec::new();
        }
        let into = host(vec![0u8; view.bytes]);
        let download = self.copy(Direction::Download, &into, view, after(work));
        download.wait();
        download.report().unwrap();
        contents(&into)
    }

    pub fn upload<T: Pod + Send + Sync>(&self, elements: &[T]) -> Array {
        let mut array = self.allocate::<T>(elements.len());
        let from = host(elements.to_vec());
        let upload = || self.copy(Direction::Upload, &from, &array.view, Order::default());
        array.user = (!elements.is_empty()).then(upload);
        array
    }

    pub fn allocate<T>(&self, len: usize) -> Array {
        let bytes = len * size_of::<T>();
        let view = View {
            buffer: self.0.allocate(bytes).unwrap(),
            offset: 0,
            bytes,
        };
        Array {
            view,
            user: None,
            writer: None,
        }
    }

    /// Launches after the last use of each array, guarded by the writers of those that it reads.
    pub fn launch(
        &self,
        kernel: &Loaded,
        blocks: u64,
        params: &[u64],
        arrays: &mut [&mut Array],
    ) -> Event {
        let views: Vec<_> = arrays.iter().map(|array| &array.view).collect();
        let users: Vec<_> = arrays
            .iter()
            .filter_map(|array| array.user.clone())
            .collect();
        let inputs = arrays
            .iter()
            .zip(&kernel.1)
            .filter(|(_, access)| access.reads());
        let writers = inputs.filter_map(|(array, _)| array.writer.as_ref());
        let guards: Vec<_> = writers.map(|writer| guard(0, writer, 0)).collect();
        let event = self.run(kernel.on(blocks, params, &views), guarded(&users, &guards));
        for (array, access) in arrays.iter_mut().zip(&kernel.1) {
            array.user = Some(event.clone());
            if access.writes() {
                array.writer = Some(event.clone());
            }
        }
        event
    }

    /// An array's elements, or the fault that arose in its last writer.
    pub fn read<T: Pod>(&self, array: &Array) -> Result<Vec<T>, Box<Fault>> {
        let elements = self.fetch(&array.view, array.user.as_slice());
        match array.writer.as_ref().map(faults).as_deref() {
            Some([(_, fault), ..]) => Err(Box::new(fault.clone())),
            _ => Ok(elements),
        }
    }

    /// The fault that an array's last writer must have.
    pub fn fault(&self, array: &Array) -> Fault {
        *self.read::<u8>(array).expect_err("a fault")
    }
}

/// Waits for work, and gives its faults.
pub fn faults(event: &Event) -> Vec<(usize, Fault)> {
    event.wait();
    event.report().unwrap().faults
}
