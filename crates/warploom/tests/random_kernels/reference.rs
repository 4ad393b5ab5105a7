//! Runs a kernel as it was generated, with no pass and no analysis. Each statement runs for the
//! whole grid before the next, so a barrier needs to do nothing. A critical section runs for one
//! thread at a time, so its lock is always free.

use warploom_ir::{
    Address, Block, Constant, Expr, Handle, Input, Label, Memory, Op, Operand, Type, WARP, eval,
};

use crate::generate::Case;

/// The site of the first check that failed, and the bits that it shows.
pub type Fault = (usize, Vec<u64>);

/// The buffers after the launch.
pub fn run(case: &Case) -> Result<Vec<Vec<u64>>, Fault> {
    let (kernel, unset) = (&case.kernel, Constant::from(false));
    let thread = Thread {
        values: vec![unset; kernel.values.len()],
        locals: vec![unset; kernel.locals.len()],
        private: (kernel
            .private
            .items()
            .iter()
            .map(|array| vec![0; array.bytes()]))
        .collect(),
        breaking_to: None,
    };
    let shared = kernel.shared.items().iter();
    let shared = shared.map(|array| vec![0; array.bytes(&case.params)]);
    let mut machine = Machine {
        case,
        buffers: case.buffers.clone(),
        shared: vec![shared.collect(); case.blocks as usize],
        tables: (kernel
            .tables
            .items()
            .iter()
            .map(|table| table.bytes.clone()))
        .collect(),
        threads: vec![thread; kernel.block_size as usize * case.blocks as usize],
    };
    machine.run(&kernel.body, (0..machine.threads.len()).collect())?;
    Ok(machine.buffers)
}

#[derive(Clone)]
struct Thread {
    values: Vec<Constant>,
    locals: Vec<Constant>,
    private: Vec<Vec<u8>>,
    breaking_to: Option<Handle<Label>>,
}

struct Machine<'c> {
    case: &'c Case,
    buffers: Vec<Vec<u64>>,
    /// Each block's arrays.
    shared: Vec<Vec<Vec<u8>>>,
    tables: Vec<Vec<u8>>,
    threads: Vec<Thread>,
}

