//! Kernels, stream calls and memory that are not Warploom's.

use std::ffi::{CString, c_char, c_int, c_void};
use std::ptr::{null, null_mut};
use std::sync::mpsc;
use std::thread;

use cudarc::driver::sys::{self, CUdevice_attribute as Attribute};
use warploom_hal::{
    Capability, Code, Device, Direction, Error, ForeignShape, Order, Parameter, Stream, View,
};

use crate::gate::{Gate, PATIENCE};
use crate::harness::{Gpu, after, child, contents, host, is_child, passed, refusal};
use crate::kernels::{
    APPEND, APPEND_PARAMETERS, Directed, ONE_THREAD, append, chain, foreign_launch,
};

fn attribute(attribute: Attribute) -> c_int {
    let mut value = 0;
    // SAFETY: a device is open, so the driver is initialised.
    unsafe { sys::cuDeviceGetAttribute(&mut value, attribute, 0) }
        .result()
        .unwrap();
    value
}

/// The PTX and the cubin of [`APPEND`], from the NVRTC that an open device has loaded.
fn compiled_append() -> (String, Vec<u8>) {
    type Texts = *const *const c_char;
    type Program = *mut c_void;
    type Create = unsafe extern "C" fn(
        *mut Program,
        *const c_char,
        *const c_char,
        c_int,
        Texts,
        Texts,
    ) -> c_int;
    type Compile = unsafe extern "C" fn(Program, c_int, Texts) -> c_int;
    type Get = unsafe extern "C" fn(Program, *mut c_void) -> c_int;

    let major = attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
    let minor = attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
    let [source, option] = [
        APPEND.to_owned(),
        format!("--gpu-architecture=sm_{major}{minor}"),
    ]
    .map(|text| CString::new(text).unwrap());
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
    let line = maps
        .lines()
        .find(|line| line.contains("/libnvrtc.so"))
        .unwrap();
    // SAFETY: the types are those of `nvrtc.h`, and each output has the size that NVRTC gave.
    unsafe {
        let nvrtc = libloading::Library::new(&line[line.find('/').unwrap()..]).unwrap();
        let mut program = null_mut();
        let create = nvrtc.get::<Create>("nvrtcCreateProgram").unwrap();
        create(&mut program, source.as_ptr(), null(), 0, null(), null());
        assert_eq!(
            nvrtc.get::<Compile>("nvrtcCompileProgram").unwrap()(program, 1, &option.as_ptr()),
            0
        );
        let [ptx, cubin] = ["PTX", "CUBIN"].map(|output| {
            let get = |suffix| {
                nvrtc
                    .get::<Get>(format!("nvrtcGet{output}{suffix}").as_str())
                    .unwrap()
            };
            let mut size = 0usize;
            get("Size")(program, (&raw mut size).cast());
            let mut bytes = vec![0u8; size];
            get("")(program, bytes.as_mut_ptr().cast());
            bytes
        });
        (
            CString::from_vec_with_nul(ptx)
                .unwrap()
                .into_string()
                .unwrap(),
            cubin,
        )
    }
}

#[test]
fn a_kernel_loads_from_source_ptx_or_a_cubin() {
    let Some(gpu) = Gpu::open() else { return };
    let ((ptx, cubin), number) = (compiled_append(), gpu.filled(&[0u64]));
    // This copy is not aligned.
    let cubin = [&[0], cubin.as_slice()].concat();
    for (digit, code) in (1..).zip([
        Code::Cuda(APPEND),
        Code::Ptx(&ptx),
        Code::Cubin(&cubin[1..]),
    ]) {
        // SAFETY: the cubin is NVRTC's.
        let program = unsafe { gpu.foreign().load(code, "append", &APPEND_PARAMETERS) }.unwrap();
        let launch = foreign_launch(&program, ONE_THREAD, &[digit], &[&number]);
        gpu.run(launch, Order::default()).wait();
    }
    assert_eq!(gpu.fetch::<u64>(&number, &[]), [123]);
}

#[test]
fn bad_code_is_refused_with_the_cause() {
    let Some(gpu) = Gpu::open() else { return };
    let (_, cubin) = compiled_append();
    let load = |code, entry, parameters: &[_]| {
        // SAFETY: these cubins are refused before the driver sees them.
        refusal(unsafe { gpu.foreign().load(code, entry, parameters) })
    };
    let mut cases = vec![
        (
            load(Code::Cuda("int x = undeclared_name;"), "f", &[]),
            "undeclared_name",
        ),
        (
            load(Code::Cuda("int\0"), "f", &[]),
            "not text: byte 3 is 0x00",
        ),
        (
            load(Code::Ptx(".version 7.0 nonsense"), "f", &[]),
            "cuLibraryLoadData",
        ),
        (load(Code::Ptx("\x7fELF"), "f", &[]), "not text"),
        (
            load(Code::Cubin(&[]), "f", &[]),
            "neither a cubin nor a fatbin",
        ),
        (
            load(Code::Cubin(&cubin[..cubin.len() / 2]), "f", &[]),
            "cut short",
        ),
        (
            load(Code::Cuda(APPEND), "prepend", &[]),
            "no kernel `prepend`",
        ),
        (load(Code::Cuda(APPEND), "a\0", &[]), "no kernel `a\\0`"),
    ];
    // The version of the driver that brought loops also brought the list of parameters.
    if gpu.0.info().lack_of(Capability::DeviceLoops).is_none() {
        let declared = |parameters: &[_]| load(Code::Cuda(APPEND), "append", parameters);
        cases.extend([
            (
                declared(&[Parameter::Value(1)]),
                "has 2 parameters, but is declared with 1",
            ),
            (
                declared(&[Parameter::Pointer; 2]),
                "parameter 1 of kernel `append` takes 1 byte, but",
            ),
        ]);
    }
    for (text, cause) in cases {
        assert!(text.contains(cause), "{text}");
    }
}

