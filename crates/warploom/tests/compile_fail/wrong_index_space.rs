use warploom::prelude::*;

#[kernel]
fn update(i: usize, x: &mut [f32]) {
    x[i] = 1.0;
}

fn main() -> warploom::Result<()> {
    let ctx = Context::new()?;
    ctx.parallel_for(0..=3, update(&ctx.data(vec![0.0])))?;
    ctx.parallel_for([2, 2], update(&ctx.data(vec![0.0])))
}
