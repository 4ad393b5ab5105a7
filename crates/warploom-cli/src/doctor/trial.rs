//! The kernels that each place is tried on. They need no capability that a place may lack.

use anyhow::{Result, bail};
use warploom::prelude::*;

const BLOCK: usize = 64;
const LEN: usize = 16 * BLOCK;

#[kernel]
fn square(i: usize, x: &[u32], y: Out<[u32]>) {
    y[i] = x[i] * x[i] + 1;
}

#[kernel]
fn reverse_blocks(t: Thread, y: &mut [u32]) {
    let mut tile = t.block().shared::<u32, BLOCK>();
    tile[t.block().rank()] = y[t.rank()];
    t.block().sync();
    y[t.rank()] = tile[BLOCK - 1 - t.block().rank()];
}

/// Runs an element kernel and then a thread kernel, and compares each element with the host's.
pub fn run(ctx: &Context) -> Result<()> {
    let input = Vec::from_iter(0..LEN as u32);
    let mut expected = Vec::from_iter(input.iter().map(|x| x * x + 1));
    expected.chunks_mut(BLOCK).for_each(<[u32]>::reverse);

    let (x, y) = (ctx.data(input), ctx.data(vec![0; LEN]));
    ctx.parallel_for(LEN, square(&x, &y))?;
    ctx.launch(par(LEN / BLOCK).con(BLOCK), reverse_blocks(&y))?;
    compare(&y.to_vec()?, &expected)
}

fn compare(found: &[u32], expected: &[u32]) -> Result<()> {
    let mut pairs = found.iter().zip(expected).enumerate();
    match pairs.find(|(_, (found, expected))| found != expected) {
        Some((i, (found, expected))) => {
            bail!(
                "the kernels gave a wrong result: element {i} is {found}, and should be {expected}"
            )
        }
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_wrong_element_is_named() {
        assert_eq!(
            compare(&[1, 0, 0], &[1, 2, 3]).unwrap_err().to_string(),
            "the kernels gave a wrong result: element 1 is 0, and should be 2"
        );
    }
}
