//! Sorting.

use warploom::algo::{self, SortKey};
use warploom::prelude::*;
use warploom::{ErrorKind, f16};

use super::{LENGTHS, random};
use crate::errors::assert_refused;

/// Its key ends within a digit, and it has bits above that.
#[derive(Clone, Copy, Debug, PartialEq, Element)]
struct Low(u32);

#[device]
impl SortKey for Low {
    const KEY_BITS: u32 = 11;

    fn sort_key(self) -> u64 {
        self.0.into()
    }
}

fn equal_keys_keep_their_order_and_their_values(ctx: &Context) {
    for len in LENGTHS {
        let mut pairs = Vec::from_iter(random(len, |r| Low(r.u32(..))).into_iter().zip(0_u32..));
        let (keys, values) = pairs.iter().copied().unzip();
        let (keys, values) = (ctx.data(keys), ctx.data(values));
        algo::sort_pairs(ctx, &keys, &values).unwrap();
        pairs.sort_by_key(|(key, _)| key.0 % (1 << 11));
        let found = keys
            .to_vec()
            .unwrap()
            .into_iter()
            .zip(values.to_vec().unwrap());
        assert!(found.eq(pairs), "{len}");
    }
}

on_every_place!(equal_keys_keep_their_order_and_their_values);

/// The order is that of the keys on any place, so one place will do.
#[test]
fn each_type_has_its_own_order() {
    fn check<K: SortKey + std::fmt::Debug>(
        mut keys: Vec<K>,
        order: fn(&K, &K) -> std::cmp::Ordering,
    ) {
        let ctx = Context::builder()
            .place(Place::cpu_interp())
            .build()
            .unwrap();
        let data = ctx.data(keys.clone());
        algo::sort(&ctx, &data).unwrap();
        keys.sort_by(order);
        assert_eq!(format!("{:?}", data.to_vec().unwrap()), format!("{keys:?}"));
    }
    check(random(300, |r| r.bool()), Ord::cmp);
    check(random(300, |r| r.i8(..)), Ord::cmp);
    check(random(300, |r| r.u16(..)), Ord::cmp);
    check(random(300, |r| r.i64(..) >> r.u32(..64)), Ord::cmp);
    check(random(300, |r| r.usize(..)), Ord::cmp);
    check(random(300, |r| f16::from_bits(r.u16(..))), f16::total_cmp);
    check(random(300, |r| f64::from_bits(r.u64(..))), f64::total_cmp);
    check(
        vec![
            f32::NAN,
            0.0,
            f32::INFINITY,
            -0.0,
            -f32::NAN,
            -1.0,
            f32::MIN,
        ],
        f32::total_cmp,
    );
}

#[test]
fn pairs_of_unequal_lengths_are_refused() {
    let ctx = Context::builder()
        .place(Place::cpu_interp())
        .build()
        .unwrap();
    let sorted = algo::sort_pairs(&ctx, &ctx.data(vec![2, 1]), &ctx.data(Vec::<u8>::new()));
    assert_refused(
        sorted,
        ErrorKind::InvalidInput,
        "`keys` has 2 elements, and `values` has 0",
    );
}
