//! Runs statements for one warp.

use std::array::from_fn;
use std::sync::atomic::Ordering;

use warploom_ir::{Address, Block, Expr, Input, Kernel, Memory, Op, Operand, WARP, eval};

use super::memory::Element;
use crate::engine::{Arguments, Halt, Span};

/// A scalar in each lane. Inactive lanes hold anything.
pub(super) type Lanes = [u64; WARP];

/// A bit for each lane.
type Mask = u32;

pub(super) struct Warp<'a> {
    kernel: &'a Kernel,
    arguments: &'a Arguments,
    shared: Vec<Span>,
    pub block_rank: u64,
    pub rank: usize,
    values: Vec<Lanes>,
    pub locals: Vec<Lanes>,
    /// The lanes that wait at the end of each scope.
    broken: Vec<Mask>,
    /// The lanes that have suspended, with the segment that they wait for.
    pub suspended: Vec<(usize, Mask)>,
}

fn lanes(mut mask: Mask) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = mask.trailing_zeros() as usize;
        mask &= mask.wrapping_sub(1);
        (lane < WARP).then_some(lane)
    })
}

fn truths(condition: &Lanes) -> Mask {
    (0..WARP).fold(0, |mask, lane| mask | (condition[lane] as Mask & 1) << lane)
}

impl<'a> Warp<'a> {
    /// # Safety
    ///
    /// The spans of `arguments` and `shared` are the kernel's arrays, and outlive the warp.
    pub unsafe fn new(kernel: &'a Kernel, arguments: &'a Arguments, shared: Vec<Span>) -> Self {
        Self {
            kernel,
            arguments,
            shared,
            block_rank: 0,
            rank: 0,
            values: vec![[0; WARP]; kernel.values.len()],
            locals: Vec::new(),
            broken: vec![0; kernel.labels.len()],
            suspended: Vec::new(),
        }
    }

    /// Runs `block` for the `active` lanes, and returns those that reach its end.
    pub fn block(&mut self, block: &Block, mut active: Mask) -> Result<Mask, Halt> {
        for stmt in block {
            if active == 0 {
                break;
            }
            active = self.statement(&stmt.op, active)?;
        }
        Ok(active)
    }

    fn statement(&mut self, op: &Op, active: Mask) -> Result<Mask, Halt> {
        match *op {
            Op::Let(value, ref expr) => self.values[value.index()] = self.evaluate(expr, active),
            Op::Declare(local, value) | Op::Assign(local, value) => {
                let (new, old) = (self.operand(value), &mut self.locals[local.index()]);
                *old = from_fn(|l| if active >> l & 1 == 1 { new[l] } else { old[l] });
            }
            Op::Store(address, value, order) => {
                let value = self.operand(value);
                self.access(address, active, |element, lane| {
                    element.store(value[lane], order);
                    0
                });
            }
            Op::Check {
                holds,
                site,
                ref values,
            } => {
                let failing = active & !truths(&self.operand(holds));
                if let Some(lane) = lanes(failing).next() {
                    let values = values.iter().map(|&value| self.operand(value)[lane]);
                    let failure = self.failure(site.index() as u64, failing, values);
                    return Err(Halt::Failed(failure));
                }
            }
            Op::If(condition, ref then, ref otherwise) => {
                let taken = truths(&self.operand(condition));
                let after_then = self.block(then, active & taken)?;
                return Ok(after_then | self.block(otherwise, active & !taken)?);
            }
            Op::Scope(label, ref body) => {
                let fell_through = self.block(body, active)?;
                return Ok(fell_through | std::mem::take(&mut self.broken[label.index()]));
            }
            Op::Loop(ref body) => return self.repeat(body, active).map(|()| 0),
            Op::Break(label) => {
                self.broken[label.index()] |= active;
                return Ok(0);
            }
            Op::Return => return Ok(0),
            Op::Suspend(segment) => {
                self.suspended.push((segment, active));
                return Ok(0);
            }
            Op::Barrier => unreachable!("the kernel has been cut at its barriers"),
        }
        Ok(active)
    }

