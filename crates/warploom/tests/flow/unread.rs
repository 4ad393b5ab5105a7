//! An error that nobody has read is returned by `finish`, or else logged.

use std::iter;

use warploom::{ErrorKind, Result};

use crate::cases::Case;
use crate::checks::{assert_error, assert_fault, assert_like, fault};
use crate::child::output_of;
use crate::kernels::{add, fail};
use crate::waiting::block_on;

fn finish_returns_each_unread_error_once_and_the_oldest_first(case: &Case) -> Result<()> {
    let ctx = case.context();
    let data = [1, 2, 3, 4, 5].map(|code| ctx.data(vec![code]));
    for (code, x) in (1..).zip(&data) {
        ctx.parallel_for(1, fail(code, x))?;
        ctx.parallel_for(1, add(1, x))?;
    }
    assert_fault(data[3].to_vec(), 4);
    data[1].fill(0)?;
    drop(data);
    assert_fault(ctx.finish(), 1);
    assert_fault(block_on(ctx.finish_async()), 2);
    assert_fault(ctx.finish(), 3);
    assert_fault(ctx.finish(), 5);
    ctx.finish()?;
    block_on(ctx.finish_async())
}

fn a_future_that_is_dropped_has_read_nothing(case: &Case) -> Result<()> {
    let ctx = case.context();
    let x = ctx.data(vec![7]);
    ctx.parallel_for(1, fail(7, &x))?;
    drop(x.to_vec_async());
    assert_fault(ctx.finish(), 7);
    ctx.parallel_for(1, fail(8, &ctx.data(vec![8])))?;
    drop(ctx.finish_async());
    assert_fault(ctx.finish(), 8);
    Ok(())
}

fn a_flood_of_errors_is_counted(case: &Case) -> Result<()> {
    let ctx = case.context();
    for _ in 0..300 {
        ctx.parallel_for(1, fail(7, &ctx.data(vec![7])))?;
    }
    let mut errors: Vec<_> = iter::from_fn(|| ctx.finish().err()).collect();
    assert_error(
        errors.pop().map_or(Ok(()), Err),
        ErrorKind::Fault,
        "44 more tasks failed while 256 errors lay unread",
    );
    assert_eq!(errors.len(), 256);
    Ok(())
}

fn what_is_never_read_is_logged_when_the_last_handle_goes(case: &Case) -> Result<()> {
    let written = output_of(&[], || {
        let ctx = case.context();
        let [read, read_late, unread] = [1, 2, 3].map(|code| ctx.data(vec![code]));
        for (code, x) in (1..).zip([&read, &read_late, &unread]) {
            ctx.parallel_for(1, fail(code, x)).unwrap();
        }
        assert_fault(read.to_vec(), 1);
        drop(ctx);
        assert_fault(read_late.to_vec(), 2);
    });
    if let Some(written) = written {
        let lines = written.stderr.lines();
        let logged: Vec<_> = lines.filter(|line| line.contains("nobody read")).collect();
        assert_eq!(logged.len(), 1, "{}", written.stderr);
        assert_like(
            logged[0],
            &format!("warploom: warning: nobody read this error: {}", fault(3)),
        );
    }
    Ok(())
}

run!(everywhere:
    finish_returns_each_unread_error_once_and_the_oldest_first,
    a_future_that_is_dropped_has_read_nothing,
    a_flood_of_errors_is_counted,
    what_is_never_read_is_logged_when_the_last_handle_goes,
);
