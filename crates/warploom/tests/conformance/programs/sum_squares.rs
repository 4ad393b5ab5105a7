use warploom::prelude::*;

// Callable from kernels, from other crates, and (as it uses no Thread) from host code.
#[device]
fn square(v: u32) -> u32 {
    v * v
}

// A thread kernel: its first parameter is a Thread.
#[kernel]
fn sum_squares(t: Thread, x: &[u32], out: &[Atomic<u32>]) {
    let mut partial = t.block().shared::<u32, 8>();
    let mut v = if t.rank() < x.len() { square(x[t.rank()]) } else { 0 };
    let mut delta = 16;
    while delta > 0 {
        v += t.warp().shuffle_down(v, delta);
        delta /= 2;
    }
    if t.warp().rank() == 0 {
        partial[t.block().rank() / 32] = v;
    }
    t.block().sync();
    if t.block().rank() < 8 {
        out[0].fetch_add(partial[t.block().rank()], Ordering::Relaxed);
    }
}

fn main() -> warploom::Result<()> {
    let ctx = Context::new()?;
    let x = ctx.data((0..1000).collect::<Vec<u32>>());
    let out = ctx.data(vec![0u32]);
    ctx.launch(par(4).con(256), sum_squares(&x, &out))?;   // 4 independent blocks of 256 cooperating threads
    assert_eq!(out.to_vec()?, [332_833_500]);
    Ok(())
}