    fn repeat(&mut self, body: &Block, mut active: Mask) -> Result<(), Halt> {
        while active != 0 {
            // Only a loop with an atomic in it can be waiting for a block that has failed.
            if self.arguments.failed.load(Ordering::Relaxed)
                && warploom_ir::analysis::contains(body, |op| op.order().is_some())
            {
                return Err(Halt::Released);
            }
            active = self.block(body, active)?;
        }
        Ok(())
    }

    #[inline]
    fn operand(&self, operand: Operand) -> Lanes {
        let uniform = match operand {
            Operand::Value(value) => return self.values[value.index()],
            Operand::Input(Input::Lane) => return from_fn(|lane| lane as u64),
            Operand::Input(Input::ThreadRank) => {
                return from_fn(|lane| (self.rank * WARP + lane) as u64);
            }
            Operand::Constant(constant) => constant.bits(),
            Operand::Input(Input::Param(param)) => self.arguments.params[param.index()],
            Operand::Input(Input::Len(buffer)) => self.arguments.buffers[buffer.index()].len as u64,
            Operand::Input(Input::Warp) => self.rank as u64,
            Operand::Input(Input::BlockRank) => self.block_rank,
            Operand::Input(Input::BlockCount) => self.arguments.block_count,
        };
        [uniform; WARP]
    }

    fn evaluate(&self, expr: &Expr, active: Mask) -> Lanes {
        let (get, ty) = (|a| self.operand(a), |a| self.kernel.type_of(a));
        match *expr {
            Expr::Unary(op, a) => eval::unary(op, ty(a), &get(a)),
            Expr::Binary(op, a, b) => eval::binary(op, ty(a), &get(a), &get(b)),
            Expr::Compare(op, a, b) => eval::compare(op, ty(a), &get(a), &get(b)),
            Expr::Fma(a, b, c) => eval::fma(ty(a), &get(a), &get(b), &get(c)),
            Expr::Select(condition, a, b) => eval::select(&get(condition), &get(a), &get(b)),
            Expr::Cast(to, a) => eval::cast(ty(a), to, &get(a)),
            Expr::Bitcast(to, a) => eval::bitcast(to, &get(a)),
            Expr::Read(local) => self.locals[local.index()],
            Expr::Load(address, order) => self.access(address, active, |e, _| e.load(order)),
            Expr::Atomic {
                op, address, value, ..
            } => {
                let (ty, value) = (ty(value), get(value));
                self.access(address, active, |element, lane| {
                    let combine = |op, old| eval::binary(op, ty, &[old], &[value[lane]])[0];
                    element.update(|old| op.binary().map_or(value[lane], |op| combine(op, old)))
                })
            }
            Expr::CompareExchange {
                address,
                expected,
                new,
                ..
            } => {
                let (expected, new) = (get(expected), get(new));
                self.access(address, active, |element, lane| {
                    element.update(|old| {
                        if old == expected[lane] {
                            new[lane]
                        } else {
                            old
                        }
                    })
                })
            }
            Expr::Shuffle { value, lane } => {
                let (value, source) = (get(value), get(lane));
                let is_active = |lane: u64| lane < WARP as u64 && active >> lane & 1 == 1;
                from_fn(|own| {
                    value[if is_active(source[own]) {
                        source[own] as usize
                    } else {
                        own
                    }]
                })
            }
        }
    }

    /// Calls `access` on each active lane's element in turn, and collects the results.
    #[inline]
    fn access(
        &self,
        address: Address,
        active: Mask,
        access: impl Fn(Element, usize) -> u64,
    ) -> Lanes {
        let span = match address.memory {
            Memory::Buffer(buffer) => self.arguments.buffers[buffer.index()],
            Memory::Shared(array) => self.shared[array.index()],
        };
        let (ty, index) = (
            self.kernel.element_of(address.memory),
            self.operand(address.index),
        );
        let mut results = [0; WARP];
        for lane in lanes(active) {
            // SAFETY: `new` was promised that this span is live and holds elements of this type.
            let element = unsafe { Element::new(span, ty, index[lane] as usize) };
            results[lane] = access(element, lane);
        }
        results
    }
}
