//! Programs with waves, whose `steer` follows a plan that the test gives.

use warploom_hal::{Capability, Device, Launch, View};
use warploom_ir::{
    Access, AtomicOp, BinaryOp, Builder, CompareOp, Expr, Input, Kernel, Memory, MemoryOrder, Op,
    Operand, Type, Waves,
};

use crate::build::{Build, THREAD, index};
use crate::harness::{Gpu, Loaded, lacks};

pub const BLOCK: Operand = Operand::Input(Input::BlockRank);

/// The word of the queue that counts the runs of `steer`.
const WAVE: u64 = 31;

/// The arguments of each member.
#[derive(Clone, Copy)]
pub struct Arguments {
    pub params: [Operand; 2],
    queue: Memory,
    /// The blocks of each child, wave by wave.
    plan: Memory,
    pub out: Memory,
}

fn member(name: &str, threads: u32) -> (Builder, Arguments) {
    let mut builder = Builder::new(name, threads);
    let arguments = Arguments {
        params: ["a", "b"].map(|name| builder.param(name, Type::U64)),
        plan: builder.buffer("plan", Type::U64, Access::Read),
        queue: builder.buffer("queue", Type::U64, Access::ReadWrite),
        out: builder.buffer("out", Type::U64, Access::ReadWrite),
    };
    (builder, arguments)
}

pub fn child(threads: u32, body: impl FnOnce(&mut Builder, Arguments)) -> Kernel {
    let (mut builder, mut arguments) = member("child", threads);
    arguments.queue = builder.buffer("queue", Type::U64, Access::Read);
    body(&mut builder, arguments);
    builder.finish()
}

/// A program of these children. `code` is given the position of each other member, and adds to it:
/// `open` has by then emptied the queue, and `steer` is yet to choose.
pub fn nest(children: Vec<Kernel>, code: impl Fn(&mut Builder, Arguments, usize)) -> Kernel {
    let (mut open, arguments) = member("open", 1);
    open.store(arguments.queue, index(WAVE), index(0));
    code(&mut open, arguments, Waves::OPEN);

    // Its last thread chooses, long after the others have returned.
    let (mut steer, Arguments { queue, plan, .. }) = member("steer", 40);
    let idles = steer.compare(CompareOp::Lt, THREAD, index(39));
    steer.when(idles, |steer| steer.push(Op::Return));
    steer.count_to(index(9), |steer, _| {
        steer.atomic_load(steer.at(queue, index(WAVE)), MemoryOrder::Relaxed);
    });
    code(&mut steer, arguments, Waves::STEER);
    let wave = steer.load(queue, index(WAVE));
    let next = steer.binary(BinaryOp::Add, wave, index(1));
    steer.store(queue, index(WAVE), next);
    let first = steer.binary(BinaryOp::Mul, wave, Operand::constant(children.len()));
    let more = steer.compare(CompareOp::Lt, first, steer.len(plan));
    steer.when(more, |steer| {
        steer.count_to(Operand::constant(children.len()), |steer, child| {
            let from = steer.binary(BinaryOp::Add, first, child);
            let to = steer.binary(BinaryOp::Add, child, Operand::constant(Waves::BLOCKS));
            let blocks = steer.load(plan, from);
            steer.store(queue, to, blocks);
        });
    });
    let more = steer.cast(Type::U64, more);
    steer.store(queue, Operand::constant(Waves::MORE), more);

    let ((mut root, _), Memory::Buffer(queue)) = (member("root", 3), queue) else {
        unreachable!("the queue is a buffer")
    };
    code(&mut root, arguments, 0);
    root.kernel.waves = Some(Box::new(Waves {
        queue,
        open: open.finish(),
        steer: steer.finish(),
        children,
    }));
    root.finish()
}

pub fn add(builder: &mut Builder, memory: Memory, index: Operand, value: Operand) {
    let (op, order) = (AtomicOp::Add, MemoryOrder::Relaxed.into());
    let address = builder.checked(memory, index);
    builder.compute(Expr::Atomic {
        op,
        address,
        value,
        order,
    });
}

/// The threads that do the work of each member of [`tally`].
const WORKERS: [u64; 5] = [3, 1, 1, 1, 35];
pub const ROOT_BLOCKS: u64 = 2;

/// With these params, no member of [`tally`] fails.
pub const SOUND: [u64; 2] = [u64::MAX; 2];

/// Has a thread fail if the params are its position and wave. If not it adds to its member's element
/// of `out` a number that tells its wave and block.
pub fn sign(builder: &mut Builder, arguments: Arguments, position: usize) {
    let position = Operand::constant(position);
    let wave = builder.load(arguments.queue, index(WAVE));
    let [is_other, is_apart] = [0, 1].map(|param| {
        builder.compare(
            CompareOp::Ne,
            arguments.params[param],
            [position, wave][param],
        )
    });
    let holds = builder.binary(BinaryOp::Or, is_other, is_apart);
    builder.check(holds, &[position, wave]);
    let [wave, block] = [wave, BLOCK].map(|from_0| builder.binary(BinaryOp::Add, from_0, index(1)));
    let signature = builder.binary(BinaryOp::Mul, wave, block);
    add(builder, arguments.out, position, signature);
}

/// The two children of [`tally`].
pub fn signers() -> Vec<Kernel> {
    let signer = |position: usize| {
        child(WORKERS[position] as u32, |builder, arguments| {
            sign(builder, arguments, position)
        })
    };
    vec![signer(3), signer(4)]
}

/// Each member [signs](sign) `out`.
pub fn tally() -> Kernel {
    nest(signers(), sign)
}

/// What [`tally`] adds to `out`.
pub fn tallied(plan: &[[u64; 2]]) -> Vec<u64> {
    let sum_to = |n: u64| n * (n + 1) / 2;
    let child = |n: usize| (2..).zip(plan).map(|(wave, of)| wave * sum_to(of[n])).sum();
    let steer = sum_to(plan.len() as u64 + 1);
    let each = [sum_to(ROOT_BLOCKS), 1, steer, child(0), child(1)];
    each.iter().zip(WORKERS).map(|(sum, n)| sum * n).collect()
}

/// The buffers of one launch.
pub struct Buffers {
    plan: View,
    queue: View,
    pub out: View,
}

impl Buffers {
    /// `out` has this many zeros, and the queue has junk that asks for waves.
    pub fn new(gpu: &Gpu, plan: &[u64], len: usize) -> Self {
        Self {
            plan: gpu.filled(plan),
            queue: gpu.filled(&[7u64; WAVE as usize + 1]),
            out: gpu.filled(&vec![0u64; len]),
        }
    }

    pub fn for_tally(gpu: &Gpu, plan: &[[u64; 2]]) -> Self {
        Self::new(gpu, plan.as_flattened(), WORKERS.len())
    }

    pub fn views(&self) -> [&View; 3] {
        [&self.plan, &self.queue, &self.out]
    }

    pub fn launch(&self, program: &Loaded, params: [u64; 2]) -> Launch {
        program.on(ROOT_BLOCKS, &params, &self.views())
    }
}

/// Opens a device that can run waves, and loads a program. With none, it still compiles that.
pub fn nesting(gpu: Option<Gpu>, kernel: &Kernel) -> Option<(Gpu, Loaded)> {
    if let Some(why) = gpu
        .as_ref()
        .and_then(|gpu| gpu.0.info().lack_of(Capability::DeviceLoops))
    {
        return lacks(why.to_owned());
    }
    Gpu::loading(gpu, [kernel]).map(|(gpu, [program])| (gpu, program))
}
