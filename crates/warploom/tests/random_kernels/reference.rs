//! Runs a kernel as it was generated, with no pass and no analysis. Each statement runs for a
//! whole block before the next, so a barrier needs to do nothing.

use std::collections::HashMap;

use warploom_ir::{
    Address, Block, Constant, Expr, Handle, Input, Label, Local, Memory, Op, Operand, Type, Value,
    WARP, eval,
};

use crate::generate::Case;

/// The buffers after the launch, or `None` if a check failed.
pub fn run(case: &Case) -> Option<Vec<Vec<u64>>> {
    let size = case.kernel.block_size as usize;
    let mut machine = Machine {
        case,
        buffers: case.buffers.clone(),
        shared: vec![0; size],
        block: 0,
        threads: vec![Thread::default(); size],
    };
    for block in 0..case.blocks {
        machine.block = block;
        machine.run(&case.kernel.body, (0..size).collect())?;
    }
    Some(machine.buffers)
}

#[derive(Clone, Default)]
struct Thread {
    values: HashMap<Handle<Value>, Constant>,
    locals: HashMap<Handle<Local>, Constant>,
    breaking_to: Option<Handle<Label>>,
}

struct Machine<'c> {
    case: &'c Case,
    buffers: Vec<Vec<u64>>,
    shared: Vec<u64>,
    block: u64,
    threads: Vec<Thread>,
}

impl Machine<'_> {
    /// Returns the threads that reach the end of `block`.
    fn run(&mut self, block: &Block, mut active: Vec<usize>) -> Option<Vec<usize>> {
        for stmt in block {
            match &stmt.op {
                Op::If(condition, then, otherwise) => {
                    let holds = |&t: &usize| self.get(t, *condition).bits() == 1;
                    let (yes, no) = active.into_iter().partition(holds);
                    active = [self.run(then, yes)?, self.run(otherwise, no)?].concat();
                }
                Op::Scope(label, body) => {
                    active = self.run(body, active)?;
                    for (t, thread) in self.threads.iter_mut().enumerate() {
                        active.extend(thread.breaking_to.take_if(|to| to == label).map(|_| t));
                    }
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
        Some(active)
    }

    fn step(&mut self, t: usize, op: &Op, active: &[usize]) -> Option<()> {
        match *op {
            Op::Let(value, ref expr) => {
                let result = self.evaluate(t, expr, active);
                self.threads[t].values.insert(value, result);
            }
            Op::Declare(local, value) | Op::Assign(local, value) => {
                let value = self.get(t, value);
                self.threads[t].locals.insert(local, value);
            }
            Op::Store(address, value, _) => *self.element(t, address) = self.get(t, value).bits(),
            Op::Check { holds, .. } if self.get(t, holds).bits() == 0 => return None,
            _ => {}
        }
        Some(())
    }

    fn evaluate(&mut self, t: usize, expr: &Expr, active: &[usize]) -> Constant {
        match *expr {
            Expr::Read(local) => self.threads[t].locals[&local],
            Expr::Load(address, _) => (*self.element(t, address)).into(),
            // The generator only adds, and never uses the result.
            Expr::Atomic { address, value, .. } => {
                *self.element(t, address) += self.get(t, value).bits();
                Constant::zero(Type::U64)
            }
            Expr::Shuffle { value, lane } => {
                let lane = self.get(t, lane).bits() as usize;
                let source = t / WARP * WARP + lane;
                self.get(
                    if lane < WARP && active.contains(&source) {
                        source
                    } else {
                        t
                    },
                    value,
                )
            }
            _ => eval::fold(&expr.map(|operand| self.get(t, operand).into())).unwrap(),
        }
    }

    fn element(&mut self, t: usize, Address { memory, index, .. }: Address) -> &mut u64 {
        let index = self.get(t, index).bits() as usize;
        match memory {
            Memory::Buffer(buffer) => &mut self.buffers[buffer.index()][index],
            _ => &mut self.shared[index],
        }
    }

    fn get(&self, t: usize, operand: Operand) -> Constant {
        match operand {
            Operand::Value(value) => self.threads[t].values[&value],
            Operand::Constant(constant) => constant,
            Operand::Input(Input::Param(param)) => self.case.params[param.index()].into(),
            Operand::Input(Input::Len(buffer)) => self.buffers[buffer.index()].len().into(),
            Operand::Input(Input::ThreadRank) => t.into(),
            Operand::Input(Input::Lane) => (t % WARP).into(),
            Operand::Input(Input::Warp) => (t / WARP).into(),
            Operand::Input(Input::BlockRank) => self.block.into(),
            Operand::Input(Input::BlockCount) => self.case.blocks.into(),
        }
    }
}
