//! Stencils and images.

use warploom::prelude::*;

#[kernel]
pub fn jacobi([y, x]: [usize; 2], a: &Array<f32, 2>, m: &mut Array<f32, 2>) {
    m[[y, x]] = 0.25 * (a[[y - 1, x]] + a[[y + 1, x]] + a[[y, x - 1]] + a[[y, x + 1]]);
}

#[kernel]
pub fn blur([y, x]: [usize; 2], a: &Array<f32, 2>, m: &mut Array<f32, 2>) {
    let weights = [0.25, 0.5, 0.25];
    let mut sum = 0.0;
    for dy in 0..3 {
        for dx in 0..3 {
            sum += weights[dy] * weights[dx] * a[[y + dy - 1, x + dx - 1]];
        }
    }
    m[[y, x]] = sum;
}

#[kernel]
pub fn sobel([y, x]: [usize; 2], a: &Array<f32, 2>, m: &mut Array<f32, 2>) {
    let column = |x: usize| a[[y - 1, x]] + 2.0 * a[[y, x]] + a[[y + 1, x]];
    let row = |y: usize| a[[y, x - 1]] + 2.0 * a[[y, x]] + a[[y, x + 1]];
    m[[y, x]] = (column(x + 1) - column(x - 1)).hypot(row(y + 1) - row(y - 1));
}

#[kernel]
pub fn median([y, x]: [usize; 2], a: &Array<f32, 2>, m: &mut Array<f32, 2>) {
    let mut near = [0.0f32; 9];
    for k in 0..9 {
        near[k] = a[[y + k / 3 - 1, x + k % 3 - 1]];
        let mut at = k;
        while at > 0 && near[at - 1] > near[at] {
            near.swap(at - 1, at);
            at -= 1;
        }
    }
    m[[y, x]] = near[4];
}

#[kernel]
pub fn life([y, x]: [usize; 2], a: &Array<f32, 2>, m: &mut Array<f32, 2>) {
    let neighbours = (0..9usize)
        .filter(|k| *k != 4 && a[[y + *k / 3 - 1, x + *k % 3 - 1]] > 0.5)
        .count();
    m[[y, x]] = match (a[[y, x]] > 0.5, neighbours) {
        (true, 2) | (_, 3) => 1.0,
        _ => 0.0,
    };
}

#[kernel]
pub fn wave([y, x]: [usize; 2], speed: f32, a: &Array<f32, 2>, m: &mut Array<f32, 2>) {
    let around = a[[y - 1, x]] + a[[y + 1, x]] + a[[y, x - 1]] + a[[y, x + 1]];
    m[[y, x]] = 2.0 * a[[y, x]] - m[[y, x]] + speed * speed * (around - 4.0 * a[[y, x]]);
}

#[kernel]
pub fn resize([y, x]: [usize; 2], scale: f32, a: &Array<f32, 2>, m: &mut Array<f32, 2>) {
    let (v, u) = (y as f32 * scale, x as f32 * scale);
    let (top, left) = (v as usize, u as usize);
    let mix = |from: f32, to: f32, part: f32| from + (to - from) * part;
    let upper = mix(a[[top, left]], a[[top, left + 1]], u - left as f32);
    let lower = mix(a[[top + 1, left]], a[[top + 1, left + 1]], u - left as f32);
    m[[y, x]] = mix(upper, lower, v - top as f32);
}

#[kernel]
pub fn max_pool([y, x]: [usize; 2], a: &Array<f32, 2>, m: &mut Array<f32, 2>) {
    let pair = |row: usize| a[[row, 2 * x]].max(a[[row, 2 * x + 1]]);
    m[[y, x]] = pair(2 * y).max(pair(2 * y + 1));
}

#[kernel]
pub fn gemm([y, x]: [usize; 2], alpha: f32, a: &Array<f32, 2>, m: &mut Array<f32, 2>) {
    let mut sum = 0.0;
    for k in 0..a.shape()[1] {
        sum += a[[y, k]] * a[[k, x]];
    }
    m[[y, x]] += alpha * sum;
}

#[kernel]
pub fn mandelbrot([y, x]: [usize; 2], limit: u32, m: &mut Array<f32, 2>) {
    let (c_re, c_im) = (x as f32 / 12.0 - 2.0, y as f32 / 16.0 - 1.0);
    let (mut re, mut im, mut rounds) = (0.0f32, 0.0f32, 0);
    while rounds < limit && re * re + im * im < 4.0 {
        (re, im) = (re * re - im * im + c_re, 2.0 * re * im + c_im);
        rounds += 1;
    }
    m[[y, x]] = rounds as f32;
}
