//! Makes race-free kernels whose results do not depend on the order in which threads run.
//!
//! Each draws on only some of the [`Feature`]s, which makes those meet more often than they would
//! among all.

mod control;
mod memory;
mod numbers;
mod sharing;

use fastrand::Rng;
use warploom_hal::Capability;
use warploom_ir::BinaryOp::{Add, Mul, Xor};
use warploom_ir::{
    Access, Address, Block, Buffer, Builder, Element, Expr, Handle, Input, Kernel, Label, Local,
    Memory, Op, Operand, Param, Type,
};

use memory::Array;

const BLOCKS: u64 = 3;
const BLOCK_SIZES: [u32; 10] = [1, 7, 32, 32, 32, 33, 45, 64, 64, 96];

/// A kernel and its arguments.
pub struct Case {
    pub kernel: Kernel,
    pub blocks: u64,
    pub params: Vec<u64>,
    pub buffers: Vec<Vec<u64>>,
    /// The scopes in which a thread takes a lock, works and gives the lock back.
    pub critical: Vec<Handle<Label>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Feature {
    Floats,
    Halves,
    Shuffles,
    Ballots,
    Barriers,
    GridBarriers,
    WarpBarriers,
    Fences,
    Atomics,
    Locks,
    CheckedLoads,
    Records,
    PrivateArrays,
    Tables,
}

impl Feature {
    /// Each feature, and the percentage of kernels that may use it.
    const ODDS: [(Self, u8); 14] = [
        (Self::Floats, 30),
        (Self::Halves, 20),
        (Self::Shuffles, 40),
        (Self::Ballots, 40),
        (Self::Barriers, 20),
        (Self::GridBarriers, 15),
        (Self::WarpBarriers, 20),
        (Self::Fences, 20),
        (Self::Atomics, 25),
        (Self::Locks, 12),
        (Self::CheckedLoads, 30),
        (Self::Records, 25),
        (Self::PrivateArrays, 25),
        (Self::Tables, 25),
    ];
}

/// How big a run's kernels are. LLVM's time grows with a kernel's size.
#[derive(Clone, Copy)]
pub enum Sizes {
    MostlySmall,
    Large,
}

/// A kernel that needs nothing in `lacks`. With none, it may need anything.
pub fn case(seed: u64, sizes: Sizes, lacks: &[Capability]) -> Case {
    let mut rng = Rng::with_seed(seed);
    let fuel = match (sizes, rng.u8(..200)) {
        (Sizes::Large, _) | (_, 0) => rng.u32(12..48),
        (_, 1..16) => rng.u32(4..10),
        _ => rng.u32(1..4),
    };
    let mut generator = Generator::new(rng, lacks);
    generator.prepare_sharing();
    generator.declare();
    generator.statements(fuel);
    generator.record();
    Case {
        kernel: generator.b.kernel,
        blocks: BLOCKS,
        params: generator.params,
        buffers: generator.buffers,
        critical: generator.critical,
    }
}

fn word(value: u64) -> Operand {
    Operand::constant(value)
}

/// A word of an array.
fn at(memory: Memory, index: Operand) -> Address {
    let ty = Type::U64;
    Address { memory, ty, index }
}

/// Which threads are sure to be at a point.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Company {
    /// It may be alone, holding the lock with this number.
    Lock(usize),
    /// The warp's active lanes.
    Lanes,
    /// All the block's remaining threads, so there may be a barrier.
    Block,
    /// All the launch's remaining threads, so there may be a grid barrier.
    Grid,
}

#[derive(Clone, Copy)]
enum Unseen {
    Value(Operand),
    Local(Handle<Local>),
}

/// What is visible at a point.
#[derive(Clone)]
struct Scope {
    values: Vec<Operand>,
    locals: Vec<Handle<Local>>,
    /// Locals that only ever step by a constant, so that control flow alone makes them vary.
    counters: Vec<Handle<Local>>,
    private: Vec<Array>,
    /// The scopes that a thread may leave without missing a barrier or keeping a lock.
    labels: Vec<Handle<Label>>,
    /// What this block has made, and must show in the output by its end.
    unseen: Vec<Unseen>,
    depth: u32,
    company: Company,
}

struct Generator {
    b: Builder,
    rng: Rng,
    features: Vec<Feature>,
    lacks: Vec<Capability>,
    params: Vec<u64>,
    buffers: Vec<Vec<u64>>,
    critical: Vec<Handle<Label>>,
    /// The thread's rank in the launch.
    rank: Operand,
    /// A small number.
    param: Operand,
    /// The thread's own `U32` of output.
    own: Address,
    memory: memory::Arrays,
    sharing: sharing::Arrays,
    scope: Scope,
}

