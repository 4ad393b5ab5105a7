//! The Mariani-Silver algorithm, as a kernel that launches itself and as recursion on the host.
//!
//! The set is connected, and so is each band of equal dwell around it. So a tile whose border has
//! one dwell is filled with it, and its other pixels are never evaluated.

use warploom::prelude::*;

use crate::plane::Plane;
use crate::tile::Tile;

const THREADS: usize = 128;

/// The dwell of each pixel, row by row.
pub fn dwells(ctx: &Context, height: usize, width: usize) -> warploom::Result<Vec<u8>> {
    let (plane, whole) = (Plane::fitting(height, width), Tile::whole(height, width));
    let dwells = ctx.empty::<Array<u8, 2>>([height, width])?;
    ctx.launch(par(4).con(THREADS), subdivide(plane, whole, &dwells))?;
    dwells.to_vec()
}

/// Each of four blocks draws a quarter of `parent`.
#[kernel]
fn subdivide(t: Thread, plane: Plane, parent: Tile, dwells: Out<Array<u8, 2>>) {
    let block = t.inner();
    let tile = parent.quarter(t.block().index());
    let (mut least, mut most) = (u8::MAX, 0);
    for i in block.share(0..tile.perimeter()) {
        let dwell = plane.dwell(tile.border_pixel(i));
        (least, most) = (least.min(dwell), most.max(dwell));
    }
    let (least, most) = (block.reduce(least, Min), block.reduce(most, Max));

    if least == most {
        for i in block.share(0..tile.area()) {
            dwells[tile.pixel(i)] = least;
        }
    } else if tile.is_small() {
        for i in block.share(0..tile.area()) {
            dwells[tile.pixel(i)] = plane.dwell(tile.pixel(i));
        }
    } else if block.rank() == 0 {
        launch!(par(4).con(THREADS), subdivide(plane, tile, &mut dwells));
    }
}

/// The same picture. That of every pixel's own dwell differs where a filament slips through a border.
pub fn dwells_on_host(height: usize, width: usize) -> Vec<u8> {
    let (plane, whole) = (Plane::fitting(height, width), Tile::whole(height, width));
    let mut dwells = vec![0; whole.area()];
    subdivide_on_host(plane, whole, &mut |[y, x], dwell| {
        dwells[y * width + x] = dwell
    });
    dwells
}

fn subdivide_on_host(plane: Plane, parent: Tile, draw: &mut impl FnMut([usize; 2], u8)) {
    for tile in (0..4).map(|which| parent.quarter(which)) {
        let mut border = (0..tile.perimeter()).map(|i| plane.dwell(tile.border_pixel(i)));
        let pixels = (0..tile.area()).map(|i| tile.pixel(i));
        if let Some(first) = border.next()
            && border.all(|dwell| dwell == first)
        {
            pixels.for_each(|pixel| draw(pixel, first));
        } else if tile.is_small() {
            pixels.for_each(|pixel| draw(pixel, plane.dwell(pixel)));
        } else {
            subdivide_on_host(plane, tile, draw);
        }
    }
}
