//! The dwell of a pixel: how many steps of `z² + c` keep it within a radius of 2.
//!
//! A kernel fuses a product with the sum that uses it, and rustc does not. Here each such pair is
//! already a `mul_add`, so the host and every place agree bit for bit.

use warploom::prelude::*;

/// The dwell of a point that is taken to be in the set.
pub const INSIDE: u8 = u8::MAX;

/// Where the pixels lie in the complex plane.
#[derive(Clone, Copy, Element)]
pub struct Plane {
    left: f32,
    top: f32,
    step: f32,
}

impl Plane {
    /// The whole set, in the middle of a picture of square pixels.
    pub fn fitting(height: usize, width: usize) -> Self {
        let step = f32::max(2.8 / width as f32, 2.4 / height as f32);
        Self {
            left: -0.75 - step * (width - 1) as f32 / 2.0,
            top: step * (height - 1) as f32 / 2.0,
            step,
        }
    }
}

#[device]
impl Plane {
    pub fn dwell(self, [y, x]: [usize; 2]) -> u8 {
        let c_re = self.step.mul_add(x as f32, self.left);
        let c_im = (-self.step).mul_add(y as f32, self.top);
        let (mut re, mut im, mut steps) = (c_re, c_im, 0);
        while steps < INSIDE && re.mul_add(re, im * im) <= 4.0 {
            (re, im) = (
                re.mul_add(re, (-im).mul_add(im, c_re)),
                (2.0 * re).mul_add(im, c_im),
            );
            steps += 1;
        }
        steps
    }
}
