//! Quicksort as one task: a block partitions a range, and launches a block for each side.

use warploom::prelude::*;

/// A range with no more keys than this is sorted at once, by a thread for each.
const THREADS: usize = 256;

pub fn sort(ctx: &Context, keys: &Data<[u32]>) -> warploom::Result<()> {
    let spare = ctx.empty::<[u32]>(keys.len())?;
    ctx.launch(con(THREADS), quicksort(keys, &spare))
}

#[kernel]
fn quicksort(t: Thread, keys: &mut [u32], spare: Out<[u32]>) {
    if keys.len() <= THREADS {
        sort_by_counting(t, keys);
        return;
    }
    let (low, high) = partition(t, keys, &mut spare);
    // A child sees the writes from before its launch, so every thread must have made its own.
    t.sync();
    if t.rank() == 0 {
        for (start, end) in [(0, low), (high, keys.len())] {
            if end - start > 1 {
                launch!(
                    con(THREADS),
                    quicksort(&mut keys[start..end], &mut spare[start..end])
                );
            }
        }
    }
}

/// Puts the keys below a pivot first and those above it last, and returns where those equal to it
/// start and end. Those are done, so repeats only shorten the sort.
#[device]
fn partition(t: Thread, keys: &mut [u32], spare: &mut [u32]) -> (usize, usize) {
    let len = keys.len();
    // A fixed position would be the worst choice for some common order.
    let pivot = keys[scramble(len) % len];
    let below = t.share(0..len).filter(|&i| keys[i] < pivot).count();
    let above = t.share(0..len).filter(|&i| keys[i] > pivot).count();
    let (low, high) = (t.reduce(below, Sum), len - t.reduce(above, Sum));

    // On each side, a thread's keys go after those of the threads before it.
    let mut next_below = t.block().exclusive_scan(below, Sum);
    let mut next_above = high + t.block().exclusive_scan(above, Sum);
    for i in t.share(0..len) {
        if keys[i] < pivot {
            spare[next_below] = keys[i];
            next_below += 1;
        } else if keys[i] > pivot {
            spare[next_above] = keys[i];
            next_above += 1;
        }
    }
    t.sync();
    for i in t.share(0..len) {
        keys[i] = if (low..high).contains(&i) {
            pivot
        } else {
            spare[i]
        };
    }
    (low, high)
}

#[device]
fn scramble(n: usize) -> usize {
    (n as u32).wrapping_mul(0x9e37_79b9).rotate_left(16) as usize
}

/// Each thread counts the keys that belong before its own, and moves it there.
#[device]
fn sort_by_counting(t: Thread, keys: &mut [u32]) {
    let (len, own) = (keys.len(), t.rank());
    let mut unsorted = t.block().shared::<u32, THREADS>();
    if own < len {
        unsorted[own] = keys[own];
    }
    t.sync();
    if own < len {
        let key = unsorted[own];
        let precedes = |i: usize| unsorted[i] < key || (unsorted[i] == key && i < own);
        keys[(0..len).filter(|&i| precedes(i)).count()] = key;
    }
}
