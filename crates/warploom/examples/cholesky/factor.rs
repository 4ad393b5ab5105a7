//! The factorisation `A = UᵀU`, tile by tile. The kernels have LAPACK's and BLAS's names.
//!
//! `U` is the upper factor because rows are contiguous. In each inner loop, neighbouring threads then
//! read one element that they all share and a run of adjacent ones.

use warploom::prelude::*;

/// Element `[i, j]` of `aᵀb`, over only the first `rows` of each.
#[device]
fn column_dot(a: &Array<f64, 2>, b: &Array<f64, 2>, [i, j]: [usize; 2], rows: usize) -> f64 {
    (0..rows).map(|k| a[[k, i]] * b[[k, j]]).sum()
}

/// Factors a tile on the diagonal. One block does it a row at a time, with a thread for each column.
#[kernel]
fn potrf(t: Thread, a: &mut Array<f64, 2>) {
    let j = t.rank();
    for i in 0..t.size() {
        let rest = a[[i, j]] - column_dot(a, a, [i, j], i);
        let pivot = t.block().broadcast(rest, i);
        assert!(pivot > 0.0, "the matrix is not positive definite");
        if j >= i {
            a[[i, j]] = rest / pivot.sqrt();
        }
        t.block().sync();
    }
}

/// Solves `uᵀx = b` in place, for one column.
#[kernel]
fn trsm(j: usize, u: &Array<f64, 2>, b: &mut Array<f64, 2>) {
    for i in 0..b.shape()[0] {
        b[[i, j]] = (b[[i, j]] - column_dot(u, b, [i, j], i)) / u[[i, i]];
    }
}

/// `c -= aᵀa`, in the upper triangle.
#[kernel]
fn syrk([i, j]: [usize; 2], a: &Array<f64, 2>, c: &mut Array<f64, 2>) {
    if j >= i {
        c[[i, j]] -= column_dot(a, a, [i, j], a.shape()[0]);
    }
}

/// `c -= aᵀb`.
#[kernel]
fn gemm([i, j]: [usize; 2], a: &Array<f64, 2>, b: &Array<f64, 2>, c: &mut Array<f64, 2>) {
    c[[i, j]] -= column_dot(a, b, [i, j], a.shape()[0]);
}

/// Submits the tasks that overwrite the upper triangle of `matrix` with `U`.
///
/// This is the sequential algorithm. Warploom finds what can overlap, and moves the tiles.
pub fn factor(
    ctx: &Context,
    matrix: &Data<Array<f64, 2>>,
    tile_size: usize,
) -> warploom::Result<()> {
    let [size, _] = matrix.shape();
    let tiles = size.div_ceil(tile_size);
    let range = |i: usize| i * tile_size..size.min((i + 1) * tile_size);
    let tile = |i, j| matrix.part([range(i), range(j)]);

    // The rows of tiles are dealt to the devices, and each task runs where its output is.
    let devices: Vec<_> = ctx
        .place()
        .iter()
        .take(tiles)
        .map(|device| ctx.on(device))
        .collect();
    let owner = |i: usize| &devices[i % devices.len()];

    for k in 0..tiles {
        let kk = tile(k, k)?;
        owner(k).launch(con(range(k).len()), potrf(&kk))?;
        for j in k + 1..tiles {
            owner(k).parallel_for(range(j).len(), trsm(&kk, &tile(k, j)?))?;
        }
        for i in k + 1..tiles {
            let (ki, ii) = (tile(k, i)?, tile(i, i)?);
            owner(i).parallel_for(ii.shape(), syrk(&ki, &ii))?;
            for j in i + 1..tiles {
                let (kj, ij) = (tile(k, j)?, tile(i, j)?);
                owner(i).parallel_for(ij.shape(), gemm(&ki, &kj, &ij))?;
            }
        }
    }
    Ok(())
}
