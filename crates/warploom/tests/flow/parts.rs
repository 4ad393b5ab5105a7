//! Parts of a datum are data too, and so are data with no elements.

use warploom::prelude::*;
use warploom::{ErrorKind, Result};

use crate::cases::Case;
use crate::checks::{assert_error, assert_fault, assert_invalid, assert_moved};
use crate::kernels::{add, add_each, append, double, fail, sum};
use crate::waiting::Gate;

fn parts_and_the_whole_are_ordered_where_they_overlap(case: &Case) -> Result<()> {
    let ctx = case.context();
    let x = ctx.data(vec![0; 6]);
    ctx.parallel_for(4, append(1, &x.part(..4)?))?;
    ctx.parallel_for(4, append(2, &x.part(2..)?))?;
    ctx.parallel_for(6, append(3, &x))?;
    ctx.parallel_for(2, append(4, &x.part(1..=4)?.part(2..)?))?;
    x.at(0)?.set(5)?;
    assert_eq!(x.to_vec()?, [5, 13, 123, 1234, 234, 23]);
    Ok(())
}

fn one_task_may_take_two_parts_that_do_not_overlap(case: &Case) -> Result<()> {
    let ctx = case.context();
    let x = ctx.data(vec![1, 2, 0, 0, 0]);
    ctx.parallel_for(2, double(&x.part(..2)?, &x.part(2..4)?))?;
    ctx.parallel_for(4, sum(&x.part(..4)?, &x.at(4)?))?;
    assert_eq!(x.to_vec()?, [1, 2, 2, 4, 9]);
    Ok(())
}

fn tiles_whose_rows_interleave_are_independent(case: &Case) -> Result<()> {
    let ctx = case.context();
    let matrix = ctx.data(vec![0_u32; 8]).reshape([2, 4])?;
    let (left, right) = (matrix.part([0..2, 0..2])?, matrix.part([0..2, 2..4])?);
    let gate = Gate::holding(&ctx, left.in_out())?;
    right.fill(7)?;
    assert_eq!(right.to_vec()?, [7; 4]);
    matrix.part([1..2, 1..3])?.fill(9)?;
    gate.open();
    assert_eq!(matrix.to_vec()?, [0, 0, 7, 7, 0, 9, 9, 7]);
    Ok(())
}

#[kernel]
fn label([z, y, x]: [usize; 3], brick: &mut Array<u32, 3>) {
    brick[[z, y, x]] += (100 * z + 10 * y + x) as u32;
}

fn a_brick_has_its_own_indices_and_the_strides_of_the_whole(case: &Case) -> Result<()> {
    let ctx = case.context();
    let volume = ctx.data(vec![1000; 27]).reshape([3, 3, 3])?;
    let brick = volume.part([1..3, 0..2, 1..3])?;
    assert_eq!((brick.shape(), brick.strides()), ([2; 3], [9, 3, 1]));
    ctx.parallel_for([2; 3], label(&brick))?;
    assert_eq!(
        brick.to_vec()?,
        [0, 1, 10, 11, 100, 101, 110, 111].map(|n| 1000 + n)
    );
    let last_plane = volume.part([2..3, 0..3, 0..3])?.flatten()?;
    assert_eq!(
        last_plane.to_vec()?,
        [0, 100, 101, 0, 110, 111, 0, 0, 0].map(|n| 1000 + n)
    );
    assert_moved(case, &ctx, [32, 32]);

    assert_eq!(brick.at([1, 0, 1])?.get()?, 1101);
    brick.at([0, 1, 0])?.set(7)?;
    assert_eq!(volume.at([1, 1, 1])?.get()?, 7);
    Ok(())
}

fn a_kernel_cannot_reach_past_its_part(case: &Case) -> Result<()> {
    let ctx = case.context();
    let x = ctx.data(vec![1; 4]);
    ctx.parallel_for(3, add(1, &x.part(..2)?))?;
    let message = x.to_vec().unwrap_err().to_string();
    let problem = "index 2 is out of range for `x` (length 2), in the thread for index 2";
    assert!(message.ends_with(problem), "{message}");
    assert_eq!(x.part(2..)?.to_vec()?, [1, 1]);
    Ok(())
}

