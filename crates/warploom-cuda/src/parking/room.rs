//! Whether work fits beside resident launches, as far as the host can tell.

use std::sync::Arc;

use warploom_hal::{Cut, Occupancy, Share};

/// The multiprocessors of a GPU, or of a share of it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Territory {
    pub gpu: i32,
    pub path: Arc<[Share]>,
    pub multiprocessors: u32,
}

impl Territory {
    /// Only green contexts of one cut are known to have no multiprocessor in common.
    pub(super) fn overlaps(&self, other: &Self) -> bool {
        let mut steps = self.path.iter().zip(other.path.iter());
        let are_siblings = matches!(
            steps.find(|(ours, theirs)| ours != theirs),
            Some((Share::Part(ours, _), Share::Part(theirs, _)))
                if ours == theirs && *ours != Cut::Streams
        );
        self.gpu == other.gpu && !are_siblings
    }
}

/// What a resident launch takes.
#[derive(Debug)]
pub(crate) struct Footprint {
    pub territory: Territory,
    pub blocks: u64,
    pub occupancy: Occupancy,
}

/// What other work needs of its territory, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Need {
    /// Room for one block.
    Corner,
    /// Room for this many at once.
    Blocks(u64),
    /// Nobody can say, so it is to have it all.
    Whole,
}

impl Need {
    pub(super) fn is_met<'f>(
        self,
        territory: &Territory,
        residents: impl Iterator<Item = &'f Footprint>,
    ) -> bool {
        let (mut blocks, mut filled) = (0, 0.0);
        for resident in residents.filter(|resident| resident.territory.overlaps(territory)) {
            blocks += resident.blocks;
            filled += resident.blocks as f64 / f64::from(resident.occupancy.blocks_per_processor);
        }
        let untouched = u64::from(territory.multiprocessors).saturating_sub(blocks);
        match self {
            _ if blocks == 0 => true,
            // A block that needs over half an SM may have to wait until a lease runs out.
            Self::Corner => untouched > 0 || 2.0 * filled <= territory.multiprocessors.into(),
            Self::Blocks(wanted) => wanted <= untouched,
            Self::Whole => false,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn territory(gpu: i32, path: &[Share]) -> Territory {
        Territory {
            gpu,
            path: path.into(),
            multiprocessors: 10,
        }
    }

    #[test]
    fn only_other_gpus_and_sibling_green_contexts_are_apart() {
        let [left, right] = [0, 1].map(|number| Share::Part(Cut::Split(2), number));
        let [first, second] = [0, 1].map(|number| Share::Part(Cut::Streams, number));
        let cases: [(&[_], &[_], _); 6] = [
            (&[], &[left], true),
            (&[left, first], &[right], false),
            (&[left, left], &[left, right], false),
            (&[left, first], &[left, second], true),
            (&[left], &[Share::Part(Cut::Green(8), 1)], true),
            (&[left], &[Share::Stream(8)], true),
        ];
        for (ours, theirs, overlaps) in cases {
            assert_eq!(territory(0, ours).overlaps(&territory(0, theirs)), overlaps);
            assert!(!territory(0, ours).overlaps(&territory(1, theirs)));
        }
    }

    #[test]
    fn each_need_is_met_up_to_its_own_crowd() {
        let most_blocks_beside = |need: Need| {
            let is_met = |&blocks: &u64| {
                let resident = Footprint {
                    territory: territory(0, &[]),
                    blocks,
                    occupancy: Occupancy {
                        processors: 10,
                        blocks_per_processor: 4,
                    },
                };
                need.is_met(&resident.territory, [&resident].into_iter())
            };
            (0..=40).rfind(is_met).unwrap()
        };
        let needs = [Need::Corner, Need::Blocks(3), Need::Blocks(40), Need::Whole];
        assert_eq!(needs.map(most_blocks_beside), [20, 7, 0, 0]);
    }
}
