//! Random loops whose indices come near each limit, with their checks hoisted and without.

use fastrand::Rng;
use warploom_ir::BinaryOp::{Add, Div, Mul, Rem, Shl, Sub, Xor};
use warploom_ir::analysis::{contains, walk};
use warploom_ir::{
    Access, Address, Buffer, Builder, CompareOp, Constant, Expr, FaultSite, Handle, Input, Kernel,
    Local, Memory, Message, Op, Operand, Param, Piece, Type, passes, validate,
};

use super::*;

const LEN: usize = 64;

struct Generator {
    rng: Rng,
    b: Builder,
    params: Vec<u64>,
    buffers: Vec<Vec<u64>>,
    sum: Handle<Local>,
}

impl Generator {
    /// A constant or a param.
    fn fixed(&mut self, ty: Type, choices: &[u64]) -> Operand {
        let constant = Constant::from_bits(ty, *self.rng.choice(choices).unwrap());
        if self.rng.bool() {
            return constant.into();
        }
        self.params.push(constant.bits());
        let name = "fixed".to_owned();
        Input::Param(self.b.kernel.params.push(Param { name, ty })).into()
    }

    fn buffer(&mut self, access: Access, len: usize) -> Handle<Buffer> {
        let words = (0..len).map(|_| self.rng.u64(..=LEN as u64 + 2));
        self.buffers.push(words.collect());
        let (name, element) = ("words".to_owned(), Type::U64.into());
        self.b.kernel.buffers.push(Buffer {
            name,
            element,
            access,
        })
    }

    fn check(&mut self, less: Operand, more: Operand) {
        let (location, message) = (self.b.location, Message(vec![Piece::Value(Type::U64); 2]));
        let site = self
            .b
            .kernel
            .fault_sites
            .push(FaultSite { location, message });
        let holds = self.b.compare(CompareOp::Lt, less, more);
        self.b.push(Op::Check {
            holds,
            site,
            values: vec![less, more],
        });
    }

    fn element(&mut self, buffer: Handle<Buffer>, index: Operand) -> Address {
        self.check(index, Input::Len(buffer).into());
        let (memory, ty) = (Memory::Buffer(buffer), Type::U64);
        Address { memory, ty, index }
    }

    fn load(&mut self, index: Operand) -> Operand {
        let len = *self
            .rng
            .choice(&[0, 9, 10, LEN, LEN, LEN, LEN, LEN])
            .unwrap();
        let buffer = self.buffer(Access::Read, len);
        let address = self.element(buffer, index);
        self.b.compute(Expr::Load(address, None))
    }

    /// Huge terms wrap round, so that an index can be in range at both ends of a loop and not between.
    fn index(&mut self, mut index: Operand) -> Operand {
        for _ in 0..self.rng.u8(..3) {
            let op = *self
                .rng
                .choice(&[Add, Add, Sub, Mul, Mul, Shl, Xor])
                .unwrap();
            let other = match self.rng.u8(..8) {
                0 => index,
                _ => self.fixed(
                    Type::U64,
                    &[0, 1, 1, 2, 3, 7, 55, 1 << 32, 1 << 63, u64::MAX],
                ),
            };
            let mut sides = [index, other];
            self.rng.shuffle(&mut sides);
            index = self.b.binary(op, sides[0], sides[1]);
        }
        index
    }

    fn statement(&mut self, at: Operand, out: Handle<Buffer>, exit: Handle<warploom_ir::Label>) {
        let (index, sum) = (self.index(at), self.b.read(self.sum));
        let term = match self.rng.u8(..12) {
            0 => {
                let address = self.element(out, index);
                return self.b.push(Op::Store(address, sum, None));
            }
            1 => {
                let limit = self.fixed(Type::U64, &[3, 9, 10, 50]);
                let condition = self.b.compare(CompareOp::Lt, index, limit);
                let enclosing = self.b.open();
                self.statement(at, out, exit);
                let then = self.b.close(enclosing);
                return self.b.push(Op::If(condition, then, Vec::new()));
            }
            2 => {
                let goes_on = self
                    .b
                    .compare(CompareOp::Lt, sum, Operand::constant(300_u64));
                return self.b.break_unless(goes_on, exit);
            }
            3 => {
                let divisor = self.load(index);
                self.check(Operand::constant(0_u64), divisor);
                self.b.binary(Div, sum, divisor)
            }
            4 => {
                let chased = self.b.binary(Rem, sum, Operand::constant(LEN + 1));
                self.load(chased)
            }
            5..8 => {
                let gathered = self.load(index);
                self.load(gathered)
            }
            _ => self.load(index),
        };
        let sum = self.b.binary(Add, sum, term);
        self.b.push(Op::Assign(self.sum, sum));
    }
}