/// Its blocks meet, and then each thread writes a sum that needs every argument.
const MEET: &str = r#"
    struct Terms { int terms[3]; };

    extern "C" __global__ void __launch_bounds__(64) meet(unsigned* arrived, Terms given, short more, int* out) {
        extern __shared__ int staged[];
        const unsigned blocks = gridDim.x * gridDim.y, block = blockIdx.y * gridDim.x + blockIdx.x;
        const unsigned thread = threadIdx.z * blockDim.x + threadIdx.x;
        if (thread == 0) {
            staged[15000] = given.terms[0] + given.terms[2] + more;
            atomicAdd(arrived, 1u);
            while (atomicAdd(arrived, 0u) % blocks != 0) {}
        }
        __syncthreads();
        out[block * blockDim.x * blockDim.z + thread] = staged[15000] + block;
    }
"#;
const MEET_PARAMETERS: [Parameter; 4] = [
    Parameter::Pointer,
    Parameter::Value(12),
    Parameter::Value(2),
    Parameter::Pointer,
];
const MEET_SHAPE: ForeignShape = ForeignShape {
    grid: [2, 2, 1],
    block: [2, 1, 3],
    shared_bytes: 60_004,
};

#[test]
fn a_cooperative_kernel_takes_any_shape_and_values_on_a_stream_and_in_a_graph() {
    let Some(gpu) = Gpu::open() else { return };
    let meet = gpu.load_cuda(MEET, "meet", &MEET_PARAMETERS);
    let (arrived, out) = (gpu.filled(&[0u32]), gpu.filled(&[0i32; 24]));
    let launch = |more| {
        foreign_launch(
            &meet,
            MEET_SHAPE,
            &[100 | 7 << 32, 20, more],
            &[&arrived, &out],
        )
        .cooperative()
    };
    let expected = |sum| (0..24).map(|thread| sum + thread / 6).collect::<Vec<i32>>();
    assert_eq!(gpu.foreign().check_shape(&meet, MEET_SHAPE), Ok(()));
    let on_stream = gpu.run(launch(1000), Order::default());
    assert_eq!(gpu.fetch::<i32>(&out, &[on_stream]), expected(1120));

    let graph = gpu.0.build_graph(&chain([launch(2000)]), None).unwrap();
    for sum in [2120, 3120] {
        let run = gpu.run_graph(&graph, &[&arrived, &out], Order::default());
        assert_eq!(gpu.fetch::<i32>(&out, &[run]), expected(sum));
        gpu.0
            .update_graph(&graph, &chain([launch(3000)]), None)
            .unwrap();
    }
}

#[test]
fn a_shape_that_cannot_run_is_refused_with_the_numbers() {
    let Some(gpu) = Gpu::open() else { return };
    let meet = gpu.load_cuda(MEET, "meet", &MEET_PARAMETERS);
    let shape = |grid, block, shared_bytes| ForeignShape {
        grid,
        block,
        shared_bytes,
    };
    let too_many = shape([100_000, 1, 1], [1; 3], 0);
    let cases = [
        (
            shape([1, 70_000, 1], [1; 3], 0),
            "70000 blocks along y, but cuda:0 takes 1 to 65535",
        ),
        (shape([1; 3], [1, 1, 0], 0), "0 threads a block along z"),
        (
            shape([1; 3], [13, 5, 1], 0),
            "65 threads a block, but on cuda:0 the kernel takes at most 64",
        ),
        (
            shape([1; 3], [1; 3], 1 << 20),
            "needs 1048576 bytes of dynamic shared memory",
        ),
    ];
    for (shape, cause) in cases {
        let text = refusal(gpu.foreign().check_shape(&meet, shape));
        assert!(text.contains(cause), "{text}");
    }

    let each = |threads| {
        gpu.0
            .occupancy(&meet, None, threads, 0)
            .unwrap()
            .blocks_per_processor
    };
    assert!(each(64) > 0 && each(65) == 0);

    let view = gpu.filled(&[0u32]);
    let steps =
        |shape| chain([foreign_launch(&meet, shape, &[0; 3], &[&view, &view]).cooperative()]);
    assert!(
        refusal(gpu.0.build_graph(&steps(too_many), None))
            .contains("`meet` needs 100000 blocks at once, but cuda:0 holds ")
    );
    let graph = gpu.0.build_graph(&steps(MEET_SHAPE), None).unwrap();
    assert!(refusal(gpu.0.update_graph(&graph, &steps(too_many), None)).contains("at once"));
}