impl Generator {
    fn new(mut rng: Rng, lacks: &[Capability]) -> Self {
        let block_size = rng.choice(BLOCK_SIZES).unwrap();
        let mut b = Builder::new("random", block_size);
        let first = b.binary(Mul, Input::BlockRank.into(), word(block_size.into()));
        let rank = b.binary(Add, first, Input::ThreadRank.into());
        let features = Feature::ODDS
            .into_iter()
            .filter(|&(_, odds)| rng.u8(..100) < odds);
        let features = features.map(|(feature, _)| feature).collect();

        let (name, ty) = ("small".to_owned(), Type::U64);
        let param = Input::Param(b.kernel.params.push(Param { name, ty }));
        let out = Memory::Buffer(b.kernel.buffers.push(Buffer {
            name: "out".to_owned(),
            element: Type::U32.into(),
            access: Access::ReadWrite,
        }));
        let inputs = [
            param,
            Input::Warp,
            Input::BlockRank,
            Input::Lane,
            Input::ThreadRank,
        ];
        Self {
            b,
            features,
            lacks: lacks.to_vec(),
            params: vec![rng.u64(..70)],
            buffers: vec![vec![0; (BLOCKS as usize * block_size as usize).div_ceil(2)]],
            rng,
            critical: Vec::new(),
            rank,
            param: param.into(),
            own: Address {
                ty: Type::U32,
                ..at(out, rank)
            },
            memory: memory::Arrays::default(),
            sharing: sharing::Arrays::default(),
            scope: Scope {
                values: inputs
                    .map(Operand::from)
                    .into_iter()
                    .chain([rank])
                    .collect(),
                locals: Vec::new(),
                counters: Vec::new(),
                private: Vec::new(),
                labels: Vec::new(),
                unseen: Vec::new(),
                depth: 0,
                company: Company::Grid,
            },
        }
    }

    fn has(&self, feature: Feature) -> bool {
        self.features.contains(&feature)
    }

    fn lacks(&self, capability: Capability) -> bool {
        self.lacks.contains(&capability)
    }

    fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.rng.usize(..options.len())]
    }

    fn block_size(&self) -> u64 {
        self.b.kernel.block_size.into()
    }

    /// Words of every magnitude.
    fn noise(&mut self, len: u64) -> Vec<u64> {
        (0..len)
            .map(|_| self.rng.u64(..) >> self.rng.u32(..64))
            .collect()
    }

    fn buffer(&mut self, name: &str, element: Element, access: Access, words: Vec<u64>) -> Memory {
        self.buffers.push(words);
        let name = name.to_owned();
        Memory::Buffer(self.b.kernel.buffers.push(Buffer {
            name,
            element,
            access,
        }))
    }

    /// Statements, `fuel` of them in all, counting those inside others.
    fn statements(&mut self, mut fuel: u32) {
        while fuel > 0 {
            fuel -= self.statement(fuel - 1) + 1;
        }
    }

    /// Returns how much of `spare` has gone on statements inside this one.
    fn statement(&mut self, spare: u32) -> u32 {
        use Feature::*;
        let inner = self.rng.u32(spare.min(1)..=spare.min(2 + spare / 2));
        let (may_nest, company) = (inner > 0 && self.scope.depth < 4, self.scope.company);
        let nests: fn(&mut Self, u32) = loop {
            match self.rng.u8(..44) {
                0..6 if may_nest => break Self::branch,
                6..10 if may_nest => break Self::repeat,
                10..16 if self.may_lock() => break Self::critical_section,
                16 => self.declare(),
                17..20 => self.assign(),
                20 => self.step_counter(),
                21..24 if self.may_jump() => self.jump(),
                24..28 if self.has(Barriers) && company >= Company::Block => self.swap_in_block(),
                28 | 29 if self.has(WarpBarriers) && company >= Company::Lanes => {
                    self.swap_in_warp()
                }
                30 if self.has(Fences) => self.fence(),
                31..34 if self.has(Atomics) => self.atomic(),
                34 | 35 if self.has(Records) => self.store_field(),
                36 | 37 if self.has(PrivateArrays) => self.store_private(),
                38 | 39 => self.compute(),
                40..44 if self.has(GridBarriers) && company == Company::Grid => self.swap_in_grid(),
                _ => continue,
            }
            return 0;
        };
        nests(self, inner);
        inner
    }

    /// A block that ends by showing what it has made.
    fn nested(&mut self, company: Company, build: impl FnOnce(&mut Self)) -> Block {
        let (outer, enclosing) = (self.scope.clone(), self.b.open());
        self.scope.depth += 1;
        self.scope.company = self.scope.company.min(company);
        self.scope.unseen.clear();
        build(self);
        self.record();
        self.scope = outer;
        self.b.close(enclosing)
    }

    /// Makes a value available, and sees to it that the output depends on it.
    fn keep(&mut self, value: Operand) {
        self.scope.values.push(value);
        self.scope.unseen.push(Unseen::Value(value));
    }

    fn record(&mut self) {
        if self.scope.unseen.is_empty() {
            return;
        }
        let mut digest = self.b.compute(Expr::Load(self.own, None));
        for unseen in std::mem::take(&mut self.scope.unseen) {
            let value = match unseen {
                Unseen::Value(value) => value,
                Unseen::Local(local) => self.b.read(local),
            };
            let (bits, op) = (self.hash(value), self.pick(&[Add, Xor]));
            let stirred = self.b.binary(Mul, digest, Operand::constant(5_u32));
            digest = self.b.binary(op, stirred, bits);
        }
        self.b.push(Op::Store(self.own, digest, None));
    }
}
