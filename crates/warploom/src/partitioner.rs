//! Ways to deal a range of indices to places.

use std::ops::Range;

/// How [`parallel_for`](crate::Context::parallel_for) deals the outermost axis of its indices to the
/// places of a grid. Give it to [`Context::partitioned`](crate::Context::partitioned).
///
/// ```
/// # use warploom::Partitioner;
/// let dealt = |partitioner: Partitioner| Vec::from_iter(partitioner.ranges(7, 0, 2));
/// assert_eq!(dealt(Partitioner::blocked()), [0..4]);
/// assert_eq!(dealt(Partitioner::tiled(2)), [0..2, 4..6]);
/// assert_eq!(dealt(Partitioner::cyclic()), [0..1, 2..3, 4..5, 6..7]);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[must_use]
pub struct Partitioner {
    /// None for one run to each place.
    pub(crate) tile: Option<usize>,
    pub(crate) halo: Option<usize>,
}

impl Partitioner {
    /// One run of indices to each place, whose lengths differ by at most 1. This is the default.
    pub fn blocked() -> Self {
        Self::default()
    }

    /// One index to each place in turn.
    pub fn cyclic() -> Self {
        Self::tiled(1)
    }

    /// A run of `len` indices to each place in turn. A launch with a `len` of 0 is refused.
    pub fn tiled(len: usize) -> Self {
        let tile = Some(len);
        Self { tile, halo: None }
    }

    /// Gives each place a copy of just the data that its indices name, in place of one range that all can
    /// reach. Index `i` names element `i` of a slice, or row `i` of an array; data that is only read
    /// also brings `width` more on each side. Only what has changed is copied, and an access beyond is a
    /// fault.
    ///
    /// Scalars, atomics and [`replicated`](crate::Data::replicated) data are passed whole.
    pub fn halo(self, width: usize) -> Self {
        let halo = Some(width);
        Self { halo, ..self }
    }

    /// The runs of `0..len` that fall to the place with this number, among so many places.
    pub fn ranges(
        self,
        len: usize,
        place: usize,
        places: usize,
    ) -> impl Iterator<Item = Range<usize>> {
        let (start, run, stride) = match self.tile {
            _ if place >= places => (0, 0, 0),
            Some(tile) => (
                place.saturating_mul(tile),
                tile,
                places.saturating_mul(tile),
            ),
            None => {
                let (each, more) = (len / places, len % places);
                (
                    place * each + place.min(more),
                    each + usize::from(place < more),
                    len,
                )
            }
        };
        let starts = (start..if run == 0 { 0 } else { len }).step_by(stride.max(1));
        starts.map(move |start| start..start.saturating_add(run).min(len))
    }

    /// How many indices [`Self::ranges`] has. A tile is not empty.
    pub(crate) fn count(self, len: usize, place: usize, places: usize) -> usize {
        let Some(tile) = self.tile else {
            return self
                .ranges(len, place, places)
                .map(|range| range.len())
                .sum();
        };
        let round = tile.saturating_mul(places);
        let in_last_round = (len % round).saturating_sub(tile.saturating_mul(place));
        len / round * tile + in_last_round.min(tile)
    }
}
