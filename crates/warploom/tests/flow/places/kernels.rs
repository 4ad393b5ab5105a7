//! The kernels that these topics share. Each shape of block is another compile, so most use 32 threads.

use warploom::cuda::{Code, ForeignKernel};
use warploom::prelude::*;
use warploom::{InOut, Output, Result};

/// Its result is wrong unless every thread of the launch waits for every other.
#[kernel]
pub fn rotate(t: Thread, x: &mut [u32], rounds: &u32) {
    for _ in 0..*rounds {
        let next = x[(t.rank() + 1) % t.size()];
        t.sync();
        x[t.rank()] = next;
        t.sync();
    }
}

/// One round of [`rotate`], with as much shared memory as it is given.
#[kernel]
pub fn rotate_through(t: Thread, x: &mut [u32], mut staged: Shared<[u32]>) {
    staged[t.block().rank()] = x[(t.rank() + 1) % t.size()];
    t.sync();
    x[t.rank()] = staged[t.block().rank()];
}

#[kernel]
pub fn visit(t: Thread, visits: &[Atomic<u32>]) {
    visits[t.rank()].fetch_add(1, Ordering::Relaxed);
}

#[kernel]
pub fn count_threads(_: Thread, threads: Reduce<u32, Sum>) {
    threads.push(1);
}

#[kernel]
pub fn add_neighbours(i: usize, from: &[u32], into: &mut [u32]) {
    into[i] = from[i - 1] + from[i + 1];
}

const SURVEY: &str = r#"
    extern "C" __global__ void survey(unsigned quorum, unsigned* arrived, unsigned* sms) {
        if (threadIdx.x != 0) return;
        unsigned sm;
        asm volatile("mov.u32 %0, %%smid;" : "=r"(sm));
        sms[blockIdx.x] = sm;
        atomicAdd(arrived, 1u);
        while (atomicAdd(arrived, 0u) < quorum) {}
    }
"#;

/// Each block notes its SM, and stays there until so many have arrived.
pub type Survey = ForeignKernel<(u32, InOut<u32>, Output<[u32]>)>;

pub fn survey(ctx: &Context) -> Result<Survey> {
    // SAFETY: it has these parameters.
    unsafe { ctx.load(Code::Cuda(SURVEY), "survey") }
}

/// Every GPU allows a block this much, and then holds only a few on an SM.
pub const MUCH_SHARED_MEMORY: usize = 48_000;
