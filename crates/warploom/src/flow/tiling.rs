//! A datum cut into cells, each with a value that holds for all its elements.
//!
//! The datum is seen as a block of planes, rows and columns, and a tree cuts each axis in turn. A
//! datum that is only used whole is one cell, and a matrix that is used by tiles has one for each
//! tile. The block takes the strides of the region that first cuts it; a region with other strides
//! is taken a row at a time.

use std::collections::BTreeMap;
use std::mem;
use std::ops::Range;

use super::Region;

/// A range on each axis.
type Brick = [Range<usize>; 3];

#[derive(Clone)]
pub(super) struct Tiling<C> {
    block: Block,
    root: Node<C>,
}

/// The whole datum, with the shape in which it is cut.
#[derive(Clone, Copy)]
struct Block([usize; 3]);

#[derive(Clone)]
enum Node<C> {
    Cell(C),
    /// The slices along one axis, by where each starts. The first starts at 0.
    Cut(BTreeMap<usize, Node<C>>),
}

impl<C: Clone> Tiling<C> {
    /// One cell of `len` elements, at least 1.
    pub fn new(len: usize, cell: C) -> Self {
        let (block, root) = (Block([1, 1, len]), Node::Cell(cell));
        Self { block, root }
    }

    /// Cuts cells at the edges of `region`, and calls `f` on each that is inside it.
    pub fn visit(&mut self, region: &Region, mut f: impl FnMut(&Region, &mut C)) {
        if let Node::Cell(cell) = &mut self.root
            && region.len() == self.block.len()
        {
            return f(region, cell);
        }
        let block = self.block_for(region);
        let mut on_cell = |cell: Brick, value: &mut C| f(&block.region(cell), value);
        block.bricks(region, |brick| {
            self.root.visit(block, 0, brick, &mut on_cell)
        });
    }

    /// Gives all of `region` one value, in as few cells as the cuts round it allow.
    pub fn assign(&mut self, region: &Region, value: C) {
        if region.len() == self.block.len() {
            self.root = Node::Cell(value);
            return;
        }
        let block = self.block_for(region);
        block.bricks(region, |brick| self.root.assign(block, 0, &brick, &value));
    }

    fn block_for(&mut self, region: &Region) -> Block {
        if let Node::Cell(_) = self.root {
            let (len, [plane, row]) = (self.block.len(), region.strides);
            let row = if len % row == 0 { row } else { len };
            let fits = len % plane == 0 && plane % row == 0;
            let plane = if fits { plane } else { len };
            self.block = Block([len / plane, plane / row, row]);
        }
        self.block
    }
}

impl Block {
    fn len(self) -> usize {
        self.0.into_iter().product()
    }

    fn region(self, brick: Brick) -> Region {
        Region::packed(0, self.0).window(brick)
    }

    /// Whether `brick` has the whole of each axis from `axis` on.
    fn is_filled(self, axis: usize, brick: &Brick) -> bool {
        (axis..3).all(|axis| brick[axis].len() == self.0[axis])
    }

    fn brick(self, start: usize, shape: [usize; 3]) -> Brick {
        let [_, rows, columns] = self.0;
        let corner = [
            start / columns / rows,
            start / columns % rows,
            start % columns,
        ];
        [0, 1, 2].map(|axis| corner[axis]..corner[axis] + shape[axis])
    }

    /// Calls `f` on bricks that make up `region`.
    fn bricks(self, region: &Region, mut f: impl FnMut(Brick)) {
        let (brick, strides) = (
            self.brick(region.start, region.shape),
            Region::packed(0, self.0).strides,
        );
        let steps_alike =
            |axis: usize| brick[axis].len() == 1 || region.strides[axis] == strides[axis];
        if (0..2).all(steps_alike) && (0..3).all(|axis| brick[axis].end <= self.0[axis]) {
            return f(brick);
        }
        let ([_, rows, columns], [plane, row]) = (self.0, strides);
        for Range { mut start, end } in region.runs() {
            while start < end {
                let left = end - start;
                let shape = if start % plane == 0 && left >= plane {
                    [left / plane, rows, columns]
                } else if start % row == 0 && left >= row {
                    [1, left.min(plane - start % plane) / row, columns]
                } else {
                    [1, 1, left.min(row - start % row)]
                };
                f(self.brick(start, shape));
                start += Self(shape).len();
            }
        }
    }
}

