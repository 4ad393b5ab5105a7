//! A radix sort, from the least digit up. For each digit, every [run](super::runs) counts its keys by that
//! digit, a scan of the counts says where each run's keys with each digit go, and each run moves them there
//! in order.

use std::sync::atomic::Ordering::Relaxed;

use half::{bf16, f16};

use super::runs::{Runs, earlier, lanes, own_number, own_run};
use super::{check_lengths, exclusive_scan};
use crate::{
    Atomic, Context, Data, Element, Float, Int, Number, Out, Result, Shared, Sum, Thread, device,
    kernel,
};

const DIGIT_BITS: u32 = 8;
const DIGITS: usize = 1 << DIGIT_BITS;
/// Each has a count for every digit, and all those are scanned.
const MOST_RUNS: usize = 4096;

/// What [`sort`] can order. Numbers and `bool` are, and floats as by `total_cmp`.
///
/// ```
/// # use warploom::{algo, prelude::*};
/// #[derive(Clone, Copy, Debug, PartialEq, Element)]
/// struct Particle {
///     cell: u16,
///     mass: f32,
/// }
///
/// #[device]
/// impl algo::SortKey for Particle {
///     const KEY_BITS: u32 = 16;
///
///     fn sort_key(self) -> u64 {
///         self.cell.into()
///     }
/// }
///
/// let ctx = Context::new()?;
/// let [far, near] = [(900, 1.0), (3, 2.0)].map(|(cell, mass)| Particle { cell, mass });
/// let particles = ctx.data(vec![far, near]);
/// algo::sort(&ctx, &particles)?;
/// assert_eq!(particles.to_vec()?, [near, far]);
/// # Ok::<(), warploom::Error>(())
/// ```
#[device]
pub trait SortKey: Element {
    /// How many of the key's low bits count, up to 64. Each 8 take a pass over the data.
    const KEY_BITS: u32;

    /// A number that is less for an element that comes earlier.
    fn sort_key(self) -> u64;
}

#[device]
fn int_key<T: Int>(value: T) -> u64 {
    (value ^ T::MIN).cast_unsigned().cast()
}

/// Negative floats are in reverse order of their bits.
#[device]
fn float_key<T: Float>(value: T) -> u64 {
    let bits = value.to_bits().cast_signed();
    if bits.is_negative() {
        (!bits).cast_unsigned().cast()
    } else {
        int_key(bits)
    }
}

macro_rules! keys {
    ($key:ident: $($ty:ident)*) => {$(
        #[device]
        impl SortKey for $ty {
            const KEY_BITS: u32 = 8 * size_of::<$ty>() as u32;

            fn sort_key(self) -> u64 {
                $key(self)
            }
        }
    )*};
}

keys!(int_key: i8 i16 i32 i64 isize u8 u16 u32 u64 usize);
keys!(float_key: f16 bf16 f32 f64);

#[device]
impl SortKey for bool {
    const KEY_BITS: u32 = 1;

    fn sort_key(self) -> u64 {
        self.into()
    }
}

/// Which bits of a key a pass goes by.
#[derive(Clone, Copy, Element)]
struct Digit {
    shift: u32,
    mask: u8,
}

#[device]
impl Digit {
    fn of<K: SortKey>(self, key: K) -> usize {
        usize::from((key.sort_key() >> self.shift) as u8 & self.mask)
    }
}

/// The position of a run's count for a digit. In this order, a scan gives each its start.
#[device]
fn slot(t: Thread, digit: usize, slots: usize) -> usize {
    digit * (slots / DIGITS) + own_number(t)
}

#[kernel]
fn sort_count<K: SortKey>(
    t: Thread,
    by: Digit,
    len: usize,
    keys: &[K],
    tallies: Shared<[Atomic<u32>]>,
    counts: Out<[usize]>,
) {
    let (warp, tally) = (t.warp(), &tallies[t.warp().index() * DIGITS..][..DIGITS]);
    for digit in (warp.rank()..DIGITS).step_by(lanes(t)) {
        tally[digit].store(0, Relaxed);
    }
    warp.sync();
    for i in own_run(t, len, keys.len())
        .skip(warp.rank())
        .step_by(lanes(t))
    {
        tally[by.of(keys[i])].fetch_add(1, Relaxed);
    }
    warp.sync();
    for digit in (warp.rank()..DIGITS).step_by(lanes(t)) {
        let slot = slot(t, digit, counts.len());
        counts[slot] = tally[digit].load(Relaxed) as usize;
    }
}

