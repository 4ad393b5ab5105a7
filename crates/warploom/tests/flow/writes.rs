//! `set`, `fill`, `write` and `copy_from` are tasks like any other.

use warploom::Result;
use warploom::prelude::*;

use crate::cases::Case;
use crate::checks::{assert_invalid, assert_moved};
use crate::kernels::{add_each, add_scalar};
use crate::waiting::Gate;

fn each_returns_at_once_and_runs_in_its_turn(case: &Case) -> Result<()> {
    let ctx = case.context();
    let (x, by, log) = (ctx.data(vec![0; 2]), ctx.scalar(0), ctx.data(vec![0; 2]));
    let gate = Gate::holding(&ctx, (x.in_out(), by.in_out()))?;
    by.set(1)?;
    ctx.parallel_for(2, add_scalar(&by, &log))?;
    by.set(9)?;
    x.fill(10)?;
    ctx.parallel_for(2, add_each(&x, &log))?;
    x.write(vec![100, 200])?;
    ctx.parallel_for(2, add_each(&x, &log))?;
    x.copy_from(&log)?;
    log.fill(0)?;
    gate.open();
    assert_eq!((x.to_vec()?, by.get()?), (vec![111, 211], 9));
    Ok(())
}

fn fills_and_copies_stay_on_the_device(case: &Case) -> Result<()> {
    let ctx = case.context();
    let (x, y) = (ctx.data(vec![1_u32; 100]), ctx.data(vec![2; 100]));
    ctx.fill(&x, 3)?;
    ctx.copy(&x, &y)?;
    assert_moved(case, &ctx, [0, 0]);
    assert_eq!(y.to_vec()?, [3; 100]);
    Ok(())
}

fn a_tile_is_written_row_by_row(case: &Case) -> Result<()> {
    let matrix = case.context().empty::<Array<u32, 2>>([3, 3])?;
    matrix.fill(0)?;
    matrix.part([1..3, 1..3])?.write(vec![1, 2, 3, 4])?;
    matrix
        .part([0..2, 0..1])?
        .copy_from(&matrix.part([1..3, 2..3])?)?;
    assert_eq!(matrix.to_vec()?, [2, 0, 0, 4, 1, 2, 0, 3, 4]);
    Ok(())
}

fn data_larger_than_the_limit_can_be_filled_written_and_copied(case: &Case) -> Result<()> {
    let ctx = case.limited_to(100);
    let (x, y) = (ctx.empty::<[u32]>(1000)?, ctx.empty(1000)?);
    x.fill(1)?;
    ctx.parallel_for(10, add_each(&x.part(..10)?, &x.part(990..)?))?;
    y.copy_from(&x)?;
    x.write(vec![7; 1000])?;
    assert_eq!(y.to_vec()?, [&[1; 990][..], &[2; 10]].concat());
    assert_eq!(x.to_vec()?, [7; 1000]);
    Ok(())
}

#[derive(Clone, Copy, Debug, Element, PartialEq)]
enum Cell {
    Empty,
    Wall(bool),
    Heat(f32),
}

fn any_element_can_be_written(case: &Case) -> Result<()> {
    let ctx = case.context();
    let (cells, wide) = (ctx.empty::<[Cell]>(4)?, ctx.empty::<[u64; 600]>(())?);
    cells.fill(Cell::Heat(0.5))?;
    cells
        .part(..2)?
        .write(vec![Cell::Empty, Cell::Wall(true)])?;
    cells.at(3)?.copy_from(&cells.at(1)?)?;
    let expected = [
        Cell::Empty,
        Cell::Wall(true),
        Cell::Heat(0.5),
        Cell::Wall(true),
    ];
    assert_eq!(cells.to_vec()?, expected);
    // Too large for a kernel's parameters.
    wide.set([3; 600])?;
    assert_eq!(wide.get()?, [3; 600]);
    Ok(())
}

fn a_write_that_does_not_fit_changes_nothing(case: &Case) -> Result<()> {
    let ctx = case.context();
    let x = ctx.data(vec![1; 6]).named("x");
    assert_invalid(
        x.write(vec![0; 5]),
        "cannot write 5 elements through a handle of size 6 to `x`",
    );
    assert_invalid(
        x.copy_from(&ctx.data(vec![0; 7])),
        "cannot copy data of shape [7] to data of shape [6]",
    );
    assert_invalid(
        (x.reshape([2, 3])?).copy_from(&ctx.data(vec![0; 6]).reshape([3, 2])?),
        "cannot copy data of shape [3, 2] to data of shape [2, 3]",
    );
    assert_invalid(
        x.copy_from(&x),
        "cannot run `copy`: `from` and `into` are the same data, and `into` is written; pass \
         different data, or write a task that takes it once",
    );
    assert_invalid(
        x.copy_from(&case.context().data(vec![0; 6])),
        "cannot run `copy`: `from` is data from another context; make it with the context that \
         runs the task",
    );
    assert_eq!(x.to_vec()?, [1; 6]);
    Ok(())
}

run!(everywhere:
    each_returns_at_once_and_runs_in_its_turn,
    fills_and_copies_stay_on_the_device,
    a_tile_is_written_row_by_row,
    data_larger_than_the_limit_can_be_filled_written_and_copied,
    any_element_can_be_written,
);
run!([cpu_stream]: a_write_that_does_not_fit_changes_nothing);
