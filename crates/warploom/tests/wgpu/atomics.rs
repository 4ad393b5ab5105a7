//! Atomics that WGSL has only as a loop, and stores that it has only as atomics, under contention.

use warploom::prelude::*;

use crate::rig::Rig;
use Ordering::Relaxed;

#[kernel]
fn combine(
    i: usize,
    narrow: &[Atomic<i32>],
    wide: &[Atomic<i64>],
    floats: &[Atomic<f32>],
    doubles: &Atomic<f64>,
) {
    let signed = i as i32 - 700;
    narrow[0].fetch_min(signed, Relaxed);
    narrow[1].fetch_max(signed, Relaxed);
    _ = narrow[2].fetch_update(Relaxed, Relaxed, |old| Some(old + 2));
    wide[0].fetch_min(i64::from(signed) << 32, Relaxed);
    wide[1].fetch_sub(signed.into(), Relaxed);
    floats[0].fetch_add(0.5, Relaxed);
    floats[1].fetch_max(signed as f32, Relaxed);
    doubles.fetch_add(0.25, Relaxed);
}

#[test]
fn no_update_is_lost() {
    let Some(Rig { ctx, .. }) = &Rig::new() else {
        return;
    };
    let (narrow, wide) = (ctx.data(vec![0; 3]), ctx.data(vec![0; 2]));
    let (floats, doubles) = (ctx.data(vec![0.0, f32::NAN]), ctx.scalar(0.0));
    ctx.parallel_for(50_000, combine(&narrow, &wide, &floats, &doubles))
        .unwrap();
    assert_eq!(narrow.to_vec(), Ok(vec![-700, 49_299, 100_000]));
    assert_eq!(
        wide.to_vec(),
        Ok(vec![-700 << 32, -(-700..49_300).sum::<i64>()])
    );
    assert_eq!(
        (floats.to_vec(), doubles.get()),
        (Ok(vec![25_000.0, 49_299.0]), Ok(12_500.0))
    );
}

/// Each block has one byte of every word.
#[kernel]
fn fill_columns(t: Thread, rounds: u8, bytes: &mut [u8], any: &mut bool) {
    for round in 1..=rounds {
        for word in t.inner().share(0..bytes.len() / 4) {
            bytes[4 * word + t.block().index()] += round;
        }
    }
    *any = true;
}

#[test]
fn a_byte_is_stored_without_its_neighbours() {
    let Some(Rig { ctx, .. }) = &Rig::new() else {
        return;
    };
    let (bytes, any) = (ctx.data(vec![0; 40_000]), ctx.scalar(false));
    ctx.launch(par(4).con(64), fill_columns(20, &bytes, &any))
        .unwrap();
    assert!(bytes.to_vec() == Ok(vec![210; 40_000]));
    assert_eq!(any.get(), Ok(true));
}