fn case(seed: u64) -> Case {
    let (rng, mut b) = (Rng::with_seed(seed), Builder::new("counted", 1));
    let sum = b.declare("sum", Operand::constant(0_u64));
    let (params, buffers) = (Vec::new(), Vec::new());
    let mut g = Generator {
        rng,
        b,
        params,
        buffers,
        sum,
    };
    let (out, exit) = (g.buffer(Access::ReadWrite, LEN), g.b.label());

    let ty = *g.rng.choice(&[Type::U32, Type::U64]).unwrap();
    let (first, end) = (
        g.fixed(ty, &[0, 0, 1, 4, 11]),
        g.fixed(ty, &[0, 1, 3, 9, 10, 10, 11, 64]),
    );
    // The last counts down, until it wraps round to beyond the end.
    let step = g.fixed(ty, &[1, 1, 1, 2, 3, (1 << 32) + 1, u64::MAX]);
    if g.rng.bool() {
        let name = "rounds".to_owned();
        let rounds = g.b.kernel.params.push(Param {
            name,
            ty: Type::U64,
        });
        g.params.push(LEN as u64);
        g.b.kernel.counted_loops.push((exit, rounds));
    }
    let counter = g.b.declare("counter", first);
    let enclosing = g.b.open();
    let at = g.b.read(counter);
    let more = g.b.compare(CompareOp::Lt, at, end);
    g.b.break_unless(more, exit);
    let wide = g.b.cast(Type::U64, at);
    (0..g.rng.u8(1..4)).for_each(|_| g.statement(wide, out, exit));
    let next = g.b.binary(Add, at, step);
    g.b.push(Op::Assign(counter, next));
    let round = g.b.close(enclosing);
    let scope = g.b.block(|b| b.push(Op::Loop(round)));
    g.b.push(Op::Scope(exit, scope));

    let counter = g.b.read(counter);
    let results = [g.b.read(sum), g.b.cast(Type::U64, counter)];
    let ends = g.buffer(Access::ReadWrite, 2);
    for (index, result) in results.into_iter().enumerate() {
        let address = g.element(ends, Operand::constant(index));
        g.b.push(Op::Store(address, result, None));
    }
    Case {
        kernel: g.b.kernel,
        blocks: 1,
        params: g.params,
        buffers: g.buffers,
        critical: Vec::new(),
    }
}

fn hoisted(case: &Case) -> Kernel {
    let kernel = passes::hoist_checks(&optimised(case));
    validate(&kernel).unwrap();
    kernel
}

/// The round of the loop that comes before the original.
fn twin_of(kernel: &Kernel) -> Option<&[warploom_ir::Stmt]> {
    let mut loops = Vec::new();
    walk(&kernel.body, |op| {
        if let Op::Loop(round) = op {
            loops.push(&round[..]);
        }
    });
    (loops.len() == 2).then(|| loops[0])
}

#[test]
fn hoisting_keeps_each_result_and_fault() {
    // Of the kernels whose twin has no check left: those that end well, and those that fail.
    let outcomes = Mutex::new([0; 2]);
    for_each_seed(4000, |seed| {
        let case = case(seed);
        let (expected, kernel) = (reference::run(&case), hoisted(&case));
        let case = Case { kernel, ..case };
        assert_eq!(
            reference::run(&case),
            expected,
            "seed {seed}:\n{}",
            case.kernel
        );
        if twin_of(&case.kernel)
            .is_some_and(|twin| !contains(twin, |op| matches!(op, Op::Check { .. })))
        {
            outcomes.lock().unwrap()[usize::from(expected.is_err())] += 1;
        }
    });
    let outcomes = outcomes.into_inner().unwrap();
    assert!(
        outcomes
            .iter()
            .all(|&count| 20 * count > seeds(4000).count()),
        "{outcomes:?}"
    );
}

#[test]
fn cuda() {
    let device = match CudaDevice::open(0, &settings().cuda) {
        Ok(device) => device,
        Err(why) => return skip(Need::Cuda, why),
    };
    for_each_seed(24, |seed| {
        let case = case(seed);
        let found = run(&device, &optimised(&case), &case);
        assert_eq!(found, reference::run(&case).ok(), "seed {seed}");
    });
}
