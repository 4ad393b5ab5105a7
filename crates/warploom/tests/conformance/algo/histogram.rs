//! Histograms.

use warploom::algo;
use warploom::prelude::*;

use super::{LENGTHS, random};

/// Shared memory holds up to 4,096 bins.
fn each_element_in_range_is_counted_once(ctx: &Context) {
    let cases =
        LENGTHS
            .map(|len| (len, 50))
            .into_iter()
            .chain([(9000, 0), (9000, 4096), (9000, 4097)]);
    for (len, bins) in cases {
        let x = random(len, |r| r.i16(-5..bins as i16 + 5));
        let mut expected = vec![0_u32; bins];
        for value in x.iter().filter(|&&value| (0..bins as i16).contains(&value)) {
            expected[*value as usize] += 1;
        }
        let counts = ctx.data(vec![77; bins]);
        algo::histogram(ctx, &ctx.data(x), algo::ByValue, &counts).unwrap();
        assert!(counts.to_vec() == Ok(expected), "{len} in {bins}");
    }
}

on_every_place!(each_element_in_range_is_counted_once);
