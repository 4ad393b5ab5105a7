//! Kernels that were written for CUDA are ordered with the rest.

use warploom::cuda::{Code, ForeignKernel};
use warploom::prelude::*;
use warploom::{ErrorKind, InOut, Input, LoopDriver, Output, Result};

use crate::cases::Case;
use crate::checks::{assert_error, assert_error_like, assert_fault, assert_moved, graph_counts};
use crate::driver;
use crate::kernels::{append, fail, is_below};

const SOURCE: &str = r#"
    extern "C" __global__ void append(unsigned char digit, unsigned* x) {
        const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
        x[i] = x[i] * 10 + digit;
    }

    struct Line { float slope; double offset; };

    extern "C" __global__ void plot(Line line, size_t pitch, double* tile) {
        tile[blockIdx.y * pitch + threadIdx.x] = line.slope * threadIdx.x + line.offset + blockIdx.y;
    }

    // Each block writes a number that needs all the others.
    extern "C" __global__ void meet(const unsigned* x, unsigned* counts, unsigned* out) {
        extern __shared__ unsigned staged[];
        staged[15000] = x[blockIdx.x];
        atomicAdd(&counts[1], staged[15000]);
        __threadfence();
        atomicAdd(&counts[0], 1u);
        while (atomicAdd(&counts[0], 0u) % gridDim.x != 0) {}
        __threadfence();
        out[blockIdx.x] = atomicAdd(&counts[1], 0u) - staged[15000];
    }
"#;

type Append = ForeignKernel<(u8, InOut<[u32]>)>;
type Meet = ForeignKernel<(Input<[u32]>, InOut<[u32]>, Output<[u32]>)>;

fn load<A: warploom::cuda::Arguments>(ctx: &Context, entry: &str) -> Result<ForeignKernel<A>> {
    // SAFETY: a kernel is launched only if it has been declared with its own parameters.
    unsafe { ctx.load(Code::Cuda(SOURCE), entry) }
}

fn run_append(ctx: &Context, kernel: &Append, digit: u8, x: &Data<[u32]>) -> Result<()> {
    // SAFETY: there is a thread for each element.
    unsafe { ctx.launch_foreign(par(x.len()).con(1), kernel.call((digit, x.in_out()))) }
}

fn source_ptx_and_cubins_take_turns_with_other_tasks(case: &Case) -> Result<()> {
    let ctx = case.context();
    let (x, (ptx, cubin)) = (ctx.data(vec![0; 3]), driver::compile(SOURCE));
    for (digit, code) in [
        (1, Code::Cuda(SOURCE)),
        (3, Code::Ptx(&ptx)),
        (5, Code::Cubin(&cubin)),
    ] {
        // SAFETY: the cubin is NVRTC's, and the kernel has these parameters.
        run_append(&ctx, &unsafe { ctx.load(code, "append") }?, digit, &x)?;
        ctx.parallel_for(2, append(u32::from(digit) + 1, &x.part(1..)?))?;
    }
    run_append(&ctx, &load(&ctx, "append")?, 9, &x.part(..0)?)?;
    assert_eq!(x.to_vec()?, [135, 123_456, 123_456]);
    assert_moved(case, &ctx, [12, 12]);
    Ok(())
}

fn a_struct_and_a_tile_lie_as_in_c(case: &Case) -> Result<()> {
    #[derive(Clone, Copy, Element)]
    struct Line(f32, f64);

    let ctx = case.context();
    let matrix = ctx.data(vec![0.0; 9]).reshape([3, 3])?;
    let tile = matrix.part([1..3, 1..3])?;
    let call = load(&ctx, "plot")?.call((Line(0.5, 10.0), tile.strides()[0], tile.output()));
    // SAFETY: there is a block for each row, and a thread for each column.
    unsafe { ctx.launch_foreign(par([2, 1]).con(2), call) }?;
    assert_eq!(
        matrix.to_vec()?,
        [0.0, 0.0, 0.0, 0.0, 10.0, 10.5, 0.0, 11.0, 11.5]
    );
    assert_moved(case, &ctx, [0, 32]);
    Ok(())
}

fn a_graph_of_them_is_reused_and_updated(case: &Case) -> Result<()> {
    let ctx = case.context();
    let (x, kernel) = (ctx.data(vec![0]), load(&ctx, "append")?);
    for digit in [1, 1, 2] {
        run_append(&ctx, &kernel, digit, &x)?;
        run_append(&ctx, &kernel, 0, &x)?;
        ctx.flush()?;
    }
    drop(kernel);
    assert_eq!(
        (x.to_vec()?, graph_counts(&ctx)),
        (vec![101_020], [1, 1, 1])
    );
    Ok(())
}

