//! Collectives in random control flow, against a model that runs a warp in lockstep.

use std::collections::HashMap;
use std::ops::Range;

use fastrand::Rng;
use warploom_hal::{Cause, Fault};
use warploom_ir::analysis::falls_through;
use warploom_ir::{
    Access, Address, BinaryOp, Block, Builder, CompareOp, Constant, Expr, Handle, Input, Kernel,
    Label, Local, Memory, MemoryOrder, Op, Operand, Type, WARP, eval,
};

use crate::build::{Build, THREAD, index};
use crate::harness::Gpu;

/// Two warps, the second of them partial.
pub const THREADS: usize = 51;

#[derive(Clone, Copy, PartialEq)]
pub enum Barriers {
    /// Outside all control flow, where each thread that has not returned must come.
    Valid,
    Anywhere,
}

/// Whether an atomic decides when loops end, so that the back end must take them for spins.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Loops {
    Plain,
    MayWait,
}

/// Builds a kernel in which each thread stirs a state with those of other lanes.
pub struct Generator {
    rng: Rng,
    barriers: Barriers,
    loops: Loops,
    state: Handle<Local>,
    scopes: Vec<Handle<Label>>,
    /// The thread's own element of the output.
    own: Address,
}

impl Generator {
    fn kernel(seed: u64, barriers: Barriers, loops: Loops) -> Kernel {
        let mut builder = Builder::new("stir", THREADS as u32);
        let out = builder.buffer("out", Type::U64, Access::ReadWrite);
        Self::fill(&mut builder, out, THREAD, seed, barriers, loops);
        builder.finish()
    }

    /// Adds the code, in which the state starts as `first`.
    pub fn fill(
        builder: &mut Builder,
        out: Memory,
        first: Operand,
        seed: u64,
        barriers: Barriers,
        loops: Loops,
    ) {
        let rank = builder.rank();
        let mut generator = Self {
            rng: Rng::with_seed(seed),
            barriers,
            loops,
            state: builder.declare("state", first),
            scopes: Vec::new(),
            own: builder.at(out, rank),
        };
        generator.stir(builder);
        for _ in 0..5 {
            generator.statement(builder, 0);
        }
    }

    fn stir(&mut self, builder: &mut Builder) {
        let value = builder.read(self.state);
        // Some source lanes are beyond the warp.
        let lane = builder.binary(BinaryOp::Add, Input::Lane.into(), index(self.rng.u64(..36)));
        let lane = builder.binary(BinaryOp::Rem, lane, index(36));
        let lane = builder.cast(Type::U32, lane);
        let theirs = if self.rng.u8(..3) == 0 {
            let vote = self.condition(builder, 2);
            let votes = builder.compute(Expr::Ballot(vote));
            builder.cast(Type::U64, votes)
        } else {
            builder.compute(Expr::Shuffle { value, lane })
        };
        let scaled = builder.binary(BinaryOp::Mul, value, index(0x9e37_79b9_7f4a_7c15));
        let sum = builder.binary(BinaryOp::Add, scaled, theirs);
        let state = builder.binary(BinaryOp::Or, sum, index(1));
        builder.push(Op::Assign(self.state, state));
        builder.push(Op::Store(self.own, state, None));
    }

    /// A condition that holds for about one lane in `odds`, or for whole warps.
    fn condition(&mut self, builder: &mut Builder, odds: u64) -> Operand {
        if self.rng.u8(..5) == 0 {
            return builder.compare(
                CompareOp::Eq,
                Input::Warp.into(),
                index(self.rng.u64(..odds)),
            );
        }
        let state = builder.read(self.state);
        let bits = builder.binary(BinaryOp::Shr, state, index(self.rng.u64(20..60)));
        let residue = builder.binary(BinaryOp::Rem, bits, index(odds));
        builder.compare(CompareOp::Eq, residue, index(0))
    }

    fn block(&mut self, builder: &mut Builder, depth: u32) -> Block {
        builder.block(|builder| {
            for _ in 0..self.rng.u8(..4) {
                self.statement(builder, depth + 1);
            }
        })
    }

    fn statement(&mut self, builder: &mut Builder, depth: u32) {
        let choice = self.rng.u8(if depth < 4 { 0..14 } else { 6..14 });
        match choice {
            0..3 => {
                let condition = self.condition(builder, 2);
                let [then, otherwise] = [(); 2].map(|()| self.block(builder, depth));
                builder.push(Op::If(condition, then, otherwise));
            }
            3..6 => {
                let label = builder.label();
                self.scopes.push(label);
                let body = match choice {
                    3 => builder.block(|builder| self.counted_loop(builder, label, depth)),
                    _ => self.block(builder, depth),
                };
                self.scopes.pop();
                builder.push(Op::Scope(label, body));
            }
            6..9 if !self.scopes.is_empty() => {
                let label = self.rng.choice(&self.scopes).copied().unwrap();
                let condition = self.condition(builder, 3);
                builder.when(condition, |builder| builder.push(Op::Break(label)));
            }
            9 => {
                let condition = self.condition(builder, 7);
                builder.when(condition, |builder| builder.push(Op::Return));
            }
            10 if depth == 0 || self.barriers == Barriers::Anywhere => {
                builder.push(Op::BLOCK_BARRIER)
            }
            11 if self.rng.bool() => builder.push(Op::WarpBarrier),
            _ => self.stir(builder),
        }
    }

