//! The loop that runs an element kernel's body once for each of a thread's indices.
//!
//! The loop itself is the same for every lane of a warp, and the lanes' indices are consecutive
//! on the last axis. So accesses coalesce on a GPU, and are whole vectors on the CPU.

use warploom_ir::BinaryOp::{Add, Div, Min, Mul, Rem, Sub};
use warploom_ir::{CompareOp, Handle, Input, Label, Note, Op, Operand, Param, Type, WARP};

use super::lower::{Lowered, Lowering, Shown, message};
use super::value::Val;

/// The kind of index space that a kernel is built for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Space {
    pub axes: usize,
    pub origin: Origin,
}

/// Where the indices start.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Origin {
    Zero,
    /// The launch passes it, for each axis.
    Given,
    /// As for `Given`, and the launch then passes a `run` and a `stride`. On the outermost axis, the
    /// index at offset `k` is `origin + k / run * stride + k % run`.
    Dealt,
}

/// How the offsets on the outermost axis are spread out.
#[derive(Clone, Copy)]
enum Deal {
    Whole,
    ByLane(Runs),
    /// The lanes of a warp have consecutive offsets in one run.
    ByWarp(Runs),
}

/// The params of [`Origin::Dealt`]. A run is never empty.
#[derive(Clone, Copy)]
struct Runs {
    run: Operand,
    stride: Operand,
}

impl Lowering {
    /// Declares the params that [`Entry::Elements`](super::Entry::Elements) lists, and the loop.
    pub(super) fn for_each_index(
        &mut self,
        space: Space,
        body: impl Fn(&mut Self, Val) -> Lowered<()>,
    ) -> Lowered<()> {
        let most_rounds = self.param_handle("rounds", Type::U64);
        let rounds = Input::Param(most_rounds).into();
        let extent: Vec<_> = (0..space.axes)
            .map(|_| self.param("extent", Type::U64))
            .collect();
        let origin = (0..space.axes).map(|_| match space.origin {
            Origin::Zero => Operand::constant(0_usize),
            Origin::Given | Origin::Dealt => self.param("origin", Type::U64),
        });
        let origin: Vec<_> = origin.collect();
        let walk = |cx: &mut Self, deal: Deal| {
            let body = |cx: &mut Self, offsets: &[Operand]| {
                let mut offsets = offsets.to_vec();
                offsets[0] = cx.dealt(offsets[0], deal);
                let axes = origin.iter().zip(offsets);
                let index: Vec<_> = axes
                    .map(|(&start, n)| cx.offset(start, n, Operand::constant(1_usize)))
                    .collect();
                cx.culprit = describe(&index);
                cx.note(Note::Index, &index);
                match index[..] {
                    [only] => body(cx, only.into()),
                    _ => body(cx, Val::array(index.into_iter().map(Val::Scalar))),
                }
            };
            cx.breakable(|cx, done| {
                cx.builder.kernel.counted_loops.push((done, most_rounds));
                match extent[..] {
                    [len] => cx.walk_line(len, rounds, done, body),
                    _ => cx.walk_rows(&extent, most_rounds, done, body),
                }
            })
        };
        if space.origin != Origin::Dealt {
            return walk(self, Deal::Whole);
        }
        let [run, stride] = ["run", "stride"].map(|name| self.param(name, Type::U64));
        let runs = Runs { run, stride };
        if space.axes > 1 {
            return walk(self, Deal::ByLane(runs));
        }
        // The body is built twice, so that runs of whole warps are seen to be consecutive.
        let odd_lanes = self.binary(Rem, run, Operand::constant(WARP));
        let is_by_warp = self.compare(CompareOp::Eq, odd_lanes, Operand::constant(0_usize));
        self.branch(
            is_by_warp,
            |cx| walk(cx, Deal::ByWarp(runs)),
            |cx| walk(cx, Deal::ByLane(runs)),
        )
    }

    /// How far from the origin the index at offset `k` is, on the outermost axis.
    fn dealt(&mut self, k: Operand, deal: Deal) -> Operand {
        match deal {
            Deal::Whole => k,
            Deal::ByLane(Runs { run, stride }) => {
                let (earlier, within) = (self.binary(Div, k, run), self.binary(Rem, k, run));
                self.offset(within, earlier, stride)
            }
            Deal::ByWarp(runs) => {
                let first = self.binary(Sub, k, Input::Lane.into());
                let first = self.dealt(first, Deal::ByLane(runs));
                self.binary(Add, first, Input::Lane.into())
            }
        }
    }

    /// A block takes `rounds` consecutive runs of one index a thread.
    fn walk_line(
        &mut self,
        len: Operand,
        rounds: Operand,
        done: Handle<Label>,
        body: impl FnOnce(&mut Self, &[Operand]) -> Lowered<()>,
    ) -> Lowered<()> {
        let b = &mut self.builder;
        let run = Operand::constant(u64::from(b.kernel.block_size));
        let span = b.binary(Mul, rounds, run);
        let start = b.binary(Mul, Input::BlockRank.into(), span);
        let left = b.binary(Sub, len, start);
        let count = b.binary(Min, span, left);
        let end = b.binary(Add, start, count);
        let group = (Input::ThreadRank, run);
        self.walk_runs([start, end], group, len, done, |cx, index| {
            body(cx, &[index])
        })
    }

