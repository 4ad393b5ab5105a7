use warploom::prelude::*;

fn on_host(v: f32) -> f32 {
    v
}

#[kernel]
fn plain_function(i: usize, x: &mut [f32]) {
    x[i] = on_host(x[i]);
}

#[kernel]
fn missing_method(i: usize, x: &mut [f32]) {
    x[i] = x[i].to_degrees();
}

trait Magnitude {
    fn abs(self) -> Self;
}

impl Magnitude for u32 {
    fn abs(self) -> Self {
        self + 1
    }
}

#[kernel]
fn own_method(i: usize, x: &mut [u32]) {
    x[i] = x[i].abs();
}

#[kernel]
fn fill(i: usize, x: &mut [f32]) {
    x[i] = 1.0;
}

fn main() -> warploom::Result<()> {
    let ctx = Context::new()?;
    ctx.launch(con(32), fill(&ctx.data(vec![0.0])))
}
