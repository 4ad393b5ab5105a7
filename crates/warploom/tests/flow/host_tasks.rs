//! Closures that are ordered by their data, and tokens, which only order.

use std::sync::{Arc, mpsc};
use std::thread;

use parking_lot::Mutex;
use warploom::prelude::*;
use warploom::{ErrorKind, Result};

use crate::cases::Case;
use crate::checks::{assert_error, assert_fault, assert_invalid, assert_moved};
use crate::kernels::{add, append, count_from, fail};
use crate::waiting::{Gate, block_on, is_pending};

fn closures_and_kernels_take_turns(case: &Case) -> Result<()> {
    let ctx = case.context();
    let x = ctx.data(vec![0]);
    for digit in [1, 3, 5] {
        ctx.parallel_for(1, append(digit, &x))?;
        ctx.host_task(x.in_out(), move |x| x[0] = x[0] * 10 + digit + 1)?;
    }
    assert_eq!(x.to_vec()?, [123_456]);
    assert_moved(case, &ctx, [12, 12]);
    Ok(())
}

fn a_closure_runs_on_another_thread_with_nobody_waiting(case: &Case) -> Result<()> {
    let (ctx, (report, reported)) = (case.context(), mpsc::channel());
    let x = ctx.data(vec![1]);
    ctx.parallel_for(1, add(1, &x))?;
    ctx.host_task(x.input(), move |x| {
        report.send((x[0], thread::current().id())).unwrap();
    })?;
    let (value, thread) = reported.recv().unwrap();
    assert_eq!(value, 2);
    assert_ne!(thread, thread::current().id());
    Ok(())
}

fn a_closure_takes_any_shape_and_number_of_data(case: &Case) -> Result<()> {
    let ctx = case.context();
    let x = ctx.empty(6)?;
    ctx.parallel_for(6, count_from(0, &x))?;
    let column = x.reshape([3, 2])?.part([0..3, 1..2])?;
    let terms: Vec<_> = (1..=20).map(|n| ctx.scalar(n).input()).collect();
    let is_odd = ctx.empty::<[bool]>(3)?;
    let data = (terms, column.in_out(), is_odd.output());
    ctx.host_task(data, |(terms, column, is_odd)| {
        column[1] = terms.into_iter().sum();
        (is_odd.iter_mut().zip(column)).for_each(|(is_odd, n)| *is_odd = *n % 2 == 1);
    })?;
    ctx.host_task((), |()| {})?;
    assert_eq!(x.to_vec()?, [0, 1, 2, 210, 4, 5]);
    assert_eq!(is_odd.to_vec()?, [true, false, true]);
    ctx.finish()
}

fn a_closure_cannot_alias_what_it_writes(case: &Case) -> Result<()> {
    let ctx = case.context();
    let x = ctx.data(vec![1, 2]);
    assert_invalid(
        ctx.host_task((x.input(), x.at(1)?.output()), |_| {}),
        "cannot run `host task`: argument 1 and argument 2 overlap, and argument 2 is written; \
         pass different data, or write a task that takes it once",
    );
    ctx.host_task((x.input(), x.input()), |(a, b)| assert_eq!(a, b))?;
    ctx.finish()
}

fn a_token_orders_closures_and_moves_nothing(case: &Case) -> Result<()> {
    let (ctx, file) = (case.context(), Arc::new(Mutex::new(Vec::new())));
    let token = ctx.token();
    let gate = Gate::holding(&ctx, token.in_out())?;
    for line in 0..50 {
        let file = Arc::clone(&file);
        ctx.host_task(token.in_out(), move |()| file.lock().push(line))?;
    }
    assert!(file.lock().is_empty());
    gate.open();
    token.get()?;
    assert_eq!(*file.lock(), Vec::from_iter(0..50));
    assert_moved(case, &ctx, [0, 0]);
    Ok(())
}

#[kernel]
fn touch(i: usize, _token: &(), x: &mut [u32]) {
    x[i] += 1;
}

fn a_token_orders_kernels(case: &Case) -> Result<()> {
    let ctx = case.context();
    let (token, x, y) = (ctx.token(), ctx.data(vec![0]), ctx.data(vec![0]));
    let gate = Gate::holding(&ctx, token.in_out())?;
    ctx.parallel_for(1, add(1, &x).ordered_by(token.in_out()))?;
    ctx.parallel_for(1, touch(&token, &y))?;
    let mut reads = [x.to_vec_async(), y.to_vec_async()];
    // By the time that this has run, so would they have if nothing held them.
    let free = ctx.data(vec![0]);
    ctx.parallel_for(1, add(1, &free))?;
    assert_eq!(free.to_vec()?, [1]);
    assert!(reads.iter_mut().all(is_pending));
    gate.open();
    assert_eq!(reads.map(block_on), [Ok(vec![1]), Ok(vec![1])]);
    Ok(())
}

fn a_token_carries_an_error_until_it_is_overwritten(case: &Case) -> Result<()> {
    let ctx = case.context();
    let (token, x) = (ctx.token(), ctx.data(vec![0]));
    ctx.parallel_for(1, fail(7, &ctx.data(vec![7])).ordered_by(token.in_out()))?;
    ctx.parallel_for(1, touch(&token, &x))?;
    assert_fault(x.to_vec(), 7);
    token.set(())?;
    token.get()?;
    ctx.named("save")
        .host_task(token.output(), |()| panic!("disk full"))?;
    assert_error(
        token.get(),
        ErrorKind::Panic,
        "task `save` panicked: disk full",
    );
    Ok(())
}

run!(everywhere:
    closures_and_kernels_take_turns,
    a_closure_runs_on_another_thread_with_nobody_waiting,
    a_closure_takes_any_shape_and_number_of_data,
    a_token_orders_closures_and_moves_nothing,
    a_token_orders_kernels,
    a_token_carries_an_error_until_it_is_overwritten,
);
run!([cpu_stream]: a_closure_cannot_alias_what_it_writes);
