//! Runs statements for one warp.

use std::array::from_fn;
use std::sync::atomic::{Ordering, fence};

use warploom_ir::{Address, Block, Expr, Input, Kernel, Memory, Note, Op, Operand, WARP, eval};

use super::Interpreted;
use super::memory::{Array, Element};
use crate::engine::{Arguments, Lanes, Mask, Noter, Observer, Outcome, Report, lanes, truths};
use crate::frame::{Extent, Line};

pub(super) struct Warp<'a> {
    program: &'a Interpreted,
    kernel: &'a Kernel,
    arguments: &'a Arguments,
    pub frame: *mut Line,
    pub block_rank: u64,
    pub rank: usize,
    values: Vec<Lanes>,
    pub locals: Vec<Lanes>,
    /// The lanes that wait at the end of each scope.
    broken: Vec<Mask>,
    /// The lanes that have suspended, with the segment that they wait for.
    pub suspended: Vec<(usize, Mask)>,
}

impl<'a> Warp<'a> {
    /// # Safety
    ///
    /// `arguments` are the program's, and its buffers are live. Before the warp runs anything,
    /// its `frame` is set to one of the size that they give.
    pub unsafe fn new(program: &'a Interpreted, arguments: &'a Arguments) -> Self {
        let kernel = &program.resumable.kernel;
        Self {
            program,
            kernel,
            arguments,
            frame: std::ptr::null_mut(),
            block_rank: 0,
            rank: 0,
            values: vec![[0; WARP]; kernel.values.len()],
            locals: Vec::new(),
            broken: vec![0; kernel.labels.len()],
            suspended: Vec::new(),
        }
    }

    /// Runs `block` for the `active` lanes, and returns those that reach its end.
    pub fn block(&mut self, block: &Block, mut active: Mask) -> Outcome<Mask> {
        for stmt in block {
            if active == 0 {
                break;
            }
            active = self.statement(&stmt.op, active)?;
        }
        Ok(active)
    }

    fn statement(&mut self, op: &Op, active: Mask) -> Outcome<Mask> {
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
                    let report = self.report(site.index() as u64, lane, self.in_lane(values, lane));
                    return Err(Box::new(report));
                }
            }
            Op::Note(note, ref values) => self.note(note, values, active)?,
            Op::Print { .. } if self.observer().is_some_and(Observer::is_silent) => {}
            Op::Print { site, ref values } => {
                for lane in lanes(active) {
                    self.report(site.index() as u64, lane, self.in_lane(values, lane))
                        .print(&self.kernel.print_sites);
                }
            }
            Op::Fence(_) => fence(Ordering::SeqCst),
            // The active lanes are in step already.
            Op::WarpBarrier => {}
            Op::If(condition, ref then, ref otherwise) => {
                let taken = truths(&self.operand(condition));
                let after_then = self.block(then, active & taken)?;
                return Ok(after_then | self.block(otherwise, active & !taken)?);
            }
            Op::Scope(label, ref body) => {
                let fell_through = self.block(body, active)?;
                return Ok(fell_through | std::mem::take(&mut self.broken[label.index()]));
            }
            Op::Loop(ref body) => {
                let mut left = active;
                while left != 0 {
                    left = self.block(body, left)?;
                }
                return Ok(0);
            }
            Op::Break(label) => {
                self.broken[label.index()] |= active;
                return Ok(0);
            }
            Op::Return => return Ok(0),
            Op::Suspend(segment) => {
                self.suspended.push((segment, active));
                return Ok(0);
            }
            Op::Barrier(_) => unreachable!("the kernel has been cut at its barriers"),
        }
        Ok(active)
    }

    pub fn observer(&self) -> Option<&'a dyn Observer> {
        self.arguments.observer.as_deref()
    }

    fn note(&self, note: Note, operands: &[Operand], lanes: Mask) -> Outcome {
        let (Note::Probe(site), Some(observer)) = (note, self.observer()) else {
            return Ok(());
        };
        let (block, warp, get) = (self.block_rank, self.rank, |a| self.operand(a));
        let noter = Noter { block, warp, lanes };
        match *operands {
            [a] => observer.note(noter, site, &[get(a)]),
            _ => observer.note(
                noter,
                site,
                &Vec::from_iter(operands.iter().copied().map(get)),
            ),
        }
    }

    pub fn report(&self, site: u64, lane: usize, values: impl IntoIterator<Item = u64>) -> Report {
        Report::new(site, self.block_rank, self.rank * WARP + lane, values)
    }

    fn in_lane(&self, operands: &[Operand], lane: usize) -> impl Iterator<Item = u64> {
        operands.iter().map(move |&a| self.operand(a)[lane])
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
            Expr::Ballot(holds) => [(active & truths(&get(holds))).into(); WARP],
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
        let (array, mut index) = (self.array(address.memory), self.operand(address.index));
        if let Memory::Private(_) = address.memory {
            index = from_fn(|lane| index[lane].saturating_mul(WARP as u64) | lane as u64);
        }
        let mut results = [0; WARP];
        for lane in lanes(active) {
            // SAFETY: `new` was promised live arrays, and each is aligned for all that it holds.
            let element = unsafe { Element::new(array, address.ty, index[lane] as usize) };
            results[lane] = access(element, lane);
        }
        results
    }

    fn array(&self, memory: Memory) -> Array {
        let in_frame =
            |Extent { offset, bytes }| (self.frame.cast::<u8>().wrapping_add(offset), bytes);
        let (start, bytes) = match memory {
            Memory::Buffer(buffer) => {
                let span = self.arguments.buffers[buffer.index()];
                (span.start, span.len * self.kernel.element_of(memory).size())
            }
            Memory::Shared(array) => in_frame(self.arguments.shared[array.index()]),
            Memory::Private(array) => {
                let private = &self.program.private;
                let (first, bytes) = in_frame(private.arrays[&array]);
                (first.wrapping_add(self.rank * private.stride), bytes)
            }
            Memory::Table(table) => {
                let words = self.program.tables[table.index()].as_slice();
                (words.as_ptr().cast_mut().cast(), size_of_val(words))
            }
        };
        Array { start, bytes }
    }
}