#[test]
fn a_stream_call_is_ordered_with_the_rest_and_leaves_the_device_usable() {
    let Some(gpu) = Gpu::open() else { return };
    let (append, other) = (gpu.load(&append()), gpu.filled(&[0u64]));
    let view = gpu.allocate::<u64>(100_000).view;
    let upload = gpu.copy(
        Direction::Upload,
        &host(vec![1u64; 100_000]),
        &view,
        Order::default(),
    );
    let before = [gpu.run(append.on(1, &[2], &[&view]), after(&[upload]))];
    let second_byte = gpu.foreign().address(&view.buffer) + 1;
    let mut call = |stream: &dyn Stream| {
        // SAFETY: the context is current, and the byte is in the buffer.
        unsafe { sys::cuMemsetD8Async(second_byte, 1, 1, stream.raw().cast()) }
            .result()
            .unwrap();
        let meanwhile = || {
            gpu.run(append.on(1, &[9], &[&other]), Order::default())
                .wait()
        };
        thread::scope(|scope| drop(scope.spawn(meanwhile)));
    };
    let called = gpu.on_stream(None, &mut call, &[&view], after(&before));
    let last = gpu.run(append.on(1, &[3], &[&view]), after(&[called]));
    assert_eq!(
        gpu.fetch::<u64>(&view, &[last])[..2],
        [(256 + 12) * 10 + 3, 1]
    );
    assert_eq!(gpu.fetch::<u64>(&other, &[]), [9]);
}

#[test]
fn adopted_memory_is_checked_and_used() {
    let Some(gpu) = Gpu::alone() else { return };
    let (append, mut address) = (gpu.load(&append()), 0);
    // SAFETY: the load left the context current.
    unsafe { sys::cuMemAlloc_v2(&mut address, 4096) }
        .result()
        .unwrap();
    // SAFETY: the memory is never freed, and only this device uses it.
    let adopt = |address, bytes| unsafe { gpu.foreign().adopt(address, bytes) };
    let on_the_host = (&raw const address) as u64;
    assert!(refusal(adopt(on_the_host, 8)).contains("no device memory there"));
    assert!(refusal(adopt(address + 8, 1 << 30)).contains("allocation ends after"));

    let view = View {
        buffer: adopt(address + 8, 8).unwrap(),
        offset: 0,
        bytes: 8,
    };
    assert_eq!(gpu.foreign().address(&view.buffer), address + 8);
    let (gate, into) = (Gate::shut(&gpu), host(vec![0u64]));
    let upload = gpu.copy(
        Direction::Upload,
        &host(vec![4u64]),
        &view,
        after(gate.events()),
    );
    let launch = gpu.run(append.on(1, &[2], &[&view]), after(&[upload]));
    let download = gpu.copy(Direction::Download, &into, &view, after(&[launch]));
    drop(view);
    gate.open();
    download.wait();
    assert_eq!(contents::<u64>(&into), [42]);
}

#[test]
fn a_trap_loses_the_device_and_hangs_nothing() {
    let Some(gpu) = Gpu::alone() else { return };
    if !is_child() {
        // A process does not recover from it.
        passed(child().output().unwrap());
        return;
    }
    let trap = gpu.load_cuda(
        r#"extern "C" __global__ void trap() { __trap(); }"#,
        "trap",
        &[],
    );
    let (append, view) = (gpu.load(&append()), gpu.filled(&[0u64; 100_000]));
    let gate = Gate::shut(&gpu);
    let trapped = [gpu.run(
        foreign_launch(&trap, ONE_THREAD, &[], &[]),
        after(gate.events()),
    )];
    let large = [gpu.copy(
        Direction::Download,
        &host(vec![0u64; 100_000]),
        &view,
        after(&trapped),
    )];
    let held = [gpu.run(append.on(1, &[1], &[&view]), after(&large))];
    let (sender, called) = mpsc::channel();
    held[0].on_done(Box::new(move || sender.send(()).unwrap()));
    gate.open();

    called.recv_timeout(PATIENCE).unwrap();
    for [event] in [trapped, large, held] {
        assert!(matches!(event.report(), Err(Error::Lost(_))));
    }
    assert!(matches!(gpu.0.allocate(8), Err(Error::Lost(_))));
    // SAFETY: the kernel checks its index, and no other work is left.
    let launched = unsafe { gpu.0.launch(append.on(1, &[1], &[&view]), Order::default()) };
    assert!(matches!(launched, Err(Error::Lost(_))));
}
