//! Linear algebra and neural networks.

use warploom::prelude::*;

#[kernel]
pub fn saxpy(i: usize, a: f32, x: &[f32], y: &mut [f32]) {
    y[i] += a * x[i];
}

#[kernel]
pub fn dot(i: usize, x: &[f32], w: &[f32], total: Reduce<f32, Sum>) {
    total.push(x[i] * w[i]);
}

#[kernel]
pub fn largest_error(i: usize, x: &[f32], w: &[f32], worst: Reduce<f32, Max>) {
    worst.push((x[i] - w[i]).abs() / (1.0 + w[i].abs()));
}

#[kernel]
pub fn gemv(row: usize, a: &Array<f32, 2>, x: &[f32], y: &mut [f32]) {
    y[row] = a[row].iter().zip(x.iter()).map(|(a, x)| *a * *x).sum();
}

#[kernel]
pub fn spmv(row: usize, starts: &[u32], columns: &[u32], values: &[f32], x: &[f32], y: &mut [f32]) {
    let mut sum = 0.0;
    for entry in starts[row] as usize..starts[row + 1] as usize {
        sum += values[entry] * x[columns[entry] as usize];
    }
    y[row] = sum;
}

#[kernel]
pub fn gelu(i: usize, x: &[f32], y: &mut [f32]) {
    let v = x[i];
    y[i] = 0.5 * v * (1.0 + (0.797_884_6 * (v + 0.044_715 * v * v * v)).tanh());
}

#[kernel]
pub fn softmax(row: usize, a: &Array<f32, 2>, m: &mut Array<f32, 2>) {
    let peak = a[row].iter().fold(f32::MIN, |peak, v| peak.max(*v));
    let total: f32 = a[row].iter().map(|v| (*v - peak).exp()).sum();
    for column in 0..a.shape()[1] {
        m[[row, column]] = (a[[row, column]] - peak).exp() / total;
    }
}

#[kernel]
pub fn layer_norm(row: usize, a: &Array<f32, 2>, gain: &[f32], m: &mut Array<f32, 2>) {
    let width = a.shape()[1];
    let (mut sum, mut squares) = (0.0f32, 0.0f32);
    for &v in a[row].iter() {
        sum += v;
        squares += v * v;
    }
    let mean = sum / width as f32;
    let deviation = (squares / width as f32 - mean * mean + 1e-5).sqrt();
    for column in 0..width {
        m[[row, column]] = gain[column] * (a[[row, column]] - mean) / deviation;
    }
}

#[kernel]
pub fn rms_prop(i: usize, rate: f32, gradient: &[f32], history: &[f32], y: &mut [f32]) {
    let square = 0.9 * history[i] + 0.1 * gradient[i] * gradient[i];
    y[i] -= rate * gradient[i] / (square.sqrt() + 1e-8);
}

#[kernel]
pub fn cross_entropy(i: usize, guess: &[f32], truth: &[f32], loss: Reduce<f32, Sum>) {
    let p = guess[i].clamp(1e-6, 1.0 - 1e-6);
    loss.push(-(truth[i] * p.ln() + (1.0 - truth[i]) * (1.0 - p).ln()));
}