    fn counted_loop(&mut self, builder: &mut Builder, exit: Handle<Label>, depth: u32) {
        let rounds = builder.declare("rounds", index(0));
        let body = builder.block(|builder| {
            let done = builder.read(rounds);
            let more = builder.compare(CompareOp::Lt, done, index(3));
            builder.break_unless(more, exit);
            let step = match self.loops {
                Loops::Plain => index(1),
                // Every state is odd, but only a run shows that.
                Loops::MayWait => {
                    let state = builder.atomic_load(self.own, MemoryOrder::Relaxed);
                    builder.binary(BinaryOp::And, state, index(1))
                }
            };
            let done = builder.binary(BinaryOp::Add, done, step);
            builder.push(Op::Assign(rounds, done));
            let rest = self.block(builder, depth);
            assert!(falls_through(&rest), "every jump has a condition");
            builder.kernel.body.extend(rest);
        });
        builder.push(Op::Loop(body));
    }
}

/// One warp, with an explicit set of active lanes.
pub struct Model<'a> {
    block: u64,
    warp: usize,
    values: HashMap<(usize, usize), Constant>,
    locals: HashMap<(usize, usize), Constant>,
    waiting: HashMap<Handle<Label>, Vec<usize>>,
    out: &'a mut [u64],
}

impl Model<'_> {
    pub fn run(kernel: &Kernel, block: u64) -> Vec<u64> {
        let mut out = vec![0; THREADS];
        for (warp, out) in out.chunks_mut(WARP).enumerate() {
            let lanes = (0..out.len()).collect();
            let (values, locals, waiting) = Default::default();
            Model {
                block,
                warp,
                values,
                locals,
                waiting,
                out,
            }
            .block(&kernel.body, lanes);
        }
        out
    }

    fn get(&self, operand: Operand, lane: usize) -> Constant {
        match operand {
            Operand::Value(value) => self.values[&(value.index(), lane)],
            Operand::Constant(constant) => constant,
            Operand::Input(Input::BlockRank) => self.block.into(),
            Operand::Input(Input::Lane) => lane.into(),
            Operand::Input(Input::Warp) => self.warp.into(),
            Operand::Input(_) => (self.warp * WARP + lane).into(),
        }
    }

    fn evaluate(&self, expr: Expr, lane: usize, active: &[usize]) -> Constant {
        match expr {
            Expr::Read(local) => self.locals[&(local.index(), lane)],
            Expr::Load(..) => self.out[lane].into(),
            Expr::Ballot(vote) => {
                let bit = |&lane: &usize| (self.get(vote, lane).bits() as u32) << lane;
                active.iter().map(bit).sum::<u32>().into()
            }
            Expr::Shuffle {
                value,
                lane: source,
            } => {
                let source = self.get(source, lane).bits() as usize;
                self.get(
                    value,
                    if active.contains(&source) {
                        source
                    } else {
                        lane
                    },
                )
            }
            _ => eval::fold(&expr.map(|operand| self.get(operand, lane).into())).unwrap(),
        }
    }

    /// Returns the lanes that reach the block's end.
    fn block(&mut self, block: &Block, mut active: Vec<usize>) -> Vec<usize> {
        for stmt in block {
            match stmt.op {
                Op::Let(value, expr) => {
                    for &lane in &active {
                        let result = self.evaluate(expr, lane, &active);
                        self.values.insert((value.index(), lane), result);
                    }
                }
                Op::Declare(local, value) | Op::Assign(local, value) => {
                    for &lane in &active {
                        self.locals
                            .insert((local.index(), lane), self.get(value, lane));
                    }
                }
                Op::Store(_, value, _) => {
                    for &lane in &active {
                        self.out[lane] = self.get(value, lane).bits();
                    }
                }
                Op::If(condition, ref then, ref otherwise) => {
                    let holds = |&lane: &usize| self.get(condition, lane).bits() != 0;
                    let (yes, no) = active.into_iter().partition(holds);
                    active = [self.block(then, yes), self.block(otherwise, no)].concat();
                }
                Op::Scope(label, ref body) => {
                    active = self.block(body, active);
                    active.extend(self.waiting.remove(&label).unwrap_or_default());
                }
                Op::Loop(ref body) => {
                    while !active.is_empty() {
                        active = self.block(body, active);
                    }
                }
                Op::Break(label) => self.waiting.entry(label).or_default().append(&mut active),
                Op::Return => active.clear(),
                _ => {}
            }
        }
        active
    }
}