fn a_cooperative_one_with_shared_memory_runs_alone_and_in_a_loop(case: &Case) -> Result<()> {
    let ctx = case.context();
    let (x, counts, out) = (ctx.data(vec![1, 2, 3]), ctx.empty(2)?, ctx.empty(3)?);
    let (meet, again): (Meet, _) = (load(&ctx, "meet")?, ctx.scalar(true));
    let round = |ctx: &Context| {
        ctx.fill(&counts, 0)?;
        let call = meet.call((x.input(), counts.in_out(), out.output()));
        // SAFETY: there is a block for each element, and all run at once.
        unsafe { ctx.launch_foreign(con(3).con(1), call.shared_bytes(60_004)) }?;
        ctx.copy(&out, &x)?;
        ctx.parallel_for(1, is_below(30, &x, &again))
    };
    round(&ctx)?;
    assert_eq!(x.to_vec()?, [5, 4, 3]);
    let recording = ctx.record(round)?;
    recording.replay()?;
    assert_eq!(x.to_vec()?, [7, 8, 9]);
    assert_eq!(recording.replay_while(&again)?, LoopDriver::Device);
    assert_eq!(x.to_vec()?, [31, 32, 33]);
    Ok(())
}

fn a_fault_passes_through_one(case: &Case) -> Result<()> {
    let ctx = case.context();
    let (x, kernel) = (ctx.data(vec![7]), load(&ctx, "append")?);
    ctx.parallel_for(1, fail(7, &x))?;
    run_append(&ctx, &kernel, 1, &x)?;
    ctx.parallel_for(1, fail(71, &x))?;
    assert_fault(x.to_vec(), 7);
    ctx.finish()
}

fn bad_code_and_wrong_parameters_are_refused(case: &Case) -> Result<()> {
    use ErrorKind::{Compile, InvalidInput};
    let ctx = case.context();
    // SAFETY: none of these gets as far as a launch, nor this cubin as far as the driver.
    let load_code = |code| unsafe { ctx.load::<()>(code, "f") };
    let refusal = |entry, problem| format!("cannot load `{entry}` on cuda:0: {problem}");
    assert_error_like(
        load_code(Code::Cuda("int x = y;")),
        Compile,
        &refusal("f", "…"),
    );
    assert_error(
        load_code(Code::Cubin(b"text")),
        InvalidInput,
        &refusal(
            "f",
            "the code is neither a cubin nor a fatbin; make one with `nvcc --cubin`",
        ),
    );
    assert_error_like(load::<()>(&ctx, "f"), InvalidInput, &refusal("f", "…"));
    assert_error(
        load::<(u32, InOut<[u32]>)>(&ctx, "append"),
        InvalidInput,
        &refusal(
            "append",
            "parameter 1 of kernel `append` takes 1 byte, but is declared as 4 bytes",
        ),
    );
    ctx.finish()
}

fn a_launch_that_cannot_run_is_refused(case: &Case) -> Result<()> {
    use ErrorKind::{InvalidInput, Limit};
    let ctx = case.context();
    let (x, kernel): (_, Append) = (ctx.data(vec![1]), load(&ctx, "append")?);
    let call = || kernel.call((1, x.in_out()));
    // SAFETY: each of these is refused.
    let launch = |ctx: &Context, shape, call| unsafe { ctx.launch_foreign(shape, call) };
    assert_error(
        launch(&ctx, con(2000), call()),
        Limit,
        "cannot launch `append` as con(2000): a block on cuda:0 holds at most 1024 threads",
    );
    assert_error_like(
        launch(&ctx, con(100_000).con(1), call()),
        Limit,
        "cooperative launch of `append` needs 100000 blocks at once, but cuda:0 holds …); use con(Auto)",
    );
    assert_error(
        launch(&ctx, con(1).scratch(4), call()),
        InvalidInput,
        "cannot launch `append` as con(1).scratch(4): a foreign kernel has no scratch memory; use \
         `shared_bytes`, or pass data",
    );
    assert_error_like(
        launch(&ctx.on(&Place::cpu()), par(1).con(1), call()),
        InvalidInput,
        "cannot launch `append` as …: it was not loaded by this context for cpu",
    );
    assert_eq!(x.to_vec()?, [1]);
    Ok(())
}

fn another_place_says_what_it_lacks(case: &Case) -> Result<()> {
    let message = format!(
        "cannot load `append` on {}: that needs a CUDA device",
        case.place
    );
    assert_error(
        load::<()>(&case.context(), "append"),
        ErrorKind::Unsupported,
        &message,
    );
    Ok(())
}

run!(on_cuda:
    source_ptx_and_cubins_take_turns_with_other_tasks,
    a_struct_and_a_tile_lie_as_in_c,
    a_cooperative_one_with_shared_memory_runs_alone_and_in_a_loop,
    a_fault_passes_through_one,
);
run!([cuda_graph]: a_graph_of_them_is_reused_and_updated);
run!([cuda_stream]: bad_code_and_wrong_parameters_are_refused, a_launch_that_cannot_run_is_refused);
run!([cpu_stream sim_stream]: another_place_says_what_it_lacks);
