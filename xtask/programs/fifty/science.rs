//! Simulation, statistics and geometry.

use std::ops::Sub;

use warploom::prelude::*;

use crate::integers::scramble;

#[derive(Clone, Copy, Element)]
pub struct Point {
    pub x: f32,
    pub y: f32,
}

#[device]
impl Sub for Point {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self {
            x: self.x - other.x,
            y: self.y - other.y,
        }
    }
}

#[device]
impl Point {
    fn dot(self, other: Self) -> f32 {
        self.x * other.x + self.y * other.y
    }
}

#[kernel]
pub fn gravity(i: usize, softening: f32, bodies: &[Point], mass: &[f32], y: &mut [f32]) {
    let (mut along_x, mut along_y) = (0.0f32, 0.0f32);
    for j in 0..bodies.len() {
        let apart = bodies[j] - bodies[i];
        let square = apart.dot(apart) + softening;
        let pull = mass[j] / (square * square.sqrt());
        along_x += pull * apart.x;
        along_y += pull * apart.y;
    }
    y[i] = along_x.hypot(along_y);
}

#[kernel]
pub fn lennard_jones(i: usize, cutoff: f32, atoms: &[Point], energy: Reduce<f32, Sum>) {
    let mut sum = 0.0;
    for j in 0..i {
        let apart = atoms[j] - atoms[i];
        let square = apart.dot(apart) + 0.8;
        if square > cutoff {
            continue;
        }
        let sixth = 1.0 / (square * square * square);
        sum += 4.0 * sixth * (sixth - 1.0);
    }
    energy.push(sum);
}

#[kernel]
pub fn nearest_centre(i: usize, centres: usize, points: &[Point], u: &mut [u32]) {
    let mut best = (f32::MAX, 0);
    for (number, centre) in points[..centres].iter().enumerate() {
        let apart = *centre - points[i];
        if apart.dot(apart) < best.0 {
            best = (apart.dot(apart), number);
        }
    }
    u[i] = best.1 as u32;
}

#[device]
fn hit(direction: Point, centre: Point, radius: f32) -> Option<f32> {
    let along = direction.dot(centre);
    let reach = radius * radius - centre.dot(centre) + along * along;
    if reach < 0.0 || along < 0.0 {
        None
    } else {
        Some(along - reach.sqrt())
    }
}

#[kernel]
pub fn cast_rays(i: usize, radius: f32, discs: &[Point], y: &mut [f32]) {
    let angle = i as f32 / 1000.0;
    let direction = Point {
        x: angle.cos(),
        y: angle.sin(),
    };
    let mut nearest = f32::MAX;
    for disc in discs.iter() {
        if let Some(distance) = hit(direction, *disc, radius) {
            nearest = nearest.min(distance);
        }
    }
    y[i] = nearest;
}

#[kernel]
pub fn black_scholes(
    i: usize,
    rate: f32,
    volatility: f32,
    spot: &[f32],
    years: &[f32],
    y: &mut [f32],
) {
    let normal = |z: f32| 0.5 * (1.0 + (z * std::f32::consts::FRAC_1_SQRT_2).erf());
    let spread = volatility * years[i].sqrt();
    let high = (spot[i].ln() + rate * years[i]) / spread + 0.5 * spread;
    y[i] = spot[i] * normal(high) - (-rate * years[i]).exp() * normal(high - spread);
}

#[kernel]
pub fn estimate_pi(i: usize, throws: u32, inside: Reduce<f32, Sum>) {
    let (mut state, mut hits) = (i as u32 + 1, 0u32);
    for _ in 0..throws {
        state = scramble(state);
        let (x, y) = (
            (state >> 16) as f32 / 65_536.0,
            (state & 0xffff) as f32 / 65_536.0,
        );
        hits += (x * x + y * y < 1.0) as u32;
    }
    inside.push(4.0 * hits as f32 / throws as f32);
}

#[kernel]
pub fn pendulum(i: usize, step: f32, start: &[f32], y: &mut [f32]) {
    let (mut angle, mut speed) = (start[i], 0.0f32);
    for _ in 0..50 {
        let half = speed - 0.5 * step * angle.sin();
        angle += step * half;
        speed = half - 0.5 * step * angle.sin();
    }
    y[i] = angle;
}

#[kernel]
pub fn kepler(i: usize, mean: &[f32], eccentricity: &[f32], y: &mut [f32]) {
    let (e, mut anomaly) = (0.5 * eccentricity[i], mean[i]);
    for _ in 0..20 {
        let step = (anomaly - e * anomaly.sin() - mean[i]) / (1.0 - e * anomaly.cos());
        anomaly -= step;
        if step.abs() < 1e-6 {
            break;
        }
    }
    y[i] = anomaly;
}

#[kernel]
pub fn spectrum(k: usize, samples: usize, x: &[f32], y: &mut [f32]) {
    let (mut re, mut im) = (0.0f32, 0.0f32);
    for n in 0..samples {
        let phase = std::f32::consts::TAU * (k * n % samples) as f32 / samples as f32;
        re += x[n] * phase.cos();
        im -= x[n] * phase.sin();
    }
    y[k] = re * re + im * im;
}

#[kernel]
pub fn haversine(i: usize, from: Point, places: &[Point], y: &mut [f32]) {
    let apart = places[i] - from;
    let (north, east) = ((0.5 * apart.y).sin(), (0.5 * apart.x).sin());
    let chord = north * north + from.y.cos() * places[i].y.cos() * east * east;
    y[i] = 2.0 * 6371.0 * chord.sqrt().asin();
}
