//! Reading back: by copy, in a closure, and as a future.

use std::panic::{self, AssertUnwindSafe};
use std::thread;

use warploom::{Context, Data, Error, ErrorKind, Pending, Recording, Result};

use crate::cases::Case;
use crate::checks::{assert_error, assert_fault, assert_invalid};
use crate::kernels::{add, fail, sum};
use crate::waiting::{Gate, block_on, is_pending};

const _: () = {
    const fn may_be_shared<T: Send + Sync>() {}
    may_be_shared::<(Context, Data<[u32]>, Recording, Pending<u32>, Error)>();
};

fn a_read_waits_for_its_writer_and_for_nothing_else(case: &Case) -> Result<()> {
    let ctx = case.context();
    let (x, other) = (ctx.data(vec![1, 2]), ctx.data(vec![0]));
    let gate = Gate::holding(&ctx, other.in_out())?;
    ctx.parallel_for(2, add(1, &x))?;
    assert_eq!((x.to_vec()?, x.with(|x| x[0] * x[1])?), (vec![2, 3], 6));
    gate.open();
    Ok(())
}

fn a_writer_waits_for_a_borrowing_closure(case: &Case) -> Result<()> {
    let ctx = case.context();
    let x = ctx.data(vec![1; 100]);
    x.with(|borrowed| {
        let mut later = thread::scope(|scope| {
            let write = scope.spawn(|| x.write(vec![2; 100]).map(|()| x.to_vec_async()));
            write.join().unwrap().unwrap()
        });
        assert!(
            thread::spawn(move || is_pending(&mut later))
                .join()
                .unwrap()
        );
        assert_eq!(borrowed, [1; 100]);
    })?;
    assert_eq!(x.to_vec()?, [2; 100]);
    Ok(())
}

fn a_borrower_that_panics_gives_the_data_back(case: &Case) -> Result<()> {
    let ctx = case.context();
    let x = ctx.data(vec![1]);
    let borrow = AssertUnwindSafe(|| x.with(|_| panic!("in the borrower")));
    assert!(panic::catch_unwind(borrow).is_err());
    assert_error(
        block_on(x.with_async(|_| panic!("in the future"))),
        ErrorKind::Panic,
        "task `read` panicked: in the future",
    );
    ctx.parallel_for(1, add(1, &x))?;
    assert_eq!(x.to_vec()?, [2]);
    ctx.finish()
}

fn a_future_has_the_values_of_its_turn(case: &Case) -> Result<()> {
    let ctx = case.context();
    let (x, total) = (ctx.data(vec![1, 2]), ctx.scalar(0));
    let gate = Gate::holding(&ctx, x.in_out())?;
    let mut before = x.to_vec_async();
    ctx.parallel_for(2, add(10, &x))?;
    ctx.parallel_for(2, sum(&x, &total))?;
    let (mut total, last) = (total.get_async(), x.with_async(|x| x[1]));
    let column = x.reshape([2, 1])?.to_vec_async();
    x.fill(0)?;
    let mut finished = ctx.finish_async();
    assert!(is_pending(&mut before) && is_pending(&mut total) && is_pending(&mut finished));

    let all = async { Ok((finished.await?, last.await?, total.await?, before.await?)) };
    let on_another_thread = thread::spawn(move || block_on(all));
    gate.open();
    let all: Result<_> = on_another_thread.join().unwrap();
    assert_eq!(all?, ((), 12, 23, vec![1, 2]));
    assert_eq!(block_on(column)?, [11, 12]);
    Ok(())
}

fn a_future_may_be_dropped_or_outlive_everything(case: &Case) -> Result<()> {
    let ctx = case.context();
    let x = ctx.data(vec![1]);
    let gate = Gate::holding(&ctx, x.in_out())?;
    drop((x.to_vec_async(), ctx.finish_async()));
    ctx.parallel_for(1, add(1, &x))?;
    let mut kept = x.to_vec_async();
    gate.open();
    drop((ctx, x));
    assert_eq!(block_on(&mut kept)?, [2]);
    assert_invalid(block_on(kept), "this future has been awaited");
    Ok(())
}

fn every_kind_of_read_returns_a_fault(case: &Case) -> Result<()> {
    let ctx = case.context();
    let x = ctx.data(vec![7]);
    ctx.parallel_for(1, fail(7, &x))?;
    assert_fault(block_on(x.with_async(|_| unreachable!())), 7);
    ctx.finish()?;
    assert_fault(block_on(x.to_vec_async()), 7);
    assert_fault(x.with(|_| unreachable!()), 7);
    assert_fault(x.at(0)?.get(), 7);
    ctx.finish()
}

run!(everywhere:
    a_read_waits_for_its_writer_and_for_nothing_else,
    a_writer_waits_for_a_borrowing_closure,
    a_borrower_that_panics_gives_the_data_back,
    a_future_has_the_values_of_its_turn,
    a_future_may_be_dropped_or_outlive_everything,
    every_kind_of_read_returns_a_fault,
);
