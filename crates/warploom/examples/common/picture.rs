//! A PNG that glows where its levels are high.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::{Context as _, Result};

/// The colours of evenly spaced levels.
const GLOW: [[u8; 3]; 6] = [
    [8, 6, 24],
    [70, 14, 108],
    [168, 40, 96],
    [236, 98, 40],
    [252, 186, 48],
    [255, 252, 214],
];

/// Writes levels from 0 to 255, row by row.
pub fn write(path: &Path, levels: &[u8], width: usize) -> Result<()> {
    encode(path, levels, width).with_context(|| format!("cannot write {}", path.display()))
}

fn encode(path: &Path, levels: &[u8], width: usize) -> Result<()> {
    let mut file = BufWriter::new(File::create(path)?);
    let mut encoder = png::Encoder::new(&mut file, width as u32, (levels.len() / width) as u32);
    encoder.set_color(png::ColorType::Indexed);
    encoder.set_palette((0..=u8::MAX).flat_map(colour).collect::<Vec<_>>());
    let mut image = encoder.write_header()?;
    image.write_image_data(levels)?;
    image.finish()?;
    Ok(file.flush()?)
}

fn colour(level: u8) -> [u8; 3] {
    let position = f64::from(level) / 256.0 * (GLOW.len() - 1) as f64;
    let (cooler, hotter) = (GLOW[position as usize], GLOW[position as usize + 1]);
    std::array::from_fn(|channel| {
        let (from, to) = (f64::from(cooler[channel]), f64::from(hotter[channel]));
        (from + position.fract() * (to - from)) as u8
    })
}
