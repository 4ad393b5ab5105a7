use warploom::prelude::*;

#[kernel]
fn rotate(t: Thread, x: &mut [u32], rounds: u32) {
    for _ in 0..rounds {
        let next = x[(t.rank() + 1) % t.size()];
        t.sync();                                   // every thread of the launch, on every place
        x[t.rank()] = next;
        t.sync();
    }
}

fn main() -> warploom::Result<()> {
    let ctx = Context::new()?;
    let halves = ctx.place().partition(Scope::Split(2))?;  // two green contexts; on the CPU, two sets of workers
    let x = ctx.data((0..512).collect::<Vec<u32>>());
    ctx.on(&halves).launch(con(2).con(4).con(64), rotate(&x, 3))?;
    assert_eq!(x.to_vec()?[511], 2);
    Ok(())
}
