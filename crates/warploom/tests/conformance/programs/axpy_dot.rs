use warploom::prelude::*;

// An element kernel: its first parameter is an index (usize, [usize; 2] or [usize; 3]).
#[kernel]
fn axpy(i: usize, a: f64, x: &[f64], y: &mut [f64]) {
    y[i] += a * x[i];
}

#[kernel]
fn dot(i: usize, x: &[f64], y: &[f64], total: Reduce<f64, Sum>) {
    total.push(x[i] * y[i]);
}

fn main() -> warploom::Result<()> {
    let ctx = Context::new()?;                      // WARPLOOM_PLACE, else the best place
    let x = ctx.data(vec![1.0; 1000]);              // Data<[f64]>
    let y = ctx.data(vec![2.0; 1000]);
    let total = ctx.scalar(0.0);                    // Data<f64>
    ctx.parallel_for(1000, axpy(3.0, &x, &y))?;     // returns at once
    ctx.parallel_for(1000, dot(&x, &y, &total))?;   // runs after axpy, because it reads y
    assert_eq!(total.get()?, 5000.0);               // waits for what it needs, and no more
    assert_eq!(y.to_vec()?[0], 5.0);
    Ok(())
}