/// The lanes among `present` that have the thread's digit.
#[device]
fn peers(t: Thread, digit: usize, present: bool) -> u32 {
    let mut peers = t.warp().ballot(present);
    if lanes(t) > 1 {
        for bit in 0..DIGIT_BITS {
            let is_set = digit >> bit & 1 == 1;
            let set = t.warp().ballot(is_set);
            peers &= if is_set { set } else { !set };
        }
    }
    peers
}

/// `values` are empty if there are none.
#[kernel]
fn sort_move<K: SortKey, V: Element>(
    t: Thread,
    by: Digit,
    len: usize,
    starts: &[usize],
    mut cursors: Shared<[[usize; DIGITS]]>,
    keys: &[K],
    values: &[V],
    moved_keys: Out<[K]>,
    moved_values: Out<[V]>,
) {
    let (warp, next) = (t.warp(), &mut cursors[t.warp().index()]);
    for digit in (warp.rank()..DIGITS).step_by(lanes(t)) {
        next[digit] = starts[slot(t, digit, starts.len())];
    }
    let run = own_run(t, len, keys.len());
    let end = run.end;
    for first in run.step_by(lanes(t)) {
        let i = first + warp.rank();
        let key = keys[i.min(end - 1)];
        let digit = by.of(key);
        let peers = peers(t, digit, i < end);
        warp.sync();
        let position = next[digit] + earlier(t, peers);
        warp.sync();
        if i < end {
            moved_keys[position] = key;
            if !values.is_empty() {
                moved_values[position] = values[i];
            }
            if peers >> warp.rank() == 1 {
                next[digit] = position + 1;
            }
        }
    }
}

/// Puts `keys` in ascending order. Equal ones keep theirs. It takes as much memory again.
pub fn sort<K: SortKey>(ctx: &Context, keys: &Data<[K]>) -> Result<()> {
    sort_with(ctx, keys, &ctx.data(Vec::<u8>::new()))
}

/// As [`sort`], and moves each of `values` with its key.
///
/// ```
/// # use warploom::{algo, prelude::*};
/// let ctx = Context::new()?;
/// let (times, runners) = (ctx.data(vec![9.9, 9.6, 9.8]), ctx.data(vec![1, 2, 3]));
/// algo::sort_pairs(&ctx, &times, &runners)?;
/// assert_eq!(runners.to_vec()?, [2, 3, 1]);
/// # Ok::<(), warploom::Error>(())
/// ```
pub fn sort_pairs<K: SortKey, V: Element>(
    ctx: &Context,
    keys: &Data<[K]>,
    values: &Data<[V]>,
) -> Result<()> {
    check_lengths("sort", ("keys", keys.len()), ("values", values.len()))?;
    sort_with(ctx, keys, values)
}

fn sort_with<K: SortKey, V: Element>(
    ctx: &Context,
    keys: &Data<[K]>,
    values: &Data<[V]>,
) -> Result<()> {
    let (runs, bits) = (
        Runs::of(ctx, keys.len(), MOST_RUNS),
        K::KEY_BITS.min(u64::BITS),
    );
    let (counts, starts) = (
        ctx.empty(DIGITS * runs.count)?,
        ctx.empty(DIGITS * runs.count)?,
    );
    let spare = (ctx.empty(keys.len())?, ctx.empty(values.len())?);
    let (mut from, mut into) = ((keys, values), (&spare.0, &spare.1));
    for shift in (0..bits).step_by(DIGIT_BITS as usize) {
        let mask = u8::MAX >> DIGIT_BITS.saturating_sub(bits - shift);
        let by = Digit { shift, mask };
        ctx.launch(
            runs.shape,
            sort_count(by, runs.len, from.0, runs.warps * DIGITS, &counts),
        )?;
        exclusive_scan(ctx, &counts, Sum, &starts)?;
        let call = sort_move(
            by, runs.len, &starts, runs.warps, from.0, from.1, into.0, into.1,
        );
        ctx.launch(runs.shape, call)?;
        (from, into) = (into, from);
    }
    if bits.div_ceil(DIGIT_BITS) % 2 == 1 {
        ctx.copy(from.0, keys)?;
        ctx.copy(from.1, values)?;
    }
    Ok(())
}
