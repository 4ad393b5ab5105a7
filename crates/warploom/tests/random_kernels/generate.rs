//! Makes race-free kernels out of control flow, arithmetic, memory, barriers and shuffles.
//!
//! Floats are never multiplied, ordered or taken apart, since fusing, the sign of a zero and the
//! bits of a NaN are free to differ from the unoptimised kernel's.

use fastrand::Rng;
use warploom_ir::BinaryOp::{self, Add, And, Div, Mul, Or, Rem, Sub};
use warploom_ir::{
    Access, Address, AtomicOp, Buffer, Builder, CompareOp, Constant, Expr, FaultSite, Handle,
    Input, Kernel, Label, Local, Memory, MemoryOrder, Op, Operand, Param, SharedArray, Type,
    UnaryOp,
};

const TABLE_LEN: u64 = 4096;
const NUMBERS: [Type; 9] = {
    use Type::{F32, F64, I8, I32, I64, U8, U32, U64};
    [U64, U64, U32, I32, I64, U8, I8, F32, F64]
};

/// A kernel and its arguments. Every buffer holds `U64`s.
pub struct Case {
    pub kernel: Kernel,
    pub blocks: u64,
    pub params: Vec<u64>,
    pub buffers: Vec<Vec<u64>>,
}

pub fn case(seed: u64) -> Case {
    let mut rng = Rng::with_seed(seed);
    let block_size = rng.choice([1, 7, 32, 32, 45, 64, 64, 96]).unwrap();
    let mut b = Builder::new("random", block_size);
    let mut buffer = |access| {
        let (name, element) = ("buffer".to_owned(), Type::U64.into());
        Memory::Buffer(b.kernel.buffers.push(Buffer {
            name,
            element,
            access,
        }))
    };
    let [table, out, tally] = [Access::Read, Access::ReadWrite, Access::ReadWrite].map(&mut buffer);
    let (element, len) = (Type::U64.into(), block_size as usize);
    let shared = Memory::Shared(b.kernel.shared.push(SharedArray {
        element,
        len: warploom_ir::SharedLen::Fixed(len),
    }));
    let (name, ty) = ("param".to_owned(), Type::U64);
    let param = Input::Param(b.kernel.params.push(Param { name, ty }));
    let first = b.binary(Mul, Input::BlockRank.into(), word(block_size.into()));
    let rank = b.binary(Add, first, Input::ThreadRank.into());
    b.push(Op::Store(at(shared, Input::ThreadRank.into()), rank, None));
    b.push(Op::Barrier);

    let inputs = [
        param,
        Input::Lane,
        Input::ThreadRank,
        Input::Warp,
        Input::BlockRank,
    ];
    let mut generator = Generator {
        b,
        rng: rng.fork(),
        arrays: [table, out, tally, shared],
        rank,
        param: param.into(),
        scope: Scope {
            values: inputs
                .map(Operand::from)
                .into_iter()
                .chain([rank])
                .collect(),
            locals: Vec::new(),
            counters: Vec::new(),
            labels: Vec::new(),
            depth: 0,
            together: true,
        },
    };
    for _ in 0..3 {
        generator.declare();
    }
    generator.statements(14);

    let (blocks, table) = (3, (0..TABLE_LEN).map(|_| rng.u64(..) >> rng.u32(..64)));
    Case {
        kernel: generator.b.kernel,
        blocks,
        buffers: vec![table.collect(), vec![0; blocks as usize * len], vec![0; 4]],
        params: vec![rng.u64(..70)],
    }
}

fn word(value: u64) -> Operand {
    Operand::constant(value)
}

fn at(memory: Memory, index: Operand) -> Address {
    Address {
        memory,
        ty: Type::U64,
        index,
    }
}

#[derive(Clone)]
struct Scope {
    values: Vec<Operand>,
    locals: Vec<Handle<Local>>,
    /// Locals that only ever step by a constant, so that control flow alone makes them vary.
    counters: Vec<Handle<Local>>,
    /// The scopes that a thread may leave without missing a barrier.
    labels: Vec<Handle<Label>>,
    depth: u32,
    /// Whether all the block's remaining threads are here, so that there may be a barrier.
    together: bool,
}

struct Generator {
    b: Builder,
    rng: Rng,
    arrays: [Memory; 4],
    rank: Operand,
    param: Operand,
    scope: Scope,
}

