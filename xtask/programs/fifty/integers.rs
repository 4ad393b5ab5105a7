//! Hashes, searches and graphs.

use warploom::prelude::*;

#[device]
pub fn scramble(seed: u32) -> u32 {
    let mut bits = seed ^ (seed >> 16);
    bits = bits.wrapping_mul(0x85eb_ca6b);
    bits ^= bits >> 13;
    bits = bits.wrapping_mul(0xc2b2_ae35);
    bits ^ (bits >> 16)
}

#[kernel]
pub fn histogram(i: usize, bins: u32, keys: &[u32], counts: &[Atomic<u32>]) {
    counts[(keys[i] % bins) as usize].fetch_add(1, Ordering::Relaxed);
}

#[kernel]
pub fn lower_bound(i: usize, sorted: &[u32], keys: &[u32], u: &mut [u32]) {
    let (mut low, mut high) = (0, sorted.len());
    while low < high {
        let middle = (low + high) / 2;
        if sorted[middle] < keys[i] {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    u[i] = low as u32;
}

#[kernel]
pub fn crc32(i: usize, keys: &[u32], u: &mut [u32]) {
    let mut crc = !keys[i];
    for _ in 0..32 {
        crc = if crc & 1 == 1 {
            (crc >> 1) ^ 0xedb8_8320
        } else {
            crc >> 1
        };
    }
    u[i] = !crc;
}

#[kernel]
pub fn morton(i: usize, x: &[f32], w: &[f32], u: &mut [u32]) {
    let spread = |v: f32| {
        let mut bits = (v * 65_535.0) as u32;
        for (shift, mask) in [
            (8u32, 0x00ff_00ffu32),
            (4, 0x0f0f_0f0f),
            (2, 0x3333_3333),
            (1, 0x5555_5555),
        ] {
            bits = (bits | (bits << shift)) & mask;
        }
        bits
    };
    u[i] = spread(x[i]) | (spread(w[i]) << 1);
}

#[kernel]
pub fn gcd(i: usize, keys: &[u32], u: &mut [u32]) {
    let (mut a, mut b) = (keys[i], i as u32);
    while b != 0 {
        (a, b) = (b, a % b);
    }
    u[i] = a;
}

#[kernel]
pub fn power_mod(i: usize, modulus: u64, keys: &[u32], u: &mut [u32]) {
    let (mut base, mut exponent, mut power) = (keys[i] as u64 % modulus, i, 1);
    while exponent > 0 {
        if exponent % 2 == 1 {
            power = power * base % modulus;
        }
        base = base * base % modulus;
        exponent /= 2;
    }
    u[i] = power as u32;
}

#[kernel]
pub fn bloom_insert(i: usize, keys: &[u32], filter: &[Atomic<u32>]) {
    let mut hash = keys[i];
    for _ in 0..3 {
        hash = scramble(hash + 1);
        filter[(hash >> 5) as usize % filter.len()].fetch_or(1 << (hash & 31), Ordering::Relaxed);
    }
}

#[kernel]
pub fn relax_edges(node: usize, starts: &[u32], targets: &[u32], farthest: &[Atomic<u32>]) {
    for edge in starts[node]..starts[node + 1] {
        let target = targets[edge as usize] as usize;
        farthest[target].fetch_max(node as u32 + edge % 7, Ordering::Relaxed);
    }
}

#[kernel]
pub fn page_rank(node: usize, starts: &[u32], sources: &[u32], rank: &[f32], y: &mut [f32]) {
    let incoming = &sources[starts[node] as usize..starts[node + 1] as usize];
    let share: f32 = incoming
        .iter()
        .map(|source| rank[*source as usize] / 4.0)
        .sum();
    y[node] = 0.15 / rank.len() as f32 + 0.85 * share;
}

#[kernel]
pub fn edit_distance(i: usize, text: &[u32], u: &mut [u32]) {
    let mut row = [0u32, 1, 2, 3, 4, 5, 6, 7, 8];
    for down in 0..8 {
        let mut diagonal = row[0];
        row[0] += 1;
        for across in 0..8 {
            let differs = text[(i + down) % text.len()] % 4 != text[across] % 4;
            let best = (diagonal + differs as u32).min(row[across].min(row[across + 1]) + 1);
            diagonal = row[across + 1];
            row[across + 1] = best;
        }
    }
    u[i] = row[8];
}
