//! Shuffles in random control flow, against a model that runs a warp in lockstep.

use std::collections::HashMap;

use fastrand::Rng;
use warploom_ir::analysis::falls_through;
use warploom_ir::{
    Access, BinaryOp, Block, Builder, CompareOp, Constant, Expr, Handle, Input, Kernel, Label,
    Local, Memory, Op, Operand, Type, WARP, eval,
};

use crate::build::{Build, THREAD, at, index};
use crate::harness::Gpu;

/// Two warps, the second of them partial.
const THREADS: usize = 51;

#[derive(Clone, Copy, PartialEq)]
enum Barriers {
    /// Outside all control flow, where each thread that has not returned must come.
    Valid,
    Anywhere,
}

/// Builds a kernel in which each thread stirs a state with those of other lanes.
struct Generator {
    rng: Rng,
    barriers: Barriers,
    state: Handle<Local>,
    scopes: Vec<Handle<Label>>,
    out: Memory,
}

impl Generator {
    fn kernel(seed: u64, barriers: Barriers) -> Kernel {
        let mut builder = Builder::new("stir", THREADS as u32);
        let mut generator = Self {
            rng: Rng::with_seed(seed),
            barriers,
            state: builder.declare("state", THREAD),
            scopes: Vec::new(),
            out: builder.buffer("out", Type::U64, Access::ReadWrite),
        };
        generator.stir(&mut builder);
        for _ in 0..5 {
            generator.statement(&mut builder, 0);
        }
        builder.finish()
    }

    fn stir(&mut self, builder: &mut Builder) {
        let value = builder.read(self.state);
        // Some source lanes are beyond the warp.
        let lane = builder.binary(BinaryOp::Add, Input::Lane.into(), index(self.rng.u64(..36)));
        let lane = builder.binary(BinaryOp::Rem, lane, index(36));
        let lane = builder.cast(Type::U32, lane);
        let theirs = builder.compute(Expr::Shuffle { value, lane });
        let scaled = builder.binary(BinaryOp::Mul, value, index(0x9e37_79b9_7f4a_7c15));
        let sum = builder.binary(BinaryOp::Add, scaled, theirs);
        let state = builder.binary(BinaryOp::Or, sum, index(1));
        builder.push(Op::Assign(self.state, state));
        builder.push(Op::Store(at(self.out, THREAD), state, None));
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
            10 if depth == 0 || self.barriers == Barriers::Anywhere => builder.push(Op::Barrier),
            _ => self.stir(builder),
        }
    }

    fn counted_loop(&mut self, builder: &mut Builder, exit: Handle<Label>, depth: u32) {
        let rounds = builder.declare("rounds", index(0));
        let body = builder.block(|builder| {
            let done = builder.read(rounds);
            let more = builder.compare(CompareOp::Lt, done, index(3));
            builder.break_unless(more, exit);
            let done = builder.binary(BinaryOp::Add, done, index(1));
            builder.push(Op::Assign(rounds, done));
            let rest = self.block(builder, depth);
            assert!(falls_through(&rest), "every jump has a condition");
            builder.kernel.body.extend(rest);
        });
        builder.push(Op::Loop(body));
    }
}

/// One warp, with an explicit set of active lanes.
struct Model<'a> {
    warp: usize,
    values: HashMap<(usize, usize), Constant>,
    locals: HashMap<(usize, usize), Constant>,
    waiting: HashMap<Handle<Label>, Vec<usize>>,
    out: &'a mut [u64],
}

impl Model<'_> {
    fn run(kernel: &Kernel) -> Vec<u64> {
        let mut out = vec![0; THREADS];
        for (warp, out) in out.chunks_mut(WARP).enumerate() {
            let lanes = (0..out.len()).collect();
            let (values, locals, waiting) = Default::default();
            Model {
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
            Operand::Input(Input::Lane) => lane.into(),
            Operand::Input(Input::Warp) => self.warp.into(),
            Operand::Input(_) => (self.warp * WARP + lane).into(),
        }
    }

    fn evaluate(&self, expr: Expr, lane: usize, active: &[usize]) -> Constant {
        match expr {
            Expr::Read(local) => self.locals[&(local.index(), lane)],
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

fn run(kernel: &Kernel) -> Option<Vec<u64>> {
    let (gpu, [kernel]) = Gpu::with([kernel])?;
    let mut out = gpu.upload(&[0u64; THREADS]);
    gpu.launch(&kernel, 1, &[], &mut [&mut out]);
    Some(gpu.read(&out).unwrap())
}

fn match_the_model(seeds: std::ops::Range<u64>) {
    for seed in seeds {
        let kernel = Generator::kernel(seed, Barriers::Valid);
        if let Some(found) = run(&kernel) {
            assert_eq!(found, Model::run(&kernel), "with seed {seed}");
        }
    }
}

#[test]
fn random_control_flow_matches_the_model() {
    match_the_model(0..24);
}

#[test]
#[ignore = "takes minutes"]
fn much_more_random_control_flow_matches_the_model() {
    match_the_model(24..500);
}

#[test]
#[ignore = "the kernels are invalid on purpose, and meant for the emulator's deadlock check"]
fn mismatched_barriers_never_deadlock_with_a_ballot() {
    for seed in 0..200 {
        if let Some(found) = run(&Generator::kernel(seed, Barriers::Anywhere)) {
            assert!(!found.contains(&0), "with seed {seed}");
        }
    }
}

#[test]
fn lanes_may_break_out_and_end_while_the_rest_are_at_a_barrier() {
    let mut builder = Builder::new("leave_early", THREADS as u32);
    let out = builder.buffer("out", Type::U64, Access::ReadWrite);
    let kernel_end = builder.label();
    let body = builder.block(|builder| {
        let is_low = builder.compare(CompareOp::Lt, THREAD, index(20));
        let then = builder.block(|builder| builder.push(Op::Barrier));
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
        assert_eq!(found, Model::run(&kernel));
        assert_eq!(found[17..21], [18, 19, 19, 0]);
    }
}