impl Generator {
    fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.rng.usize(..options.len())]
    }

    fn number(&mut self, ty: Type) -> Operand {
        let source = match self.rng.u8(..10) {
            0 => word(self.pick(&[0, 1, 2, 5, 16, 31, 32, 40, 250, !0, !20, 1 << 31])),
            1..4 => {
                let local = self.pick(&self.scope.locals.clone());
                self.b.read(local)
            }
            4 => {
                let counter = self.pick(&self.scope.counters.clone());
                self.b.read(counter)
            }
            5..7 => self.pick(&self.scope.values.clone()[self.scope.values.len() - 3..]),
            _ => self.pick(&self.scope.values.clone()),
        };
        self.b.cast(ty, source)
    }

    fn condition(&mut self) -> Operand {
        let ty = self.pick(&NUMBERS);
        let (mut a, mut b) = (self.number(ty), self.number(ty));
        if ty.is_int() && self.rng.bool() {
            a = self.b.binary(And, a, Constant::from_bits(ty, 3).into());
            b = Constant::from_bits(ty, self.rng.u64(..3)).into();
        } else if ty.is_int() && self.rng.bool() {
            // A strided value that may wrap within a warp.
            let (edge, back) = (Constant::int_max(ty).bits(), self.rng.u64(..40));
            let lane = self.b.cast(ty, Input::Lane.into());
            a = self
                .b
                .binary(Add, lane, Constant::from_bits(ty, edge - back).into());
            b = self.b.cast(ty, self.param);
        }
        let op = self.pick(&[CompareOp::Lt, CompareOp::Lt, CompareOp::Le, CompareOp::Ne]);
        let holds = self.b.compare(op, a, b);
        match self.rng.u8(..8) {
            0 => self.b.unary(UnaryOp::Not, holds),
            1 | 2 => {
                let (op, other) = (self.pick(&[And, Or]), self.condition());
                self.b.binary(op, holds, other)
            }
            _ => holds,
        }
    }

    fn check(&mut self, holds: Operand) {
        let (location, message) = (Default::default(), warploom_ir::Message(Vec::new()));
        let site = self
            .b
            .kernel
            .fault_sites
            .push(FaultSite { location, message });
        let values = Vec::new();
        self.b.push(Op::Check {
            holds,
            site,
            values,
        });
    }

    fn expression(&mut self) -> Operand {
        use BinaryOp::{Max, Min, Shl, Shr, Xor};
        let ty = self.pick(&NUMBERS);
        let (a, b) = (self.number(ty), self.number(ty));
        let expr = match self.rng.u8(..12) {
            0 => Expr::Select(self.condition(), a, b),
            1 => Expr::Shuffle {
                value: a,
                lane: self.source_lane(),
            },
            2 | 3 => Expr::Load(at(self.arrays[0], self.table_index()), None),
            4 if ty.is_float() => Expr::Fma(a, b, self.number(ty)),
            _ if ty.is_float() => Expr::Binary(self.pick(&[Add, Sub, Div]), a, b),
            4 => Expr::Unary(self.pick(&[UnaryOp::Neg, UnaryOp::LeadingZeros]), a),
            5 => {
                let small = self.b.binary(And, b, Constant::from_bits(ty, 0x3E).into());
                let odd = self.b.binary(Or, small, Constant::from_bits(ty, 1).into());
                Expr::Binary(self.pick(&[Div, Rem]), a, odd)
            }
            6..9 => Expr::Binary(self.pick(&[Add, Sub]), a, b),
            _ => Expr::Binary(self.pick(&[Mul, Mul, Xor, And, Min, Max, Shl, Shr]), a, b),
        };
        self.b.compute(expr)
    }

    fn source_lane(&mut self) -> Operand {
        let any = self.number(Type::U32);
        let small = self.b.binary(Rem, any, Operand::constant(37_u32));
        let (own, op) = (
            self.b.cast(Type::U32, Input::Lane.into()),
            self.pick(&[Add, Sub, Mul]),
        );
        if self.rng.bool() {
            small
        } else {
            self.b.binary(op, own, small)
        }
    }

    /// Often strided, and then now and again out of range.
    fn table_index(&mut self) -> Operand {
        let any = self.number(Type::U64);
        let mut index = self.b.binary(Rem, any, word(TABLE_LEN / 2));
        if self.rng.bool() {
            let stride = self.pick(&[1, 1, 1, 1, 2, 3, 9]);
            let step = self.b.binary(Mul, self.rank, word(stride));
            index = self.b.binary(Add, index, step);
        }
        let inside = self.b.compare(CompareOp::Lt, index, word(TABLE_LEN));
        self.check(inside);
        index
    }

    fn declare(&mut self) {
        let (ty, first) = (self.pick(&NUMBERS), self.pick(&self.scope.values.clone()));
        let first = self.b.cast(ty, first);
        self.scope.locals.push(self.b.declare("local", first));
        let start = self.pick(&[self.param, self.rank]);
        self.scope.counters.push(self.b.declare("steps", start));
    }

    fn step_counter(&mut self) {
        let counter = self.pick(&self.scope.counters.clone());
        let old = self.b.read(counter);
        let new = self.b.binary(Add, old, word(3));
        self.b.push(Op::Assign(counter, new));
    }

    fn nested(&mut self, together: bool, build: impl FnOnce(&mut Self)) -> warploom_ir::Block {
        let (outer, enclosing) = (self.scope.clone(), self.b.open());
        self.scope.depth += 1;
        self.scope.together &= together;
        build(self);
        self.scope = outer;
        self.b.close(enclosing)
    }

    /// Some statements, and then something that shows in the output.
    fn statements(&mut self, most: u32) {
        for _ in 0..self.rng.u32(most / 2..=most) {
            self.statement();
        }
        self.record();
    }

    fn record(&mut self) {
        let (own, any) = (at(self.arrays[1], self.rank), self.number(Type::U64));
        let counter = self.pick(&self.scope.counters.clone());
        let steps = self.b.read(counter);
        let value = self.b.binary(Add, any, steps);
        let old = self.b.compute(Expr::Load(own, None));
        let shifted = self.b.binary(Mul, old, word(0x9E37_79B9));
        let new = self.b.binary(Add, shifted, value);
        self.b.push(Op::Store(own, new, None));
    }

    fn statement(&mut self) {
        let may_nest = self.scope.depth < 4;
        match self.rng.u8(..20) {
            0 => self.declare(),
            1..5 => {
                let (local, value) = (self.pick(&self.scope.locals.clone()), self.expression());
                let value = self.b.cast(self.b.kernel.locals[local].ty, value);
                self.b.push(Op::Assign(local, value));
            }
            5 => self.record(),
            16 => self.step_counter(),
            6..9 if may_nest => self.branch(),
            9 | 10 if may_nest => self.repeat(),
            11 | 12 => self.jump(),
            13 | 14 if self.scope.together => self.exchange(),
            15 => {
                let (address, value) = (at(self.arrays[2], word(self.rng.u64(..4))), self.rank);
                let (op, order) = (AtomicOp::Add, MemoryOrder::Relaxed.into());
                self.b.compute(Expr::Atomic {
                    op,
                    address,
                    value,
                    order,
                });
            }
            _ => {
                let value = self.expression();
                self.scope.values.push(value);
            }
        }
    }

    /// A number below 4 that is the same for the whole block.
    fn common_count(&mut self) -> Operand {
        let sum = self.b.binary(Add, self.param, Input::BlockRank.into());
        self.b.binary(And, sum, word(3))
    }

    fn branch(&mut self) {
        let together = self.rng.u8(..4) == 0;
        let condition = if together {
            let count = self.common_count();
            self.b.compare(CompareOp::Lt, count, word(2))
        } else {
            self.condition()
        };
        let then = self.nested(together, |g| g.statements(4));
        let has_else = self.rng.bool();
        let otherwise = self.nested(together, |g| {
            if has_else {
                g.statements(3)
            }
        });
        self.b.push(Op::If(condition, then, otherwise));
    }

    fn repeat(&mut self) {
        let together = self.scope.together && self.rng.bool();
        let rounds = if together {
            self.common_count()
        } else {
            let any = self.number(Type::U64);
            self.b.binary(Rem, any, word(5))
        };
        let (exit, next) = (self.b.label(), self.b.label());
        let counter = self.b.declare("counter", word(0));
        let round = self.nested(together, |g| {
            let done = g.b.read(counter);
            let more = g.b.compare(CompareOp::Lt, done, rounds);
            g.b.break_unless(more, exit);
            let body = g.nested(true, |g| {
                g.scope.depth -= 1;
                g.scope.values.push(done);
                g.scope
                    .labels
                    .extend([exit, next].into_iter().filter(|_| !together));
                g.statements(5);
            });
            g.b.push(Op::Scope(next, body));
            let done = g.b.binary(Add, done, word(1));
            g.b.push(Op::Assign(counter, done));
        });
        let scope = self.b.block(|b| b.push(Op::Loop(round)));
        self.b.push(Op::Scope(exit, scope));
    }

    fn jump(&mut self) {
        let jump = match self.rng.choice(&self.scope.labels) {
            Some(&label) if self.rng.u8(..8) > 0 => Op::Break(label),
            _ if self.rng.u8(..3) == 0 => Op::Return,
            _ => return,
        };
        let condition = self.condition();
        let mut arms = [self.b.block(|b| b.push(jump)), Vec::new()];
        self.rng.shuffle(&mut arms);
        let [then, otherwise] = arms;
        self.b.push(Op::If(condition, then, otherwise));
    }

    /// Each thread writes its own slot of shared memory, and then reads any.
    fn exchange(&mut self) {
        let (shared, value) = (self.arrays[3], self.number(Type::U64));
        self.b
            .push(Op::Store(at(shared, Input::ThreadRank.into()), value, None));
        self.b.push(Op::Barrier);
        let (any, size) = (self.number(Type::U64), self.b.kernel.block_size);
        let index = self.b.binary(Rem, any, word(size.into()));
        self.scope
            .values
            .push(self.b.compute(Expr::Load(at(shared, index), None)));
        self.b.push(Op::Barrier);
    }
}