impl<C: Clone> Node<C> {
    /// The slices of this node, with a cut at each end of `range`.
    fn cut(&mut self, range: &Range<usize>, len: usize) -> &mut BTreeMap<usize, Self> {
        if let Self::Cell(_) = self {
            let cell = mem::replace(self, Self::Cut(BTreeMap::new()));
            *self = Self::Cut(BTreeMap::from([(0, cell)]));
        }
        let Self::Cut(slices) = self else {
            unreachable!("it has just been cut")
        };
        for at in [range.start, range.end] {
            if let Some((&start, slice)) = slices.range(..=at).next_back()
                && start < at
                && at < len
            {
                slices.insert(at, slice.clone());
            }
        }
        slices
    }

    fn visit(
        &mut self,
        block: Block,
        axis: usize,
        brick: Brick,
        f: &mut impl FnMut(Brick, &mut C),
    ) {
        if let Self::Cell(cell) = self
            && block.is_filled(axis, &brick)
        {
            return f(brick, cell);
        }
        let range = brick[axis].clone();
        let mut slices = (self.cut(&range, block.0[axis]).range_mut(range.clone())).peekable();
        while let Some((&start, slice)) = slices.next() {
            let mut inner = brick.clone();
            inner[axis] = start..slices.peek().map_or(range.end, |(next, _)| **next);
            slice.visit(block, axis + 1, inner, f);
        }
    }

    fn assign(&mut self, block: Block, axis: usize, brick: &Brick, value: &C) {
        if block.is_filled(axis, brick) {
            *self = Self::Cell(value.clone());
            return;
        }
        let range = brick[axis].clone();
        let slices = self.cut(&range, block.0[axis]);
        if block.is_filled(axis + 1, brick) {
            while let Some((&inner, _)) = slices.range(range.start + 1..range.end).next() {
                slices.remove(&inner);
            }
        }
        for (_, slice) in slices.range_mut(range) {
            slice.assign(block, axis + 1, brick, value);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LEN: usize = 120;

    fn random_region(rng: &mut fastrand::Rng) -> Region {
        let shapes = [[1, 1, LEN], [1, 10, 12], [4, 5, 6], [1, 7, 9], [2, 5, 6]];
        let shape = rng.choice(shapes).unwrap();
        let start = rng.usize(..=LEN - Block(shape).len());
        Region::packed(start, shape).window(shape.map(|len| {
            let start = rng.usize(..len);
            let part = start..rng.usize(start + 1..=len);
            if rng.bool() { part } else { 0..len }
        }))
    }

    fn elements(region: &Region) -> Vec<usize> {
        region.runs().flatten().collect()
    }

    #[test]
    fn it_agrees_with_a_value_for_each_element() {
        let mut rng = fastrand::Rng::with_seed(4);
        let (mut tiling, mut model) = (Tiling::new(LEN, 0), [0; LEN]);
        for round in 1..20_000 {
            let (region, other) = (random_region(&mut rng), random_region(&mut rng));
            let (ours, theirs) = (elements(&region), elements(&other));
            let is_shared = ours.iter().any(|at| theirs.contains(at));
            assert_eq!(region.overlaps(&other), is_shared);

            let mut seen = Vec::new();
            tiling.visit(&region, |cell, value| {
                *value += 1;
                for at in elements(cell) {
                    model[at] += 1;
                    assert_eq!(model[at], *value);
                    seen.push(at);
                }
            });
            seen.sort_unstable();
            assert_eq!(seen, ours);

            tiling.assign(&other, round);
            theirs.into_iter().for_each(|at| model[at] = round);
        }
    }

    #[test]
    fn a_tile_is_one_cell() {
        let (matrix, mut tiling) = (Region::packed(0, [1, 64, 64]), Tiling::new(64 * 64, 0));
        for (row, column) in (0..16).map(|n| (n / 4 * 16, n % 4 * 16)) {
            let tile = matrix.window([0..1, row..row + 16, column..column + 16]);
            tiling.assign(&tile, 1);
        }
        let mut cells = 0;
        tiling.visit(&matrix, |_, _| cells += 1);
        assert_eq!(cells, 16);
    }
}