    /// Each row is cut into runs of one index a lane, and a warp takes `rounds` consecutive runs.
    /// It divides once to find the first, and then counts rows like an odometer. The loop along a
    /// row is of its own, so that what depends on the row alone can be taken out of it.
    fn walk_rows(
        &mut self,
        extent: &[Operand],
        most_rounds: Handle<Param>,
        done: Handle<Label>,
        body: impl FnOnce(&mut Self, &[Operand]) -> Lowered<()>,
    ) -> Lowered<()> {
        let [zero, one, lanes] = [0, 1, WARP].map(Operand::constant);
        let (b, rounds) = (&mut self.builder, Input::Param(most_rounds).into());
        let (&width, wheels) = extent.split_last().expect("it has several axes");
        let last_column = b.binary(Sub, width, one);
        let last_run = b.binary(Div, last_column, lanes);
        let runs = b.binary(Add, last_run, one);

        let warps = Operand::constant(b.kernel.warps());
        let earlier_warps = b.binary(Mul, Input::BlockRank.into(), warps);
        let warp = b.binary(Add, earlier_warps, Input::Warp.into());
        let mut rest = b.binary(Mul, warp, rounds);
        // No divisor is zero, because an empty extent is never launched.
        let mut digits = Vec::new();
        for &wheel in [&runs].into_iter().chain(wheels[1..].iter().rev()) {
            let digit = b.binary(Rem, rest, wheel);
            digits.insert(0, b.declare("digit", digit));
            rest = b.binary(Div, rest, wheel);
        }
        digits.insert(0, b.declare("digit", rest));
        let first_run = digits.pop().expect("it has several axes");
        let rounds_left = b.declare("rounds_left", rounds);

        self.repeat(|cx| {
            let b = &mut cx.builder;
            let row: Vec<_> = digits.iter().map(|&digit| b.read(digit)).collect();
            let (first, left) = (b.read(first_run), b.read(rounds_left));
            for (less, more) in [(zero, left), (row[0], wheels[0])] {
                let goes_on = b.compare(CompareOp::Lt, less, more);
                b.break_unless(goes_on, done);
            }
            let left_in_row = b.binary(Sub, runs, first);
            let count = b.binary(Min, left, left_in_row);
            let end = b.binary(Add, first, count);
            let range = [first, end].map(|run| b.binary(Mul, run, lanes));
            cx.breakable(|cx, row_done| {
                cx.builder
                    .kernel
                    .counted_loops
                    .push((row_done, most_rounds));
                cx.walk_runs(
                    range,
                    (Input::Lane, lanes),
                    width,
                    row_done,
                    |cx, column| body(cx, &[&row[..], &[column]].concat()),
                )
            })?;

            let (b, mut carry) = (&mut cx.builder, one);
            for axis in (0..row.len()).rev() {
                let mut next = b.binary(Add, row[axis], carry);
                if axis > 0 {
                    let wraps = b.compare(CompareOp::Eq, next, wheels[axis]);
                    next = b.select(wraps, zero, next);
                    carry = b.cast(Type::U64, wraps);
                }
                b.push(Op::Assign(digits[axis], next));
            }
            let left = b.binary(Sub, left, count);
            b.push(Op::Assign(rounds_left, left));
            b.push(Op::Assign(first_run, zero));
            Ok(())
        })
    }

    /// A group of `run` threads takes `start..end` a run at a time, each at its `rank`, up to `len`.
    fn walk_runs(
        &mut self,
        [start, end]: [Operand; 2],
        (rank, run): (Input, Operand),
        len: Operand,
        done: Handle<Label>,
        body: impl FnOnce(&mut Self, Operand) -> Lowered<()>,
    ) -> Lowered<()> {
        let position = self.builder.declare("position", start);
        self.repeat(|cx| {
            let b = &mut cx.builder;
            let at = b.read(position);
            let more = b.compare(CompareOp::Lt, at, end);
            b.break_unless(more, done);
            let index = b.binary(Add, at, rank.into());
            let inside = b.compare(CompareOp::Lt, index, len);

            cx.when(inside, |cx| body(cx, index))?;
            let next = cx.builder.binary(Add, at, run);
            cx.builder.push(Op::Assign(position, next));
            Ok(())
        })
    }
}

fn describe(index: &[Operand]) -> Vec<Shown> {
    if let [only] = *index {
        return message![", in the thread for index ", only];
    }
    let mut shown = message![", in the thread for index [", index[0]];
    shown.extend(index[1..].iter().flat_map(|&axis| message![", ", axis]));
    shown.push("]".into());
    shown
}