fn run(kernel: &Kernel) -> Option<Result<Vec<u64>, Box<Fault>>> {
    let (gpu, [kernel]) = Gpu::with([kernel])?;
    let mut out = gpu.upload(&[0u64; THREADS]);
    gpu.launch(&kernel, 1, &[], &mut [&mut out]);
    Some(gpu.read(&out))
}

/// The kernels of these seeds. If their loops may wait, only those whose lanes hold meetings.
fn kernels(seeds: Range<u64>, barriers: Barriers, loops: Loops) -> Vec<(u64, Kernel)> {
    let kernels = seeds.map(|seed| (seed, Generator::kernel(seed, barriers, loops)));
    let holds_meetings = |kernel: &Kernel| warploom_cuda::source(kernel).contains("Rendezvous");
    let kernels: Vec<_> = kernels
        .filter(|(_, kernel)| loops == Loops::Plain || holds_meetings(kernel))
        .collect();
    assert!(kernels.len() >= 10);
    kernels
}

fn match_the_model(seeds: Range<u64>, loops: Loops) {
    for (seed, kernel) in kernels(seeds, Barriers::Valid, loops) {
        if let Some(found) = run(&kernel) {
            assert_eq!(
                found,
                Ok(Model::run(&kernel, 0)),
                "with seed {seed} and {loops:?} loops"
            );
        }
    }
}

#[test]
fn random_control_flow_matches_the_model() {
    match_the_model(0..24, Loops::Plain);
}

#[test]
fn random_control_flow_round_atomics_matches_the_model() {
    match_the_model(0..60, Loops::MayWait);
}

#[test]
#[ignore = "takes minutes"]
fn much_more_random_control_flow_matches_the_model() {
    match_the_model(24..300, Loops::Plain);
    match_the_model(60..700, Loops::MayWait);
}

#[test]
#[ignore = "takes minutes"]
fn mismatched_barriers_never_deadlock_with_a_collective() {
    for loops in [Loops::Plain, Loops::MayWait] {
        for (seed, kernel) in kernels(0..150, Barriers::Anywhere, loops) {
            match run(&kernel) {
                Some(Ok(found)) => assert!(!found.contains(&0), "with seed {seed}"),
                Some(Err(fault)) => assert_eq!(fault.cause, Cause::SplitBarrier),
                None => {}
            }
        }
    }
}

#[test]
fn a_warp_barrier_shows_the_writes_of_the_active_lanes() {
    let mut builder = Builder::new("swap", THREADS as u32);
    let out = builder.buffer("out", Type::U64, Access::ReadWrite);
    let slots = builder.shared(Type::U64, Operand::constant(THREADS));
    let returns = builder.compare(CompareOp::Le, index(48), THREAD);
    builder.when(returns, |builder| builder.push(Op::Return));
    let bit = builder.binary(BinaryOp::And, THREAD, index(2));
    let takes_part = builder.compare(CompareOp::Eq, bit, index(0));
    builder.when(takes_part, |builder| {
        builder.store(slots, THREAD, THREAD);
        builder.push(Op::WarpBarrier);
        let neighbour = builder.binary(BinaryOp::Xor, THREAD, index(1));
        let theirs = builder.load(slots, neighbour);
        builder.store(out, THREAD, theirs);
    });
    if let Some(found) = run(&builder.finish()) {
        let expected = |thread| {
            if thread < 48 && thread & 2 == 0 {
                thread ^ 1
            } else {
                0
            }
        };
        assert_eq!(found, Ok((0..THREADS as u64).map(expected).collect()));
    }
}

#[test]
fn lanes_may_break_out_and_end_while_the_rest_are_at_a_barrier() {
    let mut builder = Builder::new("leave_early", THREADS as u32);
    let out = builder.buffer("out", Type::U64, Access::ReadWrite);
    let kernel_end = builder.label();
    let body = builder.block(|builder| {
        let is_low = builder.compare(CompareOp::Lt, THREAD, index(20));
        let then = builder.block(|builder| builder.push(Op::BLOCK_BARRIER));
        let otherwise = builder.block(|builder| builder.break_unless(is_low, kernel_end));
        builder.push(Op::If(is_low, then, otherwise));
        let lane = builder.binary(BinaryOp::Add, THREAD, index(1));
        let lane = builder.cast(Type::U32, lane);
        let next = builder.compute(Expr::Shuffle {
            value: THREAD,
            lane,
        });
        builder.store(out, THREAD, next);
    });
    builder.push(Op::Scope(kernel_end, body));
    let kernel = builder.finish();
    if let Some(found) = run(&kernel) {
        let found = found.unwrap();
        assert_eq!(found, Model::run(&kernel, 0));
        assert_eq!(found[17..21], [18, 19, 19, 0]);
    }
}