impl Machine<'_> {
    fn block_of(&self, t: usize) -> usize {
        t / self.case.kernel.block_size as usize
    }

    fn rank_in_block(&self, t: usize) -> usize {
        t % self.case.kernel.block_size as usize
    }

    fn lane_of(&self, t: usize) -> usize {
        self.rank_in_block(t) % WARP
    }

    /// The active threads of a thread's warp.
    fn warp_of(&self, t: usize, active: &[usize]) -> impl Iterator<Item = usize> {
        let first_lane = |t| t - self.lane_of(t);
        (active.iter().copied()).filter(move |&other| first_lane(other) == first_lane(t))
    }

    /// Returns the threads that reach the end of `block`.
    fn run(&mut self, block: &Block, mut active: Vec<usize>) -> Result<Vec<usize>, Fault> {
        for stmt in block {
            match &stmt.op {
                _ if active.is_empty() => break,
                Op::If(condition, then, otherwise) => {
                    let holds = |&t: &usize| self.get(t, *condition).bits() == 1;
                    let (yes, no) = active.into_iter().partition(holds);
                    active = [self.run(then, yes)?, self.run(otherwise, no)?].concat();
                }
                Op::Scope(label, body) if self.case.critical.contains(label) => {
                    for &t in &active {
                        self.run(body, vec![t])?;
                    }
                }
                Op::Scope(label, body) => {
                    let mut left = self.run(body, active.clone())?;
                    let mut broke =
                        |&t: &usize| self.threads[t].breaking_to.take_if(|to| to == label);
                    left.extend(active.into_iter().filter(|t| broke(t).is_some()));
                    active = left;
                }
                Op::Loop(body) => {
                    while !active.is_empty() {
                        active = self.run(body, active)?;
                    }
                }
                Op::Break(label) => {
                    for t in active.drain(..) {
                        self.threads[t].breaking_to = Some(*label);
                    }
                }
                Op::Return => active.clear(),
                op => active.iter().try_for_each(|&t| self.step(t, op, &active))?,
            }
        }
        Ok(active)
    }

    fn step(&mut self, t: usize, op: &Op, active: &[usize]) -> Result<(), Fault> {
        match *op {
            Op::Let(value, ref expr) => {
                self.threads[t].values[value.index()] = self.evaluate(t, expr, active);
            }
            Op::Declare(local, value) | Op::Assign(local, value) => {
                self.threads[t].locals[local.index()] = self.get(t, value);
            }
            Op::Store(address, value, _) => self.store(t, address, self.get(t, value)),
            Op::Check {
                holds,
                site,
                ref values,
            } if self.get(t, holds).bits() == 0 => {
                let shown = values.iter().map(|&value| self.get(t, value).bits());
                return Err((site.index(), shown.collect()));
            }
            _ => {}
        }
        Ok(())
    }

    fn evaluate(&mut self, t: usize, expr: &Expr, active: &[usize]) -> Constant {
        match *expr {
            Expr::Read(local) => self.threads[t].locals[local.index()],
            Expr::Load(address, _) => self.load(t, address),
            Expr::Atomic {
                op, address, value, ..
            } => {
                let (old, value) = (self.load(t, address), self.get(t, value));
                let combine = |op| eval::fold(&Expr::Binary(op, old.into(), value.into())).unwrap();
                self.store(t, address, op.binary().map_or(value, combine));
                old
            }
            Expr::CompareExchange {
                address,
                expected,
                new,
                ..
            } => {
                let old = self.load(t, address);
                if old == self.get(t, expected) {
                    self.store(t, address, self.get(t, new));
                }
                old
            }
            Expr::Shuffle { value, lane } => {
                let lane = self.get(t, lane).bits() as usize;
                let source = self
                    .warp_of(t, active)
                    .find(|&other| self.lane_of(other) == lane);
                self.get(source.unwrap_or(t), value)
            }
            Expr::Ballot(holds) => {
                let vote = |other| (self.get(other, holds).bits() as u32) << self.lane_of(other);
                self.warp_of(t, active).map(vote).sum::<u32>().into()
            }
            _ => eval::fold(&expr.map(|operand| self.get(t, operand).into())).unwrap(),
        }
    }

    fn load(&mut self, t: usize, address: Address) -> Constant {
        let mut word = [0; 8];
        word[..address.ty.size()].copy_from_slice(self.bytes(t, address));
        match address.ty {
            Type::Bool => (word[0] != 0).into(),
            ty => Constant::from_bits(ty, u64::from_le_bytes(word)),
        }
    }

    fn store(&mut self, t: usize, address: Address, value: Constant) {
        let word = value.bits().to_le_bytes();
        self.bytes(t, address)
            .copy_from_slice(&word[..address.ty.size()]);
    }

    fn bytes(&mut self, t: usize, Address { memory, ty, index }: Address) -> &mut [u8] {
        let offset = self.get(t, index).bits() as usize * ty.size();
        let block = self.block_of(t);
        let array: &mut [u8] = match memory {
            Memory::Buffer(buffer) => bytemuck::cast_slice_mut(&mut self.buffers[buffer.index()]),
            Memory::Shared(array) => &mut self.shared[block][array.index()],
            Memory::Private(array) => &mut self.threads[t].private[array.index()],
            Memory::Table(table) => &mut self.tables[table.index()],
        };
        &mut array[offset..][..ty.size()]
    }

    fn get(&self, t: usize, operand: Operand) -> Constant {
        match operand {
            Operand::Value(value) => self.threads[t].values[value.index()],
            Operand::Constant(constant) => constant,
            Operand::Input(Input::Param(param)) => Constant::from_bits(
                self.case.kernel.params[param].ty,
                self.case.params[param.index()],
            ),
            Operand::Input(Input::ThreadRank) => self.rank_in_block(t).into(),
            Operand::Input(Input::Lane) => self.lane_of(t).into(),
            Operand::Input(Input::Warp) => (self.rank_in_block(t) / WARP).into(),
            Operand::Input(Input::BlockRank) => self.block_of(t).into(),
            Operand::Input(Input::Len(buffer)) => {
                let element = self.case.kernel.buffers[buffer].element;
                (8 * self.buffers[buffer.index()].len() / element.size()).into()
            }
            Operand::Input(input) => unreachable!("the generator does not use {input:?}"),
        }
    }
}
