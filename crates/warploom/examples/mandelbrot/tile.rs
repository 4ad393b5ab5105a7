//! A rectangle of pixels, for both the kernel and the host. A pixel is `[y, x]`.

use warploom::prelude::*;

/// A tile with a side this short is not worth dividing.
const SMALL_SIDE: usize = 32;

#[derive(Clone, Copy, Element)]
pub struct Tile {
    top: usize,
    left: usize,
    height: usize,
    width: usize,
}

#[device]
impl Tile {
    pub fn whole(height: usize, width: usize) -> Self {
        Self {
            top: 0,
            left: 0,
            height,
            width,
        }
    }

    /// One of four, from 0 to 3. Of a side of one pixel, the first half is empty.
    pub fn quarter(self, which: usize) -> Self {
        let (top, height) = bisect(self.top, self.height, which / 2);
        let (left, width) = bisect(self.left, self.width, which % 2);
        Self {
            top,
            left,
            height,
            width,
        }
    }

    pub fn is_small(self) -> bool {
        self.height.min(self.width) <= SMALL_SIDE
    }

    pub fn area(self) -> usize {
        self.height * self.width
    }

    /// For each `i` below the area.
    pub fn pixel(self, i: usize) -> [usize; 2] {
        [self.top + i / self.width, self.left + i % self.width]
    }

    /// It counts each corner twice.
    pub fn perimeter(self) -> usize {
        if self.area() == 0 {
            0
        } else {
            2 * (self.height + self.width)
        }
    }

    /// For each `i` below the perimeter: down the left and right, then along the top and bottom.
    pub fn border_pixel(self, i: usize) -> [usize; 2] {
        let (along, side) = (i / 2, i % 2);
        if along < self.height {
            [self.top + along, self.left + side * (self.width - 1)]
        } else {
            [
                self.top + side * (self.height - 1),
                self.left + along - self.height,
            ]
        }
    }
}

/// The start and length of half 0 or half 1 of a side.
#[device]
fn bisect(start: usize, len: usize, which: usize) -> (usize, usize) {
    (start + which * (len / 2), (len + which) / 2)
}