fn a_spoilt_part_is_mended_piece_by_piece(case: &Case) -> Result<()> {
    let ctx = case.context();
    let x = ctx.data(vec![7; 4]);
    ctx.parallel_for(1, fail(7, &x.part(1..3)?))?;
    x.at(1)?.set(1)?;
    assert_eq!(x.part(..2)?.to_vec()?, [7, 1]);
    assert_fault(x.to_vec(), 7);
    x.at(2)?.set(2)?;
    assert_eq!(x.to_vec()?, [7, 1, 2, 7]);
    Ok(())
}

fn empty_data_and_empty_parts_go_wherever_data_does(case: &Case) -> Result<()> {
    let ctx = case.context();
    let (whole, y, total) = (ctx.data(vec![1, 2]), ctx.data(vec![5]), ctx.scalar(9));
    let gate = Gate::holding(&ctx, whole.in_out())?;
    for nothing in [
        ctx.data(vec![]),
        ctx.empty(0)?,
        whole.part(1..1)?,
        whole.part(2..)?,
    ] {
        assert_eq!((nothing.len(), nothing.to_vec()?), (0, vec![]));
        nothing.fill(3)?;
        nothing.write(vec![])?;
        nothing.copy_from(&ctx.data(vec![]))?;
        ctx.host_task(nothing.in_out(), |nothing| assert!(nothing.is_empty()))?;
        ctx.parallel_for(0, sum(&nothing, &total))?;
        assert_eq!((nothing.to_vec()?, total.get()?), (vec![], 0));
        ctx.parallel_for(1, add_each(&nothing, &y))?;
        assert_eq!(y.to_vec().unwrap_err().kind(), ErrorKind::Fault);
        y.fill(5)?;
    }
    let no_columns = whole.reshape([2, 1])?.part([0..2, 1..1])?;
    no_columns.fill(3)?;
    assert_eq!((no_columns.shape(), no_columns.to_vec()?), ([2, 0], vec![]));
    gate.open();
    assert_eq!(whole.to_vec()?, [1, 2]);
    ctx.finish()
}

fn a_part_that_does_not_exist_is_refused(case: &Case) -> Result<()> {
    let ctx = case.context();
    let x = ctx.data(vec![0; 6]).named("x");
    let matrix = x.reshape([2, 3])?;
    let beyond = |part, size| format!("{part} is out of range for a handle of size {size} to `x`");
    assert_invalid(x.part(4..7), &beyond("4..7", "6"));
    assert_invalid(x.part(x.len()..2), &beyond("6..2", "6"));
    assert_invalid(
        x.part(..=usize::MAX),
        &beyond("0..18446744073709551615", "6"),
    );
    assert_invalid(x.part(..2)?.at(2), &beyond("2", "2"));
    assert_invalid(matrix.at([0, 3]), &beyond("[0, 3]", "[2, 3]"));
    assert_invalid(matrix.part([0..1, 2..4]), &beyond("[0..1, 2..4]", "[2, 3]"));
    assert_invalid(
        x.reshape([4, 2]),
        "cannot see 6 elements as an array of shape [4, 2]",
    );
    assert_invalid(
        matrix.part([0..2, 0..2])?.flatten(),
        "cannot see a [2, 2] part of `x` as a slice, since its rows are not adjacent",
    );
    assert_invalid(
        ctx.parallel_for(3, double(&x.part(..3)?, &x.part(2..)?)),
        "cannot run `double`: `from` and `into` overlap, and `into` is written; pass different \
         data, or write a task that takes it once",
    );
    assert_error(
        ctx.empty::<Array<u32, 2>>([1 << 31; 2]),
        ErrorKind::OutOfMemory,
        "cannot make data of shape [2147483648, 2147483648]: that is 2^63 bytes or more",
    );
    Ok(())
}

run!(everywhere:
    parts_and_the_whole_are_ordered_where_they_overlap,
    one_task_may_take_two_parts_that_do_not_overlap,
    tiles_whose_rows_interleave_are_independent,
    a_brick_has_its_own_indices_and_the_strides_of_the_whole,
    a_kernel_cannot_reach_past_its_part,
    a_spoilt_part_is_mended_piece_by_piece,
    empty_data_and_empty_parts_go_wherever_data_does,
);
run!([cpu_stream]: a_part_that_does_not_exist_is_refused);
