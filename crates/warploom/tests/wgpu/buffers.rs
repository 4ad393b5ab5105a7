//! Data that wgpu cannot bind or copy as it lies, and data that moves between places.

use warploom::ErrorKind;
use warploom::prelude::*;
use warploom_testkit::{Need, skip};

use crate::errors::assert_refused;
use crate::rig::{Rig, add};

#[kernel]
fn gather(
    i: usize,
    bytes: &[u8],
    halves: &[i16],
    words: &[u32],
    pairs: &[(u8, u64)],
    nothing: &[u32],
    calls: &Atomic<u32>,
    left: &mut Array<u16, 2>,
    right: &mut Array<u16, 2>,
    sums: Out<[u64]>,
) {
    calls.fetch_add(1, Ordering::Relaxed);
    (left[[i, 0]], right[[i, 1]]) = (1, 2);
    let small = u64::from(bytes[i]) + halves[i] as u64 + u64::from(words[i]);
    sums[i] = small + u64::from(pairs[i].0) + pairs[i].1 + nothing.iter().sum::<u32>() as u64;
}

/// With 8 bindings, four are the kernel's. The two tiles interleave in one buffer.
#[test]
fn a_kernel_may_have_more_buffers_than_an_adapter_binds() {
    for rig in [Rig::new(), Rig::with(|a| a.bindings = 8)]
        .into_iter()
        .flatten()
    {
        let ctx = &rig.ctx;
        let bytes = ctx.data((0..10).collect()).part(3..).unwrap();
        let (halves, words) = (ctx.data(vec![20; 7]), ctx.data(vec![300; 7]));
        let (pairs, nothing) = (ctx.data(vec![(40, 1 << 40); 7]), ctx.data(Vec::new()));
        let (calls, sums) = (ctx.scalar(0), ctx.data(vec![0; 7]));
        let matrix = ctx.data(vec![9; 21]).reshape([7, 3]).unwrap();
        let [left, right] = [0..1, 1..3].map(|columns| matrix.part([0..7, columns]).unwrap());
        let call = gather(
            &bytes, &halves, &words, &pairs, &nothing, &calls, &left, &right, &sums,
        );
        ctx.parallel_for(7, call).unwrap();
        assert_eq!(
            sums.to_vec(),
            Ok((3..10).map(|byte| byte + 360 + (1 << 40)).collect())
        );
        assert_eq!(
            (calls.get(), matrix.to_vec()),
            (Ok(7), Ok([1, 9, 2].repeat(7)))
        );
    }
}

#[kernel]
fn five(i: usize, a: &[u32], b: &[u32], c: &[u32], d: &[u32], out: &mut [u32]) {
    out[i] = a[i] + b[i] + c[i] + d[i];
}

#[test]
fn together_they_must_then_fit_in_one_binding() {
    let Some(Rig { ctx, .. }) = &Rig::with(|a| (a.bindings, a.binding_bytes) = (8, 1 << 16)) else {
        return;
    };
    let [a, b, c, d, out] = [(); 5].map(|()| ctx.data(vec![1; 4000]));
    ctx.parallel_for(4000, five(&a, &b, &c, &d, &out)).unwrap();
    let expected = "its 5 buffers are too many to bind apart, and have 80000 bytes";
    assert_refused(out.to_vec(), ErrorKind::Limit, expected);
}

#[kernel]
fn stir([y, x]: [usize; 2], salt: u8, tile: &mut Array<u8, 2>) {
    tile[[y, x]] = tile[[y, x]].wrapping_mul(3).wrapping_add(salt);
}

/// Tiles of bytes start and end inside words, and each place must leave their neighbours alone.
fn tiles_pass_between(ctx: &Context, places: &[Place]) {
    let mut random = fastrand::Rng::with_seed(9);
    for shape @ [rows, columns] in [[9, 3], [5, 301], [1, 1023]] {
        let mut expected: Vec<u8> = (0..rows * columns).map(|_| random.u8(..)).collect();
        let data = ctx.data(expected.clone()).reshape(shape).unwrap();
        for _ in 0..60 {
            let [ys, xs] = shape.map(|len| {
                let start = random.usize(..len);
                start..random.usize(start..len) + 1
            });
            let (tile, salt) = (data.part([ys.clone(), xs.clone()]).unwrap(), random.u8(..));
            let place = random.choice(places).unwrap();
            ctx.on(place)
                .parallel_for([ys.len(), xs.len()], stir(salt, &tile))
                .unwrap();
            for cell in ys.flat_map(|y| xs.clone().map(move |x| y * columns + x)) {
                expected[cell] = expected[cell].wrapping_mul(3).wrapping_add(salt);
            }
        }
        assert!(data.to_vec() == Ok(expected), "{shape:?}");
    }
}

#[test]
fn data_moves_between_wgpu_and_the_cpu() {
    if let Some(Rig { ctx, .. }) = &Rig::new() {
        tiles_pass_between(ctx, &[Place::wgpu(0), Place::cpu_interp()]);
    }
}

#[test]
fn data_moves_between_wgpu_and_cuda() {
    let Some(Rig { ctx, .. }) = &Rig::new() else {
        return;
    };
    match Context::builder().place(Place::cuda(0)).build() {
        Ok(_) => tiles_pass_between(ctx, &[Place::wgpu(0), Place::cuda(0), Place::cpu_interp()]),
        Err(why) => skip(Need::Cuda, why),
    }
}

/// A submission copies 16 MiB.
#[test]
fn a_large_copy_goes_in_parts() {
    let Some(Rig { ctx, .. }) = &Rig::new() else {
        return;
    };
    let len = (9 << 20) + 1;
    let x = ctx.data((0..len).collect());
    ctx.parallel_for(len as usize, add(7, &x)).unwrap();
    assert!(x.to_vec().unwrap().into_iter().eq(7..len + 7));
}
