//! A look at foreign code before the driver sees it. The driver is told no length, so it would read
//! past the end of an image that has been cut short.

use warploom_hal::{Error, Result};

const ELF_MAGIC: &[u8] = b"\x7fELF";
const FATBIN_MAGIC: &[u8] = &0xba55_ed50_u32.to_le_bytes();

/// The type of an ELF section that takes no room in the file.
const NO_BITS: u64 = 8;

/// Where the types of sections start whose meaning is NVIDIA's. Some of those take no room either.
const VENDOR_TYPES: u64 = 0x7000_0000;

/// Refuses text that a compiler would end early, or take for a binary.
pub(super) fn check_text(text: &str) -> Result<()> {
    match text.find(['\0', '\x7f']) {
        None => Ok(()),
        Some(at) => Err(Error::Invalid(format!(
            "the code is not text: byte {at} is {:#04x}",
            text.as_bytes()[at]
        ))),
    }
}

/// Refuses what is not a cubin or a fatbin, or is shorter than its headers say.
pub(super) fn check_binary(image: &[u8]) -> Result<()> {
    let needed = if image.starts_with(ELF_MAGIC) {
        elf_bytes(image)
    } else if image.starts_with(FATBIN_MAGIC) {
        fatbin_bytes(image)
    } else {
        return Err(Error::Invalid(
            "the code is neither a cubin nor a fatbin; make one with `nvcc --cubin`".to_owned(),
        ));
    };
    match needed {
        Some(needed) if needed <= image.len() as u64 => Ok(()),
        _ => Err(Error::Invalid(format!(
            "the cubin is cut short: its headers describe more than its {} bytes",
            image.len()
        ))),
    }
}

/// The little-endian number of `bytes` at `offset`.
fn field(image: &[u8], offset: u64, bytes: usize) -> Option<u64> {
    let field = image.get(usize::try_from(offset).ok()?..)?.get(..bytes)?;
    Some((field.iter().rev()).fold(0, |number, &byte| number << 8 | u64::from(byte)))
}

fn fatbin_bytes(image: &[u8]) -> Option<u64> {
    field(image, 6, 2)?.checked_add(field(image, 8, 8)?)
}

/// The end of the last table or section of a 64-bit ELF file.
fn elf_bytes(image: &[u8]) -> Option<u64> {
    let table = |start, entry_bytes, count| {
        let (start, entry_bytes) = (field(image, start, 8)?, field(image, entry_bytes, 2)?);
        let end = start.checked_add(entry_bytes * field(image, count, 2)?)?;
        Some((start..end, entry_bytes.max(1) as usize))
    };
    let ((segments, _), (sections, stride)) = (table(32, 54, 56)?, table(40, 58, 60)?);
    let mut end = segments.end.max(sections.end);
    for section in sections.step_by(stride) {
        let entry = image.get(usize::try_from(section).ok()?..)?;
        if !matches!(field(entry, 4, 4)?, NO_BITS | VENDOR_TYPES..) {
            end = end.max(field(entry, 24, 8)?.checked_add(field(entry, 32, 8)?)?);
        }
    }
    Some(end)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Nvrtc;

    /// A header, a table of one section, and that section's 16 bytes.
    fn elf() -> Vec<u8> {
        let mut image = vec![0; 144];
        image[..4].copy_from_slice(ELF_MAGIC);
        for (offset, value) in [(40, 64), (58, 64), (60, 1), (68, 1), (88, 128), (96, 16)] {
            image[offset] = value;
        }
        image
    }

    #[test]
    fn only_a_whole_image_passes() {
        let fatbin = [FATBIN_MAGIC, &[1, 0, 16, 0], &8u64.to_le_bytes(), &[0; 8]].concat();
        for image in [elf(), fatbin] {
            assert_eq!(check_binary(&image), Ok(()));
            assert!((0..image.len()).all(|len| check_binary(&image[..len]).is_err()));
        }
    }

    #[test]
    fn a_cubin_from_nvrtc_passes_only_whole() {
        let Some(nvrtc) = Nvrtc::for_test() else {
            return;
        };
        // Neither array takes room in the file.
        let source = r#"
            __device__ int global[100000];
            extern "C" __global__ void kernel(int i) {
                __shared__ int shared[10000];
                shared[threadIdx.x] = global[i];
                __syncthreads();
                global[0] = shared[i];
            }
        "#;
        let cubin = nvrtc.compile_foreign(source, 90).unwrap();
        assert_eq!(check_binary(&cubin), Ok(()));
        assert!(check_binary(&cubin[..cubin.len() - 1]).is_err());
    }

    #[test]
    fn huge_offsets_are_refused() {
        for offset in [32, 40, 88, 96] {
            let mut image = elf();
            image[offset..offset + 8].fill(0xff);
            assert!(check_binary(&image).is_err(), "at {offset}");
        }
    }
}
