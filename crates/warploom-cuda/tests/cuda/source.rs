//! The text of the generated C++.

use warploom_ir::{
    Access, AtomicOp, BinaryOp, Builder, CompareOp, Expr, Input, Kernel, Location, MemoryOrder, Op,
    Operand, Type,
};

use crate::build::{Build, THREAD, index};
use crate::harness::Gpu;

fn line(file: &'static str, line: u32) -> Location {
    Location {
        file,
        line,
        column: 1,
    }
}

pub fn after_prelude(kernel: &Kernel) -> String {
    let source = warploom_cuda::source(kernel);
    source[source.find("extern \"C\"").unwrap()..].to_owned()
}

pub fn axpy() -> Kernel {
    let mut builder = Builder::new("axpy", 256);
    let a = builder.param("a", Type::F64);
    let x = builder.buffer("x", Type::F64, Access::Read);
    let y = builder.buffer("y", Type::F64, Access::ReadWrite);
    let i = builder.rank();
    builder.location = line("src/blas.rs", 7);
    let x_i = builder.load(x, i);
    builder.location.line += 1;
    let y_i = builder.checked(y, i);
    let old = builder.compute(Expr::Load(y_i, None));
    let new = builder.compute(Expr::Fma(a, x_i, old));
    builder.push(Op::Store(y_i, new, None));
    builder.finish()
}

/// Adds up the first `n` ranks: a divergent branch, and then shuffles in uniform control flow.
pub fn warp_sum() -> Kernel {
    let mut builder = Builder::new("warp_sum", 64);
    let n = builder.param("n", Type::U64);
    let total = builder.buffer("total", Type::U64, Access::ReadWrite);
    let sum = builder.declare("sum", index(0));
    let counts = builder.compare(CompareOp::Lt, THREAD, n);
    builder.when(counts, |builder| builder.push(Op::Assign(sum, THREAD)));
    let mut value = builder.read(sum);
    let own_lane = builder.cast(Type::U32, Input::Lane.into());
    for distance in [16u32, 8, 4, 2, 1] {
        let lane = builder.binary(BinaryOp::Xor, own_lane, Operand::constant(distance));
        let theirs = builder.compute(Expr::Shuffle { value, lane });
        value = builder.binary(BinaryOp::Add, value, theirs);
    }
    let leads = builder.compare(CompareOp::Eq, Input::Lane.into(), index(0));
    builder.when(leads, |builder| {
        let (op, order) = (AtomicOp::Add, MemoryOrder::Release.into());
        let address = builder.checked(total, index(0));
        builder.compute(Expr::Atomic {
            op,
            address,
            value,
            order,
        });
    });
    builder.finish()
}

#[test]
fn an_element_kernel_is_readable() {
    insta::assert_snapshot!(after_prelude(&axpy()), @r#"
    extern "C" __global__ void __launch_bounds__(256) warploom_axpy(
        const Launch launch,
        const f64 p0_a,
        const f64* __restrict__ b0_x, const u64 n0_x,
        f64* b1_y, const u64 n1_y
    ) {
        if (is_skipped(launch)) return;
        Fault<2> fault;
        {
            const u64 v0 = u64(blockIdx.x) * 256ull;
            const u64 v1 = v0 + u64(threadIdx.x);
    #line 7 "src/blas.rs"
            const bool v2 = v1 < n0_x;
    #line 7
            if (!v2) { rarely(); fault = {0, {v1, n0_x}}; goto failed; }
    #line 7
            const f64 v3 = b0_x[v1];
            const bool v4 = v1 < n1_y;
    #line 8
            if (!v4) { rarely(); fault = {1, {v1, n1_y}}; goto failed; }
    #line 8
            const f64 v5 = b1_y[v1];
    #line 8
            const f64 v6 = fma(p0_a, v3, v5);
    #line 8
            b1_y[v1] = v6;
            return;
        }
        failed:
        record_fault(launch, fault);
    }
    "#);
}

#[test]
fn a_reduction_keeps_a_constant_mask() {
    let kernel = warp_sum();
    assert_eq!(after_prelude(&kernel).matches("active =").count(), 1);
    let Some((gpu, [kernel])) = Gpu::with([&kernel]) else {
        return;
    };
    let mut total = gpu.upload(&[0u64]);
    gpu.launch(&kernel, 2, &[50], &mut [&mut total]);
    assert_eq!(gpu.read::<u64>(&total).unwrap(), [50 * 49]);
}

#[test]
fn any_name_or_path_is_harmless() {
    let long = "x".repeat(9999);
    let names = [
        "float",
        "class",
        "",
        "launch",
        "é\0\"\n#error",
        "*/ %n ??/",
        "a\\",
        &long,
    ];
    let lines = [0, 1, u32::MAX, 9, i32::MAX as u32, 9, 9, 9];
    for kernel_name in ["class <'é> {\n", "", "*/ %n \" ??/"] {
        let mut builder = Builder::new(kernel_name, 1);
        for (name, number) in names.into_iter().zip(lines) {
            builder.location = line(name.to_owned().leak(), number);
            let param = builder.param(name, Type::U8);
            let local = builder.declare(name, param);
            let value = builder.read(local);
            let private = builder.private(name, Type::U8, 1);
            builder.store(private, index(0), value);
            let value = builder.load(private, index(0));
            let out = builder.buffer(name, Type::U8, Access::Overwrite);
            builder.store(out, index(0), value);
        }
        let Some((gpu, [kernel])) = Gpu::with([&builder.finish()]) else {
            continue;
        };
        let mut outs = names.map(|_| gpu.allocate::<u8>(1));
        gpu.launch(&kernel, 1, &[1, 2, 3, 4, 5, 6, 7, 8], &mut outs.each_mut());
        assert_eq!(
            outs.map(|out| gpu.read::<u8>(&out).unwrap()[0]),
            [1, 2, 3, 4, 5, 6, 7, 8]
        );
    }
}
