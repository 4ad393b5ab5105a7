//! What a warp's accesses and branches would cost on a GPU.

use std::collections::BTreeMap;

use parking_lot::Mutex;
use warploom_hal::{Cost, LineProfile};
use warploom_ir::{Memory, WARP};

use super::sites::{Access, Member, Probe};
use crate::engine::Mask;

const SECTOR: usize = 32;
const BANKS: usize = 32;
const BANK_WIDTH: usize = 4;

/// The sum over a device's runs, by file, line and kernel.
#[derive(Default)]
pub(super) struct Profile(Mutex<BTreeMap<(&'static str, u32, String), LineProfile>>);

impl Profile {
    /// Adds the cost of each of a member's sites.
    pub fn add(&self, member: &Member, costs: &[Cost]) {
        let (mut lines, kernel) = (self.0.lock(), &member.kernel);
        for (site, &cost) in member.sites.iter().zip(costs) {
            // The runtime's own code round the kernel has no line.
            if cost.ideal == 0 || site.location.line == 0 {
                continue;
            }
            let (file, line) = (site.location.file, site.location.line);
            let total = lines.entry((file, line, kernel.name.clone())).or_default();
            (total.file, total.line) = (file, line);
            total.kernel.clone_from(&kernel.name);
            *match site.probe {
                Probe::Access(access) if matches!(access.memory, Memory::Shared(_)) => {
                    &mut total.bank_passes
                }
                Probe::Access(_) => &mut total.sectors,
                _ => &mut total.paths,
            } += cost;
        }
    }

    pub fn lines(&self) -> Vec<LineProfile> {
        self.0.lock().values().cloned().collect()
    }
}

pub(super) fn cost_of_branch(active: Mask, taken: Mask) -> Cost {
    let sides = [active & taken, active & !taken];
    Cost {
        actual: sides.iter().filter(|&&lanes| lanes != 0).count() as u64,
        ideal: 1,
    }
}

/// `bytes` is where each lane's scalar is, from a start that is aligned as an allocation is.
pub(super) fn cost_of_access(access: Access, bytes: impl Iterator<Item = usize>) -> Cost {
    let (size, mut starts) = (access.ty.size(), Vec::with_capacity(WARP));
    starts.extend(bytes);
    starts.sort_unstable();
    starts.dedup();
    let (actual, ideal) = if let Memory::Shared(_) = access.memory {
        let words = |start: usize| start / BANK_WIDTH..(start + size).div_ceil(BANK_WIDTH);
        let (mut words, mut banks) = (
            Vec::from_iter(starts.into_iter().flat_map(words)),
            [0; BANKS],
        );
        words.dedup();
        words.iter().for_each(|word| banks[word % BANKS] += 1);
        (
            banks.into_iter().fold(0, usize::max),
            words.len().div_ceil(BANKS),
        )
    } else {
        let sectors = starts.chunk_by(|a, b| a / SECTOR == b / SECTOR).count();
        (sectors, (starts.len() * size).div_ceil(SECTOR))
    };
    Cost {
        actual: actual as u64,
        ideal: ideal as u64,
    }
}
