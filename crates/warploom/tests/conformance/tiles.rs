//! Blocks of two axes, in which a warp spans several rows or a part of one.

use warploom::prelude::*;

/// Each access is consecutive along a row, the same along one, or neither.
#[kernel]
fn blend(
    t: Thread,
    mut tile: Shared<[u32]>,
    x: &Array<u32, 2>,
    weights: &[u8],
    out: &mut Array<u64, 2>,
) {
    let (own, width, at) = (t.thread_idx(), t.block_dim().x, t.global_idx());
    tile[own.y * width + own.x] = x[[at.y, at.x]];
    // Lanes of one row get an index from another.
    let other_row = t.warp().shuffle(own.y, own.x * 5 % t.warp().size());
    let mut sum = u64::from(weights[other_row]);
    t.block().sync();
    for k in 0..own.y % 3 + 1 {
        let (same, next) = (tile[own.y * width + k], tile[k * width + own.x]);
        sum += u64::from(same) * u64::from(next) * u64::from(weights[at.y]);
    }
    out[[at.y, at.x]] = sum + u64::from(tile[own.y * width + width - 1 - own.x]);
}

fn each_thread_gets_its_own_elements(ctx: &Context) {
    for block @ [height, width] in [[16, 16], [9, 8], [8, 12], [3, 48]] {
        let (rows, columns) = (2 * height, 2 * width);
        let x = Vec::from_iter((0..rows * columns).map(|i| (i * i % 1009) as u32));
        let weights = Vec::from_iter((0..rows).map(|row| row as u8 + 2));
        let shaped = ctx.data(x.clone()).reshape([rows, columns]).unwrap();
        let out = ctx.data(vec![0; x.len()]).reshape([rows, columns]).unwrap();
        let call = blend(height * width, &shaped, &ctx.data(weights.clone()), &out);
        ctx.launch(par([2, 2]).con(block), call).unwrap();

        let expected = (0..rows * columns).map(|i| {
            let (row, column) = (i / columns, i % columns);
            let (own_y, own_x) = (row % height, column % width);
            let tile = |y, at| u64::from(x[(row - own_y + y) * columns + column - own_x + at]);
            let warp = (own_y * width + own_x) / 32 * 32;
            let other_row = (warp + own_x * 5 % (height * width - warp).min(32)) / width;
            let terms = (0..own_y % 3 + 1).map(|k| tile(own_y, k) * tile(k, own_x));
            u64::from(weights[other_row])
                + terms.sum::<u64>() * u64::from(weights[row])
                + tile(own_y, width - 1 - own_x)
        });
        assert!(out.to_vec() == Ok(expected.collect()), "{block:?}");
    }
}

on_every_place!(each_thread_gets_its_own_elements);
