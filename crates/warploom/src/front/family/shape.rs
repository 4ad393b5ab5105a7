//! A `Hierarchy` in kernel code, and the shape of child that it asks for.
//!
//! Its value is a tuple of its number of levels, its innermost level and the one around that. Each
//! level is a tuple of whether it is `con`, its widths, and its scratch memory.

use warploom_ir::{Operand, Type};

use crate::error::saturated;
use crate::front::layout::Layout;
use crate::front::lower::{Lowered, Lowering};
use crate::front::shape::{Grid, Kind, Levels, Spread};
use crate::front::value::Val;

#[derive(Clone, Copy)]
struct Level {
    is_con: Operand,
    /// Along x, y and z.
    widths: [Operand; 3],
    has_scratch: Operand,
    scratch: Operand,
}

struct Hierarchy {
    depth: Operand,
    inner: Level,
    outer: Level,
}

/// All of a child's shape that is fixed when it is built.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct BlockShape {
    pub extent: [u32; 3],
    pub grid: Grid,
    pub levels: Levels,
    /// The elements of the innermost level's scratch memory.
    pub scratch: usize,
}

impl Level {
    const SCALARS: usize = 6;

    fn new(kind: Kind, widths: [Operand; 3]) -> Self {
        Self {
            is_con: Operand::constant(kind == Kind::Con),
            widths,
            has_scratch: Operand::constant(false),
            scratch: Operand::constant(0_usize),
        }
    }

    fn single() -> Self {
        Self::new(Kind::Par, [Operand::constant(1_usize); 3])
    }

    fn from_scalars(scalars: &[Operand]) -> Self {
        Self {
            is_con: scalars[0],
            widths: [scalars[1], scalars[2], scalars[3]],
            has_scratch: scalars[4],
            scratch: scalars[5],
        }
    }

    fn value(self) -> Val {
        let [x, y, z] = self.widths;
        Val::tuple([self.is_con, x, y, z, self.has_scratch, self.scratch].map(Val::from))
    }
}

impl Hierarchy {
    fn of(cx: &mut Lowering, value: &Val) -> Lowered<Self> {
        let Some(scalars) = value.scalars() else {
            return cx.unreachable();
        };
        Ok(Self {
            depth: scalars[0],
            inner: Level::from_scalars(&scalars[1..]),
            outer: Level::from_scalars(&scalars[1 + Level::SCALARS..]),
        })
    }

    fn value(self) -> Val {
        Val::tuple([self.depth.into(), self.inner.value(), self.outer.value()])
    }
}

fn level(cx: &mut Lowering, kind: Kind, width: &Val) -> Lowered<Level> {
    let is_count = |layout: &Layout| matches!(layout, Layout::Scalar(Type::U64));
    let slowest_first = match (width.layout(&cx.builder.kernel), width.scalars()) {
        (ref count, Some(scalars)) if is_count(count) => scalars,
        (Layout::Array(count, 2 | 3), Some(scalars)) if is_count(&count) => scalars,
        _ => return cx.refuse("a width in kernel code is `n`, `[y, x]` or `[z, y, x]`"),
    };
    let along = |axis| slowest_first.iter().nth_back(axis).copied();
    let widths = [0, 1, 2].map(|axis| along(axis).unwrap_or(Operand::constant(1_usize)));
    Ok(Level::new(kind, widths))
}

/// The functions `par` and `con`.
pub(crate) fn outermost_level(cx: &mut Lowering, kind: Kind, arguments: &[Val]) -> Lowered<Val> {
    let hierarchy = Hierarchy {
        depth: Operand::constant(1_usize),
        inner: level(cx, kind, &arguments[0])?,
        outer: Level::single(),
    };
    Ok(hierarchy.value())
}

/// The methods `par` and `con`.
pub(crate) fn with_level(cx: &mut Lowering, kind: Kind, arguments: &[Val]) -> Lowered<Val> {
    let (around, one) = (
        Hierarchy::of(cx, &arguments[0])?,
        Operand::constant(1_usize),
    );
    let hierarchy = Hierarchy {
        depth: cx.offset(around.depth, one, one),
        inner: level(cx, kind, &arguments[1])?,
        outer: around.inner,
    };
    Ok(hierarchy.value())
}

/// The method `scratch`.
pub(crate) fn with_scratch(cx: &mut Lowering, arguments: &[Val]) -> Lowered<Val> {
    let mut hierarchy = Hierarchy::of(cx, &arguments[0])?;
    hierarchy.inner.has_scratch = Operand::constant(true);
    hierarchy.inner.scratch = cx.scalar(&arguments[1])?;
    Ok(hierarchy.value())
}

impl Lowering {
    /// The blocks of a launch of the kernel `name`, and its grid along x, y and z.
    pub(super) fn child_shape(
        &mut self,
        name: &str,
        hierarchy: &Val,
    ) -> Lowered<(BlockShape, [Operand; 3])> {
        let Hierarchy {
            depth,
            inner,
            outer,
        } = Hierarchy::of(self, hierarchy)?;
        let fixed = |operand: Operand| match operand.as_constant() {
            Some(constant) => Ok(constant.bits()),
            None => self.misfit(format!(
                "the levels, the block and the scratch memory of the child `{name}` are not \
                 constants; only its number of blocks may vary"
            )),
        };
        let kind = |level: Level| match fixed(level.is_con)? {
            0 => Ok(Kind::Par),
            _ => Ok(Kind::Con),
        };
        let blocks = match (fixed(depth)?, kind(outer)?, fixed(outer.has_scratch)?) {
            (1, ..) => None,
            (2, Kind::Par, 0) => Some(Kind::Par),
            _ => {
                return self.misfit(format!(
                    "the child `{name}` can have one block, or a `par` level of blocks with no \
                     scratch memory; to wait for a whole grid, use `launch_after!`"
                ));
            }
        };
        let [x, y, z] = inner.widths.map(fixed);
        let (extent, most) = ([x?, y?, z?], self.family.rules.device.block_size);
        let threads = extent.into_iter().fold(1, u64::saturating_mul);
        if !(1..=most.into()).contains(&threads) {
            return self.exceed(format!(
                "a block of the child `{name}` has {} threads; give it from 1 to {most}",
                saturated(threads)
            ));
        }
        let is_row = outer.widths[1..] == [Operand::constant(1_usize); 2];
        let shape = BlockShape {
            extent: extent.map(|width| width as u32),
            grid: if is_row { Grid::Row } else { Grid::Cuboid },
            levels: Levels {
                kinds: [Some(kind(inner)?), blocks, None],
                scratch: [fixed(inner.has_scratch)? != 0, false, false],
                spread: Spread::One,
            },
            scratch: fixed(inner.scratch)? as usize,
        };
        Ok((shape, outer.widths))
    }
}
